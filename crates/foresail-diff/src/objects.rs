//! Naming objects in messages.

use foresail_kube::ResourceId;
use foresail_yaml::{Maskable, Node};

/// A scalar field: real when it is compared, and masked when it is put into a message.
pub(crate) fn text(field: &Node) -> Maskable {
    field.maskable()
}

/// An object's identity, as it may be shown.
pub(crate) fn shown_id(object: &Node) -> ResourceId {
    ResourceId::of(&object.redacted())
}

/// An object as messages name it: ``Deployment `cart` ``.
pub(crate) fn describe(object: &Node) -> String {
    let id = shown_id(object);
    format!("{} `{}`", id.kind, id.name)
}

/// "a", "a and b", "a, b, c and 4 more".
pub(crate) fn enumerate(items: impl IntoIterator<Item = String>) -> String {
    const SHOWN: usize = 3;
    let mut items: Vec<String> = items.into_iter().collect();
    if items.len() > SHOWN + 1 {
        let more = items.split_off(SHOWN).len();
        items.push(format!("{more} more"));
    }
    match items.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => items.concat(),
    }
}

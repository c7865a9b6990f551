//! Naming objects in messages.

use foresail_yaml::Node;

/// A string field, or nothing.
pub(crate) fn text(field: &Node) -> &str {
    field.as_str().unwrap_or_default()
}

/// A redacted object as messages name it: ``Deployment `cart` ``.
pub(crate) fn describe(object: &Node) -> String {
    format!("{} `{}`", text(&object["kind"]), text(&object["metadata"]["name"]))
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

//! Input providers that list the tags of a registry.

use foresail_flux::fetch::TAGS_FILE;
use foresail_flux::{self as flux, InputProvider, ObjectKey};
use foresail_tree::TreePath;
use foresail_yaml::Node;

use crate::scope::Scope;
use crate::source::{self, Resolver};
use crate::stop::{Step, split_pending};
use crate::{Code, Diagnostic, Severity};

/// `provider` with the inputs that it would export. None if it lists no tags, or if they can't be had offline.
pub(super) fn with_inputs(scope: Scope, provider: &Node) -> Step<Option<Node>> {
    let Some((filter, key)) = InputProvider(provider).tag_filter().zip(ObjectKey::of(provider)) else {
        return Ok(None);
    };
    if let Some((field, node)) =
        flux::Object(provider).unsupported_field(key.kind).filter(|_| scope.environment.is_live())
    {
        let message = format!("{key} sets `{field}`, which foresail doesn't honour");
        return Err(Diagnostic::error(Code::Unsupported, message).at(node).into());
    }
    let address = flux::Source(provider).url_node();
    let listing = Resolver::new(scope, &mut Vec::new()).tags(&key, address.as_str().unwrap_or_default(), filter);
    let listing = match split_pending(listing.and_then(|listing| source::open(scope, &listing)))? {
        Ok(tree) => tree.read(&TreePath::new(TAGS_FILE)?)?,
        Err(failure) if failure.severity == Severity::Error => return Err(failure.at(address).into()),
        Err(_) => return Ok(None),
    };
    let lines = String::from_utf8_lossy(&listing);
    Ok(Some(InputProvider(provider).exporting(lines.lines().filter_map(|line| line.split_once(' ')))))
}

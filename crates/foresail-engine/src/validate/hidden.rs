//! What validation must not judge.

use foresail_validate::Unknowns;
use foresail_yaml::Node;

use crate::secrets::sops;
use crate::unknown::Placeholders;

/// What stands in for values that only the cluster has.
pub(super) struct Hidden<'a>(pub &'a Placeholders);

impl Unknowns for Hidden<'_> {
    fn hide(&self, node: &Node) -> bool {
        node.as_str().is_some_and(|text| self.hide_key(text))
    }

    fn hide_key(&self, key: &str) -> bool {
        self.0.are_in_text(key) || sops::is_encrypted(key)
    }
}

//! SOPS files in a preview, where there is no key: their keys can be read, and their values are unknown.

use foresail_yaml::{MASK, Node, Text, Value};

use crate::nodes::each_scalar;
use crate::unknown::placeholder;

const CIPHERTEXT: &str = "ENC[AES256_GCM,";

/// Whether `text` is an encrypted value, or a file that holds one.
pub(crate) fn is_encrypted(text: &str) -> bool {
    text.contains(CIPHERTEXT)
}

pub(crate) fn is_ciphertext(text: &str) -> bool {
    text.starts_with(CIPHERTEXT)
}

pub(crate) fn is_encrypted_document(document: &Node) -> bool {
    document["sops"].get("mac").is_some()
}

/// Gives a resource the shape that it has once decrypted. Ciphertext stays, masked, so that a diff sees it change.
pub(crate) fn strip(resource: &mut Node) {
    resource.make_map().remove("sops");
    each_scalar(resource, |scalar| {
        if scalar.as_str().is_some_and(is_encrypted) {
            scalar.set_mask(MASK);
        }
    });
}

/// What became of the encrypted values in a node.
#[derive(Default)]
pub(crate) struct Replaced {
    /// The placeholders that took the place of strings.
    pub placeholders: Vec<Text>,
    /// Whether a number or a boolean was left out, since no word could stand for it.
    pub has_dropped_values: bool,
}

/// Puts a placeholder where each encrypted string is, and drops other encrypted values.
pub(crate) fn replace_ciphertext(node: &mut Node) -> Replaced {
    let mut replaced = Replaced::default();
    replaced.visit(node, "");
    replaced
}

impl Replaced {
    /// Returns whether `node`, which stands under the key `name`, is kept.
    fn visit(&mut self, node: &mut Node, name: &str) -> bool {
        match &mut node.value {
            Value::Map(map) => map.retain(|key, child| self.visit(child, key)),
            Value::List(items) => items.retain(|item| self.visit(item, name)),
            Value::String(text) if is_encrypted(text) && !text.contains("type:str]") => {
                self.has_dropped_values = true;
                return false;
            }
            Value::String(text) if is_ciphertext(text) => {
                self.placeholders.push(placeholder(name));
                *node = Node::from(placeholder(name)).with_origin(node.origin.clone());
            }
            _ => {}
        }
        true
    }
}

//! SOPS files in a preview, where there is no key: their keys can be read, and their values are unknown.

use foresail_yaml::{MASK, Node, Value};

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

/// Puts a placeholder where each encrypted string is, and drops other encrypted values, which no word could be.
pub(crate) fn replace_ciphertext(node: &mut Node, name: &str) {
    let no_string = |node: &Node| node.as_str().is_some_and(|text| is_encrypted(text) && !text.contains("type:str]"));
    match &mut node.value {
        Value::Map(map) => map.retain(|key, child| {
            let keep = !no_string(child);
            replace_ciphertext(child, key);
            keep
        }),
        Value::List(items) => items.retain(|item| {
            let keep = !no_string(item);
            replace_ciphertext(item, name);
            keep
        }),
        Value::String(text) if text.starts_with(CIPHERTEXT) => {
            *node = Node::from(placeholder(name)).with_origin(node.origin.clone());
        }
        _ => {}
    }
}

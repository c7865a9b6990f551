//! Keeps secrets out of output.
//!
//! Searching output for a secret misses `upper` and `sha256sum`, and a secret `true` would match everywhere. So a step
//! that is given secrets runs again on a [`decoy`], and what differs between the two results is masked.

mod compare;
pub(crate) mod decoy;
mod embedded;
mod shown;
pub(crate) mod sops;

pub(crate) use compare::{mask_differences, mask_message, mask_resources};
pub(crate) use embedded::mask_embedded_secrets;
use foresail_yaml::{MASK, Node, Value};
pub(crate) use shown::settle_masks;

use crate::nodes::each_scalar;
use crate::{Diagnostic, Kind};

/// Masks every scalar, and leaves the keys to be seen.
pub(crate) fn mask_scalars(node: &mut Node) {
    each_scalar(node, |scalar| {
        if !scalar.is_null() {
            scalar.set_mask(MASK);
        }
    });
}

/// Masks the data of a Secret. Any other object is left alone.
pub fn mask_secret_data(object: &mut Node) {
    if Kind::of(object) != Some(Kind::Secret) {
        return;
    }
    for field in ["data", "stringData"] {
        if let Some(data) = object.get_mut(field) {
            mask_scalars(data);
        }
    }
    // kubectl keeps a whole copy of the object here.
    let annotations = object.get_mut("metadata").and_then(|metadata| metadata.get_mut("annotations"));
    if let Some(copy) = annotations.and_then(|all| all.get_mut("kubectl.kubernetes.io/last-applied-configuration")) {
        copy.set_mask(MASK);
    }
}

/// Masks all of a resource but what it is and what it is called.
pub(crate) fn mask_content(resource: &mut Node) {
    let Value::Map(fields) = &mut resource.value else { return };
    for (field, node) in fields.iter_mut() {
        match (field.as_str(), &mut node.value) {
            ("apiVersion" | "kind", _) => {}
            ("metadata", Value::Map(metadata)) => {
                let unnamed = metadata.iter_mut().filter(|(key, _)| !matches!(key.as_str(), "name" | "namespace"));
                unnamed.for_each(|(_, node)| node.set_mask(MASK));
            }
            _ => node.set_mask(MASK),
        }
    }
}

/// Takes the secret fields of `object` out of a message that may quote them as they are.
pub(crate) fn scrub(mut diagnostic: Diagnostic, object: &Node) -> Diagnostic {
    if !object.has_secrets() {
        return diagnostic;
    }
    let told = diagnostic.message.clone();
    object.for_each_leaf(|_, leaf| {
        let Some(secret) = leaf.mask().and(leaf.as_str()).map(|text| text.trim_matches(['.', '/'])) else { return };
        for text in [Some(&mut diagnostic.message), diagnostic.hint.as_mut()].into_iter().flatten() {
            *text = replace_words(text, secret);
        }
    });
    // A name that is near a secret nearly shows it.
    if diagnostic.message != told
        && let Some(suggestion) = diagnostic.hint.take_if(|hint| hint.starts_with("did you mean"))
    {
        diagnostic.hint = suggestion.split_once(crate::index::OTHERWISE).map(|(_, remedy)| remedy.to_owned());
    }
    diagnostic
}

/// Whole words only, or a one-letter secret would shred the message.
fn replace_words(text: &str, secret: &str) -> String {
    let (mut result, mut copied) = (String::new(), 0);
    for (at, _) in text.match_indices(secret).filter(|_| !secret.is_empty()) {
        let end = at + secret.len();
        if !text[..at].ends_with(char::is_alphanumeric) && !text[end..].starts_with(char::is_alphanumeric) {
            result.extend([&text[copied..at], MASK]);
            copied = end;
        }
    }
    result + &text[copied..]
}

//! The suffix that makes a generated name follow its content.

use foresail_yaml::{Map, Node, json};
use sha2::{Digest, Sha256};

use crate::error::Result;
use crate::resources::Resources;
use crate::scalar::{text_of, with_text};

/// Hex digits, less those that could spell a word.
const ALPHABET: &[u8; 16] = b"gh2k456789mbcdtf";

pub(crate) fn apply(resources: &mut Resources) -> Result<()> {
    resources.edit_all(|resource| {
        if resource.history.needs_hash {
            resource.remember_id();
            let hashed = format!("{}-{}", resource.id.name, suffix(&resource.node));
            let name = resource.node.entry("metadata").entry("name");
            *name = with_text(name, hashed);
        }
        Ok(())
    })
}

fn suffix(resource: &Node) -> String {
    let field = |key| {
        resource
            .get(key)
            .map_or("".into(), |node| if node.as_map().is_some() { node.clone() } else { text_of(node).into() })
    };
    // kustomize means to hash the name too, but always finds it empty.
    let mut content = Map::from_iter([("kind", field("kind")), ("name", "".into()), ("data", field("data"))]);
    let is_secret = resource["kind"].as_str() == Some("Secret");
    if is_secret {
        content.insert("type", field("type"));
    }
    let extra = if is_secret { "stringData" } else { "binaryData" };
    if resource[extra].as_map().is_some() {
        content.insert(extra, field(extra));
    }
    let digest = Sha256::digest(json::to_string(&content.into()));
    digest[..5]
        .iter()
        .flat_map(|byte| [byte >> 4, byte & 15])
        .map(|digit| char::from(ALPHABET[usize::from(digit)]))
        .collect()
}

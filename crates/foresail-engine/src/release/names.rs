//! What Helm calls a release, and where it goes.

use foresail_yaml::Node;

use crate::object::{is_flux_v1_release, text};
use crate::{ObjectId, digest};

const MAX_LENGTH: usize = 53;
const HASH_LENGTH: usize = 12;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Names {
    pub release: String,
    pub target_namespace: String,
    pub storage_namespace: String,
}

impl Names {
    pub(crate) fn of(object: &Node) -> Self {
        let (ObjectId { namespace, name }, spec) = (ObjectId::of(object), &object["spec"]);
        let (target, is_v1) = (text(&spec["targetNamespace"]), is_flux_v1_release(object));
        let release = match (text(&spec["releaseName"]), target) {
            (Some(given), _) => given.to_owned(),
            (None, Some(target)) if is_v1 && target != namespace.as_str() => format!("{namespace}-{target}-{name}"),
            (None, _) if is_v1 => format!("{namespace}-{name}"),
            (None, Some(target)) => format!("{target}-{name}"),
            (None, None) => name.to_string(),
        };
        let storage = if is_v1 { target } else { text(&spec["storageNamespace"]) };
        Self {
            release: shortened(release),
            target_namespace: target.unwrap_or(&namespace).to_owned(),
            storage_namespace: storage.unwrap_or(&namespace).to_owned(),
        }
    }
}

fn shortened(name: String) -> String {
    match name.get(..MAX_LENGTH - HASH_LENGTH - 1) {
        Some(start) if name.len() > MAX_LENGTH => format!("{start}-{}", &digest::of_text(&name)[..HASH_LENGTH]),
        _ => name,
    }
}

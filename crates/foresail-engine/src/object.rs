//! Naming and classifying Kubernetes objects.

pub(crate) use foresail_flux::is_flux_v1_release;
pub use foresail_flux::{Kind, ObjectKey};
pub use foresail_kube::{ObjectId, api_group};
use foresail_yaml::{Node, Text};

/// A string field that is set. Go can't tell an empty one from an absent one.
pub(crate) fn text(field: &Node) -> Option<&str> {
    field.as_str().filter(|text| !text.is_empty())
}

pub(crate) fn is_true(field: &Node) -> bool {
    field.as_bool() == Some(true)
}

/// Whether a label or an annotation `key` has `value`.
pub(crate) fn is_marked(object: &Node, key: &str, value: &str) -> bool {
    ["labels", "annotations"].iter().any(|field| object["metadata"][*field][key].as_str() == Some(value))
}

/// A resource as messages name it: `Deployment shop/cart`, with nothing secret in it.
pub(crate) fn describe(object: &Node) -> String {
    let shown = |node: &Node| node.mask().or(node.as_str()).unwrap_or_default().to_owned();
    let metadata = &object["metadata"];
    match shown(&metadata["namespace"]) {
        namespace if namespace.is_empty() => format!("{} {}", shown(&object["kind"]), shown(&metadata["name"])),
        namespace => format!("{} {namespace}/{}", shown(&object["kind"]), shown(&metadata["name"])),
    }
}

/// Sets `commonMetadata` on an object's own metadata.
pub(crate) fn set_common_metadata(object: &mut Node, common: &Node) {
    for field in ["labels", "annotations"] {
        for (key, value) in common[field].entries() {
            object.entry("metadata").entry(field).make_map().insert(key.clone(), value.clone());
        }
    }
}

/// Sets the two labels by which a Flux controller marks what it applies.
pub(crate) fn set_owner_labels(object: &mut Node, labels: &[(Text, Node); 2]) {
    let target = object.entry("metadata").entry("labels").make_map();
    for (key, value) in labels {
        target.insert(key.clone(), value.clone());
    }
}

pub(crate) fn owner_labels(group: &str, owner: &Node) -> [(Text, Node); 2] {
    let id = ObjectId::of(owner);
    [("name", id.name), ("namespace", id.namespace)].map(|(field, value)| {
        let written = owner["metadata"].get(field).filter(|node| text(node).is_some());
        (format!("{group}/{field}").into(), written.cloned().unwrap_or_else(|| value.into()))
    })
}

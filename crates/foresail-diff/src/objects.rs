//! Reading Kubernetes objects.

use foresail_engine::api_group;
use foresail_yaml::Node;

/// What makes an object the same one in the cluster.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Identity<'a> {
    pub(crate) kind: &'a str,
    pub(crate) namespace: &'a str,
    pub(crate) name: &'a str,
    pub(crate) group: &'a str,
}

impl<'a> Identity<'a> {
    pub(crate) fn of(object: &'a Node) -> Self {
        let (kind, metadata) = (text(&object["kind"]), &object["metadata"]);
        // These kinds left `extensions` for groups of their own, and stayed the same objects.
        let group = match (api_group(object), kind) {
            ("extensions", "Ingress" | "NetworkPolicy") => "networking.k8s.io",
            ("extensions", "Deployment" | "DaemonSet" | "ReplicaSet") => "apps",
            (group, _) => group,
        };
        Self { kind, namespace: text(&metadata["namespace"]), name: text(&metadata["name"]), group }
    }

    /// Its kind, if it is one of Kubernetes's own, so that a custom `StatefulSet` is not taken for one.
    pub(crate) fn built_in_kind(&self) -> &'a str {
        if !self.group.contains('.') || self.group.ends_with(".k8s.io") { self.kind } else { "" }
    }
}

/// A string field, or nothing.
pub(crate) fn text(field: &Node) -> &str {
    field.as_str().unwrap_or_default()
}

pub(crate) fn is_true(field: &Node) -> bool {
    field.as_bool() == Some(true)
}

/// Whether a label or an annotation `key` has `value`, in any case.
pub(crate) fn is_marked(object: &Node, key: &str, value: &str) -> bool {
    ["labels", "annotations"].iter().any(|field| text(&object["metadata"][*field][key]).eq_ignore_ascii_case(value))
}

/// A redacted object as messages name it: ``Deployment `cart` ``.
pub(crate) fn describe(object: &Node) -> String {
    let id = Identity::of(object);
    format!("{} `{}`", id.kind, id.name)
}

/// Every pod specification in an object, wherever its kind keeps them.
pub(crate) fn pod_specs(object: &Node) -> Vec<&Node> {
    fn collect<'a>(node: &'a Node, found: &mut Vec<&'a Node>) {
        match node["containers"].as_list() {
            Some(_) => found.push(node),
            None => node.entries().map(|(_, child)| child).chain(node.items()).for_each(|child| collect(child, found)),
        }
    }
    let mut found = Vec::new();
    if !is_definition(object) {
        collect(&object["spec"], &mut found);
    }
    found
}

pub(crate) fn is_definition(object: &Node) -> bool {
    text(&object["kind"]) == "CustomResourceDefinition"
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

//! Telling objects apart.

use std::fmt;

use foresail_yaml::{Node, Text};

use crate::field::text;

/// The namespace and name of an object whose kind goes without saying.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectId {
    /// Its namespace.
    pub namespace: Text,
    /// Its name.
    pub name: Text,
}

impl ObjectId {
    /// The object `name` in `namespace`.
    pub fn new(namespace: &str, name: &str) -> Self {
        Self { namespace: namespace.into(), name: name.into() }
    }

    /// The id of a namespaced object. With no namespace it is in `default`.
    pub fn of(object: &Node) -> Self {
        Self::referenced(&object["metadata"], "default")
    }

    /// What `{name, namespace}` refers to, from an object in `namespace`.
    pub fn referenced(reference: &Node, namespace: &str) -> Self {
        Self::new(text(&reference["namespace"]).unwrap_or(namespace), reference["name"].as_str().unwrap_or_default())
    }
}

impl fmt::Display for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.namespace, self.name)
    }
}

/// What makes an object the same one in a cluster. It has no version, since one object is served under several.
///
/// It holds the real name, masked or not. For a message about an object that may be masked, use [`describe`].
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ResourceId {
    /// Its kind.
    pub kind: Text,
    /// Empty if it has none.
    pub namespace: Text,
    /// Its name.
    pub name: Text,
    /// Empty for the core group.
    pub group: Text,
}

impl ResourceId {
    /// The object that these name.
    pub fn new(api_version: &str, kind: &str, namespace: &str, name: &str) -> Self {
        // These kinds left `extensions` for groups of their own, and stayed the same objects.
        let group = match (group_of(api_version), kind) {
            ("extensions", "Ingress" | "NetworkPolicy") => "networking.k8s.io",
            ("extensions", "Deployment" | "DaemonSet" | "ReplicaSet") => "apps",
            (group, _) => group,
        };
        Self { kind: kind.into(), namespace: namespace.into(), name: name.into(), group: group.into() }
    }

    /// The object that a manifest stands for, with its namespace as written.
    pub fn of(object: &Node) -> Self {
        let metadata = &object["metadata"];
        let [api_version, kind, namespace, name] =
            [&object["apiVersion"], &object["kind"], &metadata["namespace"], &metadata["name"]]
                .map(|field| field.as_str().unwrap_or_default());
        Self::new(api_version, kind, namespace, name)
    }

    /// The same, as the API server has it: a built-in kind that has no namespace loses the one that is written.
    pub fn stored(object: &Node) -> Self {
        let id = Self::of(object);
        let is_needless = !id.namespace.is_empty()
            && crate::apis::is_built_in_group(&id.group)
            && crate::apis::seems_cluster_scoped(object);
        if is_needless { Self { namespace: Text::new(), ..id } } else { id }
    }

    /// Whether it is of this kind in this group.
    pub fn is(&self, group: &str, kind: &str) -> bool {
        self.kind == kind && self.group == group
    }

    /// Whether it is a `CustomResourceDefinition`.
    pub fn is_definition(&self) -> bool {
        self.is("apiextensions.k8s.io", "CustomResourceDefinition")
    }

    /// Its kind if that is one of Kubernetes' own, so that a custom `StatefulSet` is not taken for one. Else empty.
    pub fn built_in_kind(&self) -> &str {
        if !self.group.contains('.') || self.group.ends_with(".k8s.io") { &self.kind } else { "" }
    }
}

impl fmt::Display for ResourceId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.namespace.as_str() {
            "" => write!(f, "{} {}", self.kind, self.name),
            namespace => write!(f, "{} {namespace}/{}", self.kind, self.name),
        }
    }
}

/// The group of an `apiVersion`; empty for the core group.
pub fn group_of(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}

/// The group of an object's `apiVersion`; empty for the core group.
pub fn api_group(object: &Node) -> &str {
    group_of(object["apiVersion"].as_str().unwrap_or_default())
}

/// An object as messages name it: `Deployment shop/cart`, with nothing secret in it.
pub fn describe(object: &Node) -> String {
    let metadata = &object["metadata"];
    let [kind, namespace, name] = [&object["kind"], &metadata["namespace"], &metadata["name"]]
        .map(|field| field.mask().or(field.as_str()).unwrap_or_default());
    ResourceId::new("", kind, namespace, name).to_string()
}

/// What a CustomResourceDefinition defines: nearly all of its size.
pub fn definition_spec(definition: &Node) -> &Node {
    &definition["spec"]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_share_an_identity_and_groups_do_not() {
        let id = |api_version| ResourceId::new(api_version, "Ingress", "shop", "cart");
        assert_eq!(id("extensions/v1beta1"), id("networking.k8s.io/v1"));
        assert_ne!(id("example.com/v1"), id("networking.k8s.io/v1"));
        assert_eq!(id("example.com/v1").built_in_kind(), "");
    }

    #[test]
    fn a_description_hides_a_masked_name() {
        let mut object = foresail_yaml::helm::parse("{kind: Pod, metadata: {name: a, namespace: b}}", None).unwrap();
        object.entry("metadata").entry("name").set_mask("***");
        assert_eq!(describe(&object), "Pod b/***");
    }
}

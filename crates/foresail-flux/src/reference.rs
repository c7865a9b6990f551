//! How one object names another.

use foresail_kube::ObjectId;
use foresail_kube::field::{is_true, text};
use foresail_yaml::Node;

use crate::view::view;
use crate::{Kind, ObjectKey};

/// A `{kind, name, namespace}`, such as `sourceRef`.
#[derive(Debug, Clone, Copy)]
pub struct Reference<'a> {
    node: &'a Node,
    from: &'a str,
}

impl<'a> Reference<'a> {
    /// The reference `node`, written in an object of the namespace `from`.
    pub fn new(node: &'a Node, from: &'a str) -> Self {
        Self { node, from }
    }

    /// The node that it views.
    pub fn node(self) -> &'a Node {
        self.node
    }

    /// None if it names no kind, or one that is unknown.
    pub fn kind(self) -> Option<Kind> {
        Kind::named(self.node["kind"].as_str()?)
    }

    /// The namespace and name that it leads to.
    pub fn id(self) -> ObjectId {
        ObjectId::referenced(self.node, self.from)
    }

    /// The object that it leads to.
    pub fn key(self) -> Option<ObjectKey> {
        ObjectKey::referenced(self.node, self.from)
    }

    /// `name` as written.
    pub fn name_node(self) -> &'a Node {
        &self.node["name"]
    }
}

view! {
    /// An entry of `valuesFrom` or `substituteFrom`: a ConfigMap or a Secret.
    DataReference
}

impl<'a> DataReference<'a> {
    /// The object's name, with its line.
    pub fn name_node(self) -> &'a Node {
        &self.0["name"]
    }

    /// `Secret`, or else `ConfigMap`.
    pub fn kind(self) -> Kind {
        if self.0["kind"].as_str() == Some("Secret") { Kind::Secret } else { Kind::ConfigMap }
    }

    /// The object that it leads to from an object in `namespace`. Only Flux v1 could name another namespace.
    pub fn key(self, namespace: &str) -> ObjectKey {
        ObjectKey::new(self.kind(), ObjectId::referenced(self.0, namespace))
    }

    /// Whether the object may be absent.
    pub fn is_optional(self) -> bool {
        is_true(&self.0["optional"])
    }

    /// The key that holds the values.
    pub fn values_key(self) -> &'a str {
        text(self.values_key_node()).unwrap_or("values.yaml")
    }

    /// `valuesKey` as written.
    pub fn values_key_node(self) -> &'a Node {
        &self.0["valuesKey"]
    }

    /// Where in the values the key's text goes. With none, it is merged at the top.
    pub fn target_path(self) -> Option<&'a str> {
        text(self.target_path_node())
    }

    /// `targetPath` as written.
    pub fn target_path_node(self) -> &'a Node {
        &self.0["targetPath"]
    }

    /// Whether the text is taken as it is, and not read as by `--set`.
    pub fn is_literal(self) -> bool {
        is_true(&self.0["literal"])
    }
}

/// What an entry of a `GitRepository`'s `include` leads to.
pub(crate) fn included_repository(include: &Node, namespace: &str) -> ObjectKey {
    ObjectKey::new(Kind::GitRepository, ObjectId::referenced(&include["repository"], namespace))
}

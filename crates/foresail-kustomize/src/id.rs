use std::fmt;

use foresail_yaml::{Node, Text};

use crate::gvk::Gvk;
use crate::scalar::text_of;
use crate::schema::Schemas;

/// The namespace that kustomize gives what is known to have none. Patterns can match it.
const NO_NAMESPACE: &str = "_non_namespaceable_";

/// What tells resources apart.
#[derive(Debug, Clone)]
pub(crate) struct Id {
    pub(crate) gvk: Gvk,
    pub(crate) name: Text,
    /// As written.
    pub(crate) namespace: Text,
    pub(crate) is_cluster_scoped: bool,
}

impl Id {
    pub(crate) fn of(node: &Node, schemas: &Schemas) -> Self {
        let text = |node: &Node| if node.is_null() { Text::new() } else { text_of(node) };
        let gvk = Gvk::new(&text(&node["apiVersion"]), &text(&node["kind"]));
        let name = text(&node["metadata"]["name"]);
        let namespace = text(&node["metadata"]["namespace"]);
        Self { is_cluster_scoped: schemas.is_cluster_scoped(&gvk), gvk, name, namespace }
    }

    /// The namespace that counts: `default` for none.
    pub(crate) fn scope(&self) -> &str {
        match self.namespace.as_str() {
            _ if self.is_cluster_scoped => NO_NAMESPACE,
            "" => "default",
            namespace => namespace,
        }
    }
}

impl PartialEq for Id {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name && self.gvk == other.gvk && self.scope() == other.scope()
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = if self.gvk.kind.is_empty() { "a resource" } else { &self.gvk.kind };
        match (self.namespace.as_str(), self.name.as_str()) {
            ("", "") => write!(f, "{kind}"),
            ("", name) => write!(f, "{kind} {name}"),
            (namespace, name) => write!(f, "{kind} {namespace}/{name}"),
        }
    }
}

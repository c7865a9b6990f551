use std::fmt;

use foresail_yaml::{Node, Text};

use crate::error::Result;
use crate::scalar::text_of;
use crate::schema::Schemas;
use crate::setting::Setting;

/// Group, version and kind. As a filter, an empty part stands for any.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Gvk {
    pub(crate) group: Text,
    pub(crate) version: Text,
    pub(crate) kind: Text,
}

impl Gvk {
    pub(crate) fn new(api_version: &str, kind: &str) -> Self {
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        Self { group: group.into(), version: version.into(), kind: kind.into() }
    }

    pub(crate) fn read(setting: Setting) -> Result<Self> {
        let text = |name| setting.get(name).text();
        Ok(Self { group: text("group")?, version: text("version")?, kind: text("kind")? })
    }

    pub(crate) fn fits(&self, filter: &Self) -> bool {
        let fits = |part: &Text, wanted: &Text| wanted.is_empty() || part == wanted;
        fits(&self.kind, &filter.kind) && fits(&self.group, &filter.group) && fits(&self.version, &filter.version)
    }

    pub(crate) fn api_version(&self) -> String {
        if self.group.is_empty() { self.version.to_string() } else { format!("{}/{}", self.group, self.version) }
    }
}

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
        let (name, namespace) = (text(&node["metadata"]["name"]), text(&node["metadata"]["namespace"]));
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

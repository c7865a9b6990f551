use std::fmt;

use foresail_kube::{ResourceId, group_of};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::json::text;

/// Names an object. The namespace of one that is cluster-wide is empty.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Reference {
    pub api_version: String,
    pub kind: String,
    pub namespace: String,
    pub name: String,
}

/// A [`Reference`] less its version: one object is served under several.
pub(crate) type Identity = [String; 4];

impl Reference {
    pub(crate) fn new(api_version: &str, kind: &str, namespace: &str, name: &str) -> Self {
        Self { api_version: api_version.into(), kind: kind.into(), namespace: namespace.into(), name: name.into() }
    }

    pub(crate) fn of(object: &Value) -> Self {
        let metadata = &object["metadata"];
        let namespace = text(&metadata["namespace"]);
        let name = text(&metadata["name"]);
        Self::new(text(&object["apiVersion"]), text(&object["kind"]), namespace, name)
    }

    pub(crate) fn group(&self) -> &str {
        group_of(&self.api_version)
    }

    pub(crate) fn identity(&self) -> Identity {
        [self.group(), &self.kind, &self.namespace, &self.name].map(str::to_owned)
    }

    pub(crate) fn id(&self) -> ResourceId {
        ResourceId::new(&self.api_version, &self.kind, &self.namespace, &self.name)
    }

    pub(crate) fn is(&self, group: &str, kind: &str) -> bool {
        self.kind == kind && self.group() == group
    }

    pub(crate) fn is_definition(&self) -> bool {
        self.is("apiextensions.k8s.io", "CustomResourceDefinition")
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.namespace.as_str(), self.name.as_str()) {
            ("", "") => write!(f, "{}", self.kind),
            (namespace, "") => write!(f, "{} in {namespace}", self.kind),
            ("", name) => write!(f, "{} {name}", self.kind),
            (namespace, name) => write!(f, "{} {namespace}/{name}", self.kind),
        }
    }
}

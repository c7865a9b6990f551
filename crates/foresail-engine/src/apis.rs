//! The APIs that a cluster serves, as `.Capabilities.APIVersions` lists them.

use std::collections::BTreeSet;

use foresail_kube::api_group;
use foresail_kube::apis::{self, Definition};
use foresail_kube::field::text;
use foresail_yaml::Node;
use serde::{Deserialize, Serialize};

/// A set of `group/version` and `group/version/Kind`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Apis {
    names: BTreeSet<String>,
    /// `Kind.group` of the CRDs whose objects have no namespace.
    cluster_scoped: BTreeSet<String>,
}

impl Apis {
    pub(crate) fn built_in(minor: u64) -> Self {
        let mut served = Self::default();
        apis::served_by(minor).for_each(|(api_version, kind)| served.add_kind(api_version, kind));
        served
    }

    /// `group/version/Kind` brings its `group/version`, as on a cluster.
    pub(crate) fn add_name(&mut self, name: &str) {
        match name.rsplit_once('/').filter(|(_, last)| last.starts_with(char::is_uppercase)) {
            Some((api_version, kind)) => self.add_kind(api_version, kind),
            None => drop(self.names.insert(name.to_owned())),
        }
    }

    fn add_kind(&mut self, api_version: &str, kind: &str) {
        if self.names.insert([api_version, "/", kind].concat()) {
            self.names.insert(api_version.to_owned());
        }
    }

    /// Adds what `object` defines, if it is a CRD.
    pub(crate) fn add_definition(&mut self, object: &Node) {
        let Some(definition) = Definition::of(object) else { return };
        let Definition { group, kind, .. } = definition;
        for version in definition.served_versions() {
            self.add_kind(&format!("{group}/{version}"), kind);
        }
        if definition.is_cluster_scoped() {
            self.cluster_scoped.insert(format!("{kind}.{group}"));
        }
    }

    /// Adds what `object` defines, or, for a custom resource, what it proves to be defined.
    pub(crate) fn add_object(&mut self, object: &Node) {
        self.add_definition(object);
        if let (Some(api_version), Some(kind)) = (text(&object["apiVersion"]), text(&object["kind"]))
            && !apis::is_built_in_group(api_group(object))
        {
            self.add_kind(api_version, kind);
        }
    }

    pub(crate) fn extend(&mut self, other: &Self) {
        self.names.extend(other.names.iter().cloned());
        self.cluster_scoped.extend(other.cluster_scoped.iter().cloned());
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.names.is_empty()
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.names.iter().map(String::as_str)
    }

    pub(crate) fn defines_as_cluster_scoped(&self, object: &Node) -> bool {
        !self.cluster_scoped.is_empty()
            && self.cluster_scoped.contains(&format!(
                "{}.{}",
                text(&object["kind"]).unwrap_or_default(),
                api_group(object)
            ))
    }
}

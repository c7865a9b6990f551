//! The APIs that a cluster serves, as `.Capabilities.APIVersions` lists them.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::LazyLock;

use foresail_yaml::Node;

use crate::object::{api_group, text};

struct BuiltIn {
    api_version: &'static str,
    served: Range<u64>,
    kinds: Vec<&'static str>,
}

static BUILT_IN: LazyLock<Vec<BuiltIn>> = LazyLock::new(|| {
    let row = |line: &'static str| {
        let mut words = line.split(' ');
        let api_version = words.next()?;
        let served = words.next()?.parse().ok()?..words.next()?.parse().unwrap_or(u64::MAX);
        Some(BuiltIn { api_version, served, kinds: words.collect() })
    };
    include_str!("builtin_apis.txt").lines().filter(|line| !line.starts_with('#')).filter_map(row).collect()
});

/// The minor version of Kubernetes that first no longer serves this built-in kind under this API version.
pub fn removed_in(api_version: &str, kind: &str) -> Option<u64> {
    let row = BUILT_IN.iter().find(|row| row.api_version == api_version && row.kinds.contains(&kind))?;
    (row.served.end != u64::MAX).then_some(row.served.end)
}

/// The kinds that any version of Kubernetes serves under this API version.
pub(crate) fn built_in_kinds(api_version: &str) -> impl Iterator<Item = &'static str> {
    BUILT_IN.iter().filter(move |row| row.api_version == api_version).flat_map(|row| row.kinds.iter().copied())
}

/// The API versions that have ever served this built-in kind, the newest first.
pub(crate) fn built_in_versions(kind: &str) -> Vec<&'static str> {
    let mut rows: Vec<&BuiltIn> = BUILT_IN.iter().filter(|row| row.kinds.contains(&kind)).collect();
    rows.sort_by_key(|row| std::cmp::Reverse((row.served.end, row.served.start)));
    rows.iter().map(|row| row.api_version).collect()
}

/// A set of `group/version` and `group/version/Kind`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Apis {
    names: BTreeSet<String>,
    /// `Kind.group` of the CRDs whose objects have no namespace.
    cluster_scoped: BTreeSet<String>,
}

impl Apis {
    pub(crate) fn built_in(minor: u64) -> Self {
        let mut apis = Self::default();
        for row in BUILT_IN.iter().filter(|row| row.served.contains(&minor)) {
            row.kinds.iter().for_each(|kind| apis.add_kind(row.api_version, kind));
        }
        apis
    }

    /// `group/version/Kind` brings its `group/version`, as on a cluster.
    pub(crate) fn add_name(&mut self, name: &str) {
        match name.rsplit_once('/').filter(|(_, last)| last.starts_with(char::is_uppercase)) {
            Some((api_version, kind)) => self.add_kind(api_version, kind),
            None => drop(self.names.insert(name.to_owned())),
        }
    }

    fn add_kind(&mut self, api_version: &str, kind: &str) {
        if self.names.insert(format!("{api_version}/{kind}")) {
            self.names.insert(api_version.to_owned());
        }
    }

    /// Adds what `object` defines, if it is a CRD.
    pub(crate) fn add_definition(&mut self, object: &Node) {
        let spec = &object["spec"];
        let (Some("CustomResourceDefinition"), Some(group), Some(kind)) =
            (object["kind"].as_str(), text(&spec["group"]), text(&spec["names"]["kind"]))
        else {
            return;
        };
        let served = spec["versions"].items().iter().filter(|version| version["served"].as_bool() != Some(false));
        for version in served.map(|version| &version["name"]).chain([&spec["version"]]).filter_map(text) {
            self.add_kind(&format!("{group}/{version}"), kind);
        }
        if spec["scope"].as_str() == Some("Cluster") {
            self.cluster_scoped.insert(format!("{kind}.{group}"));
        }
    }

    /// Adds what `object` defines, or, for a custom resource, what it proves to be defined.
    pub(crate) fn add_object(&mut self, object: &Node) {
        self.add_definition(object);
        if let (Some(api_version), Some(kind)) = (text(&object["apiVersion"]), text(&object["kind"]))
            && !is_built_in_group(api_group(object))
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

pub(crate) fn is_built_in_group(group: &str) -> bool {
    group.is_empty() || BUILT_IN.iter().any(|row| row.api_version.split('/').next() == Some(group))
}

/// Whether an object has no namespace, judged with no CRD at hand: custom kinds called `Cluster…` are taken to have none.
pub(crate) fn seems_cluster_scoped(object: &Node) -> bool {
    let (api_version, kind) =
        (text(&object["apiVersion"]).unwrap_or_default(), text(&object["kind"]).unwrap_or_default());
    let newer = [
        "DeviceClass",
        "FlowSchema",
        "GatewayClass",
        "IngressClass",
        "MutatingAdmissionPolicy",
        "MutatingAdmissionPolicyBinding",
        "PriorityLevelConfiguration",
        "ValidatingAdmissionPolicy",
        "ValidatingAdmissionPolicyBinding",
        "VolumeAttributesClass",
        "VolumeSnapshotClass",
    ];
    foresail_kustomize::is_cluster_scoped(api_version, kind)
        || newer.contains(&kind)
        || (kind.starts_with("Cluster") && kind != "Cluster")
}

//! The APIs that Kubernetes has built in, those that a CRD adds, and which of their kinds have no namespace.

use std::ops::Range;
use std::sync::LazyLock;

use foresail_yaml::Node;

use crate::field::text;

struct BuiltIn {
    api_version: &'static str,
    /// Minor versions of Kubernetes.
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

/// Kinds with no namespace that are newer than kustomize's own table.
const NEWER_CLUSTER_SCOPED: [&str; 14] = [
    "DeviceClass",
    "FlowSchema",
    "GatewayClass",
    "IPAddress",
    "IngressClass",
    "MutatingAdmissionPolicy",
    "MutatingAdmissionPolicyBinding",
    "PriorityLevelConfiguration",
    "ResourceSlice",
    "ServiceCIDR",
    "ValidatingAdmissionPolicy",
    "ValidatingAdmissionPolicyBinding",
    "VolumeAttributesClass",
    "VolumeSnapshotClass",
];

/// Each API version and kind that this minor version of Kubernetes serves by default.
pub fn served_by(minor: u64) -> impl Iterator<Item = (&'static str, &'static str)> {
    let rows = BUILT_IN.iter().filter(move |row| row.served.contains(&minor));
    rows.flat_map(|row| row.kinds.iter().map(|kind| (row.api_version, *kind)))
}

/// The minor version of Kubernetes that first no longer serves this built-in kind under this API version.
pub fn removed_in(api_version: &str, kind: &str) -> Option<u64> {
    let row = BUILT_IN.iter().find(|row| row.api_version == api_version && row.kinds.contains(&kind))?;
    (row.served.end != u64::MAX).then_some(row.served.end)
}

/// The kinds that any version of Kubernetes serves under this API version.
pub fn built_in_kinds(api_version: &str) -> impl Iterator<Item = &'static str> {
    BUILT_IN.iter().filter(move |row| row.api_version == api_version).flat_map(|row| row.kinds.iter().copied())
}

/// The API versions that have ever served this built-in kind, the newest first.
pub fn built_in_versions(kind: &str) -> Vec<&'static str> {
    let mut rows: Vec<&BuiltIn> = BUILT_IN.iter().filter(|row| row.kinds.contains(&kind)).collect();
    rows.sort_by_key(|row| std::cmp::Reverse((row.served.end, row.served.start)));
    rows.iter().map(|row| row.api_version).collect()
}

/// Whether Kubernetes itself serves this group, or once did.
pub fn is_built_in_group(group: &str) -> bool {
    group.is_empty() || BUILT_IN.iter().any(|row| row.api_version.split('/').next() == Some(group))
}

/// Whether an object has no namespace, judged with no CRD at hand. A custom kind called `Cluster…` is taken to have none.
pub fn seems_cluster_scoped(object: &Node) -> bool {
    let api_version = text(&object["apiVersion"]).unwrap_or_default();
    let kind = text(&object["kind"]).unwrap_or_default();
    foresail_kustomize::is_cluster_scoped(api_version, kind)
        || NEWER_CLUSTER_SCOPED.contains(&kind)
        || (kind.starts_with("Cluster") && kind != "Cluster")
}

/// A `CustomResourceDefinition`.
#[derive(Debug, Clone, Copy)]
pub struct Definition<'a> {
    /// The group that it adds to.
    pub group: &'a str,
    /// The kind that it defines.
    pub kind: &'a str,
    spec: &'a Node,
}

impl<'a> Definition<'a> {
    /// What `object` defines, if it is a CRD that names a group and a kind.
    pub fn of(object: &'a Node) -> Option<Self> {
        if object["kind"].as_str() != Some("CustomResourceDefinition") {
            return None;
        }
        let spec = &object["spec"];
        Some(Self { group: text(&spec["group"])?, kind: text(&spec["names"]["kind"])?, spec })
    }

    /// The versions that it serves.
    pub fn served_versions(self) -> impl Iterator<Item = &'a str> {
        let served = self.spec["versions"].items().iter().filter(|version| version["served"].as_bool() != Some(false));
        served.map(|version| &version["name"]).chain([&self.spec["version"]]).filter_map(text)
    }

    /// Whether its objects have no namespace.
    pub fn is_cluster_scoped(self) -> bool {
        self.spec["scope"].as_str() == Some("Cluster")
    }
}

//! Kinds, and the order in which kustomize puts them.

use foresail_yaml::Text;

use crate::error::Result;
use crate::setting::Setting;

pub(crate) const FIRST: [&str; 22] = [
    "Namespace",
    "ResourceQuota",
    "StorageClass",
    "CustomResourceDefinition",
    "ServiceAccount",
    "PodSecurityPolicy",
    "Role",
    "ClusterRole",
    "RoleBinding",
    "ClusterRoleBinding",
    "ConfigMap",
    "Secret",
    "Endpoints",
    "Service",
    "LimitRange",
    "PriorityClass",
    "PersistentVolume",
    "PersistentVolumeClaim",
    "Deployment",
    "StatefulSet",
    "CronJob",
    "PodDisruptionBudget",
];
pub(crate) const LAST: [&str; 2] = ["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"];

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

/// The default order of kinds, in which kustomize also keeps its tables.
pub(crate) fn gvk_key(gvk: &Gvk) -> (usize, String) {
    (rank(gvk, &FIRST, &LAST), gvk_text(gvk))
}

pub(crate) fn rank(gvk: &Gvk, first: &[impl AsRef<str>], last: &[impl AsRef<str>]) -> usize {
    let late = last.iter().rposition(|kind| gvk.kind == kind.as_ref()).map(|index| first.len() + 1 + index);
    late.or_else(|| first.iter().rposition(|kind| gvk.kind == kind.as_ref())).unwrap_or(first.len())
}

pub(crate) fn gvk_text(gvk: &Gvk) -> String {
    format!("{}_{}_{}", or(&gvk.group, "~G"), or(&gvk.version, "~V"), or(&gvk.kind, "~K"))
}

/// The stand-ins for empty parts start with `~` so as to come last.
pub(crate) fn or<'a>(text: &'a str, stand_in: &'a str) -> &'a str {
    if text.is_empty() { stand_in } else { text }
}

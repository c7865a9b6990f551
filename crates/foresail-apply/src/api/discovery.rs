//! Which kinds the cluster serves, and where.
//!
//! kube's own `Discovery` would not do: it doesn't tell which groups are down, and its requests are not retried.

use std::collections::BTreeSet;

use foresail_kube::group_of;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{APIGroup, APIResource};
use kube::core::discovery::v2::{APIGroupDiscovery, GroupVersionKind};
use serde::Deserialize;
use serde_json::Value;

use crate::error::{Error, Result};

/// What is read of any of discovery's answers.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Answer {
    /// Every group with its resources. A server before 1.27 gives the fields below instead.
    items: Vec<APIGroupDiscovery>,
    /// Of `/api`.
    versions: Vec<String>,
    /// Of `/apis`.
    groups: Vec<APIGroup>,
    /// Of one version of a group.
    resources: Option<Vec<APIResource>>,
}

#[derive(Debug, Default)]
pub(crate) struct Discovery {
    /// Of the versions of a group, the preferred comes first.
    served: Vec<Served>,
    /// What `.Capabilities.APIVersions` holds.
    pub names: BTreeSet<String>,
    /// Groups that are registered, but whose server doesn't answer.
    pub unavailable: BTreeSet<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Served {
    pub api_version: String,
    kind: String,
    pub plural: String,
    pub is_namespaced: bool,
}

impl Discovery {
    pub(super) fn read(get: impl Fn(&str) -> Result<Value>) -> Result<Self> {
        let get = |path: &str| {
            let unreadable = |error| Error::Unreachable(format!("its answer for {path} can't be read: {error}"));
            serde_json::from_value::<Answer>(get(path)?).map_err(unreadable)
        };
        let mut discovery = Self::default();
        for root in ["/api", "/apis"] {
            let answer = get(root)?;
            answer.items.iter().for_each(|group| discovery.add_aggregated(group));
            let grouped = answer.groups.iter().flat_map(|group| &group.versions);
            for api_version in grouped.map(|version| &version.group_version).chain(&answer.versions) {
                match get(&format!("{root}/{api_version}")) {
                    Ok(list) => discovery.add_list(api_version, &list.resources.unwrap_or_default()),
                    Err(error) if error.code() == Some(503) => discovery.add_unavailable(api_version),
                    Err(error) => return Err(error),
                }
            }
        }
        Ok(discovery)
    }

    pub(crate) fn exactly(&self, api_version: &str, kind: &str) -> Option<&Served> {
        self.served.iter().find(|served| served.kind == kind && served.api_version == api_version)
    }

    pub(crate) fn in_any_version(&self, group: &str, kind: &str) -> Option<&Served> {
        self.served.iter().find(|served| served.kind == kind && group_of(&served.api_version) == group)
    }

    fn add_aggregated(&mut self, group: &APIGroupDiscovery) {
        let kind = |kind: &Option<GroupVersionKind>| kind.as_ref().and_then(|gvk| gvk.kind.clone()).unwrap_or_default();
        let name = group.metadata.as_ref().and_then(|metadata| metadata.name.as_deref()).unwrap_or_default();
        for version in &group.versions {
            let number = version.version.as_deref().unwrap_or_default();
            let api_version = if name.is_empty() { number.to_owned() } else { format!("{name}/{number}") };
            if version.freshness.as_deref() == Some("Stale") {
                self.add_unavailable(&api_version);
                continue;
            }
            self.names.insert(api_version.clone());
            for resource in &version.resources {
                let is_namespaced = resource.scope.as_deref() == Some("Namespaced");
                self.add(&api_version, &kind(&resource.response_kind), resource.resource.as_deref(), is_namespaced);
                for subresource in &resource.subresources {
                    self.add(&api_version, &kind(&subresource.response_kind), None, false);
                }
            }
        }
    }

    fn add_list(&mut self, api_version: &str, resources: &[APIResource]) {
        self.names.insert(api_version.to_owned());
        for resource in resources {
            let plural = Some(resource.name.as_str()).filter(|name| !name.contains('/'));
            self.add(api_version, &resource.kind, plural, resource.namespaced);
        }
    }

    fn add_unavailable(&mut self, api_version: &str) {
        self.unavailable.insert(group_of(api_version).to_owned());
    }

    /// A subresource has no plural, but Helm lists its kind.
    fn add(&mut self, api_version: &str, kind: &str, plural: Option<&str>, is_namespaced: bool) {
        if kind.is_empty() {
            return;
        }
        self.names.insert(format!("{api_version}/{kind}"));
        if let Some(plural) = plural {
            self.served.push(Served {
                api_version: api_version.into(),
                kind: kind.into(),
                plural: plural.into(),
                is_namespaced,
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_old_server_is_asked_group_by_group() {
        let discovery = Discovery::read(|path| {
            Ok(match path {
                "/api" => json!({"versions": ["v1"]}),
                "/apis" => json!({"groups": [{"versions": [{"groupVersion": "apps/v1"}]}]}),
                "/api/v1" => json!({"resources": [{"name": "nodes", "kind": "Node", "namespaced": false}]}),
                "/apis/apps/v1" => json!({"resources": [
                    {"name": "deployments/status", "kind": "Deployment", "namespaced": true},
                    {"name": "deployments", "kind": "Deployment", "namespaced": true},
                ]}),
                other => panic!("{other}"),
            })
        });
        let discovery = discovery.unwrap();
        assert_eq!(Vec::from_iter(&discovery.names), ["apps/v1", "apps/v1/Deployment", "v1", "v1/Node"]);
        assert_eq!(discovery.in_any_version("apps", "Deployment").unwrap().plural, "deployments");
        assert!(!discovery.exactly("v1", "Node").unwrap().is_namespaced);
    }
}

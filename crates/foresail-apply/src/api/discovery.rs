//! Which kinds the cluster serves, and where.

use std::collections::BTreeSet;

use serde_json::Value;

use super::reference::group_of;
use crate::error::Result;
use crate::json::{items, text};

/// Asks for every group's resources in one answer. A server before 1.27 gives the groups alone.
pub(super) const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,\
    application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList,application/json";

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
        let mut discovery = Self::default();
        for root in ["/api", "/apis"] {
            let answer = get(root)?;
            items(&answer["items"]).iter().for_each(|group| discovery.add_aggregated(group));
            let grouped = items(&answer["groups"]).iter().flat_map(|group| items(&group["versions"]));
            for api_version in grouped.map(|version| &version["groupVersion"]).chain(items(&answer["versions"])) {
                let api_version = text(api_version);
                match get(&format!("{root}/{api_version}")) {
                    Ok(list) => discovery.add_list(api_version, &list),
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

    fn add_aggregated(&mut self, group: &Value) {
        for version in items(&group["versions"]) {
            let api_version = match text(&group["metadata"]["name"]) {
                "" => text(&version["version"]).to_owned(),
                name => format!("{name}/{}", text(&version["version"])),
            };
            if version["freshness"] == "Stale" {
                self.add_unavailable(&api_version);
                continue;
            }
            self.names.insert(api_version.clone());
            for resource in items(&version["resources"]) {
                let (kind, plural) = (text(&resource["responseKind"]["kind"]), text(&resource["resource"]));
                self.add(&api_version, kind, Some(plural), resource["scope"] == "Namespaced");
                for subresource in items(&resource["subresources"]) {
                    self.add(&api_version, text(&subresource["responseKind"]["kind"]), None, false);
                }
            }
        }
    }

    fn add_list(&mut self, api_version: &str, list: &Value) {
        self.names.insert(api_version.to_owned());
        for resource in items(&list["resources"]) {
            let plural = Some(text(&resource["name"])).filter(|name| !name.contains('/'));
            self.add(api_version, text(&resource["kind"]), plural, resource["namespaced"] == true);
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
            let (api_version, kind, plural) = (api_version.into(), kind.into(), plural.into());
            self.served.push(Served { api_version, kind, plural, is_namespaced });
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

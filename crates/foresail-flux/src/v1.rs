//! Flux v1's `HelmRelease` and `FluxHelmRelease`.
//!
//! [`as_v2`] says all of one in today's fields, so that nothing else need know the old ones. Only its chart has
//! no such form, since Flux v1 had no objects for sources.

use foresail_kube::field::{is_true, text};
use foresail_yaml::{MASK, Map, Node};

use crate::kind::is_flux_v1_release;
use crate::{HelmRelease, Kind, Object};

/// Where the operator looked for `chartGitPath`, unless it was told otherwise.
pub const CHARTS_FOLDER: &str = "charts";

/// A release of Flux v1's Helm operator, which had no post-renderers and set no labels.
#[derive(Debug, Clone, Copy)]
pub struct Release<'a>(&'a Node);

/// Where its chart is.
#[derive(Debug, Clone, Copy)]
pub enum Chart<'a> {
    /// In a Helm repository.
    Repository {
        /// The repository's address.
        url: &'a str,
        /// The chart's name, as written.
        name: &'a Node,
        /// Its version, as written.
        version: &'a Node,
    },
    /// In a git repository.
    Git {
        /// The repository's address.
        url: &'a str,
        /// A branch, a tag or a commit.
        reference: Option<&'a str>,
        /// The chart's folder.
        path: &'a str,
    },
    /// At this path below [`CHARTS_FOLDER`] of the repository that holds the release.
    Beside(&'a str),
}

/// A HelmRelease of any age, in today's fields.
pub fn as_v2(release: &Node) -> Node {
    Release::of(release).map_or_else(|| release.clone(), Release::to_v2)
}

impl<'a> Release<'a> {
    /// None for any other object.
    pub fn of(object: &'a Node) -> Option<Self> {
        is_flux_v1_release(object).then_some(Self(object))
    }

    fn field(self, name: &str) -> &'a Node {
        &Object(self.0).spec()[name]
    }

    /// None if it names none.
    pub fn chart(self) -> Option<Chart<'a>> {
        let chart = self.field("chart");
        if let Some(url) = text(&chart["repository"]) {
            return Some(Chart::Repository { url, name: &chart["name"], version: &chart["version"] });
        }
        if let Some(url) = text(&chart["git"]) {
            return Some(Chart::Git { url, reference: text(&chart["ref"]), path: text(&chart["path"]).unwrap_or(".") });
        }
        text(self.field("chartGitPath")).map(Chart::Beside)
    }

    /// Whether a secret says where its chart is.
    pub fn has_secret_chart(self) -> bool {
        self.field("chart").has_secrets() || self.field("chartGitPath").has_secrets()
    }

    /// The first entry of `valuesFrom` that Flux v2 has nothing like, and that [`as_v2`] leaves out.
    pub fn unconvertible_values(self) -> Option<&'a Node> {
        self.field("valuesFrom").items().iter().find(|entry| key_reference(entry).is_none())
    }

    /// The HelmRelease of Flux v2 that has the same names, values and CRDs.
    fn to_v2(self) -> Node {
        let secrets = self.field("valueFileSecrets").items().iter().map(|secret| reference(Kind::Secret, secret));
        let references: Node =
            secrets.chain(self.field("valuesFrom").items().iter().filter_map(key_reference)).collect();

        let mut converted = self.0.clone();
        *converted.entry("apiVersion") = format!("{}/v2", Kind::HelmRelease.group()).into();
        *converted.entry("kind") = Kind::HelmRelease.as_str().into();
        let spec = converted.entry("spec");
        *spec.entry("releaseName") = self.release_name();
        *spec.entry("storageNamespace") = self.field("targetNamespace").clone();
        *spec.entry("valuesFrom") = references;
        if is_true(self.field("skipCRDs")) {
            *spec.entry("install").entry("crds") = "Skip".into();
            *spec.entry("upgrade").entry("crds") = "Skip".into();
        }
        converted
    }

    fn release_name(self) -> Node {
        let release = HelmRelease(self.0);
        if text(release.release_name_node()).is_some() {
            return release.release_name_node().clone();
        }
        let id = release.object().id();
        let mut name = Node::from(match release.release_namespace() {
            target if id.namespace == target => format!("{}-{}", id.namespace, id.name),
            target => format!("{}-{target}-{}", id.namespace, id.name),
        });
        if release.has_secret_names() {
            name.set_mask(MASK);
        }
        name
    }
}

fn key_reference(entry: &Node) -> Option<Node> {
    let config_map = entry.get("configMapKeyRef").map(|selector| reference(Kind::ConfigMap, selector));
    config_map.or_else(|| Some(reference(Kind::Secret, entry.get("secretKeyRef")?)))
}

fn reference(kind: Kind, selector: &Node) -> Node {
    let renamed = [("name", "name"), ("namespace", "namespace"), ("valuesKey", "key"), ("optional", "optional")];
    let mut fields: Map = renamed.iter().filter_map(|&(new, old)| Some((new, selector.get(old)?.clone()))).collect();
    fields.insert("kind", kind.as_str());
    Node::from(fields).with_origin(selector.origin.clone())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn converted(spec: &str) -> Node {
        let head = "apiVersion: helm.fluxcd.io/v1, kind: HelmRelease, metadata: {name: cart, namespace: apps}";
        let written = foresail_yaml::helm::parse(&format!("{{{head}, spec: {{{spec}}}}}"), None).unwrap();
        Release::of(&written).unwrap().to_v2()
    }

    #[test]
    fn a_converted_release_keeps_its_names() {
        for (spec, name, storage) in [
            ("", "apps-cart", "apps"),
            ("targetNamespace: apps", "apps-cart", "apps"),
            ("targetNamespace: shop", "apps-shop-cart", "shop"),
            ("releaseName: basket", "basket", "apps"),
        ] {
            let node = converted(spec);
            assert_eq!(HelmRelease(&node).release_name(), name);
            assert_eq!(HelmRelease(&node).storage_namespace(), storage);
            assert!(Release::of(&node).is_none());
        }
    }

    #[test]
    fn a_converted_release_keeps_its_references_in_order() {
        let node = converted("valuesFrom: [{configMapKeyRef: {name: b, namespace: c}}], valueFileSecrets: [{name: a}]");
        let keys: Vec<_> = HelmRelease(&node).values_from().map(|entry| entry.key("apps").to_string()).collect();
        assert_eq!(keys, ["Secret apps/a", "ConfigMap c/b"]);
    }
}

//! kustomize-controller's `Kustomization`.

use std::time::Duration;

use foresail_kube::field::{is_true, text};
use foresail_yaml::{Map, Node, Text};

use crate::view::{duration, present, view};
use crate::{DataReference, Mark, Object, Reference, patches};

/// Flux leaves this much of the interval over, and never waits for less.
const TIMEOUT_MARGIN: Duration = Duration::from_secs(30);
/// Flux requires an interval, but the Kustomization that stands for a plain folder has none.
const TIMEOUT_WITHOUT_INTERVAL: Duration = Duration::from_secs(300);

/// The fields that go into the kustomize build.
const BUILD_FIELDS: [&str; 10] = [
    "buildMetadata",
    "components",
    "ignoreMissingComponents",
    "images",
    "namePrefix",
    "nameSuffix",
    "patches",
    "patchesJson6902",
    "patchesStrategicMerge",
    "targetNamespace",
];

view! {
    /// Flux's `Kustomization`, not kustomize's file.
    Kustomization
}

view! {
    /// A Kustomization's `postBuild`.
    PostBuild
}

/// What becomes of a Kustomization's objects when it is itself deleted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DeletionPolicy {
    /// They are deleted if it prunes.
    MirrorPrune,
    /// They are deleted.
    Delete,
    /// They are deleted and waited for.
    WaitForTermination,
    /// They stay.
    Orphan,
}

/// An object that a Kustomization waits for.
#[derive(Debug, Clone, Copy)]
pub struct HealthCheck<'a> {
    /// Flux takes a check without one for a workload's.
    pub api_version: &'a str,
    /// The object's kind.
    pub kind: &'a str,
    /// By default, the Kustomization's.
    pub namespace: &'a str,
    /// The object's name.
    pub name: &'a str,
    /// The entry as written.
    pub node: &'a Node,
}

impl<'a> Kustomization<'a> {
    /// What it has in common with other kinds.
    pub fn object(self) -> Object<'a> {
        Object(self.0)
    }

    fn field(self, name: &str) -> &'a Node {
        &self.object().spec()[name]
    }

    /// Where its files come from.
    pub fn source_ref(self) -> Reference<'a> {
        Reference::new(self.field("sourceRef"), self.object().namespace())
    }

    /// The folder of the source that it builds.
    pub fn path(self) -> &'a str {
        text(self.path_node()).unwrap_or(".")
    }

    /// `path` as written.
    pub fn path_node(self) -> &'a Node {
        self.field("path")
    }

    /// Whether it deletes what it no longer holds. With no `prune` field it deletes nothing.
    pub fn prune(self) -> bool {
        is_true(self.field("prune"))
    }

    /// What becomes of its objects when it is itself deleted.
    pub fn deletion_policy(self) -> DeletionPolicy {
        match text(self.field("deletionPolicy")) {
            Some("Delete") => DeletionPolicy::Delete,
            Some("WaitForTermination") => DeletionPolicy::WaitForTermination,
            Some("Orphan") => DeletionPolicy::Orphan,
            _ => DeletionPolicy::MirrorPrune,
        }
    }

    /// Whether `object` is deleted and made again when the API server refuses to update it.
    pub fn forces(self, object: &impl foresail_kube::Metadata) -> bool {
        is_true(self.field("force")) || Mark::Force.is_on(object)
    }

    /// How long applying and health checks may take: by default its interval less 30 seconds, and at least 30 seconds.
    pub fn timeout(self) -> Duration {
        let default = self.object().interval().map(|interval| interval.saturating_sub(TIMEOUT_MARGIN));
        duration(self.field("timeout")).or(default).unwrap_or(TIMEOUT_WITHOUT_INTERVAL).max(TIMEOUT_MARGIN)
    }

    /// Whether it waits for all that it applies, in the place of its health checks.
    pub fn wait(self) -> bool {
        is_true(self.field("wait"))
    }

    /// The objects that it waits for.
    pub fn health_checks(self) -> impl Iterator<Item = HealthCheck<'a>> {
        self.field("healthChecks").items().iter().map(move |node| HealthCheck {
            api_version: text(&node["apiVersion"]).unwrap_or("apps/v1"),
            kind: text(&node["kind"]).unwrap_or_default(),
            namespace: text(&node["namespace"]).unwrap_or(self.object().namespace()),
            name: text(&node["name"]).unwrap_or_default(),
            node,
        })
    }

    /// The namespace that it puts its objects in.
    pub fn target_namespace(self) -> Option<&'a str> {
        text(self.field("targetNamespace"))
    }

    /// Those of `targetNamespace`, `namePrefix` and `nameSuffix` that are set, each under the name of the field of
    /// `kustomization.yaml` that it replaces.
    pub fn overrides(self) -> impl Iterator<Item = (&'static str, &'a Node)> {
        let names = [("namespace", "targetNamespace"), ("namePrefix", "namePrefix"), ("nameSuffix", "nameSuffix")];
        names.into_iter().map(move |(theirs, own)| (theirs, self.field(own))).filter(|(_, node)| text(node).is_some())
    }

    /// A Kustomization with nothing but the fields that edit its folder's `kustomization.yaml`, so that two which build
    /// alike are equal.
    pub fn edits_alone(self) -> Node {
        let spec = self.object().spec();
        let edits: Map = BUILD_FIELDS.iter().filter_map(|&field| Some((field, spec.get(field)?.clone()))).collect();
        Map::from_iter([("spec", edits)]).into()
    }

    /// Whether both name the same source and path, letter for letter.
    pub fn has_same_location(self, other: Self) -> bool {
        self.path_node() == other.path_node() && self.source_ref().node() == other.source_ref().node()
    }

    /// Its patches of every sort, as entries of kustomize's `patches`.
    pub fn patches(self) -> Vec<Node> {
        patches::of(self.object().spec())
    }

    /// Entries of kustomize's `images`.
    pub fn images(self) -> &'a [Node] {
        self.field("images").items()
    }

    /// Paths of kustomize components.
    pub fn components(self) -> &'a [Node] {
        self.field("components").items()
    }

    /// Whether a component that doesn't exist is passed over.
    pub fn ignore_missing_components(self) -> bool {
        is_true(self.field("ignoreMissingComponents"))
    }

    /// Entries of kustomize's `buildMetadata`.
    pub fn build_metadata(self) -> &'a [Node] {
        self.field("buildMetadata").items()
    }

    /// Whether it decrypts SOPS files.
    pub fn decrypts(self) -> bool {
        present(self.field("decryption")).is_some()
    }

    /// The Secret in its namespace that holds the keys to decrypt with.
    pub fn decryption_secret(self) -> Option<&'a str> {
        text(&self.field("decryption")["secretRef"]["name"])
    }

    /// Its variables.
    pub fn post_build(self) -> PostBuild<'a> {
        PostBuild(self.field("postBuild"))
    }
}

impl<'a> PostBuild<'a> {
    /// The variables that are written out. They win over [`Self::substitute_from`].
    pub fn substitute(self) -> impl Iterator<Item = (&'a Text, &'a Node)> {
        self.substitute_node().entries()
    }

    /// `substitute` as written.
    pub fn substitute_node(self) -> &'a Node {
        &self.0["substitute"]
    }

    /// The objects whose data are variables. A later one wins.
    pub fn substitute_from(self) -> impl Iterator<Item = DataReference<'a>> {
        self.0["substituteFrom"].items().iter().map(DataReference)
    }

    /// Whether it substitutes even when there is no variable.
    pub fn substitutes_always(self) -> bool {
        text(&self.0["substituteStrategy"]) == Some("Always")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_timeout_follows_the_interval() {
        let cases = [
            ("interval: 10m", 570),
            ("interval: 40s", 30),
            ("interval: 10m, timeout: 2m", 120),
            ("interval: 10m, timeout: 1s", 30),
            ("", 300),
        ];
        for (spec, seconds) in cases {
            let node = foresail_yaml::helm::parse(&format!("spec: {{{spec}}}"), None).unwrap();
            assert_eq!(Kustomization(&node).timeout().as_secs(), seconds, "{spec}");
        }
    }
}

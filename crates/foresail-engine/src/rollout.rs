//! How the head of a release reaches a cluster that has its base.

use foresail_flux::HelmRelease;
use foresail_yaml::Node;

use crate::{Applier, Release, Resource, Role, Status};

/// A name of a release that can't change in place.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[expect(missing_docs, reason = "each variant is that name of a release")]
pub enum Rename {
    TargetNamespace,
    Release,
    StorageNamespace,
    Chart,
}

impl Release {
    /// What makes its applier uninstall `base` before it installs this.
    pub fn renames(&self, base: &Self) -> Option<Rename> {
        // Until a chart is read its name is a guess, so only like is compared with like.
        let is_read = self.status == Status::Rendered;
        let knows_chart =
            is_read == (base.status == Status::Rendered) && (is_read || !self.chart.requested_version.is_empty());
        let is_in_place = self.applier == Applier::Reconcile || HelmRelease(&self.object).upgrades_renamed_chart();
        let names = [
            (Rename::TargetNamespace, &base.target_namespace, &self.target_namespace),
            (Rename::Release, &base.release_name, &self.release_name),
            (Rename::StorageNamespace, &base.storage_namespace, &self.storage_namespace),
            (Rename::Chart, &base.chart.name, &self.chart.name),
        ];
        let mut changed = names.into_iter().filter(|(_, old, new)| !old.is_empty() && !new.is_empty() && old != new);
        changed
            .next()
            .map(|(rename, ..)| rename)
            .filter(|rename| *rename != Rename::Chart || (knows_chart && !is_in_place))
    }

    /// The objects that the cluster gets.
    pub fn sent(&self) -> &[Resource] {
        self.rollout.sent.as_deref().unwrap_or(&self.resources)
    }

    /// One of its objects with the marks that Helm sets on its own, which a policy or a `lookup` can see.
    pub(crate) fn as_marked(&self, object: &Node, role: Role) -> Node {
        let mut marked = object.clone();
        if role != Role::Manifest || object["metadata"].as_map().is_none() {
            return marked;
        }
        let marks = [
            ("labels", "app.kubernetes.io/managed-by", Node::from("Helm")),
            ("annotations", "meta.helm.sh/release-name", self.release_name.clone().into()),
            ("annotations", "meta.helm.sh/release-namespace", self.target_namespace.clone().into()),
        ];
        for (map, key, value) in marks {
            let entries = marked.entry("metadata").entry(map);
            if (entries.is_null() || entries.as_map().is_some()) && entries.get(key).is_none() {
                *entries.entry(key) = value;
            }
        }
        marked
    }
}

//! What one cluster has a claim on.

use foresail_tree::TreePath;

use super::overlays::is_base;
use crate::kustomization::is_in_clusters;
use crate::{ClusterSettings, Engine, Repository};

/// Why a folder may be a cluster.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Candidate {
    /// It has Flux Kustomizations.
    Holder,
    /// It builds on a base that has some.
    Overlay,
}

/// The folders that a walk from `entry` reads, or would if it could.
pub(super) struct Reach {
    pub entry: TreePath,
    sort: Candidate,
    folders: Vec<TreePath>,
}

impl Reach {
    pub(super) fn of(
        engine: &Engine,
        repository: &Repository,
        entry: TreePath,
        sort: Candidate,
        settings: &ClusterSettings,
    ) -> Self {
        Self { folders: engine.folders_reached(repository, &entry, settings), entry, sort }
    }

    /// Neither a file from a folder above it, nor what an overlay borrows from a neighbour, makes that neighbour its own.
    pub(super) fn covers(&self, other: &TreePath) -> bool {
        let is_peer = self.sort == Candidate::Overlay && other.parent() == self.entry.parent() && !is_base(other);
        let is_above = |folder: &TreePath| self.entry.strip_prefix(folder).is_some_and(|rest| !rest.is_root());
        let holds = |folder: &TreePath| other == folder || (other.starts_with(folder) && !is_above(folder));
        !is_peer && self.folders.iter().any(holds)
    }

    /// Whether this is in `clusters/`, and `other` is a switched-off application in an `apps/` that this reads from.
    pub(super) fn leaves_unused(&self, other: &TreePath) -> bool {
        let mut above = std::iter::successors(other.parent(), TreePath::parent);
        let is_read = |apps: TreePath| self.folders.iter().any(|folder| folder.starts_with(&apps));
        is_in_clusters(&self.entry)
            && !is_in_clusters(other)
            && above.any(|folder| folder.name() == "apps" && is_read(folder))
    }
}

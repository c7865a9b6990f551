//! What one cluster has a claim on.

use foresail_tree::TreePath;

use crate::{ClusterSettings, Engine, Repository};

/// The folders that a walk from `entry` reads, or would if it could.
pub(super) struct Reach {
    pub entry: TreePath,
    folders: Vec<TreePath>,
}

impl Reach {
    pub(super) fn of(engine: &Engine, repository: &Repository, entry: TreePath, settings: &ClusterSettings) -> Self {
        Self { folders: engine.folders_reached(repository, &entry, settings), entry }
    }

    /// A file that it reads from a folder above itself doesn't make its neighbours its own.
    pub(super) fn covers(&self, other: &TreePath) -> bool {
        let is_above = |folder: &TreePath| self.entry.strip_prefix(folder).is_some_and(|rest| !rest.is_root());
        self.folders.iter().any(|folder| other == folder || (other.strip_prefix(folder).is_some() && !is_above(folder)))
    }

    /// Whether `other` is a switched-off application: it is not in `clusters/`, as this is, but among what this reads.
    pub(super) fn leaves_unused(&self, other: &TreePath) -> bool {
        let is_conventional = |entry| names(entry).any(|name| name == "clusters");
        let nearness = |folder| names(folder).zip(names(other)).take_while(|(a, b)| a == b).count();
        is_conventional(&self.entry)
            && !is_conventional(other)
            && self.folders.iter().any(|folder| nearness(folder) > nearness(&self.entry))
    }
}

fn names(path: &TreePath) -> impl Iterator<Item = &str> {
    path.as_str().split('/')
}

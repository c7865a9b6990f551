//! The submodules of the repository under review, which must never pass for empty folders.

use std::sync::Arc;

use foresail_tree::{Bytes, ContentId, Entry, EntryKind, Error, Listing, Tree, TreePath};

const LEFT_OUT: &str = "which Flux leaves out; set `recurseSubmodules: true` in the GitRepository";
const ABSENT: &str = "whose commit is not in this clone; run `git submodule update --init --recursive`, or give \
                      actions/checkout `submodules: recursive` and `fetch-depth: 0`, or `reconcile --url` \
                      `--recurse-submodules`";

/// What a source does with submodules.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Submodules {
    Included,
    LeftOut,
}

impl Submodules {
    /// `tree`, in which a path into a submodule that can't be used fails with the reason.
    pub(super) fn apply(self, tree: Arc<dyn Tree>) -> Arc<dyn Tree> {
        if tree.may_have_submodules() { Arc::new(Guarded { inner: tree, submodules: self }) } else { tree }
    }
}

struct Guarded {
    inner: Arc<dyn Tree>,
    submodules: Submodules,
}

impl Guarded {
    /// Why `folder` can't be entered, if it is a submodule that can't.
    fn obstacle(&self, folder: &TreePath) -> Option<&'static str> {
        match self.submodules {
            _ if !self.inner.is_submodule(folder) => None,
            Submodules::LeftOut => Some(LEFT_OUT),
            Submodules::Included => self.inner.list(folder).unwrap_or_default().is_empty().then_some(ABSENT),
        }
    }

    fn reach(&self, path: &TreePath) -> Result<&dyn Tree, Error> {
        let folders = std::iter::successors(Some(path.clone()), TreePath::parent);
        match folders.filter_map(|folder| Some((self.obstacle(&folder)?, folder))).last() {
            Some((obstacle, folder)) => {
                let cause = format!("it needs the submodule `{}`, {obstacle}", self.label(&folder));
                let path = self.label(path);
                Err(match self.submodules {
                    Submodules::LeftOut => Error::Unreadable { path, cause },
                    Submodules::Included => Error::Incomplete { path, cause },
                })
            }
            None => Ok(&*self.inner),
        }
    }
}

impl Tree for Guarded {
    fn read(&self, path: &TreePath) -> Result<Bytes, Error> {
        self.reach(path)?.read(path)
    }

    /// A search of a folder passes over the submodules that are left out, as in Flux.
    fn list(&self, path: &TreePath) -> Result<Listing, Error> {
        let is_seen = |entry: &&Entry| {
            self.submodules == Submodules::Included
                || entry.kind != EntryKind::Folder
                || path.join(&entry.name).is_ok_and(|folder| self.obstacle(&folder).is_none())
        };
        Ok(self.reach(path)?.list(path)?.iter().filter(is_seen).cloned().collect())
    }

    fn kind(&self, path: &TreePath) -> Result<Option<EntryKind>, Error> {
        self.reach(path)?.kind(path)
    }

    /// A folder has the same id with its submodules as without.
    fn content_id(&self, path: &TreePath) -> Option<ContentId> {
        self.kind(path).ok()?.filter(|&kind| kind == EntryKind::File).and_then(|_| self.inner.content_id(path))
    }

    fn label(&self, path: &TreePath) -> String {
        self.inner.label(path)
    }
}

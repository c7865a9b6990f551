use std::sync::Arc;

use crate::{Bytes, ContentId, EntryKind, Error, Listing, Tree, TreePath};

/// One folder of another tree, as a tree of its own.
pub struct SubTree {
    inner: Arc<dyn Tree>,
    folder: TreePath,
    keeps_labels: bool,
}

impl SubTree {
    /// The part of `inner` below `folder`. Its files keep their labels.
    pub fn new(inner: Arc<dyn Tree>, folder: TreePath) -> Self {
        Self { inner, folder, keeps_labels: true }
    }

    /// As [`SubTree::new`], but its files are labelled from `folder` on.
    pub fn rerooted(inner: Arc<dyn Tree>, folder: TreePath) -> Self {
        Self { inner, folder, keeps_labels: false }
    }
}

impl Tree for SubTree {
    fn read(&self, path: &TreePath) -> Result<Bytes, Error> {
        self.inner.read(&self.folder.append(path))
    }

    fn list(&self, path: &TreePath) -> Result<Listing, Error> {
        self.inner.list(&self.folder.append(path))
    }

    fn kind(&self, path: &TreePath) -> Result<Option<EntryKind>, Error> {
        self.inner.kind(&self.folder.append(path))
    }

    fn content_id(&self, path: &TreePath) -> Option<ContentId> {
        self.inner.content_id(&self.folder.append(path))
    }

    fn may_have_submodules(&self) -> bool {
        self.inner.may_have_submodules()
    }

    fn is_submodule(&self, path: &TreePath) -> bool {
        !path.is_root() && self.inner.is_submodule(&self.folder.append(path))
    }

    fn label(&self, path: &TreePath) -> String {
        if self.keeps_labels { self.inner.label(&self.folder.append(path)) } else { path.to_string() }
    }
}

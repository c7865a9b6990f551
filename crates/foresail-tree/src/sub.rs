use std::sync::Arc;

use crate::{Bytes, ContentId, EntryKind, Error, Listing, Tree, TreePath};

/// One folder of another tree, as a tree of its own. Its files keep their labels.
pub struct SubTree {
    inner: Arc<dyn Tree>,
    folder: TreePath,
}

impl SubTree {
    /// The part of `inner` below `folder`.
    pub fn new(inner: Arc<dyn Tree>, folder: TreePath) -> Self {
        Self { inner, folder }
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

    fn label(&self, path: &TreePath) -> String {
        self.inner.label(&self.folder.append(path))
    }
}

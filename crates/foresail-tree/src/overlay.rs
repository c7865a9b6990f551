use std::collections::BTreeMap;
use std::sync::Arc;

use crate::{Bytes, ContentId, EntryKind, Error, Listing, Tree, TreePath};

/// Another tree, with other content in some of its files.
pub struct Overlay {
    inner: Arc<dyn Tree>,
    replaced: BTreeMap<TreePath, Bytes>,
}

impl Overlay {
    /// `inner`, with nothing replaced yet.
    pub fn new(inner: Arc<dyn Tree>) -> Self {
        Self { inner, replaced: BTreeMap::new() }
    }

    /// Gives the file at `path`, which must be there, this content.
    pub fn replace(&mut self, path: TreePath, content: impl Into<Bytes>) {
        self.replaced.insert(path, content.into());
    }
}

impl Tree for Overlay {
    fn read(&self, path: &TreePath) -> Result<Bytes, Error> {
        self.replaced.get(path).cloned().map_or_else(|| self.inner.read(path), Ok)
    }

    fn list(&self, path: &TreePath) -> Result<Listing, Error> {
        self.inner.list(path)
    }

    fn kind(&self, path: &TreePath) -> Result<Option<EntryKind>, Error> {
        self.inner.kind(path)
    }

    fn content_id(&self, path: &TreePath) -> Option<ContentId> {
        self.inner.content_id(path).filter(|_| self.replaced.keys().all(|file| !file.starts_with(path)))
    }

    fn may_have_submodules(&self) -> bool {
        self.inner.may_have_submodules()
    }

    fn is_submodule(&self, path: &TreePath) -> bool {
        self.inner.is_submodule(path)
    }

    fn label(&self, path: &TreePath) -> String {
        self.inner.label(path)
    }
}

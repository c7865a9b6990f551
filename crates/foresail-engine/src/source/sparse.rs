//! A GitRepository's `sparseCheckout`.

use std::sync::Arc;

use foresail_tree::{Bytes, ContentId, Entry, EntryKind, Error, Listing, Tree, TreePath};

use super::model::Source;
use crate::stop::Step;
use crate::{Code, Diagnostic};

/// What `source` checks out of `tree`. Flux fails a source that lists a folder which isn't there.
pub(super) fn checked_out(source: &Source, tree: Arc<dyn Tree>) -> Step<Arc<dyn Tree>> {
    if source.sparse.is_empty() {
        return Ok(tree);
    }
    for folder in &source.sparse {
        if tree.kind(folder)?.is_none() {
            let message = format!("{} lists `{folder}` in `sparseCheckout`, and has no such folder", source.name);
            return Err(Diagnostic::error(Code::MissingPath, message).into());
        }
    }
    Ok(Arc::new(Sparse { inner: tree, folders: source.sparse.clone() }))
}

struct Sparse {
    inner: Arc<dyn Tree>,
    folders: Vec<TreePath>,
}

impl Sparse {
    /// Flux's git library compares the start of the text, so `apps` takes `apps-old` too.
    fn holds_all_of(&self, path: &TreePath) -> bool {
        self.folders.iter().any(|folder| path.as_str().starts_with(folder.as_str()))
    }

    fn holds(&self, path: &TreePath) -> bool {
        self.holds_all_of(path) || self.folders.iter().any(|folder| folder.starts_with(path))
    }

    fn reach(&self, path: &TreePath) -> Result<&dyn Tree, Error> {
        if self.holds(path) {
            return Ok(&*self.inner);
        }
        Err(match self.inner.kind(path)? {
            Some(_) => Error::Unreadable { path: self.label(path), cause: "`sparseCheckout` leaves it out".to_owned() },
            None => Error::NotFound(self.label(path)),
        })
    }
}

impl Tree for Sparse {
    fn read(&self, path: &TreePath) -> Result<Bytes, Error> {
        self.reach(path)?.read(path)
    }

    fn list(&self, path: &TreePath) -> Result<Listing, Error> {
        let is_held = |entry: &&Entry| path.join(&entry.name).is_ok_and(|inside| self.holds(&inside));
        Ok(self.reach(path)?.list(path)?.iter().filter(is_held).cloned().collect())
    }

    fn kind(&self, path: &TreePath) -> Result<Option<EntryKind>, Error> {
        if self.holds(path) { self.inner.kind(path) } else { Ok(None) }
    }

    fn content_id(&self, path: &TreePath) -> Option<ContentId> {
        self.holds_all_of(path).then(|| self.inner.content_id(path))?
    }

    fn label(&self, path: &TreePath) -> String {
        self.inner.label(path)
    }
}

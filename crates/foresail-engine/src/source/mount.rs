//! A GitRepository's `include`: one tree laid over a folder of another.

use std::collections::BTreeMap;
use std::sync::Arc;

use foresail_tree::{Bytes, Entry, EntryKind, Error, Listing, Tree, TreePath};

pub(super) struct Mounted {
    below: Arc<dyn Tree>,
    at: TreePath,
    above: Arc<dyn Tree>,
}

impl Mounted {
    pub(super) fn new(below: Arc<dyn Tree>, at: TreePath, above: Arc<dyn Tree>) -> Self {
        Self { below, at, above }
    }

    fn layer_of(&self, path: &TreePath) -> (&dyn Tree, TreePath) {
        match path.strip_prefix(&self.at).filter(|inside| matches!(self.above.kind(inside), Ok(Some(_)))) {
            Some(inside) => (&*self.above, inside),
            None => (&*self.below, path.clone()),
        }
    }
}

impl Tree for Mounted {
    fn read(&self, path: &TreePath) -> Result<Bytes, Error> {
        let (layer, path) = self.layer_of(path);
        layer.read(&path)
    }

    fn list(&self, path: &TreePath) -> Result<Listing, Error> {
        let above = match (path.strip_prefix(&self.at), self.at.strip_prefix(path)) {
            (Some(inside), _) => self.above.list(&inside).ok(),
            (_, Some(way)) => {
                let (name, kind) = match way.as_str().split_once('/') {
                    Some((name, _)) => (name, EntryKind::Folder),
                    None => (way.as_str(), self.above.kind(&TreePath::root())?.unwrap_or(EntryKind::Folder)),
                };
                Some([Entry { name: name.to_owned(), kind }].into())
            }
            _ => None,
        };
        let Some(above) = above else { return self.below.list(path) };
        let below = self.below.list(path).unwrap_or_default();
        let merged: BTreeMap<&str, &Entry> = below.iter().chain(&*above).map(|entry| (&*entry.name, entry)).collect();
        Ok(merged.into_values().cloned().collect())
    }

    fn label(&self, path: &TreePath) -> String {
        let (layer, path) = self.layer_of(path);
        layer.label(&path)
    }
}

use std::sync::Arc;

use sha1::{Digest, Sha1};

use crate::{Error, TreePath};

/// A file's content, cheap to share.
pub type Bytes = Arc<[u8]>;

/// A folder's entries, in byte order of their names.
pub type Listing = Arc<[Entry]>;

/// Names the content of a file or a whole folder, as a git object id does: equal ids mean equal content.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct ContentId(pub [u8; 20]);

impl ContentId {
    /// The id that git gives a file with this content.
    pub fn of_bytes(content: &[u8]) -> Self {
        Self(Sha1::new().chain_update(format!("blob {}\0", content.len())).chain_update(content).finalize().into())
    }

    /// The id of the file at `path`, which is the same in every kind of tree. It is read only if that is the way to know.
    pub fn of_file(tree: &dyn Tree, path: &TreePath) -> Result<Self, Error> {
        tree.content_id(path).map_or_else(|| Ok(Self::of_bytes(&tree.read(path)?)), Ok)
    }
}

/// What a path holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum EntryKind {
    /// A regular file.
    File,
    /// A folder.
    Folder,
    /// A symbolic link. It can be neither read nor entered.
    Symlink,
}

/// One item of a folder.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Entry {
    /// Its name, without the folder.
    pub name: String,
    /// What it is.
    pub kind: EntryKind,
}

/// A read-only tree of files.
pub trait Tree: Send + Sync {
    /// The content of a file.
    fn read(&self, path: &TreePath) -> Result<Bytes, Error>;

    /// The entries of a folder.
    fn list(&self, path: &TreePath) -> Result<Listing, Error>;

    /// What is at `path`, if anything.
    fn kind(&self, path: &TreePath) -> Result<Option<EntryKind>, Error> {
        let Some(parent) = path.parent() else { return Ok(Some(EntryKind::Folder)) };
        match self.list(&parent) {
            Ok(entries) => {
                let found = entries.binary_search_by(|entry| entry.name.as_str().cmp(path.name()));
                Ok(found.ok().map(|index| entries[index].kind))
            }
            Err(Error::NotFound(_) | Error::NotAFolder(_)) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// The id of what is at `path`, where the storage knows it without reading.
    fn content_id(&self, _path: &TreePath) -> Option<ContentId> {
        None
    }

    /// Whether [`Tree::is_submodule`] is worth asking.
    fn may_have_submodules(&self) -> bool {
        false
    }

    /// Whether the folder at `path` is a git submodule. One whose files are not at hand is empty.
    fn is_submodule(&self, _path: &TreePath) -> bool {
        false
    }

    /// How a diagnostic names `path`: for a view of a repository, its path in that repository.
    fn label(&self, path: &TreePath) -> String {
        path.to_string()
    }

    /// Every file at or below `folder`, depth first in name order. Links are left out.
    fn files(&self, folder: &TreePath) -> Result<Vec<TreePath>, Error> {
        let mut files = Vec::new();
        let mut pending = vec![(folder.clone(), EntryKind::Folder)];
        while let Some((path, kind)) = pending.pop() {
            match kind {
                EntryKind::File => files.push(path),
                EntryKind::Symlink => {}
                EntryKind::Folder => {
                    for entry in self.list(&path)?.iter().rev() {
                        pending.push((path.join(&entry.name)?, entry.kind));
                    }
                }
            }
        }
        Ok(files)
    }
}

/// Fails with the fitting error unless `path` holds a `wanted`.
pub(crate) fn require(tree: &dyn Tree, path: &TreePath, wanted: EntryKind) -> Result<(), Error> {
    match tree.kind(path)? {
        Some(kind) if kind == wanted => Ok(()),
        None => Err(Error::NotFound(tree.label(path))),
        Some(EntryKind::Symlink) if wanted == EntryKind::File => Err(Error::Link(tree.label(path))),
        Some(_) if wanted == EntryKind::File => Err(Error::NotAFile(tree.label(path))),
        Some(_) => Err(Error::NotAFolder(tree.label(path))),
    }
}

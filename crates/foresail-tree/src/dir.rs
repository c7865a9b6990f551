use std::collections::HashMap;
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{PoisonError, RwLock};

use crate::tree::require;
use crate::{Bytes, Entry, EntryKind, Error, Listing, MAX_FILE_SIZE, Tree, TreePath};

/// A folder on disk, without its `.git`.
///
/// A path is reached only through the listings of its parents, so no link is ever followed, and names are
/// case-sensitive on every file system, as they are for Flux.
#[derive(Debug)]
pub struct DirTree {
    root: PathBuf,
    listings: RwLock<HashMap<TreePath, Listing>>,
}

impl DirTree {
    /// The tree at `root`.
    pub fn new(root: impl Into<PathBuf>) -> Self {
        Self { root: root.into(), listings: RwLock::default() }
    }
}

impl Tree for DirTree {
    fn read(&self, path: &TreePath) -> Result<Bytes, Error> {
        require(self, path, EntryKind::File)?;
        read_file(&self.root.join(path.as_str()), || self.label(path))
    }

    fn list(&self, path: &TreePath) -> Result<Listing, Error> {
        if let Some(known) = self.listings.read().unwrap_or_else(PoisonError::into_inner).get(path) {
            return Ok(known.clone());
        }
        require(self, path, EntryKind::Folder)?;
        let listing = list_folder(&self.root.join(path.as_str()), fs::DirEntry::file_type)
            .map_err(|error| Error::from_io(self.label(path), &error))?;
        self.listings.write().unwrap_or_else(PoisonError::into_inner).insert(path.clone(), listing.clone());
        Ok(listing)
    }
}

pub(crate) fn read_file(file: &Path, label: impl Fn() -> String) -> Result<Bytes, Error> {
    let failed = |error: io::Error| Error::from_io(label(), &error);
    let file = fs::File::open(file).map_err(failed)?;
    let size = file.metadata().map_err(failed)?.len();
    if size > MAX_FILE_SIZE {
        return Err(Error::TooLarge(label()));
    }
    let mut content = Vec::with_capacity(size as usize + 1);
    file.take(MAX_FILE_SIZE).read_to_end(&mut content).map_err(failed)?;
    Ok(content.into())
}

/// Devices, pipes and names that aren't UTF-8 are left out: no manifest can name them.
pub(crate) fn list_folder(
    folder: &Path,
    file_type: impl Fn(&fs::DirEntry) -> io::Result<fs::FileType>,
) -> io::Result<Listing> {
    let mut entries = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let (Some(kind), Ok(name)) = (kind_of(file_type(&entry)?), entry.file_name().into_string()) else { continue };
        if name != ".git" {
            entries.push(Entry { name, kind });
        }
    }
    entries.sort_unstable_by(|a, b| a.name.cmp(&b.name));
    Ok(entries.into())
}

pub(crate) fn kind_of(file_type: fs::FileType) -> Option<EntryKind> {
    if file_type.is_file() {
        Some(EntryKind::File)
    } else if file_type.is_dir() {
        Some(EntryKind::Folder)
    } else {
        file_type.is_symlink().then_some(EntryKind::Symlink)
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn links_are_never_followed() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().join("root");
        fs::create_dir(&root).unwrap();
        fs::write(folder.path().join("outside"), "private").unwrap();
        fs::write(root.join("inside"), "public").unwrap();
        std::os::unix::fs::symlink("../outside", root.join("file")).unwrap();
        std::os::unix::fs::symlink("..", root.join("up")).unwrap();
        let tree = DirTree::new(root);
        let read = |path| tree.read(&TreePath::new(path).unwrap());
        assert_eq!(&*read("inside").unwrap(), b"public");
        assert_eq!(read("file"), Err(Error::Link("file".into())));
        assert_eq!(read("up/outside"), Err(Error::NotFound("up/outside".into())));
        assert_eq!(tree.files(&TreePath::root()).unwrap(), [TreePath::new("inside").unwrap()]);
    }

    #[test]
    fn a_file_may_reach_the_size_limit_but_not_pass_it() {
        let folder = tempfile::tempdir().unwrap();
        for (name, size) in [("fits", MAX_FILE_SIZE), ("large", MAX_FILE_SIZE + 1)] {
            fs::File::create(folder.path().join(name)).unwrap().set_len(size).unwrap();
        }
        let tree = DirTree::new(folder.path());
        assert_eq!(tree.read(&TreePath::new("fits").unwrap()).unwrap().len() as u64, MAX_FILE_SIZE);
        assert_eq!(tree.read(&TreePath::new("large").unwrap()), Err(Error::TooLarge("large".into())));
    }
}

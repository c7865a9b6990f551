use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use crate::dir::{kind_of, list_folder, read_file};
use crate::tree::require;
use crate::{Bytes, EntryKind, Error, Listing, Tree, TreePath};

/// The whole file system with links followed, as `helm` and `kustomize` see it. It confines nothing, so it is only
/// for a path that the user gave on the command line.
#[derive(Debug)]
pub struct HostTree {
    root: PathBuf,
    current_dir: PathBuf,
}

impl HostTree {
    /// The file system that holds `path`, and where `path` is in it.
    pub fn open(path: &Path) -> Result<(Self, TreePath), Error> {
        let absolute = fs::canonicalize(path).map_err(|error| Error::from_io(path.display().to_string(), &error))?;
        let mut root = PathBuf::new();
        let mut inside = TreePath::root();
        for component in absolute.components() {
            match component {
                Component::Normal(name) => inside = inside.join(&name.to_string_lossy())?,
                prefix => root.push(prefix),
            }
        }
        let current_dir = fs::canonicalize(".").unwrap_or_else(|_| root.clone());
        Ok((Self { root, current_dir }, inside))
    }
}

impl Tree for HostTree {
    fn read(&self, path: &TreePath) -> Result<Bytes, Error> {
        require(self, path, EntryKind::File)?;
        read_file(&self.root.join(path.as_str()), || self.label(path))
    }

    fn list(&self, path: &TreePath) -> Result<Listing, Error> {
        require(self, path, EntryKind::Folder)?;
        let followed = |entry: &fs::DirEntry| match entry.file_type()? {
            link if link.is_symlink() => Ok(fs::metadata(entry.path()).map_or(link, |target| target.file_type())),
            other => Ok(other),
        };
        list_folder(&self.root.join(path.as_str()), followed).map_err(|error| Error::from_io(self.label(path), &error))
    }

    fn kind(&self, path: &TreePath) -> Result<Option<EntryKind>, Error> {
        match fs::metadata(self.root.join(path.as_str())) {
            Ok(metadata) => Ok(kind_of(metadata.file_type())),
            Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => Ok(None),
            Err(error) => Err(Error::from_io(self.label(path), &error)),
        }
    }

    fn label(&self, path: &TreePath) -> String {
        let absolute = self.root.join(path.as_str());
        match absolute.strip_prefix(&self.current_dir) {
            Ok(relative) if relative.as_os_str().is_empty() => ".".to_owned(),
            Ok(relative) => relative.display().to_string(),
            Err(_) => absolute.display().to_string(),
        }
    }
}

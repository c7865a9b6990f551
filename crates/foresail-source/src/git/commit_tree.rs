use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, PoisonError, RwLock};

use foresail_runtime::lock;
use foresail_tree::{Bytes, ContentId, Entry, EntryKind, Error, Listing, Tree, TreePath};
use gix::ObjectId;
use gix::objs::tree::EntryKind as Mode;

use super::error::explain;
use super::store::{BlobFault, Store};

const MODULES_FILE: &str = ".gitmodules";

/// The files of a commit, read from the object database as they are asked for.
pub(crate) struct CommitTree {
    store: Arc<Store>,
    root: ObjectId,
    submodules: Submodules,
    label_prefix: String,
    folders: RwLock<foldhash::HashMap<String, Arc<Folder>>>,
}

/// Where the commits of submodules are looked for. A submodule whose commit isn't there is an empty folder.
pub(crate) enum Submodules {
    /// In their own work trees, below this one, or where git keeps those that were moved or removed.
    CheckedOut(PathBuf),
    /// In these repositories.
    Fetched(HashMap<TreePath, Arc<Store>>),
}

struct Folder {
    store: Arc<Store>,
    listing: Listing,
    /// In the order of `listing`.
    objects: Arc<[(Mode, ObjectId)]>,
}

impl Folder {
    fn read(store: Arc<Store>, id: Option<ObjectId>) -> gix::Result<Self> {
        if let Some((listing, objects)) = id.and_then(|id| lock(&store.trees).get(&id).cloned()) {
            return Ok(Self { store, listing, objects });
        }
        let mut entries = Vec::new();
        if let Some(id) = id {
            for entry in &gix::objs::TreeRef::from_bytes(&store.tree(id)?, id.kind())?.entries {
                // Git itself never writes the names that are left out here, but it does carry them.
                let name = str::from_utf8(entry.filename).unwrap_or_default();
                if !matches!(name, "" | "." | ".." | ".git") && !name.contains('/') {
                    entries.push((name.to_owned(), entry.mode.kind(), entry.oid.to_owned()));
                }
            }
        }
        entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        let objects = entries.iter().map(|&(_, mode, id)| (mode, id)).collect();
        let listing = entries.into_iter().map(|(name, mode, _)| Entry { name, kind: kind(mode) }).collect();
        let folder = Self { store, listing, objects };
        lock(&folder.store.trees).extend(id.map(|id| (id, (folder.listing.clone(), folder.objects.clone()))));
        Ok(folder)
    }

    fn get(&self, name: &str) -> Option<(Mode, ObjectId)> {
        self.listing.binary_search_by(|entry| entry.name.as_str().cmp(name)).ok().map(|index| self.objects[index])
    }
}

/// The folder that holds `path`, and its name there.
fn split(path: &TreePath) -> (&str, &str) {
    path.as_str().rsplit_once('/').unwrap_or(("", path.as_str()))
}

fn kind(mode: Mode) -> EntryKind {
    match mode {
        Mode::Tree | Mode::Commit => EntryKind::Folder,
        Mode::Blob | Mode::BlobExecutable => EntryKind::File,
        Mode::Link => EntryKind::Symlink,
    }
}

impl CommitTree {
    pub(crate) fn new(store: Arc<Store>, root: ObjectId, submodules: Submodules, label_prefix: String) -> Self {
        Self { store, root, submodules, label_prefix, folders: RwLock::default() }
    }

    /// The folder at `path`, if there is one.
    fn folder(&self, path: &TreePath) -> Result<Option<Arc<Folder>>, Error> {
        if let Some(known) = self.known(path.as_str(), Arc::clone) {
            return Ok(Some(known));
        }
        let (store, id) = match self.object(path)? {
            Some((Mode::Tree, id)) => (self.store_of(path), Some(id)),
            Some((Mode::Commit, id)) => self.submodule(path, id).unwrap_or_else(|| (self.store.clone(), None)),
            _ => return Ok(None),
        };
        let folder = Arc::new(Folder::read(store, id).map_err(|error| self.unreadable(path, &error))?);
        self.folders.write().unwrap_or_else(PoisonError::into_inner).insert(path.as_str().to_owned(), folder.clone());
        Ok(Some(folder))
    }

    fn known<T>(&self, path: &str, look: impl FnOnce(&Arc<Folder>) -> T) -> Option<T> {
        self.folders.read().unwrap_or_else(PoisonError::into_inner).get(path).map(look)
    }

    /// The repository that holds the [object](Self::object) at `path`, once that has been found.
    fn store_of(&self, path: &TreePath) -> Arc<Store> {
        self.known(split(path).0, |folder| folder.store.clone()).unwrap_or_else(|| self.store.clone())
    }

    fn submodule(&self, path: &TreePath, commit: ObjectId) -> Option<(Arc<Store>, Option<ObjectId>)> {
        let with_tree = |store: Arc<Store>| {
            let tree = store.with(|repository| Some(repository.find_commit(commit).ok()?.tree_id().ok()?.detach()))?;
            Some((store, Some(tree)))
        };
        match &self.submodules {
            Submodules::Fetched(stores) => with_tree(stores.get(path)?.clone()),
            Submodules::CheckedOut(root) => [Some(root.join(path.as_str())), self.kept_module(path)]
                .into_iter()
                .find_map(|folder| with_tree(Store::open(&folder?).ok()?)),
        }
    }

    fn kept_module(&self, path: &TreePath) -> Option<PathBuf> {
        let file = self.modules_file().ok()??;
        let name = file.names().find(|name| file.path(name).is_ok_and(|own| own == path.as_str()))?;
        // As a path of a tree, a name can't lead out of `modules`.
        let name = TreePath::new(&name.to_string()).ok()?;
        Some(self.store.with(|repository| repository.git_dir().join("modules").join(name.as_str())))
    }

    /// Its `.gitmodules`, if it has one.
    pub(super) fn modules_file(&self) -> gix::Result<Option<gix::submodule::File>> {
        let text = TreePath::new(MODULES_FILE).and_then(|file| self.read(&file)).ok();
        text.map(|text| gix::submodule::File::from_bytes(&text, None, &Default::default())).transpose()
    }

    /// What is at `path`.
    fn object(&self, path: &TreePath) -> Result<Option<(Mode, ObjectId)>, Error> {
        if path.is_root() {
            return Ok(Some((Mode::Tree, self.root)));
        }
        let (parent, name) = split(path);
        if let Some(found) = self.known(parent, |folder| folder.get(name)) {
            return Ok(found);
        }
        // From the top down, so that a deep path doesn't take a deep stack.
        let mut at = TreePath::root();
        let mut found = None;
        for name in path.as_str().split('/') {
            let Some(folder) = self.folder(&at)? else { return Ok(None) };
            found = folder.get(name);
            at = at.join(name)?;
        }
        Ok(found)
    }

    /// The commit that the submodule at `path` is pinned to.
    pub(crate) fn submodule_commit(&self, path: &TreePath) -> Option<ObjectId> {
        self.object(path).ok()?.filter(|(mode, _)| *mode == Mode::Commit).map(|(_, id)| id)
    }

    fn unreadable(&self, path: &TreePath, error: &gix::Error) -> Error {
        Error::Unreadable { path: self.label(path), cause: explain(error) }
    }
}

impl Tree for CommitTree {
    fn read(&self, path: &TreePath) -> Result<Bytes, Error> {
        match self.object(path)? {
            Some((Mode::Blob | Mode::BlobExecutable, id)) => {
                self.store_of(path).blob(id).map_err(|fault| match fault {
                    BlobFault::TooLarge => Error::TooLarge(self.label(path)),
                    BlobFault::Unreadable(error) => self.unreadable(path, &error),
                })
            }
            Some((Mode::Link, _)) => Err(Error::Link(self.label(path))),
            Some(_) => Err(Error::NotAFile(self.label(path))),
            None => Err(Error::NotFound(self.label(path))),
        }
    }

    fn list(&self, path: &TreePath) -> Result<Listing, Error> {
        match self.folder(path)? {
            Some(folder) => Ok(folder.listing.clone()),
            None if self.object(path)?.is_some() => Err(Error::NotAFolder(self.label(path))),
            None => Err(Error::NotFound(self.label(path))),
        }
    }

    fn kind(&self, path: &TreePath) -> Result<Option<EntryKind>, Error> {
        Ok(self.object(path)?.map(|(mode, _)| kind(mode)))
    }

    fn content_id(&self, path: &TreePath) -> Option<ContentId> {
        let (mode, id) = self.object(path).ok()??;
        // A folder has the same id with its submodules as without, but not the same content.
        let filled = matches!(&self.submodules, Submodules::Fetched(stores) if !stores.is_empty());
        if mode == Mode::Link || (filled && kind(mode) == EntryKind::Folder) {
            return None;
        }
        id.as_bytes().try_into().ok().map(ContentId)
    }

    fn may_have_submodules(&self) -> bool {
        self.folder(&TreePath::root()).ok().flatten().is_some_and(|root| root.get(MODULES_FILE).is_some())
    }

    fn is_submodule(&self, path: &TreePath) -> bool {
        self.submodule_commit(path).is_some()
    }

    fn label(&self, path: &TreePath) -> String {
        format!("{}{path}", self.label_prefix)
    }
}

use std::collections::HashMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, RwLock};

use foresail_runtime::lock;
use foresail_tree::{Bytes, ContentId, DirTree, EntryKind, Error, Listing, Tree, TreePath};
use gix::filter::plumbing::pipeline::CrlfRoundTripCheck;
use gix::index::entry::{Flags, Mode, Stat};
use gix::worktree::stack::state::{attributes, ignore};

use super::error::{GitError, explain, storage};
use super::store::Store;

/// The files on disk as git would store them, so that a clean work tree equals its commit.
pub(crate) struct WorkTree {
    disk: DirTree,
    checkout: Checkout,
    listings: RwLock<HashMap<TreePath, Listing>>,
}

/// What git knows of one work tree: the repository's own, or a submodule's.
struct Checkout {
    store: Arc<Store>,
    root: PathBuf,
    index: gix::worktree::Index,
    /// Read when the first untracked file turns up.
    excludes: OnceLock<Option<Mutex<gix::worktree::Stack>>>,
    submodules: Vec<(TreePath, OnceLock<Option<Checkout>>)>,
}

impl Checkout {
    fn new(store: Arc<Store>) -> Result<Self, GitError> {
        let root = store.work_dir().ok_or_else(|| GitError::storage("a bare repository has no work tree"))?.to_owned();
        let index = store.with(gix::Repository::index_or_empty).map_err(storage)?;
        let links = index.entries().iter().filter(|entry| entry.mode == Mode::COMMIT);
        let paths = links.filter_map(|entry| TreePath::new(str::from_utf8(entry.path(&index)).ok()?).ok());
        let submodules = paths.map(|path| (path, OnceLock::new())).collect();
        Ok(Self { store, root, index, excludes: OnceLock::new(), submodules })
    }

    /// The innermost checkout that holds `path`, and the path within it.
    fn owner(&self, path: &TreePath) -> (&Self, TreePath) {
        for (folder, checkout) in &self.submodules {
            let open = || Self::new(Store::open(&self.root.join(folder.as_str())).ok()?).ok();
            if let Some(inside) = path.strip_prefix(folder).filter(|inside| !inside.is_root())
                && let Some(checkout) = checkout.get_or_init(open)
            {
                return checkout.owner(&inside);
            }
        }
        (self, path.clone())
    }

    fn tracks(&self, path: &TreePath) -> bool {
        self.index.entry_closest_to_directory_or_directory(path.as_str().into()).is_some()
            || self.index.entry_index_by_path(path.as_str().into()).is_ok()
    }

    fn ignores(&self, path: &TreePath, kind: EntryKind) -> bool {
        self.store.with(|repository| {
            let read = || repository.excludes(&self.index, None, ignore::Source::default()).ok();
            let Some(excludes) = self.excludes.get_or_init(|| Some(Mutex::new(read()?.detach()))) else { return false };
            let mode = if kind == EntryKind::Folder { Mode::DIR } else { Mode::FILE };
            let mut excludes = lock(excludes);
            excludes.at_path(path.as_str(), Some(mode), &repository.objects).is_ok_and(|found| found.is_excluded())
        })
    }

    /// Undoes `core.autocrlf` and the `eol` attribute. Filter programs are never run.
    fn normalize(&self, path: &TreePath, content: &[u8]) -> Result<Bytes, String> {
        self.store.with(|repository| {
            let attributes = repository.attributes_only(&self.index, attributes::Source::WorktreeThenIdMapping);
            let mut attributes = attributes.map_err(|error| explain(&error))?;
            let mut options = gix::filter::Pipeline::options(repository).map_err(|error| explain(&error))?;
            options.drivers.clear();
            options.crlf_roundtrip_check = CrlfRoundTripCheck::Skip;
            let mut pipeline =
                gix::filter::plumbing::Pipeline::new(Default::default(), repository.object_hash(), options);
            let matched = attributes.at_path(path.as_str(), None).map_err(|error| explain(&error))?;
            let converted = pipeline.convert_to_git(
                content,
                Path::new(path.as_str()),
                &mut |_, wanted| _ = matched.matching_attributes(wanted),
                &mut |stored| {
                    let Some(entry) = self.index.entry_by_path(path.as_str().into()) else { return Ok(None) };
                    *stored = repository.find_blob(entry.id)?.take_data();
                    Ok(Some(()))
                },
            );
            let mut normalized = Vec::new();
            let mut converted = converted.map_err(|error| explain(&error))?;
            converted.read_to_end(&mut normalized).map_err(|error| error.to_string())?;
            Ok(normalized.into())
        })
    }

    /// The id that the index has for a file, if git would take the file as untouched without reading it.
    fn unchanged_id(&self, path: &TreePath) -> Option<ContentId> {
        let entry = self.index.entry_by_path(path.as_str().into())?;
        let metadata = gix::index::fs::Metadata::from_path_no_follow(&self.root.join(path.as_str())).ok()?;
        let exact = gix::index::entry::stat::Options { use_nsec: true, ..Default::default() };
        let unchanged = matches!(entry.mode, Mode::FILE | Mode::FILE_EXECUTABLE)
            && !entry.flags.intersects(Flags::INTENT_TO_ADD | Flags::STAGE_MASK)
            && entry.stat.matches(&Stat::from_fs(&metadata).ok()?, exact)
            && !entry.stat.is_racy(self.index.timestamp(), exact);
        entry.id.as_bytes().try_into().ok().filter(|_| unchanged).map(ContentId)
    }
}

impl WorkTree {
    pub(crate) fn new(store: Arc<Store>) -> Result<Self, GitError> {
        let checkout = Checkout::new(store)?;
        Ok(Self { disk: DirTree::new(&checkout.root), checkout, listings: RwLock::default() })
    }

    /// Git stores no folder that is empty, or that holds only what is ignored.
    fn shows(&self, path: TreePath, kind: EntryKind) -> bool {
        let mut pending = vec![(path, kind)];
        while let Some((path, kind)) = pending.pop() {
            let (checkout, inside) = self.checkout.owner(&path);
            if checkout.tracks(&inside) {
                return true;
            }
            if checkout.ignores(&inside, kind) {
                continue;
            }
            if kind != EntryKind::Folder {
                return true;
            }
            let Ok(listing) = self.disk.list(&path) else { continue };
            pending.extend(listing.iter().filter_map(|entry| Some((path.join(&entry.name).ok()?, entry.kind))));
        }
        false
    }

    fn require(&self, path: &TreePath) -> Result<(), Error> {
        self.kind(path)?.map(drop).ok_or_else(|| Error::NotFound(self.label(path)))
    }

    fn known(&self, path: &TreePath) -> Option<Listing> {
        self.listings.read().unwrap_or_else(PoisonError::into_inner).get(path).cloned()
    }
}

impl Tree for WorkTree {
    fn read(&self, path: &TreePath) -> Result<Bytes, Error> {
        self.require(path)?;
        let content = self.disk.read(path)?;
        if memchr::memchr(b'\r', &content).is_none() {
            return Ok(content);
        }
        let (checkout, inside) = self.checkout.owner(path);
        checkout.normalize(&inside, &content).map_err(|cause| Error::Unreadable { path: self.label(path), cause })
    }

    fn list(&self, path: &TreePath) -> Result<Listing, Error> {
        if let Some(known) = self.known(path) {
            return Ok(known);
        }
        let all = self.disk.list(path)?;
        self.require(path)?;
        let shown = all.iter().filter(|entry| path.join(&entry.name).is_ok_and(|path| self.shows(path, entry.kind)));
        let listing: Listing = shown.cloned().collect();
        self.listings.write().unwrap_or_else(PoisonError::into_inner).insert(path.clone(), listing.clone());
        Ok(listing)
    }

    fn content_id(&self, path: &TreePath) -> Option<ContentId> {
        self.kind(path).ok()?.filter(|&kind| kind == EntryKind::File)?;
        let (checkout, inside) = self.checkout.owner(path);
        checkout.unchanged_id(&inside)
    }

    fn may_have_submodules(&self) -> bool {
        !self.checkout.submodules.is_empty()
    }

    fn is_submodule(&self, path: &TreePath) -> bool {
        let (checkout, inside) = self.checkout.owner(path);
        checkout.submodules.iter().any(|(folder, _)| *folder == inside)
    }
}

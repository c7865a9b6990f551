use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock, Mutex};

use foldhash::HashMap;
use foresail_runtime::lock;
use foresail_tree::{Bytes, Listing, MAX_FILE_SIZE};
use gix::ObjectId;
use gix::objs::Kind;
use gix::objs::tree::EntryKind as Mode;
use quick_cache::Weighter;
use quick_cache::sync::Cache;
use tempfile::TempDir;

use super::loose::LooseObjects;

/// How many bytes of the files that have been read are kept, of all repositories together.
const KEPT_BYTES: u64 = 32 << 20;

/// Finding the clusters reads every manifest, and each cluster then reads its own.
static BLOBS: LazyLock<Cache<BlobKey, Bytes, ByLength>> =
    LazyLock::new(|| Cache::with_weighter(1024, KEPT_BYTES, ByLength));

/// Nothing checks that an object has the content that its id promises, so no repository answers for another.
type BlobKey = (u64, ObjectId);

/// A tree's listing, and in the same order its objects.
pub(super) type Entries = (Listing, Arc<[(Mode, ObjectId)]>);

/// An opened repository that threads share. Each call borrows a handle, whose caches stay warm for the next.
pub(crate) struct Store {
    shared: gix::ThreadSafeRepository,
    idle: Mutex<Vec<gix::Repository>>,
    /// The trees that have been read. Two commits have most of theirs in common.
    pub(super) trees: Mutex<HashMap<ObjectId, Entries>>,
    /// Tells it from the others in [`BLOBS`].
    serial: u64,
    /// None if `git replace` has been used, which makes an id stand for another object.
    loose: Option<LooseObjects>,
    /// A fetched repository that the cache could not take lives as long as it is read.
    _temporary: Option<TempDir>,
}

pub(super) enum BlobFault {
    TooLarge,
    Unreadable(gix::Error),
}

#[derive(Clone)]
struct ByLength;

impl Weighter<BlobKey, Bytes> for ByLength {
    fn weight(&self, _: &BlobKey, content: &Bytes) -> u64 {
        (size_of::<(BlobKey, Bytes)>() + content.len()) as u64
    }
}

impl Store {
    pub(crate) fn new(repository: gix::Repository) -> Arc<Self> {
        Self::owning(repository, None)
    }

    fn owning(repository: gix::Repository, folder: Option<TempDir>) -> Arc<Self> {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        let objects = repository.objects.store_ref();
        let loose = objects.replacements().next().is_none().then(|| LooseObjects::new(objects.path().to_owned()));
        Arc::new(Self {
            serial: COUNT.fetch_add(1, Ordering::Relaxed),
            loose,
            shared: repository.clone().into_sync(),
            idle: Mutex::new(vec![repository]),
            trees: Mutex::default(),
            _temporary: folder,
        })
    }

    /// Opens a repository that is not the user's, without the user's settings.
    pub(crate) fn open_foreign(folder: &Path) -> gix::Result<Arc<Self>> {
        gix::open_opts(folder, options(gix::open::Options::isolated())).map(Self::new)
    }

    pub(crate) fn open_temporary(folder: TempDir) -> gix::Result<Arc<Self>> {
        let opened = gix::open_opts(folder.path(), options(gix::open::Options::isolated()))?;
        Ok(Self::owning(opened, Some(folder)))
    }

    /// Opens the repository at exactly `folder`, with the user's settings.
    pub(crate) fn open(folder: &Path) -> gix::Result<Arc<Self>> {
        gix::open_opts(folder, options(gix::open::Options::default())).map(Self::new)
    }

    pub(crate) fn with<T>(&self, action: impl FnOnce(&gix::Repository) -> T) -> T {
        let handle = lock(&self.idle).pop();
        let handle = handle.unwrap_or_else(|| self.shared.to_thread_local());
        let result = action(&handle);
        lock(&self.idle).push(handle);
        result
    }

    pub(super) fn blob(&self, id: ObjectId) -> Result<Bytes, BlobFault> {
        let copy = |content: &[u8]| {
            if content.len() as u64 > MAX_FILE_SIZE { Err(BlobFault::TooLarge) } else { Ok(Bytes::from(content)) }
        };
        let by_gix = || self.with(|repository| copy(&repository.find_blob(id).map_err(BlobFault::Unreadable)?.data));
        BLOBS.get_or_insert_with(&(self.serial, id), || self.loose(id, Kind::Blob, copy).unwrap_or_else(by_gix))
    }

    /// A tree as git stores it.
    pub(super) fn tree(&self, id: ObjectId) -> gix::Result<Vec<u8>> {
        match self.loose(id, Kind::Tree, <[u8]>::to_vec) {
            Some(content) => Ok(content),
            None => self.with(|repository| Ok(repository.find_tree(id)?.data.clone())),
        }
    }

    fn loose<T>(&self, id: ObjectId, kind: Kind, take: impl FnOnce(&[u8]) -> T) -> Option<T> {
        self.loose.as_ref()?.read(id, kind, take)
    }

    /// The checked-out files, unless the repository is bare.
    pub(crate) fn work_dir(&self) -> Option<&Path> {
        self.shared.work_dir()
    }
}

/// Git distrusts another user's repository because its settings can name programs. We run none, and a container's
/// user seldom owns the checkout, so every repository is read alike.
pub(crate) fn options(base: gix::open::Options) -> gix::open::Options {
    base.with_enforced_trust(gix::sec::Trust::Full).config_overrides([
        "gitoxide.objects.allocLimit=1g",
        "gitoxide.committer.nameFallback=foresail",
        "gitoxide.committer.emailFallback=foresail@localhost",
        "gitoxide.author.nameFallback=foresail",
        "gitoxide.author.emailFallback=foresail@localhost",
    ])
}

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex};

use foresail_runtime::lock;
use foresail_tree::Listing;
use gix::ObjectId;
use gix::objs::tree::EntryKind as Mode;
use tempfile::TempDir;

/// A tree's listing, and in the same order its objects.
pub(super) type Entries = (Listing, Arc<[(Mode, ObjectId)]>);

/// An opened repository that threads share. Each call borrows a handle, whose caches stay warm for the next.
pub(crate) struct Store {
    shared: gix::ThreadSafeRepository,
    idle: Mutex<Vec<gix::Repository>>,
    /// The trees that have been read. Two commits have most of theirs in common.
    pub(super) trees: Mutex<HashMap<ObjectId, Entries>>,
    /// A fetched repository that the cache could not take lives as long as it is read.
    _temporary: Option<TempDir>,
}

impl Store {
    pub(crate) fn new(repository: gix::Repository) -> Arc<Self> {
        Self::owning(repository, None)
    }

    fn owning(repository: gix::Repository, folder: Option<TempDir>) -> Arc<Self> {
        Arc::new(Self {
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

//! The tree under review.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Once, OnceLock};

use foresail_flux::fetch::Revision;
use foresail_tree::{EntryKind, Tree, TreePath};
use rayon::prelude::*;

use crate::digest;

/// One state of the repository under review: a work tree, a commit or a folder. A clone shares what has been read.
#[derive(Clone)]
pub struct Repository {
    tree: Arc<dyn Tree>,
    revision: Arc<OnceLock<Revision>>,
    origin_url: Option<String>,
    default_branch: Option<String>,
    is_verified: bool,
    listed: Arc<Once>,
    /// Tells it from every other state in this process, for the keys of what holds for this one alone.
    pub(crate) serial: u64,
}

impl Repository {
    /// A tree with no git history, whose revision is a digest of its files.
    pub fn new(tree: Arc<dyn Tree>) -> Self {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        Self {
            tree,
            revision: Arc::default(),
            origin_url: None,
            default_branch: None,
            is_verified: false,
            listed: Arc::new(Once::new()),
            serial: COUNT.fetch_add(1, Ordering::Relaxed),
        }
    }

    /// Says which commit the tree is.
    #[must_use]
    pub fn with_revision(self, revision: Revision) -> Self {
        Self { revision: Arc::new(revision.into()), ..self }
    }

    /// Gives the `origin` remote's address and default branch, by which sources are recognised as this repository.
    #[must_use]
    pub fn with_origin(self, origin_url: Option<String>, default_branch: Option<String>) -> Self {
        Self { origin_url, default_branch, ..self }
    }

    /// Says whether its commit has been found to be signed by a key that the user trusts.
    #[must_use]
    pub fn with_verification(self, is_verified: bool) -> Self {
        Self { is_verified, ..self }
    }

    pub(crate) fn is_verified(&self) -> bool {
        self.is_verified
    }

    /// Its files.
    pub fn tree(&self) -> &Arc<dyn Tree> {
        &self.tree
    }

    /// Its commit.
    pub fn revision(&self) -> &Revision {
        self.revision.get_or_init(|| {
            let digest = format!("sha1:{}", &digest::of_folder(&*self.tree, &TreePath::root())[..40]);
            Revision { name: None, digest, time: None }
        })
    }

    /// Lists every folder side by side, so that the search for `.sourceignore` files finds the tree's caches warm.
    pub(crate) fn list_ahead(&self, pool: &rayon::ThreadPool) {
        fn list(tree: &dyn Tree, folder: &TreePath) {
            let entries = tree.list(folder).unwrap_or_default();
            let below: Vec<TreePath> = entries
                .iter()
                .filter(|entry| entry.kind == EntryKind::Folder)
                .filter_map(|entry| folder.join(&entry.name).ok())
                .collect();
            below.par_iter().for_each(|folder| list(tree, folder));
        }
        self.listed.call_once(|| pool.install(|| list(&*self.tree, &TreePath::root())));
    }

    pub(crate) fn origin_url(&self) -> Option<&str> {
        self.origin_url.as_deref()
    }

    pub(crate) fn default_branch(&self) -> Option<&str> {
        self.default_branch.as_deref()
    }
}

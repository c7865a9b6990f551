use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::downloads::Downloads;
use crate::fetch::Fetcher;
use crate::kustomization::BuildCache;
use crate::memo::Memo;
use crate::release::ReleaseCaches;
use crate::secrets::Gate;
use crate::{ObjectKey, Options};

/// The threads and caches of one run.
pub struct Engine {
    pub(crate) options: Options,
    pub(crate) pool: rayon::ThreadPool,
    pub(crate) downloads: Downloads,
    pub(crate) builds: BuildCache,
    pub(crate) releases: ReleaseCaches,
    /// The sources whose mapping has been used.
    pub(crate) mapped: Memo<ObjectKey, ()>,
    keeps_renders: AtomicBool,
}

/// The system would not give the threads.
#[derive(Debug, thiserror::Error)]
#[error("can't start the threads: {0}; give fewer with `--jobs`, or raise the limit on memory or processes")]
pub struct StartError(String);

impl Engine {
    /// Starts the threads.
    pub fn new(options: Options, fetcher: Arc<dyn Fetcher>) -> Result<Self, StartError> {
        let stack_size = foresail_helm::Limits::default().stack_size();
        let pool = rayon::ThreadPoolBuilder::new().num_threads(options.jobs).stack_size(stack_size).build();
        let pool = pool.map_err(|error| StartError(error.to_string()))?;
        let (builds, releases, mapped) = Default::default();
        Ok(Self {
            options,
            pool,
            downloads: Downloads::new(fetcher),
            builds,
            releases,
            mapped,
            keeps_renders: AtomicBool::new(false),
        })
    }

    /// The gate for what belongs to no one cluster.
    pub fn gate(&self) -> Gate {
        Gate::new(self.options.show_secrets)
    }

    /// The number of its threads.
    pub fn threads(&self) -> usize {
        self.pool.current_num_threads()
    }

    /// Whether what is rendered from now on stays in memory, for later clusters that have the same releases.
    pub fn keep_renders(&self, keep: bool) {
        self.keeps_renders.store(keep, Ordering::Relaxed);
    }

    /// Whether anything so far has needed the mapping of this source.
    pub fn has_used_mapping(&self, source: &ObjectKey) -> bool {
        self.mapped.get(source).is_some()
    }

    pub(crate) fn keeps_renders(&self) -> bool {
        self.keeps_renders.load(Ordering::Relaxed)
    }
}

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use foresail_flux::ObjectKey;
use foresail_flux::fetch::Fetcher;
use foresail_runtime::Memo;

use crate::Options;
use crate::budget::Budget;
use crate::cache::Cache;
use crate::downloads::Downloads;
use crate::secrets::Gate;

/// The threads and caches of one run. A clone shares them.
#[derive(Clone)]
pub struct Engine {
    pub(crate) options: Arc<Options>,
    pub(crate) pool: Arc<rayon::ThreadPool>,
    pub(crate) downloads: Downloads,
    pub(crate) cache: Arc<Cache>,
    pub(crate) budget: Arc<Budget>,
    /// The sources whose mapping has been used.
    pub(crate) mapped: Arc<Memo<ObjectKey, ()>>,
    keeps_renders: Arc<AtomicBool>,
    /// Until a render has been kept, none is worth looking for.
    pub(crate) has_kept_renders: Arc<AtomicBool>,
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
        let budget = Budget::new(options.memory_budget.unwrap_or(Budget::DEFAULT_MIB));
        Ok(Self {
            cache: Arc::new(Cache::new(budget.for_cache(), options.result_store.clone())),
            budget: Arc::new(budget),
            options: Arc::new(options),
            pool: Arc::new(pool.map_err(|error| StartError(error.to_string()))?),
            downloads: Downloads::new(fetcher),
            mapped: Arc::default(),
            keeps_renders: Arc::default(),
            has_kept_renders: Arc::default(),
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

    /// How many bytes of [releases](crate::Release::weight) its budget lets a caller hold at once.
    pub fn room_for_releases(&self) -> usize {
        self.budget.for_releases()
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

//! The engine's results, kept beside the downloads.

use std::path::Path;
use std::sync::Arc;

use foresail_engine::ResultStore;
use foresail_source::{Cache, Results};

struct OnDisk(Results);

/// None for a binary that its linker gave no build id, since nothing else tells it from another of the same version.
pub(crate) fn store(cache_dir: &Path) -> Option<Arc<dyn ResultStore>> {
    Some(Arc::new(OnDisk(Cache::new(cache_dir).results(buildid::build_id()?))))
}

impl ResultStore for OnDisk {
    fn get(&self, key: &[u8; 32]) -> Option<Vec<u8>> {
        self.0.get(key)
    }

    fn put(&self, key: &[u8; 32], result: &[u8]) {
        self.0.put(key, result);
    }
}

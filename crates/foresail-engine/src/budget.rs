//! How much memory a run may hold, beside what each thread needs for the one thing that it works on.

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::{Code, Diagnostic};

/// A quarter of it is for the cache, which only gets slower when it is full. Half is for the releases that a diff
/// holds, and the rest for the report that is made of them.
pub(crate) struct Budget {
    bytes: usize,
    /// What the changes of the clusters that are done still hold.
    reported: AtomicUsize,
}

impl Budget {
    pub(crate) const DEFAULT_MIB: usize = 2048;

    pub(crate) fn new(mib: usize) -> Self {
        Self { bytes: mib.saturating_mul(1 << 20), reported: AtomicUsize::new(0) }
    }

    pub(crate) fn for_cache(&self) -> usize {
        self.bytes / 4
    }

    /// What is left for the changed releases of one cluster.
    pub(crate) fn for_releases(&self) -> usize {
        (self.bytes / 2).saturating_sub(self.reported.load(Ordering::Relaxed))
    }

    pub(crate) fn note_reported(&self, bytes: usize) {
        self.reported.fetch_add(bytes, Ordering::Relaxed);
    }

    pub(crate) fn exceeded(&self) -> Diagnostic {
        let message = format!(
            "the changed releases are too large for the memory budget of {} MiB, so none of this cluster's is shown",
            self.bytes >> 20
        );
        Diagnostic::error(Code::Limit, message)
            .with_hint("raise `--memory-budget`, or share the work out with `--shard`")
    }
}

//! How much memory a run may hold, beside what each thread needs for the one thing that it works on.

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::{Code, Diagnostic};

/// A quarter of it is for the cache, which only gets slower when it is full. Half is for the releases that a run
/// holds at once, and the rest for the report that is made of them.
pub(crate) struct Budget {
    bytes: usize,
    /// What the changes of the clusters that are done still hold.
    reported: AtomicUsize,
}

/// How many more bytes may be held.
pub(crate) struct Room(AtomicUsize);

impl Room {
    /// Whether `bytes` fit. Once some don't, none do, so that whether all fit doesn't depend on their order.
    pub(crate) fn take(&self, bytes: usize) -> bool {
        let take = |room: usize| Some(room.saturating_sub(bytes));
        self.0.fetch_update(Ordering::Relaxed, Ordering::Relaxed, take).is_ok_and(|room| room > bytes)
    }

    pub(crate) fn is_exceeded(&self) -> bool {
        self.0.load(Ordering::Relaxed) == 0
    }
}

impl Budget {
    pub(crate) const DEFAULT_MIB: usize = 2048;

    pub(crate) fn new(mib: usize) -> Self {
        Self { bytes: mib.saturating_mul(1 << 20), reported: AtomicUsize::new(0) }
    }

    pub(crate) fn for_cache(&self) -> usize {
        self.bytes / 4
    }

    /// What is left for the releases of one cluster.
    pub(crate) fn for_releases(&self) -> usize {
        (self.bytes / 2).saturating_sub(self.reported.load(Ordering::Relaxed))
    }

    pub(crate) fn room(&self) -> Room {
        Room(self.for_releases().into())
    }

    pub(crate) fn note_reported(&self, bytes: usize) {
        self.reported.fetch_add(bytes, Ordering::Relaxed);
    }

    pub(crate) fn exceeded(&self) -> Diagnostic {
        let message = format!(
            "this cluster's releases are too large for the memory budget of {} MiB, so they were not judged",
            self.bytes >> 20
        );
        Diagnostic::error(Code::Limit, message)
            .with_hint("raise `--memory-budget`, or share the work out with `--shard`")
    }
}

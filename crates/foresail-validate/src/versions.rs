//! Which Kubernetes is asked.

use std::ops::RangeInclusive;

/// The minor versions that a server may have. A fault is certain only if all of them would find it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Versions {
    oldest: u64,
    newest: u64,
}

impl Versions {
    /// The minor versions of Kubernetes whose schemas are embedded.
    pub const KNOWN: RangeInclusive<u64> = 30..=37;

    /// For a cluster whose version nobody has stated.
    pub const ANY: Self = Self { oldest: *Self::KNOWN.start(), newest: *Self::KNOWN.end() };

    /// One minor version: 34 for 1.34.
    pub const fn only(minor: u64) -> Self {
        Self { oldest: minor, newest: minor }
    }

    pub(crate) fn between(minors: RangeInclusive<u64>) -> Self {
        Self { oldest: *minors.start(), newest: *minors.end() }
    }

    /// With `minor` in the place of any that is later.
    pub(crate) fn at_most(self, minor: u64) -> Self {
        Self { oldest: self.oldest.min(minor), newest: self.newest.min(minor) }
    }

    /// Whether all are `minor` or later.
    pub(crate) fn since(self, minor: u64) -> bool {
        self.oldest >= minor
    }

    /// Whether all are earlier than `minor`.
    pub(crate) fn before(self, minor: u64) -> bool {
        self.newest < minor
    }

    pub(crate) fn overlap(self, other: &RangeInclusive<u64>) -> bool {
        self.oldest <= *other.end() && *other.start() <= self.newest
    }

    /// Whether a field or a value that no embedded schema has is sure to be unknown to the server too.
    pub(crate) fn are_known(self) -> bool {
        Self::KNOWN.contains(&self.oldest) && Self::KNOWN.contains(&self.newest)
    }

    pub(crate) fn oldest(self) -> u64 {
        self.oldest
    }
}

use std::cell::Cell;

use crate::error::Result;
use crate::{Error, ErrorKind, Value};

/// How deep values may nest. A map that holds itself ends here.
pub(crate) const MAX_VALUE_DEPTH: usize = 1000;

/// What one [`Session`](crate::Session) may use. Limits count work, not seconds, so they act alike on every machine.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// Steps: a command, a turn of a loop, a visited item, or 64 bytes that a function reads.
    pub steps: usize,
    /// The bytes of one string, list or output.
    pub size: usize,
    /// The bytes of all strings, lists, maps and outputs that are made, whether or not they are kept.
    pub memory: usize,
    /// How deep blocks, parentheses and calls of templates may nest.
    pub depth: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { steps: 50_000_000, size: 64 << 20, memory: 1 << 30, depth: 10_000 }
    }
}

impl Limits {
    /// The stack that a thread needs to stay within these limits. Only the pages that are touched cost memory.
    pub fn stack_size(&self) -> usize {
        const PER_LEVEL: usize = 8 << 10;
        // For the parser or a walk over a value, at the deepest level.
        const RESERVE: usize = 16 << 20;
        self.depth * PER_LEVEL + RESERVE
    }
}

/// What is left of the [`Limits`].
pub(crate) struct Budget {
    limits: Limits,
    steps: Cell<usize>,
    memory: Cell<usize>,
    depth: Cell<usize>,
}

#[cold]
fn exceeded(what: &str, limit: usize, unit: &str) -> Error {
    Error::of(ErrorKind::Limit, format_args!("{what} the limit of {limit} {unit}"))
}

impl Budget {
    pub(crate) fn new(limits: Limits) -> Self {
        Self { limits, steps: limits.steps.into(), memory: limits.memory.into(), depth: limits.depth.into() }
    }

    #[inline]
    pub(crate) fn spend(&self, steps: usize) -> Result<()> {
        let left = self.steps.get().checked_sub(steps);
        self.steps.set(left.ok_or_else(|| exceeded("the templates run past", self.limits.steps, "steps"))?);
        Ok(())
    }

    pub(crate) fn steps_left(&self) -> usize {
        self.steps.get()
    }

    /// Fails if one value may not be this large.
    #[inline]
    pub(crate) fn check_size(&self, bytes: usize) -> Result<()> {
        if bytes > self.limits.size {
            return Err(exceeded("a text or list grows past", self.limits.size, "bytes"));
        }
        Ok(())
    }

    pub(crate) fn check_items(&self, count: usize) -> Result<()> {
        self.check_size(count.saturating_mul(size_of::<Value>()))
    }

    /// Accounts for a value that was made.
    #[inline]
    pub(crate) fn allocate(&self, bytes: usize) -> Result<()> {
        self.check_size(bytes)?;
        self.allocate_many(bytes)
    }

    /// Accounts for values that together may be larger than any one may be.
    #[inline]
    pub(crate) fn allocate_many(&self, bytes: usize) -> Result<()> {
        let left = self.memory.get().checked_sub(bytes);
        self.memory.set(left.ok_or_else(|| exceeded("the templates make more than", self.limits.memory, "bytes"))?);
        Ok(())
    }

    /// Runs `inner` one level further in.
    #[inline]
    pub(crate) fn nested<T>(&self, inner: impl FnOnce() -> Result<T>) -> Result<T> {
        let left = self.depth.get();
        if left == 0 {
            return Err(exceeded("the templates nest past", self.limits.depth, "levels"));
        }
        self.depth.set(left - 1);
        let result = inner();
        self.depth.set(left);
        result
    }

    pub(crate) fn walk(&self) -> Walk<'_> {
        Walk { budget: self, depth: 0 }
    }
}

/// A position in a walk over a value, which may be cyclic, or exponentially larger than the memory it takes.
#[derive(Clone, Copy)]
pub(crate) struct Walk<'b> {
    pub(crate) budget: &'b Budget,
    pub(crate) depth: usize,
}

impl Walk<'_> {
    /// Enters a list or map with this many items.
    pub(crate) fn enter(self, items: usize) -> Result<Self> {
        if self.depth == MAX_VALUE_DEPTH {
            return Err(exceeded("a value holds itself, or nests past", MAX_VALUE_DEPTH, "levels"));
        }
        self.budget.spend(items)?;
        Ok(Self { depth: self.depth + 1, ..self })
    }
}

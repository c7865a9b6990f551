//! Bounds a validation. Definitions that each refer to the next twice double the work at every level, and the validator
//! has no way to be stopped, so this unwinds out of it.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

thread_local! {
    static LEFT: Cell<usize> = const { Cell::new(usize::MAX) };
}

struct Exhausted;

/// Counts a step: a look at a value, for its type, for its keys, or to follow a `$ref`.
#[inline]
pub(super) fn spend() {
    LEFT.set(LEFT.get().checked_sub(1).unwrap_or_else(|| resume_unwind(Box::new(Exhausted))));
}

/// What `validate` gives, unless it takes more than `steps`. Those that it took are added to `spent`.
pub(super) fn bounded<T>(steps: usize, spent: &mut usize, validate: impl FnOnce() -> T) -> Option<T> {
    LEFT.set(steps);
    let outcome = catch_unwind(AssertUnwindSafe(validate));
    *spent += steps - LEFT.replace(usize::MAX);
    match outcome {
        Err(cause) if !cause.is::<Exhausted>() => resume_unwind(cause),
        outcome => outcome.ok(),
    }
}

//! Bounds a validation. Definitions that each refer to the next twice double the work at every step, and the validator
//! has no way to be stopped, so this unwinds out of it.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

/// How often one validation may look at a value: for its type, its keys, or to follow a `$ref`.
pub(super) const MAX_LOOKS: usize = 2_000_000;

thread_local! {
    static LOOKS: Cell<usize> = const { Cell::new(0) };
}

struct Exhausted;

/// Counts a look at a value.
#[inline]
pub(super) fn spend() {
    if LOOKS.replace(LOOKS.get() + 1) == MAX_LOOKS {
        resume_unwind(Box::new(Exhausted));
    }
}

/// What `validate` gives, unless it passes [`MAX_LOOKS`].
pub(super) fn bounded<T>(validate: impl FnOnce() -> T) -> Option<T> {
    LOOKS.set(0);
    let outcome = catch_unwind(AssertUnwindSafe(validate));
    LOOKS.set(0);
    outcome
        .map_err(|cause| {
            if !cause.is::<Exhausted>() {
                resume_unwind(cause)
            }
        })
        .ok()
}

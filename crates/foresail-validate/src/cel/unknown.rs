//! Values that aren't known, and whether an expression has looked at one.

use std::any::Any;
use std::cell::Cell;

use cel::common::traits::Indexer;
use cel::common::types::{Type, UNKNOWN_TYPE};
use cel::common::value::{BuiltinRef, Val};

thread_local! {
    static SAW_UNKNOWN: Cell<bool> = const { Cell::new(false) };
}

/// Also says whether anything looked at an [`Unknown`] meanwhile.
pub(super) fn watching<T>(evaluate: impl FnOnce() -> T) -> (T, bool) {
    SAW_UNKNOWN.set(false);
    let result = evaluate();
    (result, SAW_UNKNOWN.get())
}

/// For a look that can't bear on the result.
pub(super) fn unwatched<T>(look: impl FnOnce() -> T) -> T {
    let before = SAW_UNKNOWN.get();
    let result = look();
    SAW_UNKNOWN.set(before);
    result
}

/// A value that isn't known. Whatever asks what it is makes the whole result unknown.
#[derive(Debug, Clone, Copy)]
pub(super) struct Unknown;

fn seen<T>(answer: T) -> T {
    SAW_UNKNOWN.set(true);
    answer
}

impl Val for Unknown {
    fn get_type(&self) -> &Type {
        seen(Self::cel_type())
    }

    fn cel_type() -> &'static Type {
        static TYPE: Type = UNKNOWN_TYPE;
        &TYPE
    }

    fn as_indexer<'b, 'v>(&'b self) -> Option<&'b (dyn Indexer + 'v)> {
        seen(None)
    }

    fn equals(&self, _: &dyn Val) -> bool {
        seen(false)
    }

    fn clone_as_boxed<'v>(&self) -> Box<dyn Val + 'v> {
        Box::new(Self)
    }

    fn as_any(&self) -> Option<&dyn Any> {
        seen(None)
    }

    fn as_builtin<'b, 'v>(&'b self) -> BuiltinRef<'b, 'v> {
        seen(BuiltinRef::Other)
    }
}

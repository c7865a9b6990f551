use std::cell::{Cell, Ref, RefCell};
use std::rc::Rc;

use super::{Value, release};

/// Which of Go's slice types a list has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ListKind {
    /// `[]any`.
    Any,
    /// `[]string`.
    Strings,
    /// `[]int`.
    Ints,
    /// `[][]any`, from `chunk`.
    Lists,
    /// `[]map[string]any`, from TOML's arrays of tables.
    Maps,
    /// `.Capabilities.APIVersions`.
    ApiVersions,
}

impl ListKind {
    pub(crate) fn type_name(self) -> &'static str {
        match self {
            Self::Any => "[]interface {}",
            Self::Strings => "[]string",
            Self::Ints => "[]int",
            Self::Lists => "[][]interface {}",
            Self::Maps => "[]map[string]interface {}",
            Self::ApiVersions => "common.VersionSet",
        }
    }
}

struct Items {
    /// Mutable for the sake of `sortAlpha` alone, which sorts a `[]string` in place.
    values: RefCell<Vec<Value>>,
    were_read: Cell<bool>,
}

impl Drop for Items {
    fn drop(&mut self) {
        release(self.values.take().into_iter());
    }
}

/// A Go slice.
#[derive(Clone)]
pub struct List {
    items: Rc<Items>,
    kind: ListKind,
    nil: bool,
}

impl List {
    /// A slice of the given type.
    pub fn of(kind: ListKind, items: Vec<Value>) -> Self {
        Self { items: Rc::new(Items { values: items.into(), were_read: Cell::new(false) }), kind, nil: false }
    }

    /// The nil slice, which is empty but encodes as `null`.
    pub(crate) fn nil(kind: ListKind) -> Self {
        Self { nil: true, ..Self::of(kind, Vec::new()) }
    }

    pub(crate) fn strings<S: Into<Value>>(items: impl IntoIterator<Item = S>) -> Self {
        Self::of(ListKind::Strings, items.into_iter().map(Into::into).collect())
    }

    pub(crate) fn kind(&self) -> ListKind {
        self.kind
    }

    pub(crate) fn is_nil(&self) -> bool {
        self.nil
    }

    pub(crate) fn items(&self) -> Ref<'_, [Value]> {
        self.items.were_read.set(true);
        Ref::map(self.items.values.borrow(), Vec::as_slice)
    }

    pub(super) fn was_read(&self) -> bool {
        self.items.were_read.get()
    }

    pub(crate) fn len(&self) -> usize {
        self.items().len()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub(crate) fn get(&self, index: usize) -> Option<Value> {
        self.items().get(index).cloned()
    }

    pub(crate) fn sort_strings(&self) {
        self.items.values.borrow_mut().sort_by(|a, b| match (a, b) {
            (Value::String(a), Value::String(b)) => a[..].cmp(b),
            _ => std::cmp::Ordering::Equal,
        });
    }

    pub(super) fn is_unique(&self) -> bool {
        Rc::strong_count(&self.items) == 1
    }

    pub(super) fn take(&self) -> Vec<Value> {
        self.items.values.take()
    }
}

impl<V: Into<Value>> FromIterator<V> for List {
    fn from_iter<I: IntoIterator<Item = V>>(items: I) -> Self {
        Self::of(ListKind::Any, items.into_iter().map(Into::into).collect())
    }
}

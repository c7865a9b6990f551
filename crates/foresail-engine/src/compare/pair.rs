//! One thing on both sides of a diff.

/// One thing, before and after. At least one side is there.
#[derive(Debug, Clone)]
pub struct Pair<T> {
    /// Before; none if it is added.
    pub base: Option<T>,
    /// After; none if it is removed.
    pub head: Option<T>,
}

impl<T> Pair<T> {
    pub(super) const EMPTY: Self = Self { base: None, head: None };

    /// The head, or the base of what is removed.
    pub fn latest(&self) -> Option<&T> {
        self.head.as_ref().or(self.base.as_ref())
    }

    pub(super) fn both(&self) -> Option<(&T, &T)> {
        self.base.as_ref().zip(self.head.as_ref())
    }

    pub(crate) fn sides(&self) -> impl Iterator<Item = &T> {
        self.base.iter().chain(&self.head)
    }

    /// Each side that it has, with the same side of `other`.
    pub(super) fn sides_in<'a, U>(&'a mut self, other: &'a Pair<U>) -> impl Iterator<Item = (&'a U, &'a mut T)> {
        other.base.as_ref().zip(self.base.as_mut()).into_iter().chain(other.head.as_ref().zip(self.head.as_mut()))
    }

    pub(super) fn sides_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.base.iter_mut().chain(&mut self.head)
    }
}

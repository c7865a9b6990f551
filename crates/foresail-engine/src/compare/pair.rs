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

    pub(super) fn sides(&self) -> impl Iterator<Item = &T> {
        self.base.iter().chain(&self.head)
    }

    pub(super) fn sides_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.base.iter_mut().chain(&mut self.head)
    }
}

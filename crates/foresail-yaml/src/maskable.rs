//! Text that may be secret.

use std::cmp::Ordering;
use std::fmt;

use crate::{MASK, Node, Text};

/// Text that is compared as what it really is, and formatted as what may be shown.
///
/// ```
/// use foresail_yaml::Maskable;
///
/// let password = Maskable::from("hunter2").hidden_if(true);
/// assert_eq!(password, "hunter2");
/// assert_eq!(format!("{password} {password:?}"), "*** \"***\"");
/// ```
#[derive(Clone, Default)]
pub struct Maskable {
    real: Text,
    mask: Option<Text>,
}

impl Maskable {
    /// What it really is. This is for deciding, and never for a message.
    pub fn expose(&self) -> &str {
        &self.real
    }

    /// Its mask, or itself if it has none.
    pub fn shown(&self) -> &str {
        self.mask.as_ref().unwrap_or(&self.real)
    }

    /// Whether any of it is secret.
    pub fn is_masked(&self) -> bool {
        self.mask.is_some()
    }

    /// Whether there is really no text.
    pub fn is_empty(&self) -> bool {
        self.real.is_empty()
    }

    /// The same text, masked whole if `is_secret`.
    #[must_use]
    pub fn hidden_if(self, is_secret: bool) -> Self {
        if is_secret { Self { mask: Some(MASK.into()), ..self } } else { self }
    }

    /// Takes its mask off.
    pub fn unmask(&mut self) {
        self.mask = None;
    }

    /// A piece of it, which is secret if any of the whole is.
    #[must_use]
    pub fn part(&self, cut: impl FnOnce(&str) -> &str) -> Self {
        Self::from(cut(&self.real)).hidden_if(self.is_masked())
    }

    /// A longer text with this one in it, of which only this one is masked.
    #[must_use]
    pub fn within(&self, phrase: impl Fn(&str) -> String) -> Self {
        Self { real: phrase(&self.real).into(), mask: self.mask.as_deref().map(|mask| phrase(mask).into()) }
    }
}

impl Node {
    /// [`Node::scalar_text`] with the node's mask; empty for a null, a list or a map.
    pub fn maskable(&self) -> Maskable {
        let real = self.scalar_text().filter(|_| !self.is_null()).unwrap_or_default();
        Maskable { real: real.as_ref().into(), mask: self.mask().map(Text::from) }
    }
}

impl From<&str> for Maskable {
    fn from(text: &str) -> Self {
        Self { real: text.into(), mask: None }
    }
}

impl From<Maskable> for Node {
    fn from(text: Maskable) -> Self {
        let mut node = Node::from(text.real);
        if let Some(mask) = text.mask {
            node.set_mask(mask);
        }
        node
    }
}

impl fmt::Display for Maskable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.shown().fmt(f)
    }
}

impl fmt::Debug for Maskable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.shown().fmt(f)
    }
}

impl PartialEq for Maskable {
    fn eq(&self, other: &Self) -> bool {
        self.real == other.real
    }
}

impl Eq for Maskable {}

impl PartialEq<&str> for Maskable {
    fn eq(&self, other: &&str) -> bool {
        self.real == *other
    }
}

impl PartialOrd for Maskable {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Maskable {
    fn cmp(&self, other: &Self) -> Ordering {
        self.real.cmp(&other.real)
    }
}

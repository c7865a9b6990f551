//! What is known of a node beyond its origin.

use super::Text;

/// Something that happened to a node. It stays on it through merges and copies.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Note {
    /// A release's `valuesFrom` set it, from the key and the object that the text names.
    ValuesFrom(Text),
    /// One of a release's `valuesFiles` set it.
    ValuesFile,
    /// A chart's `map.yaml` made it.
    Mapped,
    /// It arrived byte for byte, and is never expanded.
    Literal,
    /// How it was computed, for a person to read: the variable in it, or a `tval` chain.
    Computed(Text),
    /// It is the template with this number, and waits to be expanded.
    Pending(usize),
    /// It is a list of maps that is written as one map with its keys in that order, as a Go struct is.
    Ordered,
    /// Each revision of a release makes it anew: from a random value, the clock or the revision's number.
    Anew,
}

impl From<String> for Note {
    fn from(how: String) -> Self {
        Self::Computed(how.into())
    }
}

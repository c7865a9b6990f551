//! Reading a field as a Go program does, which can't tell an absent one from an empty or a false one.

use foresail_yaml::Node;

/// A string that is set and not empty.
pub fn text(field: &Node) -> Option<&str> {
    field.as_str().filter(|text| !text.is_empty())
}

/// Whether a boolean is set and true.
pub fn is_true(field: &Node) -> bool {
    field.as_bool() == Some(true)
}

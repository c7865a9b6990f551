//! YAML read and written as Helm does and as kustomize does, with source positions.
//!
//! A document is a [`Node`]: a [`Value`] with the place where it was written and, if it depends on a secret, the text
//! to show in its place. Nodes are cheap to clone and copy on write, so they are shared between threads freely.

mod map;
mod node;
mod origin;

pub use map::Map;
pub use node::{List, MASK, Node, Style, Text, Value};
pub use origin::{Origin, SourceFile};

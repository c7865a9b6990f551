//! YAML read and written as Helm does and as kustomize does, with source positions.
//!
//! A document is a [`Node`]: a [`Value`] with the place where it was written and, if it depends on a secret, the text
//! to show in its place. Nodes are cheap to clone and copy on write, so they are shared between threads freely.
//!
//! The same text means different things to the two programs (`yes`, `1.0`, a repeated key), so each has a module:
//! [`helm`] and [`kustomize`]. [`json`] is Go's JSON. Every reader takes the [`Origin`] at which its text starts, so
//! that YAML inside a string points at the user's own line; with `None`, nodes have no origin.
//!
//! ```
//! use foresail_yaml::{Origin, helm};
//!
//! let values = helm::parse("tls: on\nports: [80]\n", Some(&Origin::start_of("values.yaml")))?;
//! assert_eq!(values["ports"].origin.as_ref().map(|origin| origin.line), Some(2));
//! assert_eq!(helm::to_yaml(&values), "ports:\n- 80\ntls: true\n");
//! # Ok::<(), foresail_yaml::Error>(())
//! ```

mod encoding;
mod error;
pub mod float;
pub mod helm;
pub mod json;
pub mod kustomize;

mod maskable;
mod node;
mod origin;
mod path;
mod read;
mod resolve;
mod secret;
mod serialize;
mod timestamp;
mod write;

pub use encoding::decode;
pub use error::{Error, ErrorKind, MAX_ALIAS_EXPANSION, MAX_DEPTH, MAX_VALUES, Syntax};

pub use maskable::Maskable;
pub use node::{Exact, List, MASK, Map, Node, Note, Style, Text, Value};
pub use origin::{Origin, SourceFile};
pub use path::{InvalidPath, Path, Segment};

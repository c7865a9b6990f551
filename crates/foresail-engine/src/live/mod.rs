//! Resolving a release against a real cluster, where nothing is guessed.
//!
//! After a walk with a live [`Environment`](crate::Environment), [`resolve_live`](crate::ClusterGraph::resolve_live)
//! resolves one release at a time, on the caller's thread and as the cluster is at that moment. The [`Resolved`] release
//! renders a [`Package`] for a given revision.

mod package;
mod resolved;

pub use package::{Package, Template};
pub use resolved::Resolved;

pub use crate::release::Preserved;

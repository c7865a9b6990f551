//! GitHub.

mod api;
mod proposal;
mod pulls;
mod repository;
mod workflow;

use std::sync::OnceLock;

pub use repository::GitHub;
pub(crate) use workflow::workflow;

use crate::rest::Rest;

/// One repository's API.
struct Connection {
    rest: Rest,
    /// `owner/name`.
    repository: String,
    login: OnceLock<String>,
}

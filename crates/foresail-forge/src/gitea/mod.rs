//! Gitea and Forgejo, which have one API as far as it is used here.

mod api;
mod patches;
mod proposal;
mod pulls;
mod repository;
mod workflow;

use std::sync::OnceLock;

pub(crate) use repository::Gitea;
pub(crate) use workflow::workflow;

use crate::rest::Rest;

/// One repository's API.
struct Connection {
    rest: Rest,
    /// `owner/name`.
    repository: String,
    login: OnceLock<String>,
}

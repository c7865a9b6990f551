//! GitLab and its CI. A merge request is a pull request here, and its `iid` the number.

mod api;
mod job;
mod merge_requests;
mod pipeline;
mod project;
mod proposal;
mod quick_actions;

use std::sync::OnceLock;

pub(crate) use job::Job;
pub(crate) use pipeline::pipeline;
pub(crate) use project::GitLab;

use crate::rest::Rest;

/// One project's API.
struct Connection {
    rest: Rest,
    login: OnceLock<String>,
}

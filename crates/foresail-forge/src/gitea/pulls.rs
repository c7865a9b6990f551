//! Finding pull requests.

use serde::Deserialize;

use super::Connection;
use crate::Result;
use crate::pull_request::PullRequest;

#[derive(Deserialize)]
pub(super) struct Pull {
    pub(super) number: u64,
    pub(super) html_url: String,
    pub(super) head: Head,
    labels: Option<Vec<Label>>,
}

#[derive(Deserialize)]
pub(super) struct Head {
    pub(super) sha: String,
    #[serde(rename = "ref")]
    branch: String,
    /// None if the fork is deleted.
    repo: Option<Repository>,
}

#[derive(Deserialize)]
struct Repository {
    full_name: String,
}

#[derive(Deserialize)]
struct Label {
    name: String,
}

impl From<Pull> for PullRequest {
    fn from(pull: Pull) -> Self {
        let labels = pull.labels.into_iter().flatten().map(|label| label.name).collect();
        Self { number: pull.number, head: pull.head.sha, labels }
    }
}

impl Connection {
    /// The open pull requests from `branch` of `repository`.
    pub(super) fn open_from(&self, repository: &str, branch: &str) -> Result<Vec<Pull>> {
        let is_there = |repo: &Repository| repo.full_name.eq_ignore_ascii_case(repository);
        let mut pulls: Vec<Pull> = self.rest.list_by_number("pulls?state=open")?;
        pulls.retain(|pull| pull.head.branch == branch && pull.head.repo.as_ref().is_some_and(is_there));
        Ok(pulls)
    }
}

//! Finding pull requests.

use serde::Deserialize;

use super::Connection;
use crate::Result;
use crate::pull_request::PullRequest;

#[derive(Debug, Deserialize)]
pub(super) struct Pull {
    pub(super) number: u64,
    #[serde(default)]
    pub(super) html_url: String,
    pub(super) head: Head,
    #[serde(default)]
    labels: Vec<Label>,
}

#[derive(Debug, Deserialize)]
struct Label {
    name: String,
}

#[derive(Debug, Deserialize)]
pub(super) struct Head {
    pub(super) sha: String,
    /// None if the fork is deleted.
    repo: Option<Repository>,
}

#[derive(Debug, Deserialize)]
struct Repository {
    full_name: String,
}

impl From<Pull> for PullRequest {
    fn from(pull: Pull) -> Self {
        Self {
            number: pull.number,
            head: pull.head.sha,
            labels: pull.labels.into_iter().map(|label| label.name).collect(),
        }
    }
}

impl Connection {
    /// The open pull requests from `branch` of `repository`.
    pub(super) fn open_from(&self, repository: &str, branch: &str) -> Result<Vec<Pull>> {
        let head = format!("{}:{branch}", repository.split('/').next().unwrap_or_default());
        let query = url::form_urlencoded::Serializer::new(String::new())
            .extend_pairs([("state", "open"), ("head", &head)])
            .finish();
        let mut pulls: Vec<Pull> = self.rest.list(&format!("pulls?{query}"))?;
        pulls
            .retain(|pull| pull.head.repo.as_ref().is_some_and(|repo| repo.full_name.eq_ignore_ascii_case(repository)));
        Ok(pulls)
    }
}

//! Finding pull requests.

use serde::Deserialize;

use crate::actions::{PullRequest, RunHead};
use crate::{GitHub, Result};

#[derive(Debug, Deserialize)]
pub(crate) struct Pull {
    pub(crate) number: u64,
    #[serde(default)]
    pub(crate) html_url: String,
    head: Head,
}

#[derive(Debug, Deserialize)]
struct Head {
    sha: String,
    /// None if the fork is deleted.
    repo: Option<Repository>,
}

#[derive(Debug, Deserialize)]
struct Repository {
    full_name: String,
}

impl GitHub {
    pub(crate) fn has_moved_on(&self, pull_request: &PullRequest) -> Result<bool> {
        Ok(self.get::<Pull>(&format!("pulls/{}", pull_request.number))?.head.sha != pull_request.head)
    }

    /// The open pull requests from `branch` of `repository`.
    pub(crate) fn open_from(&self, repository: &str, branch: &str) -> Result<Vec<Pull>> {
        let head = format!("{}:{branch}", repository.split('/').next().unwrap_or_default());
        let query = url::form_urlencoded::Serializer::new(String::new())
            .extend_pairs([("state", "open"), ("head", &head)])
            .finish();
        let mut pulls: Vec<Pull> = self.list(&format!("pulls?{query}"))?;
        pulls
            .retain(|pull| pull.head.repo.as_ref().is_some_and(|repo| repo.full_name.eq_ignore_ascii_case(repository)));
        Ok(pulls)
    }

    /// The open pull request that a finished run was for, unless it has moved on. The event doesn't name a fork's.
    pub fn pull_request_of(&self, run: &RunHead) -> Result<Option<PullRequest>> {
        let found = self.open_from(&run.repository, &run.branch)?.into_iter().find(|pull| pull.head.sha == run.commit);
        Ok(found.map(|pull| PullRequest { number: pull.number, head: pull.head.sha }))
    }
}

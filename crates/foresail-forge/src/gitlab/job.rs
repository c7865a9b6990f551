//! A job of GitLab CI. It has no outputs, summary or annotations: its reports are artifacts.

use std::path::PathBuf;

use super::project::GitLab;
use crate::ci::{Annotation, Ci, Event};
use crate::error::Error;
use crate::forge::Forge;
use crate::pull_request::PullRequest;
use crate::{Result, variable};

pub(crate) struct Job {
    event: Event,
    forge: GitLab,
}

impl Job {
    /// Reads the `CI_*` variables.
    pub(crate) fn from_env() -> Result<Self> {
        let required = |name| variable(name).ok_or(Error::NoJob { variable: name, system: "GitLab CI" });
        let commit = required("CI_COMMIT_SHA")?;
        let Some(number) = variable("CI_MERGE_REQUEST_IID") else {
            return Ok(Self { event: Event::push(variable("CI_COMMIT_BEFORE_SHA")), forge: GitLab::from_env() });
        };
        let not_a_number = |_| Error::Setup(format!("`CI_MERGE_REQUEST_IID` is `{number}`, which is no number"));
        // Only a pipeline of merged results has the commits of the two branches, since its own is their test merge.
        let pull_request = PullRequest {
            number: number.parse().map_err(not_a_number)?,
            head: variable("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA").unwrap_or(commit),
            labels: variable("CI_MERGE_REQUEST_LABELS")
                .iter()
                .flat_map(|all| all.split(','))
                .map(str::to_owned)
                .collect(),
        };
        let base = variable("CI_MERGE_REQUEST_TARGET_BRANCH_SHA")
            .map_or_else(|| required("CI_MERGE_REQUEST_DIFF_BASE_SHA"), Ok)?;
        Ok(Self { event: Event::PullRequest { pull_request, base, runs_on_base: false }, forge: GitLab::from_env() })
    }
}

impl Ci for Job {
    fn event(&self) -> &Event {
        &self.event
    }

    fn run(&self) -> u64 {
        variable("CI_PIPELINE_ID").and_then(|id| id.parse().ok()).unwrap_or_default()
    }

    fn run_url(&self) -> Option<String> {
        variable("CI_JOB_URL")
    }

    fn forge(&self) -> &dyn Forge {
        &self.forge
    }

    fn git_token(&self) -> Option<String> {
        self.forge.token.clone()
    }

    fn how_to_check_out(&self) -> &'static str {
        "set `GIT_STRATEGY` to `fetch` or `clone`"
    }

    fn how_to_fetch_history(&self) -> &'static str {
        "set `GIT_DEPTH` to 0, or give a `GITLAB_TOKEN` that may read it"
    }

    fn scratch_folder(&self) -> PathBuf {
        std::env::temp_dir()
    }

    fn set_outputs(&self, _: &[(&str, String)]) -> Result<()> {
        Ok(())
    }

    fn summary_limit(&self) -> Option<usize> {
        None
    }

    fn add_summary(&self, _: &str) -> Result<()> {
        Ok(())
    }

    fn annotations(&self, _: &[Annotation]) -> String {
        String::new()
    }

    /// The only command of GitLab's log, which folds a section, needs a carriage return.
    fn quoted_for_log(&self, text: &str) -> String {
        text.replace('\r', "")
    }
}

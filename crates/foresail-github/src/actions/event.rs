use serde_json::Value;

use super::variable;
use crate::{Error, Result};

/// The job that we are a step of.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Job {
    /// What started it.
    pub event: Event,
    /// The run's number among all of GitHub's; 0 if it is not known.
    pub run: u64,
    /// The repository's page.
    pub repository_url: Option<String>,
}

/// What started a job. Commits are full hashes.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event {
    /// `pull_request`, whose checkout has the change, or `pull_request_target`, whose checkout has not.
    PullRequest {
        /// Which one.
        pull_request: PullRequest,
        /// A commit of the branch that it is to be merged into.
        base: String,
        /// Whether it is `pull_request_target`.
        runs_on_base: bool,
    },
    /// `merge_group`.
    MergeGroup {
        /// What the group is to be merged into.
        base: String,
    },
    /// `push`.
    Push {
        /// Where the branch was; none if it is new.
        before: Option<String>,
    },
    /// `workflow_run`.
    WorkflowRun(RunHead),
    /// Anything else.
    Other,
}

/// A pull request at one commit.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct PullRequest {
    /// Its number.
    pub number: u64,
    /// The author's commit.
    pub head: String,
}

/// What another workflow ran on.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct RunHead {
    /// `owner/name`, perhaps of a fork.
    pub repository: String,
    /// The branch there.
    pub branch: String,
    /// Its commit.
    pub commit: String,
}

impl Job {
    /// Reads the `GITHUB_*` variables and the event's file.
    pub fn from_env() -> Result<Self> {
        let required = |name: &str| {
            variable(name).ok_or_else(|| {
                Error::Setup(format!("`{name}` is not set; outside GitHub Actions, use `foresail diff`"))
            })
        };
        let (name, path) = (required("GITHUB_EVENT_NAME")?, required("GITHUB_EVENT_PATH")?);
        let unreadable =
            |cause: &dyn std::fmt::Display| Error::Setup(format!("can't read the event in `{path}`: {cause}"));
        let text = std::fs::read_to_string(&path).map_err(|error| unreadable(&error))?;
        let payload = serde_json::from_str(&text).map_err(|error| unreadable(&error))?;
        let server = variable("GITHUB_SERVER_URL").unwrap_or_else(|| "https://github.com".to_owned());
        Ok(Self {
            event: Event::read(&name, &payload)
                .map_err(|field| unreadable(&format!("it has no `{}`", field[1..].replace('/', "."))))?,
            run: variable("GITHUB_RUN_ID").and_then(|id| id.parse().ok()).unwrap_or_default(),
            repository_url: variable("GITHUB_REPOSITORY")
                .map(|repository| format!("{}/{repository}", server.trim_end_matches('/'))),
        })
    }

    /// The run's page, which has its summary and its artifacts.
    pub fn run_url(&self) -> Option<String> {
        Some(format!("{}/actions/runs/{}", self.repository_url.as_ref().filter(|_| self.run != 0)?, self.run))
    }
}

impl Event {
    /// Fails with the field that is missing.
    fn read(name: &str, payload: &Value) -> std::result::Result<Self, &'static str> {
        let text = |field: &'static str| payload.pointer(field).and_then(Value::as_str).map(str::to_owned).ok_or(field);
        Ok(match name {
            "pull_request" | "pull_request_target" => {
                let number = payload["pull_request"]["number"]
                    .as_u64()
                    .or(payload["number"].as_u64())
                    .ok_or("/pull_request/number")?;
                Self::PullRequest {
                    pull_request: PullRequest { number, head: text("/pull_request/head/sha")? },
                    base: text("/pull_request/base/sha")?,
                    runs_on_base: name == "pull_request_target",
                }
            }
            "merge_group" => Self::MergeGroup { base: text("/merge_group/base_sha")? },
            "push" => {
                Self::Push { before: text("/before").ok().filter(|hash| hash.bytes().any(|digit| digit != b'0')) }
            }
            "workflow_run" => Self::WorkflowRun(RunHead {
                repository: text("/workflow_run/head_repository/full_name")?,
                branch: text("/workflow_run/head_branch")?,
                commit: text("/workflow_run/head_sha")?,
            }),
            _ => Self::Other,
        })
    }
}

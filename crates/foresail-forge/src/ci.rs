//! The CI system.

use std::path::PathBuf;

use crate::Result;
use crate::forge::Forge;
use crate::pull_request::{PullRequest, RunHead};

/// The job that this process is a step of.
pub trait Ci {
    /// What started it.
    fn event(&self) -> &Event;

    /// The run's number, which is greater for a later run; 0 if it is not known.
    fn run(&self) -> u64;

    /// The run's page, which has its summary and its artifacts.
    fn run_url(&self) -> Option<String>;

    /// Where its repository lives.
    fn forge(&self) -> &dyn Forge;

    /// The token with which to fetch commits that the checkout lacks.
    fn git_token(&self) -> Option<String>;

    /// What to tell someone whose job has no checkout.
    fn how_to_check_out(&self) -> &'static str;

    /// What to tell someone whose checkout lacks a commit.
    fn how_to_fetch_history(&self) -> &'static str;

    /// A folder for files that later steps read.
    fn scratch_folder(&self) -> PathBuf;

    /// Sets the step's outputs, if it can have any.
    fn set_outputs(&self, outputs: &[(&str, String)]) -> Result<()>;

    /// The most bytes that [`Ci::add_summary`] takes; none if jobs have no summary.
    fn summary_limit(&self) -> Option<usize>;

    /// Adds Markdown to the job's summary, if it has one.
    fn add_summary(&self, markdown: &str) -> Result<()>;

    /// What to print so that the runner shows as many of `all` as it takes. The first ones win.
    fn annotations(&self, all: &[Annotation]) -> String;

    /// What to print so that the log has `text`, and the runner obeys nothing in it.
    fn quoted_for_log(&self, text: &str) -> String;
}

/// What started a job. Commits are full hashes.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event {
    /// A pull request was opened or pushed to.
    PullRequest {
        /// Which one.
        pull_request: PullRequest,
        /// A commit of the branch that it is to be merged into.
        base: String,
        /// Whether the checkout is that branch, and so lacks the change.
        runs_on_base: bool,
    },
    /// A merge queue is trying a group of pull requests.
    MergeGroup {
        /// What the group is to be merged into.
        base: String,
        /// The pull request that this group adds to it.
        number: Option<u64>,
    },
    /// A branch was pushed to.
    Push {
        /// Where the branch was; none if it is new.
        before: Option<String>,
    },
    /// Another pipeline has finished. The checkout is the default branch.
    RunFinished(RunHead),
    /// Anything else.
    Other,
}

/// How much an annotation matters.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Level {
    /// It shows in red.
    Error,
    /// It shows in yellow.
    Warning,
}

/// A message for the run's page, and for a line of the pull request's files.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Annotation {
    /// How much it matters.
    pub level: Level,
    /// The file, from the repository's root.
    pub file: Option<String>,
    /// The line.
    pub line: Option<u32>,
    /// Its heading.
    pub title: String,
    /// Plain text.
    pub message: String,
}

impl Event {
    /// A new branch was at the hash of zeros.
    pub(crate) fn push(before: Option<String>) -> Self {
        Self::Push { before: before.filter(|hash| hash.bytes().any(|digit| digit != b'0')) }
    }
}

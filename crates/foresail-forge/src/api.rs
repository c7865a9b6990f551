//! The requests that each forge answers in its own way. [`Client`](crate::Client) is built on them.

use crate::Result;
use crate::patch::{Place, Side};
use crate::pull_request::{Proposal, Proposed, PullRequest, RunHead};

/// The text of a review that only holds comments on lines.
pub(crate) const REVIEW_SUMMARY: &str =
    "foresail found something on these lines. Its comment on the pull request has the whole diff.";

/// Looks whether a request whose answer was lost has had its effect, so that it is not made twice.
pub(crate) type HasArrived<'a> = &'a dyn Fn() -> Result<bool>;

/// One repository's API. Each call retries what may pass. A `number` is that of a pull request.
pub(crate) trait Api {
    /// Whether what the token writes has this author.
    fn is_own(&self, author: &str) -> Result<bool>;

    /// A pull request as it is now.
    fn pull_request(&self, number: u64) -> Result<PullRequest>;

    /// The open pull request that a finished run was for, unless it has moved on.
    fn pull_request_of(&self, run: &RunHead) -> Result<Option<PullRequest>>;

    /// Everyone's comments of one kind, the oldest first.
    fn comments(&self, number: u64, thread: Thread) -> Result<Vec<ListedComment>>;

    fn add_comment(&self, number: u64, body: &str, has_arrived: HasArrived<'_>) -> Result<()>;

    /// False if the comment is gone.
    fn edit_comment(&self, number: u64, id: u64, body: &str) -> Result<bool>;

    fn changed_files(&self, number: u64) -> Result<Vec<ChangedFile>>;

    /// Tells for each of `comments` whether the forge has taken it.
    fn add_line_comments(
        &self,
        pull_request: &PullRequest,
        comments: &[LineComment<'_>],
        has_arrived: &dyn Fn(&LineComment<'_>) -> Result<bool>,
    ) -> Result<Vec<bool>>;

    fn propose(&self, proposal: Proposal<'_>) -> Result<Proposed>;
}

/// Where a pull request has comments.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Thread {
    Conversation,
    Lines,
}

#[derive(Debug)]
pub(crate) struct ListedComment {
    pub id: u64,
    pub body: String,
    /// None if the account is deleted.
    pub author: Option<String>,
}

pub(crate) struct ChangedFile {
    pub path: String,
    /// Set if it is renamed.
    pub previous_path: Option<String>,
    /// Its hunks, in the unified format; none if it is binary or too large.
    pub patch: Option<String>,
}

pub(crate) struct LineComment<'a> {
    pub file: &'a ChangedFile,
    pub side: Side,
    pub place: Place,
    pub body: String,
}

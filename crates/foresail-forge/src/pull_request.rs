//! Pull requests: those that are reviewed, and those that are proposed.

/// The label that lets a pull request's review pass, whatever its verdict.
pub const ACCEPTED_LABEL: &str = "foresail: accepted";
/// Ends the message of each commit of ours, so that no one else's is ever overwritten.
const TRAILER: &str = "Proposed-by: foresail";

/// A pull request at one commit.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct PullRequest {
    /// Its number.
    pub number: u64,
    /// The author's commit.
    pub head: String,
    /// The names of its labels.
    pub labels: Vec<String>,
}

impl PullRequest {
    /// Whether it has [`ACCEPTED_LABEL`].
    pub fn is_accepted(&self) -> bool {
        self.labels.iter().any(|label| label.eq_ignore_ascii_case(ACCEPTED_LABEL))
    }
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

/// Changed files, to be offered as a pull request.
#[derive(Debug, Clone, Copy)]
pub struct Proposal<'a> {
    /// The branch to merge into.
    pub base_branch: &'a str,
    /// The commit that the files were changed from. The forge must have it.
    pub base_commit: &'a str,
    /// The branch that holds the proposal. It is made or replaced.
    pub branch: &'a str,
    /// Each file's path from the repository's root, and its new content.
    pub files: &'a [(String, Vec<u8>)],
    /// The commit's message.
    pub message: &'a str,
    /// The pull request's title.
    pub title: &'a str,
    /// Its description: Markdown of at most [`Forge::body_limit`](crate::Forge::body_limit) bytes.
    pub body: &'a str,
}

/// A commit's message, with the mark that it is ours.
pub(crate) fn signed(message: &str) -> String {
    format!("{}\n\n{TRAILER}", message.trim_end())
}

pub(crate) fn is_signed(message: &str) -> bool {
    message.trim_end().ends_with(TRAILER)
}

/// The pull request of a [`Proposal`].
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Proposed {
    /// Its number.
    pub number: u64,
    /// Its page.
    pub url: String,
    /// Whether it was opened now.
    pub is_new: bool,
    /// Whether its branch moved. It doesn't if it has these files already.
    pub is_pushed: bool,
}

//! What is done alike on every forge.

use crate::Result;
use crate::api::{Api, ListedComment, Thread};
use crate::marker::Key;
use crate::pull_request::{Proposal, Proposed, PullRequest, RunHead};

/// One repository's API, as the token's owner.
pub struct Client {
    pub(crate) api: Box<dyn Api>,
}

impl Client {
    /// The open pull request that a finished run was for, unless it has moved on.
    pub fn pull_request_of(&self, run: &RunHead) -> Result<Option<PullRequest>> {
        self.api.pull_request_of(run)
    }

    /// Makes the branch one commit on top of the base, and opens or updates its pull request.
    pub fn propose(&self, proposal: Proposal<'_>) -> Result<Proposed> {
        self.api.propose(proposal)
    }

    /// The comments that have the marker and that we wrote: anyone can paste a marker.
    pub(crate) fn own_comments(&self, number: u64, thread: Thread, key: &Key) -> Result<Vec<ListedComment>> {
        let mut comments = self.api.comments(number, thread)?;
        comments.retain(|comment| key.facts(&comment.body).is_some());
        if !comments.is_empty() {
            let login = self.api.login()?;
            comments.retain(|comment| comment.author.as_deref() == Some(login));
        }
        Ok(comments)
    }
}

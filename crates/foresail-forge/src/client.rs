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
    /// A pull request as it is now.
    pub fn pull_request(&self, number: u64) -> Result<PullRequest> {
        self.api.pull_request(number)
    }

    /// The open pull request that a finished run was for, unless it has moved on.
    pub fn pull_request_of(&self, run: &RunHead) -> Result<Option<PullRequest>> {
        self.api.pull_request_of(run)
    }

    /// Makes the branch differ from the base by these files alone, and opens or updates its pull request.
    pub fn propose(&self, proposal: Proposal<'_>) -> Result<Proposed> {
        self.api.propose(proposal)
    }

    /// The comments that have the marker and that we wrote: anyone can paste a marker.
    pub(crate) fn own_comments(&self, number: u64, thread: Thread, key: &Key) -> Result<Vec<ListedComment>> {
        let mut own = Vec::new();
        for comment in self.api.comments(number, thread)? {
            if let Some(author) = &comment.author
                && key.facts(&comment.body).is_some()
                && self.api.is_own(author)?
            {
                own.push(comment);
            }
        }
        Ok(own)
    }
}

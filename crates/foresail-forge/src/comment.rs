//! The one comment of a pull request that is kept up to date.

use crate::Result;
use crate::api::Thread;
use crate::client::Client;
use crate::marker::Key;
use crate::pull_request::PullRequest;

/// What a review has to say.
#[derive(Debug, Clone, Copy)]
pub struct Comment<'a> {
    /// Which of our comments it is.
    pub key: &'a Key,
    /// The run that made it. Later runs have greater numbers.
    pub run: u64,
    /// Markdown, at most [`Forge::body_limit`](crate::Forge::body_limit) bytes.
    pub body: &'a str,
    /// Whether it is worth a new comment, and the notification that comes with one. An existing one is always updated.
    pub is_news: bool,
}

/// What became of a [`Comment`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Posted {
    /// It is a new comment.
    Created,
    /// Our earlier comment says this now.
    Updated,
    /// There was no comment, and none is needed.
    NotNeeded,
    /// The pull request has moved on, or a later run has written, so nothing was touched.
    Superseded,
}

impl Client {
    /// Makes our comment with this key say `comment`.
    pub fn post(&self, pull_request: &PullRequest, comment: Comment<'_>) -> Result<Posted> {
        let number = pull_request.number;
        let own = || self.own_comments(number, Thread::Conversation, comment.key);
        let existing = own()?.into_iter().next();
        if existing.is_none() && !comment.is_news {
            return Ok(Posted::NotNeeded);
        }
        let earlier = existing.as_ref().and_then(|existing| comment.key.facts(&existing.body)?.rsplit_once(" run="));
        let head = format!("head={}", pull_request.head);
        // The same head can be reviewed again, against a newer base.
        let is_older =
            earlier.is_some_and(|(theirs, run)| theirs == head && run.parse().is_ok_and(|run: u64| run > comment.run));
        // An edit has no precondition, so the head is asked for last, to leave the least time for another run.
        if is_older || self.api.pull_request(number)?.head != pull_request.head {
            return Ok(Posted::Superseded);
        }
        let body = comment.key.marker(&format!("{head} run={}", comment.run)) + comment.body;
        if let Some(existing) = existing
            && self.api.edit_comment(number, existing.id, &body)?
        {
            return Ok(Posted::Updated);
        }
        self.api.add_comment(number, &body, &|| Ok(!own()?.is_empty()))?;
        Ok(Posted::Created)
    }
}

//! The one comment of a pull request that is kept up to date.

use http::Method;
use serde::de::IgnoredAny;
use serde_json::json;

use crate::actions::PullRequest;
use crate::marker::Listed;
use crate::{GitHub, Key, Result};

/// The most bytes of Markdown in a comment or a description: GitHub's 65,536, less room for a marker.
pub const MAX_BODY: usize = 65_536 - 512;

/// What a review has to say.
#[derive(Debug, Clone, Copy)]
pub struct Comment<'a> {
    /// Which of our comments it is.
    pub key: &'a Key,
    /// The workflow run that made it. Later runs have greater numbers.
    pub run: u64,
    /// Markdown, at most [`MAX_BODY`] bytes.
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

impl GitHub {
    /// Makes our comment with this key say `comment`.
    pub fn post(&self, pull_request: &PullRequest, comment: Comment<'_>) -> Result<Posted> {
        let path = format!("issues/{}/comments", pull_request.number);
        let find = || Ok(self.own_comments(&path, comment.key)?.into_iter().next());
        let existing: Option<Listed> = find()?;
        if existing.is_none() && !comment.is_news {
            return Ok(Posted::NotNeeded);
        }
        let earlier = existing.as_ref().and_then(|existing| comment.key.facts(existing)?.rsplit_once(" run="));
        let head = format!("head={}", pull_request.head);
        // The same head can be reviewed again, against a newer base.
        let is_older =
            earlier.is_some_and(|(theirs, run)| theirs == head && run.parse().is_ok_and(|run: u64| run > comment.run));
        // An edit has no precondition, so this is asked last, to leave the least time for another run.
        if is_older || self.has_moved_on(pull_request)? {
            return Ok(Posted::Superseded);
        }
        let body = json!({"body": comment.key.marker(&format!("{head} run={}", comment.run)) + comment.body});
        if let Some(existing) = existing {
            match self.send::<IgnoredAny>(
                Method::PATCH,
                &self.url(&format!("issues/comments/{}", existing.id)),
                Some(&body),
            ) {
                // Someone has just deleted it.
                Err(error) if error.has_status(404) => {}
                result => return result.map(|_| Posted::Updated),
            }
        }
        self.create(&path, &body, find).map(|_| Posted::Created)
    }
}

//! Gitea's answers to what every forge is asked.

use http::Method;
use serde::Deserialize;
use serde_json::json;

use super::pulls::Pull;
use super::{Connection, patches};
use crate::api::{Api, ChangedFile, HasArrived, LineComment, ListedComment, REVIEW_SUMMARY, Thread};
use crate::error::Error;
use crate::patch::Side;
use crate::pull_request::{Proposal, Proposed, PullRequest, RunHead};
use crate::{Result, review};

/// Who a job's own token is. No account can have these names.
const ACTIONS_LOGINS: [&str; 2] = ["gitea-actions", "forgejo-actions"];

#[derive(Deserialize)]
struct Comment {
    id: u64,
    body: String,
    user: Option<User>,
}

#[derive(Deserialize)]
struct User {
    login: String,
}

#[derive(Deserialize)]
struct Review {
    id: u64,
    body: String,
}

impl Connection {
    /// Comments on lines are listed only review by review, so those of other people's reviews are not asked for.
    fn line_comments(&self, number: u64) -> Result<Vec<Comment>> {
        let mut comments = Vec::new();
        for review in self.rest.list_by_number::<Review>(&format!("pulls/{number}/reviews"))? {
            if review.body == REVIEW_SUMMARY {
                comments
                    .extend(self.rest.get::<Vec<Comment>>(&format!("pulls/{number}/reviews/{}/comments", review.id))?);
            }
        }
        Ok(comments)
    }
}

impl Api for Connection {
    fn is_own(&self, author: &str) -> Result<bool> {
        if let Some(login) = self.login.get() {
            return Ok(login == author);
        }
        match self.rest.send::<User>(Method::GET, &format!("{}/user", self.rest.api_url), None) {
            Ok(user) => Ok(self.login.get_or_init(|| user.login) == author),
            // A job's token may be confined to its repository.
            Err(Error::Forbidden { .. }) if ACTIONS_LOGINS.contains(&author) => Ok(true),
            Err(error) => Err(error),
        }
    }

    fn pull_request(&self, number: u64) -> Result<PullRequest> {
        Ok(self.rest.get::<Pull>(&format!("pulls/{number}"))?.into())
    }

    fn pull_request_of(&self, run: &RunHead) -> Result<Option<PullRequest>> {
        let found = self.open_from(&run.repository, &run.branch)?.into_iter().find(|pull| pull.head.sha == run.commit);
        Ok(found.map(PullRequest::from))
    }

    fn comments(&self, number: u64, thread: Thread) -> Result<Vec<ListedComment>> {
        let comments = match thread {
            // This list has no pages.
            Thread::Conversation => self.rest.get(&format!("issues/{number}/comments"))?,
            Thread::Lines => self.line_comments(number)?,
        };
        let listed = |Comment { id, body, user }| ListedComment { id, body, author: user.map(|user| user.login) };
        Ok(comments.into_iter().map(listed).collect())
    }

    fn add_comment(&self, number: u64, body: &str, has_arrived: HasArrived<'_>) -> Result<()> {
        self.rest.post_once(&format!("issues/{number}/comments"), &json!({"body": body}), has_arrived)
    }

    fn edit_comment(&self, _: u64, id: u64, body: &str) -> Result<bool> {
        self.rest.edit(Method::PATCH, &format!("issues/comments/{id}"), &json!({"body": body}))
    }

    fn changed_files(&self, number: u64) -> Result<Vec<ChangedFile>> {
        Ok(patches::split(&self.rest.text(Method::GET, &format!("pulls/{number}.diff"))?))
    }

    fn add_line_comments(
        &self,
        pull_request: &PullRequest,
        comments: &[LineComment<'_>],
        has_arrived: &dyn Fn(&LineComment<'_>) -> Result<bool>,
    ) -> Result<Vec<bool>> {
        let comment = |comment: &LineComment<'_>| {
            let position = if comment.side == Side::Left { "old_position" } else { "new_position" };
            json!({"path": comment.file.path, position: comment.place.line, "body": comment.body})
        };
        review::post(&self.rest, pull_request, comments, comment, has_arrived)?;
        Ok(vec![true; comments.len()])
    }

    fn propose(&self, proposal: Proposal<'_>) -> Result<Proposed> {
        self.open_proposal(proposal)
    }
}

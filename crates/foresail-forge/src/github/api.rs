//! GitHub's answers to what every forge is asked.

use http::Method;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::pulls::Pull;
use super::requests::Rest;
use crate::Result;
use crate::api::{Api, ChangedFile, HasArrived, LineComment, ListedComment, Thread};
use crate::patch::Side;
use crate::pull_request::{Proposal, Proposed, PullRequest, RunHead};

#[derive(Deserialize)]
struct Comment {
    id: u64,
    body: Option<String>,
    user: Option<User>,
}

#[derive(Deserialize)]
struct User {
    login: String,
}

#[derive(Deserialize)]
struct File {
    filename: String,
    previous_filename: Option<String>,
    patch: Option<String>,
}

impl Rest {
    fn post_once(&self, path: &str, body: &Value, has_arrived: HasArrived<'_>) -> Result<()> {
        self.create(path, body, || Ok(has_arrived()?.then_some(IgnoredAny))).map(drop)
    }
}

impl Api for Rest {
    fn login(&self) -> Result<&str> {
        self.own_login()
    }

    fn head(&self, number: u64) -> Result<String> {
        Ok(self.get::<Pull>(&format!("pulls/{number}"))?.head.sha)
    }

    /// The event doesn't name the pull request of a fork, so it is looked for by its branch.
    fn pull_request_of(&self, run: &RunHead) -> Result<Option<PullRequest>> {
        let found = self.open_from(&run.repository, &run.branch)?.into_iter().find(|pull| pull.head.sha == run.commit);
        Ok(found.map(|pull| PullRequest { number: pull.number, head: pull.head.sha }))
    }

    fn comments(&self, number: u64, thread: Thread) -> Result<Vec<ListedComment>> {
        let path = match thread {
            Thread::Conversation => format!("issues/{number}/comments"),
            Thread::Lines => format!("pulls/{number}/comments"),
        };
        let listed = |Comment { id, body, user }| ListedComment {
            id,
            body: body.unwrap_or_default(),
            author: user.map(|user| user.login),
        };
        Ok(self.list(&path)?.into_iter().map(listed).collect())
    }

    fn add_comment(&self, number: u64, body: &str, has_arrived: HasArrived<'_>) -> Result<()> {
        self.post_once(&format!("issues/{number}/comments"), &json!({"body": body}), has_arrived)
    }

    fn edit_comment(&self, _: u64, id: u64, body: &str) -> Result<bool> {
        let url = self.url(&format!("issues/comments/{id}"));
        match self.send::<IgnoredAny>(Method::PATCH, &url, Some(&json!({"body": body}))) {
            Err(error) if error.has_status(404) => Ok(false),
            result => result.map(|_| true),
        }
    }

    fn changed_files(&self, number: u64) -> Result<Vec<ChangedFile>> {
        let changed =
            |file: File| ChangedFile { path: file.filename, previous_path: file.previous_filename, patch: file.patch };
        Ok(self.list(&format!("pulls/{number}/files"))?.into_iter().map(changed).collect())
    }

    fn add_line_comments(
        &self,
        pull_request: &PullRequest,
        summary: &str,
        comments: &[LineComment<'_>],
        has_arrived: HasArrived<'_>,
    ) -> Result<bool> {
        let comment = |comment: &LineComment<'_>| {
            let side = if comment.side == Side::Left { "LEFT" } else { "RIGHT" };
            json!({"path": comment.file.path, "line": comment.line, "side": side, "body": comment.body})
        };
        let comments: Vec<Value> = comments.iter().map(comment).collect();
        let review = json!({"commit_id": pull_request.head, "event": "COMMENT", "body": summary, "comments": comments});
        match self.post_once(&format!("pulls/{}/reviews", pull_request.number), &review, has_arrived) {
            // One line that GitHub doesn't take refuses them all.
            Err(error) if error.has_status(422) => Ok(false),
            result => result.map(|()| true),
        }
    }

    fn propose(&self, proposal: Proposal<'_>) -> Result<Proposed> {
        self.open_proposal(proposal)
    }
}

//! GitHub's answers to what every forge is asked.

use http::Method;
use serde::Deserialize;

use serde_json::{Value, json};

use super::Connection;
use super::pulls::Pull;
use crate::api::{Api, ChangedFile, HasArrived, LineComment, ListedComment, Thread};
use crate::error::Error;
use crate::patch::Side;
use crate::pull_request::{Proposal, Proposed, PullRequest, RunHead};
use crate::{Result, review};

/// Who `GITHUB_TOKEN` is.
const ACTIONS_LOGIN: &str = "github-actions[bot]";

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

impl Connection {
    /// The name under which the token writes.
    fn login(&self) -> Result<&str> {
        if let Some(login) = self.login.get() {
            return Ok(login);
        }
        let ask = |method, url: String, body: Option<Value>, pointer| match self.rest.send::<Value>(
            method,
            &url,
            body.as_ref(),
        ) {
            Ok(reply) => Ok(reply.pointer(pointer).and_then(Value::as_str).map(str::to_owned)),
            Err(Error::Forbidden { .. } | Error::Refused { .. }) => Ok(None),
            Err(error) => Err(error),
        };
        // An App's token, as `GITHUB_TOKEN` is, may ask only through GraphQL, which Enterprise keeps beside `/api/v3`.
        let graphql = format!("{}/graphql", self.rest.api_url.trim_end_matches("/v3"));
        let login = match ask(Method::GET, format!("{}/user", self.rest.api_url), None, "/login")? {
            Some(login) => Some(login),
            None => {
                ask(Method::POST, graphql, Some(json!({"query": "query { viewer { login } }"})), "/data/viewer/login")?
            }
        };
        Ok(self.login.get_or_init(|| login.unwrap_or_else(|| ACTIONS_LOGIN.to_owned())))
    }
}

impl Api for Connection {
    fn is_own(&self, author: &str) -> Result<bool> {
        Ok(self.login()? == author)
    }

    fn pull_request(&self, number: u64) -> Result<PullRequest> {
        Ok(self.rest.get::<Pull>(&format!("pulls/{number}"))?.into())
    }

    /// The event doesn't name the pull request of a fork, so it is looked for by its branch.
    fn pull_request_of(&self, run: &RunHead) -> Result<Option<PullRequest>> {
        let found = self.open_from(&run.repository, &run.branch)?.into_iter().find(|pull| pull.head.sha == run.commit);
        Ok(found.map(PullRequest::from))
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
        Ok(self.rest.list(&path)?.into_iter().map(listed).collect())
    }

    fn add_comment(&self, number: u64, body: &str, has_arrived: HasArrived<'_>) -> Result<()> {
        self.rest.post_once(&format!("issues/{number}/comments"), &json!({"body": body}), has_arrived)
    }

    fn edit_comment(&self, _: u64, id: u64, body: &str) -> Result<bool> {
        self.rest.edit(Method::PATCH, &format!("issues/comments/{id}"), &json!({"body": body}))
    }

    fn changed_files(&self, number: u64) -> Result<Vec<ChangedFile>> {
        let changed =
            |file: File| ChangedFile { path: file.filename, previous_path: file.previous_filename, patch: file.patch };
        Ok(self.rest.list(&format!("pulls/{number}/files"))?.into_iter().map(changed).collect())
    }

    fn add_line_comments(
        &self,
        pull_request: &PullRequest,
        comments: &[LineComment<'_>],
        has_arrived: &dyn Fn(&LineComment<'_>) -> Result<bool>,
    ) -> Result<Vec<bool>> {
        let comment = |comment: &LineComment<'_>| {
            let side = if comment.side == Side::Left { "LEFT" } else { "RIGHT" };
            json!({"path": comment.file.path, "line": comment.place.line, "side": side, "body": comment.body})
        };
        match review::post(&self.rest, pull_request, comments, comment, has_arrived) {
            // One line that GitHub doesn't take refuses them all.
            Err(error) if error.has_status(422) => Ok(vec![false; comments.len()]),
            result => result.map(|()| vec![true; comments.len()]),
        }
    }

    fn propose(&self, proposal: Proposal<'_>) -> Result<Proposed> {
        self.open_proposal(proposal)
    }
}

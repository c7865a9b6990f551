//! GitLab's answers to what every forge is asked.

use http::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Connection;
use super::merge_requests::DiffRefs;
use super::quick_actions::defuse;
use crate::Result;
use crate::api::{Api, ChangedFile, HasArrived, LineComment, ListedComment, Thread};
use crate::patch::Side;
use crate::pull_request::{Proposal, Proposed, PullRequest, RunHead};

#[derive(Deserialize)]
struct Note {
    id: u64,
    body: Option<String>,
    author: Option<User>,
    #[serde(rename = "type")]
    kind: Option<String>,
}

#[derive(Deserialize)]
struct User {
    username: String,
}

#[derive(Deserialize)]
struct Diff {
    old_path: String,
    new_path: String,
    diff: Option<String>,
}

/// GitLab finds an unchanged line only by its numbers on both sides, and a changed one only by that on its own.
fn position(refs: &DiffRefs, comment: &LineComment<'_>) -> Value {
    let [own, other] = if comment.side == Side::Left { ["old_line", "new_line"] } else { ["new_line", "old_line"] };
    let mut position = json!({
        "position_type": "text",
        "base_sha": refs.base_sha,
        "start_sha": refs.start_sha,
        "head_sha": refs.head_sha,
        "old_path": comment.file.previous_path.as_ref().unwrap_or(&comment.file.path),
        "new_path": comment.file.path,
        own: comment.place.line,
    });
    if let Some(line) = comment.place.opposite {
        position[other] = line.into();
    }
    position
}

impl Api for Connection {
    fn is_own(&self, author: &str) -> Result<bool> {
        if let Some(login) = self.login.get() {
            return Ok(login == author);
        }
        let user: User = self.rest.send(Method::GET, &format!("{}/user", self.rest.api_url), None)?;
        Ok(self.login.get_or_init(|| user.username) == author)
    }

    fn pull_request(&self, number: u64) -> Result<PullRequest> {
        Ok(self.merge_request(number)?.into())
    }

    /// No pipeline of GitLab's is started by the end of another.
    fn pull_request_of(&self, _: &RunHead) -> Result<Option<PullRequest>> {
        Ok(None)
    }

    fn comments(&self, number: u64, thread: Thread) -> Result<Vec<ListedComment>> {
        let mut notes: Vec<Note> =
            self.rest.list(&format!("merge_requests/{number}/notes?order_by=created_at&sort=asc"))?;
        notes.retain(|note| (note.kind.as_deref() == Some("DiffNote")) == matches!(thread, Thread::Lines));
        let listed = |note: Note| ListedComment {
            id: note.id,
            body: note.body.unwrap_or_default(),
            author: note.author.map(|user| user.username),
        };
        Ok(notes.into_iter().map(listed).collect())
    }

    fn add_comment(&self, number: u64, body: &str, has_arrived: HasArrived<'_>) -> Result<()> {
        self.rest.post_once(&format!("merge_requests/{number}/notes"), &json!({"body": defuse(body)}), has_arrived)
    }

    fn edit_comment(&self, number: u64, id: u64, body: &str) -> Result<bool> {
        self.rest.edit(Method::PUT, &format!("merge_requests/{number}/notes/{id}"), &json!({"body": defuse(body)}))
    }

    fn changed_files(&self, number: u64) -> Result<Vec<ChangedFile>> {
        let changed = |diff: Diff| ChangedFile {
            previous_path: Some(diff.old_path).filter(|old| *old != diff.new_path),
            path: diff.new_path,
            patch: diff.diff,
        };
        Ok(self.rest.list(&format!("merge_requests/{number}/diffs"))?.into_iter().map(changed).collect())
    }

    fn add_line_comments(
        &self,
        pull_request: &PullRequest,
        comments: &[LineComment<'_>],
        has_arrived: &dyn Fn(&LineComment<'_>) -> Result<bool>,
    ) -> Result<Vec<bool>> {
        let refs = self.merge_request(pull_request.number)?.diff_refs;
        let Some(refs) = refs.filter(|refs| refs.head_sha.as_ref() == Some(&pull_request.head)) else {
            return Ok(vec![false; comments.len()]);
        };
        let path = format!("merge_requests/{}/discussions", pull_request.number);
        let post = |comment: &LineComment<'_>| {
            let discussion = json!({"position": position(&refs, comment), "body": defuse(&comment.body)});
            match self.rest.post_once(&path, &discussion, &|| has_arrived(comment)) {
                Err(error) if error.has_status(400) => Ok(false),
                result => result.map(|()| true),
            }
        };
        comments.iter().map(post).collect()
    }

    fn propose(&self, proposal: Proposal<'_>) -> Result<Proposed> {
        self.open_proposal(proposal)
    }
}

//! One branch and one merge request.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use http::Method;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::Connection;
use super::merge_requests::MergeRequest;
use super::quick_actions::defuse;
use crate::Result;
use crate::error::Error;
use crate::pull_request::{Proposal, Proposed, is_signed, signed};
use crate::rest::encoded;

#[derive(Deserialize)]
struct Branch {
    commit: Commit,
}

#[derive(Deserialize)]
struct Commit {
    id: String,
    message: String,
    parent_ids: Vec<String>,
}

#[derive(Deserialize)]
struct File {
    /// In Base64.
    content: String,
}

impl Connection {
    pub(super) fn open_proposal(&self, proposal: Proposal<'_>) -> Result<Proposed> {
        let is_pushed = self.push(proposal)?;
        let find = || self.open_from(proposal.branch);
        let mut fields = json!({"title": proposal.title, "description": defuse(proposal.body), "target_branch": proposal.base_branch});
        let existing = find()?;
        let request: MergeRequest = match &existing {
            Some(open) => {
                self.rest.send(Method::PUT, &self.rest.url(&format!("merge_requests/{}", open.iid)), Some(&fields))?
            }
            None => {
                fields["source_branch"] = proposal.branch.into();
                self.rest.create("merge_requests", &fields, find)?
            }
        };
        Ok(Proposed { number: request.iid, url: request.web_url, is_new: existing.is_none(), is_pushed })
    }

    fn push(&self, proposal: Proposal<'_>) -> Result<bool> {
        if let Some(Branch { commit }) = self.rest.find(&format!("repository/branches/{}", encoded(proposal.branch)))? {
            if !is_signed(&commit.message) {
                return Err(Error::BranchTaken(proposal.branch.to_owned()));
            }
            if self.is_proposal(&commit, proposal)? {
                return Ok(false);
            }
        }
        let action = |(path, content): &(String, Vec<u8>)| json!({"action": "update", "file_path": path, "encoding": "base64", "content": BASE64.encode(content)});
        // With `force` the commit takes the branch's place, so sending it twice does no harm.
        let commit = json!({
            "branch": proposal.branch,
            "start_sha": proposal.base_commit,
            "force": true,
            "commit_message": signed(proposal.message),
            "actions": proposal.files.iter().map(action).collect::<Vec<Value>>(),
        });
        self.rest.send::<IgnoredAny>(Method::POST, &self.rest.url("repository/commits"), Some(&commit)).map(|_| true)
    }

    /// The message lists the updates, so with an equal one no other file is edited.
    fn is_proposal(&self, commit: &Commit, proposal: Proposal<'_>) -> Result<bool> {
        if commit.parent_ids != [proposal.base_commit] || commit.message.trim_end() != signed(proposal.message) {
            return Ok(false);
        }
        for (path, content) in proposal.files {
            let file: File = self.rest.get(&format!("repository/files/{}?ref={}", encoded(path), commit.id))?;
            if file.content != BASE64.encode(content) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

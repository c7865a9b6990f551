//! One branch and one pull request.
//!
//! Gitea's API can't move a branch back, and deleting a branch closes its pull request. So where other forges get one
//! new commit in place of the old, here commits are added until the branch differs from the base as is proposed.

use std::collections::BTreeSet;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use http::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Connection;
use super::pulls::Pull;
use crate::Result;
use crate::error::Error;
use crate::pull_request::{Proposal, Proposed, is_signed, signed};
use crate::rest::{encoded, encoded_path};

#[derive(Deserialize)]
struct Branch {
    commit: Tip,
}

#[derive(Deserialize)]
struct Tip {
    id: String,
}

#[derive(Deserialize)]
struct Comparison {
    commits: Vec<Commit>,
}

#[derive(Deserialize)]
struct Commit {
    sha: String,
    commit: Details,
    parents: Vec<Parent>,
    files: Option<Vec<Touched>>,
}

#[derive(Deserialize)]
struct Details {
    message: String,
}

#[derive(Deserialize)]
struct Parent {
    sha: String,
}

#[derive(Deserialize)]
struct Touched {
    filename: String,
}

#[derive(Deserialize)]
struct File {
    sha: String,
    /// In Base64.
    content: String,
}

/// What an earlier proposal has left on the branch.
struct Earlier {
    /// The newest commit of the base that the branch has.
    fork_point: String,
    /// The files that its commits edit.
    paths: BTreeSet<String>,
}

/// A file's new content, and the id of what it replaces.
fn update(path: &str, old: &File, content: &str) -> Value {
    json!({"operation": "update", "path": path, "sha": old.sha, "content": content})
}

fn file_at(path: &str, revision: &str) -> String {
    format!("contents/{}?ref={}", encoded_path(path), encoded(revision))
}

impl Connection {
    pub(super) fn open_proposal(&self, proposal: Proposal<'_>) -> Result<Proposed> {
        let earlier = self.tip(proposal.branch)?.map(|tip| self.earlier(proposal, tip)).transpose()?;
        if earlier.is_none() {
            let mut commit = self.on_unchanged_files(proposal)?;
            commit["branch"] = proposal.base_branch.into();
            commit["new_branch"] = proposal.branch.into();
            self.rest.post_once("contents", &commit, &|| Ok(self.tip(proposal.branch)?.is_some()))?;
        }
        let find = || Ok(self.open_from(&self.repository, proposal.branch)?.into_iter().next());
        let mut fields = json!({"title": proposal.title, "body": proposal.body, "base": proposal.base_branch});
        let existing = find()?;
        let pull: Pull = match &existing {
            Some(pull) => {
                self.rest.send(Method::PATCH, &self.rest.url(&format!("pulls/{}", pull.number)), Some(&fields))?
            }
            None => {
                fields["head"] = proposal.branch.into();
                self.rest.create("pulls", &fields, find)?
            }
        };
        let is_pushed = earlier.map_or(Ok(true), |earlier| self.amend(proposal, &earlier, pull.number))?;
        Ok(Proposed { number: pull.number, url: pull.html_url, is_new: existing.is_none(), is_pushed })
    }

    fn tip(&self, branch: &str) -> Result<Option<String>> {
        Ok(self.rest.find::<Branch>(&format!("branches/{}", encoded_path(branch)))?.map(|branch| branch.commit.id))
    }

    fn earlier(&self, proposal: Proposal<'_>, tip: String) -> Result<Earlier> {
        let [base, branch] = [proposal.base_branch, proposal.branch].map(encoded_path);
        let commits = self.rest.get::<Comparison>(&format!("compare/{base}...{branch}"))?.commits;
        let edits = || commits.iter().filter(|commit| commit.parents.len() < 2);
        if !edits().all(|commit| is_signed(&commit.commit.message)) {
            return Err(Error::BranchTaken(proposal.branch.to_owned()));
        }
        // A merge of the base has that as its last parent.
        let parent = |sha: &&str| Some(commits.iter().find(|commit| commit.sha == *sha)?.parents.last()?.sha.as_str());
        let ancestors = std::iter::successors(Some(tip.as_str()), parent).take(commits.len() + 1);
        Ok(Earlier {
            fork_point: ancestors.last().unwrap_or_default().to_owned(),
            paths: edits().flat_map(|commit| commit.files.iter().flatten()).map(|file| file.filename.clone()).collect(),
        })
    }

    /// A commit of the proposed files, which Gitea refuses wherever one of them is not as in the base's commit.
    fn on_unchanged_files(&self, proposal: Proposal<'_>) -> Result<Value> {
        let file = |(path, content): &(String, Vec<u8>)| {
            Ok(update(path, &self.rest.get(&file_at(path, proposal.base_commit))?, &BASE64.encode(content)))
        };
        let files = proposal.files.iter().map(file).collect::<Result<Vec<_>>>()?;
        Ok(json!({"message": signed(proposal.message), "files": files}))
    }

    /// Whether the branch has moved.
    fn amend(&self, proposal: Proposal<'_>, earlier: &Earlier, number: u64) -> Result<bool> {
        let mut is_behind = false;
        for (path, _) in proposal.files {
            let id =
                |revision: &str| Ok::<_, Error>(self.rest.find::<File>(&file_at(path, revision))?.map(|file| file.sha));
            is_behind |= id(&earlier.fork_point)? != id(proposal.base_commit)?;
        }
        if !is_behind {
            return self.set_files(proposal.branch, earlier, proposal.files, proposal.message);
        }
        // A branch that changes nothing can't conflict with the base.
        self.set_files(proposal.branch, earlier, &[], "Take back the earlier updates")?;
        self.rest.text(Method::POST, &format!("pulls/{number}/update?style=merge"))?;
        self.commit(proposal.branch, self.on_unchanged_files(proposal)?)?;
        Ok(true)
    }

    /// Makes the branch differ from its fork point by `files` alone. False if it does so already.
    fn set_files(&self, branch: &str, earlier: &Earlier, files: &[(String, Vec<u8>)], message: &str) -> Result<bool> {
        let paths: BTreeSet<&String> = earlier.paths.iter().chain(files.iter().map(|(path, _)| path)).collect();
        let mut updates = Vec::new();
        for path in paths {
            let at = |revision: &str| self.rest.find::<File>(&file_at(path, revision));
            let wanted = match files.iter().find(|(proposed, _)| proposed == path) {
                Some((_, content)) => Some(BASE64.encode(content)),
                None => at(&earlier.fork_point)?.map(|file| file.content),
            };
            if let Some((old, wanted)) = at(branch)?.zip(wanted).filter(|(old, wanted)| old.content != *wanted) {
                updates.push(update(path, &old, &wanted));
            }
        }
        if updates.is_empty() {
            return Ok(false);
        }
        self.commit(branch, json!({"message": signed(message), "files": updates})).map(|()| true)
    }

    fn commit(&self, branch: &str, mut commit: Value) -> Result<()> {
        let before = self.tip(branch)?;
        commit["branch"] = branch.into();
        self.rest.post_once("contents", &commit, &|| Ok(self.tip(branch)? != before))
    }
}

//! One branch and one pull request, made through the git data API.

use base64::Engine;
use http::Method;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::pulls::Pull;
use super::requests::Rest;
use crate::Result;
use crate::error::Error;
use crate::pull_request::{Proposal, Proposed};

/// Ends the message of each commit of ours, so that no one else's is ever overwritten.
const TRAILER: &str = "Proposed-by: foresail";

#[derive(Deserialize)]
struct Object {
    sha: String,
}

#[derive(Deserialize)]
struct Commit {
    tree: Object,
    message: String,
}

#[derive(Deserialize)]
struct Reference {
    object: Object,
}

impl Rest {
    pub(super) fn open_proposal(&self, proposal: Proposal<'_>) -> Result<Proposed> {
        let is_pushed = self.push(proposal)?;
        let find = || Ok(self.open_from(&self.repository, proposal.branch)?.into_iter().next());
        let mut fields = json!({"title": proposal.title, "body": proposal.body, "base": proposal.base_branch});
        let (pull, is_new): (Pull, _) = match find()? {
            Some(Pull { number, .. }) => {
                (self.send(Method::PATCH, &self.url(&format!("pulls/{number}")), Some(&fields))?, false)
            }
            None => {
                fields["head"] = proposal.branch.into();
                (self.create("pulls", &fields, find)?, true)
            }
        };
        Ok(Proposed { number: pull.number, url: pull.html_url, is_new, is_pushed })
    }

    fn push(&self, proposal: Proposal<'_>) -> Result<bool> {
        let encode = |part: &str| url::form_urlencoded::byte_serialize(part.as_bytes()).collect::<String>();
        let name = format!("heads/{}", proposal.branch.split('/').map(encode).collect::<Vec<_>>().join("/"));
        let find = || match self.get::<Reference>(&format!("git/ref/{name}")) {
            Err(error) if error.has_status(404) => Ok(None),
            found => found.map(Some),
        };
        let commit = |sha: &str| self.get::<Commit>(&format!("git/commits/{sha}"));
        let tip = find()?.map(|reference| commit(&reference.object.sha)).transpose()?;
        if tip.as_ref().is_some_and(|tip| !tip.message.trim_end().ends_with(TRAILER)) {
            return Err(Error::BranchTaken(proposal.branch.to_owned()));
        }
        let entry = |(path, content): &(String, Vec<u8>)| {
            let blob =
                json!({"content": base64::engine::general_purpose::STANDARD.encode(content), "encoding": "base64"});
            Ok(json!({"path": path, "mode": "100644", "type": "blob", "sha": self.store("blobs", &blob)?}))
        };
        let entries = proposal.files.iter().map(entry).collect::<Result<Vec<Value>>>()?;
        let tree =
            self.store("trees", &json!({"base_tree": commit(proposal.base_commit)?.tree.sha, "tree": entries}))?;
        if tip.as_ref().is_some_and(|tip| tip.tree.sha == tree) {
            return Ok(false);
        }
        let message = format!("{}\n\n{TRAILER}", proposal.message.trim_end());
        let sha =
            self.store("commits", &json!({"message": message, "tree": tree, "parents": [proposal.base_commit]}))?;
        if tip.is_some() {
            let update = json!({"sha": sha, "force": true});
            self.send::<IgnoredAny>(Method::PATCH, &self.url(&format!("git/refs/{name}")), Some(&update))?;
        } else {
            self.create("git/refs", &json!({"ref": format!("refs/heads/{}", proposal.branch), "sha": sha}), find)?;
        }
        Ok(true)
    }

    /// Stores a git object. One that is stored twice does no harm.
    fn store(&self, kind: &str, object: &Value) -> Result<String> {
        Ok(self.send::<Object>(Method::POST, &self.url(&format!("git/{kind}")), Some(object))?.sha)
    }
}

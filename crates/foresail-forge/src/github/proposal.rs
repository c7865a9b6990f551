//! One branch and one pull request, made through the git data API.

use base64::Engine;
use http::Method;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::Connection;
use super::pulls::Pull;
use crate::Result;
use crate::error::Error;
use crate::pull_request::{Proposal, Proposed, is_signed, signed};
use crate::rest::encoded_path;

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

impl Connection {
    pub(super) fn open_proposal(&self, proposal: Proposal<'_>) -> Result<Proposed> {
        let is_pushed = self.push(proposal)?;
        let find = || Ok(self.open_from(&self.repository, proposal.branch)?.into_iter().next());
        let mut fields = json!({"title": proposal.title, "body": proposal.body, "base": proposal.base_branch});
        let (pull, is_new): (Pull, _) = match find()? {
            Some(Pull { number, .. }) => {
                (self.rest.send(Method::PATCH, &self.rest.url(&format!("pulls/{number}")), Some(&fields))?, false)
            }
            None => {
                fields["head"] = proposal.branch.into();
                (self.rest.create("pulls", &fields, find)?, true)
            }
        };
        Ok(Proposed { number: pull.number, url: pull.html_url, is_new, is_pushed })
    }

    fn push(&self, proposal: Proposal<'_>) -> Result<bool> {
        let name = format!("heads/{}", encoded_path(proposal.branch));
        let find = || self.rest.find::<Reference>(&format!("git/ref/{name}"));
        let commit = |sha: &str| self.rest.get::<Commit>(&format!("git/commits/{sha}"));
        let tip = find()?.map(|reference| commit(&reference.object.sha)).transpose()?;
        if tip.as_ref().is_some_and(|tip| !is_signed(&tip.message)) {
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
        let message = signed(proposal.message);
        let sha =
            self.store("commits", &json!({"message": message, "tree": tree, "parents": [proposal.base_commit]}))?;
        if tip.is_some() {
            let update = json!({"sha": sha, "force": true});
            self.rest.send::<IgnoredAny>(Method::PATCH, &self.rest.url(&format!("git/refs/{name}")), Some(&update))?;
        } else {
            self.rest.create(
                "git/refs",
                &json!({"ref": format!("refs/heads/{}", proposal.branch), "sha": sha}),
                find,
            )?;
        }
        Ok(true)
    }

    /// Stores a git object. One that is stored twice does no harm.
    fn store(&self, kind: &str, object: &Value) -> Result<String> {
        Ok(self.rest.send::<Object>(Method::POST, &self.rest.url(&format!("git/{kind}")), Some(object))?.sha)
    }
}

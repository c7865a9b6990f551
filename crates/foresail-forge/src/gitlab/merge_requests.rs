//! Finding merge requests.

use serde::Deserialize;

use super::Connection;
use crate::Result;
use crate::pull_request::PullRequest;
use crate::rest::encoded;

#[derive(Deserialize)]
pub(super) struct MergeRequest {
    pub(super) iid: u64,
    #[serde(default)]
    pub(super) web_url: String,
    /// None until GitLab has prepared a new one.
    sha: Option<String>,
    #[serde(default)]
    labels: Vec<String>,
    /// Lists leave it out.
    pub(super) diff_refs: Option<DiffRefs>,
    source_project_id: Option<u64>,
    target_project_id: Option<u64>,
}

/// The commits that name one version of a merge request's diff.
#[derive(Deserialize)]
pub(super) struct DiffRefs {
    pub(super) base_sha: Option<String>,
    pub(super) start_sha: Option<String>,
    pub(super) head_sha: Option<String>,
}

impl From<MergeRequest> for PullRequest {
    fn from(request: MergeRequest) -> Self {
        Self { number: request.iid, head: request.sha.unwrap_or_default(), labels: request.labels }
    }
}

impl Connection {
    pub(super) fn merge_request(&self, number: u64) -> Result<MergeRequest> {
        self.rest.get(&format!("merge_requests/{number}"))
    }

    /// The open merge request from a branch of the project itself. A fork's branch may have the same name.
    pub(super) fn open_from(&self, branch: &str) -> Result<Option<MergeRequest>> {
        let open = self
            .rest
            .list::<MergeRequest>(&format!("merge_requests?state=opened&source_branch={}", encoded(branch)))?;
        Ok(open.into_iter().find(|request| request.source_project_id == request.target_project_id))
    }
}

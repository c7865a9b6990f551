//! A project on GitLab, as far as it is known with no request.

use super::Connection;
use crate::client::Client;
use crate::error::Error;
use crate::forge::Forge;
use crate::rest::{Rest, encoded};
use crate::{Result, variable};

/// A note takes a million characters. Half leaves room for the marker, and for defusing every line.
const MAX_BODY: usize = 500_000;

pub(crate) struct GitLab {
    api_url: Option<String>,
    /// A number, or `group/name`.
    project: Option<String>,
    project_url: Option<String>,
    pub(super) token: Option<String>,
}

impl GitLab {
    pub(crate) fn from_env() -> Self {
        Self {
            api_url: variable("CI_API_V4_URL"),
            // A fork's pipeline runs in the fork, while its merge request is the target project's.
            project: variable("CI_MERGE_REQUEST_PROJECT_ID").or_else(|| variable("CI_PROJECT_ID")),
            project_url: variable("CI_PROJECT_URL"),
            token: variable("GITLAB_TOKEN"),
        }
    }
}

impl Forge for GitLab {
    fn body_limit(&self) -> usize {
        MAX_BODY
    }

    fn files_url(&self, commit: &str) -> Option<String> {
        Some(format!("{}/-/blob/{commit}", self.project_url.as_ref()?.trim_end_matches('/')))
    }

    fn connect(&self, http: reqwest::Client) -> Result<Client> {
        let api_url = self.api_url.as_ref().ok_or(Error::NoCredentials("CI_API_V4_URL"))?;
        let project = self.project.as_ref().ok_or(Error::NoCredentials("CI_PROJECT_ID"))?;
        let token = self.token.as_ref().ok_or(Error::NoCredentials("GITLAB_TOKEN"))?;
        let rest = Rest::new("GitLab", http, api_url, format!("projects/{}", encoded(project)), token)?;
        Ok(Client { api: Box::new(Connection { rest, login: Default::default() }) })
    }
}

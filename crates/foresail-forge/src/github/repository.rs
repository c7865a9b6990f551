//! A repository on GitHub, as far as it is known with no request.

use super::Connection;
use crate::actions::Host;
use crate::client::Client;
use crate::error::Error;
use crate::forge::Forge;
use crate::rest::Rest;
use crate::{Result, variable};

/// GitHub's 65,536, less room for a marker.
const MAX_BODY: usize = 65_536 - 512;

/// Which repository, where, and as whom.
#[derive(Clone)]
pub struct GitHub {
    server_url: String,
    api_url: String,
    repository: Option<String>,
    token: Option<String>,
}

impl GitHub {
    /// The repository `owner/name`, with its pages under `server_url` and the root of the REST API at `api_url`.
    pub fn new(server_url: &str, api_url: &str, repository: &str, token: &str) -> Self {
        Self {
            server_url: server_url.to_owned(),
            api_url: api_url.to_owned(),
            repository: Some(repository.to_owned()),
            token: Some(token.to_owned()),
        }
    }

    /// `GITHUB_REPOSITORY` on github.com, or wherever `GITHUB_API_URL` says, as `GITHUB_TOKEN` or else `GH_TOKEN`.
    pub fn from_env() -> Self {
        Self {
            server_url: variable("GITHUB_SERVER_URL").unwrap_or_else(|| "https://github.com".to_owned()),
            api_url: variable("GITHUB_API_URL").unwrap_or_else(|| "https://api.github.com".to_owned()),
            repository: variable("GITHUB_REPOSITORY"),
            token: variable("GITHUB_TOKEN").or_else(|| variable("GH_TOKEN")),
        }
    }

    pub(crate) fn into_host(self) -> Host {
        let run_url = variable("GITHUB_RUN_ID").and_then(|run| self.page(&format!("actions/runs/{run}")));
        Host { system: "GitHub Actions", run_url, token: variable("GITHUB_TOKEN"), forge: Box::new(self) }
    }

    /// The address of a page under the repository's own.
    fn page(&self, path: &str) -> Option<String> {
        Some(format!("{}/{}/{path}", self.server_url.trim_end_matches('/'), self.repository.as_ref()?))
    }
}

impl Forge for GitHub {
    fn body_limit(&self) -> usize {
        MAX_BODY
    }

    fn files_url(&self, commit: &str) -> Option<String> {
        self.page(&format!("blob/{commit}"))
    }

    fn connect(&self, http: reqwest::Client) -> Result<Client> {
        let repository = self.repository.as_ref().ok_or(Error::NoCredentials("GITHUB_REPOSITORY"))?;
        let token = self.token.as_ref().ok_or(Error::NoCredentials("GITHUB_TOKEN"))?;
        let rest = Rest::new("GitHub", http, &self.api_url, format!("repos/{repository}"), token)?;
        Ok(Client { api: Box::new(Connection { rest, repository: repository.clone(), login: Default::default() }) })
    }
}

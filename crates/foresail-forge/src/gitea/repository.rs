//! A repository on Gitea or Forgejo, as far as it is known with no request.

use super::Connection;
use crate::actions::Host;
use crate::client::Client;
use crate::error::Error;
use crate::forge::Forge;
use crate::rest::Rest;
use crate::{Result, variable};

/// Gitea has no limit of its own, but renders a comment anew for each visit of the page.
const MAX_BODY: usize = 256 << 10;

pub(crate) struct Gitea {
    server_url: Option<String>,
    repository: Option<String>,
    token: Option<String>,
}

impl Gitea {
    /// Their runners set GitHub's variables.
    pub(crate) fn from_env() -> Self {
        Self {
            server_url: variable("GITHUB_SERVER_URL").map(|url| url.trim_end_matches('/').to_owned()),
            repository: variable("GITHUB_REPOSITORY"),
            token: ["GITHUB_TOKEN", "GITEA_TOKEN", "FORGEJO_TOKEN"].into_iter().find_map(variable),
        }
    }

    pub(crate) fn into_host(self) -> Host {
        let run_url = variable("GITHUB_RUN_NUMBER").and_then(|run| self.page(&format!("actions/runs/{run}")));
        Host { system: "Gitea Actions", run_url, token: self.token.clone(), forge: Box::new(self) }
    }

    fn page(&self, path: &str) -> Option<String> {
        Some(format!("{}/{}/{path}", self.server_url.as_ref()?, self.repository.as_ref()?))
    }
}

impl Forge for Gitea {
    fn body_limit(&self) -> usize {
        MAX_BODY
    }

    fn files_url(&self, commit: &str) -> Option<String> {
        self.page(&format!("src/commit/{commit}"))
    }

    fn connect(&self, http: reqwest::Client) -> Result<Client> {
        let api_url = variable("GITHUB_API_URL").or_else(|| Some(format!("{}/api/v1", self.server_url.as_ref()?)));
        let api_url = api_url.ok_or(Error::NoCredentials("GITHUB_SERVER_URL"))?;
        let repository = self.repository.as_ref().ok_or(Error::NoCredentials("GITHUB_REPOSITORY"))?;
        let token = self.token.as_ref().ok_or(Error::NoCredentials("GITHUB_TOKEN"))?;
        let rest = Rest::new("Gitea", http, &api_url, format!("repos/{repository}"), token)?;
        Ok(Client { api: Box::new(Connection { rest, repository: repository.clone(), login: Default::default() }) })
    }
}

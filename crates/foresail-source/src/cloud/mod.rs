//! Logins with the identity that a cloud gives a workload, as its environment and token files tell it.
//!
//! A manifest says only whose login it wants. Where that is asked for is fixed, or comes from the environment, and it
//! goes only to hosts that the cloud itself runs. No metadata service is asked unless a variable names it.

pub(crate) mod aws;
pub(crate) mod azure;
pub(crate) mod gcp;
mod github;
mod jwt;

use std::sync::Arc;
use std::time::Duration;

use foresail_flux::fetch::{Access, Provider};
use object_store::aws::AwsCredential;
use serde_json::Value;
use url::Url;

use crate::credentials::{Credential, Login, may_see_own};
use crate::expiring::Expiring;
use crate::net::{self, Call, Network};
use crate::{Environment, Options, Policy, Result, failed};

/// For an answer that doesn't say how long it holds.
const SHORT_LIFETIME: Duration = Duration::from_mins(5);

pub(crate) struct Identities {
    environment: Environment,
    /// The policy is for what manifests name, and a token service is the user's own.
    network: Network,
    tokens: Expiring<String>,
    aws: Expiring<Arc<AwsCredential>>,
}

impl Identities {
    pub(crate) fn new(options: &Options) -> Self {
        let policy = Policy { allowed_hosts: None, allow_link_local: true, ..options.policy.clone() };
        Self {
            environment: options.environment.clone(),
            network: Network::new(Arc::new(Options { policy, ..options.clone() })),
            tokens: Expiring::default(),
            aws: Expiring::default(),
        }
    }

    /// None if the environment has no identity, or the registry is not that cloud's.
    pub(crate) fn for_registry(
        &self,
        network: &Network,
        registry: &Login,
        access: &Access,
    ) -> Result<Option<Credential>> {
        let Some(host) = trusted_host(&registry.server, access) else { return Ok(None) };
        let credential = match access.provider {
            Provider::Aws => aws::registry_login(self, host),
            Provider::Azure => azure::registry_login(self, network, registry, host),
            Provider::Gcp => gcp::registry_login(self, host),
            Provider::Generic | Provider::GitHub => Ok(None),
        };
        credential.map_err(|error| error.within(&format!("logging in to {host}")))
    }

    /// The same for a git server.
    pub(crate) fn for_git(&self, network: &Network, server: &Login, access: &Access) -> Result<Option<Credential>> {
        match (access.provider, trusted_host(&server.server, access)) {
            (Provider::GitHub, _) => github::app_login(self, network, server, access.secret.as_ref()),
            (Provider::Azure, Some(host)) => azure::git_login(self, host),
            _ => Ok(None),
        }
    }

    fn post_form(&self, url: &str, fields: &[(&str, &str)]) -> Result<net::Reply> {
        let url = net::parse_url(url)?;
        let login = Login::anonymous(&url);
        self.network.send(&Call { is_signed: true, ..Call::form(url, &login, fields) })
    }
}

/// The host of `url`, if a cloud's token for that host would reach nobody else.
pub(crate) fn trusted_host<'u>(url: &'u Url, access: &Access) -> Option<&'u str> {
    url.host_str().filter(|_| url.scheme() == "https" && url.port().is_none() && may_see_own(url, access))
}

/// Whether all of `host` fits a pattern of this crate's.
fn is_host(pattern: &str, host: &str) -> bool {
    foresail_compat::Regex::new(&format!("^(?:{pattern})$")).is_ok_and(|pattern| pattern.is_match(host))
}

/// The kubelet replaces a token's file before it runs out, so it is read anew each time.
fn read_token(file: &str) -> Result<String> {
    let token = std::fs::read_to_string(file).map_err(|error| failed(format!("can't read `{file}`: {error}")))?;
    Ok(token.trim().to_owned())
}

pub(crate) fn required<'j>(answer: &'j Value, field: &str) -> Result<&'j str> {
    answer[field].as_str().filter(|text| !text.is_empty()).ok_or_else(|| failed(format!("`{field}` is missing")))
}

/// The token of an answer in OAuth's form, and how long it lasts.
fn access_token(reply: net::Reply) -> Result<(String, Duration)> {
    let answer = reply.json()?;
    let lifetime = answer["expires_in"].as_u64().map_or(SHORT_LIFETIME, Duration::from_secs);
    Ok((required(&answer, "access_token")?.to_owned(), lifetime))
}

/// How long it is until a time in RFC 3339.
fn until(time: Option<&str>) -> Duration {
    let end = time.and_then(|time| time.parse::<jiff::Timestamp>().ok());
    end.map_or(SHORT_LIFETIME, |end| end.duration_since(jiff::Timestamp::now()).try_into().unwrap_or_default())
}

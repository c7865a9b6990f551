//! Requests, with retries and paging.
//!
//! octocrab sends them, and reads errors and pages. The replies are read into structs of our own: its models require
//! fields that GitHub leaves out, such as the author of a comment whose account is deleted.

use std::sync::OnceLock;
use std::time::{Duration, SystemTime};

use http::{HeaderMap, Method};
use octocrab::{FromResponse, GitHubError, Octocrab, Page};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use crate::Result;
use crate::error::Error;
use crate::retry::{self, Failure, Setback};

const TIMEOUT: Duration = Duration::from_secs(60);
/// More than any list of a pull request has, at 100 items each.
const MAX_PAGES: usize = 200;
/// How much of a refusal is quoted.
const MAX_MESSAGE: usize = 500;
/// Who `GITHUB_TOKEN` is.
const ACTIONS_LOGIN: &str = "github-actions[bot]";

/// One repository's REST API.
pub(super) struct Rest {
    octocrab: Octocrab,
    runtime: &'static Runtime,
    api_url: String,
    pub repository: String,
    login: OnceLock<String>,
}

impl Rest {
    pub(super) fn new(http: reqwest::Client, api_url: &str, repository: &str, token: &str) -> Result<Self> {
        let api_url = api_url.trim_end_matches('/').to_owned();
        let unusable = |cause: &dyn std::error::Error| {
            Error::Setup(format!("can't use the API at `{api_url}`: {}", causes(cause)))
        };
        let runtime = foresail_runtime::runtime().map_err(|error| unusable(&error))?;
        // Only the origin, or octocrab would put Enterprise's `/api/v3` before the path of GraphQL too.
        let origin = url::Url::parse(&api_url).map_err(|error| unusable(&error))?.origin().ascii_serialization();
        let octocrab = {
            let _inside = runtime.enter();
            let builder = Octocrab::builder().personal_token(token.trim().to_owned()).base_uri(origin);
            builder.and_then(|builder| builder.build_with_reqwest(http)).map_err(|error| unusable(&error))?
        };
        Ok(Self { octocrab, runtime, api_url, repository: repository.to_owned(), login: OnceLock::new() })
    }

    /// The address of `path` under the repository.
    pub(super) fn url(&self, path: &str) -> String {
        format!("{}/repos/{}/{path}", self.api_url, self.repository)
    }

    pub(super) fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        self.send(Method::GET, &self.url(path), None)
    }

    /// A request that does no harm if it arrives twice.
    pub(super) fn send<T: DeserializeOwned>(&self, method: Method, url: &str, body: Option<&Value>) -> Result<T> {
        retry::retrying(&self.label(&method, url), || self.attempt(&method, url, body))
    }

    /// A `POST` that must not arrive twice. After an uncertain failure, `find` looks whether it did arrive.
    pub(super) fn create<T: DeserializeOwned>(
        &self,
        path: &str,
        body: &Value,
        find: impl Fn() -> Result<Option<T>>,
    ) -> Result<T> {
        let url = self.url(path);
        retry::creating(&self.label(&Method::POST, &url), || self.attempt(&Method::POST, &url, Some(body)), find)
    }

    /// Every page of a list.
    pub(super) fn list<T: DeserializeOwned>(&self, path: &str) -> Result<Vec<T>> {
        let mut url = self.url(&format!("{path}{}per_page=100", if path.contains('?') { '&' } else { '?' }));
        let mut items = Vec::new();
        for _ in 0..MAX_PAGES {
            let page: Page<T> =
                retry::retrying(&self.label(&Method::GET, &url), || self.attempt(&Method::GET, &url, None))?;
            items.extend(page.items);
            // Only the query is followed, so that the token goes nowhere but to the API that was named.
            let Some(query) = page.next.as_ref().and_then(http::Uri::query) else { return Ok(items) };
            url = format!("{}?{query}", url.split('?').next().unwrap_or_default());
        }
        Err(Error::Unavailable {
            request: self.label(&Method::GET, &url),
            cause: format!("it has more than {MAX_PAGES} pages"),
        })
    }

    /// The name under which the token writes.
    pub(super) fn own_login(&self) -> Result<&str> {
        if let Some(login) = self.login.get() {
            return Ok(login);
        }
        let ask =
            |method, url: String, body: Option<Value>, pointer| match self.send::<Value>(method, &url, body.as_ref()) {
                Ok(reply) => Ok(reply.pointer(pointer).and_then(Value::as_str).map(str::to_owned)),
                Err(Error::Forbidden { .. } | Error::Refused { .. }) => Ok(None),
                Err(error) => Err(error),
            };
        // An App's token, as `GITHUB_TOKEN` is, may ask only through GraphQL, which Enterprise keeps beside `/api/v3`.
        let graphql = format!("{}/graphql", self.api_url.trim_end_matches("/v3"));
        let login = match ask(Method::GET, format!("{}/user", self.api_url), None, "/login")? {
            Some(login) => Some(login),
            None => {
                ask(Method::POST, graphql, Some(json!({"query": "query { viewer { login } }"})), "/data/viewer/login")?
            }
        };
        Ok(self.login.get_or_init(|| login.unwrap_or_else(|| ACTIONS_LOGIN.to_owned())))
    }

    fn attempt<T: FromResponse>(
        &self,
        method: &Method,
        url: &str,
        body: Option<&Value>,
    ) -> std::result::Result<T, Failure> {
        let builder = http::Request::builder()
            .method(method)
            .uri(url)
            .header(http::header::ACCEPT, "application/vnd.github+json");
        let request = self.octocrab.build_request(builder, body);
        let request = request
            .map_err(|error| Failure::Final(Error::Setup(format!("can't ask for `{url}`: {}", causes(&error)))))?;
        let exchange = async {
            let response = self.octocrab.execute(request).await?;
            T::from_response(octocrab::map_github_error(response).await?).await
        };
        let outcome = self.runtime.block_on(async { tokio::time::timeout(TIMEOUT, exchange).await });
        let outcome = outcome.map_err(|_| Failure::Transient(Setback::Uncertain, "it timed out".to_owned()))?;
        let request = self.label(method, url);
        outcome.map_err(|error| match error {
            octocrab::Error::GitHub { source, .. } => refusal(request, &source),
            octocrab::Error::Json { .. } | octocrab::Error::Serde { .. } => {
                let cause = format!("the reply is not GitHub's: {}", causes(&error));
                Failure::Final(Error::Unavailable { request, cause })
            }
            _ => Failure::Transient(Setback::Uncertain, causes(&error)),
        })
    }

    fn label(&self, method: &Method, url: &str) -> String {
        format!("{method} {}", url.trim_start_matches(&self.api_url).split('?').next().unwrap_or_default())
    }
}

fn refusal(request: String, reply: &GitHubError) -> Failure {
    let status = reply.status_code.as_u16();
    let message = explanation(reply);
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
    match Setback::of_reply(status, reply.headers.as_ref().unwrap_or(&HeaderMap::new()), &message, now) {
        Some(setback) => Failure::Transient(setback, format!("GitHub answered {status}: {message}")),
        None if status == 403 => Failure::Final(Error::Forbidden { request, message }),
        None => Failure::Final(Error::Refused { forge: "GitHub", request, status, message }),
    }
}

/// The message of an error reply, with its details.
fn explanation(reply: &GitHubError) -> String {
    // A proxy answers with a page of HTML, all of which octocrab takes for the message.
    let message = reply.message.lines().next().unwrap_or_default();
    let message = &message[..message.floor_char_boundary(MAX_MESSAGE)];
    let details = reply.errors.iter().flatten().filter_map(|error| error.as_str().or(error["message"].as_str()));
    std::iter::once(message).chain(details).collect::<Vec<_>>().join("; ")
}

/// The innermost cause. octocrab's own text adds a backtrace.
fn causes(error: &dyn std::error::Error) -> String {
    let innermost = std::iter::successors(error.source(), |error| error.source()).last();
    innermost.map_or_else(|| error.to_string(), ToString::to_string).lines().next().unwrap_or_default().to_owned()
}

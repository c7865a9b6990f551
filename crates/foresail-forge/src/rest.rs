//! Requests, with retries and paging.
//!
//! All three forges take a bearer token, speak JSON and page by `Link`, so octocrab sends the requests of each, and
//! reads errors and pages. The replies are read into structs of our own: its models require fields that GitHub leaves
//! out, such as the author of a comment whose account is deleted.

use std::time::{Duration, SystemTime};

use bytes::Bytes;
use http::{HeaderMap, Method};
use http_body_util::BodyExt;
use http_body_util::combinators::BoxBody;
use octocrab::{FromResponse, GitHubError, Octocrab, Page};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;
use tokio::runtime::Runtime;

use crate::Result;
use crate::api::HasArrived;
use crate::error::Error;
use crate::retry::{self, Failure, Setback};

type Response = http::Response<BoxBody<Bytes, octocrab::Error>>;

const TIMEOUT: Duration = Duration::from_secs(60);
/// More than any list of a pull request has, at 100 items each.
const MAX_PAGES: usize = 200;
/// How much of a refusal is quoted.
const MAX_MESSAGE: usize = 500;

/// One repository's REST API.
pub(crate) struct Rest {
    forge: &'static str,
    octocrab: Octocrab,
    runtime: &'static Runtime,
    pub api_url: String,
    /// The repository's path under `api_url`.
    repository_path: String,
}

/// One part of a path, or a value in a query.
pub(crate) fn encoded(text: &str) -> String {
    url::form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>().replace('+', "%20")
}

/// A path whose slashes stay.
pub(crate) fn encoded_path(path: &str) -> String {
    path.split('/').map(encoded).collect::<Vec<_>>().join("/")
}

impl Rest {
    pub(crate) fn new(
        forge: &'static str,
        http: reqwest::Client,
        api_url: &str,
        repository_path: String,
        token: &str,
    ) -> Result<Self> {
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
        Ok(Self { forge, octocrab, runtime, api_url, repository_path })
    }

    /// The address of `path` under the repository.
    pub(crate) fn url(&self, path: &str) -> String {
        format!("{}/{}/{path}", self.api_url, self.repository_path)
    }

    pub(crate) fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        self.send(Method::GET, &self.url(path), None)
    }

    /// None if there is no such thing.
    pub(crate) fn find<T: DeserializeOwned>(&self, path: &str) -> Result<Option<T>> {
        match self.get(path) {
            Err(error) if error.has_status(404) => Ok(None),
            found => found.map(Some),
        }
    }

    /// Replaces the text of a comment. False if it is gone.
    pub(crate) fn edit(&self, method: Method, path: &str, body: &Value) -> Result<bool> {
        match self.send::<IgnoredAny>(method, &self.url(path), Some(body)) {
            Err(error) if error.has_status(404) => Ok(false),
            result => result.map(|_| true),
        }
    }

    /// A request that does no harm if it arrives twice, and whose reply is no JSON.
    pub(crate) fn text(&self, method: Method, path: &str) -> Result<String> {
        let url = self.url(path);
        // A diff has the bytes of its files, whatever their encoding.
        let read =
            async |response: Response| Ok(String::from_utf8_lossy(&response.collect().await?.to_bytes()).into_owned());
        retry::retrying(&self.label(&method, &url), || self.exchange(&method, &url, None, read))
    }

    /// A request that does no harm if it arrives twice.
    pub(crate) fn send<T: DeserializeOwned>(&self, method: Method, url: &str, body: Option<&Value>) -> Result<T> {
        retry::retrying(&self.label(&method, url), || self.attempt(&method, url, body))
    }

    /// A `POST` that must not arrive twice. After an uncertain failure, `find` looks whether it did arrive.
    pub(crate) fn create<T: DeserializeOwned>(
        &self,
        path: &str,
        body: &Value,
        find: impl Fn() -> Result<Option<T>>,
    ) -> Result<T> {
        let url = self.url(path);
        retry::creating(&self.label(&Method::POST, &url), || self.attempt(&Method::POST, &url, Some(body)), find)
    }

    /// As [`Rest::create`], where the reply is of no use.
    pub(crate) fn post_once(&self, path: &str, body: &Value, has_arrived: HasArrived<'_>) -> Result<()> {
        self.create(path, body, || Ok(has_arrived()?.then_some(IgnoredAny))).map(drop)
    }

    /// Every page of a list.
    pub(crate) fn list<T: DeserializeOwned>(&self, path: &str) -> Result<Vec<T>> {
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
        Err(self.endless(&url))
    }

    /// Every page of a list whose replies don't link to the next.
    pub(crate) fn list_by_number<T: DeserializeOwned>(&self, path: &str) -> Result<Vec<T>> {
        let mut items = Vec::new();
        for number in 1..=MAX_PAGES {
            let separator = if path.contains('?') { '&' } else { '?' };
            let page: Vec<T> = self.get(&format!("{path}{separator}limit=50&page={number}"))?;
            // A server may have smaller pages than were asked for, so only an empty one is the last.
            if page.is_empty() {
                return Ok(items);
            }
            items.extend(page);
        }
        Err(self.endless(&self.url(path)))
    }

    fn endless(&self, url: &str) -> Error {
        let cause = format!("it has more than {MAX_PAGES} pages");
        Error::Unavailable { request: self.label(&Method::GET, url), cause }
    }

    fn attempt<T: FromResponse>(
        &self,
        method: &Method,
        url: &str,
        body: Option<&Value>,
    ) -> std::result::Result<T, Failure> {
        self.exchange(method, url, body, async |response| T::from_response(response).await)
    }

    fn exchange<T>(
        &self,
        method: &Method,
        url: &str,
        body: Option<&Value>,
        read: impl AsyncFnOnce(Response) -> octocrab::Result<T>,
    ) -> std::result::Result<T, Failure> {
        let builder = http::Request::builder().method(method).uri(url).header(http::header::ACCEPT, "application/json");
        let request = self.octocrab.build_request(builder, body);
        let request = request
            .map_err(|error| Failure::Final(Error::Setup(format!("can't ask for `{url}`: {}", causes(&error)))))?;
        let exchange = async {
            let response = self.octocrab.execute(request).await?;
            read(octocrab::map_github_error(response).await?).await
        };
        let outcome = self.runtime.block_on(async { tokio::time::timeout(TIMEOUT, exchange).await });
        let outcome = outcome.map_err(|_| Failure::Transient(Setback::Uncertain, "it timed out".to_owned()))?;
        let request = self.label(method, url);
        outcome.map_err(|error| match error {
            octocrab::Error::GitHub { source, .. } => refusal(self.forge, request, &source),
            octocrab::Error::Json { .. } | octocrab::Error::Serde { .. } => {
                let cause = format!("the reply is not {}'s: {}", self.forge, causes(&error));
                Failure::Final(Error::Unavailable { request, cause })
            }
            _ => Failure::Transient(Setback::Uncertain, causes(&error)),
        })
    }

    fn label(&self, method: &Method, url: &str) -> String {
        format!("{method} {}", url.trim_start_matches(&self.api_url).split('?').next().unwrap_or_default())
    }
}

fn refusal(forge: &'static str, request: String, reply: &GitHubError) -> Failure {
    let status = reply.status_code.as_u16();
    let message = explanation(reply);
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
    match Setback::of_reply(status, reply.headers.as_ref().unwrap_or(&HeaderMap::new()), &message, now) {
        Some(setback) => Failure::Transient(setback, format!("{forge} answered {status}: {message}")),
        None if status == 403 => Failure::Final(Error::Forbidden { request, message }),
        None => Failure::Final(Error::Refused { forge, request, status, message }),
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

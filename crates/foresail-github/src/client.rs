//! Requests, with retries and paging.

use std::sync::OnceLock;
use std::time::{Duration, SystemTime};

use http::{HeaderMap, Method};
use octocrab::Octocrab;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use crate::retry::Setback;
use crate::{Error, Result};

const TIMEOUT: Duration = Duration::from_secs(60);
/// More than any list of a pull request has, at 100 items each.
const MAX_PAGES: usize = 200;
/// Who `GITHUB_TOKEN` is.
const ACTIONS_LOGIN: &str = "github-actions[bot]";

/// Which repository, where, and as whom.
#[derive(Clone)]
pub struct Connection {
    api_url: String,
    repository: String,
    token: String,
}

impl Connection {
    /// `api_url` is the root of the REST API, and `repository` is `owner/name`.
    pub fn new(api_url: &str, repository: &str, token: &str) -> Self {
        Self { api_url: api_url.to_owned(), repository: repository.to_owned(), token: token.to_owned() }
    }

    /// `GITHUB_REPOSITORY` on github.com, or wherever `GITHUB_API_URL` says, as `GITHUB_TOKEN` or else `GH_TOKEN`.
    pub fn from_env() -> Result<Self> {
        let variable = crate::actions::variable;
        let missing = |name: &str| Error::Setup(format!("`{name}` is not set"));
        Ok(Self {
            api_url: variable("GITHUB_API_URL").unwrap_or_else(|| "https://api.github.com".to_owned()),
            repository: variable("GITHUB_REPOSITORY").ok_or_else(|| missing("GITHUB_REPOSITORY"))?,
            token: variable("GITHUB_TOKEN").or_else(|| variable("GH_TOKEN")).ok_or_else(|| missing("GITHUB_TOKEN"))?,
        })
    }
}

/// One repository's API.
pub struct GitHub {
    octocrab: Octocrab,
    runtime: Runtime,
    api_url: String,
    pub(crate) repository: String,
    login: OnceLock<String>,
}

struct Reply {
    headers: HeaderMap,
    body: String,
}

enum Failure {
    Passing(Setback, String),
    Final(Error),
}

impl GitHub {
    /// A client that sends with `http`, and so has its proxies and certificate authorities.
    pub fn new(http: reqwest::Client, connection: Connection) -> Result<Self> {
        let api_url = connection.api_url.trim_end_matches('/').to_owned();
        let unusable = |cause: &dyn std::error::Error| {
            Error::Setup(format!("can't use the API at `{api_url}`: {}", causes(cause)))
        };
        let runtime =
            tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(|error| unusable(&error))?;
        // Only the origin, or octocrab would put Enterprise's `/api/v3` before the path of GraphQL too.
        let origin = url::Url::parse(&api_url).map_err(|error| unusable(&error))?.origin().ascii_serialization();
        let octocrab = {
            let _inside = runtime.enter();
            let builder = Octocrab::builder().personal_token(connection.token.trim().to_owned()).base_uri(origin);
            builder.and_then(|builder| builder.build_with_reqwest(http)).map_err(|error| unusable(&error))?
        };
        Ok(Self { octocrab, runtime, api_url, repository: connection.repository, login: OnceLock::new() })
    }

    /// The address of `path` under the repository.
    pub(crate) fn url(&self, path: &str) -> String {
        format!("{}/repos/{}/{path}", self.api_url, self.repository)
    }

    pub(crate) fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        self.send(Method::GET, &self.url(path), None)
    }

    /// A request that does no harm if it arrives twice.
    pub(crate) fn send<T: DeserializeOwned>(&self, method: Method, url: &str, body: Option<&Value>) -> Result<T> {
        self.persist(&method, url, || self.parse(&method, url, self.attempt(&method, url, body)?))
    }

    /// A `POST` that must not arrive twice. After an uncertain failure, `find` looks whether it did arrive.
    pub(crate) fn create<T: DeserializeOwned>(
        &self,
        path: &str,
        body: &Value,
        find: impl Fn() -> Result<Option<T>>,
    ) -> Result<T> {
        let (url, mut may_exist) = (self.url(path), false);
        self.persist(&Method::POST, &url, || {
            if may_exist && let Some(found) = find().map_err(Failure::Final)? {
                return Ok(found);
            }
            let result =
                self.attempt(&Method::POST, &url, Some(body)).and_then(|reply| self.parse(&Method::POST, &url, reply));
            may_exist |= matches!(result, Err(Failure::Passing(Setback::Uncertain, _)));
            result
        })
    }

    /// Every page of a list.
    pub(crate) fn list<T: DeserializeOwned>(&self, path: &str) -> Result<Vec<T>> {
        let mut url = self.url(&format!("{path}{}per_page=100", if path.contains('?') { '&' } else { '?' }));
        let mut items = Vec::new();
        for _ in 0..MAX_PAGES {
            let (next, page): (_, Vec<T>) = self.persist(&Method::GET, &url, || {
                let reply = self.attempt(&Method::GET, &url, None)?;
                Ok((next_query(&reply.headers), self.parse(&Method::GET, &url, reply)?))
            })?;
            items.extend(page);
            // Only the query is followed, so that the token goes nowhere but to the API that was named.
            let Some(query) = next else { return Ok(items) };
            url = format!("{}?{query}", url.split('?').next().unwrap_or_default());
        }
        Err(Error::Unavailable {
            request: self.label(&Method::GET, &url),
            cause: format!("it has more than {MAX_PAGES} pages"),
        })
    }

    /// The name under which the token writes.
    pub(crate) fn login(&self) -> Result<&str> {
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

    fn persist<T>(
        &self,
        method: &Method,
        url: &str,
        mut attempt: impl FnMut() -> std::result::Result<T, Failure>,
    ) -> Result<T> {
        let mut attempts = 0;
        loop {
            attempts += 1;
            match attempt() {
                Ok(value) => return Ok(value),
                Err(Failure::Final(error)) => return Err(error),
                Err(Failure::Passing(setback, cause)) => match setback.wait(attempts) {
                    Some(wait) => std::thread::sleep(wait),
                    None => return Err(Error::Unavailable { request: self.label(method, url), cause }),
                },
            }
        }
    }

    fn attempt(&self, method: &Method, url: &str, body: Option<&Value>) -> std::result::Result<Reply, Failure> {
        let builder = http::Request::builder()
            .method(method)
            .uri(url)
            .header(http::header::ACCEPT, "application/vnd.github+json");
        let request = self.octocrab.build_request(builder, body);
        let request = request
            .map_err(|error| Failure::Final(Error::Setup(format!("can't ask for `{url}`: {}", causes(&error)))))?;
        let exchange = async {
            let response = self.octocrab.execute(request).await?;
            let (status, headers) = (response.status().as_u16(), response.headers().clone());
            Ok::<_, octocrab::Error>((status, Reply { headers, body: self.octocrab.body_to_string(response).await? }))
        };
        let uncertain = |cause: String| Failure::Passing(Setback::Uncertain, cause);
        let outcome = self.runtime.block_on(async { tokio::time::timeout(TIMEOUT, exchange).await });
        let (status, reply) =
            outcome.map_err(|_| uncertain("it timed out".to_owned()))?.map_err(|error| uncertain(causes(&error)))?;
        if (200..300).contains(&status) {
            return Ok(reply);
        }
        let (request, message) = (self.label(method, url), explanation(&reply.body));
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        Err(match Setback::of_reply(status, &reply.headers, &message, now) {
            Some(setback) => Failure::Passing(setback, format!("GitHub answered {status}: {message}")),
            None if status == 403 => Failure::Final(Error::Forbidden { request, message }),
            None => Failure::Final(Error::Refused { request, status, message }),
        })
    }

    fn parse<T: DeserializeOwned>(&self, method: &Method, url: &str, reply: Reply) -> std::result::Result<T, Failure> {
        let unreadable = |error| Error::Unavailable {
            request: self.label(method, url),
            cause: format!("the reply is not GitHub's: {error}"),
        };
        serde_json::from_str(&reply.body).map_err(|error| Failure::Final(unreadable(error)))
    }

    fn label(&self, method: &Method, url: &str) -> String {
        format!("{method} {}", url.trim_start_matches(&self.api_url).split('?').next().unwrap_or_default())
    }
}

fn next_query(headers: &HeaderMap) -> Option<String> {
    let next = headers.get(http::header::LINK)?.to_str().ok()?.split(',').find(|link| link.contains("rel=\"next\""))?;
    Some(next.split_once('>')?.0.split_once('?')?.1.to_owned())
}

/// The message of an error reply, with its details.
fn explanation(body: &str) -> String {
    let reply: Value = serde_json::from_str(body).unwrap_or_default();
    let details = reply["errors"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|error| error.as_str().or(error["message"].as_str()));
    std::iter::once(reply["message"].as_str().unwrap_or("no message")).chain(details).collect::<Vec<_>>().join("; ")
}

/// The innermost cause. octocrab's own text adds a backtrace.
fn causes(error: &dyn std::error::Error) -> String {
    let innermost = std::iter::successors(error.source(), |error| error.source()).last();
    innermost.map_or_else(|| error.to_string(), ToString::to_string).lines().next().unwrap_or_default().to_owned()
}

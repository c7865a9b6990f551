//! A GitHub Enterprise server with the one repository `team/fleet`, which is the sandbox's folder of that name.
//!
//! Every request and reply is held to GitHub's OpenAPI description. The limits that it leaves out are added here.

mod api;
mod openapi;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::json;

use super::Sandbox;
use super::server::{Request, Response, Server};

pub(crate) const REPOSITORY: &str = "team/fleet";
pub(crate) const TOKEN: &str = "test-token";
/// Who the token is.
pub(crate) const LOGIN: &str = "fleet-app[bot]";

pub(crate) struct GitHub {
    server: Server,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
pub(crate) struct State {
    pub(crate) pulls: Vec<Pull>,
    pub(crate) comments: Vec<Comment>,
    pub(crate) review_comments: Vec<Comment>,
    /// Whether writes are refused, as they are for a fork.
    pub(crate) is_read_only: bool,
    /// Each is used once, for the next request that it matches.
    pub(crate) faults: Vec<Fault>,
    /// `METHOD path` of each request to the API.
    pub(crate) requests: Vec<String>,
    violations: Vec<String>,
    git: PathBuf,
}

/// Pull requests are numbered from 1, in order.
#[derive(Debug, Clone, Default)]
pub(crate) struct Pull {
    pub(crate) head_repository: String,
    pub(crate) branch: String,
    pub(crate) title: String,
    pub(crate) body: String,
    pub(crate) labels: Vec<String>,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Comment {
    pub(crate) author: String,
    pub(crate) body: String,
    /// `path:line SIDE`, for a review comment.
    pub(crate) place: String,
}

pub(crate) struct Fault {
    pub(crate) method: &'static str,
    /// How the path ends.
    pub(crate) path: &'static str,
    pub(crate) response: Response,
    /// Whether the request has its effect all the same.
    pub(crate) is_carried_out: bool,
}

impl GitHub {
    pub(crate) fn start(sandbox: &Sandbox) -> Self {
        let state = Arc::new(Mutex::new(State { git: sandbox.path(REPOSITORY), ..State::default() }));
        let (shared, root) = (state.clone(), sandbox.path(""));
        let server = Server::start(move |request| match request.path.starts_with("/api/") {
            true => shared.lock().unwrap().answer(request),
            false => super::git::backend(&root, request, request.header("git-protocol")),
        });
        Self { server, state }
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
    }

    /// The repository's address, for git.
    pub(crate) fn origin(&self) -> String {
        format!("{}/{REPOSITORY}", self.server.url())
    }

    /// The variables that point foresail here.
    pub(crate) fn environment(&self) -> [(&'static str, String); 4] {
        [
            ("GITHUB_API_URL", format!("{}/api/v3", self.server.url())),
            ("GITHUB_SERVER_URL", self.server.url()),
            ("GITHUB_REPOSITORY", REPOSITORY.to_owned()),
            ("GITHUB_TOKEN", TOKEN.to_owned()),
        ]
    }
}

impl Drop for GitHub {
    fn drop(&mut self) {
        let violations = std::mem::take(&mut self.state().violations);
        assert!(violations.is_empty() || std::thread::panicking(), "against GitHub's description: {violations:#?}");
    }
}

impl State {
    fn answer(&mut self, request: &Request) -> Response {
        let line = format!("{} {}", request.method, request.path);
        self.requests.push(line.clone());
        let fault =
            self.faults.iter().position(|fault| fault.method == request.method && request.path.ends_with(fault.path));
        let fault = fault.map(|at| self.faults.remove(at));
        let mut carry_out = || {
            catch_unwind(AssertUnwindSafe(|| self.authorized(request))).unwrap_or_else(|panic| {
                self.violations.push(format!("{line}: {:?}", panic.downcast_ref::<String>()));
                refusal(400, "The stand-in refuses this")
            })
        };
        match fault {
            Some(fault) => {
                fault.is_carried_out.then(carry_out);
                fault.response
            }
            None => carry_out(),
        }
    }

    fn authorized(&mut self, request: &Request) -> Response {
        match (request.method.as_str(), request.path.as_str()) {
            _ if request.header("authorization") != Some(&format!("Bearer {TOKEN}")) => refusal(401, "Bad credentials"),
            ("POST", "/api/graphql") => Response::ok(json!({"data": {"viewer": {"login": LOGIN}}}).to_string()),
            ("GET", "/api/v3/user") => refusal(403, "Resource not accessible by integration"),
            ("POST" | "PATCH", _) if self.is_read_only => refusal(403, "Resource not accessible by integration"),
            (_, path) => self.rest(request, path.strip_prefix(&format!("/api/v3/repos/{REPOSITORY}/")).unwrap()),
        }
    }
}

pub(crate) fn refusal(status: u16, message: &str) -> Response {
    Response { status, ..Response::ok(json!({"message": message}).to_string()) }
}

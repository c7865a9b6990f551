//! A GitLab server whose project 7 is the sandbox's folder `team/fleet`.
//!
//! Every request and reply is held to GitLab's description of its API. Paging, the rules for a note's line, and quick
//! actions are as its manual has them.

mod api;
mod description;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde_json::{Value, json};

use self::description::Operation;
use super::Sandbox;
use super::github::{Comment, REPOSITORY, refusal};
use super::server::{Request, Response, Server};

pub(crate) const LOGIN: &str = "project_7_bot";
const TOKEN: &str = "test-token";
/// Its scope is `read_api`.
pub(crate) const READ_ONLY_TOKEN: &str = "read-only-token";

pub(crate) struct GitLab {
    server: Server,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
pub(crate) struct State {
    /// Numbered from 1, in order.
    pub(crate) merge_requests: Vec<MergeRequest>,
    /// Those of a line have the place `path -old +new`.
    pub(crate) notes: Vec<Comment>,
    /// The lines that GitLab has obeyed.
    pub(crate) quick_actions: Vec<String>,
    violations: Vec<String>,
    git: PathBuf,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct MergeRequest {
    pub(crate) branch: String,
    pub(crate) is_from_fork: bool,
    pub(crate) description: String,
    pub(crate) labels: Vec<String>,
}

impl GitLab {
    pub(crate) fn start(sandbox: &Sandbox) -> Self {
        let state = Arc::new(Mutex::new(State { git: sandbox.path(REPOSITORY), ..State::default() }));
        let shared = state.clone();
        let server = Server::start(move |request| {
            let mut state = shared.lock().unwrap();
            catch_unwind(AssertUnwindSafe(|| state.answer(request))).unwrap_or_else(|panic| {
                state.violations.push(format!(
                    "{} {}: {:?}",
                    request.method,
                    request.path,
                    panic.downcast_ref::<String>()
                ));
                refusal(400, "The stand-in refuses this")
            })
        });
        Self { server, state }
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The variables of every job, and the token.
    pub(crate) fn environment(&self) -> [(&'static str, String); 5] {
        [
            ("GITLAB_CI", "true".to_owned()),
            ("CI_API_V4_URL", format!("{}/api/v4", self.server.url())),
            ("CI_PROJECT_ID", "7".to_owned()),
            ("CI_PROJECT_URL", format!("https://gitlab.example/{REPOSITORY}")),
            ("GITLAB_TOKEN", TOKEN.to_owned()),
        ]
    }
}

impl Drop for GitLab {
    fn drop(&mut self) {
        let violations = std::mem::take(&mut self.state().violations);
        assert!(violations.is_empty() || std::thread::panicking(), "against GitLab's description: {violations:#?}");
    }
}

impl State {
    fn answer(&mut self, request: &Request) -> Response {
        match request.header("authorization").and_then(|header| header.strip_prefix("Bearer ")) {
            Some(READ_ONLY_TOKEN) if request.method != "GET" => {
                return Response { status: 403, ..Response::ok(json!({"error": "insufficient_scope"}).to_string()) };
            }
            Some(TOKEN | READ_ONLY_TOKEN) => {}
            _ => return refusal(401, "401 Unauthorized"),
        }
        let (operation, arguments) = Operation::find(&request.method, request.path.strip_prefix("/api/v4/").unwrap());
        let query: Vec<(String, String)> = url::form_urlencoded::parse(request.query.as_bytes()).into_owned().collect();
        let body = if request.body.is_empty() { Value::Null } else { serde_json::from_slice(&request.body).unwrap() };
        operation.check_request(&query, &body);
        let parameter = |name: &str| query.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str());
        let mut reply = match self.carry_out(operation.name(), &arguments, &parameter, &body) {
            Ok(reply) => reply,
            Err(refusal) => return refusal,
        };
        operation.check_reply(&reply);
        let mut next = None;
        if let Value::Array(items) = &mut reply {
            let number = |name, default| parameter(name).map_or(default, |value| value.parse().unwrap());
            let size: usize = number("per_page", 20).min(100);
            let page: usize = number("page", 1);
            let others =
                request.query.split('&').filter(|pair| !pair.starts_with("page=")).collect::<Vec<_>>().join("&");
            // Behind a proxy GitLab names its external address, to which the token must not follow.
            let link = format!("<http://127.0.0.1:1{}?{others}&page={}>; rel=\"next\"", request.path, page + 1);
            next = (items.len() > size * page).then_some(link);
            *items = items.drain(..).skip(size * (page - 1)).take(size).collect();
        }
        let response =
            Response { status: if request.method == "POST" { 201 } else { 200 }, ..Response::ok(reply.to_string()) };
        next.into_iter().fold(response, |response, link| response.header("link", link))
    }
}

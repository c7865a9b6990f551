//! A job of GitHub Actions, or of the runners of Gitea and Forgejo, which have its variables, events and commands.

mod runner;

use std::path::PathBuf;

use serde_json::Value;

use crate::ci::{Annotation, Ci, Event};
use crate::error::Error;
use crate::forge::Forge;
use crate::pull_request::{PullRequest, RunHead};
use crate::{Result, log, variable};

/// A longer summary than 1 MiB is lost whole, and the step's own script may add a line.
const MAX_SUMMARY: usize = (1 << 20) - 1024;

pub(crate) struct Actions {
    event: Event,
    run: u64,
    run_url: Option<String>,
    token: Option<String>,
    forge: Box<dyn Forge>,
}

/// What differs between the forges that run Actions.
pub(crate) struct Host {
    pub system: &'static str,
    pub forge: Box<dyn Forge>,
    pub run_url: Option<String>,
    pub token: Option<String>,
}

impl Actions {
    /// Reads the `GITHUB_*` variables and the event's file.
    pub(crate) fn from_env(Host { system, forge, run_url, token }: Host) -> Result<Self> {
        let required = |name| variable(name).ok_or(Error::NoJob { variable: name, system });
        let name = required("GITHUB_EVENT_NAME")?;
        let path = required("GITHUB_EVENT_PATH")?;
        let unreadable =
            |cause: &dyn std::fmt::Display| Error::Setup(format!("can't read the event in `{path}`: {cause}"));
        let text = std::fs::read_to_string(&path).map_err(|error| unreadable(&error))?;
        let payload = serde_json::from_str(&text).map_err(|error| unreadable(&error))?;
        Ok(Self {
            event: read_event(&name, &payload)
                .map_err(|field| unreadable(&format!("it has no `{}`", field[1..].replace('/', "."))))?,
            run: variable("GITHUB_RUN_ID").and_then(|id| id.parse().ok()).unwrap_or_default(),
            run_url,
            token,
            forge,
        })
    }
}

impl Ci for Actions {
    fn event(&self) -> &Event {
        &self.event
    }

    fn run(&self) -> u64 {
        self.run
    }

    fn run_url(&self) -> Option<String> {
        self.run_url.clone()
    }

    fn forge(&self) -> &dyn Forge {
        &*self.forge
    }

    fn git_token(&self) -> Option<String> {
        self.token.clone()
    }

    fn how_to_check_out(&self) -> &'static str {
        "run `actions/checkout` first"
    }

    fn how_to_fetch_history(&self) -> &'static str {
        "check out with `fetch-depth: 0`, or give a token that may read it"
    }

    fn scratch_folder(&self) -> PathBuf {
        std::env::var_os("RUNNER_TEMP").map_or_else(std::env::temp_dir, PathBuf::from)
    }

    fn set_outputs(&self, outputs: &[(&str, String)]) -> Result<()> {
        let lines: String = outputs.iter().map(|(name, value)| runner::output(name, value)).collect();
        runner::append("GITHUB_OUTPUT", &lines)
    }

    fn summary_limit(&self) -> Option<usize> {
        Some(MAX_SUMMARY)
    }

    fn add_summary(&self, markdown: &str) -> Result<()> {
        runner::append("GITHUB_STEP_SUMMARY", markdown)
    }

    fn annotations(&self, all: &[Annotation]) -> String {
        runner::annotations(all)
    }

    fn quoted_for_log(&self, text: &str) -> String {
        runner::inert(&log::defuse(text))
    }
}

/// Fails with the field that is missing.
fn read_event(name: &str, payload: &Value) -> std::result::Result<Event, &'static str> {
    let text = |field: &'static str| payload.pointer(field).and_then(Value::as_str).map(str::to_owned).ok_or(field);
    Ok(match name {
        "pull_request" | "pull_request_target" => {
            let number = payload["pull_request"]["number"]
                .as_u64()
                .or(payload["number"].as_u64())
                .ok_or("/pull_request/number")?;
            let labels = payload["pull_request"]["labels"].as_array().into_iter().flatten();
            let labels = labels.filter_map(|label| Some(label["name"].as_str()?.to_owned())).collect();
            Event::PullRequest {
                pull_request: PullRequest { number, head: text("/pull_request/head/sha")?, labels },
                base: text("/pull_request/base/sha")?,
                runs_on_base: name == "pull_request_target",
            }
        }
        "merge_group" => Event::MergeGroup {
            base: text("/merge_group/base_sha")?,
            number: text("/merge_group/head_ref").ok().and_then(|branch| queued_number(&branch)),
        },
        "push" => Event::push(text("/before").ok()),
        "workflow_run" => Event::RunFinished(RunHead {
            repository: text("/workflow_run/head_repository/full_name")?,
            branch: text("/workflow_run/head_branch")?,
            commit: text("/workflow_run/head_sha")?,
        }),
        _ => Event::Other,
    })
}

/// A merge group names its pull request only in its branch: `gh-readonly-queue/BASE/pr-NUMBER-COMMIT`.
fn queued_number(branch: &str) -> Option<u64> {
    branch.rsplit('/').next()?.strip_prefix("pr-")?.split('-').next()?.parse().ok()
}

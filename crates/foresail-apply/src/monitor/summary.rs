//! What is told: whose run it was, and how it ended.

use foresail_engine::Shard;

use crate::api::Api;
use crate::outcome::{Outcome, Report};
use crate::settings::Settings;

/// Which of a team's CronJobs a run belongs to. It is known before the repository is read, which may fail.
#[derive(Debug, Clone)]
pub struct Identity {
    /// The Lease's `namespace/name`.
    pub(super) installation: String,
    pub(super) entry: String,
    pub(super) shard: Option<Shard>,
    pub(super) only: String,
}

impl Identity {
    /// `entry` is the cluster's folder and `only` what narrows the run, as they were given. Either may be empty.
    pub fn new(api: &Api, settings: &Settings, entry: &str, only: &str) -> Self {
        Self {
            installation: format!("{}/{}", settings.namespace(api), settings.name),
            entry: entry.to_owned(),
            shard: settings.shard,
            only: only.to_owned(),
        }
    }
}

/// How a run ended.
#[derive(Debug, Clone, Copy)]
pub enum Ending<'a> {
    /// It got as far as the releases.
    Reported(&'a Report),
    /// It didn't, for this reason, which must hold no secret.
    Failed(&'a str),
}

impl<'a> Ending<'a> {
    pub(super) fn is_success(self) -> bool {
        matches!(self, Self::Reported(report) if report.is_success())
    }

    /// Releases whose names are secret share one masked key, and the worst outcome among them stands for all.
    pub(super) fn outcomes(self) -> Vec<&'a Outcome> {
        let Self::Reported(report) = self else { return Vec::new() };
        let mut outcomes: Vec<&Outcome> = report.outcomes.iter().collect();
        outcomes.sort_by_key(|outcome| (&outcome.key, std::cmp::Reverse(outcome.effect)));
        outcomes.dedup_by_key(|outcome| &outcome.key);
        outcomes
    }

    /// What is wrong with the run as a whole, beyond what its outcomes say.
    pub(super) fn fault(self) -> Option<String> {
        let report = match self {
            Self::Reported(report) => report,
            Self::Failed(reason) => return Some(reason.to_owned()),
        };
        let is_explained = report.is_success() || report.outcomes.iter().any(|outcome| outcome.effect.is_failure());
        let error = report.diagnostics.iter().find(|found| found.severity == foresail_engine::Severity::Error);
        let error = error.filter(|_| !is_explained).map(foresail_engine::Diagnostic::full_message);
        report.halt.map(|halt| halt.to_string()).or_else(|| report.prune_refusal.clone()).or(error)
    }
}

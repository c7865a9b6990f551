//! What a run did.

use std::time::Duration;

use foresail_engine::Diagnostic;
use foresail_flux::ObjectKey;
use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::halt::Halt;
use crate::objects::difference::ObjectChange;

/// What became of a release or a Kustomization. In a dry run, what would.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Effect {
    /// It was as git says.
    Unchanged,
    /// The release is new.
    Installed,
    /// The release has a new revision.
    Upgraded,
    /// Some of the Kustomization's resources were applied.
    Applied,
    /// Objects differ from the stored manifest, and were left so.
    Drifted,
    /// Objects differed from the stored manifest, and were put back.
    Repaired,
    /// It is gone from git, and was deleted.
    Pruned,
    /// It is suspended, or Flux looks after it.
    Skipped,
    /// It was not tried, since it waits for something or lacks leave to delete data; or the run stopped first.
    Blocked,
    /// It could not be resolved, rendered or applied.
    Failed,
}

impl Effect {
    /// Its name in output.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Unchanged => "unchanged",
            Self::Installed => "installed",
            Self::Upgraded => "upgraded",
            Self::Applied => "applied",
            Self::Drifted => "drifted",
            Self::Repaired => "repaired",
            Self::Pruned => "pruned",
            Self::Skipped => "skipped",
            Self::Blocked => "blocked",
            Self::Failed => "failed",
        }
    }

    /// Whether it makes the run fail.
    pub(crate) fn is_failure(self) -> bool {
        matches!(self, Self::Blocked | Self::Failed)
    }

    pub(crate) fn is_change(self) -> bool {
        matches!(self, Self::Installed | Self::Upgraded | Self::Applied | Self::Repaired | Self::Pruned)
    }
}

/// The result for one release or Kustomization. Its texts hold no secret.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Outcome {
    /// The HelmRelease or the Kustomization.
    pub key: ObjectKey,
    /// What became of it.
    pub effect: Effect,
    /// The release's latest revision.
    pub revision: Option<u32>,
    /// The name and the version of the chart that git asks for.
    pub chart: Option<(String, String)>,
    /// Why, or in what way.
    pub message: String,
    /// In a dry run, the objects that would change.
    pub changes: Vec<ObjectChange>,
    /// How long it took.
    pub elapsed: Duration,
    /// Whether what waits for it may go on.
    pub(crate) is_ready: bool,
    /// Whether an earlier run has told of it already, so that it needs no Event.
    pub(crate) already_reported: bool,
}

impl Outcome {
    pub(crate) fn new(key: &ObjectKey, effect: Effect, message: impl ToString) -> Self {
        Self {
            key: key.clone(),
            effect,
            revision: None,
            chart: None,
            message: message.to_string(),
            changes: Vec::new(),
            elapsed: Duration::ZERO,
            is_ready: !effect.is_failure(),
            already_reported: false,
        }
    }

    /// What was held back, or cut short by the end of the run, has not failed.
    pub(crate) fn of_error(key: &ObjectKey, error: Error) -> Self {
        Self::new(
            key,
            if matches!(error, Error::Halted(_) | Error::Blocked(_)) { Effect::Blocked } else { Effect::Failed },
            error,
        )
    }
}

/// The result of a run.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Report {
    /// Sorted by kind, namespace and name.
    pub outcomes: Vec<Outcome>,
    /// What the walk found fault with.
    pub diagnostics: Vec<Diagnostic>,
    /// Why nothing was pruned, although that was asked for.
    pub prune_refusal: Option<String>,
    /// Why the run stopped early.
    pub halt: Option<Halt>,
}

impl Report {
    /// Whether all that was asked for was done.
    pub fn is_success(&self) -> bool {
        let has_error = self.diagnostics.iter().any(|found| found.severity == foresail_engine::Severity::Error);
        let has_failure = self.outcomes.iter().any(|outcome| outcome.effect.is_failure());
        !has_error && !has_failure && self.prune_refusal.is_none() && self.halt.is_none()
    }
}

/// What a run tells while it is under way.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Progress<'a> {
    /// Another run is at work, as the text says.
    Waiting(&'a str),
    /// Something that a person should look at, and that doesn't fail the run.
    Warning(&'a str),
    /// A step that changes the cluster begins.
    Step(&'a ObjectKey, &'a str),
    /// A release or a Kustomization is done with.
    Finished(&'a Outcome),
}

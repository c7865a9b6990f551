//! Whether a review's step passes.

use std::fmt;

use foresail_diff::{Problem, Verdict};
use foresail_forge::{ACCEPTED_LABEL, Event, PullRequest};

use super::open::Review;
use crate::Result;
use crate::config::FailOn;
use crate::error::Error;

/// The result of [`Review::judge`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Judgement {
    /// The verdict is mild enough.
    Passes,
    /// It isn't, and the pull request's label lets it through.
    Accepted(Verdict),
    /// It isn't.
    Fails {
        /// The diff's.
        verdict: Verdict,
        /// The mildest that fails.
        mildest: Verdict,
    },
}

impl fmt::Display for Judgement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Passes => f.write_str("this step passes"),
            Self::Accepted(verdict) => {
                write!(f, "the verdict is `{verdict}`, and the label `{ACCEPTED_LABEL}` lets this step pass")
            }
            Self::Fails { verdict, mildest } => {
                write!(f, "the verdict is `{verdict}`, and this step fails from `{mildest}` on")
            }
        }
    }
}

impl Review<'_> {
    /// Holds the verdict against `chosen`, or else the base's setting, and notes in the diff whether it is accepted.
    pub fn judge(&mut self, chosen: Option<FailOn>) -> Judgement {
        let of_base = self.base.as_ref().and_then(|base| base.config.review.fail_on);
        let verdict = self.forecast.diff.verdict;
        let failing = chosen.or(of_base).unwrap_or(FailOn::Broken).verdict().filter(|mildest| verdict >= *mildest);
        // Nobody has seen what a failed review would have shown, so nobody can have accepted it.
        let has_failed = self.forecast.diff.diagnostics.iter().any(|problem| problem.code == Problem::REVIEW_FAILED);
        let has_reason = failing.is_some() || verdict >= Verdict::Risky;
        self.forecast.diff.accepted = !has_failed && self.labelled(has_reason).is_some_and(|it| it.is_accepted());
        match failing {
            None => Judgement::Passes,
            Some(_) if self.forecast.diff.accepted => Judgement::Accepted(verdict),
            Some(mildest) => Judgement::Fails { verdict, mildest },
        }
    }

    /// A job that is run again has the event of its first run, so where the labels matter the forge is asked for them.
    fn labelled(&self, has_reason_to_ask: bool) -> Option<PullRequest> {
        let of_event = match self.ci.event() {
            Event::PullRequest { pull_request, .. } => Some(pull_request.clone()),
            _ => None,
        };
        if !has_reason_to_ask {
            return of_event;
        }
        self.current_pull_request().unwrap_or_else(|error| {
            if !matches!(error, Error::Forge(foresail_forge::Error::NoCredentials(_))) {
                self.workspace.settings.warn(&format!("can't ask for the pull request's labels: {error}"));
            }
            of_event
        })
    }

    fn current_pull_request(&self) -> Result<Option<PullRequest>> {
        Ok(match self.ci.event() {
            Event::PullRequest { pull_request: PullRequest { number, .. }, .. }
            | Event::MergeGroup { number: Some(number), .. } => Some(self.connect()?.pull_request(*number)?),
            Event::RunFinished(run) => self.connect()?.pull_request_of(run)?,
            _ => None,
        })
    }
}

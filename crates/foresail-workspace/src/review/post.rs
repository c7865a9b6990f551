//! Telling the pull request.

use foresail_forge::{Comment, Event, Key, Posted};

use super::findings::{self, Finding};
use super::open::Review;
use super::reports::Reports;
use crate::Result;
use crate::error::Error;

/// The result of [`Review::post`].
#[derive(Debug)]
#[non_exhaustive]
pub struct Posting {
    /// What became of the comment.
    pub commented: Result<Commented>,
    /// What to print, so that the runner shows the errors and risks that are on no line of the pull request.
    pub annotations: String,
}

/// What became of a review's comment.
#[derive(Debug)]
pub enum Commented {
    /// It is on the pull request with this number.
    UpToDate(u64),
    /// The event has no pull request, or nothing changes and there was no comment.
    NotNeeded,
    /// The job has no token.
    NoCredentials(foresail_forge::Error),
    /// Its token may not write, as is usual for a fork.
    Forbidden(foresail_forge::Error),
    /// No open pull request is at the commit that the other run was for.
    NoPullRequest,
    /// A later run has the last word.
    Superseded,
}

impl Commented {
    /// What to tell the job's log, if anything.
    pub fn remark(&self) -> Option<String> {
        let reason = match self {
            Self::NotNeeded => return None,
            Self::UpToDate(number) => return Some(format!("the comment on pull request {number} is up to date")),
            Self::NoCredentials(error) => error.to_string(),
            Self::Forbidden(error) => {
                format!("{error}. That is usual for a fork; the review is in the job's summary or log")
            }
            Self::NoPullRequest => "no open pull request is at that commit".to_owned(),
            Self::Superseded => "a later run has the last word".to_owned(),
        };
        Some(format!("no comment is posted, since {reason}"))
    }
}

impl Review<'_> {
    /// Updates the comment with this key, and puts errors and risks on their lines.
    pub fn post(&self, key: &Key, reports: &Reports) -> Posting {
        let mut findings = findings::of(self);
        let commented = match self.comment(key, reports, &mut findings) {
            Err(Error::Forge(error @ foresail_forge::Error::NoCredentials(_))) => Ok(Commented::NoCredentials(error)),
            Err(Error::Forge(error @ foresail_forge::Error::Forbidden { .. })) => Ok(Commented::Forbidden(error)),
            other => other,
        };
        Posting { commented, annotations: self.annotations(findings) }
    }

    /// As [`Review::post`], with nothing written on the pull request.
    pub fn annotate(&self) -> Posting {
        Posting { commented: Ok(Commented::NotNeeded), annotations: self.annotations(findings::of(self)) }
    }

    fn annotations(&self, findings: Vec<Finding>) -> String {
        self.ci.annotations(&findings.into_iter().map(|finding| finding.annotation).collect::<Vec<_>>())
    }

    /// Takes out of `findings` those that are now on their lines.
    fn comment(&self, key: &Key, reports: &Reports, findings: &mut Vec<Finding>) -> Result<Commented> {
        let event = self.ci.event();
        if !matches!(event, Event::PullRequest { .. } | Event::RunFinished(_)) {
            return Ok(Commented::NotNeeded);
        }
        let forge = self.connect()?;
        let pull_request = match event {
            Event::PullRequest { pull_request, .. } => Some(pull_request.clone()),
            Event::RunFinished(run) => forge.pull_request_of(run)?,
            _ => None,
        };
        let Some(pull_request) = pull_request else { return Ok(Commented::NoPullRequest) };
        let is_news = self.forecast.diff.is_news();
        let comment = Comment { key, run: self.ci.run(), body: &reports.comment, is_news };
        let commented = match forge.post(&pull_request, comment)? {
            Posted::Superseded => return Ok(Commented::Superseded),
            Posted::NotNeeded => Commented::NotNeeded,
            _ => Commented::UpToDate(pull_request.number),
        };
        let notes: Vec<_> = findings.iter().filter_map(|finding| finding.note.clone()).collect();
        let placed = forge.place_notes(&pull_request, key, &notes).unwrap_or_else(|error| {
            self.workspace.settings.warn(&format!("annotations stand in for comments on lines, since {error}"));
            Vec::new()
        });
        let mut placed = placed.into_iter();
        findings.retain(|finding| finding.note.is_none() || placed.next() != Some(true));
        Ok(commented)
    }
}

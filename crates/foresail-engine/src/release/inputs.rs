//! All that the render of a release depends on, as digests.
//!
//! That is its plan, and three things beyond it: the commit, if it [follows](Plan::follows_commit) that; the cluster's
//! APIs, if the render turns out to read them; and, from one run to the next, what its downloads turn out to be.

use std::sync::Arc;

use super::Plan;
use super::mentions::{Mentions, names_commit};
use super::stored::{Rewrites, Stored};
use super::survey::Content;
use crate::Diagnostic;
use crate::cache::Key;
use crate::digest::Digest;
use crate::nodes::any_text;
use crate::scope::Scope;
use crate::secrets::written::holds_written;
use crate::source;
use crate::stop::Step;

impl Plan {
    /// Two plans with one digest render alike, in one run and given the same commit and APIs. Lines and masks are left
    /// out, so moving a release within its file changes nothing. None if its chart can't be read.
    pub(crate) fn digest(&self, scope: Scope) -> Option<Digest> {
        if matches!(self.survey.content, Content::Unreadable) {
            return None;
        }
        let chart = self.chart.as_ref().map_err(|reason| (reason.severity, &reason.message));
        let issued = scope.placeholders.within([&self.object, &self.values.merged]);
        Some(Digest::of(&(
            (&self.written, &self.owner, &self.opted_in),
            (chart, self.survey.content),
            (&self.values.merged, &self.values.placeholders, &self.values.missing, issued),
            (scope.settings.kube_version(), scope.features(), scope.has_extensions()),
        )))
    }

    /// As [`Self::digest`], for any run: with the commit and the downloads.
    pub(crate) fn lasting_digest(&self, scope: Scope) -> Step<Option<Digest>> {
        let (Some(plan), Ok(chart)) = (self.digest(scope), &self.chart) else { return Ok(None) };
        let commit = self.follows_commit().then(|| (scope.repository.revision(), scope.repository.default_branch()));
        let files = self.has_unpinned_files().then(|| Stored::of(scope, chart, self.survey.content)).transpose()?;
        let is_settled = chart.is_pinned_package() || chart.source.reads_repository();
        let revision = (!is_settled).then(|| source::revision(scope, &chart.source, None)).transpose()?;
        // The `valuesFiles` of a chart from another git repository lie outside it, and its revision covers them.
        Ok(Some(Digest::of(&(plan, commit, files.map(|files| files.identity()), revision))))
    }

    /// Whether any of its inputs is a secret, so that nothing made from them may be written to disk.
    pub(crate) fn has_secrets(&self) -> bool {
        [&self.object, &self.values.merged].into_iter().any(|node| node.has_secrets() || holds_written(node))
            || self.opted_in.substitute.as_ref().is_some_and(|variables| variables.has_secrets())
            || self.chart.as_ref().is_ok_and(|chart| chart.source.has_secrets())
    }

    /// Whether its result depends on the commit of the tree under review.
    pub(crate) fn follows_commit(&self) -> bool {
        let Ok(chart) = &self.chart else { return false };
        let is_versioned_so = chart.follows_revision && !self.opted_in.content_version && !self.survey.versions_itself;
        let in_values =
            self.opted_in.inline_variables && any_text(self.release().values(), &|text| names_commit(text.as_bytes()));
        if chart.source.reads_repository() {
            is_versioned_so || self.survey.mentions.commit || in_values
        } else {
            in_values && !chart.is_from_git
        }
    }

    /// Whether [`Self::mentions`] leaves out files that would have to be downloaded.
    pub(crate) fn has_unread_files(&self) -> bool {
        self.chart.is_ok() && !self.survey.is_self_contained
    }

    /// What all files of its chart spell. Each chart is looked at once, and the answer is kept.
    pub(crate) fn mentions_anywhere(&self, scope: Scope) -> Step<Mentions> {
        let chart = self.chart.as_ref().map_err(Diagnostic::clone)?;
        let stored = || Stored::of(scope, chart, self.survey.content);
        let key = match chart.source.request() {
            Some(request) if chart.is_pinned_package() && !chart.source.has_secrets() => Key::of(&request.location),
            _ => Key::of(&stored()?.identity()),
        };
        let found = match scope.engine.cache.load(&key) {
            Some(known) => *known,
            None => Mentions::in_chart(&stored()?.files(&Rewrites::new())),
        };
        scope.engine.cache.save(&key, Arc::new(found));
        Ok(self.mentions.or(found))
    }

    fn has_unpinned_files(&self) -> bool {
        self.has_unread_files() && !self.chart.as_ref().is_ok_and(|chart| chart.is_pinned_package())
    }
}

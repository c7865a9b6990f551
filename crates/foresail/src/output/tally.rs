//! What a run came to, over all its clusters.

use foresail_engine::{ClusterGraph, Diagnostic, Severity, Status};

use super::{counted, diagnostics, note};
use crate::exit::Outcome;
use crate::run::Run;
use crate::run::checkout::State;

#[derive(Default)]
pub(crate) struct Tally {
    pub diagnostics: Vec<Diagnostic>,
    kustomizations: Counts,
    releases: Counts,
}

#[derive(Default)]
struct Counts {
    all: usize,
    skipped: usize,
    failed: usize,
}

impl Counts {
    fn add(&mut self, status: &Status) {
        self.all += 1;
        self.skipped += usize::from(matches!(status, Status::Skipped(_)));
        self.failed += usize::from(matches!(status, Status::Failed(_)));
    }

    fn shortfalls(&self, noun: &str) -> impl Iterator<Item = String> {
        let of_all = counted(self.all, noun);
        let parts = [(self.failed, "failed"), (self.skipped, "skipped")];
        parts.into_iter().filter(|(count, _)| *count > 0).map(move |(count, how)| format!("{count} of {of_all} {how}"))
    }
}

impl Tally {
    pub(crate) fn add_release(&mut self, status: &Status, diagnostics: Vec<Diagnostic>) {
        self.releases.add(status);
        self.diagnostics.extend(diagnostics);
    }

    /// Counts the cluster's Kustomizations and its own problems. Call it once its releases are resolved.
    pub(crate) fn add_cluster(&mut self, run: &Run, cluster: &ClusterGraph) {
        for built in cluster.kustomizations() {
            if run.wants(&built.key.id) || built.may_hide_others() {
                self.kustomizations.add(&built.status);
                self.diagnostics.extend(built.diagnostics.iter().cloned());
            }
        }
        self.diagnostics.extend(cluster.diagnostics());
    }

    /// `3 Kustomizations and 12 releases`.
    pub(crate) fn extent(&self) -> String {
        format!("{} and {}", counted(self.kustomizations.all, "Kustomization"), counted(self.releases.all, "release"))
    }

    /// Prints the diagnostics, and what failed or was skipped.
    pub(crate) fn report(&self, state: &State) -> Outcome {
        diagnostics::print(&self.diagnostics, &**state.repository.tree());
        let shortfalls: Vec<String> =
            self.kustomizations.shortfalls("Kustomization").chain(self.releases.shortfalls("release")).collect();
        if !shortfalls.is_empty() {
            note(shortfalls.join(", "));
        }
        Outcome::failed_if(self.diagnostics.iter().any(|diagnostic| diagnostic.severity == Severity::Error))
    }
}

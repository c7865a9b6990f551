//! What a call came to, over all its clusters.

use std::fmt;
use std::sync::Arc;

use foresail_engine::{ClusterGraph, Diagnostic, Repository, Severity, Status};
use foresail_kube::ObjectId;
use foresail_tree::Tree;

/// The problems that a call found, and how much it looked at.
#[derive(Clone)]
#[non_exhaustive]
pub struct Summary {
    /// In no order, and perhaps once for each cluster.
    pub diagnostics: Vec<Diagnostic>,
    /// The Kustomizations and `ResourceSet`s.
    pub kustomizations: Counts,
    /// The HelmReleases.
    pub releases: Counts,
    /// The files that the diagnostics point into.
    pub tree: Arc<dyn Tree>,
}

/// How far the objects of one kind got.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counts {
    /// How many there are.
    pub all: usize,
    /// How many need something that can't be had here.
    pub skipped: usize,
    /// How many would fail in Flux too.
    pub failed: usize,
}

impl Counts {
    fn add(&mut self, status: &Status) {
        self.all += 1;
        self.skipped += usize::from(matches!(status, Status::Skipped(_)));
        self.failed += usize::from(matches!(status, Status::Failed(_)));
    }
}

impl Summary {
    pub(crate) fn new(repository: &Repository) -> Self {
        Self {
            diagnostics: Vec::new(),
            kustomizations: Counts::default(),
            releases: Counts::default(),
            tree: repository.tree().clone(),
        }
    }

    /// Whether something failed.
    pub fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(|diagnostic| diagnostic.severity == Severity::Error)
    }

    pub(crate) fn add_release(&mut self, status: &Status, diagnostics: Vec<Diagnostic>) {
        self.releases.add(status);
        self.diagnostics.extend(diagnostics);
    }

    pub(crate) fn add_cluster(&mut self, cluster: &ClusterGraph, is_wanted: impl Fn(&ObjectId) -> bool) {
        for built in cluster.kustomizations() {
            if is_wanted(&built.key.id) || built.may_hide_others() {
                self.kustomizations.add(&built.status);
                self.diagnostics.extend(built.diagnostics.iter().cloned());
            }
        }
        self.diagnostics.extend(cluster.diagnostics());
    }
}

impl fmt::Debug for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Summary").field("diagnostics", &self.diagnostics).finish_non_exhaustive()
    }
}

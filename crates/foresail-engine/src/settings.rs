//! What a caller chooses.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foresail_flux::{FluxVersion, ObjectKey};
use foresail_kube::data::Holders;
use foresail_tree::{Tree, TreePath};
use foresail_yaml::Node;

use crate::cache::ResultStore;

/// Choices that hold for a whole run.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Options {
    /// The number of threads; 0 for one a core.
    pub jobs: usize,
    /// Leaves secrets unmasked, and draws on the system's randomness and clock unless `repeatable` is set.
    pub show_secrets: bool,
    /// Keeps the fixed seed and clock even when secrets are shown.
    pub repeatable: bool,
    /// Finds the objects that hold a placeholder or a value from that seed: see [`Node::is_made_up`]. This may take
    /// a second render.
    pub mark_made_up: bool,
    /// Records the values that no template reads.
    pub track_reads: bool,
    /// Folders whose subfolders stand in for remote charts of the same name. The first that has one wins.
    pub chart_dirs: Vec<(Arc<dyn Tree>, TreePath)>,
    /// How much memory the run may hold, in MiB; by default 2,048.
    pub memory_budget: Option<usize>,
    /// Where what is learned of charts and releases is kept for later runs.
    pub result_store: Option<Arc<dyn ResultStore>>,
}

/// What is known of one cluster beyond the repository.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct ClusterSettings {
    /// Substitution variables that live only in the cluster.
    pub vars: BTreeMap<String, String>,
    /// ConfigMaps, Secrets and CRDs that live only in the cluster.
    pub stand_ins: Vec<Node>,
    /// Its Kubernetes version; by default, the one that Helm assumes.
    pub kube_version: Option<String>,
    /// APIs that it serves beyond the built-in ones.
    pub api_versions: Vec<String>,
    /// Its Flux version, instead of the one that the repository shows.
    pub flux_version: Option<FluxVersion>,
    /// Turns the extensions off.
    pub stock_flux: bool,
    /// Where sources really are.
    pub sources: BTreeMap<ObjectKey, SourceMapping>,
    /// Those of `sources` that may be mere stubs for a preview. On a real cluster, what uses one fails.
    pub preview_sources: BTreeSet<ObjectKey>,
    /// The HelmRepositories whose archives may differ from the digests in their index.
    pub unchecked_indexes: BTreeSet<ObjectKey>,
    /// On a real cluster, the account of whatever names none, instead of the one that the repository gives Flux.
    pub default_service_account: Option<String>,
    /// What applies the releases that are not handed over one by one.
    pub applier: Applier,
    /// The kinds whose objects take data with them.
    pub holders: Holders,
}

/// What applies a release, and so by whose rules a change arrives.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Applier {
    /// helm-controller.
    #[default]
    Flux,
    /// `foresail reconcile`.
    Reconcile,
}

impl ClusterSettings {
    pub(crate) fn kube_version(&self) -> &str {
        self.kube_version.as_deref().unwrap_or(foresail_helm::DEFAULT_KUBE_VERSION)
    }

    pub(crate) fn kube_minor(&self) -> u64 {
        foresail_compat::Version::parse(self.kube_version()).map_or(0, |version| version.minor())
    }
}

/// Where a source really is.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum SourceMapping {
    /// A folder of this repository.
    Folder(TreePath),
    /// A mirror at this address.
    Mirror(String),
}

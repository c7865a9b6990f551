//! What the caller chooses.

use std::path::PathBuf;
use std::sync::Arc;

use foresail_engine::Shard;
use foresail_flux::FluxVersion;

use crate::pattern::Pattern;
use crate::timings::Timings;

/// Is told of what has no effect or had to be done another way, and belongs to no line of the repository.
pub type WarningListener = Arc<dyn Fn(&str) + Send + Sync>;

/// What the caller chooses. Where `foresail.yaml` has the same setting, this one wins, and lists are joined.
#[derive(Clone, Default)]
pub struct Settings {
    /// The repository's root; by default the git work tree around the current folder, else that folder.
    pub root: Option<PathBuf>,
    /// The folders that clusters start from; none for those that are found.
    pub entries: Vec<PathBuf>,
    /// The releases and Kustomizations to work on; none for all.
    pub only: Vec<Pattern>,
    /// This process's share of the releases.
    pub shard: Option<Shard>,
    /// How to download. The allowed hosts and the repository's root are set from the repository.
    pub downloads: foresail_source::Options,
    /// Folders in which `<chart name>` stands in for any remote chart of that name.
    pub chart_dirs: Vec<PathBuf>,
    /// Substitution variables that live only in the cluster.
    pub vars: Vec<(String, String)>,
    /// Files of ConfigMaps, Secrets and CRDs that live only in the cluster.
    pub stand_ins: Vec<PathBuf>,
    /// The clusters' Kubernetes version.
    pub kube_version: Option<String>,
    /// APIs that the clusters serve beyond the built-in ones and those in git.
    pub api_versions: Vec<String>,
    /// The clusters' Flux version.
    pub flux_version: Option<FluxVersion>,
    /// Turns the extensions off.
    pub stock_flux: bool,
    /// Turns redaction off, but for what is exported or written to the repository.
    pub show_secrets: bool,
    /// The number of threads; by default one for each core.
    pub jobs: Option<u16>,
    /// How much memory a run may hold, in MiB; by default 2,048.
    pub memory_budget: Option<usize>,
    /// Where the time goes is recorded here.
    pub timings: Timings,
    /// Who is told of warnings, as they come up.
    pub on_warning: Option<WarningListener>,
}

impl Settings {
    pub(crate) fn warn(&self, message: &str) {
        if let Some(listener) = &self.on_warning {
            listener(message);
        }
    }
}

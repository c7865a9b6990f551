//! The flags of every command that reads a repository, and the settings that they become.

use std::path::PathBuf;

use clap::Args;
use foresail_engine::Shard;
use foresail_flux::FluxVersion;
use foresail_workspace::{DiffOptions, Pattern, Settings, Timings, Workspace, parse_flux_version, parse_kube_version};

use crate::output::{self, progress};

/// Where the clusters are.
#[derive(Args, Clone, Default)]
pub(crate) struct Entries {
    /// The folders that clusters start from [default: those that are found]
    #[arg(value_name = "ENTRY")]
    pub entries: Vec<PathBuf>,
}

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Repository")]
pub(crate) struct RepositoryFlags {
    /// The repository's root [default: the enclosing git work tree, else the current folder]
    #[arg(long, value_name = "DIR")]
    pub repo: Option<PathBuf>,
    /// Use no network, and skip what needs a download that isn't cached
    #[arg(long)]
    pub offline: bool,
    /// Let DIR/<chart name> stand in for any remote chart of that name
    #[arg(long, value_name = "DIR")]
    pub chart_dir: Vec<PathBuf>,
    /// Keep downloads here [default: $XDG_CACHE_HOME/foresail]
    #[arg(long, value_name = "DIR")]
    pub cache_dir: Option<PathBuf>,
    /// A substitution variable that lives only in the cluster
    #[arg(long = "var", value_name = "NAME=VALUE", value_parser = variable)]
    pub vars: Vec<(String, String)>,
    /// ConfigMaps, Secrets or CRDs that live only in the cluster
    #[arg(long = "stand-in", value_name = "FILE")]
    pub stand_ins: Vec<PathBuf>,
    /// Just these releases and Kustomizations; * is a wildcard
    #[arg(long, value_name = "NAMESPACE/NAME", value_delimiter = ',')]
    pub only: Vec<Pattern>,
    /// The cluster's Kubernetes version, such as 1.33.4
    #[arg(long, value_name = "VERSION", value_parser = parse_kube_version)]
    pub kube_version: Option<String>,
    /// APIs that the cluster serves beyond the built-in ones and those in git
    #[arg(long, value_name = "GROUP/VERSION[/KIND]", value_delimiter = ',')]
    pub api_versions: Vec<String>,
    /// The cluster's Flux version, such as 2.10 [default: the one in git, else 2.8]
    #[arg(long, value_name = "VERSION", value_parser = parse_flux_version)]
    pub flux_version: Option<FluxVersion>,
    /// Turn redaction off
    #[arg(long)]
    pub show_secrets: bool,
    /// Turn the extensions off, to see what Flux's own controllers would apply
    #[arg(long)]
    pub stock_flux: bool,
    /// The number of threads [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub jobs: Option<u16>,
    /// How much memory the run may hold, in MiB [default: 2048]
    #[arg(long, value_name = "MIB", value_parser = clap::value_parser!(u32).range(16..))]
    pub memory_budget: Option<u32>,
    /// Take only this process's share of the releases; I counts from 0
    #[arg(long, value_name = "I/N")]
    pub shard: Option<Shard>,
    /// Let a local path or file:// address in a manifest lead outside the repository
    #[arg(long)]
    pub allow_local_paths: bool,
    /// Let a manifest name a link-local address
    #[arg(long)]
    pub allow_link_local: bool,
    /// Show where the time went, on standard error
    #[arg(long)]
    pub timings: bool,
}

fn variable(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').filter(|(name, _)| !name.is_empty()).ok_or("write it as NAME=VALUE")?;
    Ok((name.to_owned(), value.to_owned()))
}

/// The flags of `diff` and `review`.
#[derive(Args)]
pub(crate) struct DiffFlags {
    /// The folders that clusters start from [default: those that are found]
    #[arg(value_name = "ENTRY")]
    pub entries: Vec<PathBuf>,
    /// Ask each new image's registry whether it is there
    #[arg(long)]
    check_images: bool,
    /// Render every release, also those whose inputs are the same on both sides
    #[arg(long)]
    full: bool,
    #[command(flatten)]
    pub repository: RepositoryFlags,
}

impl DiffFlags {
    pub(crate) fn open(self) -> anyhow::Result<(Workspace, DiffOptions)> {
        let options = DiffOptions { check_images: self.check_images, render_all: self.full };
        Ok((self.repository.open(self.entries)?, options))
    }
}

impl RepositoryFlags {
    pub(crate) fn open(self, entries: Vec<PathBuf>) -> anyhow::Result<Workspace> {
        Ok(Workspace::open(self.into_settings(entries))?)
    }

    pub(crate) fn into_settings(self, entries: Vec<PathBuf>) -> Settings {
        let mut downloads = foresail_source::Options::from_env();
        downloads.cache_dir = self.cache_dir.or(downloads.cache_dir);
        downloads.offline = self.offline;
        downloads.policy.allow_link_local = self.allow_link_local;
        downloads.policy.allow_local_paths = self.allow_local_paths;
        downloads.progress = Some(progress::listener());
        Settings {
            root: self.repo,
            entries,
            only: self.only,
            shard: self.shard,
            downloads,
            chart_dirs: self.chart_dir,
            vars: self.vars,
            stand_ins: self.stand_ins,
            kube_version: self.kube_version,
            api_versions: self.api_versions,
            flux_version: self.flux_version,
            stock_flux: self.stock_flux,
            show_secrets: self.show_secrets,
            jobs: self.jobs,
            memory_budget: self.memory_budget.map(|mib| mib as usize),
            timings: if self.timings { Timings::start() } else { Timings::default() },
            on_warning: Some(std::sync::Arc::new(output::warn)),
        }
    }
}

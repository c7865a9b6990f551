//! The flags of `reconcile`, and the settings that they become.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use clap::Args;
use foresail_apply::{AgeKeys, Settings};
use foresail_workspace::Remote;

use super::monitoring::MonitoringFlags;
use crate::commands::installation::{Format, InstallationFlags, name};
use crate::errors::UsageError;
use crate::flags::RepositoryFlags;

/// Apply one cluster's releases, by KUBECONFIG or the pod's account
#[derive(Args)]
#[command(after_help = "\
Examples:
  foresail reconcile clusters/prod --dry-run        what would change in the cluster
  foresail reconcile clusters/prod --url https://git.example.com/fleet --ref main --all --prune
  foresail reconcile clusters/prod --only shop/cart --force

Releases are stored as Helm stores them. Flux needn't be installed, and what it manages is left alone.")]
pub(crate) struct Arguments {
    /// The folder that the cluster starts from [default: the one that is found]
    pub(super) entry: Option<PathBuf>,
    /// Clone this git repository, instead of reading the one on disk
    #[arg(long, value_name = "GIT_URL", conflicts_with = "repo")]
    pub(super) url: Option<String>,
    /// The branch, tag or commit to clone [default: the repository's HEAD]
    #[arg(long = "ref", value_name = "REF", requires = "url")]
    pub(super) reference: Option<String>,
    /// A mounted Secret with the keys of a GitRepository's secretRef, to clone with
    #[arg(long, value_name = "DIR", requires = "url")]
    pub(super) git_secret: Option<PathBuf>,
    /// Apply only a commit that is signed by one of the public keys in this folder
    #[arg(long, value_name = "DIR", requires = "url")]
    pub(super) trusted_keys: Option<PathBuf>,
    /// Clone its submodules too
    #[arg(long, requires = "url")]
    pub(super) recurse_submodules: bool,
    /// Show what would change in the cluster, and write nothing
    #[arg(long)]
    pub(super) dry_run: bool,
    /// Also apply the Kustomizations' own resources, for a cluster that runs no Flux
    #[arg(long)]
    pub(super) all: bool,
    /// Delete what this installation made and git no longer has
    #[arg(long)]
    pub(super) prune: bool,
    /// Prune nothing if more than this share would go at once
    #[arg(long, value_name = "PERCENT", default_value_t = 50, value_parser = clap::value_parser!(u8).range(0..=100))]
    pub(super) prune_limit: u8,
    /// Delete claims, namespaces and other holders of data that no annotation allows to go
    #[arg(long)]
    pub(super) allow_data_loss: bool,
    /// Take over objects of another release, and whatever another installation made
    #[arg(long)]
    pub(super) take_ownership: bool,
    /// Try again the releases whose retries are used up
    #[arg(long)]
    pub(super) retry: bool,
    /// Give the one release that --only names a new revision, even if nothing has changed
    #[arg(long, requires = "only")]
    pub(super) force: bool,
    /// Fail what refers to a source or a dependency in another namespace
    #[arg(long)]
    pub(super) no_cross_namespace_refs: bool,
    /// Impersonate this account, in its own namespace, for whatever names none
    #[arg(long, value_name = "NAME", value_parser = name)]
    pub(super) default_service_account: Option<String>,
    /// Age keys for SOPS files, beside those of decryption.secretRef and SOPS_AGE_KEY
    #[arg(long, value_name = "FILE", env = "SOPS_AGE_KEY_FILE")]
    pub(super) age_key_file: Option<PathBuf>,
    /// How many releases to apply at once
    #[arg(long, value_name = "N", default_value_t = 16, value_parser = clap::value_parser!(u16).range(1..=256))]
    pub(super) concurrency: u16,
    #[command(flatten)]
    pub(super) installation: InstallationFlags,
    /// How long the Lease outlives a run that has crashed
    #[arg(long, value_name = "DURATION", default_value = "15s", value_parser = lease_duration)]
    pub(super) lease_duration: Duration,
    /// How long to wait for another run to end
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = duration)]
    pub(super) lease_wait: Duration,
    #[command(flatten)]
    pub(super) monitoring: MonitoringFlags,
    /// How to print the result
    #[arg(long, value_enum, default_value = "text")]
    pub(super) format: Format,
    /// How to log, on standard error
    #[arg(long, value_enum, default_value = "text")]
    pub(super) log_format: Format,
    #[command(flatten)]
    pub(super) repository: RepositoryFlags,
}

impl Arguments {
    pub(super) fn settings(&self) -> Result<Settings> {
        let RepositoryFlags { vars, stand_ins, kube_version, api_versions, show_secrets, shard, .. } = &self.repository;
        if !(vars.is_empty() && stand_ins.is_empty() && kube_version.is_none() && api_versions.is_empty()) {
            let guesses = "`--var`, `--stand-in`, `--kube-version` and `--api-versions` are for previews";
            return Err(UsageError(format!("{guesses}; `reconcile` asks the cluster")).into());
        }
        if *show_secrets && !self.dry_run {
            let message = "`--show-secrets` needs `--dry-run`: a run writes its messages to the cluster";
            return Err(UsageError(message.into()).into());
        }
        let mut settings = self.installation.settings();
        settings.dry_run = self.dry_run;
        settings.all = self.all;
        settings.prune = self.prune;
        settings.prune_limit = self.prune_limit;
        settings.allow_data_loss = self.allow_data_loss;
        settings.take_ownership = self.take_ownership;
        settings.retry = self.retry;
        settings.force = self.force;
        settings.lease_duration = self.lease_duration;
        settings.lease_wait = self.lease_wait;
        settings.no_cross_namespace_refs = self.no_cross_namespace_refs;
        settings.default_service_account.clone_from(&self.default_service_account);
        settings.concurrency = self.concurrency.into();
        settings.shard = *shard;
        settings.age_keys = self.age_keys()?;
        Ok(settings)
    }

    pub(super) fn remote(&self) -> Option<Remote> {
        self.url.clone().map(|url| Remote {
            url,
            reference: self.reference.clone(),
            secret_folder: self.git_secret.clone(),
            trusted_keys: self.trusted_keys.clone(),
            recurse_submodules: self.recurse_submodules,
        })
    }

    fn age_keys(&self) -> Result<AgeKeys> {
        let mut keys = AgeKeys::default();
        keys.add(&std::env::var("SOPS_AGE_KEY").unwrap_or_default());
        if let Some(file) = &self.age_key_file {
            let text = std::fs::read_to_string(file)
                .with_context(|| format!("can't read the age keys in `{}`", file.display()))?;
            if keys.add(&text) == 0 {
                bail!("`{}` holds no age key; one starts with `AGE-SECRET-KEY-`", file.display());
            }
        }
        Ok(keys)
    }
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    foresail_compat::Duration::parse(text)
        .map(foresail_compat::Duration::to_std)
        .map_err(|_| "write it as in 90s or 5m")
}

fn lease_duration(text: &str) -> Result<Duration, &'static str> {
    Some(duration(text)?)
        .filter(|duration| (1..=86_400).contains(&duration.as_secs()))
        .ok_or("it must be from 1s to 24h")
}

//! What `reconcile`, `status`, `suspend` and `resume` have in common: finding an installation in a cluster.

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, ValueEnum};
use foresail_apply::Settings;
use foresail_tree::TreePath;

use crate::errors::UsageError;
use crate::flags::RepositoryFlags;

#[derive(Args)]
pub(crate) struct InstallationFlags {
    /// The installation's name: its runs take turns, and prune only what it made
    #[arg(long, value_name = "NAME", default_value = "foresail", value_parser = name)]
    name: String,
    /// Where its Lease and its ledger are [default: the pod's or the context's namespace]
    #[arg(long, value_name = "NAMESPACE", value_parser = name)]
    lease_namespace: Option<String>,
}

/// An installation, for a command that reads no repository.
#[derive(Args)]
pub(crate) struct Target {
    /// The folder that it applies [default: the one that its ledger has]
    entry: Option<PathBuf>,
    /// The root of the repository that ENTRY is in [default: that of the current folder]
    #[arg(long, value_name = "DIR")]
    repo: Option<PathBuf>,
    #[command(flatten)]
    pub flags: InstallationFlags,
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum Format {
    Text,
    Json,
}

impl InstallationFlags {
    pub(crate) fn settings(&self) -> Settings {
        let mut settings = Settings::default();
        settings.name.clone_from(&self.name);
        settings.namespace.clone_from(&self.lease_namespace);
        settings
    }
}

impl Target {
    /// As a run has stored it. A folder on this machine is found as `reconcile` finds it; any other is taken as a path
    /// in the repository, as with `--url`.
    pub(crate) fn entry(&self) -> Result<Option<String>> {
        let Some(entry) = &self.entry else { return Ok(None) };
        let path = if entry.is_dir() {
            RepositoryFlags { repo: self.repo.clone(), ..RepositoryFlags::default() }.open(Vec::new())?.locate(entry)?
        } else {
            TreePath::new(&entry.to_string_lossy())
                .map_err(|error| UsageError(format!("ENTRY is a path in the repository: {error}")))?
        };
        Ok(Some(path.to_string()))
    }
}

pub(crate) fn name(text: &str) -> Result<String, &'static str> {
    let is_plain = text.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-');
    let is_valid = is_plain && (1..=63).contains(&text.len()) && text.trim_matches('-') == text;
    is_valid.then(|| text.to_owned()).ok_or("use up to 63 lower-case letters, digits and inner hyphens")
}

//! The repository that a run applies: the work tree, or with `--url` a commit that is read from its server.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use foresail_engine::Repository;
use foresail_flux::GitReference;
use foresail_flux::fetch::{Access, Location, Request, SecretData};
use foresail_source::Client;
use foresail_tree::TreePath;

use super::arguments::Arguments;
use crate::exit::UsageError;
use crate::run::checkout::{Checkout, Snapshot, State};
use crate::run::{Needs, Run};

pub(super) struct Source {
    pub run: Run,
    pub state: State,
    /// The entry that the command line names, if the run doesn't know it.
    entry: Option<TreePath>,
    /// Without a cache, a clone lives in this client's temporary folder.
    _cloner: Option<Client>,
}

impl Source {
    pub(super) fn open(arguments: &Arguments) -> Result<Self> {
        if let Some(url) = &arguments.url {
            return clone(arguments, url);
        }
        let (run, state, _) =
            Run::on_work_tree(arguments.repository.clone(), arguments.entry.as_slice(), Needs::for_reconcile())?;
        Ok(Self { run, state, entry: None, _cloner: None })
    }

    pub(super) fn entry(&self) -> Result<TreePath> {
        let entries = self.entry.clone().map_or_else(|| self.run.entries(&self.state), |entry| Ok(vec![entry]))?;
        if let [entry] = &entries[..] {
            return Ok(entry.clone());
        }
        let names: Vec<String> = entries.iter().map(ToString::to_string).collect();
        Err(UsageError(format!("name the one cluster to apply; the repository has: {}", names.join(", "))).into())
    }
}

fn clone(arguments: &Arguments, url: &str) -> Result<Source> {
    let entry = arguments.entry.as_ref().map(|entry| TreePath::new(&entry.to_string_lossy())).transpose();
    let entry =
        entry.map_err(|error| UsageError(format!("with `--url`, ENTRY is a path in the repository: {error}")))?;
    let flags = &arguments.repository;
    let mut options = flags.download_options();
    // The policy is for what manifests name, and this address is the user's own.
    options.policy.allow_local_paths = true;
    let client = Client::new(options);

    let reference = arguments.reference.as_deref().map_or(GitReference::Head, reference);
    let location = Location::Git { url: url.to_owned(), reference, recurse_submodules: arguments.recurse_submodules };
    let secret = arguments.git_secret.as_deref().map(mounted_secret).transpose()?.flatten();
    let access = Access { secret, ..Access::default() };
    // The address may hold a password, and the cause shows it without.
    let artifact = client.get(Request { location, access }).context("can't clone `--url`")?;

    let branch = artifact.revision.name.as_deref().map(|name| name.trim_start_matches("refs/heads/").to_owned());
    let repository =
        Repository::new(artifact.tree).with_revision(artifact.revision).with_origin(Some(url.to_owned()), branch);
    let state = Snapshot(repository).configured()?;
    // No path leads into a folder that can't exist, so manifests can name none on this machine.
    let checkout = Checkout { root: PathBuf::from("/dev/null/none"), git: None };
    let run = Run::start(flags.clone(), &[], &checkout, &state.config, Needs::for_reconcile())?;
    Ok(Source { run, state, entry, _cloner: Some(client) })
}

fn reference(name: &str) -> GitReference {
    match name {
        _ if name.len() == 40 && name.chars().all(|c| c.is_ascii_hexdigit()) => {
            GitReference::Commit { hash: name.to_owned(), branch: None }
        }
        _ if name.starts_with("refs/") => GitReference::Name(name.to_owned()),
        _ => GitReference::Any(name.to_owned()),
    }
}

/// None if the folder is empty, as that of an optional Secret is.
fn mounted_secret(folder: &Path) -> Result<Option<SecretData>> {
    let unreadable = || format!("can't read `--git-secret {}`", folder.display());
    let mut data = Vec::new();
    for entry in fs::read_dir(folder).with_context(unreadable)? {
        let entry = entry.with_context(unreadable)?;
        if entry.path().is_file() {
            data.push((
                entry.file_name().to_string_lossy().into_owned(),
                fs::read(entry.path()).with_context(unreadable)?,
            ));
        }
    }
    Ok((!data.is_empty()).then(|| data.into_iter().collect()))
}

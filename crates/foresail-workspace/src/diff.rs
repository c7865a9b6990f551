//! From two states of the repository to their diff.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use foresail_diff::{Diff, Problem};
use foresail_engine::{Diagnostic, Thoroughness};
use foresail_source::{Client, Commit, GitError, Repository};
use foresail_tree::{MemoryTree, Tree};

use crate::Result;
use crate::checkout::{Snapshot, State};
use crate::config::{Config, Guards};
use crate::error::Error;
use crate::session::Needs;
use crate::workspace::Workspace;

/// How many registries are asked at once.
const IMAGE_CHECKS: usize = 8;

/// What the head is compared with.
#[derive(Debug, Clone, Default)]
pub enum Base {
    /// The commit at which the head left the default branch.
    #[default]
    ForkPoint,
    /// A commit, by any name that git knows it by.
    Revision(String),
    /// Another folder.
    Folder(PathBuf),
}

/// How thorough a diff is.
#[derive(Debug, Clone, Copy, Default)]
pub struct DiffOptions {
    /// Asks each new image's registry whether it is there.
    pub check_images: bool,
    /// Renders every release, also those whose inputs are the same on both sides.
    pub render_all: bool,
}

/// A diff, with its problems in as much detail as is at hand.
#[non_exhaustive]
pub struct Forecast {
    /// What changes. It has all the problems too, in short.
    pub diff: Diff,
    /// The problems that the engine found in the head, as far as they bear on the change.
    pub diagnostics: Vec<Diagnostic>,
    /// The files that those point into.
    pub tree: Arc<dyn Tree>,
    /// The diff's other problems.
    pub other_problems: Vec<Problem>,
}

impl From<Diff> for Forecast {
    /// For a diff whose files are not at hand.
    fn from(diff: Diff) -> Self {
        let other_problems = diff.diagnostics.iter().filter(|problem| problem.bears_on_change()).cloned().collect();
        Self { diff, diagnostics: Vec::new(), tree: Arc::new(MemoryTree::default()), other_problems }
    }
}

impl Workspace {
    /// What changes in the clusters from `base` to the commit `head`, or else to the work tree. The settings that guard
    /// or hide are those of the base.
    pub fn diff(&self, base: &Base, head: Option<&str>, options: DiffOptions) -> Result<Forecast> {
        let checkout = &self.checkout;
        let git = || checkout.git.as_ref().ok_or_else(|| Error::NotInGit(checkout.root.clone()));
        let head_commit = head.map(|revision| resolve(git()?, revision)).transpose()?;
        let at = |commit: Commit| (checkout.commit(&commit), Some(commit));
        let (base, base_commit) = match base {
            Base::Folder(folder) => (checkout.folder(folder)?, None),
            Base::Revision(revision) => at(resolve(git()?, revision)?),
            Base::ForkPoint => at(fork_point(git()?, head.unwrap_or("HEAD"))?),
        };
        let head = match &head_commit {
            Some(commit) => checkout.commit(commit).configured()?,
            None => checkout.work_state()?,
        };
        let base = trusted_base(base, Some(&head.config));
        let mut forecast = self.compare(&base, &head, options)?;
        forecast.diff.commits.old = base_commit.as_ref().map(Commit::hash);
        forecast.diff.commits.new = head_commit.as_ref().map(Commit::hash);
        Ok(forecast)
    }

    pub(crate) fn compare(&self, base: &State, head: &State, options: DiffOptions) -> Result<Forecast> {
        let session =
            self.session(&base.config, Needs { unread_values: true, stored_results: true, ..Needs::default() })?;
        let thoroughness = if options.render_all { Thoroughness::RenderAll } else { Thoroughness::SkipProven };
        let (mut diff, mut diagnostics) = session.compare(base, head, thoroughness)?;
        let related: BTreeSet<&str> =
            diff.diagnostics.iter().filter(|problem| problem.related).map(|problem| &*problem.message).collect();
        diagnostics.retain(|diagnostic| !diagnostic.is_old || related.contains(&*diagnostic.full_message()));
        if base.config_text != head.config_text {
            diff.note_changed_settings();
        }
        if let Some(shard) = self.settings.shard {
            diff.note_shard(shard);
        }

        let mut other_problems = Vec::new();
        if options.check_images {
            let answers = session.timings.stage("check images", || ask_registries(&session.client, &diff));
            let known = diff.diagnostics.clone();
            diff.check_images(|repository, version| answers[&(repository.to_owned(), version.to_owned())].clone());
            other_problems.extend(diff.diagnostics.iter().filter(|problem| !known.contains(problem)).cloned());
        }

        Ok(Forecast { diff, diagnostics, tree: head.repository.tree().clone(), other_problems })
    }
}

fn resolve(git: &Repository, revision: &str) -> Result<Commit> {
    git.resolve(revision).map_err(|error| {
        let names = if matches!(error, GitError::UnknownRevision(_)) { git.reference_names() } else { Vec::new() };
        let spellings = names.iter().flat_map(|name| [name.as_str(), name.trim_start_matches("origin/")]);
        match foresail_compat::nearest(revision, spellings) {
            Some(meant) => Error::Refused(format!("{error}; did you mean `{meant}`?")),
            None => error.into(),
        }
    })
}

/// Where `head` left the default branch.
fn fork_point(git: &Repository, head: &str) -> Result<Commit> {
    let head = git.resolve(head)?;
    let branch = git.default_branch().ok_or(Error::NoDefaultBranch)?;
    let found = git.merge_base(&git.branch_tip(&branch)?, &head)?;
    found.ok_or_else(|| Error::NoForkPoint { branch, is_shallow: git.is_shallow() })
}

/// The base with its settings. If those are broken, the head's stand in, but for the ones that guard or hide.
pub(crate) fn trusted_base(base: Snapshot, head: Option<&Config>) -> State {
    let head = head.cloned().unwrap_or_default();
    base.configured_or(|broken| {
        let Guards { allowed_hosts, offline } = Guards::salvaged(broken);
        Config {
            ignore: Vec::new(),
            review: Default::default(),
            allowed_hosts,
            offline: offline || head.offline,
            ..head
        }
    })
}

/// Whether each new image is there, or why that is not known.
fn ask_registries(client: &Client, diff: &Diff) -> BTreeMap<(String, String), std::result::Result<bool, String>> {
    let images = Vec::from_iter(diff.new_images());
    let ask = |image: &(String, String)| {
        (
            image.clone(),
            client.digest(&image.0, &image.1).map(|digest| digest.is_some()).map_err(|error| error.to_string()),
        )
    };
    std::thread::scope(|scope| {
        let shares = images.chunks(images.len().div_ceil(IMAGE_CHECKS).max(1));
        let askers: Vec<_> =
            shares.map(|share| scope.spawn(move || share.iter().map(ask).collect::<Vec<_>>())).collect();
        askers
            .into_iter()
            .flat_map(|asker| asker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}

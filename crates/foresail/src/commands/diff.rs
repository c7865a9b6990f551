use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use clap::Args;
use foresail_source::{Commit, GitError, Repository};

use crate::exit::Outcome;
use crate::output::report::ReportFlags;
use crate::run::checkout::Checkout;
use crate::run::difference::{self, DiffFlags};

/// Show what changes in the clusters
#[derive(Args)]
#[command(after_help = "\
Examples:
  foresail diff                                 the work tree, since it left the default branch
  foresail diff --base HEAD~1 --head HEAD       one commit
  foresail diff clusters/prod --only shop/cart
  foresail diff --base-dir ../before --format html > report.html")]
pub(crate) struct Arguments {
    /// The commit to compare with [default: where the head left the default branch]
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    /// A folder to compare with
    #[arg(long, value_name = "DIR", conflicts_with = "base")]
    base_dir: Option<PathBuf>,
    /// The commit that has the change [default: the work tree]
    #[arg(long, value_name = "REV")]
    head: Option<String>,
    #[command(flatten)]
    report: ReportFlags,
    #[command(flatten)]
    diff: DiffFlags,
}

pub(crate) fn run(arguments: Arguments) -> Result<Outcome> {
    let checkout = Checkout::open(arguments.diff.repository.repo.as_deref())?;
    let git = || {
        let root = checkout.root.display();
        checkout
            .git
            .as_ref()
            .with_context(|| format!("`{root}` is not in a git repository; compare two folders with `--base-dir`"))
    };
    let head_commit = arguments.head.as_deref().map(|revision| resolve(git()?, revision)).transpose()?;
    let (base, base_commit) = match (&arguments.base_dir, &arguments.base) {
        (Some(folder), _) => (checkout.folder(folder)?, None),
        (None, revision) => {
            let commit = match revision {
                Some(revision) => resolve(git()?, revision)?,
                None => fork_point(git()?, arguments.head.as_deref().unwrap_or("HEAD"))?,
            };
            (checkout.commit(&commit), Some(commit))
        }
    };
    let head = match &head_commit {
        Some(commit) => checkout.commit(commit).configured()?,
        None => checkout.work_state()?,
    };
    let base = difference::trusted_base(base, Some(&head.config));
    let mut diff = difference::between(&base, &head, &checkout, arguments.diff)?;
    (diff.commits.old, diff.commits.new) =
        (base_commit.as_ref().map(Commit::hash), head_commit.as_ref().map(Commit::hash));
    arguments.report.print(&diff)
}

fn resolve(git: &Repository, revision: &str) -> Result<Commit> {
    git.resolve(revision).map_err(|error| {
        let names = if matches!(error, GitError::UnknownRevision(_)) { git.reference_names() } else { Vec::new() };
        let spellings = names.iter().flat_map(|name| [name.as_str(), name.trim_start_matches("origin/")]);
        match foresail_compat::nearest(revision, spellings) {
            Some(meant) => anyhow!("{error}; did you mean `{meant}`?"),
            None => error.into(),
        }
    })
}

/// Where `head` left the default branch.
fn fork_point(git: &Repository, head: &str) -> Result<Commit> {
    let head = git.resolve(head)?;
    let branch = git.default_branch().context("this clone shows no default branch; name a commit with `--base`")?;
    let advice = if git.is_shallow() { "run `git fetch --unshallow`, or name" } else { "name" };
    let found = git.merge_base(&git.branch_tip(&branch)?, &head)?;
    found.with_context(|| format!("the head has no commit in common with `{branch}`; {advice} a commit with `--base`"))
}

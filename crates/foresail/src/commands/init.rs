use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use foresail_forge::{ForgeKind, UNKNOWN_ACTION};
use foresail_workspace::Initialised;
use foresail_workspace::text::{counted, one_line};

use crate::exit::Outcome;
use crate::flags::RepositoryFlags;
use crate::output::{note, warn};

/// A released binary knows the repository that it came from.
const ACTION: Option<&str> = option_env!("FORESAIL_ACTION");

/// Write the workflow that reviews this repository's pull requests
#[derive(Args)]
#[command(after_help = "\
Examples:
  foresail init
  foresail init clusters/prod --action acme/foresail@v1")]
pub(crate) struct Arguments {
    /// The folders that clusters start from [default: those that are found on each run]
    #[arg(value_name = "ENTRY")]
    entries: Vec<PathBuf>,
    /// The repository's root [default: the enclosing git work tree, else the current folder]
    #[arg(long, value_name = "DIR")]
    repo: Option<PathBuf>,
    /// github, gitea, forgejo or gitlab [default: by the clone's origin and files, else github]
    #[arg(long)]
    forge: Option<ForgeKind>,
    /// Where the action and its releases are
    #[arg(long, value_name = "OWNER/REPO@REF", default_value = ACTION.unwrap_or(UNKNOWN_ACTION))]
    action: String,
    /// Replace the workflow if it exists
    #[arg(long)]
    force: bool,
}

pub(crate) fn run(arguments: Arguments) -> Result<Outcome> {
    let flags = RepositoryFlags { repo: arguments.repo, offline: true, ..RepositoryFlags::default() };
    let workspace = flags.open(arguments.entries)?;
    let Initialised { pipeline, clusters, is_in_git, .. } =
        workspace.init(arguments.forge, &arguments.action, arguments.force)?;
    let count = counted(clusters.len(), "cluster");
    let names = one_line(&clusters.join(", "));
    note(format!("wrote {} for {}, which will review {count}: {names}", pipeline.path, pipeline.forge));
    if !is_in_git {
        warn(&format!("this is no git repository, and {} reads workflows only at the root of one", pipeline.forge));
    }
    pipeline.to_do.iter().for_each(note);
    Ok(Outcome::Fine)
}

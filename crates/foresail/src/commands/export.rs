use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use foresail_workspace::text::{counted, one_line};

use crate::exit::{self, Outcome};
use crate::flags::{Entries, RepositoryFlags};
use crate::output;

/// Write plain charts and HelmReleases, for stock Flux, of the releases that use an extension
#[derive(Args)]
#[command(after_help = "\
Examples:
  foresail export --output exported

It writes DIR/charts/<cluster>/<namespace>/<name>/ and DIR/releases/<cluster>/<namespace>/<name>.yaml, and replaces
only what it wrote before. Variables and references stay as they are typed, and no secret is ever written.")]
pub(crate) struct Arguments {
    #[command(flatten)]
    entries: Entries,
    /// The folder to write to. Outside the repository, it is taken to be the root of another
    #[arg(long, value_name = "DIR")]
    output: PathBuf,
    #[command(flatten)]
    repository: RepositoryFlags,
}

pub(crate) fn run(arguments: Arguments) -> Result<Outcome> {
    let workspace = arguments.repository.open(arguments.entries.entries)?;
    let exported = workspace.export(&arguments.output)?;
    output::print_all(exported.releases.iter().map(|file| one_line(&file.to_string_lossy()) + "\n"))?;
    let outcome = Outcome::reporting(&exported.summary);
    output::note(format!("exported {}", counted(exported.releases.len(), "release")));
    exit::finish(workspace);
    Ok(outcome)
}

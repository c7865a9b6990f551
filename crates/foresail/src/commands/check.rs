use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use foresail_workspace::text::counted;

use crate::exit::{self, Outcome};
use crate::flags::{Entries, RepositoryFlags};
use crate::output::{note, warn};

/// Resolve everything, and print only the problems
#[derive(Args)]
#[command(after_help = "\
Examples:
  foresail check
  foresail check clusters/prod --junit results.xml

Stricter than `build`: two owners of a resource, a missing namespace or dependency and an invalid label are errors.")]
pub(crate) struct Arguments {
    #[command(flatten)]
    entries: Entries,
    /// Also write JUnit XML here, with a case for each release and Kustomization
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    #[command(flatten)]
    repository: RepositoryFlags,
}

pub(crate) fn run(arguments: Arguments) -> Result<Outcome> {
    let workspace = arguments.repository.open(arguments.entries.entries)?;
    let checked = workspace.check()?;
    let outcome = Outcome::reporting(&checked.summary);
    if let Some(path) = &arguments.junit {
        std::fs::write(path, checked.to_junit()).with_context(|| format!("can't write `{}`", path.display()))?;
    }
    for key in &checked.unused_mappings {
        warn(&format!("foresail.yaml maps `{}/{}`, but nothing uses that source", key.kind, key.id));
    }
    if outcome == Outcome::Fine {
        let kustomizations = counted(checked.summary.kustomizations.all, "Kustomization");
        note(format!("no errors in {kustomizations} and {}", counted(checked.summary.releases.all, "release")));
    }
    exit::finish(workspace);
    Ok(outcome)
}

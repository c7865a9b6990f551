use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use foresail_kustomize::Options;
use foresail_tree::HostTree;

use crate::errors::located;
use crate::exit::Outcome;
use crate::output;

/// Build one kustomization, as `kustomize build --load-restrictor LoadRestrictionsNone` does
#[derive(Args)]
#[command(after_help = "\
Examples:
  foresail kustomize apps/prod

Nothing is redacted.")]
pub(crate) struct Arguments {
    /// The folder of the kustomization
    #[arg(default_value = ".")]
    dir: PathBuf,
}

pub(crate) fn run(arguments: Arguments) -> Result<Outcome> {
    let (tree, folder) = HostTree::open(&arguments.dir)?;
    let resources = foresail_kustomize::build(&tree, &folder, &Options::default())
        .map_err(|error| located(&error, error.origin().as_ref()))?;
    output::print(foresail_kustomize::to_yaml(&resources))?;
    Ok(Outcome::Fine)
}

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::{Args, Subcommand};
use foresail_source::{Cache, Usage};
use foresail_workspace::text::counted;

use crate::exit::Outcome;
use crate::output;

const SECONDS_A_DAY: u64 = 24 * 60 * 60;

/// Show or trim the cache of downloads
#[derive(Args)]
#[command(after_help = "\
Examples:
  foresail cache info
  foresail cache prune --unused-days 7
  foresail cache prune --all")]
pub(crate) struct Arguments {
    #[command(subcommand)]
    action: Action,
    /// The cache's folder [default: $XDG_CACHE_HOME/foresail]
    #[arg(long, value_name = "DIR", global = true)]
    cache_dir: Option<PathBuf>,
}

#[derive(Subcommand)]
enum Action {
    /// Show where it is and what it holds
    Info,
    /// Remove what has not been used for a while
    Prune {
        /// Remove what no run has used for this many days
        #[arg(long, value_name = "DAYS", default_value = "30")]
        unused_days: u32,
        /// Remove every download
        #[arg(long, conflicts_with = "unused_days")]
        all: bool,
    },
}

pub(crate) fn run(arguments: Arguments) -> Result<Outcome> {
    let folder = arguments
        .cache_dir
        .or(foresail_source::Options::from_env().cache_dir)
        .context("there is no home folder; give `--cache-dir`")?;
    let cache = Cache::new(&folder);
    let amount =
        |usage: Usage| format!("{}, {:.1} MB", counted(usage.downloads as usize, "download"), usage.bytes as f64 / 1e6);
    let line = match arguments.action {
        Action::Info => cache.info().map(|usage| format!("{}: {}\n", folder.display(), amount(usage))),
        Action::Prune { unused_days, all } => {
            let unused_for = Duration::from_secs(if all { 0 } else { u64::from(unused_days) * SECONDS_A_DAY });
            cache.prune(unused_for).map(|usage| format!("removed {}\n", amount(usage)))
        }
    };
    output::print(line.with_context(|| format!("can't use the cache at `{}`", folder.display()))?)?;
    Ok(Outcome::Fine)
}

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Args;
use foresail_diff::Diff;
use foresail_workspace::Forecast;

use crate::exit::Outcome;
use crate::output::report::{ReportFlags, print_problems};

/// Merge saved diffs, and print them in any format
#[derive(Args)]
#[command(after_help = "\
Examples:
  foresail diff --shard 0/2 --format json > 0.json
  foresail diff --shard 1/2 --format json > 1.json
  foresail report 0.json 1.json --format markdown")]
pub(crate) struct Arguments {
    /// What `foresail diff --format json` wrote; - is standard input
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    #[command(flatten)]
    report: ReportFlags,
}

pub(crate) fn run(arguments: Arguments) -> Result<Outcome> {
    let forecast = Forecast::from(read_all(&arguments.files)?);
    print_problems(&forecast);
    arguments.report.print(&forecast.diff)
}

pub(crate) fn read_all(files: &[PathBuf]) -> Result<Diff> {
    let (first, rest) = files.split_first().context("there is no saved diff to read")?;
    let first = read(first)?;
    let others = rest.iter().map(|file| read(file)).collect::<Result<Vec<_>>>()?;
    first.merged(others).map_err(|(at, error)| anyhow::Error::new(error).context(format!("`{}`", rest[at].display())))
}

fn read(file: &Path) -> Result<Diff> {
    let text = if file == "-" { std::io::read_to_string(std::io::stdin()) } else { std::fs::read_to_string(file) };
    let text = text.with_context(|| format!("can't read `{}`", file.display()))?;
    Diff::from_json(&text).with_context(|| format!("`{}`", file.display()))
}

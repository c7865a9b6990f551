use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use foresail_workspace::Base;

use crate::exit::{self, Outcome};
use crate::flags::DiffFlags;
use crate::output::report::{ReportFlags, print_problems};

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
    let (workspace, options) = arguments.diff.open()?;
    let base = arguments.base_dir.map(Base::Folder).or(arguments.base.map(Base::Revision)).unwrap_or_default();
    let forecast = workspace.diff(&base, arguments.head.as_deref(), options)?;
    print_problems(&forecast);
    exit::finish(workspace);
    arguments.report.print(&forecast.diff)
}

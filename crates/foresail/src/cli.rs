//! The commands, from which help, completions and the man page are made.

use clap::{CommandFactory, Parser, Subcommand};

use crate::commands::{
    build, cache, check, diff, explain, export, generate, images, init, kustomize, list, reconcile, report, review,
    status, suspend, template, values,
};
use crate::exit::Outcome;

const EXAMPLES: &str = "\
Examples:
  foresail diff                      what the work tree changes, in every cluster
  foresail build clusters/prod       every resource of one cluster
  foresail check                     only the problems
  foresail values shop/cart --explain

Exit status: 0 fine, 1 something failed, 2 wrong usage, 3 `diff --exit-code` found changes.";

/// Shows what a Flux repository puts into its clusters, and what a change will do to them.
#[derive(Parser)]
#[command(name = "foresail", version, after_help = EXAMPLES)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// Say on standard error what is fetched, rendered, skipped, applied or pruned, and why
    #[arg(short, long, global = true, display_order = 100)]
    pub verbose: bool,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    Diff(diff::Arguments),
    Build(build::Arguments),
    Check(check::Arguments),
    List(list::Arguments),
    Values(values::Arguments),
    Explain(explain::Arguments),
    Template(template::Arguments),
    Kustomize(kustomize::Arguments),
    Report(report::Arguments),
    Review(review::Arguments),
    Init(init::Arguments),
    Export(export::Arguments),
    Reconcile(reconcile::Arguments),
    Status(status::Arguments),
    /// Hold one release as it is in the cluster, with no commit
    Suspend(suspend::Arguments),
    /// Let `reconcile` apply a release again that `suspend` holds
    Resume(suspend::Arguments),
    Images(images::Arguments),
    Cache(cache::Arguments),
    Completions(generate::Completions),
    /// Print the man page
    Man,
    /// Print the JSON Schema of foresail.yaml
    Schema,
}

impl Command {
    pub(crate) fn run(self) -> anyhow::Result<Outcome> {
        match self {
            Self::Diff(arguments) => diff::run(arguments),
            Self::Build(arguments) => build::run(arguments),
            Self::Check(arguments) => check::run(arguments),
            Self::List(arguments) => list::run(arguments),
            Self::Values(arguments) => values::run(arguments),
            Self::Explain(arguments) => explain::run(arguments),
            Self::Template(arguments) => template::run(arguments),
            Self::Kustomize(arguments) => kustomize::run(arguments),
            Self::Report(arguments) => report::run(arguments),
            Self::Review(arguments) => review::run(arguments),
            Self::Init(arguments) => init::run(arguments),
            Self::Export(arguments) => export::run(arguments),
            Self::Reconcile(arguments) => reconcile::run(arguments),
            Self::Status(arguments) => status::run(arguments),
            Self::Suspend(arguments) => suspend::suspend(arguments),
            Self::Resume(arguments) => suspend::resume(arguments),
            Self::Images(arguments) => images::run(arguments),
            Self::Cache(arguments) => cache::run(arguments),
            Self::Completions(arguments) => generate::completions(arguments, Cli::command()),
            Self::Man => generate::man(Cli::command()),
            Self::Schema => generate::schema(),
        }
    }
}

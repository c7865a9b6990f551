use anyhow::Result;
use clap::Args;
use foresail_engine::{Release, Severity};

use crate::exit::Outcome;
use crate::flags::{Entries, RepositoryFlags};
use crate::output::note;
use crate::output::tally::Tally;
use crate::run::{Needs, Run};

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
    #[command(flatten)]
    repository: RepositoryFlags,
}

pub(crate) fn run(arguments: Arguments) -> Result<Outcome> {
    let needs = Needs { unread_values: true, ..Needs::default() };
    let (run, state, _) = Run::on_work_tree(arguments.repository, &arguments.entries.entries, needs)?;
    let mut tally = Tally::default();
    let walked = run.each_cluster(&state, |cluster| {
        let finish = |release: Release| {
            run.timings.note(&release);
            (release.status, release.diagnostics)
        };
        for (status, diagnostics) in run.timings.stage("render", || cluster.resolve(|id| run.wants(id), finish)) {
            tally.add_release(&status, diagnostics);
        }
        tally.add_cluster(&run, cluster);
        Ok(())
    });
    for diagnostic in tally.diagnostics.iter_mut().filter(|diagnostic| diagnostic.code.fails_check()) {
        diagnostic.severity = Severity::Error;
    }
    let outcome = tally.report(&state);
    walked?;
    if outcome == Outcome::Fine {
        note(format!("no errors in {}", tally.extent()));
    }
    run.finish();
    Ok(outcome)
}

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use foresail_diff::Problem;
use foresail_engine::{Code, Kustomization, Redacted, Release, Severity, Status};
use foresail_flux::{Kind, ObjectKey};
use foresail_report::junit::{self, Case};

use crate::exit::Outcome;
use crate::flags::{Entries, RepositoryFlags};
use crate::output::tally::Tally;
use crate::output::{note, one_line};
use crate::run::{Needs, Run, idle};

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
    let needs = Needs { unread_values: true, ..Needs::default() };
    let (run, state, _) = Run::on_work_tree(arguments.repository, &arguments.entries.entries, needs)?;
    let mut tally = Tally::default();
    let (mut cases, mut partly_seen) = (Vec::new(), Vec::new());
    let walked = run.each_cluster(&state, |cluster| {
        let finish = |release: Release| {
            run.timings.note(&release);
            (release.id, release.status, release.diagnostics)
        };
        let entry = cluster.entry().to_string();
        for (id, status, diagnostics) in run.timings.stage("render", || cluster.resolve(|id| run.wants(id), finish)) {
            cases.push(case(&entry, &cluster.gate().key(&ObjectKey::new(Kind::HelmRelease, id)), &status));
            tally.add_release(&status, diagnostics);
        }
        let wanted = cluster.kustomizations().filter(|built| run.wants(&built.key.id));
        cases.extend(wanted.map(|built| case(&entry, &cluster.gate().key(&built.key), &built.status)));
        tally.add_cluster(&run, cluster);
        partly_seen.extend(cluster.kustomizations().any(is_out_of_reach).then(|| entry.clone()));
        if cluster.kustomizations().all(|built| built.status == Status::Rendered && built.resources.is_empty()) {
            note(format!("warning: there are no Kubernetes objects in `{}`", one_line(&entry)));
        }
        Ok(())
    });
    for diagnostic in tally.diagnostics.iter_mut().filter(|diagnostic| diagnostic.code.fails_check()) {
        let is_absence = matches!(diagnostic.code, Code::SourceUndefined | Code::DependencyMissing);
        if is_absence && diagnostic.chain.first().is_some_and(|cluster| partly_seen.contains(cluster)) {
            diagnostic.message += ", unless a Kustomization that is skipped has it";
        } else {
            diagnostic.severity = Severity::Error;
        }
    }
    let outcome = tally.report(&state);
    walked?;
    if let Some(path) = &arguments.junit {
        let xml = junit::write(cases, &tally.diagnostics.iter().map(Problem::from).collect::<Vec<_>>());
        std::fs::write(path, xml).with_context(|| format!("can't write `{}`", path.display()))?;
    }
    if outcome == Outcome::Fine {
        idle::warn_of_mappings(&run, &state);
        note(format!("no errors in {}", tally.extent()));
    }
    run.finish();
    Ok(outcome)
}

/// Whether it is skipped through no fault of the repository's.
fn is_out_of_reach(built: &Kustomization) -> bool {
    matches!(&built.status, Status::Skipped(reason) if !reason.code.fails_check())
}

fn case(cluster: &str, key: &Redacted<ObjectKey>, status: &Status) -> Case {
    let skipped = status.message().filter(|_| matches!(status, Status::Skipped(_)));
    Case { cluster: cluster.to_owned(), name: key.to_string(), skipped }
}

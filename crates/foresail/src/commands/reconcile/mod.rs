mod arguments;
mod log;
mod monitoring;
mod source;
mod summary;

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use foresail_apply::monitor::Identity;
use foresail_apply::{Api, Report, RunLog, Settings, Subject};
use foresail_kube::ObjectId;
use foresail_tree::TreePath;

pub(crate) use self::arguments::Arguments;
use self::log::Log;
use self::monitoring::Monitoring;
use self::source::Source;
use crate::exit::Outcome;
use crate::flags::RepositoryFlags;

pub(crate) fn run(arguments: Arguments) -> Result<Outcome> {
    let log = Log::open(arguments.log_format, arguments.dry_run);
    let settings = arguments.settings()?;
    let api = Api::connect()?;
    let give_up = move || {
        log.give_up();
        std::process::exit(Outcome::Failed as i32)
    };
    api.halt_on_signals(give_up).context("can't listen for signals")?;
    let monitoring = monitoring(&arguments, &api, &settings, log);
    // What has been told is stored on the Lease, so a notification is sent while that is held.
    let work = |runs: &mut RunLog| {
        let result = apply(&arguments, &api, &settings, runs, log);
        monitoring.notify(result.as_ref().map(|(_, _, report)| report), runs);
        result
    };
    let result = foresail_apply::with_lease(&api, &settings, &|progress| log.progress(progress), work);
    let result = result.unwrap_or_else(|error| Err(error.into()));
    monitoring.push_metrics(result.as_ref().map(|(_, _, report)| report));
    let (source, entry, report) = result?;
    log.end(&report, api.requests());
    let printed = summary::print(&arguments, &source.state, &entry, &report);
    source.run.finish();
    // A closed pipe must not pass a failure off as a success.
    if report.is_success() { printed.map(|()| Outcome::Fine) } else { Ok(Outcome::Failed) }
}

fn monitoring<'a>(arguments: &'a Arguments, api: &Api, settings: &Settings, log: Log) -> Monitoring<'a> {
    let entry = arguments.entry.as_deref().map(std::path::Path::to_string_lossy).unwrap_or_default();
    let only: Vec<String> = arguments.repository.only.iter().map(ToString::to_string).collect();
    Monitoring {
        flags: &arguments.monitoring,
        identity: (!settings.dry_run).then(|| Identity::new(api, settings, &entry, &only.join(","))),
        options: arguments.repository.download_options(),
        log,
        started: std::time::Instant::now(),
    }
}

fn apply(
    arguments: &Arguments,
    api: &Api,
    settings: &Settings,
    runs: &mut RunLog,
    log: Log,
) -> Result<(Source, TreePath, Report)> {
    let mut source = Source::open(arguments)?;
    // They are ignored, so one that can't be read is no obstacle.
    source.state.config.stand_ins.clear();
    source.state.config.clusters.values_mut().for_each(|cluster| cluster.stand_ins.clear());
    let entry = source.entry()?;
    let Source { run, state, .. } = &source;
    log.start(&entry, state.repository.revision().hash());
    let RepositoryFlags { only, .. } = &arguments.repository;
    let is_named = |id: &ObjectId| only.is_empty() || only.iter().any(|pattern| pattern.matches(id));
    let check_names = |known: &BTreeSet<ObjectId>| {
        let unmatched = only.iter().find(|pattern| !known.iter().any(|id| pattern.matches(id)));
        unmatched
            .map_or(Ok(()), |pattern| Err(format!("`--only {pattern}` matches nothing; {}", pattern.suggestion(known))))
    };
    let mut subject = Subject::new(&run.engine, &state.repository, &entry, run.settings(state, Some(&entry))?);
    subject.is_named = &is_named;
    subject.check_names = &check_names;
    let report = foresail_apply::reconcile(api, settings, subject, runs, &|progress| log.progress(progress))?;
    Ok((source, entry, report))
}

mod arguments;
mod log;
mod monitoring;
mod summary;

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use foresail_apply::monitor::Identity;
use foresail_apply::{Api, Report, RunLog, Settings, Subject};
use foresail_kube::ObjectId;
use foresail_workspace::LiveSource;

pub(crate) use self::arguments::Arguments;
use self::log::Log;
use self::monitoring::Monitoring;
use crate::errors::describe;
use crate::exit::Outcome;
use crate::output::timings;

pub(crate) fn run(arguments: Arguments) -> Result<Outcome> {
    let log = Log::open(arguments.log_format, arguments.dry_run);
    let settings = arguments.settings()?;
    let repository = arguments.repository.clone().into_settings(Vec::from_iter(arguments.entry.clone()));
    let api = Api::connect()?;
    let give_up = move || {
        log.give_up();
        std::process::exit(Outcome::Failed as i32)
    };
    api.halt_on_signals(give_up).context("can't listen for signals")?;
    let entry = arguments.entry.as_deref().map(std::path::Path::to_string_lossy).unwrap_or_default();
    let only: Vec<String> = repository.only.iter().map(ToString::to_string).collect();
    let monitoring = Monitoring {
        flags: &arguments.monitoring,
        identity: (!settings.dry_run).then(|| Identity::new(&api, &settings, &entry, &only.join(","))),
        options: repository.downloads.clone(),
        log,
        started: std::time::Instant::now(),
    };
    // What has been told is stored on the Lease, so a notification is sent while that is held.
    let work = |runs: &mut RunLog| {
        let source = LiveSource::open(repository.clone(), arguments.remote().as_ref()).map_err(anyhow::Error::from);
        let result = source.and_then(|source| Ok((apply(&source, &api, &settings, runs, log)?, source)));
        monitoring.notify(result.as_ref().map(|(report, _)| report), runs);
        result
    };
    let result = foresail_apply::with_lease(&api, &settings, &|progress| log.progress(progress), work);
    let result = result.unwrap_or_else(|error| Err(error.into()));
    monitoring.push_metrics(result.as_ref().map(|(report, _)| report));
    let (report, source) = result?;
    log.end(&report, api.requests());
    let printed = summary::print(&arguments, &source, &report);
    timings::print(&repository.timings);
    // The engine's caches are not freed, which would only cost time this close to the exit.
    std::mem::forget(source.engine().clone());
    // A closed pipe must not pass a failure off as a success.
    if report.is_success() { printed.map(|()| Outcome::Fine) } else { Ok(Outcome::Failed) }
}

fn apply(source: &LiveSource, api: &Api, settings: &Settings, runs: &mut RunLog, log: Log) -> Result<Report> {
    log.start(source.entry(), source.repository().revision().hash());
    let is_named = |id: &ObjectId| source.is_named(id);
    let check_names = |known: &BTreeSet<ObjectId>| source.check_names(known).map_err(|error| describe(&error));
    let mut subject = Subject::new(source.engine(), source.repository(), source.entry(), source.cluster_settings()?);
    subject.is_named = &is_named;
    subject.key_services = Some(source.key_services());
    subject.check_names = &check_names;
    Ok(foresail_apply::reconcile(api, settings, subject, runs, &|progress| log.progress(progress))?)
}

use anyhow::Result;
use clap::Args;
use foresail_apply::{Api, Effect, LastRun, Status, StatusItem};
use foresail_flux::Kind;
use serde::Serialize;

use super::installation::{Format, Target};
use crate::exit::Outcome;
use crate::output::{self, SCHEMA, table};

/// How much of a commit the table shows.
const SHORT_COMMIT: usize = 7;

/// Show what `reconcile` has deployed, from its ledger in the cluster
#[derive(Args)]
#[command(after_help = "\
Examples:
  foresail status --lease-namespace foresail
  foresail status clusters/prod --format json")]
pub(crate) struct Arguments {
    #[command(flatten)]
    target: Target,
    /// How to print it
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Document<'a> {
    schema: u32,
    last_run: Option<Run<'a>>,
    releases: Vec<Item<'a>>,
    kustomizations: Vec<Item<'a>>,
}

#[derive(Serialize)]
struct Run<'a> {
    commit: Option<&'a str>,
    time: &'a str,
    result: &'static str,
}

#[derive(Serialize)]
struct Item<'a> {
    namespace: &'a str,
    name: &'a str,
    result: &'static str,
    revision: Option<u32>,
    commit: Option<&'a str>,
    since: &'a str,
    message: &'a str,
    suspended: bool,
}

pub(crate) fn run(Arguments { target, format }: Arguments) -> Result<Outcome> {
    let entry = target.entry()?;
    let status = foresail_apply::status(&Api::connect()?, &target.flags.settings(), entry.as_deref())?;
    if status.last_run.is_none() && status.items.is_empty() {
        output::note("no run has been made here; `--lease-namespace` and `--name` must be those of the CronJob");
    }
    match format {
        Format::Json => output::print_json(&Document::of(&status)),
        Format::Text => output::print(text(&status)),
    }?;
    Ok(Outcome::Fine)
}

fn text(status: &Status) -> String {
    let short = |commit: &str| commit.chars().take(SHORT_COMMIT).collect::<String>();
    let row = |found: &StatusItem| {
        let item = Item::of(found);
        [
            found.key.kind.to_string(),
            found.key.id.to_string(),
            item.result.to_owned(),
            item.revision.map(|number| number.to_string()).unwrap_or_default(),
            item.commit.map(short).unwrap_or_default(),
            to_the_second(item.since),
            item.message.to_owned(),
        ]
    };
    let mut text = String::new();
    if !status.items.is_empty() {
        text = table::render(
            ["KIND", "NAME", "RESULT", "REVISION", "COMMIT", "SINCE", "NOTE"],
            status.items.iter().map(row),
        ) + "\n";
    }
    if let Some(Run { commit, time, result }) = status.last_run.as_ref().map(Run::of) {
        let commit = commit.map(|commit| format!(", on commit {}", short(commit))).unwrap_or_default();
        text += &format!("The last run {result} at {}{commit}.\n", to_the_second(time));
    }
    text
}

fn to_the_second(time: &str) -> String {
    time.parse::<jiff::Timestamp>().map(|time| format!("{time:.0}")).unwrap_or_default()
}

impl<'a> Document<'a> {
    fn of(status: &'a Status) -> Self {
        let items = |is_meant: fn(Kind) -> bool| {
            status.items.iter().filter(|item| is_meant(item.key.kind)).map(Item::of).collect()
        };
        Self {
            schema: SCHEMA,
            last_run: status.last_run.as_ref().map(Run::of),
            releases: items(|kind| kind == Kind::HelmRelease),
            kustomizations: items(|kind| kind != Kind::HelmRelease),
        }
    }
}

impl<'a> Run<'a> {
    fn of(run: &'a LastRun) -> Self {
        Self {
            commit: Some(run.commit.as_str()).filter(|commit| !commit.is_empty()),
            time: &run.time,
            result: if run.is_success { "succeeded" } else { "failed" },
        }
    }
}

impl<'a> Item<'a> {
    fn of(item: &'a StatusItem) -> Self {
        Self {
            namespace: &item.key.id.namespace,
            name: &item.key.id.name,
            result: item.result.map_or("pending", Effect::as_str),
            revision: item.revision,
            commit: item.commit.as_deref(),
            since: &item.since,
            message: &item.message,
            suspended: item.is_suspended,
        }
    }
}

//! The result of a run, as a table or JSON. A dry run's includes the diff against the cluster.

use std::collections::BTreeMap;

use anyhow::Result;
use foresail_apply::{Effect, ObjectChange, Outcome, Report};
use foresail_diff::{Change, Diff};
use foresail_flux::Kind;
use foresail_tree::TreePath;
use foresail_workspace::LiveSource;
use foresail_yaml::Node;
use serde::Serialize;

use super::arguments::Arguments;
use crate::commands::installation::Format;
use crate::commands::list::Chart;
use crate::output::{self, SCHEMA, diagnostics, table};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Document<'a> {
    schema: u32,
    cluster: String,
    commit: &'a str,
    dry_run: bool,
    success: bool,
    halt: Option<String>,
    prune_refusal: Option<&'a str>,
    releases: Vec<Record<'a>>,
    kustomizations: Vec<Record<'a>>,
    diagnostics: Vec<diagnostics::Record<'a>>,
    diff: Option<Diff>,
}

#[derive(Serialize)]
struct Record<'a> {
    kind: &'static str,
    namespace: &'a str,
    name: &'a str,
    status: &'static str,
    revision: Option<u32>,
    chart: Option<Chart<'a>>,
    message: &'a str,
}

pub(super) fn print(arguments: &Arguments, source: &LiveSource, report: &Report) -> Result<()> {
    let entry = source.entry();
    let changes = report.outcomes.iter().filter_map(|outcome| change(entry, outcome));
    let diff = arguments.dry_run.then(|| Diff::of_changes(changes.collect(), Vec::new()));
    if let Format::Json = arguments.format {
        let (releases, kustomizations): (Vec<_>, Vec<_>) =
            report.outcomes.iter().partition(|outcome| outcome.key.kind == Kind::HelmRelease);
        return output::print_json(&Document {
            schema: SCHEMA,
            cluster: entry.to_string(),
            commit: source.repository().revision().hash(),
            dry_run: arguments.dry_run,
            success: report.is_success(),
            halt: report.halt.map(|halt| halt.to_string()),
            prune_refusal: report.prune_refusal.as_deref(),
            releases: releases.into_iter().map(record).collect(),
            kustomizations: kustomizations.into_iter().map(record).collect(),
            diagnostics: diagnostics::records(&report.diagnostics),
            diff,
        });
    }
    diagnostics::print(&report.diagnostics, &**source.repository().tree());
    diff.iter().filter(|diff| !diff.changes.is_empty()).try_for_each(output::report::print_text)?;
    let rows = table::render(["KIND", "NAME", "RESULT", "REVISION", "CHART", "NOTE"], report.outcomes.iter().map(row));
    let mut counts: BTreeMap<Effect, usize> = BTreeMap::new();
    report.outcomes.iter().for_each(|outcome| *counts.entry(outcome.effect).or_default() += 1);
    let counts: Vec<String> = counts.iter().map(|(effect, count)| format!("{count} {}", effect.as_str())).collect();
    let counts = if counts.is_empty() { "nothing to apply".to_owned() } else { counts.join(", ") };
    output::print(format!(
        "{rows}\n{counts}{}\n",
        if arguments.dry_run { " (dry run: nothing was written)" } else { "" }
    ))
}

fn change(entry: &TreePath, outcome: &Outcome) -> Option<Change> {
    let side = |pick: fn(&ObjectChange) -> &Option<Node>| {
        outcome.changes.iter().filter_map(|change| pick(change).clone()).collect::<Vec<_>>()
    };
    let live = side(|change| &change.live);
    let wanted = side(|change| &change.wanted);
    let is_new = outcome.effect == Effect::Installed && live.is_empty();
    let is_gone = outcome.effect == Effect::Pruned && outcome.key.kind == Kind::HelmRelease;
    Change::between(&entry.to_string(), &outcome.key, (!is_new).then_some(&live), (!is_gone).then_some(&wanted))
}

fn record(outcome: &Outcome) -> Record<'_> {
    Record {
        kind: outcome.key.kind.as_str(),
        namespace: &outcome.key.id.namespace,
        name: &outcome.key.id.name,
        status: outcome.effect.as_str(),
        revision: outcome.revision,
        chart: outcome.chart.as_ref().map(|(name, version)| Chart { name, version }),
        message: &outcome.message,
    }
}

fn row(outcome: &Outcome) -> [String; 6] {
    [
        outcome.key.kind.to_string(),
        outcome.key.id.to_string(),
        outcome.effect.as_str().to_owned(),
        outcome.revision.map(|number| number.to_string()).unwrap_or_default(),
        outcome.chart.as_ref().map(|(name, version)| format!("{name} {version}")).unwrap_or_default(),
        outcome.message.clone(),
    ]
}

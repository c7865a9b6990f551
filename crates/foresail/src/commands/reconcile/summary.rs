//! The result of a run, as a table or JSON. A dry run's includes the diff against the cluster.

use std::collections::BTreeMap;

use anyhow::Result;
use foresail_apply::{Effect, ObjectChange, Outcome, Report};
use foresail_diff::{Change, Diff};
use foresail_flux::Kind;
use foresail_tree::TreePath;
use foresail_yaml::Node;
use serde_json::json;

use super::arguments::Arguments;
use crate::commands::installation::Format;
use crate::output::{self, diagnostics, table};
use crate::run::checkout::State;

pub(super) fn print(arguments: &Arguments, state: &State, entry: &TreePath, report: &Report) -> Result<()> {
    let changes = report.outcomes.iter().filter_map(|outcome| change(entry, outcome));
    let diff = arguments.dry_run.then(|| Diff::of_changes(changes.collect(), Vec::new()));
    if let Format::Json = arguments.format {
        let (releases, kustomizations): (Vec<_>, Vec<_>) =
            report.outcomes.iter().partition(|outcome| outcome.key.kind == Kind::HelmRelease);
        let document = json!({
            "schema": 1,
            "cluster": entry.to_string(),
            "commit": state.repository.revision().hash(),
            "dryRun": arguments.dry_run,
            "success": report.is_success(),
            "halt": report.halt.map(|halt| halt.to_string()),
            "pruneRefusal": report.prune_refusal,
            "releases": releases.into_iter().map(record).collect::<Vec<_>>(),
            "kustomizations": kustomizations.into_iter().map(record).collect::<Vec<_>>(),
            "diagnostics": diagnostics::all_to_json(&report.diagnostics),
            "diff": diff,
        });
        return output::print(format!("{document:#}\n"));
    }
    diagnostics::print(&report.diagnostics, &**state.repository.tree());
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

fn record(outcome: &Outcome) -> serde_json::Value {
    json!({
        "kind": outcome.key.kind.as_str(),
        "namespace": outcome.key.id.namespace.as_str(),
        "name": outcome.key.id.name.as_str(),
        "status": outcome.effect.as_str(),
        "revision": outcome.revision,
        "chart": outcome.chart.as_ref().map(|(name, version)| json!({"name": name, "version": version})),
        "message": outcome.message,
    })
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

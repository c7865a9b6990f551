//! A diff arranged for reading. Text, Markdown and HTML all show this, and so does a team's own template.

mod alert;
mod entry;
mod lines;

use std::collections::BTreeSet;

pub(crate) use alert::Alert;
pub(crate) use entry::{Block, Entry};
use foresail_diff::{Change, Diff, Severity, Status, Verdict};
pub(crate) use lines::{Line, Sign, common_ends};
use serde::Serialize;

use crate::Links;

#[derive(Debug, Clone, Serialize)]
pub(crate) struct Report {
    pub(crate) verdict: Verdict,
    /// The verdict in a sentence or two.
    pub(crate) headline: String,
    /// Errors, and the risks that are more than information, worst first.
    pub(crate) alerts: Vec<Alert>,
    /// Each change once, however many clusters have it, worst first.
    pub(crate) entries: Vec<Entry>,
    /// What could not be checked.
    pub(crate) gaps: Vec<Alert>,
    /// The other diagnostics.
    pub(crate) warnings: Vec<Alert>,
    /// Sentences about the diff as a whole.
    pub(crate) notes: Vec<String>,
    /// "210 releases unchanged".
    pub(crate) unchanged: String,
    pub(crate) clusters: Vec<String>,
    pub(crate) base: Option<String>,
    pub(crate) head: Option<String>,
}

impl Report {
    pub(crate) fn new(diff: &Diff, links: &Links) -> Self {
        let problems = |wanted: fn(&foresail_diff::Problem) -> bool| {
            alert::of_problems(diff.diagnostics.iter().filter(|found| wanted(found)), links)
        };
        let mut alerts = problems(|problem| problem.severity == Severity::Error);
        let errors = alerts.len();
        alerts.extend(alert::of_risks(&diff.changes, links));
        let short = |commit: &Option<String>| commit.as_ref().map(|hash| hash.chars().take(7).collect());
        let unchanged = diff.clusters.iter().fold(0_usize, |sum, cluster| sum.saturating_add(cluster.unchanged));
        Self {
            verdict: diff.verdict,
            headline: headline(diff, errors, alerts.len() - errors),
            alerts,
            entries: entry::group(&diff.changes),
            gaps: problems(|problem| problem.is_gap()),
            warnings: problems(|problem| problem.severity == Severity::Warning && !problem.is_gap()),
            notes: notes(diff),
            unchanged: format!("{} unchanged", count(unchanged, "release")),
            clusters: diff
                .changes
                .iter()
                .map(|change| change.cluster.clone())
                .collect::<BTreeSet<_>>()
                .into_iter()
                .collect(),
            base: short(&diff.commits.old),
            head: short(&diff.commits.new),
        }
    }
}

/// "1 release", "2 releases".
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The form of a regular verb that goes with `number` things.
fn agree(number: usize, verb: &str) -> String {
    format!("{verb}{}", if number == 1 { "s" } else { "" })
}

/// `namespace/name`, after the kind unless that is HelmRelease.
fn title(change: &Change) -> String {
    match change.kind.as_str() {
        "HelmRelease" => format!("{}/{}", change.namespace, change.name),
        kind => format!("{kind} {}/{}", change.namespace, change.name),
    }
}

fn headline(diff: &Diff, errors: usize, risks: usize) -> String {
    let distinct = |wanted: &dyn Fn(&Change) -> bool| {
        diff.changes.iter().filter(|change| wanted(change)).map(title).collect::<BTreeSet<_>>().len()
    };
    let all = distinct(&|_| true);
    let releases = distinct(&Change::is_release);
    let subjects =
        [(releases, "release"), (all - releases, "Kustomization")].into_iter().filter(|(number, _)| *number > 0);
    let subjects: Vec<String> = subjects.map(|(number, noun)| count(number, noun)).collect();
    let clusters: BTreeSet<&str> = diff.changes.iter().map(|change| change.cluster.as_str()).collect();
    let what = match diff.verdict {
        Verdict::Broken if all == 0 => "No change was found.".to_owned(),
        _ if all == 0 && diff.settings_changed => "Only foresail's settings change.".to_owned(),
        _ if all == 0 => "Nothing changes in any cluster.".to_owned(),
        _ => format!("{} {} in {}.", subjects.join(" and "), agree(all, "change"), count(clusters.len(), "cluster")),
    };
    let refused = distinct(&|change| change.risks.iter().any(|risk| risk.severity == Severity::Error));
    let unseen = distinct(&|change| change.status.new.or(change.status.old) == Some(Status::Skipped));
    let warnings = diff.diagnostics.iter().filter(|problem| problem.is_new_warning());
    let risks = risks + warnings.map(|problem| &problem.message).collect::<BTreeSet<_>>().len();
    let concern = match diff.verdict {
        Verdict::Broken => format!(" {} must be fixed.", count(errors.max(1), "error")),
        Verdict::Risky if refused > 0 => format!(" {refused} will fail to apply."),
        Verdict::Risky => format!(" {} {} a look.", count(risks, "risk"), agree(risks, "need")),
        Verdict::Changes if unseen > 0 => format!(" {unseen} could not be rendered."),
        // A dry run's diff covers no cluster of git, and nothing has looked for risks in it.
        Verdict::Changes if all > 0 && !diff.clusters.is_empty() => " No risks found.".to_owned(),
        Verdict::Routine => " Only versions change.".to_owned(),
        Verdict::Changes | Verdict::None => String::new(),
    };
    what + &concern
}

fn notes(diff: &Diff) -> Vec<String> {
    let following: BTreeSet<&String> = diff.clusters.iter().flat_map(|cluster| &cluster.commit_only).collect();
    let ignored = diff.clusters.iter().fold(0_usize, |sum, cluster| sum.saturating_add(cluster.ignored));
    let notes = [
        diff.shards.first().map(|shard| format!("This covers only {} of {} shards.", diff.shards.len(), shard.count)),
        diff.settings_changed.then(|| "`foresail.yaml` changes, and with it what later reviews see.".to_owned()),
        (!following.is_empty()).then(|| {
            let names: Vec<&str> = following.iter().take(5).map(|name| name.as_str()).collect();
            let rest = if following.len() > names.len() { ", …" } else { "" };
            let number = following.len();
            format!(
                "{} {} only by the commit: {}{rest}",
                count(number, "release"),
                agree(number, "differ"),
                names.join(", ")
            )
        }),
        (ignored > 0).then(|| format!("Ignore rules hide {}.", count(ignored, "difference"))),
    ];
    notes.into_iter().flatten().collect()
}

/// Groups `items` by `key`, in order of first appearance.
fn group_by<T, K: std::hash::Hash + Eq>(items: impl IntoIterator<Item = T>, key: impl Fn(&T) -> K) -> Vec<Vec<T>> {
    let mut places = std::collections::HashMap::new();
    let mut groups = Vec::<Vec<T>>::new();
    for item in items {
        let place = *places.entry(key(&item)).or_insert(groups.len());
        match groups.get_mut(place) {
            Some(group) => group.push(item),
            None => groups.push(vec![item]),
        }
    }
    groups
}

//! A diff arranged for reading. Text, Markdown and HTML all show this, and so does a team's own template.
//!
//! The order is that of a reviewer's questions: what was edited, what will go wrong, and only then what changes.

mod alert;
mod cause;
mod chart;
mod common;
mod entry;
mod lines;
mod words;

use std::collections::BTreeSet;

pub(crate) use alert::Alert;
pub(crate) use cause::Cause;
pub(crate) use entry::{Block, Entry};
use foresail_diff::{Change, Diff, Problem, Severity, Status, Verdict};
pub(crate) use lines::{Line, Sign};
use serde::Serialize;

use self::chart::ChartNews;
use self::common::Common;
use self::words::{abridged, agree, count, title};
use crate::Links;

#[derive(Debug, Clone, Serialize)]
pub(crate) struct Report {
    pub(crate) verdict: Verdict,
    /// The verdict in a sentence or two.
    pub(crate) headline: String,
    /// The edits, worst first.
    pub(crate) causes: Vec<Cause>,
    /// New errors and warnings, and the risks that are more than information, worst first.
    pub(crate) alerts: Vec<Alert>,
    /// Each change once, however many clusters have it, worst first.
    pub(crate) entries: Vec<Entry>,
    /// The fields that many objects change alike.
    pub(crate) common: Vec<Common>,
    /// What the charts say of their new versions.
    pub(crate) charts: Vec<ChartNews>,
    /// The errors that the change ends.
    pub(crate) fixed: Vec<Alert>,
    /// What of the change could not be checked.
    pub(crate) gaps: Vec<Alert>,
    /// The other diagnostics that bear on it.
    pub(crate) warnings: Vec<Alert>,
    /// Sentences about the diff as a whole.
    pub(crate) notes: Vec<String>,
    /// "210 releases unchanged".
    pub(crate) unchanged: String,
    /// "1 error and 3 warnings from before", or nothing.
    pub(crate) elsewhere: String,
    /// The command that says more of the worst finding.
    pub(crate) explain: Option<String>,
    pub(crate) clusters: Vec<String>,
    pub(crate) base: Option<String>,
    pub(crate) head: Option<String>,
}

impl Report {
    pub(crate) fn new(diff: &Diff, links: &Links) -> Self {
        let (mut entries, entry_of) = entry::group(&diff.changes);
        let reader = alert::Reader::new(diff, &entry_of, links);
        let problems = |wanted: fn(&Problem) -> bool| {
            reader.problems(diff.diagnostics.iter().filter(|problem| problem.bears_on_change() && wanted(problem)))
        };
        let mut alerts = problems(Problem::is_new_error);
        let errors = alerts.len();
        alerts.extend(reader.risks());
        alerts.extend(problems(Problem::is_new_warning));
        let is_other_warning = |problem: &Problem| {
            let is_worth_telling =
                problem.severity == Severity::Warning || (problem.severity == Severity::Info && problem.related);
            is_worth_telling && !problem.is_gap() && !problem.is_new()
        };
        let short = |commit: &Option<String>| commit.as_ref().map(|hash| hash.chars().take(7).collect());
        let unchanged = diff.clusters.iter().fold(0_usize, |sum, cluster| sum.saturating_add(cluster.unchanged));
        let failing = failing(diff);
        Self {
            verdict: diff.verdict,
            headline: headline(diff, &failing, errors, alerts.len()),
            explain: alerts.first().map(|worst| format!("`foresail explain {}` says more", worst.code)),
            causes: diff.causes.iter().map(|cause| Cause::new(cause, diff, &failing, &entry_of, links)).collect(),
            alerts,
            common: common::lift(&mut entries, &diff.changes),
            entries,
            charts: chart::news(&diff.changes),
            fixed: reader.problems(diff.fixed.iter()),
            gaps: problems(Problem::is_gap),
            warnings: problems(is_other_warning),
            notes: notes(diff),
            unchanged: format!("{} unchanged", count(unchanged, "release")),
            elsewhere: elsewhere(diff),
            clusters: Vec::from_iter(diff.changes.iter().map(|change| change.cluster.clone()).collect::<BTreeSet<_>>()),
            base: short(&diff.commits.old),
            head: short(&diff.commits.new),
        }
    }
}

/// For each change, whether it brings an error.
fn failing(diff: &Diff) -> Vec<bool> {
    let chains = diff.diagnostics.iter().filter(|problem| problem.is_new_error()).flat_map(Problem::chains);
    let faulted: BTreeSet<_> = chains.filter_map(|chain| chain.first().zip(chain.last())).collect();
    let fails = |change: &Change| {
        change.risks.iter().any(|risk| risk.severity == Severity::Error)
            || faulted.contains(&(&change.cluster, &change.owner()))
    };
    diff.changes.iter().map(fails).collect()
}

/// "2 releases and 1 Kustomization", and how many that is.
fn owners<'a>(changes: impl Iterator<Item = &'a Change>) -> (String, usize) {
    let distinct: BTreeSet<(bool, String)> = changes.map(|change| (change.is_release(), title(change))).collect();
    let releases = distinct.iter().filter(|(is_release, _)| *is_release).count();
    let counts = [(releases, "release"), (distinct.len() - releases, "Kustomization")];
    let counts: Vec<String> =
        counts.into_iter().filter(|(number, _)| *number > 0).map(|(number, noun)| count(number, noun)).collect();
    (counts.join(" and "), distinct.len())
}

fn headline(diff: &Diff, failing: &[bool], errors: usize, alerts: usize) -> String {
    let (subjects, all) = owners(diff.changes.iter());
    let clusters: BTreeSet<&str> = diff.changes.iter().map(|change| change.cluster.as_str()).collect();
    let what = match diff.verdict {
        Verdict::Broken if all == 0 => "No change was found.".to_owned(),
        _ if all == 0 && diff.settings_changed => "Only foresail's settings change.".to_owned(),
        _ if all == 0 => "Nothing changes in any cluster.".to_owned(),
        _ => format!("{subjects} {} in {}.", agree(all, "change"), count(clusters.len(), "cluster")),
    };
    let (_, refused) = owners(diff.changes.iter().zip(failing).filter(|(_, fails)| **fails).map(|(change, _)| change));
    let is_unseen =
        |change: &&Change| change.status.new.or(change.status.old).is_some_and(|status| status != Status::Rendered);
    let (_, unseen) = owners(diff.changes.iter().filter(is_unseen));
    let lacks_base = |change: &&Change| change.status.old.is_some_and(|status| status != Status::Rendered);
    let (_, uncompared) = owners(diff.changes.iter().filter(lacks_base));
    let concern = match diff.verdict {
        Verdict::Broken if refused > 0 && !diff.stops_rendering() => format!(" {refused} will fail to apply."),
        Verdict::Broken => format!(" {} must be fixed.", count(errors.max(1), "error")),
        Verdict::Risky => format!(" {} {} a look.", count(alerts, "risk"), agree(alerts, "need")),
        Verdict::Changes if unseen > 0 => format!(" {unseen} could not be rendered."),
        Verdict::Changes if uncompared > 0 => format!(" {uncompared} could not be compared with the base."),
        Verdict::Changes if diff.diagnostics.iter().any(|problem| problem.related && problem.is_gap()) => {
            " Not all of it could be checked.".to_owned()
        }
        Verdict::Changes if diff.diagnostics.iter().any(|problem| problem.related) => " No new risks found.".to_owned(),
        // A dry run's diff covers no cluster of git, and nothing has looked for risks in it.
        Verdict::Changes if all > 0 && !diff.clusters.is_empty() => " No risks found.".to_owned(),
        Verdict::Routine => " Only versions change.".to_owned(),
        Verdict::Changes | Verdict::None => String::new(),
    };
    what + &concern
}

fn notes(diff: &Diff) -> Vec<String> {
    let mut notes = Vec::new();
    if diff.accepted {
        notes.push(format!("The label `foresail: accepted` lets this pass. The verdict stays `{}`.", diff.verdict));
    }
    if let Some(shard) = diff.shards.first() {
        notes.push(format!("This covers only {} of {} shards.", diff.shards.len(), shard.count));
    }
    if diff.settings_changed {
        notes.push("`foresail.yaml` changes, and with it what later reviews see.".to_owned());
    }
    let idle = diff.diagnostics.iter().filter(|problem| problem.is_not_deployed());
    let idle: Vec<String> = idle.filter_map(|problem| Some(format!("`{}`", problem.location.file.as_ref()?))).collect();
    if !idle.is_empty() {
        let (verb, it) = if idle.len() == 1 { ("is", "it") } else { ("are", "them") };
        notes.push(format!("{} {verb} not deployed: no Kustomization of any cluster reads {it}.", abridged(&idle, 4)));
    }
    let following = diff.clusters.iter().flat_map(|cluster| &cluster.commit_only).collect::<BTreeSet<_>>().len();
    if following > 0 {
        notes.push(format!("{} {} only by the commit.", count(following, "release"), agree(following, "differ")));
    }
    let ignored = diff.clusters.iter().fold(0_usize, |sum, cluster| sum.saturating_add(cluster.ignored));
    if ignored > 0 {
        notes.push(format!("Ignore rules hide {}.", count(ignored, "difference")));
    }
    notes
}

fn elsewhere(diff: &Diff) -> String {
    let counted = |(severity, noun): (Severity, &str)| {
        let old = diff.diagnostics.iter().filter(|problem| problem.severity == severity && !problem.bears_on_change());
        Some(old.map(|problem| &problem.message).collect::<BTreeSet<_>>().len())
            .filter(|number| *number > 0)
            .map(|number| count(number, noun))
    };
    let counts: Vec<String> =
        [(Severity::Error, "error"), (Severity::Warning, "warning")].into_iter().filter_map(counted).collect();
    if counts.is_empty() {
        String::new()
    } else {
        format!("{} from before, see `foresail check`", counts.join(" and "))
    }
}

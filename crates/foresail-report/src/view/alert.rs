//! Risks and diagnostics, each said once.

use std::collections::BTreeSet;

use foresail_diff::{Change, Location, Problem, Severity};
use serde::Serialize;

use super::{agree, count, group_by, title};
use crate::Links;

#[derive(Debug, Clone, Serialize)]
pub(crate) struct Alert {
    pub(crate) severity: Severity,
    pub(crate) code: String,
    pub(crate) message: String,
    /// Whether it is a risk, and not a diagnostic.
    pub(crate) is_risk: bool,
    /// The releases and Kustomizations that have it.
    pub(crate) subjects: Vec<String>,
    pub(crate) clusters: Vec<String>,
    /// "shop/cart in dev, prod".
    pub(crate) about: String,
    /// "2 releases depend on it.", or nothing.
    pub(crate) dependents: String,
    /// `file:line` of its first occurrence.
    pub(crate) place: Option<String>,
    pub(crate) url: Option<String>,
}

impl Alert {
    fn new(severity: Severity, code: &str, message: &str, location: &Location, links: &Links) -> Self {
        let line = location.line.map(|line| format!(":{line}")).unwrap_or_default();
        Self {
            severity,
            code: code.to_owned(),
            message: message.to_owned(),
            is_risk: false,
            subjects: Vec::new(),
            clusters: Vec::new(),
            about: String::new(),
            dependents: String::new(),
            place: location.file.as_ref().map(|file| format!("{file}{line}")),
            url: links.to(location),
        }
    }

    fn concerning(self, subjects: BTreeSet<String>, clusters: BTreeSet<String>) -> Self {
        let subjects = Vec::from_iter(subjects);
        let clusters = Vec::from_iter(clusters);
        let parts = [abridged(&subjects), abridged(&clusters)];
        let about = parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" in ");
        Self { subjects, clusters, about, ..self }
    }
}

fn abridged(names: &[String]) -> String {
    const SHOWN: usize = 4;
    match names.split_at_checked(SHOWN) {
        Some((shown, rest)) if rest.len() > 1 => format!("{} and {} more", shown.join(", "), rest.len()),
        _ => names.join(", "),
    }
}

pub(super) fn of_risks(changes: &[Change], links: &Links) -> Vec<Alert> {
    let all = changes.iter().flat_map(|change| change.risks.iter().map(move |risk| (change, risk)));
    let mut risks: Vec<_> = all.filter(|(_, risk)| risk.severity != Severity::Info).collect();
    risks.sort_by_key(|(_, risk)| (risk.severity, risk.code));
    let alert = |group: Vec<(&Change, &foresail_diff::Risk)>| {
        let risk = group[0].1;
        let changes = || group.iter().map(|(change, _)| *change);
        let awaited = if group[0].0.is_release() { "it".to_owned() } else { format!("this {}", group[0].0.kind) };
        let dependents = match changes().map(|change| change.dependents).max().unwrap_or_default() {
            0 => String::new(),
            number => format!("{} {} on {awaited}.", count(number, "release"), agree(number, "depend")),
        };
        let alert = Alert {
            is_risk: true,
            dependents,
            ..Alert::new(risk.severity, risk.code.as_str(), &risk.message, &risk.location, links)
        };
        alert.concerning(changes().map(title).collect(), changes().map(|change| change.cluster.clone()).collect())
    };
    group_by(risks, |&(_, risk)| (risk.severity, risk.code, &risk.message)).into_iter().map(alert).collect()
}

pub(super) fn of_problems<'a>(problems: impl Iterator<Item = &'a Problem>, links: &Links) -> Vec<Alert> {
    let alert = |group: Vec<&Problem>| {
        let first = group[0];
        let subject =
            |problem: &&Problem| Some(problem.chain.get(1..)?.last()?.trim_start_matches("HelmRelease ").to_owned());
        let clusters = group.iter().filter_map(|problem| problem.chain.first().cloned()).collect();
        Alert::new(first.severity, &first.code, &first.message, &first.location, links)
            .concerning(group.iter().filter_map(subject).collect(), clusters)
    };
    // Each error has a line to mend, while a warning is usually the same one wherever it turns up.
    let key = |&problem: &&'a Problem| {
        (&problem.code, &problem.message, (problem.severity == Severity::Error).then_some(&problem.location))
    };
    group_by(problems, key).into_iter().map(alert).collect()
}

//! Risks and diagnostics, each said once.

use std::collections::{BTreeSet, HashMap};

use foresail_diff::{Change, Diff, Location, Problem, Severity};
use serde::Serialize;

use super::words::{Place, abridged, agree, count, group_by, short_owner, title, without_names};
use crate::Links;

/// How many names a list has before it is cut.
const NAMES: usize = 4;

#[derive(Debug, Clone, Serialize)]
pub(crate) struct Alert {
    pub(crate) severity: Severity,
    pub(crate) code: String,
    /// That of its first occurrence, and which other objects it holds for.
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
    /// Of its first occurrence.
    #[serde(flatten)]
    pub(crate) place: Place,
    /// The positions of the entries that have it, each with the object that it is about.
    #[serde(skip)]
    pub(crate) targets: BTreeSet<(usize, Option<String>)>,
}

/// A risk or a diagnostic, in one owner of one cluster.
struct Finding<'a> {
    severity: Severity,
    code: &'a str,
    message: &'a str,
    location: &'a Location,
    resource: Option<&'a str>,
    cluster: Option<&'a str>,
    subject: Option<String>,
    /// The position of its change.
    change: Option<usize>,
}

pub(super) struct Reader<'a> {
    changes: &'a [Change],
    by_owner: HashMap<(&'a str, String), usize>,
    entry_of: &'a [usize],
    links: &'a Links,
}

impl<'a> Reader<'a> {
    pub(super) fn new(diff: &'a Diff, entry_of: &'a [usize], links: &'a Links) -> Self {
        let by_owner =
            diff.changes.iter().enumerate().map(|(at, change)| ((change.cluster.as_str(), change.owner()), at));
        Self { changes: &diff.changes, by_owner: by_owner.collect(), entry_of, links }
    }

    pub(super) fn risks(&self) -> Vec<Alert> {
        let all = self
            .changes
            .iter()
            .enumerate()
            .flat_map(|(at, change)| change.risks.iter().map(move |risk| (at, change, risk)));
        let mut risks: Vec<_> = all.filter(|(.., risk)| risk.severity != Severity::Info).collect();
        risks.sort_by_key(|(.., risk)| (risk.severity, risk.code));
        let findings = risks.into_iter().map(|(at, change, risk)| Finding {
            severity: risk.severity,
            code: risk.code.as_str(),
            message: &risk.message,
            location: &risk.location,
            resource: risk.resource.as_deref(),
            cluster: Some(&change.cluster),
            subject: Some(title(change)),
            change: Some(at),
        });
        let alert = |group: Vec<Finding<'_>>| {
            let changes = || group.iter().filter_map(|finding| self.changes.get(finding.change?));
            let awaited = changes().max_by_key(|change| change.dependents).filter(|change| change.dependents > 0);
            let dependents = awaited.map(|change| {
                let it = if change.is_release() { "it".to_owned() } else { format!("this {}", change.kind) };
                format!("{} {} on {it}.", count(change.dependents, "release"), agree(change.dependents, "depend"))
            });
            Alert { is_risk: true, dependents: dependents.unwrap_or_default(), ..self.alert(&group) }
        };
        group_by(findings, |finding| (finding.severity, finding.code, self.likeness(finding)))
            .into_iter()
            .map(alert)
            .collect()
    }

    pub(super) fn problems(&self, problems: impl Iterator<Item = &'a Problem>) -> Vec<Alert> {
        let findings = problems.flat_map(|problem| {
            problem.chains().map(|chain| Finding {
                severity: problem.severity,
                code: &problem.code,
                message: &problem.message,
                location: &problem.location,
                resource: problem.resource.as_deref(),
                cluster: chain.first().map(String::as_str),
                subject: chain.get(1..).and_then(<[_]>::last).map(|owner| short_owner(owner).to_owned()),
                change: chain
                    .first()
                    .zip(chain.last())
                    .and_then(|(cluster, owner)| self.by_owner.get(&(cluster, owner.clone())).copied()),
            })
        });
        // Each error has a line to mend, while a warning is usually the same one wherever it turns up.
        let key = |finding: &Finding<'a>| {
            let is_of_its_line = finding.severity == Severity::Error && finding.resource.is_none();
            (finding.code, self.likeness(finding), is_of_its_line.then_some(finding.location))
        };
        group_by(findings, key).iter().map(|group| self.alert(group)).collect()
    }

    /// A finding's message without the names of its own object and owner.
    fn likeness(&self, finding: &Finding<'_>) -> String {
        let Some((_, id)) = finding.resource.and_then(|resource| resource.split_once(' ')) else {
            return finding.message.to_owned();
        };
        let owner = finding.change.map_or("", |at| &self.changes[at].name);
        let names = [id.rsplit('/').next().unwrap_or_default(), owner];
        let message = if id.contains('/') { without_names(finding.message, &[id]) } else { finding.message.to_owned() };
        let part = |(at, part): (usize, &str)| if at % 2 == 1 { without_names(part, &names) } else { part.to_owned() };
        message.split('`').enumerate().map(part).collect()
    }

    fn alert(&self, group: &[Finding<'_>]) -> Alert {
        let first = &group[0];
        let subjects =
            Vec::from_iter(group.iter().filter_map(|finding| finding.subject.clone()).collect::<BTreeSet<_>>());
        let clusters = Vec::from_iter(
            group.iter().filter_map(|finding| finding.cluster.map(str::to_owned)).collect::<BTreeSet<_>>(),
        );
        let parts = [abridged(&subjects, NAMES), abridged(&clusters, NAMES)];
        let others =
            group.iter().filter(|finding| finding.message != first.message && finding.resource != first.resource);
        let others = others.filter_map(|finding| Some(format!("`{}`", finding.resource?.rsplit([' ', '/']).next()?)));
        let others = Vec::from_iter(others.collect::<BTreeSet<_>>());
        let message = match &others[..] {
            [] => first.message.to_owned(),
            names => format!("{}. The same holds for {}.", first.message.trim_end_matches('.'), abridged(names, NAMES)),
        };
        let target =
            |finding: &Finding<'_>| Some((self.entry_of[finding.change?], finding.resource.map(str::to_owned)));
        Alert {
            severity: first.severity,
            code: first.code.to_owned(),
            message,
            is_risk: false,
            about: parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" in "),
            subjects,
            clusters,
            dependents: String::new(),
            place: Place::of(first.location, self.links),
            targets: group.iter().filter_map(target).collect(),
        }
    }
}

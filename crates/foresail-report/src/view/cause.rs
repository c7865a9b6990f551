//! An edit, with what it reaches.

use std::collections::BTreeSet;

use foresail_diff::{Diff, Severity};
use serde::Serialize;

use super::owners;
use super::words::{Place, abridged, count, title};
use crate::Links;

#[derive(Debug, Clone, Serialize)]
pub(crate) struct Cause {
    /// "`app-template` 3.7.3 → 4.0.1".
    pub(crate) message: String,
    #[serde(flatten)]
    pub(crate) place: Place,
    /// "and in 30 more places", or nothing.
    pub(crate) elsewhere: String,
    /// "changes 31 releases in 2 clusters".
    pub(crate) reach: String,
    /// "28 will fail", or nothing.
    pub(crate) failures: String,
    pub(crate) severity: Severity,
    /// The positions of its entries.
    pub(crate) entries: BTreeSet<usize>,
}

impl Cause {
    pub(super) fn new(
        cause: &foresail_diff::Cause,
        diff: &Diff,
        failing: &[bool],
        entry_of: &[usize],
        links: &Links,
    ) -> Self {
        let blamed: BTreeSet<usize> = cause.blamed().collect();
        let all = || cause.changes.iter().map(|at| (&diff.changes[*at], failing[*at] && blamed.contains(at)));
        // A Kustomization that only carries a release's version or values is not worth counting beside it.
        let has_release = all().any(|(change, _)| change.is_release());
        let reached =
            || all().filter(|(change, fails)| change.is_release() || !has_release || *fails || !change.routine);
        let (counts, number) = owners(reached().map(|(change, _)| change));
        let clusters = Vec::from_iter(reached().map(|(change, _)| change.cluster.clone()).collect::<BTreeSet<_>>());
        let what = reached().next().filter(|_| number == 1).map_or(counts, |(change, _)| title(change));
        let within = match diff.clusters.len() {
            1 => String::new(),
            _ if clusters.len() > 2 => format!(" in {}", count(clusters.len(), "cluster")),
            _ => format!(" in {}", abridged(&clusters, 2)),
        };
        let failures = match owners(reached().filter(|(_, fails)| *fails).map(|(change, _)| change)).1 {
            0 => String::new(),
            1 if number == 1 => "it will fail".to_owned(),
            failed if failed == number => "all will fail".to_owned(),
            failed => format!("{failed} will fail"),
        };
        let of_risks = blamed
            .iter()
            .flat_map(|&at| &diff.changes[at].risks)
            .map(|risk| risk.severity)
            .min()
            .unwrap_or(Severity::Info);
        Self {
            message: cause.message.clone(),
            place: Place::of(&cause.location, links),
            elsewhere: if cause.places > 1 {
                format!("and in {}", count(cause.places - 1, "more place"))
            } else {
                String::new()
            },
            reach: format!("changes {what}{within}"),
            severity: if failures.is_empty() { of_risks } else { Severity::Error },
            failures,
            entries: cause.changes.iter().map(|&at| entry_of[at]).collect(),
        }
    }
}

//! `refused`: a slip that the walk goes on after, that Flux or the API server won't take, and that the base didn't have.

use foresail_engine::{Code, Diagnostic};

use crate::problem::REFUSALS;
use crate::subject::{Side, Subject};
use crate::{Location, Risk, RiskCode};

pub(super) fn check(subject: &Subject<'_>, risks: &mut Vec<Risk>) {
    let Some(head) = &subject.head else { return };
    let old: Vec<&Diagnostic> = subject.base.iter().flat_map(refusals).collect();
    let new: Vec<&Diagnostic> = refusals(head).collect();
    // A message may quote a hash or a commit, so a fault is new only if there are more of its sort.
    let count = |all: &[&Diagnostic], like| all.iter().filter(|fault| sort(fault) == sort(like)).count();
    let mut unmatched = old.clone();
    for fault in new.iter().copied().filter(|fault| count(&new, fault) > count(&old, fault)) {
        // Two faults may read alike once they are masked, so each of the base's excuses only one.
        if let Some(position) = unmatched.iter().position(|old| old.message == fault.message) {
            unmatched.swap_remove(position);
            continue;
        }
        // A line of a downloaded chart is none that the user can open.
        let location = match head.release.map(|release| &release.chart.git_content) {
            Some(None) => subject.chart_location(),
            Some(Some(_)) => Location { edit_clues: Some(Vec::new()), ..Location::head(fault.origin.as_ref()) },
            None => Location::head(fault.origin.as_ref()),
        };
        risks.push(Risk::new(RiskCode::Refused, as_sentence(&fault.full_message()), location));
    }
}

fn refusals<'a>(side: &Side<'a>) -> impl Iterator<Item = &'a Diagnostic> + use<'a> {
    side.diagnostics.iter().filter(|fault| REFUSALS.contains(&fault.code))
}

fn sort(fault: &Diagnostic) -> (Code, Option<&str>) {
    (fault.code, fault.remedy.as_deref())
}

fn as_sentence(text: &str) -> String {
    let mut letters = text.chars();
    let first = letters.next().map(|first| first.to_ascii_uppercase());
    first.into_iter().chain(letters).chain((!text.ends_with(['.', '?'])).then_some('.')).collect()
}

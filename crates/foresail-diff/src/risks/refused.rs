//! `refused`: a kind, name or label that the API server won't take, and that the base didn't have.

use foresail_engine::{Code, Diagnostic};

use crate::subject::Subject;
use crate::{Location, Risk, RiskCode};

pub(super) fn check(subject: &Subject<'_>, risks: &mut Vec<Risk>) {
    let Some(head) = &subject.head else { return };
    let is_old = |fault: &Diagnostic| {
        subject.base.iter().flat_map(|base| base.diagnostics).any(|old| old.message == fault.message)
    };
    let faults =
        head.diagnostics.iter().filter(|fault| matches!(fault.code, Code::UnknownKind | Code::InvalidMetadata));
    for fault in faults.filter(|fault| !is_old(fault)) {
        // A line of a downloaded chart is none that the user can open.
        let location = match head.release.filter(|release| release.chart.git_content.is_none()) {
            Some(_) => subject.chart_location(),
            None => Location::head(fault.origin.as_ref()),
        };
        risks.push(Risk::new(RiskCode::Refused, as_sentence(&fault.full_message()), location));
    }
}

fn as_sentence(text: &str) -> String {
    let mut letters = text.chars();
    let first = letters.next().map(|first| first.to_ascii_uppercase());
    first.into_iter().chain(letters).chain((!text.ends_with(['.', '?'])).then_some('.')).collect()
}

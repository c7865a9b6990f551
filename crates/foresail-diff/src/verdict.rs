//! A diff in a word.

use foresail_engine::Code;

use crate::model::{Diff, Problem, Severity, Status, Verdict};

impl Diff {
    pub(crate) fn judge(&self) -> Verdict {
        let has_risk =
            |severity| self.changes.iter().flat_map(|change| &change.risks).any(|risk| risk.severity == severity);
        let has_problem = |test: fn(&Problem) -> bool| !self.changes.is_empty() && self.diagnostics.iter().any(test);
        if self.stops_rendering() || has_risk(Severity::Error) || self.diagnostics.iter().any(Problem::is_new_error) {
            Verdict::Broken
        } else if has_risk(Severity::Warning) || has_problem(Problem::is_new_warning) {
            Verdict::Risky
        } else if self.settings_changed
            || self.changes.iter().any(|change| !change.routine)
            || has_problem(|problem| problem.is_gap() && (problem.is_new() || problem.related))
        {
            Verdict::Changes
        } else if self.changes.is_empty() {
            Verdict::None
        } else {
            Verdict::Routine
        }
    }

    /// Whether it is `broken` by more than what a cluster will refuse.
    pub fn stops_rendering(&self) -> bool {
        let starts_to_fail = |old, new| new == Some(Status::Failed) && old != new;
        self.diagnostics.iter().any(|problem| problem.is_new_error() && !problem.has_code(&[Code::Refused]))
            || self.changes.iter().any(|change| starts_to_fail(change.status.old, change.status.new))
    }

    /// Whether there is anything to tell a pull request.
    pub fn is_news(&self) -> bool {
        self.verdict != Verdict::None || !self.fixed.is_empty() || self.diagnostics.iter().any(Problem::is_not_deployed)
    }
}

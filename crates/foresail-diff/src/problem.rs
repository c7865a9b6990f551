//! A diagnostic of a diff, and how much it bears on the change.

use foresail_engine::{Code, Diagnostic};

use crate::model::{Location, Problem, Severity};

/// These tell of what could not be checked, and not of a fault.
const GAPS: [Code; 11] = [
    Code::FetchFailed,
    Code::Lookup,
    Code::NotChecked,
    Code::NotJudged,
    Code::Offline,
    Code::SecretsUntraced,
    Code::SourceMappable,
    Code::SourceUnsupported,
    Code::UnknownObject,
    Code::UnknownVariable,
    Code::Unsupported,
];

/// The walk goes on after these, and the API server or Flux won't.
pub(crate) const REFUSALS: [Code; 4] =
    [Code::InvalidMetadata, Code::MissingField, Code::SopsUndecrypted, Code::UnknownKind];

impl From<&Diagnostic> for Problem {
    fn from(diagnostic: &Diagnostic) -> Self {
        let severity = match diagnostic.severity {
            foresail_engine::Severity::Error => Severity::Error,
            foresail_engine::Severity::Warning => Severity::Warning,
            foresail_engine::Severity::Info => Severity::Info,
        };
        let location = Location::head(diagnostic.origin.as_ref());
        Self {
            chain: diagnostic.chain.clone(),
            new: Some(!diagnostic.is_old),
            resource: diagnostic.resource().map(str::to_owned),
            ..Self::new(severity, diagnostic.code.as_str(), &diagnostic.full_message(), location)
        }
    }
}

impl std::fmt::Display for Problem {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}[{}]: {}", self.severity, self.code, self.message)?;
        match (&self.location.file, self.location.line) {
            (Some(file), Some(line)) => write!(f, "\n  --> {file}:{line}"),
            (Some(file), None) => write!(f, "\n  --> {file}"),
            (None, _) => Ok(()),
        }
    }
}

impl Problem {
    /// The code of what stops a whole review, so that nothing is known of the change.
    pub const REVIEW_FAILED: &str = "review-failed";

    /// A new problem that does not come from the engine.
    pub fn new(severity: Severity, code: &str, message: &str, location: Location) -> Self {
        Self {
            severity,
            location,
            code: code.to_owned(),
            message: message.to_owned(),
            chain: Vec::new(),
            also_in: Vec::new(),
            new: Some(true),
            related: false,
            resource: None,
        }
    }

    /// Whether the base lacks it. In a diff of the first format only errors counted.
    pub fn is_new(&self) -> bool {
        self.new.unwrap_or(self.severity == Severity::Error)
    }

    /// Whether a report of the change names it. A diff of the first format named all.
    pub fn bears_on_change(&self) -> bool {
        self.new != Some(false) || self.related
    }

    /// Whether it makes a diff `broken`.
    pub fn is_new_error(&self) -> bool {
        self.severity == Severity::Error && self.is_new()
    }

    /// Whether it makes a diff `risky`.
    pub fn is_new_warning(&self) -> bool {
        self.severity == Severity::Warning && self.is_new() && !self.is_gap() && !self.is_left_to_risks()
    }

    /// Whether it tells of something that could not be checked, and not of a fault.
    pub fn is_gap(&self) -> bool {
        // A source that git has never had may well be made by hand. One that a change starts to miss is a slip.
        let is_made_by_hand = self.has_code(&[Code::SourceUndefined]) && !self.is_new();
        self.severity != Severity::Error && (self.has_code(&GAPS) || is_made_by_hand)
    }

    /// Whether a risk says the same, if the change is to blame for it.
    pub fn is_left_to_risks(&self) -> bool {
        self.has_code(&REFUSALS) || self.has_code(&[Code::UnusedValue])
    }

    /// Whether it names a manifest that reaches no cluster.
    pub fn is_not_deployed(&self) -> bool {
        self.has_code(&[Code::NotDeployed])
    }

    /// Every chain that leads to it.
    pub fn chains(&self) -> impl Iterator<Item = &Vec<String>> {
        std::iter::once(&self.chain).chain(&self.also_in)
    }

    pub(crate) fn has_code(&self, codes: &[Code]) -> bool {
        codes.iter().any(|code| code.as_str() == self.code)
    }
}

/// Sorts `problems`, and makes one of the errors that are the same but for how the walk got there.
pub(crate) fn settle(problems: &mut Vec<Problem>) {
    problems.sort();
    problems.dedup_by(|later, first| {
        let is_same_error = later.severity == Severity::Error
            && (later.severity, &later.location, &later.code, &later.message, later.new)
                == (first.severity, &first.location, &first.code, &first.message, first.new);
        if is_same_error {
            let others = later.chains().filter(|chain| **chain != first.chain).cloned().collect::<Vec<_>>();
            first.also_in.extend(others);
        }
        is_same_error || later == first
    });
    for problem in problems {
        problem.also_in.sort();
        problem.also_in.dedup();
    }
}

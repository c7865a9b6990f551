//! Why a step did not reach its result.

use foresail_tree::Error as TreeError;

use crate::fetch::Request;
use crate::index::Reference;
use crate::{Code, Diagnostic, Severity, Status};

pub(crate) type Step<T> = Result<T, Stop>;

#[derive(Debug, Clone)]
pub(crate) enum Stop {
    /// Try again when this has been downloaded.
    Download(Box<Request>),
    /// Try again when this object is in the index, or has been given up on.
    Missing(Reference),
    /// It is over: an error fails the object, a warning skips it.
    Ended(Box<Diagnostic>),
}

impl Stop {
    pub(crate) fn map(self, change: impl FnOnce(Diagnostic) -> Diagnostic) -> Self {
        match self {
            Self::Ended(diagnostic) => change(*diagnostic).into(),
            waiting => waiting,
        }
    }

    /// Points a failure at `node`, unless it has a place already.
    pub(crate) fn at(self, node: &foresail_yaml::Node) -> Self {
        self.map(|diagnostic| diagnostic.at(node))
    }

    /// The diagnostic of a step that will not be tried again.
    pub(crate) fn into_diagnostic(self) -> Diagnostic {
        match self {
            Self::Ended(diagnostic) => *diagnostic,
            Self::Missing(reference) => Diagnostic::error(Code::UnknownObject, format!("{} is missing", reference.key)),
            Self::Download(_) => Diagnostic::error(Code::FetchFailed, "a download did not finish"),
        }
    }
}

impl From<Diagnostic> for Stop {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::Ended(Box::new(diagnostic))
    }
}

impl From<TreeError> for Stop {
    fn from(error: TreeError) -> Self {
        let code = Code::MissingPath.or_limit(matches!(error, TreeError::TooLarge(_)));
        Diagnostic::error(code, error.to_string()).into()
    }
}

impl Status {
    /// The same outcome, in the words of `reason`.
    pub(crate) fn restated(self, reason: Option<&Diagnostic>) -> Self {
        match (self, reason) {
            (Self::Skipped(text), Some(reason)) if !text.is_empty() => Self::ended_by(reason),
            (Self::Failed(_), Some(reason)) => Self::ended_by(reason),
            (other, _) => other,
        }
    }

    pub(crate) fn ended_by(diagnostic: &Diagnostic) -> Self {
        match diagnostic.severity {
            Severity::Error => Self::Failed(diagnostic.full_message()),
            Severity::Warning | Severity::Info => Self::Skipped(diagnostic.full_message()),
        }
    }
}

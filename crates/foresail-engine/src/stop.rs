//! Why a step did not reach its result.

use foresail_flux::ObjectKey;
use foresail_flux::fetch::Request;
use foresail_tree::Error as TreeError;

use crate::{Code, Diagnostic};

pub(crate) type Step<T> = Result<T, Stop>;

/// What an object is wanted for, in the order in which the walk gives up on missing ones.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Need {
    Variables,
    Values,
    Source,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct MissingObject {
    pub need: Need,
    pub key: ObjectKey,
}

#[derive(Debug, Clone)]
pub(crate) enum Stop {
    /// Try again when this has been downloaded.
    Download(Box<Request>),
    /// Try again when this object is in the index, or has been given up on.
    Missing(MissingObject),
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
            Self::Missing(object) => Diagnostic::error(Code::UnknownObject, format!("{} is missing", object.key)),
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
        Diagnostic::error(code, error.to_string()).caused_by(&error).into()
    }
}

/// Separates a step that is over, well or badly, from one that waits.
pub(crate) fn split_pending<T>(step: Step<T>) -> Step<Result<T, Diagnostic>> {
    match step {
        Ok(result) => Ok(Ok(result)),
        Err(Stop::Ended(reason)) => Ok(Err(*reason)),
        Err(waiting) => Err(waiting),
    }
}

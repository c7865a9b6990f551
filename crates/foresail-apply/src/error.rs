use std::time::Duration;

use foresail_engine::Diagnostic;

use crate::halt::Halt;
use crate::refusal::Cause;

pub(crate) type Result<T> = std::result::Result<T, Error>;

pub(crate) type RunResult<T> = std::result::Result<T, RunError>;

/// Why a run could not be made. Its message holds no secret.
#[derive(Debug, Clone, thiserror::Error)]
#[error(transparent)]
pub struct RunError(#[from] pub(crate) Error);

/// Why something could not be done to a cluster. No message holds a secret.
#[derive(Debug, Clone, thiserror::Error)]
pub(crate) enum Error {
    /// There is no usable kubeconfig and no pod's account.
    #[error("can't find a cluster: {0}")]
    Configuration(String),
    /// The API server gave no answer.
    #[error("can't reach the API server: {0}")]
    Unreachable(String),
    /// The API server said no.
    #[error("can't {attempt}: {message}")]
    Refused {
        /// What was tried, such as `apply Deployment shop/cart`.
        attempt: String,
        /// The HTTP status.
        code: u16,
        /// What is the matter.
        cause: Cause,
        /// The server's explanation.
        message: String,
    },
    /// No API serves this kind.
    #[error("the cluster doesn't serve {kind} in `{api_version}`; install its CRD first, and name that in `dependsOn`")]
    UnknownKind {
        /// The group and version.
        api_version: String,
        /// The kind.
        kind: String,
    },
    /// The time ran out.
    #[error("timed out after {waited:?}: {what}")]
    TimedOut {
        /// The time that was allowed.
        waited: Duration,
        /// What was still awaited.
        what: String,
    },
    /// An object reports that it will not become ready.
    #[error("{0}")]
    Unhealthy(String),
    /// A hook or a test failed.
    #[error("{0}")]
    Hook(String),
    /// What was asked for can't be applied as it is.
    #[error("{0}")]
    Invalid(String),
    /// It must wait: for what it depends on, for another program, or for leave to delete data.
    #[error("{0}")]
    Blocked(String),
    /// A release could not be resolved or rendered.
    #[error("{}{}", .0.full_message(), .0.origin.as_ref().map(|origin| format!(" ({origin})")).unwrap_or_default())]
    Unresolved(Box<Diagnostic>),
    /// Another run kept the Lease for longer than this one would wait.
    #[error("another run is at work: {0}")]
    Busy(String),
    /// The run was told to stop.
    #[error("{0}")]
    Halted(Halt),
}

impl From<Box<Diagnostic>> for Error {
    fn from(diagnostic: Box<Diagnostic>) -> Self {
        Self::Unresolved(diagnostic)
    }
}

impl Error {
    pub(crate) fn code(&self) -> Option<u16> {
        if let Self::Refused { code, .. } = self { Some(*code) } else { None }
    }

    pub(crate) fn refusal_cause(&self) -> Option<Cause> {
        if let Self::Refused { cause, .. } = self { Some(*cause) } else { None }
    }

    /// Whether it says nothing of what was applied, so that the very same may work in a moment.
    pub(crate) fn is_transient(&self) -> bool {
        match self {
            Self::Refused { cause: Cause::Malformed, .. } => false,
            Self::Refused { code, .. } => matches!(code, 401 | 408 | 409 | 429 | 500..),
            Self::Unreachable(_) | Self::Halted(_) => true,
            _ => false,
        }
    }

    pub(crate) fn is_malformed(&self) -> bool {
        self.refusal_cause() == Some(Cause::Malformed)
    }

    /// Whether an object was refused for lack of another, such as its namespace, its CRD or a Pod's account.
    pub(crate) fn is_premature(&self) -> bool {
        matches!(
            self,
            Self::UnknownKind { .. }
                | Self::Refused { code: 404, .. }
                | Self::Refused { cause: Cause::NoPrerequisite, .. }
        )
    }
}

/// Turns "not found" into `None`.
pub(crate) fn optional<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.code() == Some(404) => Ok(None),
        other => other.map(Some),
    }
}

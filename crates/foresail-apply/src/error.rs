use std::time::Duration;

use foresail_engine::Diagnostic;

use crate::halt::Halt;

pub(crate) type Result<T> = std::result::Result<T, Error>;

/// Why a run could not be made. Its message holds no secret.
#[derive(Debug, Clone, thiserror::Error)]
#[error(transparent)]
pub struct RunError(pub(crate) Error);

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
        /// Kubernetes' word for it, such as `AlreadyExists`.
        reason: String,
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

    /// Whether it says nothing of what was applied, so that the very same may work in a moment.
    pub(crate) fn is_passing(&self) -> bool {
        match self {
            Self::Refused { code: 500, .. } => !self.is_malformed(),
            Self::Refused { code, .. } => matches!(code, 401 | 408 | 409 | 429 | 500..),
            Self::Unreachable(_) | Self::Halted(_) => true,
            _ => false,
        }
    }

    /// The API server answers 500 to a server-side apply with an unknown field, a wrong type or a key that comes twice.
    pub(crate) fn is_malformed(&self) -> bool {
        matches!(self, Self::Refused { message, .. } if message.contains("failed to create typed patch object"))
    }

    /// Whether an object was refused for lack of another, such as its namespace, its CRD or a Pod's account.
    pub(crate) fn is_premature(&self) -> bool {
        match self {
            Self::UnknownKind { .. } | Self::Refused { code: 404, .. } => true,
            Self::Refused { code: 403, message, .. } => message.contains("not found") || message.contains("was found"),
            _ => false,
        }
    }

    pub(crate) fn is_about_immutable_field(&self) -> bool {
        let phrases = ["immutable", "Forbidden: updates to", "cannot change roleRef", "may not change once set"];
        matches!(self, Self::Refused { code: 422, message, .. } if phrases.iter().any(|phrase| message.contains(phrase)))
    }
}

/// Turns "not found" into `None`.
pub(crate) fn optional<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.code() == Some(404) => Ok(None),
        other => other.map(Some),
    }
}

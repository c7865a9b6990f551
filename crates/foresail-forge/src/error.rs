/// Why the forge or the CI system did not do what was asked.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// This is no job of a CI system that is known.
    #[error("`{variable}` is not set")]
    NoJob {
        /// What a job would have set.
        variable: &'static str,
        /// The CI system.
        system: &'static str,
    },
    /// The variable that names the repository or holds the token is not set.
    #[error("`{0}` is not set")]
    NoCredentials(&'static str),
    /// An address, a file of the runner or the event is unusable.
    #[error("{0}")]
    Setup(String),
    /// The token may not do this, as on a pull request from a fork.
    #[error("the token may not `{request}`: {message}")]
    Forbidden {
        /// The method and the path.
        request: String,
        /// What the forge said.
        message: String,
    },
    /// The forge refused, and asking again would not help.
    #[error("{forge} answered {status} to `{request}`: {message}")]
    Refused {
        /// Its name.
        forge: &'static str,
        /// The method and the path.
        request: String,
        /// The HTTP status.
        status: u16,
        /// What the forge said.
        message: String,
    },
    /// It stayed unreachable, failing or rate-limited.
    #[error("gave up on `{request}`: {cause}")]
    Unavailable {
        /// The method and the path.
        request: String,
        /// What happened last.
        cause: String,
    },
    /// The branch for a proposal has a commit that someone else made.
    #[error("the branch `{0}` has a commit that foresail did not make; merge or delete the branch first")]
    BranchTaken(String),
}

impl Error {
    pub(crate) fn has_status(&self, wanted: u16) -> bool {
        matches!(self, Self::Refused { status, .. } if *status == wanted)
    }
}

/// Why GitHub did not do what was asked.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A variable, an address or the event is missing or unusable.
    #[error("{0}")]
    Setup(String),
    /// The token may not do this, as on a pull request from a fork.
    #[error("the token may not `{request}`: {message}")]
    Forbidden {
        /// The method and the path.
        request: String,
        /// What GitHub said.
        message: String,
    },
    /// GitHub refused, and asking again would not help.
    #[error("GitHub answered {status} to `{request}`: {message}")]
    Refused {
        /// The method and the path.
        request: String,
        /// The HTTP status.
        status: u16,
        /// What GitHub said.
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

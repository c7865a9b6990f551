use std::fmt;

/// Why a run stopped early.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Halt {
    /// SIGTERM or SIGINT. What was begun is recorded, and the next run finishes it.
    Signal,
    /// The Lease was taken or could not be renewed. Nothing more is written.
    LeaseLost,
}

impl fmt::Display for Halt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Signal => "the run was told to stop",
            Self::LeaseLost => "the run lost its Lease",
        })
    }
}

//! How a command ends.

use std::io;
use std::process::ExitCode;

use crate::output::diagnostics;

/// The exit statuses, which are part of the contract.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Outcome {
    Fine = 0,
    Failed = 1,
    WrongUsage = 2,
    Changed = 3,
}

impl Outcome {
    pub(crate) fn failed_if(has_failed: bool) -> Self {
        if has_failed { Self::Failed } else { Self::Fine }
    }
}

/// A fault of the command line that clap can't see.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct UsageError(pub String);

pub(crate) fn status(result: anyhow::Result<Outcome>) -> ExitCode {
    let outcome = result.unwrap_or_else(|error| {
        // The reader has seen all that it wants, as `head` does.
        if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
            return Outcome::Fine;
        }
        diagnostics::print_fatal(&error);
        if error.is::<UsageError>() { Outcome::WrongUsage } else { Outcome::Failed }
    });
    ExitCode::from(outcome as u8)
}

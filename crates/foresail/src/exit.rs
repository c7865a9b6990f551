//! How a command ends.

use std::io;
use std::process::ExitCode;

use foresail_diff::{Diff, Verdict};
use foresail_workspace::{Error, FailOn, Summary, Workspace};

use crate::errors::{UsageError, describe};
use crate::output::{diagnostics, summary, timings};

/// The exit statuses, which are part of the contract.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Outcome {
    Fine = 0,
    Failed = 1,
    WrongUsage = 2,
    Changed = 3,
}

impl Outcome {
    /// Prints what a command has found, and says how that ends it.
    pub(crate) fn reporting(found: &Summary) -> Self {
        summary::print(found);
        Self::failed_if(found.has_errors())
    }

    /// `tells_changes` is `--exit-code`. With no `fail_on`, only what no longer renders fails.
    pub(crate) fn of_diff(diff: &Diff, fail_on: Option<FailOn>, tells_changes: bool) -> Self {
        let reaches = |fail_on: FailOn| fail_on.verdict().is_some_and(|mildest| diff.verdict >= mildest);
        match diff.verdict {
            _ if fail_on.map_or(diff.stops_rendering(), reaches) => Self::Failed,
            Verdict::None => Self::Fine,
            _ if tells_changes => Self::Changed,
            _ => Self::Fine,
        }
    }

    pub(crate) fn failed_if(has_failed: bool) -> Self {
        if has_failed { Self::Failed } else { Self::Fine }
    }
}

/// Prints the timings. The caches are not freed, which would only cost time this close to the exit.
pub(crate) fn finish(workspace: Workspace) {
    timings::print(&workspace.settings().timings);
    std::mem::forget(workspace);
}

pub(crate) fn status(result: anyhow::Result<Outcome>) -> ExitCode {
    ExitCode::from(result.unwrap_or_else(|error| report(error.as_ref())) as u8)
}

fn report(error: &(dyn std::error::Error + 'static)) -> Outcome {
    let typed = error.downcast_ref::<Error>();
    match typed {
        Some(Error::Stopped { summary, cause }) => {
            summary::print(summary);
            return report(&**cause);
        }
        // The reader has seen all that it wants, as `head` does.
        Some(Error::Output(cause)) if cause.kind() == io::ErrorKind::BrokenPipe => return Outcome::Fine,
        _ => {}
    }
    diagnostics::print_fatal(&describe(error));
    if error.is::<UsageError>() || typed.is_some_and(Error::is_wrong_usage) {
        Outcome::WrongUsage
    } else {
        Outcome::Failed
    }
}

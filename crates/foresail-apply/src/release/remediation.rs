//! Undoing a failed attempt, by a rollback or an uninstall.
//!
//! A remedy is there to get a release working again, so a holder of data that the failed attempt made doesn't stop
//! it: without leave, that stays, and the next attempt uses it. But an uninstall would leave data that was there
//! before with nothing to serve it, so it waits for leave. So does a rollback that scales a StatefulSet down, if
//! Kubernetes would then delete claims.

use foresail_flux::Remediation;

use super::history::{Failures, Status};
use super::leftovers::Leftovers;
use super::policy::Action;
use super::revise::Job;
use super::state::State;
use super::uninstall::uninstall;
use crate::error::{Error, Result};

/// An error leaves the remedy owed.
pub(super) fn remediate(job: &Job, state: &mut State, remediation: Remediation) -> Result<()> {
    let Some(failures) = job.failures(state).cloned() else { return Ok(()) };
    let (result, done) = match remediation {
        Remediation::Rollback => (roll_back(job, state), "rolled back"),
        Remediation::Uninstall if state.history.is_deployed() => (Ok(()), "mended by hand"),
        Remediation::Uninstall => (remove(job, state), "uninstalled"),
    };
    let cause = &failures.message;
    let message = match result {
        Ok(()) => format!("{cause}; it was {done}"),
        Err(error) if error.is_transient() => return Err(error),
        Err(Error::Blocked(reason)) => {
            return Err(Error::Blocked(format!("{cause}; it is not {done}, since {reason}")));
        }
        Err(error) => format!("{cause}; it could not be {done}: {error}"),
    };
    state.entry.failures = Some(Failures { needs_remediation: false, message, ..failures });
    state.save(job.context.ledger)
}

fn remove(job: &Job, state: &State) -> Result<()> {
    let has_adopted_data = state.entry.revisions.iter().any(|receipt| receipt.has_adopted_data);
    if has_adopted_data || state.history.last_good().is_some() {
        job.release.leave.require(&Leftovers::find(&job.release, &state.history, &[])?.data)?;
    }
    job.tell("uninstall");
    uninstall(&job.release, &state.history, &state.entry)
}

fn roll_back(job: &Job, state: &mut State) -> Result<()> {
    let begun = state.receipt().filter(|receipt| receipt.action == Action::Rollback && !receipt.is_deployed).cloned();
    let Some(latest) = state.history.latest() else { return Err(no_target()) };
    if latest.status == Status::Deployed {
        // The run that rolled back may have died before it could tell the ledger.
        begun.iter().for_each(|receipt| state.entry.set(receipt.deployed()));
        return Ok(());
    }
    let target = state.history.last_good().ok_or_else(no_target)?.number;
    let resumed = if begun.is_some() && latest.is_unfinished() { job.resumed(state)? } else { None };
    let mut rollout = match resumed {
        Some(rollout) => rollout,
        None => job.copy_of(state, target)?,
    };
    job.release.leave.require_all([], &rollout.scaled_down()?)?;
    job.tell(&format!("rollback to revision {target}"));
    rollout.begin(state)?;
    let result = rollout.carry_out(&format!("Rollback to {target}"));
    match &result {
        Ok(()) => state.entry.set(rollout.receipt.deployed()),
        Err(error) if error.is_transient() => drop(rollout.interrupt(error)),
        Err(error) => drop(rollout.fail(error)),
    }
    result
}

fn no_target() -> Error {
    Error::Invalid("no earlier revision worked".into())
}

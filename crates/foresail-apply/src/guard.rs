//! Whether the run may go on, and whether it may write.

use std::sync::{Condvar, Mutex};
use std::time::{Duration, Instant};

use foresail_runtime::lock;
use jiff::Timestamp;

use crate::error::{Error, Result};
use crate::halt::Halt;

/// With all its retries.
const LONGEST_WRITE: Duration = Duration::from_secs(600);

#[derive(Default)]
pub(crate) struct Guard {
    state: Mutex<State>,
    halted: Condvar,
}

#[derive(Default)]
struct State {
    halt: Option<Halt>,
    /// A moment before the run read git.
    began: Option<Timestamp>,
    /// Until when no other run can have the Lease.
    exclusive_until: Option<Instant>,
}

impl Guard {
    pub(crate) fn begin(&self) {
        lock(&self.state).began = Some(Timestamp::now());
    }

    pub(crate) fn began(&self) -> Option<Timestamp> {
        lock(&self.state).began
    }

    pub(crate) fn halt(&self, halt: Halt) {
        let mut state = lock(&self.state);
        if state.halt != Some(Halt::LeaseLost) {
            state.halt = Some(halt);
        }
        self.halted.notify_all();
    }

    pub(crate) fn set_exclusive_until(&self, end: Option<Instant>) {
        lock(&self.state).exclusive_until = end;
    }

    /// For a write that no run makes, and that must not wait for one.
    pub(crate) fn write_without_lease<T>(&self, write: impl FnOnce() -> T) -> T {
        self.set_exclusive_until(Some(Instant::now() + LONGEST_WRITE));
        let result = write();
        self.set_exclusive_until(None);
        result
    }

    /// Fails once the run has been halted. Work calls this before each step.
    pub(crate) fn check(&self) -> Result<()> {
        lock(&self.state).halt.map_or(Ok(()), |halt| Err(Error::Halted(halt)))
    }

    /// Every write passes here, so a run without the Lease, a dry one included, can't change anything.
    pub(crate) fn check_exclusive(&self) -> Result<()> {
        let state = lock(&self.state);
        if state.halt != Some(Halt::LeaseLost) && state.exclusive_until.is_some_and(|end| Instant::now() < end) {
            return Ok(());
        }
        drop(state);
        self.halt(Halt::LeaseLost);
        Err(Error::Halted(Halt::LeaseLost))
    }

    /// Sleeps, but fails as soon as the run is halted.
    pub(crate) fn sleep(&self, time: Duration) -> Result<()> {
        drop(self.halted.wait_timeout_while(lock(&self.state), time, |state| state.halt.is_none()));
        self.check()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn holding() -> Guard {
        let guard = Guard::default();
        guard.set_exclusive_until(Some(Instant::now() + Duration::from_secs(3600)));
        guard
    }

    #[test]
    fn nothing_is_written_without_the_lease() {
        assert!(Guard::default().check_exclusive().is_err());
        let guard = holding();
        guard.set_exclusive_until(Some(Instant::now()));
        assert!(guard.check_exclusive().is_err());
        guard.set_exclusive_until(Some(Instant::now() + Duration::from_secs(3600)));
        assert!(guard.check_exclusive().is_err(), "a late renewal doesn't undo the loss");
    }

    #[test]
    fn a_signal_stops_work_but_lets_it_be_recorded() {
        let guard = holding();
        guard.halt(Halt::Signal);
        assert!(guard.sleep(Duration::from_secs(3600)).is_err());
        assert!(guard.check_exclusive().is_ok());
    }
}

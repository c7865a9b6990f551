//! What the turns of releases and of Kustomizations have in common.

use std::time::Duration;

use foresail_flux::ObjectKey;

use super::pass::Pass;
use super::schedule::Turn;
use crate::error::{Error, Result};
use crate::outcome::Outcome;
use crate::release::Standing;

/// How much longer than its own timeout another shard's work is waited for: that pod may start later.
const SHARD_GRACE: Duration = Duration::from_secs(120);

pub(super) enum End {
    Done(Box<Outcome>),
    /// There is nothing to report, and what waits for it may go on.
    Passed,
    /// Another shard is still at it.
    Later,
}

impl From<Outcome> for End {
    fn from(outcome: Outcome) -> Self {
        Self::Done(outcome.into())
    }
}

/// Fails if something that `key` waits for is not ready.
pub(super) fn check_dependencies(pass: &Pass, key: &ObjectKey, turn: &Turn) -> Result<()> {
    if let Some(obstacle) = &turn.obstacle {
        return Err(Error::Blocked(obstacle.clone()));
    }
    let mut named = pass.walk.object(key).depends_on().into_iter().map(|dependency| dependency.key);
    match named.find(|other| !pass.walk.has(other) && pass.observed.flux.is_ready(other) != Some(true)) {
        Some(other) => {
            Err(Error::Blocked(format!("it waits for {other}, which is neither in git nor ready in the cluster")))
        }
        None => Ok(()),
    }
}

/// `standing` asks the cluster how far the other shard has got.
pub(super) fn await_shard(
    pass: &Pass,
    turn: &Turn,
    timeout: Duration,
    standing: impl FnOnce() -> Result<Standing>,
) -> Result<End> {
    if pass.settings.dry_run {
        return Ok(End::Passed);
    }
    match standing()? {
        Standing::Deployed => {
            pass.api.forget_discovery();
            Ok(End::Passed)
        }
        Standing::Failed => Err(Error::Blocked("it has failed in another shard".into())),
        Standing::Open if turn.since.elapsed() > timeout.saturating_add(SHARD_GRACE) => {
            Err(Error::Blocked("its shard has not applied it in time".into()))
        }
        Standing::Open => Ok(End::Later),
    }
}

//! What the turns of releases and of Kustomizations have in common.

use std::time::Duration;

use foresail_flux::{FeatureGate, ObjectKey};
use foresail_validate::Condition;

use super::pass::Pass;
use super::schedule::Turn;
use crate::error::{Error, Result};
use crate::json::to_node;
use crate::live;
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
    let is_additive =
        pass.walk.cluster.controller_of(key.kind).gate(FeatureGate::AdditiveCELDependencyCheck) == Some(true);
    for dependency in pass.walk.object(key).depends_on() {
        let other = &dependency.key;
        let condition = dependency.ready_expr().and_then(Condition::parse);
        let needs_readiness = condition.is_none() || is_additive;
        if needs_readiness && !pass.walk.has(other) && pass.observed.flux.is_ready(other) != Some(true) {
            return Err(Error::Blocked(format!(
                "it waits for {other}, which is neither in git nor ready in the cluster"
            )));
        }
        if let Some(condition) = condition {
            check_expression(pass, key, other, &condition)?;
        }
    }
    Ok(())
}

/// What Flux acts on has a status in the cluster. What this run has applied has none, but is known to be ready.
fn check_expression(pass: &Pass, key: &ObjectKey, other: &ObjectKey, condition: &Condition) -> Result<()> {
    let dependency = if pass.walk.has(other) && !pass.observed.flux.is_active(other) {
        pass.walk.object(other).as_ready()
    } else {
        let absent = || Error::Blocked(format!("it waits for {other}, which is neither in git nor in the cluster"));
        to_node(&live::get(pass.api, other)?.ok_or_else(absent)?)
    };
    match condition.holds_for([("dep", &dependency), ("self", pass.walk.object(key).node())]) {
        Ok(true) => Ok(()),
        Ok(false) => Err(Error::Blocked(format!("it waits for {other}, of which its `readyExpr` doesn't hold"))),
        Err(why) => Err(Error::Blocked(format!("it waits for {other}, and its `readyExpr` {why}"))),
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

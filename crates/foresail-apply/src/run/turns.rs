//! Giving every release and Kustomization its turn, in the order of `dependsOn`.

use std::collections::BTreeSet;
use std::task::Poll;
use std::time::Instant;

use foresail_flux::{Kind, ObjectKey};

use super::order::{Order, Phase};
use super::pass::Pass;
use super::schedule::{self, Turn, Verdict};
use super::turn::End;
use super::{kustomization_turn, release_turn};
use crate::outcome::{Effect, Outcome};
use crate::plan::Share;

/// Gives those that this process has applied, with nothing in their way.
pub(super) fn take_all(pass: &Pass) -> BTreeSet<ObjectKey> {
    let is_own = |key: &ObjectKey| pass.desired.share(key) == Share::Own;
    let order = Order::of(pass.walk);
    let needed = order.needed(is_own);
    pass.walk.cluster.prefetch(|id| {
        let key = ObjectKey::new(Kind::HelmRelease, id.clone());
        is_own(&key) && pass.desired.skip_reason(&key).is_none() && pass.admission.check(&key).is_ok()
    });
    let earlier = pass.results.so_far();
    let verdicts = schedule::run(&order.waits_for, pass.settings.concurrency, |turn| {
        match earlier.get(order.tasks[turn.task].0) {
            _ if !needed[turn.task] => Poll::Ready(Verdict::Clear),
            Some(outcome) => Poll::Ready(verdict(outcome)),
            None => take(pass, &order, turn),
        }
    });
    let mut applied = BTreeSet::new();
    for (&(key, phase), verdict) in order.tasks.iter().zip(verdicts) {
        let reason = match verdict {
            Some(Verdict::Clear) if phase == Phase::Apply && is_own(key) => {
                applied.insert(key.clone());
                continue;
            }
            Some(Verdict::Clear) => continue,
            Some(Verdict::Obstacle(reason)) => reason,
            None => "it is in a cycle of `dependsOn`, or waits for one".to_owned(),
        };
        if is_reported(pass, key) && !pass.results.has(key) {
            pass.results.add(Outcome::new(key, Effect::Failed, reason));
        }
    }
    applied
}

fn take(pass: &Pass, order: &Order, turn: &Turn) -> Poll<Verdict> {
    let (key, phase) = order.tasks[turn.task];
    let started = Instant::now();
    let end = pass.api.guard().check().and_then(|()| match (key.kind, phase) {
        (Kind::HelmRelease, _) => release_turn::take(pass, key, turn),
        (_, Phase::Apply) => kustomization_turn::apply(pass, key, turn),
        (_, Phase::Check) => kustomization_turn::check_health(pass, key, turn),
    });
    let mut outcome = match end {
        Ok(End::Later) => return Poll::Pending,
        Ok(End::Passed) => return Poll::Ready(Verdict::Clear),
        Ok(End::Done(outcome)) => *outcome,
        Err(error) => Outcome::of_error(key, error),
    };
    outcome.elapsed = started.elapsed();
    if outcome.effect.is_change() && order.is_awaited(turn.task) {
        // Its operator may have installed CRDs.
        pass.api.forget_discovery();
    }
    let verdict = match &turn.obstacle {
        Some(obstacle) if outcome.effect == Effect::Blocked => Verdict::Obstacle(obstacle.clone()),
        _ => verdict(&outcome),
    };
    // A Kustomization that can't be built hides releases, so that is told even where only releases are applied, and so
    // is its recovery.
    let is_about_a_build = matches!(outcome.effect, Effect::Failed | Effect::Unchanged);
    let is_told = is_reported(pass, key) || (pass.desired.share(key) == Share::Own && is_about_a_build);
    if is_told && (phase == Phase::Apply || turn.obstacle.is_none()) {
        pass.results.add(outcome);
    }
    Poll::Ready(verdict)
}

fn is_reported(pass: &Pass, key: &ObjectKey) -> bool {
    pass.desired.share(key) == Share::Own && (key.kind == Kind::HelmRelease || pass.settings.all)
}

fn verdict(outcome: &Outcome) -> Verdict {
    let key = &outcome.key;
    match outcome.effect {
        _ if outcome.is_ready => Verdict::Clear,
        Effect::Failed => Verdict::Obstacle(format!("it waits for {key}, which failed")),
        Effect::Skipped => Verdict::Obstacle(format!("it waits for {key}, which is not deployed and was skipped")),
        _ => Verdict::Obstacle(format!("it waits for {key}: {}", outcome.message)),
    }
}

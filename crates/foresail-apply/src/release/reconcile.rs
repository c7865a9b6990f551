//! Taking [`step::next`] until a release is deployed or has failed.

use foresail_flux::DriftMode;
use jiff::Timestamp;

use super::entry::Receipt;
use super::history::{Failures, History};
use super::ownership::Owner;
use super::policy::Action;
use super::revise::Job;
use super::rollout::Rollout;
use super::seal::Part;
use super::state::State;
use super::step::{self, Request, Situation, Standing, Step};
use super::{drift, prerequisites, remediation};
use crate::condition::shortened;
use crate::error::{Error, Result};
use crate::objects::difference::ObjectChange;
use crate::objects::{self, Manager};
use crate::outcome::{Effect, Outcome};

/// `state` is as the run found it at its start.
pub(crate) fn reconcile(job: &Job, state: &mut State, request: Request) -> Result<Outcome> {
    let dry_run = job.context.settings.dry_run;
    // The records were listed when the run began, and `helm` may have stored a revision since. A first install needn't
    // look again, since creating revision 1 fails if it exists.
    if !state.history.revisions.is_empty() && next(job, state, request, false) != Step::Keep {
        state.history = job.release.storage.history()?;
    }
    state.entry.provenance = job.provenance.clone();
    if request != Request::Reconcile {
        state.entry.failures = None;
    }
    job.seal_latest(state)?;
    let mut has_tried = false;
    loop {
        let step = next(job, state, request, has_tried);
        (job.context.explain)(job.release.key, step.reason(state, job.renderer.inputs()));
        let due = match step {
            Step::Keep => match keep(job, state)? {
                Kept::AsItIs(outcome) => return Ok(*outcome),
                Kept::NeedsRevision => Due::New(Action::Upgrade),
            },
            Step::Wait(end) => return Err(waiting(&state.history, end)),
            Step::Remediate(_) if dry_run => return Ok(failed(job, state)),
            Step::Remediate(remediation) => match remediation::remediate(job, state, remediation) {
                Ok(()) => {
                    has_tried = true;
                    state.history = job.release.storage.history()?;
                    continue;
                }
                Err(error @ Error::Blocked(_)) => Due::Begun(recovered(job, state)?.ok_or(error)?.into()),
                Err(error) => return Err(error),
            },
            Step::Stall if has_tried => return Ok(failed(job, state)),
            Step::Stall => match recovered(job, state)? {
                Some(rollout) => Due::Begun(rollout.into()),
                None => return Ok(stalled(job, state)),
            },
            Step::Deploy(action) => Due::New(action),
            Step::Resume(action) => match job.resumed(state)? {
                Some(rollout) => Due::Begun(rollout.into()),
                None => Due::New(action.rendered_anew()),
            },
        };
        let mut rollout = match due {
            Due::New(action) if dry_run => return preview_new(job, &state.history, action),
            Due::Begun(rollout) if dry_run => return preview(&rollout, Vec::new()),
            Due::New(action) => job.new_revision(state, action)?,
            Due::Begun(rollout) => *rollout,
        };
        if attempt(job, state, &mut rollout)? == Attempt::Deployed {
            return Ok(deployed(&rollout));
        }
        has_tried = true;
        state.history = job.release.storage.history()?;
    }
}

/// Whether another process has deployed it from these inputs, or has failed to.
pub(crate) fn standing(job: &Job, state: &State) -> Standing {
    match next(job, state, Request::Reconcile, false) {
        Step::Keep => Standing::Deployed,
        Step::Stall => Standing::Failed,
        _ => Standing::Open,
    }
}

/// The revision to work on.
enum Due<'a> {
    New(Action),
    Begun(Box<Rollout<'a>>),
}

enum Kept {
    AsItIs(Box<Outcome>),
    /// It has drifted, and its stored manifest is not fit to repair it with.
    NeedsRevision,
}

#[derive(PartialEq, Eq)]
enum Attempt {
    Deployed,
    /// It failed, and the ledger has counted that.
    Counted,
}

fn next(job: &Job, state: &State, request: Request, has_tried: bool) -> Step {
    step::next(&Situation {
        state,
        inputs: job.renderer.inputs(),
        failures: job.failures(state),
        spec: job.spec(),
        request,
        has_tried,
        now: Timestamp::now(),
    })
}

/// An error leaves the revision to be resumed.
fn attempt(job: &Job, state: &mut State, rollout: &mut Rollout) -> Result<Attempt> {
    let action = rollout.action;
    rollout.check_leave()?;
    job.tell(&format!("{} to revision {}", action.as_str(), rollout.number()));
    if state.history.last_good().is_none() && job.spec().creates_namespace() {
        prerequisites::create_namespace(job.release.storage.api, &job.release.mark.namespace)?;
    }
    rollout.begin(state)?;
    let description = if action == Action::Install { "Install complete" } else { "Upgrade complete" };
    let Err(error) = rollout.carry_out(description) else {
        state.entry.set(rollout.receipt.deployed());
        state.entry.failures = None;
        // The release is deployed whatever becomes of this write, and the next run makes it if it fails.
        drop(state.save(job.context.ledger));
        return Ok(Attempt::Deployed);
    };
    let count = job.failures(state).map_or(0, |failures| failures.count) + 1;
    let needs_remediation = action.settings(job.spec()).remediation(count).is_some();
    // What the server refuses is often mended outside git: a right, a namespace, a quota.
    let is_refusal = matches!(error, Error::Refused { .. } | Error::UnknownKind { .. } | Error::Invalid(_));
    if error.is_transient() || (is_refusal && !needs_remediation && !action.settings(job.spec()).cleanup_on_fail()) {
        drop(rollout.interrupt(&error));
        return Err(error);
    }
    state.entry.failures = Some(Failures {
        attempt: job.attempt_digest(),
        count,
        action,
        revision: rollout.number(),
        message: shortened(&format!("{} failed: {error}", action.as_str())).to_owned(),
        is_unready: matches!(error, Error::TimedOut { .. } | Error::Unhealthy(_)),
        needs_remediation,
        provenance: None,
    });
    state.save(job.context.ledger)?;
    rollout.fail(&error)?;
    Ok(Attempt::Counted)
}

/// The revision that ran out of time, if its objects have become ready since.
fn recovered<'j>(job: &'j Job, state: &State) -> Result<Option<Rollout<'j>>> {
    let latest = state.receipt().filter(|latest| latest.inputs == job.renderer.inputs());
    let timed_out = job.failures(state).filter(|failures| failures.is_unready);
    if latest.zip(timed_out).is_none_or(|(latest, failures)| latest.number != failures.revision) {
        return Ok(None);
    }
    Ok(job.resumed(state)?.filter(Rollout::is_ready))
}

/// Brings the books of a deployed release up to date, and looks for drift.
fn keep(job: &Job, state: &mut State) -> Result<Kept> {
    let storage = &job.release.storage;
    let dry_run = job.context.settings.dry_run;
    let unchanged = || Kept::AsItIs(Outcome::new(job.release.key, Effect::Unchanged, "").into());
    let Some(receipt) = state.deployed() else { return Ok(unchanged()) };
    let receipt = Receipt { request: job.request_digest.to_owned(), is_deployed: true, ..receipt.clone() };
    state.entry.set(receipt.clone());
    state.entry.failures = None;
    state.save(job.context.ledger)?;
    if !dry_run && state.history.maker() != Some(&job.provenance.installation) {
        storage.restamp(&state.history, job.provenance)?;
    }

    let detection = job.spec().drift_detection();
    let mode = detection.mode;
    if mode == DriftMode::Disabled && !dry_run {
        return Ok(unchanged());
    }
    let look = || {
        let record = storage.read(receipt.number)?;
        let drifts = drift::detect(storage.api, job.release.manifest_of(&record)?, detection)?;
        Ok::<_, Error>((drifts, receipt.covers(&record.content, &[Part::Manifest])))
    };
    let (drifts, is_sealed) = match look() {
        // A real run would not have looked, so it would not have failed.
        Err(_) if mode == DriftMode::Disabled => return Ok(unchanged()),
        found => found?,
    };
    if drifts.is_empty() {
        return Ok(unchanged());
    }
    if mode == DriftMode::Enabled && is_sealed {
        let sets = objects::scaled_down(storage.api, Manager::HELM, drifts.iter().map(|drift| &drift.object))?;
        job.release.leave.require_all([], &sets)?;
    }
    let names: Vec<String> = drifts.iter().map(|drift| drift.object.describe()).collect();
    let found = format!("differed from the manifest: {}", names.join(", "));
    let mut outcome = match mode {
        DriftMode::Enabled if !is_sealed => return Ok(Kept::NeedsRevision),
        DriftMode::Enabled => Outcome::new(job.release.key, Effect::Repaired, found),
        DriftMode::Warn => Outcome::new(job.release.key, Effect::Drifted, found),
        DriftMode::Disabled => {
            let message = format!("{found}; without `driftDetection`, only the next revision puts that back");
            Outcome::new(job.release.key, Effect::Drifted, message)
        }
    };
    if dry_run {
        outcome.changes = drifts.iter().map(drift::Drift::change).collect();
    } else if mode == DriftMode::Enabled {
        drifts.iter().try_for_each(|drift| drift.repair(storage.api))?;
    }
    Ok(Kept::AsItIs(outcome.into()))
}

/// What a dry run shows for a new revision.
pub(crate) fn preview_new(job: &Job, history: &History, action: Action) -> Result<Outcome> {
    let package = job.renderer.render(history.next_number(), action)?;
    let crds = prerequisites::crd_changes(job.release.storage.api, &package.crds, action.settings(job.spec()).crds())?;
    preview(&job.rollout_of(history, action, &package)?, crds)
}

/// A revision that lacks leave shows its changes all the same, so that the loss is seen.
fn preview(rollout: &Rollout, mut changes: Vec<ObjectChange>) -> Result<Outcome> {
    let api = rollout.release.storage.api;
    let had_secrets = rollout.history.had_secrets() || rollout.record.revision.may_hold_secrets();
    for (object, live) in rollout.manifest.objects.iter().zip(&rollout.live) {
        let is_adopted = live.as_ref().and_then(Owner::of).as_ref() != Some(&rollout.release.mark);
        changes.extend(object.change(api, Manager::HELM, live.as_ref(), had_secrets || is_adopted)?);
    }
    changes.extend(rollout.leftovers()?.changes(api, had_secrets));
    let outcome = match rollout.check_leave() {
        Ok(()) => deployed(rollout),
        Err(error) => Outcome::of_error(rollout.release.key, error),
    };
    Ok(Outcome { changes, ..outcome })
}

fn deployed(rollout: &Rollout) -> Outcome {
    let effect = if rollout.action == Action::Install { Effect::Installed } else { Effect::Upgraded };
    Outcome { revision: Some(rollout.number()), ..Outcome::new(rollout.release.key, effect, "") }
}

fn failed(job: &Job, state: &State) -> Outcome {
    let cause = job.failures(state).map_or("it failed", |failures| &failures.message);
    Outcome::new(job.release.key, Effect::Failed, cause)
}

/// A failure of an earlier run, about which this one can do nothing.
fn stalled(job: &Job, state: &State) -> Outcome {
    let mut outcome = failed(job, state);
    outcome.message.push_str("; its retries are used up, so change it or pass `--retry`");
    Outcome { already_reported: true, ..outcome }
}

fn waiting(history: &History, end: Timestamp) -> Error {
    let latest = history.latest().map(|latest| format!("revision {} {}", latest.number, latest.status.as_str()));
    Error::Blocked(format!(
        "`helm` or another program has {}, so it is left alone until its timeout has passed, at {end:.0}",
        latest.unwrap_or_default()
    ))
}

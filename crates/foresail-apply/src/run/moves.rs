//! A release whose name or namespaces have changed.

use std::collections::BTreeSet;

use super::pass::Pass;
use super::pruning;
use crate::error::{Error, Result};
use crate::objects::difference::ObjectChange;
use crate::outcome::{Effect, Outcome, Progress};
use crate::plan;
use crate::release::{self, Action, Entry, Job, Release, Request, State, Storage};

/// Reconciles a release, once what it was before is out of its way.
pub(super) fn settle(pass: &Pass, job: Job, state: &mut State) -> Result<Outcome> {
    let key = job.release.key;
    for old in pass.renames.to_uninstall.get(key).into_iter().flatten() {
        if let Some(preview) = make_way(pass, &job, old)? {
            return Ok(preview);
        }
        let address = job.release.storage.address;
        let entry = pass.context.ledger.get(&address.to_string())?;
        *state = State::new(address, job.provenance, job.release.storage.history()?, entry);
    }
    if state.history.revisions.is_empty()
        && let Some(&old) = pass.renames.movable.get(&job.release.mark)
    {
        // The new account reads the old records. If it may not, they are not its to have, and it installs afresh.
        let storage = Storage { api: job.release.storage.api, address: &old.address };
        match storage.history() {
            Err(error) if error.code() == Some(403) => {}
            Err(error) => return Err(error),
            Ok(history) if pass.settings.dry_run => {
                let job = Job { release: Release { storage, ..job.release }, ..job };
                let outcome = release::preview_new(&job, &history, Action::Upgrade)?;
                let message = format!("its records move from {}", old.address);
                return Ok(if outcome.effect.is_failure() { outcome } else { Outcome { message, ..outcome } });
            }
            Ok(history) => {
                (pass.context.progress)(Progress::Step(key, &format!("move the records of {}", old.address)));
                state.entry = old.moved_to(job.release.storage.address, job.provenance);
                state.save(pass.context.ledger)?;
                job.release.storage.copy_from(&storage, &history)?;
                storage.delete_all(&history)?;
                pass.context.ledger.delete(old)?;
                state.history = job.release.storage.history()?;
            }
        }
    }
    release::reconcile(&job, state, request(pass))
}

fn request(pass: &Pass) -> Request {
    if pass.settings.force {
        Request::Force
    } else if pass.settings.retry {
        Request::Retry
    } else {
        Request::Reconcile
    }
}

/// Uninstalls what the HelmRelease stood for under another name or target namespace, as Flux does before it installs
/// anew. A dry run gives its outcome instead.
fn make_way(pass: &Pass, job: &Job, old: &Entry) -> Result<Option<Outcome>> {
    let key = job.release.key;
    let was = format!("it was the release {} in `{}`", old.address, old.provenance.target_namespace);
    let refusal = |why: &str| Error::Invalid(format!("{was}, which {why}"));
    // Flux reinstalls it all the same, as `diff` says. But whoever has exempted a release doesn't expect that.
    let is_exempt = job.provenance.is_kept || job.provenance.owners.first().is_some_and(|owner| !owner.prunes);
    if is_exempt && !pass.settings.allow_data_loss {
        return Err(refusal("is exempt from pruning; uninstall it with `helm` first, or pass `--allow-data-loss`"));
    }
    if !pass.settings.prune {
        return Err(refusal("must be uninstalled first: by `helm`, or by `--prune`"));
    }
    plan::check_walk(pass.desired, pass.observed, pass.settings, &pruning::turns(pass, BTreeSet::new()))?;
    let found = pruning::objects_of_release(pass, old)?;
    let going: Vec<_> = found.iter().map(|found| found.live.clone()).collect();
    match release::check_installable(pass.settings, &job.release, job.renderer, &old.mark(), &going) {
        Err(error @ Error::Halted(_)) => return Err(error),
        Err(error) => return Err(refusal(&format!("stays, since the new one can't be installed: {error}"))),
        Ok(()) => {}
    }
    let unrendered = pass.renders.unrendered_newcomers();
    let allowed = plan::check_uninstallable(pass.desired, pass.settings, old, &job.release.leave, &found, &unrendered);
    let allowed = allowed.map_err(|error| match error {
        Error::Blocked(reason) => Error::Blocked(format!("{was}, and {reason}")),
        other => other,
    });
    if !pass.settings.dry_run {
        allowed?;
        return pruning::uninstall(pass, old).map(|()| None);
    }
    let outcome = match allowed {
        Ok(()) => Outcome::new(key, Effect::Installed, "its name or its target namespace has changed"),
        Err(error) => Outcome::of_error(key, error),
    };
    let had_secrets = pruning::had_secrets(pass, old);
    let changes = going.iter().map(|live| ObjectChange::deletion(pass.api, live, had_secrets)).collect();
    Ok(Some(Outcome { changes, ..outcome }))
}

//! The turn of a release: is it ours, may it be applied, and is the way clear?

use foresail_engine::Code;
use foresail_flux::ObjectKey;

use super::moves;
use super::pass::Pass;
use super::schedule::Turn;
use super::turn::{End, await_shard, check_dependencies};
use crate::error::{Error, Result};
use crate::ledger::Document;
use crate::outcome::{Effect, Outcome};
use crate::plan::{DeclaredRelease, Desired, Share, SkipReason};
use crate::release::{self, Action, Entry, Job, Release, State, Storage};

pub(super) fn take(pass: &Pass, key: &ObjectKey, turn: &Turn) -> Result<End> {
    let Some(declared) = pass.desired.release(key) else { return Ok(End::Passed) };
    let share = pass.desired.share(key);
    let mut state = pass.renders.state(declared)?;
    let revision = |state: &State| state.history.latest().map(|latest| latest.number);
    let left_out = (share == Share::Nobody).then_some("`--only` leaves it out");
    if let Some(reason) = pass.desired.skip_reason(key).map(SkipReason::message).or(left_out) {
        let is_ready = pass.observed.flux.is_ready(key).unwrap_or(state.history.is_deployed());
        return Ok(
            Outcome { revision: revision(&state), is_ready, ..Outcome::new(key, Effect::Skipped, reason) }.into()
        );
    }
    pass.admission.check(key)?;
    check_unique(pass.desired, declared)?;
    check_installation(pass, &state)?;
    check_dependencies(pass, key, turn)?;

    let renderer = match pass.renders.renderer(key, declared) {
        Err(error) if is_as_deployed_but_unreachable(&error, declared, &state) => {
            let message = format!("{error}; it stays as it is deployed, and what depends on it goes on");
            let outcome = Outcome::new(key, Effect::Failed, message);
            return Ok(Outcome { revision: revision(&state), is_ready: true, ..outcome }.into());
        }
        renderer => renderer?,
    };
    let job = Job {
        context: &pass.context,
        release: Release {
            key,
            storage: Storage { api: &renderer.api, address: &declared.address },
            mark: declared.mark(),
            leave: pass.desired.leave(pass.settings, &pass.desired.declared[key].links),
            handovers: &pass.renders,
        },
        renderer: &renderer,
        provenance: &declared.provenance,
        request_digest: &declared.request_digest,
    };
    if share == Share::OtherShard {
        let timeout = |action: Action| action.settings(renderer.spec()).timeout();
        let timeout = timeout(Action::Install).max(timeout(Action::Upgrade));
        return await_shard(pass, turn, timeout, || {
            let history = job.release.storage.history()?;
            let entry = pass.context.ledger.get(&declared.address.to_string())?;
            Ok(release::standing(&job, &State::new(&declared.address, &declared.provenance, history, entry)))
        });
    }
    let mut outcome = moves::settle(pass, job, &mut state).unwrap_or_else(|error| Outcome::of_error(key, error));
    let chart = renderer.resolved.summary();
    outcome.revision = outcome.revision.or(revision(&state));
    outcome.chart = Some((chart.name.to_string(), chart.version.to_string()));
    Ok(outcome.into())
}

/// Two that share a record, or the mark on their objects, would delete each other's objects.
fn check_unique(desired: &Desired, release: &DeclaredRelease) -> Result<()> {
    let mark = release.mark();
    let by_address = (desired.addresses.get(&release.address), &release.address.namespace);
    let by_mark = (desired.marks.get(&mark), &mark.namespace);
    for (keys, namespace) in [by_address, by_mark] {
        if let Some([first, second, ..]) = keys.map(Vec::as_slice) {
            return Err(Error::Invalid(format!(
                "{} and {} are both the release {namespace}/{}; rename one",
                first.id, second.id, mark.name
            )));
        }
    }
    Ok(())
}

/// Fails if another installation made the release, as when staging's folder meets production's cluster.
fn check_installation(pass: &Pass, state: &State) -> Result<()> {
    let own = &pass.desired.installation;
    let Some(maker) = state.other_maker(own).filter(|_| !pass.settings.take_ownership) else { return Ok(()) };
    // A stamp alone doesn't take a release from its ledger. One that has really been taken over is in the other's.
    if state.is_in_ledger_of(own) {
        let is_denied = match pass.context.ledger.of_other(maker).get::<Entry>(&state.entry.subject()) {
            Ok(entry) => entry.is_none_or(|entry| entry.provenance.installation != *maker),
            Err(error) => matches!(error, Error::Invalid(_)),
        };
        if is_denied {
            return Ok(());
        }
    }
    Err(Error::Invalid(own.refusal(&format!("the release {}", state.entry.address), maker)))
}

/// Whether `error` is only that the chart can't be downloaded, and git asks for what is deployed.
fn is_as_deployed_but_unreachable(error: &Error, declared: &DeclaredRelease, state: &State) -> bool {
    let is_unreachable =
        matches!(error, Error::Unresolved(cause) if matches!(cause.code, Code::FetchFailed | Code::Offline));
    is_unreachable && state.deployed().is_some_and(|deployed| deployed.request == declared.request_digest)
}

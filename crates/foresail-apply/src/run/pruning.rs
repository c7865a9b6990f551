//! Pruning's reads and writes. What is deleted is decided in [`plan`], which has the overview.

use std::collections::{BTreeSet, HashMap};

use foresail_flux::{Kind, ObjectKey};
use serde_json::Value;

use super::pass::Pass;
use super::schedule;
use crate::api::Identity;
use crate::error::{Error, Result};
use crate::kustomization::Inventory;
use crate::objects;
use crate::objects::difference::ObjectChange;
use crate::outcome::{Effect, Outcome, Progress};
use crate::plan::{self, Action, Candidates, Findings, Found, Observed, Share, Sweep, Turns};
use crate::release::{self, Address, Entry, Handovers, History, Release, State, Storage};

/// `applied` is what this process has applied. An error is the reason why nothing was pruned.
pub(super) fn run(pass: &Pass, applied: BTreeSet<ObjectKey>) -> Result<()> {
    let Pass { desired, settings, .. } = *pass;
    for address in plan::only_in_records(desired, pass.observed) {
        (pass.context.progress)(Progress::Warning(&format!(
            "the release {address} is neither in git nor in the ledger, so it is not pruned, whatever its stamp says"
        )));
    }
    let at_first_sight = Candidates::of(desired, pass.observed, &Turns::default());
    for (entry, other) in &at_first_sight.contested {
        (pass.context.progress)(Progress::Warning(&format!(
            "the release {} is not pruned, since the records of {other} claim its objects; delete the records that are wrong",
            entry.address
        )));
    }
    if !at_first_sight.concern(desired) {
        return Ok(());
    }
    // The turns have changed the inventories, and what is left of each is written back.
    let inventories =
        if settings.all && !settings.dry_run { pass.inventories.all()? } else { pass.observed.inventories.clone() };
    let observed = Observed { inventories, ..pass.observed.clone() };
    let mut turns = turns(pass, applied);
    let candidates = Candidates::of(desired, &observed, &turns);
    if !candidates.concern(desired) {
        return Ok(());
    }
    plan::check_walk(desired, &observed, settings, &turns)?;
    turns.applied.extend(applied_by_other_shards(pass, &candidates));
    let findings = findings(pass, &candidates)?;
    execute(pass, &plan::prune(desired, &observed, settings, &turns, &candidates, &findings)?);
    Ok(())
}

pub(super) fn turns(pass: &Pass, applied: BTreeSet<ObjectKey>) -> Turns {
    let mut failed = pass.results.keys_with(|effect| effect == Effect::Failed);
    let blocked = pass.results.keys_with(|effect| effect == Effect::Blocked);
    failed.extend(blocked.into_iter().filter(|key| key.kind == Kind::HelmRelease));
    failed.extend(pass.walk.built.keys().filter(|key| pass.admission.check(key).is_err()).map(|key| (*key).clone()));
    Turns { applied, failed }
}

/// What would be pruned of the Kustomization `key`, once it is applied.
pub(super) fn objects_to_prune(pass: &Pass, key: &ObjectKey) -> Result<Vec<Value>> {
    let is_pruned = |inventory: &&Inventory| pass.settings.prune && inventory.prunes();
    let Some(inventory) = pass.observed.inventories.get(key).filter(is_pruned) else { return Ok(Vec::new()) };
    let found = objects_of_inventory(pass, key, inventory)?;
    Ok(plan::deletable(pass.desired, key, inventory, &found).map(|(_, live)| live.clone()).collect())
}

pub(super) fn objects_of_release(pass: &Pass, entry: &Entry) -> Result<Vec<Found>> {
    with_release(pass, entry, |release, history| {
        let objects = release::marked_objects(release, history, &[])?;
        Ok(objects.into_iter().map(|live| found(pass, release.key, live)).collect())
    })
}

pub(super) fn uninstall(pass: &Pass, entry: &Entry) -> Result<()> {
    with_release(pass, entry, |release, history| {
        (pass.context.progress)(Progress::Step(release.key, "uninstall"));
        release::uninstall(release, history, entry)?;
        // If this fails, the next run finds an entry without records, and deletes that.
        drop(pass.context.ledger.delete(entry));
        Ok(())
    })
}

/// Whether objects of the release other than Secrets may hold secrets.
pub(super) fn had_secrets(pass: &Pass, entry: &Entry) -> bool {
    pass.observed.histories.get(&entry.address).is_none_or(History::had_secrets)
}

/// Reads the release's records anew, and goes on only if nobody has stored a revision since the run began.
fn with_release<T>(pass: &Pass, entry: &Entry, work: impl FnOnce(&Release, &History) -> Result<T>) -> Result<T> {
    let key = entry.provenance.key();
    let api = pass.walk.api_for_entry(entry);
    let release = Release {
        key: &key,
        storage: Storage { api: &api, address: &entry.address },
        mark: entry.mark(),
        leave: pass.desired.leave_of(pass.settings, entry),
        handovers: &pass.renders,
    };
    let history = release.storage.history()?;
    let latest = |history: &History| history.latest().map(|latest| (latest.number, latest.stamp.clone()));
    if latest(&history) != pass.observed.histories.get(&entry.address).and_then(latest) {
        return Err(Error::Invalid(format!("the release {} was changed during the run", entry.address)));
    }
    work(&release, &history)
}

/// The charts that have held a candidate, and that another shard has deployed as git has them.
fn applied_by_other_shards(pass: &Pass, candidates: &Candidates) -> BTreeSet<ObjectKey> {
    let of_releases = candidates.releases.iter().map(|entry| &entry.provenance.owners);
    let chains = of_releases.chain(candidates.inventories.iter().map(|(_, inventory)| &inventory.owners));
    let mut survivors: BTreeSet<ObjectKey> = chains.filter_map(|owners| pass.desired.survivor(owners)).collect();
    let is_deployed = |key: &ObjectKey| -> Result<bool> {
        let Some(declared) = pass.desired.release(key) else { return Ok(false) };
        pass.admission.check(key)?;
        let renderer = pass.renders.renderer(key, declared)?;
        let history = Storage { api: &renderer.api, address: &declared.address }.history()?;
        let entry = pass.context.ledger.get(&declared.address.to_string())?;
        let state = State::new(&declared.address, &declared.provenance, history, entry);
        Ok(state.deployed().is_some_and(|deployed| deployed.inputs == renderer.inputs()))
    };
    survivors.retain(|key| pass.desired.share(key) == Share::OtherShard && is_deployed(key).unwrap_or(false));
    survivors
}

fn findings(pass: &Pass, candidates: &Candidates) -> Result<Findings> {
    let mut findings = Findings::default();
    if !candidates.releases.is_empty() {
        findings.unrendered = pass.renders.unrendered_newcomers();
    }
    let read = |entry: &&Entry| (entry.address.clone(), objects_of_release(pass, entry));
    findings.of_releases.extend(schedule::map(&candidates.releases, pass.settings.concurrency, read));
    for (key, inventory) in &candidates.inventories {
        findings.of_inventories.extend(objects_of_inventory(pass, key, inventory)?);
    }
    Ok(findings)
}

fn objects_of_inventory(pass: &Pass, key: &ObjectKey, inventory: &Inventory) -> Result<HashMap<Identity, Found>> {
    let mut all = HashMap::new();
    for entry in plan::stale_objects(pass.desired, inventory) {
        entry.secret_names.iter().for_each(|name| pass.api.secret_names().add(name));
        if let Some(live) = api_for_inventory(pass, key, inventory).get_in_any_version(&entry.reference)? {
            all.insert(entry.reference.identity(), found(pass, key, live));
        }
    }
    Ok(all)
}

fn api_for_inventory(pass: &Pass, key: &ObjectKey, inventory: &Inventory) -> crate::api::Api {
    if pass.desired.has(key) {
        pass.walk.api_for(key)
    } else {
        pass.walk.api_for_removed(key, inventory.service_account.as_deref())
    }
}

fn found(pass: &Pass, leaving: &ObjectKey, live: Value) -> Found {
    Found { next_owner: pass.renders.next_owner(&live, leaving).cloned(), live }
}

fn execute(pass: &Pass, actions: &[Action]) {
    let dry_run = pass.settings.dry_run;
    let (sweeps, others): (Vec<_>, Vec<_>) = actions.iter().partition(|action| matches!(action, Action::Sweep(_)));
    // Nothing says which fields of a Kustomization's objects came from secrets.
    let report = |mut outcome: Outcome, objects: &[Value], had_secrets: bool| {
        if dry_run {
            outcome.changes = objects.iter().map(|live| ObjectChange::deletion(pass.api, live, had_secrets)).collect();
        }
        pass.results.add(outcome);
    };
    let carry_out = |action: &&Action| {
        let result = match action {
            _ if dry_run => Ok(()),
            Action::DeleteRecords(entry, successor) => delete_records(pass, entry, successor),
            Action::Uninstall(entry, _) => uninstall(pass, entry),
            Action::Sweep(own) => sweep(pass, own),
            Action::Refuse { .. } => Ok(()),
        };
        match (action, &result) {
            (Action::Refuse { key, reason, objects }, _) => report(not_pruned(key, reason), objects, true),
            (Action::DeleteRecords(entry, _) | Action::Uninstall(entry, _), Err(error)) => {
                pass.results.add(not_pruned(&entry.provenance.key(), error));
            }
            (Action::Sweep(own), Err(error)) => pass.results.add(not_pruned(own.key, error)),
            (Action::Uninstall(entry, objects), Ok(())) => {
                let outcome = Outcome::new(&entry.provenance.key(), Effect::Pruned, "it is gone from git");
                report(outcome, objects, had_secrets(pass, entry));
            }
            (Action::Sweep(Sweep { key, objects, .. }), Ok(())) if !objects.is_empty() => {
                let message = format!("objects gone from git: {}", objects.len());
                report(Outcome::new(key, Effect::Pruned, message), objects, true);
            }
            (Action::Sweep(_) | Action::DeleteRecords(..), Ok(())) => {}
        }
        result
    };
    // A namespace or a CRD would take what is left of a release with it, before its hooks have run.
    if schedule::map(&others, pass.settings.concurrency, carry_out).iter().all(Result::is_ok) {
        sweeps.iter().for_each(|action| drop(carry_out(action)));
    }
}

fn not_pruned(key: &ObjectKey, error: &Error) -> Outcome {
    match error {
        Error::Halted(_) | Error::Blocked(_) => Outcome::of_error(key, error.clone()),
        _ => Outcome::new(key, Effect::Failed, format!("pruning failed: {error}")),
    }
}

fn delete_records(pass: &Pass, entry: &Entry, successor: &Address) -> Result<()> {
    let holder = pass.desired.addresses.get(successor).and_then(|keys| keys.first());
    let api = holder.map_or_else(|| pass.api.clone(), |key| pass.walk.api_for(key));
    let is_entered = pass.context.ledger.get::<Entry>(&entry.address.to_string())?.is_some();
    // The release's own turn may have moved the records already.
    if !is_entered || !(Storage { api: &api, address: successor }).history()?.is_deployed() {
        return Ok(());
    }
    with_release(pass, entry, |release, history| {
        (pass.context.progress)(Progress::Step(release.key, &format!("delete the records of {}", entry.address)));
        release.storage.delete_all(history)?;
        pass.context.ledger.delete(entry)
    })
}

fn sweep(pass: &Pass, Sweep { key, objects, remaining }: &Sweep) -> Result<()> {
    let api = api_for_inventory(pass, key, remaining);
    objects.iter().try_for_each(|live| objects::delete(&api, live, "Background"))?;
    if pass.desired.has(key) { pass.inventories.set(key, remaining) } else { pass.inventories.delete(key) }
}

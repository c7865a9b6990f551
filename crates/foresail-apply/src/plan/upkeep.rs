//! Keeping the ledger and the inventories up to date with git. It comes before anything is applied, whatever becomes
//! of each release or Kustomization, since git may not have it any more when this is needed.

use std::collections::BTreeMap;

use foresail_flux::ObjectKey;

use super::candidates::{Candidates, Turns, stale_objects};
use super::desired::{Desired, Share, SkipReason};
use super::limit;
use super::observed::Observed;
use crate::kustomization::Inventory;
use crate::ledger::Stored;
use crate::lineage::Link;
use crate::release::{Address, Entry, Provenance};
use crate::settings::Settings;

#[derive(Debug)]
pub(crate) enum Write {
    /// The entry of a release that this process applies.
    Entry(ObjectKey, Entry),
    /// The entry of a release that git lacks. A shard with a later commit may be writing it too, so it is written only
    /// if it still has this `resourceVersion`.
    RemovedEntry(Entry, String),
    /// Neither git nor Helm has the release any more.
    DeleteEntry(Entry),
    Inventory(ObjectKey, Inventory),
    /// A count of failures beside the records, which the ledger has taken over.
    DeleteFailures(ObjectKey),
}

/// Changes `observed` to what the cluster is to have, and gives the writes that make it so.
pub(crate) fn upkeep(desired: &Desired, observed: &mut Observed, settings: &Settings) -> Vec<Write> {
    let entries_before = observed.entries.clone();
    let inventories_before = observed.inventories.clone();
    let mut writes = Vec::new();
    enter_releases(desired, observed);
    note_releases(desired, observed, settings);
    if settings.leads() {
        note_inventories(desired, observed);
        writes.extend(drop_spent_entries(desired, observed).into_iter().map(Write::DeleteEntry));
    }
    note_excess(desired, observed, settings);

    for (address, Stored { document, resource_version, .. }) in &observed.entries {
        let holder = own_holder(desired, address);
        if entries_before.get(address).is_none_or(|before| before.document != *document) {
            writes.push(match holder {
                Some(key) => Write::Entry(key.clone(), document.clone()),
                None => Write::RemovedEntry(document.clone(), resource_version.clone()),
            });
        }
        if observed.histories.get(address).is_some_and(|history| history.failures.is_some()) {
            let is_ours = document.provenance.installation == desired.installation;
            writes.extend(holder.filter(|_| is_ours).cloned().map(Write::DeleteFailures));
        }
    }
    let changed = observed.inventories.iter().filter(|(key, now)| inventories_before.get(key) != Some(now));
    writes.extend(changed.map(|(key, inventory)| Write::Inventory(key.clone(), inventory.clone())));
    writes
}

/// The one HelmRelease at `address`, if this process applies it.
fn own_holder<'a>(desired: &'a Desired, address: &Address) -> Option<&'a ObjectKey> {
    match desired.addresses.get(address)?.as_slice() {
        [key] if desired.share(key) == Share::Own => Some(key),
        _ => None,
    }
}

/// Fills the ledger from what git and the records agree on: git has a HelmRelease at that address and for that target
/// namespace, and the stamps say that this installation made the release. Only the numbers and the inputs of its
/// revisions are taken from them. Who owns it, and with which account, is taken from git.
fn enter_releases(desired: &Desired, observed: &mut Observed) {
    for (address, history) in &observed.histories {
        let Some(declared) = own_holder(desired, address).and_then(|key| desired.release(key)) else { continue };
        let counted = history.failures.as_ref().and_then(|failures| failures.provenance.as_ref());
        let agrees = history.stamped().or(counted).is_some_and(|stamped| {
            stamped.installation == desired.installation
                && stamped.target_namespace == declared.provenance.target_namespace
        });
        if agrees && !observed.entries.contains_key(address) {
            let document = Entry::from_stamps(address, &declared.provenance, history);
            observed.entries.insert(address.clone(), Stored { document, ..Stored::default() });
        }
    }
}

fn note_releases(desired: &Desired, observed: &mut Observed, settings: &Settings) {
    let mut noted = BTreeMap::new();
    for Entry { address, provenance, .. } in observed.entries_of(&desired.installation) {
        // A HelmRelease that was renamed, and has kept its release's name, speaks for the release.
        let in_git = Some(provenance.key()).filter(|key| desired.has(key));
        match in_git.or_else(|| desired.addresses.get(address)?.first().cloned()) {
            Some(key) if desired.share(&key) == Share::Own => {
                noted.insert(address.clone(), as_git_has_it(desired, &key, provenance));
            }
            None if settings.leads() && !observed.may_be_newer(address) => {
                let is_kept = provenance.is_kept || is_orphaned(desired, &provenance.owners);
                let owners = desired.refreshed(&provenance.owners);
                noted.insert(address.clone(), Provenance { is_kept, owners, ..provenance.clone() });
            }
            _ => {}
        }
    }
    for (address, provenance) in noted {
        observed.entries.entry(address).and_modify(|stored| stored.document.provenance = provenance);
    }
}

/// The account and the names stay as they were deployed: git's may yet be refused.
fn as_git_has_it(desired: &Desired, key: &ObjectKey, stored: &Provenance) -> Provenance {
    let Some(declared) = desired.release(key).map(|release| &release.provenance) else { return stored.clone() };
    let mut noted = stored.clone();
    for name in &declared.secret_names {
        if !noted.secret_names.contains(name) {
            noted.secret_names.push(name.clone());
        }
    }
    if matches!(desired.skip_reason(key), Some(SkipReason::Managed(_))) {
        return noted;
    }
    Provenance {
        owners: declared.owners.clone(),
        is_kept: declared.is_kept,
        allow_data_loss: declared.allow_data_loss.clone(),
        removal: declared.removal.clone(),
        total_when_removed: None,
        ..noted
    }
}

fn note_inventories(desired: &Desired, observed: &mut Observed) {
    for (key, inventory) in &mut observed.inventories {
        if desired.has(key) && desired.share(key) != Share::Own {
            continue;
        }
        inventory.owners = desired.refreshed(&inventory.owners);
        let is_orphaned = is_orphaned(desired, &inventory.owners);
        for entry in &mut inventory.objects {
            entry.is_kept |= desired.objects.get(&entry.reference.identity()).copied().unwrap_or(is_orphaned);
        }
    }
}

/// Whether `owners` leave behind what has gone from git. That is stored with the orphan itself, since an owner may
/// change its mind, and its name may be used again. An owner that is suspended has not decided yet.
fn is_orphaned(desired: &Desired, owners: &[Link]) -> bool {
    let is_paused = desired.survivor(owners).is_some_and(|key| desired.declared[&key].is_paused);
    desired.are_contents_known(owners) && !is_paused && !desired.deletes(owners)
}

fn drop_spent_entries(desired: &Desired, observed: &mut Observed) -> Vec<Entry> {
    let is_spent = |entry: &&Entry| {
        let address = &entry.address;
        let is_in_use = desired.addresses.contains_key(address)
            || observed.is_installed(address)
            || observed.unreadable.contains_key(address)
            || observed.may_be_newer(address);
        !is_in_use && desired.are_contents_known(&entry.provenance.owners)
    };
    let spent: Vec<Entry> = observed.entries_of(&desired.installation).filter(is_spent).cloned().collect();
    for entry in &spent {
        observed.entries.remove(&entry.address);
    }
    spent
}

/// Every shard does this, with or without `--prune`, since any of them may be the first to install something.
fn note_excess(desired: &Desired, observed: &mut Observed, settings: &Settings) {
    let candidates = Candidates::of(desired, observed, &Turns::default());
    let releases = candidates.releases.iter().filter(|entry| desired.are_contents_known(&entry.provenance.owners));
    let releases: Vec<Address> = releases.map(|entry| entry.address.clone()).collect();
    let inventories =
        candidates.inventories.iter().filter(|(_, inventory)| desired.are_contents_known(&inventory.owners));
    let stale_count = inventories.clone().flat_map(|(_, inventory)| stale_objects(desired, inventory)).count();
    let inventories: Vec<ObjectKey> = inventories.map(|(key, _)| (*key).clone()).collect();

    let all = observed.managed(&desired.installation).count();
    if limit::exceeds(releases.len(), all, settings.prune_limit) {
        for address in releases {
            let entry = observed.entries.entry(address);
            entry.and_modify(|stored| _ = stored.document.provenance.total_when_removed.get_or_insert(all));
        }
    }
    let all = observed.inventories.values().map(|inventory| inventory.objects.len()).sum();
    if settings.leads() && limit::exceeds(stale_count, all, settings.prune_limit) {
        let shrunk = observed.inventories.iter_mut().filter(|(key, _)| inventories.contains(key));
        for entry in shrunk.flat_map(|(_, inventory)| &mut inventory.objects) {
            if !entry.is_kept && !desired.objects.contains_key(&entry.reference.identity()) {
                entry.total_when_removed.get_or_insert(all);
            }
        }
    }
}

//! What git has let go of.

use std::collections::BTreeSet;

use foresail_flux::{Kind, ObjectKey};

use super::desired::{Desired, Share};
use super::observed::Observed;
use crate::kustomization::{Inventory, InventoryEntry};
use crate::lineage::Link;
use crate::release::{Address, Entry, History};

/// How the releases and Kustomizations have fared so far.
#[derive(Debug, Default)]
pub(crate) struct Turns {
    /// Those that are as git says, with nothing in their way.
    pub applied: BTreeSet<ObjectKey>,
    /// Those that have failed or may not be applied, and the releases that are blocked.
    pub failed: BTreeSet<ObjectKey>,
}

#[derive(Debug, Default)]
pub(crate) struct Candidates<'a> {
    /// Releases whose HelmReleases are gone.
    pub releases: Vec<&'a Entry>,
    /// Releases that live on at another address, so that only their records are left over.
    pub moved: Vec<(&'a Entry, Address)>,
    /// Releases that only a record at another address says have moved there. They are left as they are.
    pub contested: Vec<(&'a Entry, Address)>,
    /// Inventories that list something which git lacks, or whose Kustomizations are gone.
    pub inventories: Vec<(&'a ObjectKey, &'a Inventory)>,
}

impl<'a> Candidates<'a> {
    pub(crate) fn of(desired: &'a Desired, observed: &'a Observed, turns: &Turns) -> Self {
        let mut found = Self::default();
        for entry in observed.managed(&desired.installation).filter(|entry| is_let_go(desired, observed, turns, entry))
        {
            match successor(desired, observed, turns, entry) {
                Some(Successor::Known(address)) => found.moved.push((entry, address)),
                Some(Successor::Claimed(address)) => found.contested.push((entry, address)),
                // A release whose HelmRelease has given it another name is uninstalled in that one's turn.
                None if desired.has(&entry.provenance.key()) => {}
                None => found.releases.push(entry),
            }
        }
        for (key, inventory) in &observed.inventories {
            let is_held = |entry: &InventoryEntry| desired.objects.contains_key(&entry.reference.identity());
            let has_shrunk = !desired.has(key) || !inventory.objects.iter().all(is_held);
            if has_shrunk && desired.skip_reason(key).is_none() && lets_go(desired, observed, turns, &inventory.owners)
            {
                found.inventories.push((key, inventory));
            }
        }
        found
    }

    /// Whether there is anything that this run's `--only` doesn't leave out.
    pub(crate) fn concern(&self, desired: &Desired) -> bool {
        let of_releases = self.releases.iter().map(|entry| &entry.provenance.owners);
        let chains = of_releases.chain(self.inventories.iter().map(|(_, inventory)| &inventory.owners));
        let mut survivors = chains.filter_map(|owners| desired.survivor(owners));
        !self.moved.is_empty() || survivors.any(|key| desired.share(&key) != Share::Nobody)
    }
}

/// The entries of `inventory` that no Kustomization holds any more, and that nothing asks to keep.
pub(crate) fn stale_objects<'a>(
    desired: &Desired,
    inventory: &'a Inventory,
) -> impl Iterator<Item = &'a InventoryEntry> {
    inventory
        .objects
        .iter()
        .filter(|entry| !entry.is_kept && !desired.objects.contains_key(&entry.reference.identity()))
}

/// The HelmReleases that git has lost, and whose releases are still installed with nothing in their place.
pub(crate) fn left_behind<'a>(desired: &'a Desired, observed: &'a Observed) -> impl Iterator<Item = ObjectKey> {
    let is_left = |entry: &&Entry| {
        observed.is_installed(&entry.address)
            && !desired.marks.contains_key(&entry.mark())
            && !observed.may_be_newer(&entry.address)
    };
    let keys = observed.entries_of(&desired.installation).filter(is_left).map(|entry| entry.provenance.key());
    keys.filter(|key| !desired.has(key))
}

/// Releases that git lacks, and that only their own stamps say are this installation's. They are never pruned.
pub(crate) fn only_in_records<'a>(desired: &'a Desired, observed: &'a Observed) -> impl Iterator<Item = &'a Address> {
    let claims = |history: &History| {
        history.stamped().is_some_and(|stamped| stamped.installation == desired.installation && !stamped.is_kept)
    };
    let claimants = observed.histories.iter().filter(move |(_, history)| claims(history)).map(|(address, _)| address);
    claimants.filter(|address| {
        !observed.entries.contains_key(address)
            && !desired.addresses.contains_key(address)
            && !observed.may_be_newer(address)
            && observed.flux.holder_of(address).is_none()
    })
}

/// Whether no HelmRelease in git stands for the release any more, and nothing asks for it to stay.
pub(super) fn is_let_go(desired: &Desired, observed: &Observed, turns: &Turns, entry: &Entry) -> bool {
    let key = entry.provenance.key();
    let stands_for_it =
        |holder: &ObjectKey| *holder != key || desired.release(holder).is_some_and(|own| own.mark() == entry.mark());
    if desired.addresses.get(&entry.address).is_some_and(|holders| holders.iter().any(stands_for_it)) {
        return false;
    }
    if desired.has(&key) {
        return desired.skip_reason(&key).is_none();
    }
    let is_managed_by_flux = observed.flux.has(&key) || observed.flux.holder_of(&entry.address).is_some();
    let is_kept = entry.provenance.is_kept || observed.suspended.contains(&key);
    !is_managed_by_flux
        && !is_kept
        && !observed.may_be_newer(&entry.address)
        && lets_go(desired, observed, turns, &entry.provenance.owners)
}

/// Another address at which the same release is stored. Both sets of records then name the same objects.
pub(super) enum Successor {
    /// Git or the ledger says so.
    Known(Address),
    /// Only the records there say so. If that is true, an uninstall would take objects that are in use. If a tenant has
    /// planted them, the release's own records must not go on their word.
    Claimed(Address),
}

pub(super) fn successor(desired: &Desired, observed: &Observed, turns: &Turns, entry: &Entry) -> Option<Successor> {
    let mark = entry.mark();
    if let Some(holder) = desired.marks.get(&mark).and_then(|holders| desired.release(holders.first()?)) {
        return Some(Successor::Known(holder.address.clone()));
    }
    let is_let_go_too = |address: &Address| {
        let other = observed.entries.get(address).map(|stored| &stored.document);
        let other = other.filter(|other| other.provenance.installation == desired.installation);
        other.is_some_and(|other| observed.is_managed(other) && is_let_go(desired, observed, turns, other))
    };
    let is_same_release = |(address, history): &(&Address, &History)| {
        let namespace = history.stamped().map_or(&address.namespace, |stamped| &stamped.target_namespace);
        address.name == mark.name && *namespace == mark.namespace && history.current().is_some()
    };
    let alike = observed.histories.iter().filter(is_same_release).map(|(address, _)| address);
    let address = alike.filter(|address| **address != entry.address).find(|address| !is_let_go_too(address))?.clone();
    let is_in_ledger = observed.entries.get(&address).is_some_and(|other| other.document.mark() == mark);
    Some(if is_in_ledger { Successor::Known(address) } else { Successor::Claimed(address) })
}

/// Whether what `owners` held, and git no longer has, is to be deleted.
fn lets_go(desired: &Desired, observed: &Observed, turns: &Turns, owners: &[Link]) -> bool {
    let holds_on = |owner: ObjectKey| match desired.declared.get(&owner) {
        Some(declared) => {
            // A chart that has failed or calls `lookup` may still hold what seems to be gone.
            let contents_unknown = !declared.are_contents_known || turns.failed.contains(&owner);
            declared.is_paused || (owner.kind == Kind::HelmRelease && contents_unknown)
        }
        None => observed.flux.has(&owner) || observed.suspended.contains(&owner),
    };
    desired.deletes(owners) && !desired.refreshed(owners).iter().filter_map(Link::key).any(holds_on)
}

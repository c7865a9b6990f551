//! From the candidates to what is done about each.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use foresail_flux::{Kind, ObjectKey};
use serde_json::Value;

use super::candidates::{Candidates, Turns, stale_objects};
use super::desired::{Desired, Share};
use super::limit;
use super::observed::Observed;
use crate::api::{Identity, Reference};
use crate::error::{Error, Result};
use crate::json::text;
use crate::kustomization::{self, Inventory, InventoryEntry};
use crate::leave::Leave;
use crate::lineage::Link;
use crate::release::{Address, Entry};
use crate::settings::Settings;

/// An object of a candidate, as it is in the cluster.
#[derive(Debug, Clone)]
pub(crate) struct Found {
    pub live: Value,
    /// The release or the Kustomization that git gives it to.
    pub next_owner: Option<ObjectKey>,
}

/// What the candidates have in the cluster.
#[derive(Debug, Default)]
pub(crate) struct Findings {
    /// The objects that bear each release's mark, and don't ask to be kept.
    pub of_releases: BTreeMap<Address, Result<Vec<Found>>>,
    /// The stale entries of inventories that still exist.
    pub of_inventories: HashMap<Identity, Found>,
    /// Releases that are to be installed and can't be rendered, so that they may want any object.
    pub unrendered: Vec<ObjectKey>,
}

#[derive(Debug)]
pub(crate) enum Action<'a> {
    /// Delete only the records of a release, if it is deployed at this other address.
    DeleteRecords(&'a Entry, Address),
    /// With the objects that will go.
    Uninstall(&'a Entry, Vec<Value>),
    Sweep(Sweep<'a>),
    /// Leave it untouched, and report that. `objects` would have gone.
    Refuse {
        key: ObjectKey,
        reason: Error,
        objects: Vec<Value>,
    },
}

/// Deleting what has left a Kustomization.
#[derive(Debug)]
pub(crate) struct Sweep<'a> {
    pub key: &'a ObjectKey,
    /// In the order of deletion.
    pub objects: Vec<Value>,
    /// Its inventory afterwards.
    pub remaining: Inventory,
}

/// An error is the reason why nothing is pruned.
pub(crate) fn prune<'a>(
    desired: &Desired,
    observed: &Observed,
    settings: &Settings,
    turns: &Turns,
    candidates: &Candidates<'a>,
    findings: &Findings,
) -> Result<Vec<Action<'a>>> {
    check_walk(desired, observed, settings, turns)?;
    let mut sweeps = sweeps(desired, observed, settings, candidates, findings)?;
    let is_due = |owners: &[Link]| desired.survivor(owners).is_some_and(|key| turns.applied.contains(&key));
    sweeps.retain(|sweep| is_due(&sweep.remaining.owners));

    // Each owner is judged alone first, since one that is refused holds back what lies below it.
    let mut refusals = BTreeMap::new();
    let mut uninstalls = Vec::new();
    for sweep in &sweeps {
        if let Err(reason) = desired.leave(settings, &sweep.remaining.owners).require(&sweep.objects) {
            refusals.insert(sweep.key.clone(), (reason, sweep.objects.clone()));
        }
    }
    for entry in candidates.releases.iter().copied().filter(|entry| is_due(&entry.provenance.owners)) {
        let Some(found) = findings.of_releases.get(&entry.address) else { continue };
        let unwanted = found.iter().flatten().filter(|found| found.next_owner.is_none());
        let objects: Vec<Value> = unwanted.map(|found| found.live.clone()).collect();
        let leave = desired.leave_of(settings, entry);
        let check = |found| check_uninstallable(desired, settings, entry, &leave, found, &findings.unrendered);
        match found.as_deref().map_err(Error::clone).and_then(check) {
            Ok(()) => uninstalls.push((entry, objects)),
            Err(reason) => drop(refusals.insert(entry.provenance.key(), (reason, objects))),
        }
    }
    let refused_among = |owners: &[Link]| owners.iter().filter_map(Link::key).find(|key| refusals.contains_key(key));
    uninstalls.retain(|(entry, _)| refused_among(&entry.provenance.owners).is_none());

    let going: BTreeSet<&Address> = uninstalls.iter().map(|(entry, _)| &entry.address).collect();
    let staying: Vec<&Entry> =
        candidates.releases.iter().copied().filter(|own| !going.contains(&own.address)).collect();
    let mut actions = Vec::new();
    for entry in staying.iter().filter(|entry| !refusals.contains_key(&entry.provenance.key())) {
        let owners = &entry.provenance.owners;
        let awaited =
            refused_among(owners).or_else(|| desired.survivor(owners).filter(|key| desired.share(key) == Share::Own));
        if let Some(awaited) = awaited {
            let reason = Error::Blocked(format!("it is gone from git, and stays until {awaited} can be applied"));
            actions.push(Action::Refuse { key: entry.provenance.key(), reason, objects: Vec::new() });
        }
    }
    // A release that stays may need what its own Kustomization gave it. A Namespace or a CRD would take it along.
    let hosts: BTreeSet<ObjectKey> =
        staying.iter().filter_map(|entry| entry.provenance.owners.first()?.key()).collect();
    let is_anything_left = !staying.is_empty() || !refusals.is_empty();
    sweeps.retain(|sweep| {
        refused_among(&sweep.remaining.owners).is_none()
            && !hosts.contains(sweep.key)
            && !(is_anything_left && sweep.objects.iter().any(takes_others))
    });

    actions.extend(refusals.into_iter().map(|(key, (reason, objects))| Action::Refuse { key, reason, objects }));
    actions.extend(candidates.moved.iter().map(|(entry, successor)| Action::DeleteRecords(entry, successor.clone())));
    actions.extend(uninstalls.into_iter().map(|(entry, objects)| Action::Uninstall(entry, objects)));
    actions.extend(sweeps.into_iter().map(Action::Sweep));
    Ok(actions)
}

/// Fails if what looks like a removal may be a mistake.
pub(crate) fn check_walk(desired: &Desired, observed: &Observed, settings: &Settings, turns: &Turns) -> Result<()> {
    let mut kustomizations = desired.declared.iter().filter(|(key, _)| key.kind != Kind::HelmRelease);
    if let Some((key, _)) = kustomizations.find(|(key, own)| !own.are_contents_known || turns.failed.contains(key)) {
        return Err(Error::Invalid(format!("{key} has failed, so nothing is pruned")));
    }
    if let Some(fault) = &desired.incomplete_walk {
        return Err(Error::Invalid(format!("the walk is not whole, so nothing is pruned: {fault}")));
    }
    let removed = Candidates::of(desired, observed, turns).releases;
    let totals: Vec<_> = removed.iter().map(|entry| entry.provenance.total_when_removed).collect();
    limit::check(&totals, observed.managed(&desired.installation).count(), settings.prune_limit, "releases")
}

/// Fails if the release of `entry`, which has the objects `found`, must stay. One that another release wants to take
/// the place of keeps running, since its hooks may destroy what both need.
pub(crate) fn check_uninstallable(
    desired: &Desired,
    settings: &Settings,
    entry: &Entry,
    leave: &Leave,
    found: &[Found],
    unrendered: &[ObjectKey],
) -> Result<()> {
    // By now `--take-ownership` has given such objects to the other release, which a dry run has only made believe.
    if !(settings.dry_run && settings.take_ownership) {
        let namespace = &entry.provenance.target_namespace;
        let is_rival = |key: &&ObjectKey| {
            **key != entry.provenance.key()
                && desired.release(key).is_some_and(|new| new.mark().namespace == *namespace)
        };
        if let Some(newcomer) = unrendered.iter().find(is_rival) {
            return Err(Error::Invalid(format!(
                "{newcomer} is new in `{namespace}` and can't be rendered, so it may want its objects; mend that first"
            )));
        }
        for Found { live, next_owner } in found {
            if let Some(successor) = next_owner.as_ref().filter(|key| key.kind == Kind::HelmRelease) {
                return Err(Error::Invalid(format!(
                    "it has {}, which {successor} wants; pass `--take-ownership` to keep that, or uninstall it with `helm`",
                    Reference::of(live)
                )));
            }
        }
    }
    leave.require(found.iter().filter(|found| found.next_owner.is_none()).map(|found| &found.live))
}

/// The stale entries of the inventory of `key` that are to be deleted, each with its object.
pub(crate) fn deletable<'a>(
    desired: &'a Desired,
    key: &'a ObjectKey,
    inventory: &'a Inventory,
    found: &'a HashMap<Identity, Found>,
) -> impl Iterator<Item = (&'a InventoryEntry, &'a Value)> {
    stale_objects(desired, inventory).filter_map(move |entry| {
        let Found { live, next_owner } = found.get(&entry.reference.identity())?;
        // An entry may name a namespace that its kind, unknown at the time, turned out not to have.
        let is_wanted = next_owner.is_some() || desired.objects.contains_key(&Reference::of(live).identity());
        (!is_wanted && kustomization::may_delete(key, live)).then_some((entry, live))
    })
}

/// Fails if they would take more than the limit.
fn sweeps<'a>(
    desired: &Desired,
    observed: &Observed,
    settings: &Settings,
    candidates: &Candidates<'a>,
    findings: &Findings,
) -> Result<Vec<Sweep<'a>>> {
    let mut sweeps = Vec::new();
    let mut totals = Vec::new();
    for &(key, inventory) in &candidates.inventories {
        let mut objects = Vec::new();
        for (entry, live) in deletable(desired, key, inventory, &findings.of_inventories) {
            totals.push(entry.total_when_removed);
            objects.push(live.clone());
        }
        objects.sort_by_key(|live| std::cmp::Reverse(foresail_helm::install_rank(text(&live["kind"]))));
        let mut remaining = inventory.clone();
        remaining.objects.retain(|entry| desired.objects.contains_key(&entry.reference.identity()));
        sweeps.push(Sweep { key, objects, remaining });
    }
    let all = observed.inventories.values().map(|inventory| inventory.objects.len()).sum();
    limit::check(&totals, all, settings.prune_limit, "objects of Kustomizations")?;
    Ok(sweeps)
}

/// Whether other objects go with it.
fn takes_others(live: &Value) -> bool {
    let reference = Reference::of(live);
    reference.is("", "Namespace") || reference.is_definition()
}

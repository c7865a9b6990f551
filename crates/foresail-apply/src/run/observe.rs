//! Reading what earlier runs, and Flux, have left in the cluster.

use std::collections::BTreeSet;
use std::time::Duration;

use foresail_flux::{Kind, ObjectKey};
use foresail_kube::ObjectId;
use jiff::Timestamp;

use super::schedule;
use super::survey::secret_names;
use super::walk::Walk;
use crate::api::Api;
use crate::condition::{Condition, Suspension};
use crate::error::Result;
use crate::installation::Installation;
use crate::kustomization::Inventories;
use crate::ledger::Ledger;
use crate::lineage::Link;
use crate::live::served;
use crate::plan::{Desired, Flux, Observed};
use crate::release::{self, Address, Entry, History, Storage};
use crate::settings::Settings;

/// All that can be read before git has been walked.
pub(super) struct Reading {
    pub observed: Observed,
    /// Whether the run's account could list the records of every namespace.
    has_all_histories: bool,
}

pub(super) fn read(
    api: &Api,
    settings: &Settings,
    installation: &Installation,
    ledger: &Ledger,
    inventories: &Inventories,
) -> Result<Reading> {
    // An entry is written before its record, so in this order no record of another shard is seen without its entry.
    let histories = match release::histories(api, "") {
        Err(error) if error.code() == Some(403) => None,
        histories => Some(histories?),
    };
    let contents = ledger.read()?;
    let conditions = contents.all::<Condition>().map(|stored| stored.document);
    let conditions = conditions.filter(|condition| condition.installation == *installation);
    let suspensions = contents.all::<Suspension>().map(|stored| stored.document);
    let suspensions = suspensions.filter(|suspension| suspension.installation == *installation);
    let has_all_histories = histories.is_some();
    let observed = Observed {
        histories: histories.unwrap_or_default(),
        unreadable: Default::default(),
        entries: contents.all::<Entry>().map(|stored| (stored.document.address.clone(), stored)).collect(),
        conditions: conditions.filter_map(|condition| Some((condition.key()?, condition))).collect(),
        suspended: suspensions.map(|suspension| ObjectKey::new(Kind::HelmRelease, suspension.id())).collect(),
        inventories: if settings.all { inventories.all()? } else { Default::default() },
        flux: flux(api)?,
        newer_from: newer_from(api, settings),
    };
    Ok(Reading { observed, has_all_histories })
}

impl Reading {
    /// If the run's own account may not list all records, lists each release's with the release's account.
    pub(super) fn complete(self, settings: &Settings, walk: &Walk, desired: &Desired) -> Observed {
        let Self { mut observed, has_all_histories } = self;
        if has_all_histories {
            return observed;
        }
        let in_git = desired.addresses.iter().map(|(address, keys)| (address.clone(), walk.api_for(&keys[0])));
        let removed =
            observed.entries_of(&desired.installation).filter(|old| !desired.addresses.contains_key(&old.address));
        let removed = removed.map(|entry| (entry.address.clone(), walk.api_for_entry(entry)));
        let releases: Vec<(Address, Api)> = in_git.chain(removed).collect();
        let answers =
            schedule::map(&releases, settings.concurrency, |(address, api)| Storage { api, address }.history());
        for ((address, _), answer) in releases.into_iter().zip(answers) {
            match answer {
                Ok(history) => drop(observed.histories.insert(address, history)),
                Err(error) => drop(observed.unreadable.insert(address, error)),
            }
        }
        observed
    }
}

fn flux(api: &Api) -> Result<Flux> {
    let mut flux = Flux::default();
    for kind in [Kind::HelmRelease, Kind::Kustomization, Kind::ResourceSet] {
        let Some(served) = served(api, kind)? else { continue };
        flux.serves_releases |= kind == Kind::HelmRelease;
        api.list(&served, "")?.iter().for_each(|live| flux.add(kind, live));
    }
    Ok(flux)
}

fn newer_from(api: &Api, settings: &Settings) -> Option<Timestamp> {
    settings.shard.filter(|shard| shard.count > 1)?;
    // The server's clock may be behind ours by a third of the Lease, and its timestamps drop fractions of a second.
    let margin = settings.lease_duration / 3 + Duration::from_secs(1);
    api.guard().began()?.checked_sub(margin).ok()
}

/// The releases whose charts have held something that `installation` applied. This only has the walk look into a chart
/// that git names, so the stamps of a release that the ledger lacks may say it too.
pub(super) fn umbrellas(observed: &Observed, installation: &Installation) -> BTreeSet<ObjectId> {
    let unentered = observed.histories.iter().filter(|(address, _)| !observed.entries.contains_key(address));
    let stamped = unentered.filter_map(|(_, history)| history.stamped());
    let stamped = stamped.filter(|provenance| provenance.installation == *installation);
    let entered = observed.entries_of(installation).map(|entry| &entry.provenance);
    let of_releases = entered.chain(stamped).flat_map(|provenance| &provenance.owners);
    let owners = of_releases.chain(observed.inventories.values().flat_map(|inventory| &inventory.owners));
    owners.filter_map(Link::key).filter(|key| key.kind == Kind::HelmRelease).map(|key| key.id).collect()
}

/// A release's name or namespace may be made from a secret. It is then in the names of its records, in the marks on its
/// objects and in whatever the API server says of either, so it is taken out of all that leaves a run. Those of other
/// installations count too, since a message may name the release that has an object.
pub(super) fn learn_secret_names(api: &Api, walk: &Walk, desired: &Desired, observed: &Observed) {
    let learn = |name: &String| api.secret_names().add(name);
    for release in desired.declared.values().filter_map(|declared| declared.release.as_ref()) {
        release.provenance.secret_names.iter().for_each(learn);
    }
    for Entry { address, provenance, .. } in observed.entries.values().map(|stored| &stored.document) {
        provenance.secret_names.iter().for_each(learn);
        // What a field that holds a secret now has held before may have been one too.
        secret_names(walk.object(&provenance.key()), address, &provenance.target_namespace).iter().for_each(learn);
    }
    observed.histories.values().flat_map(History::secret_names).for_each(learn);
}

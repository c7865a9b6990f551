//! What earlier runs have left in the cluster, and how it relates to what git has now.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use foresail_engine::{Kind, ObjectId, ObjectKey};

use super::Run;
use crate::Api;
use crate::error::Result;
use crate::kustomization::{Inventories, Inventory};
use crate::lineage::Link;
use crate::release::{self, Address, History, Owner, Provenance, Storage};

pub(super) struct Stored {
    /// Every release; none if the account can't list them all.
    pub histories: Option<BTreeMap<Address, History>>,
    pub inventories: BTreeMap<ObjectKey, Inventory>,
}

impl Stored {
    pub(super) fn read(inventories: &Inventories) -> Result<Self> {
        let histories = match release::histories(inventories.api, "") {
            Err(error) if error.code() == Some(403) => None,
            histories => Some(histories?),
        };
        Ok(Self { histories, inventories: if inventories.settings.all { inventories.all()? } else { BTreeMap::new() } })
    }

    /// The releases whose charts have held something that `installation` applied.
    pub(super) fn umbrellas(&self, installation: &str) -> BTreeSet<ObjectId> {
        let stamps = self.histories.iter().flat_map(BTreeMap::values).filter_map(History::provenance);
        let of_releases = stamps.filter(|stamp| stamp.installation == installation).flat_map(|stamp| &stamp.owners);
        let owners = of_releases.chain(self.inventories.values().flat_map(|inventory| &inventory.owners));
        owners.filter_map(Link::key).filter(|key| key.kind == Kind::HelmRelease).map(|key| key.id).collect()
    }

    pub(super) fn history(&self, storage: &Storage) -> Result<History> {
        match &self.histories {
            Some(histories) => Ok(histories.get(storage.address).cloned().unwrap_or_default()),
            None => storage.history(),
        }
    }
}

/// A release that this installation made.
pub(super) struct Made<'a> {
    /// The HelmRelease that it was made for.
    pub key: ObjectKey,
    pub address: &'a Address,
    pub history: &'a History,
    pub provenance: &'a Provenance,
}

impl Made<'_> {
    pub(super) fn mark(&self) -> Owner {
        Owner { namespace: self.provenance.target_namespace.clone(), name: self.address.name.clone() }
    }
}

impl Run<'_> {
    pub(super) fn all_made(&self) -> impl Iterator<Item = Made<'_>> {
        self.stored.histories.iter().flatten().filter_map(|(address, history)| self.made(address, history))
    }

    pub(super) fn made<'h>(&self, address: &'h Address, history: &'h History) -> Option<Made<'h>> {
        let provenance = history.provenance().filter(|known| known.installation == self.inventories.installation)?;
        Some(Made { key: provenance.key(), address, history, provenance })
    }

    /// Whether no HelmRelease in git stands for it any more, and nothing asks for it to stay.
    pub(super) fn is_stray(&self, made: &Made) -> bool {
        let Made { key, address, provenance, .. } = made;
        let is_as_before = |id: &ObjectId| *id != key.id || self.walk.mark(id) == made.mark();
        let is_spared = || match self.walk.has(key) {
            true => self.flux.restraint(self.walk, key).is_some(),
            false => {
                let is_fluxs = self.flux.has(key) || self.flux.has_record(address);
                provenance.is_kept || is_fluxs || self.may_be_newer(made) || !self.lets_go(&provenance.owners)
            }
        };
        !self.walk.addresses.get(*address).is_some_and(|ids| ids.iter().any(is_as_before)) && !is_spared()
    }

    /// Where the same release is now stored, if it has moved. Both records then name the same objects.
    pub(super) fn heir(&self, stray: &Made) -> Option<Address> {
        let mark = stray.mark();
        let is_heir = |(address, history): &(&Address, &History)| {
            let namespace = history.provenance().map_or(&address.namespace, |known| &known.target_namespace);
            let is_alike = address.name == mark.name && *namespace == mark.namespace && history.current().is_some();
            is_alike && !self.made(address, history).is_some_and(|other| self.is_stray(&other))
        };
        let in_git = self.walk.marks.get(&mark).and_then(|ids| ids.first()).map(|id| self.walk.address(id));
        in_git.or_else(|| self.stored.histories.iter().flatten().find(is_heir).map(|(address, _)| address.clone()))
    }

    /// Whether another shard may have made it from a later commit than this run has.
    pub(super) fn may_be_newer(&self, made: &Made) -> bool {
        // As much as clocks may differ, and the server drops fractions of a second.
        let margin = self.settings.lease_duration / 3 + Duration::from_secs(1);
        let began = self.api.guard().began().and_then(|began| began.checked_sub(margin).ok());
        let created = made.history.latest().and_then(|latest| latest.created);
        self.settings.shard.is_some_and(|shard| shard.count > 1)
            && began.zip(created).is_some_and(|(began, created)| created >= began)
    }

    /// The account to act on a stored release with, as the HelmRelease `key`. Whoever can write Secrets in a namespace
    /// can write a stamp there, so among tenants it can name only that namespace's accounts.
    pub(super) fn api_for(&self, key: &ObjectKey, Made { address, provenance, .. }: &Made) -> Api {
        if self.walk.has(key) && self.walk.address(&key.id).namespace == address.namespace {
            return self.api_as(&key.id.namespace, self.service_account(key).as_deref());
        }
        let named = provenance.service_account.as_deref();
        match self.settings.default_service_account.as_deref() {
            Some(default) => {
                let own = named.filter(|_| provenance.namespace == address.namespace);
                self.api_as(&address.namespace, own.or(Some(default)))
            }
            None => self.api_as(&provenance.namespace, named),
        }
    }
}

//! What earlier runs, and Flux, have left in the cluster.

use std::collections::{BTreeMap, BTreeSet};

use foresail_flux::ObjectKey;
use jiff::Timestamp;

use super::flux::Flux;
use crate::condition::Condition;
use crate::error::Error;
use crate::installation::Installation;
use crate::kustomization::Inventory;
use crate::ledger::Stored;
use crate::release::{Address, Entry, History};

#[derive(Debug, Clone, Default)]
pub(crate) struct Observed {
    /// Helm's records. Tenants may have written them.
    pub histories: BTreeMap<Address, History>,
    /// The releases whose records could not be listed.
    pub unreadable: BTreeMap<Address, Error>,
    /// The ledger's releases, also those of installations that share this one's name and namespace.
    pub entries: BTreeMap<Address, Stored<Entry>>,
    pub conditions: BTreeMap<ObjectKey, Condition>,
    /// What `foresail suspend` holds.
    pub suspended: BTreeSet<ObjectKey>,
    /// Read only under `--all`.
    pub inventories: BTreeMap<ObjectKey, Inventory>,
    pub flux: Flux,
    /// With shards: what was written from then on may come from a later commit than this run has.
    pub newer_from: Option<Timestamp>,
}

impl Observed {
    pub(crate) fn entries_of<'a>(&'a self, installation: &'a Installation) -> impl Iterator<Item = &'a Entry> {
        let all = self.entries.values().map(|stored| &stored.document);
        all.filter(move |entry| entry.provenance.installation == *installation)
    }

    pub(super) fn managed<'a>(&'a self, installation: &'a Installation) -> impl Iterator<Item = &'a Entry> {
        self.entries_of(installation).filter(|entry| self.is_managed(entry))
    }

    /// Whether both books say that the entry's installation stored the current revision, and nobody has taken it over.
    pub(super) fn is_managed(&self, entry: &Entry) -> bool {
        self.histories.get(&entry.address).is_some_and(|history| {
            let is_vouched_for = history.current().is_some_and(|current| entry.receipt_of(current).is_some());
            is_vouched_for && history.maker() == Some(&entry.provenance.installation)
        })
    }

    pub(crate) fn is_installed(&self, address: &Address) -> bool {
        self.histories.get(address).is_some_and(|history| history.current().is_some())
    }

    /// Whether another shard may have made it from a later commit than this run has.
    pub(super) fn may_be_newer(&self, address: &Address) -> bool {
        let entered = self.entries.get(address).and_then(|stored| stored.created);
        let written = self.histories.get(address).and_then(|history| history.latest()?.written);
        self.newer_from.is_some_and(|start| entered.max(written) >= Some(start))
    }
}

//! What the ledger holds of one release.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::history::{Address, Failures, History, Revision, Status};
use super::ownership::Owner;
use super::policy::Action;
use super::provenance::Provenance;
use super::seal::{Part, Seal};
use crate::ledger::{self, Document};

/// There is one for each place where Helm keeps a release, so a release that moves has two for a while.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Entry {
    pub address: Address,
    pub provenance: Provenance,
    /// Oldest first: the last revision that was deployed, and the last two that were begun.
    pub revisions: Vec<Receipt>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failures: Option<Failures>,
}

/// A revision that foresail stored. It is in the ledger before the record exists, so no kill can leave a record
/// without its receipt.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Receipt {
    pub number: u32,
    pub action: Action,
    /// The digest of what was rendered.
    pub inputs: String,
    /// The digest of what git asks for, which can be worked out without the chart.
    pub request: String,
    pub commit: String,
    /// When it was begun, and then when it was deployed.
    pub time: String,
    /// Whether it has been deployed. From then on it is never resumed, whatever its record says.
    pub is_deployed: bool,
    /// Whether it took in a holder of data that was not the release's.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_adopted_data: bool,
    /// None if it was taken from a stamp, and its record has not been compared with git yet.
    pub seal: Option<Seal>,
}

impl Receipt {
    /// Whether `parts` of a record's `content` may be acted on.
    pub(super) fn covers(&self, content: &Value, parts: &[Part]) -> bool {
        self.seal.as_ref().is_some_and(|seal| seal.covers(content, parts))
    }

    /// As it is once its revision is deployed.
    pub(super) fn deployed(&self) -> Self {
        Self { is_deployed: true, time: ledger::now(), ..self.clone() }
    }
}

impl Document for Entry {
    const KIND: &'static str = "release";

    fn subject(&self) -> String {
        self.address.to_string()
    }
}

impl Entry {
    /// The entry of a release that git has as `provenance`, and the ledger lacks. Stamps are believed only in what
    /// leads to doing nothing: that a revision was made from certain inputs, and that retries are used up.
    pub(crate) fn from_stamps(address: &Address, provenance: &Provenance, history: &History) -> Self {
        let mut known: Vec<&Revision> = history.last_good().into_iter().chain(history.current()).collect();
        known.dedup();
        let receipt = |revision: &Revision| {
            let stamp = revision.stamp.as_ref()?;
            (stamp.provenance.target_namespace == provenance.target_namespace).then(|| Receipt {
                number: revision.number,
                action: stamp.action,
                inputs: stamp.inputs.clone(),
                time: revision.written.map(|time| format!("{time:.3}")).unwrap_or_default(),
                is_deployed: matches!(revision.status, Status::Deployed | Status::Superseded),
                ..Receipt::default()
            })
        };
        Self {
            address: address.clone(),
            provenance: provenance.clone(),
            revisions: known.into_iter().filter_map(receipt).collect(),
            failures: history.failures.clone().map(|old| Failures {
                needs_remediation: false,
                provenance: None,
                ..old
            }),
        }
    }

    /// The entry of the same release once its records are copied to `address`, where it is due for an upgrade.
    pub(crate) fn moved_to(&self, address: &Address, provenance: &Provenance) -> Self {
        let revisions = self.revisions.iter().map(|receipt| Receipt { inputs: String::new(), ..receipt.clone() });
        Self {
            address: address.clone(),
            provenance: provenance.clone(),
            revisions: revisions.collect(),
            failures: None,
        }
    }

    /// What its objects name as their owner.
    pub(crate) fn mark(&self) -> Owner {
        Owner { namespace: self.provenance.target_namespace.clone(), name: self.address.name.clone() }
    }

    pub(crate) fn last_deployed(&self) -> Option<&Receipt> {
        self.revisions.iter().rfind(|receipt| receipt.is_deployed)
    }

    /// The receipt of `revision`, if foresail stored it.
    pub(crate) fn receipt_of(&self, revision: &Revision) -> Option<&Receipt> {
        self.numbered(revision.number).filter(|receipt| revision.is_made_from(&receipt.inputs))
    }

    pub(super) fn numbered(&self, number: u32) -> Option<&Receipt> {
        self.revisions.iter().find(|receipt| receipt.number == number)
    }

    /// Adds `receipt`, or replaces the one of its number.
    pub(super) fn set(&mut self, receipt: Receipt) {
        self.revisions.retain(|other| other.number != receipt.number);
        self.revisions.push(receipt);
        self.revisions.sort_by_key(|receipt| receipt.number);
    }

    /// Adds the receipt of the revision that follows `history`, and drops those that nothing can need any more.
    pub(super) fn begin(&mut self, receipt: Receipt, history: &History) {
        let needed = [history.last_good(), history.current()].map(|revision| revision.map(|known| known.number));
        self.revisions.retain(|other| needed.contains(&Some(other.number)));
        self.set(receipt);
    }
}

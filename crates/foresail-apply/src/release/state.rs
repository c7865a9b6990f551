//! A release's records and its entry in the ledger, read together.

use super::entry::{Entry, Receipt};
use super::history::{Address, History, Status};
use super::provenance::Provenance;
use crate::error::Result;
use crate::installation::Installation;
use crate::ledger::Ledger;

#[derive(Debug, Clone)]
pub(crate) struct State {
    pub history: History,
    /// As the ledger is to have it.
    pub entry: Entry,
    /// As the ledger has it.
    stored: Option<Entry>,
}

impl State {
    /// `provenance` is what git says of the release at `address`.
    pub(crate) fn new(address: &Address, provenance: &Provenance, history: History, stored: Option<Entry>) -> Self {
        let entry = stored.clone().unwrap_or_else(|| Entry::from_stamps(address, provenance, &history));
        Self { history, entry, stored }
    }

    /// Another installation that the stamps or the ledger say has made the release.
    pub(crate) fn other_maker(&self, own: &Installation) -> Option<&Installation> {
        self.history.current()?;
        let in_ledger = self.stored.as_ref().map(|stored| &stored.provenance.installation);
        self.history.maker().into_iter().chain(in_ledger).find(|maker| *maker != own)
    }

    pub(crate) fn is_in_ledger_of(&self, own: &Installation) -> bool {
        self.stored.as_ref().is_some_and(|stored| stored.provenance.installation == *own)
    }

    /// The receipt of the current revision, if foresail stored that.
    pub(super) fn receipt(&self) -> Option<&Receipt> {
        self.entry.receipt_of(self.history.current()?)
    }

    /// The receipt of the current revision, if foresail stored that and it is deployed.
    pub(crate) fn deployed(&self) -> Option<&Receipt> {
        self.receipt().filter(|_| self.history.current().is_some_and(|current| current.status == Status::Deployed))
    }

    /// Writes the entry, unless the ledger has it so already.
    pub(crate) fn save(&mut self, ledger: &Ledger) -> Result<()> {
        if self.stored.as_ref() != Some(&self.entry) {
            ledger.put(&self.entry)?;
            self.stored = Some(self.entry.clone());
        }
        Ok(())
    }
}

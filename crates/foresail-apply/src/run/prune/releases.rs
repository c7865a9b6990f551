//! Removing a release that no HelmRelease stands for.

use foresail_engine::Kind;
use serde_json::Value;

use crate::api::Reference;
use crate::error::{Error, Result};
use crate::release::{self, Address, History, Leftovers, Storage};
use crate::run::Run;
use crate::run::stored::Made;
use crate::{ObjectChange, Progress};

impl Run<'_> {
    /// A dry run returns what would go.
    pub(in crate::run) fn uninstall(&self, stray: &Made) -> Result<Vec<ObjectChange>> {
        let (api, dry_run) = (self.api_for(&stray.key, stray), self.settings.dry_run);
        let storage = Storage { api: &api, address: stray.address };
        let history = storage.history()?;
        if history.provenance() != Some(stray.provenance) {
            return Err(Error::Invalid(format!("the release {} was changed during the run", stray.address)));
        }
        // In a dry run, nothing has been adopted yet.
        if !(dry_run && self.settings.take_ownership) {
            self.check_unwanted(stray, &storage, &history)?;
        }
        if !dry_run {
            (self.context.progress)(Progress::Step(&stray.key, "uninstall"));
        }
        let is_wanted_elsewhere = |live: &Value| self.wanted_by(live, &stray.key).is_some();
        release::prune(&storage, &history, &stray.provenance.removal, &is_wanted_elsewhere, dry_run)
    }

    /// A release that another wants to take the place of keeps running, since its hooks may destroy what both need.
    fn check_unwanted(&self, stray: &Made, storage: &Storage, history: &History) -> Result<()> {
        let namespace = &stray.provenance.target_namespace;
        if let Some(newcomer) = self.unknown_newcomer(namespace).filter(|newcomer| **newcomer != stray.key) {
            return Err(Error::Invalid(format!(
                "{newcomer} is new in `{namespace}` and can't be rendered, so it may want its objects; mend that first"
            )));
        }
        let successor = |live: &Value| self.wanted_by(live, &stray.key).filter(|key| key.kind == Kind::HelmRelease);
        let moving = Leftovers::find(storage, history, &[], &|live| successor(live).is_some())?.moving;
        let Some((live, successor)) = moving.first().and_then(|live| Some((live, successor(live)?))) else {
            return Ok(());
        };
        Err(Error::Invalid(format!(
            "it has {}, which {successor} wants; pass `--take-ownership` to keep that, or uninstall it with `helm`",
            self.api.secret_names().describe(&Reference::of(live))
        )))
    }

    /// Deletes the counts of failures that have outlived both their release and their HelmRelease. One that can't be
    /// deleted does no harm.
    pub(super) fn forget_failures(&self) {
        let histories = self.stored.histories.iter().flatten().filter(|_| !self.settings.dry_run);
        for (address, history) in histories.filter(|(_, history)| history.current().is_none()) {
            let provenance = history.failures.as_ref().and_then(|failures| failures.provenance.as_ref());
            let Some(provenance) = provenance.filter(|known| known.installation == self.inventories.installation)
            else {
                continue;
            };
            if !self.walk.addresses.contains_key(address) && self.is_applied(&provenance.owners) {
                let made = Made { key: provenance.key(), address, history, provenance };
                drop(Storage { api: &self.api_for(&made.key, &made), address }.set_failures(None));
            }
        }
    }

    /// Deletes only the records of a release that lives on at `heir`, and only once it is deployed there.
    pub(super) fn forget(&self, stray: &Made, heir: &Address) -> Result<()> {
        let history_at = |address| Storage { api: self.api, address }.history();
        let history = history_at(stray.address)?;
        if self.settings.dry_run || history.provenance() != Some(stray.provenance) || !history_at(heir)?.is_deployed() {
            return Ok(());
        }
        (self.context.progress)(Progress::Step(&stray.key, &format!("delete the records of {}", stray.address)));
        Storage { api: &self.api_for(&stray.key, stray), address: stray.address }.forget(&history)
    }
}

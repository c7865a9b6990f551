//! The three ways to a [`Rollout`]: render a revision, copy an earlier one, or take up the latest again.

use foresail_engine::live::Package;
use foresail_flux::{HelmRelease, Remediation};
use serde_json::Value;

use super::context::Context;
use super::entry::Receipt;
use super::handle::Release;
use super::history::{Failures, History, Stamp};

use super::manifest::Manifest;
use super::policy::Action;
use super::provenance::Provenance;
use super::record::Record;
use super::render::Renderer;
use super::rollout::Rollout;
use super::seal::{Part, Seal};
use super::state::State;
use super::{hooks, preflight, prerequisites};
use crate::digest::digest;
use crate::error::{Error, Result};
use crate::ledger;
use crate::outcome::Progress;

/// Making a release as git has it.
pub(crate) struct Job<'a> {
    pub context: &'a Context<'a>,
    pub release: Release<'a>,
    pub renderer: &'a Renderer<'a>,
    pub provenance: &'a Provenance,
    /// See [`Receipt::request`].
    pub request_digest: &'a str,
}

impl Job<'_> {
    pub(super) fn spec(&self) -> HelmRelease<'_> {
        self.renderer.spec()
    }

    pub(super) fn tell(&self, step: &str) {
        (self.context.progress)(Progress::Step(self.release.key, step));
    }

    /// Failures are counted anew when this changes.
    pub(super) fn attempt_digest(&self) -> String {
        digest(&format!("{}{}", self.renderer.inputs(), foresail_yaml::json::to_string(self.spec().object().spec())))
    }

    /// The failures of the present inputs and spec.
    pub(super) fn failures<'s>(&self, state: &'s State) -> Option<&'s Failures> {
        state.entry.failures.as_ref().filter(|failures| failures.attempt == self.attempt_digest())
    }

    /// Installs the chart's CRDs, and renders the next revision.
    pub(super) fn new_revision(&self, state: &mut State, action: Action) -> Result<Rollout<'_>> {
        let number = state.history.next_number();
        let mut package = self.renderer.render(number, action)?;
        if !package.crds.is_empty() {
            // A release that is blocked stays untouched, and its CRDs would be the first write.
            self.draft(&state.history, action, &package)?.check_leave()?;
        }
        // Helm installs `crds/` first, so its templates see them.
        if prerequisites::install_crds(self.release.storage.api, &package.crds, action.settings(self.spec()).crds())? {
            package = self.renderer.render(number, action)?;
        }
        let rollout = self.rollout_of(&state.history, action, &package)?;
        preflight::check_server_side(&self.release.storage, &state.history, &rollout.manifest)?;
        if action.settings(self.spec()).remediation(1) == Some(Remediation::Rollback) {
            self.seal_rollback_target(state, &rollout)?;
        }
        Ok(rollout)
    }

    pub(super) fn rollout_of(&self, history: &History, action: Action, package: &Package) -> Result<Rollout<'_>> {
        self.draft(history, action, package)?.inspected()
    }

    /// It is not [inspected](Rollout::inspected), so it may hold kinds that the cluster doesn't serve yet.
    fn draft(&self, history: &History, action: Action, package: &Package) -> Result<Rollout<'_>> {
        let content = self.renderer.content(package);
        let receipt = Receipt {
            number: history.next_number(),
            action,
            inputs: self.renderer.inputs().to_owned(),
            request: self.request_digest.to_owned(),
            commit: self.context.commit.to_owned(),
            time: ledger::now(),
            seal: Some(Seal::of(&content)),
            ..Receipt::default()
        };
        let record = self.pending(history, content, &receipt, package.has_secrets)?;
        Ok(self.rollout(history, receipt, record, self.renderer.manifest(package)?))
    }

    /// A rollback to revision `number`.
    pub(super) fn copy_of(&self, state: &State, number: u32) -> Result<Rollout<'_>> {
        let mut earlier = self.release.storage.read(number)?;
        let is_sealed = |receipt: &&Receipt| receipt.covers(&earlier.content, &Part::used_by(Action::Rollback));
        let Some(original) = state.entry.numbered(number).filter(is_sealed) else {
            return Err(Error::Invalid(format!(
                "the ledger doesn't vouch for what revision {number} holds; read it with `helm get all`, and roll back \
                 with `helm` if it is right"
            )));
        };
        hooks::forget_runs(&mut earlier.content);
        let receipt = Receipt {
            number: state.history.next_number(),
            action: Action::Rollback,
            time: ledger::now(),
            is_deployed: false,
            ..original.clone()
        };
        let has_secrets = earlier.revision.may_hold_secrets();
        let mut record = self.pending(&state.history, earlier.content, &receipt, has_secrets)?;
        record.set_status(record.revision.status, Some(&format!("Rollback to {number}")));
        let manifest = self.release.manifest_of(&record)?;
        self.rollout(&state.history, receipt, record, manifest).inspected()
    }

    /// The latest revision; none unless foresail stored it, and its record is as it was stored.
    pub(super) fn resumed(&self, state: &State) -> Result<Option<Rollout<'_>>> {
        let Some(receipt) = state.receipt() else { return Ok(None) };
        let mut record = self.release.storage.read(receipt.number)?;
        if !receipt.covers(&record.content, &Part::used_by(receipt.action)) {
            return Ok(None);
        }
        if let Some(stamp) = &mut record.revision.stamp {
            stamp.provenance = self.provenance.clone();
        }
        let manifest = self.release.manifest_of(&record)?;
        self.rollout(&state.history, receipt.clone(), record, manifest).inspected().map(Some)
    }

    /// Gives a seal to the latest revision if its receipt was taken from a stamp, and git still has the same inputs.
    pub(super) fn seal_latest(&self, state: &mut State) -> Result<()> {
        let is_due = |receipt: &&Receipt| receipt.seal.is_none() && receipt.inputs == self.renderer.inputs();
        let Some(receipt) = state.receipt().filter(is_due).cloned() else { return Ok(()) };
        let corroborate = || {
            let package = self.renderer.render(receipt.number, receipt.action.rendered_anew())?;
            let record = self.release.storage.read(receipt.number)?;
            let manifest = self.renderer.manifest(&package)?;
            Seal::corroborated(&self.release, &record, &self.renderer.content(&package), &manifest)
        };
        let seal = match corroborate() {
            Err(error) if error.is_transient() => return Err(error),
            // A chart that no longer renders leaves its release deployed as it is.
            seal => seal.unwrap_or_default(),
        };
        state.entry.set(Receipt { seal: Some(seal), commit: self.context.commit.to_owned(), ..receipt });
        state.save(self.context.ledger)
    }

    /// A revision that another program stored has no seal, and gets one if its objects match the cluster's. The upgrade
    /// will change those, so this is done before it.
    fn seal_rollback_target(&self, state: &mut State, upgrade: &Rollout) -> Result<()> {
        let Some(target) = state.history.last_good() else { return Ok(()) };
        let known = state.entry.receipt_of(target).cloned();
        let is_sealed = state.entry.numbered(target.number).is_some_and(|receipt| receipt.seal.is_some());
        // After a failed attempt the cluster has changed, so a seal from before it stands.
        if is_sealed && (known.is_some() || state.history.latest() != Some(target)) {
            return Ok(());
        }
        let record = self.release.storage.read(target.number)?;
        let seal = Seal::corroborated(&self.release, &record, &upgrade.record.content, &upgrade.manifest)?;
        let blank = Receipt { number: target.number, time: ledger::now(), is_deployed: true, ..Receipt::default() };
        state.entry.set(Receipt { seal: Some(seal), ..known.unwrap_or(blank) });
        Ok(())
    }

    fn pending(&self, history: &History, mut content: Value, receipt: &Receipt, has_secrets: bool) -> Result<Record> {
        let previous = history.current().map(|current| self.release.storage.read(current.number)).transpose()?;
        if let Some(previous) = &previous {
            // An object's owner includes the target namespace, so this would be another release under the same record.
            if previous.namespace() != self.release.mark.namespace {
                return Err(Error::Invalid(format!(
                    "the release {} is installed in `{}`; uninstall it first",
                    self.release.storage.address,
                    previous.namespace()
                )));
            }
            // An install that is rendered anew goes on where it stopped: a hook may have made a password that is in use.
            if receipt.action == Action::Install {
                hooks::inherit_runs(&mut content, &previous.content);
            }
        }
        let stamp = Stamp {
            inputs: receipt.inputs.clone(),
            action: receipt.action,
            has_secrets,
            provenance: self.provenance.clone(),
            ..Stamp::default()
        };
        Ok(Record::new(content, receipt.number, stamp, previous.as_ref()))
    }

    fn rollout(&self, history: &History, receipt: Receipt, record: Record, manifest: Manifest) -> Rollout<'_> {
        Rollout {
            context: self.context,
            release: &self.release,
            spec: self.spec(),
            history: history.clone(),
            action: receipt.action,
            receipt,
            record,
            manifest,
            live: Vec::new(),
        }
    }
}

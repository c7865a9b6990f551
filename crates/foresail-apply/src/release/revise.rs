//! The three ways to a [`Rollout`]: render a revision, copy an earlier one, or take up the latest again.

use foresail_engine::live::Package;
use foresail_helm::Capabilities;

use super::history::{History, Stamp};
use super::manifest::Manifest;
use super::ownership::Owner;
use super::record::Record;
use super::rollout::Rollout;
use super::{Action, Release, hooks, prerequisites};
use crate::error::{Error, Result};
use crate::live::{Lookups, is_unserved_flux_object};

impl Release<'_> {
    pub(super) fn new_revision<'h>(&'h self, history: &'h History, action: Action) -> Result<Rollout<'h>> {
        let (api, mut package) = (self.storage.api, self.render(history, action)?);
        // Helm installs `crds/` first, so its templates see them.
        if prerequisites::install_crds(api, &package.crds, self.policy().crds(action))? {
            package = self.render(history, action)?;
        }
        let rollout = self.rollout_of(history, action, &package)?;
        self.check_server_side(history, &rollout.manifest).map(|()| rollout)
    }

    pub(super) fn owner(&self) -> Owner {
        Owner { namespace: self.provenance.target_namespace.clone(), name: self.storage.address.name.clone() }
    }

    pub(super) fn render(&self, history: &History, action: Action) -> Result<Package> {
        let api = self.storage.api;
        let discovery = api.discovery()?;
        let capabilities = Capabilities::new(&self.context.kube_version, &discovery.names);
        let capabilities = capabilities.map_err(|error| Error::Invalid(error.to_string()))?;
        let mut package =
            self.resolved.render(next_number(history), action == Action::Upgrade, capabilities, &Lookups(api))?;
        package.manifests.retain(|made| !is_unserved_flux_object(&discovery, made));
        Ok(package)
    }

    pub(super) fn rollout_of<'h>(
        &'h self,
        history: &'h History,
        action: Action,
        package: &Package,
    ) -> Result<Rollout<'h>> {
        let owner = self.owner();
        let (chart, values) = (self.resolved.chart(), self.resolved.values());
        let content = Record::content_of(&owner.name, &owner.namespace, chart, values, package);
        let record = self.pending(history, content, self.stamp(self.resolved.digest(), action, package.has_secrets))?;
        self.rollout(history, action, record, Manifest::rendered(self.storage.api, owner, package)?)
    }

    pub(super) fn copy_of<'h>(&'h self, history: &'h History, number: u32) -> Result<Rollout<'h>> {
        let mut earlier = self.storage.read(number)?;
        hooks::forget_runs(&mut earlier.content);
        let inputs = earlier.revision.stamp.as_ref().map_or("", |stamp| &stamp.inputs);
        let stamp = self.stamp(inputs, Action::Rollback, earlier.revision.may_hold_secrets());
        let mut record = self.pending(history, earlier.content, stamp)?;
        record.set_status(record.revision.status, Some(&format!("Rollback to {number}")));
        let manifest = Manifest::stored(self.storage.api, &record)?;
        self.rollout(history, Action::Rollback, record, manifest)
    }

    pub(super) fn resumed<'h>(&'h self, history: &'h History, action: Action) -> Result<Rollout<'h>> {
        let mut record = self.storage.read(next_number(history) - 1)?;
        record.revision.stamp.iter_mut().for_each(|stamp| stamp.provenance = self.provenance.clone());
        let manifest = Manifest::stored(self.storage.api, &record)?;
        self.rollout(history, action, record, manifest)
    }

    fn stamp(&self, inputs: &str, action: Action, has_secrets: bool) -> Stamp {
        Stamp { inputs: inputs.into(), action, has_secrets, provenance: self.provenance.clone(), ..Stamp::default() }
    }

    fn pending(&self, history: &History, mut content: serde_json::Value, stamp: Stamp) -> Result<Record> {
        let previous = history.current().map(|current| self.storage.read(current.number)).transpose()?;
        // An object's owner includes the target namespace, so this would be another release under the same record.
        if let Some(previous) =
            previous.as_ref().filter(|previous| previous.content["namespace"] != content["namespace"])
        {
            let (address, namespace) = (self.storage.address, previous.namespace());
            return Err(Error::Invalid(format!(
                "the release {address} is installed in `{namespace}`; uninstall it first"
            )));
        }
        // An install that is rendered anew goes on where it stopped: a hook may have made a password that is in use.
        if let Some(previous) = previous.as_ref().filter(|_| stamp.action == Action::Install) {
            hooks::inherit_runs(&mut content, &previous.content);
        }
        Ok(Record::new(content, next_number(history), stamp, previous.as_ref()))
    }

    fn rollout<'h>(
        &'h self,
        history: &'h History,
        action: Action,
        record: Record,
        manifest: Manifest,
    ) -> Result<Rollout<'h>> {
        let (context, storage, policy) = (self.context, &self.storage, self.policy());
        let (is_wanted_elsewhere, live) = (self.is_wanted_elsewhere, Vec::new());
        let mut rollout =
            Rollout { context, storage, policy, is_wanted_elsewhere, history, action, record, manifest, live };
        rollout.inspect(self.is_given_up).map(|()| rollout)
    }
}

fn next_number(history: &History) -> u32 {
    history.latest().map_or(1, |latest| latest.number.saturating_add(1))
}

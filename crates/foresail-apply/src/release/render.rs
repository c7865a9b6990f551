//! A release as git has it.

use foresail_engine::live::{Package, Resolved};
use foresail_flux::HelmRelease;
use foresail_helm::Capabilities;
use serde_json::Value;

use super::history::History;
use super::manifest::Manifest;
use super::ownership::Owner;
use super::policy::Action;
use super::record::Record;
use crate::api::Api;
use crate::error::{Error, Result};
use crate::live::{Lookups, is_unserved_flux_object};
use crate::objects::Object;

/// Nothing here writes to the cluster.
pub(crate) struct Renderer<'a> {
    /// With the release's own account, which `lookup` uses.
    pub api: Api,
    pub kube_version: &'a str,
    pub resolved: Resolved<'a>,
    pub mark: Owner,
}

impl Renderer<'_> {
    pub(crate) fn spec(&self) -> HelmRelease<'_> {
        HelmRelease(self.resolved.object())
    }

    /// The digest of all that a render depends on.
    pub(crate) fn inputs(&self) -> &str {
        self.resolved.digest()
    }

    /// The objects of the revision that would follow `history`.
    pub(crate) fn next_objects(&self, history: &History) -> Result<Vec<Object>> {
        let action = if history.current().is_some() { Action::Upgrade } else { Action::Install };
        Ok(self.manifest(&self.render(history.next_number(), action)?)?.objects)
    }

    pub(super) fn render(&self, number: u32, action: Action) -> Result<Package> {
        let discovery = self.api.discovery()?;
        let capabilities = Capabilities::new(self.kube_version, &discovery.names);
        let capabilities = capabilities.map_err(|error| Error::Invalid(error.to_string()))?;
        let mut package = self.resolved.render(number, action == Action::Upgrade, capabilities, &Lookups(&self.api))?;
        package.manifests.retain(|made| !is_unserved_flux_object(&discovery, made));
        Ok(package)
    }

    pub(super) fn manifest(&self, package: &Package) -> Result<Manifest> {
        Manifest::rendered(&self.api, self.mark.clone(), package)
    }

    /// `package` as Helm stores it.
    pub(super) fn content(&self, package: &Package) -> Value {
        let Owner { namespace, name } = &self.mark;
        Record::content_of(name, namespace, self.resolved.chart(), self.resolved.values(), package)
    }
}

//! A release as git has it.

use foresail_engine::live::{Package, Preserved, Resolved};
use foresail_flux::HelmRelease;
use foresail_helm::Capabilities;
use foresail_yaml::{MASK, Node, helm};
use serde_json::Value;

use super::history::{Address, History};
use super::manifest::Manifest;
use super::ownership::Owner;
use super::policy::Action;
use super::record::Record;
use super::storage::Storage;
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
        let preserved = self.preserved(number, action)?;
        let mut package =
            self.resolved.render(number, action == Action::Upgrade, preserved, capabilities, &Lookups(&self.api))?;
        package.manifests.retain(|made| !is_unserved_flux_object(&discovery, made));
        Ok(package)
    }

    /// What `preserveValues` has revision `number` take from the last good one before it, or else from the last.
    fn preserved(&self, number: u32, action: Action) -> Result<Option<Preserved>> {
        if action != Action::Upgrade || !action.settings(self.spec()).preserves_values() {
            return Ok(None);
        }
        let address = Address { namespace: self.spec().storage_namespace().to_owned(), name: self.mark.name.clone() };
        let storage = Storage { api: &self.api, address: &address };
        let mut history = storage.history()?;
        history.revisions.retain(|revision| revision.number < number);
        let Some(earlier) = history.last_good().or(history.latest()) else { return Ok(None) };
        let content = storage.read(earlier.number)?.content;
        let mut values = as_values(&content["config"]);
        if earlier.may_hold_secrets() {
            mask_scalars(&mut values);
        }
        Ok(Some(Preserved { defaults: as_values(&content["chart"]["values"]), values }))
    }

    pub(super) fn manifest(&self, package: &Package) -> Result<Manifest> {
        Manifest::rendered(&self.api, self.mark.clone(), package)
    }

    /// `package` as Helm stores it.
    pub(super) fn content(&self, package: &Package) -> Value {
        let Owner { namespace, name } = &self.mark;
        let Some(Preserved { defaults, values }) = &package.preserved else {
            return Record::content_of(name, namespace, self.resolved.chart(), self.resolved.values(), package);
        };
        let mut values = values.clone();
        foresail_helm::merge_values(&mut values, self.resolved.values());
        Record::content_of(
            name,
            namespace,
            &self.resolved.chart().with_default_values(defaults.clone()),
            &values,
            package,
        )
    }
}

/// Helm reads a record's values as it reads a file's, with every number a float.
fn as_values(stored: &Value) -> Node {
    let mut values = helm::parse_values(&stored.to_string(), None).unwrap_or_default();
    values.make_map();
    values
}

/// A record doesn't say which of its values were secrets.
fn mask_scalars(node: &mut Node) {
    match &mut node.value {
        foresail_yaml::Value::Map(map) => map.iter_mut().for_each(|(_, child)| mask_scalars(child)),
        foresail_yaml::Value::List(items) => items.make_mut().iter_mut().for_each(mask_scalars),
        _ => node.set_mask(MASK),
    }
}

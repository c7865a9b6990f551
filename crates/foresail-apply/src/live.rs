//! What the engine and the templates ask of the cluster.

use std::collections::BTreeSet;
use std::sync::Arc;

use foresail_engine::live::Template;
use foresail_engine::{Decrypted, Environment, Presence, mask_secret_data};
use foresail_flux::fetch::{KeyServices, SecretData};
use foresail_flux::{Kind, ObjectKey};
use foresail_helm::Lookup;
use foresail_kube::ObjectId;
use foresail_yaml::Node;
use serde_json::{Value, json};

use crate::api::{Api, Discovery, Reference};
use crate::error::{Error, Result};
use crate::json::to_node;
use crate::sops::{self, AgeKeys, Keys};

/// Reads with the run's own account, as Flux's controllers read values, variables and credentials with theirs.
pub(crate) struct LiveCluster {
    pub api: Api,
    pub keys: AgeKeys,
    pub key_services: Option<Arc<dyn KeyServices>>,
    /// The releases that stamps and inventories name as owners.
    pub umbrellas: BTreeSet<ObjectId>,
}

impl Environment for LiveCluster {
    fn is_live(&self) -> bool {
        true
    }

    fn object(&self, key: &ObjectKey) -> std::result::Result<Presence<Node>, String> {
        let found = get(&self.api, key).map_err(|error| error.to_string())?;
        Ok(found.map_or(Presence::Absent, |object| Presence::Found(to_node(&object))))
    }

    fn may(&self, account: &ObjectId, verb: &str, kind: Kind, namespace: &str) -> std::result::Result<bool, String> {
        let api = self.api.as_service_account(&account.namespace, &account.name);
        api.may(verb, kind.group(), &kind.plural(), namespace).map_err(|error| error.to_string())
    }

    fn decrypt(
        &self,
        name: &str,
        content: &[u8],
        secret: &SecretData,
    ) -> std::result::Result<Option<Decrypted>, String> {
        sops::decrypt(name, content, &Keys::new(&self.keys, self.key_services.as_deref(), secret))
    }

    fn has_held_flux_objects(&self, release: &ObjectId) -> bool {
        self.umbrellas.contains(release)
    }
}

/// The kind as the cluster serves it, if it does.
pub(crate) fn served(api: &Api, kind: Kind) -> Result<Option<Reference>> {
    let discovery = api.discovery()?;
    let served = discovery.in_any_version(kind.group(), kind.as_str());
    Ok(served.map(|served| Reference::new(&served.api_version, kind.as_str(), "", "")))
}

pub(crate) fn get(api: &Api, key: &ObjectKey) -> Result<Option<Value>> {
    let named = |kind| Reference { namespace: key.id.namespace.to_string(), name: key.id.name.to_string(), ..kind };
    Ok(served(api, key.kind)?.map(|kind| api.get(&named(kind))).transpose()?.flatten())
}

/// A chart may hold HelmReleases and sources. Without Flux they can't be applied, and foresail follows them itself.
pub(crate) fn is_unserved_flux_object(discovery: &Discovery, made: &Template) -> bool {
    made.is_followed
        && Kind::of(&made.object).is_some_and(|kind| discovery.in_any_version(kind.group(), kind.as_str()).is_none())
}

/// The template function `lookup`, with the release's own rights.
pub(crate) struct Lookups<'a>(pub &'a Api);

impl Lookup for Lookups<'_> {
    fn lookup(
        &self,
        api_version: &str,
        kind: &str,
        namespace: &str,
        name: &str,
    ) -> std::result::Result<Option<Node>, String> {
        let reference = Reference::new(api_version, kind, namespace, name);
        let masked = |object: &Value| {
            let mut node = to_node(object);
            mask_secret_data(&mut node);
            node
        };
        let found = match name {
            "" => self.0.list(&reference, "").map(|items| {
                let mut list =
                    to_node(&json!({"apiVersion": api_version, "kind": format!("{kind}List"), "metadata": {}}));
                *list.entry("items") = items.iter().map(masked).collect();
                Some(list)
            }),
            _ => self.0.get(&reference).map(|found| found.as_ref().map(masked)),
        };
        match found {
            // Helm finds nothing in a group that isn't served, and fails on an unknown kind of one that is.
            Err(Error::UnknownKind { .. })
                if self.0.discovery().is_ok_and(|found| !found.names.contains(api_version)) =>
            {
                Ok(None)
            }
            other => other.map_err(|error| error.to_string()),
        }
    }
}

//! The record of what a Kustomization has applied. It is a Secret, since its digests cover secret data.

use std::collections::BTreeMap;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use foresail_engine::ObjectKey;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::api::{Api, Reference};
use crate::error::Result;
use crate::json::text;
use crate::lineage::Link;
use crate::objects::Manager;
use crate::settings::INSTALLATION;
use crate::{Settings, digest};

const INVENTORY: &str = "foresail/inventory";

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Inventory {
    pub installation: String,
    /// The Kustomization or the `ResourceSet`, what applied that, and so on.
    pub owners: Vec<Link>,
    pub service_account: Option<String>,
    /// What it applies and, until that is pruned, what it no longer does.
    pub objects: Vec<Entry>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Entry {
    #[serde(flatten)]
    pub reference: Reference,
    /// Of the object as it was last applied; empty while that is under way.
    pub digest: String,
    pub has_secrets: bool,
    /// Its name or namespace, if that was made from a secret.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub secret_names: Vec<String>,
    /// Whether git has asked for it to be kept, which the object itself may not say yet, or it has been orphaned.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_kept: bool,
    /// How many objects all inventories had when it left git, if more than the limit left.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gone_among: Option<usize>,
}

impl Default for Entry {
    fn default() -> Self {
        let (reference, digest, secret_names) = Default::default();
        Self { reference, digest, has_secrets: true, secret_names, is_kept: false, gone_among: None }
    }
}

impl Inventory {
    fn key(&self) -> Option<ObjectKey> {
        self.owners.first()?.key()
    }

    pub(super) fn prunes(&self) -> bool {
        self.owners.first().is_some_and(|own| own.prunes)
    }
}

/// One installation's inventories. They are the run's own, so no account is impersonated for them.
pub(crate) struct Inventories<'a> {
    pub api: &'a Api,
    pub settings: &'a Settings,
    pub installation: &'a str,
}

impl Inventories<'_> {
    pub(crate) fn all(&self) -> Result<BTreeMap<ObjectKey, Inventory>> {
        let secrets = Reference::new("v1", "Secret", self.settings.namespace(self.api), "");
        let secrets = self.api.list(&secrets, &format!("{INVENTORY},{INSTALLATION}={}", self.settings.name))?;
        let ours = secrets.iter().filter_map(decode).filter(|inventory| inventory.installation == self.installation);
        Ok(ours.filter_map(|inventory| Some((inventory.key()?, inventory))).collect())
    }

    pub(crate) fn get(&self, key: &ObjectKey) -> Result<Option<Inventory>> {
        Ok(self.api.get(&self.secret(key))?.as_ref().and_then(decode))
    }

    pub(crate) fn set(&self, key: &ObjectKey, inventory: &Inventory) -> Result<()> {
        let Reference { namespace, name, .. } = self.secret(key);
        let labels = json!({INVENTORY: "true", INSTALLATION: self.settings.name});
        let metadata = json!({"namespace": namespace, "name": name, "labels": labels, "annotations": {INVENTORY: key.to_string()}});
        let data = json!({"inventory": STANDARD.encode(json!(inventory).to_string())});
        let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": data});
        self.api.apply(&secret, Manager::FORESAIL.name).map(drop)
    }

    pub(crate) fn delete(&self, key: &ObjectKey) -> Result<()> {
        self.api.delete(&self.secret(key), None, "Background")
    }

    fn secret(&self, key: &ObjectKey) -> Reference {
        let name = format!("foresail.inventory.{}", digest(&format!("{} {key}", self.installation)));
        Reference::new("v1", "Secret", self.settings.namespace(self.api), &name)
    }
}

fn decode(secret: &Value) -> Option<Inventory> {
    serde_json::from_slice(&STANDARD.decode(text(&secret["data"]["inventory"])).ok()?).ok()
}

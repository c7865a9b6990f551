//! The record of what a Kustomization has applied. It is a Secret, since its digests cover secret data.

use std::collections::BTreeMap;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use foresail_engine::{Kind, ObjectId, ObjectKey};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::api::{Api, Reference};
use crate::error::Result;
use crate::json::text;
use crate::objects::Manager;
use crate::settings::INSTALLATION;
use crate::{Settings, digest};

const INVENTORY: &str = "foresail/inventory";

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Inventory {
    pub installation: String,
    /// The Kustomization or the `ResourceSet`.
    pub kind: String,
    pub namespace: String,
    pub name: String,
    pub owners: Vec<String>,
    /// Whether it was suspended, or doesn't prune.
    pub is_kept: bool,
    pub service_account: Option<String>,
    /// What it applies and, until that is pruned, what it no longer does.
    pub objects: Vec<Entry>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Entry {
    #[serde(flatten)]
    pub reference: Reference,
    /// Of the object as it was last applied; empty while that is under way.
    pub digest: String,
    pub has_secrets: bool,
}

impl Inventory {
    pub(crate) fn key(&self) -> Option<ObjectKey> {
        Some(ObjectKey::new(Kind::named(&self.kind)?, ObjectId::new(&self.namespace, &self.name)))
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

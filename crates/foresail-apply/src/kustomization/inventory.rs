//! The record of what a Kustomization has applied. It is a Secret, since its digests cover secret data, and lies beside
//! the ledger, so that it has the same authority.

use std::collections::{BTreeMap, HashMap};
use std::sync::OnceLock;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use foresail_flux::ObjectKey;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::api::{Api, Identity, Reference};
use crate::digest::digest;
use crate::error::{Error, Result};
use crate::installation::{INSTALLATION, Installation};
use crate::json::text;
use crate::lineage::Link;
use crate::objects::Manager;
use crate::settings::Settings;

const INVENTORY: &str = "foresail/inventory";

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Inventory {
    pub installation: Installation,
    /// The Kustomization or the `ResourceSet`, what applied that, and so on.
    pub owners: Vec<Link>,
    pub service_account: Option<String>,
    /// What it applies and, until that is pruned, what it no longer does.
    pub objects: Vec<InventoryEntry>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct InventoryEntry {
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
    #[serde(rename = "goneAmong", skip_serializing_if = "Option::is_none")]
    pub total_when_removed: Option<usize>,
}

impl Default for InventoryEntry {
    fn default() -> Self {
        Self {
            reference: Reference::default(),
            digest: String::new(),
            has_secrets: true,
            secret_names: Vec::new(),
            is_kept: false,
            total_when_removed: None,
        }
    }
}

impl Inventory {
    fn key(&self) -> Option<ObjectKey> {
        self.owners.first()?.key()
    }

    pub(crate) fn prunes(&self) -> bool {
        self.owners.first().is_some_and(|own| own.prunes)
    }
}

/// One installation's inventories. They are the run's own, so no account is impersonated for them.
pub(crate) struct Inventories<'a> {
    api: &'a Api,
    pub(super) settings: &'a Settings,
    pub(super) installation: &'a Installation,
    of_others: OnceLock<Result<HashMap<Identity, Installation>>>,
}

impl<'a> Inventories<'a> {
    pub(crate) fn new(api: &'a Api, settings: &'a Settings, installation: &'a Installation) -> Self {
        Self { api, settings, installation, of_others: OnceLock::new() }
    }

    pub(crate) fn all(&self) -> Result<BTreeMap<ObjectKey, Inventory>> {
        let secrets = Reference::new("v1", "Secret", self.settings.namespace(self.api), "");
        let secrets = self.api.list(&secrets, &format!("{INVENTORY},{INSTALLATION}={}", self.settings.name))?;
        let own = |secret: &Value| {
            let inventory = decode(secret).filter(|inventory| inventory.installation == *self.installation)?;
            // A copy under another name would never be updated, and would outlive what it lists.
            let key = inventory.key().filter(|key| self.secret(key).name == text(&secret["metadata"]["name"]))?;
            Some((key, inventory))
        };
        Ok(secrets.iter().filter_map(own).collect())
    }

    /// The objects that other installations say they have applied, as far as the run's account may see.
    pub(super) fn of_others(&self) -> Result<&HashMap<Identity, Installation>> {
        let list = |namespace| self.api.list(&Reference::new("v1", "Secret", namespace, ""), INVENTORY);
        let read = || {
            let secrets = match list("") {
                Err(error) if error.code() == Some(403) => list(self.settings.namespace(self.api)),
                secrets => secrets,
            };
            let mut makers = HashMap::new();
            for Inventory { installation, objects, .. } in secrets?.iter().filter_map(decode) {
                if installation != *self.installation {
                    makers.extend(objects.iter().map(|entry| (entry.reference.identity(), installation.clone())));
                }
            }
            Ok(makers)
        };
        self.of_others.get_or_init(read).as_ref().map_err(Error::clone)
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
        let name = format!("foresail.inventory.{}", digest(&format!("{} {key}", self.installation.as_str())));
        Reference::new("v1", "Secret", self.settings.namespace(self.api), &name)
    }
}

fn decode(secret: &Value) -> Option<Inventory> {
    serde_json::from_slice(&STANDARD.decode(text(&secret["data"]["inventory"])).ok()?).ok()
}

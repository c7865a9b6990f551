//! The ledger's two small documents: a result that needs attention, and a suspension.

use foresail_flux::{Kind, ObjectKey};
use foresail_kube::ObjectId;
use serde::{Deserialize, Serialize};

use crate::installation::Installation;
use crate::ledger::{self, Document};
use crate::outcome::{Effect, Outcome};

const MAX_MESSAGE: usize = 4000;

/// A release or a Kustomization that is failed, blocked, skipped or drifted. It is deleted when that is over.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Condition {
    pub installation: Installation,
    pub kind: String,
    pub namespace: String,
    pub name: String,
    pub result: Effect,
    pub message: String,
    pub revision: Option<u32>,
    /// When it first had this result.
    pub since: String,
    /// Its name or namespace, if that was made from a secret.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub secret_names: Vec<String>,
}

impl Condition {
    /// What the ledger is to hold after `outcome`, whose key is `shown` so.
    pub(crate) fn after(
        installation: &Installation,
        earlier: Option<&Self>,
        outcome: &Outcome,
        shown: &ObjectKey,
    ) -> Option<Self> {
        if !matches!(outcome.effect, Effect::Failed | Effect::Blocked | Effect::Skipped | Effect::Drifted) {
            return None;
        }
        let alike = earlier.filter(|earlier| earlier.result == outcome.effect);
        if alike.is_some() && outcome.already_reported {
            return alike.cloned();
        }
        let id = &outcome.key.id;
        let names = [(&id.namespace, &shown.id.namespace), (&id.name, &shown.id.name)];
        Some(Self {
            secret_names: names
                .iter()
                .filter(|(real, shown)| real != shown)
                .map(|(real, _)| real.to_string())
                .collect(),
            installation: installation.clone(),
            kind: outcome.key.kind.to_string(),
            namespace: outcome.key.id.namespace.to_string(),
            name: outcome.key.id.name.to_string(),
            result: outcome.effect,
            message: shortened(&outcome.message).to_owned(),
            revision: outcome.revision,
            since: alike.map_or_else(ledger::now, |alike| alike.since.clone()),
        })
    }

    pub(crate) fn key(&self) -> Option<ObjectKey> {
        Some(ObjectKey::new(Kind::named(&self.kind)?, ObjectId::new(&self.namespace, &self.name)))
    }
}

impl Document for Condition {
    const KIND: &'static str = "condition";

    fn subject(&self) -> String {
        format!("{} {} {}/{}", self.installation.as_str(), self.kind, self.namespace, self.name)
    }
}

/// A HelmRelease that `foresail suspend` holds. No run writes these, so none can undo one.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Suspension {
    pub installation: Installation,
    pub namespace: String,
    pub name: String,
    pub since: String,
}

impl Suspension {
    pub(crate) const REASON: &str = "it is suspended until `foresail resume`";

    pub(crate) fn id(&self) -> ObjectId {
        ObjectId::new(&self.namespace, &self.name)
    }
}

impl Document for Suspension {
    const KIND: &'static str = "suspension";

    fn subject(&self) -> String {
        format!("{} {}", self.installation.as_str(), self.id())
    }
}

/// As much of a message as the ledger keeps.
pub(crate) fn shortened(message: &str) -> &str {
    &message[..message.floor_char_boundary(MAX_MESSAGE)]
}

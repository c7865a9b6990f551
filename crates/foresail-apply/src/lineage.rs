//! What applied something, as it is stored: by the time that matters, git may have none of it.

use foresail_flux::{Kind, ObjectKey};
use foresail_kube::ObjectId;
use serde::{Deserialize, Serialize};

/// A Kustomization, a `ResourceSet`, or a HelmRelease whose chart holds Flux objects. The default deletes nothing.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Link {
    pub kind: String,
    pub namespace: String,
    pub name: String,
    /// Whether it deletes what it no longer holds.
    pub prunes: bool,
    /// Whether what it holds is deleted with it.
    pub cascades: bool,
    /// Whether it asks its own owner to keep it.
    pub is_marked: bool,
    /// Its annotation `foresail/allow-data-loss`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allow_data_loss: Option<String>,
}

impl Link {
    pub(crate) fn key(&self) -> Option<ObjectKey> {
        Some(ObjectKey::new(Kind::named(&self.kind)?, ObjectId::new(&self.namespace, &self.name)))
    }
}

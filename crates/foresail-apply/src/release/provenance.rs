//! What git said of a release, kept for the time when git no longer has it.

use foresail_flux::{Kind, ObjectKey};
use foresail_kube::ObjectId;
use serde::{Deserialize, Serialize};

use super::policy::Removal;
use crate::installation::Installation;
use crate::lineage::Link;

/// The ledger's is acted on. The copy in a revision's stamp only tells other installations whose the release is.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Provenance {
    pub installation: Installation,
    /// The HelmRelease.
    pub namespace: String,
    pub name: String,
    pub target_namespace: String,
    /// What applied the HelmRelease, and what applied that.
    pub owners: Vec<Link>,
    /// Whether it was suspended or marked to be kept, or its owners have orphaned it.
    pub is_kept: bool,
    /// Its own annotation `foresail/allow-data-loss`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allow_data_loss: Option<String>,
    pub service_account: Option<String>,
    pub removal: Removal,
    /// The release's name and namespaces, as far as they were made from secrets.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub secret_names: Vec<String>,
    /// How many releases there were when it left git, if more than the limit left.
    #[serde(rename = "goneAmong", skip_serializing_if = "Option::is_none")]
    pub total_when_removed: Option<usize>,
}

impl Provenance {
    pub(crate) fn key(&self) -> ObjectKey {
        ObjectKey::new(Kind::HelmRelease, ObjectId::new(&self.namespace, &self.name))
    }
}

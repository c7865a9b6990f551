//! A release in the cluster, whether git still has it or not.

use foresail_flux::ObjectKey;
use serde_json::Value;

use super::manifest::Manifest;
use super::ownership::Owner;
use super::record::Record;
use super::storage::Storage;
use crate::error::Result;
use crate::leave::Leave;

/// What git says of objects that change their owner.
pub(crate) trait Handovers: Sync {
    /// A Kustomization that holds `live`, or a release that is about to, other than `leaving`.
    fn next_owner(&self, live: &Value, leaving: &ObjectKey) -> Option<&ObjectKey>;

    /// Whether the release that has `live` is due for a revision without it.
    fn is_given_up(&self, live: &Value) -> bool;
}

/// All of this comes from git or from the ledger.
pub(crate) struct Release<'a> {
    /// Its HelmRelease.
    pub key: &'a ObjectKey,
    /// With the release's own account.
    pub storage: Storage<'a>,
    pub mark: Owner,
    pub leave: Leave,
    pub handovers: &'a dyn Handovers,
}

impl Release<'_> {
    pub(super) fn manifest_of(&self, record: &Record) -> Result<Manifest> {
        Manifest::stored(self.storage.api, self.mark.clone(), record)
    }
}

//! Which releases and Kustomizations a call works on.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use foresail_engine::{ClusterGraph, Shard};
use foresail_kube::ObjectId;

use crate::Result;
use crate::error::Error;
use crate::pattern::Pattern;

pub(crate) struct Selection {
    only: Vec<Pattern>,
    shard: Option<Shard>,
    /// Each id that there is, with the form in which it may be suggested.
    seen: Mutex<BTreeMap<ObjectId, ObjectId>>,
}

impl Selection {
    pub(crate) fn new(only: Vec<Pattern>, shard: Option<Shard>) -> Self {
        Self { only, shard, seen: Mutex::default() }
    }

    pub(crate) fn wants(&self, id: &ObjectId) -> bool {
        self.names(id) && self.shard.is_none_or(|shard| shard.holds(id))
    }

    /// Whether any shard wants it.
    pub(crate) fn names(&self, id: &ObjectId) -> bool {
        self.only.is_empty() || self.only.iter().any(|pattern| pattern.matches(id))
    }

    pub(crate) fn note(&self, cluster: &ClusterGraph) {
        if !self.only.is_empty() {
            let ids = cluster
                .kustomizations()
                .map(|built| built.key.id.clone())
                .chain(cluster.planned().map(|release| release.id));
            self.seen
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .extend(ids.map(|id| (id.clone(), cluster.gate().id(&id).into_inner())));
        }
    }

    /// A typo in a name must not pass for a clean result.
    pub(crate) fn check_matched(&self) -> Result<()> {
        self.check_among(&self.seen.lock().unwrap_or_else(PoisonError::into_inner))
    }

    pub(crate) fn check_among(&self, known: &BTreeMap<ObjectId, ObjectId>) -> Result<()> {
        let Some(pattern) = self.only.iter().find(|pattern| !known.keys().any(|id| pattern.matches(id))) else {
            return Ok(());
        };
        Err(Error::NoMatch { pattern: pattern.clone(), meant: pattern.nearest(&known.values().cloned().collect()) })
    }
}

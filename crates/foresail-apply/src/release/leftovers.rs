//! The objects that a release has no more use for.

use std::collections::HashSet;

use serde_json::Value;

use super::history::History;
use super::manifest::Manifest;
use super::ownership::{disown, is_kept};
use super::storage::Storage;
use crate::ObjectChange;
use crate::api::{Api, Reference};
use crate::error::Result;
use crate::objects::{self, Object};

/// Whether git gives an object of the cluster to another release, or to a Kustomization.
pub(crate) type IsWantedElsewhere<'a> = &'a dyn Fn(&Value) -> bool;

/// As they are in the cluster, last first.
pub(crate) struct Leftovers {
    pub doomed: Vec<Value>,
    /// These are given up, for their next owner to adopt.
    pub moving: Vec<Value>,
}

impl Leftovers {
    /// What the revisions in effect have put in the cluster, less `wanted` and what is to be kept.
    pub(crate) fn find(
        storage: &Storage,
        history: &History,
        wanted: &[Object],
        is_wanted_elsewhere: IsWantedElsewhere,
    ) -> Result<Self> {
        let mut seen: HashSet<_> = wanted.iter().map(|object| object.reference.identity()).collect();
        let mut all = Vec::new();
        for revision in history.in_effect().collect::<Vec<_>>().into_iter().rev() {
            let Manifest { owner, objects, .. } = Manifest::stored(storage.api, &storage.read(revision.number)?)?;
            for object in objects.iter().rev() {
                if seen.insert(object.reference.identity()) && !is_kept(&object.body) {
                    all.extend(object.live(storage.api)?.filter(|live| owner.may_delete(live)));
                }
            }
        }
        let (moving, doomed) = all.into_iter().partition(is_wanted_elsewhere);
        Ok(Self { doomed, moving })
    }

    /// One object can go by two names, as when its kind has moved to another group.
    pub(super) fn spare(&mut self, applied: &[Value]) {
        let is_other = |live: &Value| applied.iter().all(|object| object["metadata"]["uid"] != live["metadata"]["uid"]);
        self.doomed.retain(is_other);
        self.moving.retain(is_other);
    }

    /// Returns those that are being deleted.
    pub(super) fn remove(&self, api: &Api, propagation: &str) -> Result<Vec<Reference>> {
        self.moving.iter().try_for_each(|live| disown(api, live))?;
        self.doomed.iter().try_for_each(|live| objects::delete(api, live, propagation))?;
        Ok(self.doomed.iter().map(Reference::of).collect())
    }

    /// What a dry run shows.
    pub(super) fn changes(&self, api: &Api, had_secrets: bool) -> Vec<ObjectChange> {
        self.doomed.iter().map(|live| ObjectChange::deletion(api, live, had_secrets)).collect()
    }
}

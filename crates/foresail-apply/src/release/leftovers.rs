//! The objects that a release has no more use for.

use std::collections::HashSet;

use serde_json::Value;

use super::handle::Release;
use super::history::History;
use super::ownership::{disown, is_kept};
use crate::api::Api;
use crate::error::Result;
use crate::objects::difference::ObjectChange;
use crate::objects::{self, Object};

/// What the revisions in effect have put in the cluster, last first, less `wanted` and what is to be kept. The records
/// only say where to look: an object counts if it bears the release's mark.
pub(crate) fn marked_objects(release: &Release, history: &History, wanted: &[Object]) -> Result<Vec<Value>> {
    let mut seen: HashSet<_> = wanted.iter().map(|object| object.reference.identity()).collect();
    let mut found = Vec::new();
    for revision in history.in_effect().rev() {
        for object in release.manifest_of(&release.storage.read(revision.number)?)?.objects.iter().rev() {
            if seen.insert(object.reference.identity()) && !is_kept(&object.body) {
                found.extend(object.live(release.storage.api)?.filter(|live| release.mark.may_delete(live)));
            }
        }
    }
    Ok(found)
}

/// As they are in the cluster, last first.
#[derive(Default)]
pub(super) struct Leftovers {
    pub to_delete: Vec<Value>,
    /// These are given up, for their next owner to adopt.
    pub moving: Vec<Value>,
    /// These hold data, and there is no leave to delete them.
    pub data: Vec<Value>,
}

impl Leftovers {
    /// Sorts the [`marked_objects`].
    pub(super) fn find(release: &Release, history: &History, wanted: &[Object]) -> Result<Self> {
        let mut found = Self::default();
        for live in marked_objects(release, history, wanted)? {
            if release.handovers.next_owner(&live, release.key).is_some() {
                found.moving.push(live);
            } else if release.leave.covers(&live) {
                found.to_delete.push(live);
            } else {
                found.data.push(live);
            }
        }
        Ok(found)
    }

    /// One object can go by two names, as when its kind has moved to another group.
    pub(super) fn spare(&mut self, applied: &[Value]) {
        let is_other = |live: &Value| applied.iter().all(|object| object["metadata"]["uid"] != live["metadata"]["uid"]);
        self.to_delete.retain(is_other);
        self.moving.retain(is_other);
    }

    pub(super) fn remove(&self, api: &Api, propagation: &str) -> Result<()> {
        self.moving.iter().try_for_each(|live| disown(api, live))?;
        self.to_delete.iter().try_for_each(|live| objects::delete(api, live, propagation))
    }

    /// What a dry run shows: all that git lets go.
    pub(super) fn changes(&self, api: &Api, had_secrets: bool) -> Vec<ObjectChange> {
        let all = self.to_delete.iter().chain(&self.data);
        all.map(|live| ObjectChange::deletion(api, live, had_secrets)).collect()
    }
}

//! Data goes only by leave. Whatever deletes an object that a chart or a Kustomization gave asks here first.

use foresail_flux::{DataLossLeave, ObjectKey};
use foresail_kube::ResourceId;
use foresail_kube::data::Holders;
use serde_json::Value;

use crate::api::Reference;
use crate::error::{Error, Result};

/// What may be deleted on behalf of one release or Kustomization.
#[derive(Debug, Clone)]
pub(crate) struct Leave {
    pub allowed: DataLossLeave,
    pub holders: Holders,
    /// Where more can be given: the owner itself, or the nearest above it that git still has.
    pub annotate_at: Option<ObjectKey>,
}

impl Leave {
    /// Whether `live` may be deleted, as far as data goes.
    pub(crate) fn covers(&self, live: &Value) -> bool {
        !self.is_needed_for(live) || self.allowed.allows(&id_of(live))
    }

    /// Whether `object` holds data.
    pub(crate) fn is_needed_for(&self, object: &Value) -> bool {
        self.holders.of_json(object).is_some()
    }

    /// Fails unless it covers all of `deleted`, with the annotation that would.
    pub(crate) fn require<'v>(&self, deleted: impl IntoIterator<Item = &'v Value>) -> Result<()> {
        self.require_all(deleted, &[])
    }

    /// The same, and for StatefulSets that lose claims by being [scaled down](crate::objects::scaled_down).
    pub(crate) fn require_all<'v>(
        &self,
        deleted: impl IntoIterator<Item = &'v Value>,
        scaled_down: &[Value],
    ) -> Result<()> {
        let mut holders: Vec<ResourceId> = deleted.into_iter().filter(|live| !self.covers(live)).map(id_of).collect();
        let mut names: Vec<String> = holders.iter().map(ToString::to_string).collect();
        for set in scaled_down.iter().map(id_of).filter(|set| !self.allowed.allows(set)) {
            names.push(format!("the replicas that {set} gives up"));
            holders.push(set);
        }
        if holders.is_empty() {
            return Ok(());
        }
        let annotation = DataLossLeave::annotation_for(&holders);
        let advice = match &self.annotate_at {
            Some(owner) => format!("annotate {owner} `{annotation}`, or pass `--allow-data-loss`"),
            None => format!("pass `--allow-data-loss`, or first merge an owner with the annotation `{annotation}`"),
        };
        Err(Error::Blocked(format!("data would be lost with {}; to allow that, {advice}", names.join(", "))))
    }
}

fn id_of(object: &Value) -> ResourceId {
    Reference::of(object).id()
}

//! Finding the objects that charts hold and that the walk needs.

use std::collections::BTreeSet;

use foresail_flux::{Kind, ObjectKey};
use foresail_kube::ObjectId;

use super::Walker;
use crate::batch::{self, Objects, Rendered};
use crate::graph::ReleaseEntry;
use crate::release::{Plan, RenderMode};
use crate::stop::{MissingObject, Stop};

impl Walker<'_> {
    /// Whether any chart turned out to hold such an object.
    pub(super) fn look_into_charts(&mut self, missing: &BTreeSet<MissingObject>) -> bool {
        if self.graph.looks_into_remote_charts {
            self.read_remote_charts();
        }
        // Any chart may make a ConfigMap or a Secret. A real cluster has those, with the random values that it got.
        let lacking: BTreeSet<ObjectKey> = missing
            .iter()
            .chain(self.graph.index.given_up())
            .filter(|_| !self.is_live())
            .map(|object| object.key.clone())
            .collect();
        let environment = &self.graph.inputs.environment;
        let promising = self.releases_where(|plan, entry| {
            let is_promising =
                || !lacking.is_empty() || entry.mentions().flux_api || environment.has_held_flux_objects(&plan.id);
            entry.summary.is_none() && plan.has_chart() && is_promising()
        });
        if !promising.is_empty() {
            let summaries = batch::summarize(self.graph, &promising);
            self.graph.note_summaries(summaries);
        }

        let useful = self.releases_where(|_, entry| {
            let summary = entry.summary.as_ref().filter(|_| !entry.is_indexed);
            summary.is_some_and(|summary| {
                summary.has_flux_objects()
                    || (!lacking.is_empty() && summary.data_keys().any(|key| lacking.contains(&key)))
            })
        });
        if useful.is_empty() {
            return false;
        }
        for Rendered { id, objects, .. } in batch::render(self.graph, &useful, RenderMode::Probe, &drop).rendered {
            let (Objects::Whole(mut objects) | Objects::Names(mut objects)) = objects;
            if self.is_live() {
                objects.retain(|object| Kind::of(object).is_some_and(Kind::is_flux));
            }
            self.register_rendered(&id, Objects::Whole(objects));
        }
        true
    }

    fn releases_where(&self, test: impl Fn(&Plan, &ReleaseEntry) -> bool) -> BTreeSet<ObjectId> {
        let planned = self.graph.releases.values().filter_map(|entry| Some((entry.plan.as_ref()?, entry)));
        planned.filter(|(plan, entry)| test(plan, entry)).map(|(plan, _)| plan.id.clone()).collect()
    }

    fn read_remote_charts(&mut self) {
        let unread = self.releases_where(|plan, entry| plan.has_unread_files() && entry.remote_mentions.is_none());
        let scope = self.graph.scope();
        let plans: Vec<&Plan> = unread.iter().filter_map(|id| self.graph.plan(id)).collect();
        let found = scope.engine.run_all(&plans, |plan| plan.mentions_anywhere(scope));
        for (id, found) in unread.iter().zip(found) {
            if let Some(entry) = self.graph.releases.get_mut(id) {
                entry.remote_mentions = Some(found.map_err(Stop::into_diagnostic));
            }
        }
    }
}

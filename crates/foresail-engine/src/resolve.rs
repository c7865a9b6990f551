//! Rendering the releases of a graph, which grows by the Flux objects that their charts hold.

use std::collections::{BTreeMap, BTreeSet};

use foresail_kube::ObjectId;

use crate::Release;
use crate::batch::{self, Rendered};
use crate::graph::ClusterGraph;
use crate::release::{Plan, RenderMode};
use crate::walk::Walker;

impl ClusterGraph {
    /// Renders the releases that are `wanted` and have not been resolved before, also those that charts turn out to
    /// hold. Each is passed to `finish` on the thread that rendered it, and the results are sorted by release.
    pub fn resolve<T: Send + 'static>(
        &mut self,
        wanted: impl Fn(&ObjectId) -> bool,
        finish: impl Fn(Release) -> T + Sync,
    ) -> Vec<T> {
        let mut results = BTreeMap::new();
        loop {
            let ids: BTreeSet<ObjectId> = self.unresolved().filter(|id| wanted(id)).cloned().collect();
            if ids.is_empty() {
                return results.into_values().collect();
            }
            results.extend(self.render(&ids, &finish));
        }
    }

    /// Starts downloading the charts of the `wanted` releases, for a caller that will resolve them a few at a time.
    pub fn prefetch(&self, wanted: impl Fn(&ObjectId) -> bool) {
        for request in self.plans().filter(|plan| wanted(&plan.id)).filter_map(Plan::download) {
            self.inputs.engine.downloads.prefetch(request);
        }
    }

    /// The releases that [`ClusterGraph::resolve`] has not handed out yet, sorted.
    pub fn unresolved(&self) -> impl Iterator<Item = &ObjectId> {
        self.releases.iter().filter(|(_, entry)| !entry.is_resolved && entry.plan.is_some()).map(|(id, _)| id)
    }

    /// Renders those of `ids` that it has, and grows by what they hold.
    pub(crate) fn render<T: Send + 'static>(
        &mut self,
        ids: &BTreeSet<ObjectId>,
        finish: &(impl Fn(Release) -> T + Sync),
    ) -> BTreeMap<ObjectId, T> {
        let ids: BTreeSet<ObjectId> = ids.iter().filter(|id| self.plan(id).is_some()).cloned().collect();
        let mut results = BTreeMap::new();
        if ids.is_empty() {
            return results;
        }
        let batch = batch::render(self, &ids, RenderMode::Preview, finish);
        self.note_summaries(batch.summaries);
        self.releases.iter_mut().filter(|(id, _)| ids.contains(id)).for_each(|(_, entry)| entry.is_resolved = true);
        let mut walker = Walker::new(self);
        for Rendered { id, objects, result } in batch.rendered {
            walker.register_rendered(&id, objects);
            results.insert(id, result);
        }
        walker.complete();
        results
    }

    /// Gives each of `ids` a summary that holds for the cluster as it now is, and grows by what they hold.
    pub(crate) fn summarize(&mut self, ids: &BTreeSet<ObjectId>) {
        if !ids.is_empty() {
            self.note_summaries(batch::summarize(self, ids));
            Walker::new(self).complete();
        }
    }

    /// The same, for those of `ids` that have none.
    pub(crate) fn summarize_lacking(&mut self, ids: &BTreeSet<ObjectId>) {
        self.summarize(&ids.iter().filter(|id| self.summary(id).is_none()).cloned().collect());
    }

    /// Looks for Flux objects in the charts that must be downloaded, too.
    pub(crate) fn look_into_remote_charts(&mut self) {
        self.looks_into_remote_charts = true;
        Walker::new(self).complete();
    }
}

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
            let mut summaries = Vec::new();
            for Rendered { id, mut summary, result } in batch::render(self, &ids, RenderMode::Preview, &finish) {
                let Some(entry) = self.releases.get_mut(&id) else { continue };
                entry.provides = Some(summary.provides.clone());
                if let Some(result) = result {
                    entry.is_resolved = true;
                    entry.claims = std::mem::take(&mut summary.claims);
                    results.insert(id.clone(), result);
                    summaries.push((id, summary));
                }
            }
            let mut walker = Walker::new(self);
            summaries.iter().for_each(|(id, summary)| walker.register_rendered(id, summary));
            walker.complete();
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
}

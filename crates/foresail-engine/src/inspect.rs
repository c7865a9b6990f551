//! Looking into releases short of rendering them: their effective values, and their form for stock Flux.

use std::collections::BTreeMap;

use foresail_flux::{Kind, Mark, ObjectKey};
use foresail_kube::ObjectId;
use foresail_yaml::Node;

use crate::graph::{ClusterGraph, no_such_release, release_key};
use crate::release::{ClusterApis, Plan, Typed};
use crate::scope::Scope;
use crate::stop::Step;
use crate::{Diagnostic, Export, kustomization};

impl ClusterGraph {
    /// The values that the templates of release `id` see: with the chart's defaults, expanded and mapped.
    pub fn effective_values(&self, id: &ObjectId) -> Result<Node, Box<Diagnostic>> {
        let mut values = inspect(self, id, Plan::effective_values)?;
        self.gate.settle_masks(&mut values);
        Ok(values)
    }

    /// For each of `ids`, the chart and the HelmRelease with which Flux's own controllers give the same resources.
    pub fn export(&self, ids: &[ObjectId]) -> Vec<Result<Export, Box<Diagnostic>>> {
        let mut by_owner = BTreeMap::new();
        let export = |id: &ObjectId| {
            let owner = &self.releases.get(id).ok_or_else(|| no_such_release(id))?.owner;
            let written = by_owner.entry(owner).or_insert_with(|| before_substitution(self, owner)).get(id);
            let is_substituted = written.is_some_and(|written| !Mark::SubstituteDisabled.is_on(written));
            let variables = self.kustomizations.get(owner).and_then(|entry| entry.variables.as_deref());
            inspect(self, id, |plan, scope, apis| {
                let object = written.unwrap_or(&plan.written);
                plan.export(scope, apis, Typed { object, variables: variables.filter(|_| is_substituted) })
            })
        };
        ids.iter().map(export).collect()
    }
}

fn inspect<T: Send + 'static>(
    graph: &ClusterGraph,
    id: &ObjectId,
    work: impl Fn(&Plan, Scope, &ClusterApis) -> Step<T> + Sync,
) -> Result<T, Box<Diagnostic>> {
    let scope = graph.scope();
    let plan = graph.plan(id).ok_or_else(|| no_such_release(id))?;
    let provided = || graph.waits_for(id).filter_map(|other| Some(&graph.summary(other)?.provides));
    let run = || work(plan, scope, &ClusterApis::new(scope.settings.kube_version(), &graph.apis, provided())?);
    scope.engine.run(run).map_err(|stop| graph.add_context(stop.into_diagnostic(), &release_key(id)).into())
}

/// The HelmReleases that a Kustomization builds, as they are typed, by the names that they get in the end.
fn before_substitution(graph: &ClusterGraph, owner: &ObjectKey) -> BTreeMap<ObjectId, Node> {
    let Some(entry) = graph.kustomizations.get(owner).filter(|_| owner.kind == Kind::Kustomization) else {
        return BTreeMap::new();
    };
    let scope = graph.scope();
    let written = scope.engine.run(|| kustomization::before_substitution(scope, &entry.object, entry.unlisted));
    let applied = entry.built.iter().flat_map(|built| &built.resources);
    let pairs = applied.zip(written.unwrap_or_default());
    let releases = pairs.filter(|(applied, _)| Kind::of(applied) == Some(Kind::HelmRelease));
    releases.map(|(applied, written)| (ObjectId::of(applied), written)).collect()
}

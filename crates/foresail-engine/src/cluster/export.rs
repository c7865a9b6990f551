//! Exporting releases, each from its HelmRelease as that was before Flux's substitution.

use std::collections::BTreeMap;

use foresail_flux::Mark;
use foresail_yaml::Node;

use super::Cluster;
use crate::release::Typed;
use crate::{Diagnostic, Export, Kind, ObjectId, ObjectKey, kustomization};

impl Cluster<'_> {
    /// For each of `ids`, the chart and the HelmRelease with which Flux's own controllers give the same resources.
    pub fn export(&self, ids: &[ObjectId]) -> Vec<Result<Export, Box<Diagnostic>>> {
        let mut by_owner = BTreeMap::new();
        let export = |id: &ObjectId| {
            let owner = self.releases.get(id).map(|entry| &entry.owner);
            let written = owner.and_then(|owner| by_owner.entry(owner).or_insert_with(|| self.as_typed(owner)).get(id));
            let variables = owner.and_then(|owner| self.appliers.get(owner)?.variables.as_deref());
            self.inspect(id, |plan, scope, served| {
                let is_substituted = written.is_some_and(|written| !Mark::SubstituteDisabled.is_on(written));
                let typed =
                    Typed { object: written.unwrap_or(&plan.object), variables: variables.filter(|_| is_substituted) };
                plan.export(scope, served, typed)
            })
        };
        ids.iter().map(export).collect()
    }

    /// The HelmReleases that a Kustomization builds, by the names that they get in the end.
    fn as_typed(&self, owner: &ObjectKey) -> BTreeMap<ObjectId, Node> {
        let Some(applier) = self.appliers.get(owner).filter(|_| owner.kind == Kind::Kustomization) else {
            return BTreeMap::new();
        };
        let build = |(): &()| kustomization::before_substitution(self.scope(), &applier.object, applier.unlisted);
        let written = self.engine.run_all(&[()], build).into_iter().flatten().flatten();
        let applied = applier.built.iter().flat_map(|built| &built.resources);
        let releases = applied.zip(written).filter(|(applied, _)| Kind::of(applied) == Some(Kind::HelmRelease));
        releases.map(|(applied, written)| (ObjectId::of(applied), written)).collect()
    }
}

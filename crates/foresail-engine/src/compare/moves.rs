//! The objects that come to an owner, or go from it, and so may have moved between owners.

use std::collections::{BTreeMap, BTreeSet};

use foresail_flux::{Kind, ObjectKey};
use foresail_kube::{ObjectId, ResourceId};
use foresail_yaml::Node;

use super::pair::Pair;
use crate::graph::{ClusterGraph, release_key};
use crate::{Kustomization, Release};

type Releases = BTreeMap<ObjectId, Pair<Release>>;

/// Whether a wanted owner comes, goes, or gains or loses an object, or is itself applied by a chart.
pub(super) fn may_involve_others(
    graphs: &Pair<ClusterGraph>,
    releases: &Releases,
    wanted: &dyn Fn(&ObjectId) -> bool,
) -> bool {
    let is_from_chart =
        |key: &ObjectKey| graphs.sides().any(|graph| graph.owners(key).any(|owner| owner.kind == Kind::HelmRelease));
    let mut of_kustomizations = kustomizations(graphs).into_iter().filter(|(key, _)| wanted(&key.id));
    of_kustomizations.any(|(key, pair)| is_from_chart(key) || has_other_objects(&pair, |built| built.resources.iter()))
        || releases.iter().any(|(id, pair)| is_from_chart(&release_key(id)) || has_other_objects(pair, objects_of))
}

fn objects_of(release: &Release) -> impl Iterator<Item = &Node> {
    release.resources.iter().map(|resource| &resource.object)
}

fn has_other_objects<'a, T, I: Iterator<Item = &'a Node>>(pair: &'a Pair<T>, objects: impl Fn(&'a T) -> I) -> bool {
    pair.both().is_none_or(|(base, head)| objects(base).map(ResourceId::of).ne(objects(head).map(ResourceId::of)))
}

/// The objects that any Kustomization, or any of `releases`, has in the head alone.
pub(super) fn new_objects(graphs: &Pair<ClusterGraph>, releases: &Releases) -> BTreeSet<ResourceId> {
    let mut new: BTreeSet<ResourceId> = releases.values().flat_map(|pair| gained(pair, objects_of)).collect();
    new.extend(kustomizations(graphs).values().flat_map(|pair| gained(pair, |built| built.resources.iter())));
    new
}

/// The objects that an owner has in the head alone.
fn gained<'a, T, I: Iterator<Item = &'a Node>>(
    pair: &'a Pair<T>,
    objects: impl Fn(&'a T) -> I,
) -> BTreeSet<ResourceId> {
    if pair.both().is_some_and(|(base, head)| objects(base).eq(objects(head))) {
        return BTreeSet::new();
    }
    let ids = |side: &'a Option<T>| side.iter().flat_map(&objects).map(ResourceId::of).collect::<BTreeSet<_>>();
    &ids(&pair.head) - &ids(&pair.base)
}

pub(super) fn kustomizations(graphs: &Pair<ClusterGraph>) -> BTreeMap<&ObjectKey, Pair<&Kustomization>> {
    let mut pairs = BTreeMap::new();
    for built in graphs.base.iter().flat_map(ClusterGraph::kustomizations) {
        pairs.entry(&built.key).or_insert(Pair::EMPTY).base = Some(built);
    }
    for built in graphs.head.iter().flat_map(ClusterGraph::kustomizations) {
        pairs.entry(&built.key).or_insert(Pair::EMPTY).head = Some(built);
    }
    pairs
}

//! `dependsOn`: who waits for whom.

use std::collections::{BTreeMap, BTreeSet};

use foresail_compat::nearest;
use foresail_flux::{Dependency, Kind, Object, ObjectKey};
use foresail_kube::ObjectId;

use super::{ClusterGraph, release_key};
use crate::{Code, Diagnostic, Status};

impl ClusterGraph {
    fn keys(&self) -> impl Iterator<Item = ObjectKey> {
        self.kustomizations.keys().cloned().chain(self.releases.keys().map(release_key))
    }

    /// A `ResourceSet` can wait for objects that are made outside git, so those count only if the walk has them.
    fn dependencies(&self, key: &ObjectKey) -> Vec<Dependency<'_>> {
        let mut all = self.object(key).map(|object| Object(object).depends_on()).unwrap_or_default();
        all.retain(|dependency| key.kind != Kind::ResourceSet || self.object(&dependency.key).is_some());
        all
    }

    /// Releases that wait for each other are left out of each other's sets, so that the result has no cycle.
    pub(crate) fn work_out_waits(&self) -> BTreeMap<ObjectId, BTreeSet<ObjectId>> {
        let mut children: BTreeMap<&ObjectKey, Vec<ObjectKey>> = BTreeMap::new();
        for key in self.keys() {
            if let Some(owner) = self.owner(&key) {
                children.entry(owner).or_default().push(key);
            }
        }
        let before = |key: &ObjectKey| -> Vec<ObjectKey> {
            self.lineage(key).flat_map(|member| self.dependencies(member)).map(|dependency| dependency.key).collect()
        };
        let awaited = |id: &ObjectId| {
            let mut seen = BTreeSet::new();
            let mut pending = before(&release_key(id));
            while let Some(key) = pending.pop() {
                if self.object(&key).is_some() && seen.insert(key.clone()) {
                    pending.extend(before(&key));
                    pending.extend(children.get(&key).into_iter().flatten().cloned());
                }
            }
            seen.into_iter().filter(|key| key.kind == Kind::HelmRelease).map(|key| key.id).collect::<BTreeSet<_>>()
        };
        let all: BTreeMap<&ObjectId, _> = self.releases.keys().map(|id| (id, awaited(id))).collect();
        let one_way = |(&id, awaited): (&&ObjectId, &BTreeSet<ObjectId>)| {
            (id.clone(), awaited.iter().filter(|other| !all[other].contains(id)).cloned().collect())
        };
        all.iter().filter(|(_, awaited)| !awaited.is_empty()).map(one_way).collect()
    }

    /// The Kustomizations that those above a release wait for, directly or not.
    pub(crate) fn awaited_kustomizations(&self, id: &ObjectId) -> BTreeSet<ObjectKey> {
        let mut pending: Vec<ObjectKey> = self.owners(&release_key(id)).cloned().collect();
        let mut awaited = BTreeSet::new();
        while let Some(key) = pending.pop() {
            let others = self.dependencies(&key).into_iter().map(|dependency| dependency.key);
            pending.extend(others.filter(|other| other.kind != Kind::HelmRelease && awaited.insert(other.clone())));
        }
        awaited
    }
}

pub(super) fn faults(graph: &ClusterGraph) -> Vec<Diagnostic> {
    let is_complete = graph.kustomizations().all(|kustomization| kustomization.status == Status::Rendered);
    let mut faults = Vec::new();
    for key in graph.keys() {
        for Dependency { key: other, node } in graph.dependencies(&key) {
            let fault = if graph.object(&other).is_some() {
                let Some(ring) = ring(graph, &key, &other) else { continue };
                Diagnostic::error(
                    Code::Cycle,
                    format!("`dependsOn` is a cycle, so none of these is ever applied: {ring}"),
                )
            } else if is_complete {
                let message = format!("{key} waits for {other}, which is not in this cluster");
                Diagnostic::warning(Code::DependencyMissing, message).suggesting(meant(graph, &key, &other))
            } else {
                // What was not built may well hold what seems to be missing.
                let message = format!("{key} waits for {other}, which is not in what could be built");
                Diagnostic::warning(Code::UnknownObject, message).suggesting(meant(graph, &key, &other))
            };
            faults.push(graph.add_context(fault.at(node), &key));
        }
    }
    faults
}

/// What `key` may mean by the dependency `absent`.
fn meant(graph: &ClusterGraph, key: &ObjectKey, absent: &ObjectKey) -> Option<String> {
    let others = graph.keys().filter(|known| known.kind == absent.kind && known != key);
    let others: Vec<String> = others.map(|known| known.id.to_string()).collect();
    nearest(&absent.id.to_string(), others.iter().map(String::as_str)).map(str::to_owned)
}

/// The way from `start` through `next` back to `start`, if `start` is the least member, so that it is told once.
fn ring(graph: &ClusterGraph, start: &ObjectKey, next: &ObjectKey) -> Option<String> {
    let mut came_from = BTreeMap::from([(next.clone(), start.clone())]);
    let mut pending = vec![next.clone()];
    while let Some(key) = pending.pop().filter(|_| next >= start) {
        if key == *start {
            let back = std::iter::successors(came_from.get(start), |&key| came_from.get(key).filter(|_| key != start));
            let mut ring: Vec<String> = std::iter::once(start).chain(back).map(|key| key.id.to_string()).collect();
            ring.reverse();
            return Some(ring.join(" → "));
        }
        for Dependency { key: other, .. } in graph.dependencies(&key) {
            if other >= *start && !came_from.contains_key(&other) {
                came_from.insert(other.clone(), key.clone());
                pending.push(other);
            }
        }
    }
    None
}

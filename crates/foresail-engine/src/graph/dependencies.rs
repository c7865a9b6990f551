//! `dependsOn`: who waits for whom.

use std::collections::{BTreeMap, HashMap, HashSet};

use foresail_compat::nearest;
use foresail_flux::{Dependency, Kind, Object, ObjectKey};

use super::waits::{Edges, Waits};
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

    /// Its Kustomizations and releases by number, in the order of [`Self::keys`].
    fn numbered(&self) -> Edges {
        let keys: Vec<ObjectKey> = self.keys().collect();
        let numbers: HashMap<&ObjectKey, usize> = keys.iter().zip(0..).collect();
        let number = |key: &ObjectKey| numbers.get(key).copied();
        let named = |key| self.dependencies(key).iter().filter_map(|dependency| number(&dependency.key)).collect();
        Edges {
            owner: keys.iter().map(|key| number(self.owner(key)?)).collect(),
            depends_on: keys.iter().map(named).collect(),
        }
    }

    pub(crate) fn work_out_waits(&self) -> Waits {
        Waits::new(&self.numbered(), self.releases.keys().cloned().collect())
    }

    /// For each Kustomization and release that any release waits for, how many do.
    pub(crate) fn dependents(&self) -> BTreeMap<ObjectKey, usize> {
        let edges = self.numbered();
        let first_release = self.kustomizations.len();
        let mut releases_of: BTreeMap<usize, usize> = BTreeMap::new();
        edges.owner[first_release..].iter().flatten().for_each(|&owner| *releases_of.entry(owner).or_default() += 1);
        let mut counts = vec![0; first_release];
        for (owner, releases) in releases_of {
            let mut awaited = HashSet::new();
            let mut pending: Vec<usize> = edges.lineage(owner).collect();
            while let Some(node) = pending.pop() {
                pending.extend(
                    edges.depends_on[node].iter().filter(|&&other| other < first_release && awaited.insert(other)),
                );
            }
            awaited.into_iter().for_each(|other| counts[other] += releases);
        }
        counts.extend(self.waits.dependents());
        self.keys().zip(counts).filter(|(_, count)| *count > 0).collect()
    }
}

pub(super) fn faults(graph: &ClusterGraph) -> Vec<Diagnostic> {
    let is_complete = graph.kustomizations().all(|kustomization| kustomization.status == Status::Rendered);
    let mut faults = Vec::new();
    for (key, may_be_in_cycle) in graph.keys().zip(graph.numbered().leads_to_cycle()) {
        for Dependency { key: other, node } in graph.dependencies(&key) {
            let fault = if graph.object(&other).is_some() {
                let Some(ring) = may_be_in_cycle.then(|| ring(graph, &key, &other)).flatten() else { continue };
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

//! `dependsOn`: who waits for whom.

use std::collections::{BTreeMap, BTreeSet};

use foresail_yaml::Node;

use super::Cluster;
use crate::diagnostic::nearest;
use crate::{Code, Diagnostic, Kind, ObjectId, ObjectKey, Status};

impl Cluster<'_> {
    fn object(&self, key: &ObjectKey) -> Option<&Node> {
        match key.kind {
            Kind::HelmRelease => self.releases.get(&key.id).map(|entry| &entry.object),
            _ => self.appliers.get(key).map(|applier| &applier.object),
        }
    }

    fn keys(&self) -> impl Iterator<Item = ObjectKey> {
        let releases = self.releases.keys().map(|id| ObjectKey::new(Kind::HelmRelease, id.clone()));
        self.appliers.keys().cloned().chain(releases)
    }

    /// What `key` names in `dependsOn`, with the line that does. A `ResourceSet` can name any kind; only ours count.
    fn dependencies(&self, key: &ObjectKey) -> Vec<(ObjectKey, &Node)> {
        let references = self.object(key).map_or(&[][..], |object| object["spec"]["dependsOn"].items());
        let named = |reference| match key.kind {
            Kind::ResourceSet => {
                ObjectKey::referenced(reference, &key.id.namespace).filter(|other| self.object(other).is_some())
            }
            kind => Some(ObjectKey::new(kind, ObjectId::referenced(reference, &key.id.namespace))),
        };
        references.iter().filter_map(|reference| Some((named(reference)?, reference))).collect()
    }

    /// Releases that wait for each other are left out of each other's sets, so that the result has no cycle.
    pub(super) fn work_out_waits(&self) -> BTreeMap<ObjectId, BTreeSet<ObjectId>> {
        let mut children: BTreeMap<&ObjectKey, Vec<ObjectKey>> = BTreeMap::new();
        for key in self.keys() {
            if let Some(owner) = self.owner(&key) {
                children.entry(owner).or_default().push(key);
            }
        }
        let before = |key: &ObjectKey| -> Vec<ObjectKey> {
            std::iter::once(key)
                .chain(self.owners(key))
                .flat_map(|member| self.dependencies(member))
                .map(|(other, _)| other)
                .collect()
        };
        let awaited = |id: &ObjectId| {
            let (mut seen, mut pending) = (BTreeSet::new(), before(&ObjectKey::new(Kind::HelmRelease, id.clone())));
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
        let mut pending: Vec<ObjectKey> =
            self.owners(&ObjectKey::new(Kind::HelmRelease, id.clone())).cloned().collect();
        let mut awaited = BTreeSet::new();
        while let Some(key) = pending.pop() {
            let others = self.dependencies(&key).into_iter().map(|(other, _)| other);
            pending.extend(others.filter(|other| other.kind != Kind::HelmRelease && awaited.insert(other.clone())));
        }
        awaited
    }

    pub(super) fn dependency_faults(&self) -> Vec<Diagnostic> {
        // What was not built may well hold what seems to be missing.
        let is_whole = self.kustomizations().all(|kustomization| kustomization.status == Status::Rendered);
        let mut faults = Vec::new();
        for key in self.keys() {
            let mut own = Vec::new();
            for (other, reference) in self.dependencies(&key) {
                if self.object(&other).is_none() {
                    own.push(self.missing_dependency(&key, &other, is_whole).at(reference));
                } else if let Some(ring) = self.ring(&key, &other) {
                    let message = format!("`dependsOn` is a cycle, so none of these is ever applied: {ring}");
                    own.push(Diagnostic::error(Code::Cycle, message).at(reference));
                }
            }
            faults.extend(self.object(&key).map(|object| self.situate(own, &key, object)).unwrap_or_default());
        }
        faults
    }

    fn missing_dependency(&self, key: &ObjectKey, other: &ObjectKey, is_whole: bool) -> Diagnostic {
        let known: Vec<String> = self
            .keys()
            .filter(|known| known.kind == other.kind && known != key)
            .map(|known| known.id.to_string())
            .collect();
        let meant = nearest(&other.id.to_string(), known.iter().map(String::as_str));
        let diagnostic = match is_whole {
            true => Diagnostic::warning(
                Code::DependencyMissing,
                format!("{key} waits for {other}, which is not in this cluster"),
            ),
            false => Diagnostic::warning(
                Code::UnknownObject,
                format!("{key} waits for {other}, which is not in what could be built"),
            ),
        };
        diagnostic.suggesting(meant)
    }

    /// The way from `start` through `next` back to `start`, if `start` is the least member, so that it is told once.
    fn ring(&self, start: &ObjectKey, next: &ObjectKey) -> Option<String> {
        let mut came_from = BTreeMap::from([(next.clone(), start.clone())]);
        let mut pending = vec![next.clone()];
        while let Some(key) = pending.pop().filter(|_| next >= start) {
            if key == *start {
                let back =
                    std::iter::successors(came_from.get(start), |&key| came_from.get(key).filter(|_| key != start));
                let mut ring: Vec<String> = std::iter::once(start).chain(back).map(|key| key.id.to_string()).collect();
                ring.reverse();
                return Some(ring.join(" → "));
            }
            for (other, _) in self.dependencies(&key) {
                if other >= *start && !came_from.contains_key(&other) {
                    came_from.insert(other.clone(), key.clone());
                    pending.push(other);
                }
            }
        }
        None
    }
}

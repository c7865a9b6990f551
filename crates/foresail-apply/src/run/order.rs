//! Who waits for whom.

use std::collections::{BTreeMap, BTreeSet};

use foresail_flux::{Kind, ObjectKey};

use super::schedule::reversed;
use super::walk::Walk;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Phase {
    /// What a Kustomization holds may start once it is applied.
    Apply,
    /// What depends on a Kustomization waits for its health checks too.
    Check,
}

pub(super) struct Order<'a> {
    pub tasks: Vec<(&'a ObjectKey, Phase)>,
    pub waits_for: Vec<Vec<usize>>,
}

fn dependencies(walk: &Walk, key: &ObjectKey) -> Vec<ObjectKey> {
    walk.object(key).depends_on().into_iter().map(|dependency| dependency.key).collect()
}

impl<'a> Order<'a> {
    pub(super) fn of(walk: &'a Walk) -> Self {
        let phases = |key: &'a ObjectKey| [(key, Phase::Apply), (key, last_phase(key))];
        let tasks: Vec<_> = walk.keys().flat_map(phases).collect::<BTreeSet<_>>().into_iter().collect();
        let index = |key: &ObjectKey, phase| tasks.binary_search(&(key, phase)).ok();
        let mut waits_for = vec![Vec::new(); tasks.len()];
        let mut below: BTreeMap<&ObjectKey, Vec<usize>> = BTreeMap::new();
        for (task, &(key, phase)) in tasks.iter().enumerate() {
            if phase == last_phase(key) {
                walk.cluster.owners(key).for_each(|owner| below.entry(owner).or_default().push(task));
            }
            if phase == Phase::Check {
                waits_for[task].extend(index(key, Phase::Apply));
                continue;
            }
            waits_for[task].extend(walk.cluster.owners(key).next().and_then(|owner| index(owner, Phase::Apply)));
            let named = dependencies(walk, key);
            waits_for[task].extend(named.iter().filter_map(|other| index(other, last_phase(other))));
        }
        // To depend on a Kustomization is to wait for all below it, but for what waits the other way.
        for (task, &(key, _)) in tasks.iter().enumerate().filter(|(_, (_, phase))| *phase == Phase::Apply) {
            let mut named = dependencies(walk, key);
            named.retain(|other| !walk.cluster.owners(key).any(|owner| owner == other));
            let wanted: BTreeSet<usize> =
                named.iter().filter_map(|other| below.get(other)).flatten().copied().collect();
            if !wanted.is_empty() {
                let later = reached(&reversed(&waits_for), [task]);
                waits_for[task].extend(wanted.into_iter().filter(|other| !later[*other]));
            }
        }
        Self { tasks, waits_for }
    }

    /// For each task, whether it is `own` or one of those waits for it.
    pub(super) fn needed(&self, is_own: impl Fn(&ObjectKey) -> bool) -> Vec<bool> {
        reached(&self.waits_for, (0..self.tasks.len()).filter(|&task| is_own(self.tasks[task].0)))
    }

    pub(super) fn is_awaited(&self, task: usize) -> bool {
        self.waits_for.iter().any(|awaited| awaited.contains(&task))
    }
}

fn last_phase(key: &ObjectKey) -> Phase {
    if key.kind == Kind::HelmRelease { Phase::Apply } else { Phase::Check }
}

fn reached(edges: &[Vec<usize>], start: impl IntoIterator<Item = usize>) -> Vec<bool> {
    let mut seen = vec![false; edges.len()];
    let mut pending = Vec::from_iter(start);
    while let Some(task) = pending.pop() {
        if !std::mem::replace(&mut seen[task], true) {
            pending.extend(&edges[task]);
        }
    }
    seen
}

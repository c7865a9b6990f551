//! Which releases each release waits for, directly or not.
//!
//! Thousands of releases may wait for the same hundreds, so those that wait for the same share one [`Group`].

use std::collections::{BTreeSet, HashMap};

use foresail_kube::ObjectId;

/// Kustomizations and then releases, by number.
pub(super) struct Edges {
    pub owner: Vec<Option<usize>>,
    pub depends_on: Vec<Vec<usize>>,
}

/// A set of releases that some release waits for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Group(usize);

/// Releases that wait for each other are left out of each other's groups, so that there is no cycle.
#[derive(Default)]
pub(crate) struct Waits {
    /// Sorted. The other fields name a release by its position here.
    releases: Vec<ObjectId>,
    group_of: Vec<Option<Group>>,
    members: Vec<Vec<u32>>,
    is_awaited: Vec<bool>,
}

impl Edges {
    /// `node`, what applies it, and so on.
    pub(super) fn lineage(&self, node: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(node), |&node| self.owner[node])
    }

    /// What `node` and those above it name in `dependsOn`.
    fn before(&self, node: usize) -> impl Iterator<Item = usize> {
        self.lineage(node).flat_map(|member| self.depends_on[member].iter().copied())
    }

    /// For each node, whether following `dependsOn` from it can go on for ever.
    pub(super) fn leads_to_cycle(&self) -> Vec<bool> {
        let mut dependents = vec![Vec::new(); self.owner.len()];
        for (node, named) in self.depends_on.iter().enumerate() {
            named.iter().for_each(|&other| dependents[other].push(node));
        }
        let mut unmet: Vec<usize> = self.depends_on.iter().map(Vec::len).collect();
        let mut ready: Vec<usize> = (0..unmet.len()).filter(|&node| unmet[node] == 0).collect();
        while let Some(node) = ready.pop() {
            for &dependent in &dependents[node] {
                unmet[dependent] -= 1;
                if unmet[dependent] == 0 {
                    ready.push(dependent);
                }
            }
        }
        unmet.into_iter().map(|count| count > 0).collect()
    }
}

impl Waits {
    /// `releases` are the last nodes of `edges`.
    pub(super) fn new(edges: &Edges, releases: Vec<ObjectId>) -> Self {
        let first_release = edges.owner.len() - releases.len();
        let mut children = vec![Vec::new(); edges.owner.len()];
        for (node, owner) in edges.owner.iter().enumerate() {
            owner.iter().for_each(|&owner| children[owner].push(node));
        }
        // A node has been seen by the search whose number it holds, so that no search has to clear this.
        let mut seen_by = vec![usize::MAX; edges.owner.len()];
        let mut members: Vec<Vec<u32>> = Vec::new();
        let mut by_start: HashMap<Vec<usize>, Group> = HashMap::new();
        let mut group_of = Vec::new();
        for release in first_release..edges.owner.len() {
            let start: Vec<usize> = edges.before(release).collect();
            group_of.push(*by_start.entry(start).or_insert_with_key(|start| {
                let mut pending = start.clone();
                let mut reached = Vec::new();
                while let Some(node) = pending.pop() {
                    if std::mem::replace(&mut seen_by[node], members.len()) != members.len() {
                        pending.extend(edges.before(node).chain(children[node].iter().copied()));
                        reached.extend(node.checked_sub(first_release).and_then(|release| u32::try_from(release).ok()));
                    }
                }
                reached.sort_unstable();
                members.push(reached);
                Group(members.len() - 1)
            }));
        }

        // Whoever is waited for by one that it waits for also waits for itself.
        let waits = |one: u32, other: u32| members[group_of[one as usize].0].binary_search(&other).is_ok();
        let in_cycles = (0..).zip(&group_of).filter(|&(release, _)| waits(release, release));
        let one_way: Vec<(u32, Vec<u32>)> = in_cycles
            .map(|(release, group)| {
                (release, members[group.0].iter().copied().filter(|&other| !waits(other, release)).collect())
            })
            .collect();
        for (release, awaited) in one_way {
            group_of[release as usize] = Group(members.len());
            members.push(awaited);
        }

        let group_of: Vec<_> =
            group_of.into_iter().map(|group| Some(group).filter(|group| !members[group.0].is_empty())).collect();
        let mut waits = Self { releases, group_of, members, is_awaited: Vec::new() };
        waits.is_awaited = waits.dependents().into_iter().map(|count| count > 0).collect();
        waits
    }

    /// None if it waits for no release.
    pub(crate) fn group(&self, id: &ObjectId) -> Option<Group> {
        self.group_of[self.releases.binary_search(id).ok()?]
    }

    /// Sorted.
    pub(crate) fn members(&self, group: Group) -> impl Iterator<Item = &ObjectId> {
        self.members[group.0].iter().map(|&release| &self.releases[release as usize])
    }

    pub(crate) fn is_awaited(&self, id: &ObjectId) -> bool {
        self.releases.binary_search(id).is_ok_and(|release| self.is_awaited[release])
    }

    /// Adds the groups that the members of `groups` wait for, and gives the members of all.
    pub(crate) fn close(&self, groups: &mut BTreeSet<Group>) -> impl Iterator<Item = &ObjectId> + use<'_> {
        let mut is_member = vec![false; self.releases.len()];
        let mut pending = Vec::from_iter(groups.iter().copied());
        while let Some(group) = pending.pop() {
            for release in self.members[group.0].iter().map(|&release| release as usize) {
                if !std::mem::replace(&mut is_member[release], true) {
                    pending.extend(self.group_of[release].filter(|&own| groups.insert(own)));
                }
            }
        }
        self.releases.iter().zip(is_member).filter_map(|(id, is_member)| is_member.then_some(id))
    }

    /// For each release, how many wait for it.
    pub(super) fn dependents(&self) -> Vec<usize> {
        let mut users = vec![0; self.members.len()];
        self.group_of.iter().flatten().for_each(|group| users[group.0] += 1);
        let mut counts = vec![0; self.releases.len()];
        for (members, users) in self.members.iter().zip(users) {
            members.iter().for_each(|&release| counts[release as usize] += users);
        }
        counts
    }
}

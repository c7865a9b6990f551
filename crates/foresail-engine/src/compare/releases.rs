//! Which releases differ between two states of a cluster.
//!
//! A release has *changed* if the digest of its plan has, and nothing else proves it unchanged. One whose plan is the
//! same can still come out otherwise, by the two inputs that lie beyond its plan. If it reads the cluster's APIs and
//! those differ, both its results are compared. If it follows the commit, it is listed apart.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use foresail_flux::fetch::Revision;
use foresail_kube::ObjectId;

use super::{Pair, Thoroughness};
use crate::apis::Apis;
use crate::budget::Room;
use crate::digest::Digest;
use crate::graph::{ClusterGraph, Group, release_key};
use crate::release::RenderMode;
use crate::{Release, Status, batch};

type Ids = BTreeSet<ObjectId>;

/// The releases would take more memory than the run has.
pub(super) struct OverBudget;

#[derive(Default)]
pub(super) struct Differences {
    /// The wanted releases that differ.
    pub releases: BTreeMap<ObjectId, Pair<Release>>,
    /// All releases whose plans differ, wanted or not.
    pub changed: Ids,
    pub commit_only: Ids,
}

pub(super) struct Finder<'a> {
    graphs: &'a mut Pair<ClusterGraph>,
    room: Option<Room>,
}

impl<'a> Finder<'a> {
    pub(super) fn new(graphs: &'a mut Pair<ClusterGraph>) -> Self {
        let room = graphs.latest().map(|graph| graph.inputs.engine.budget.room());
        Self { graphs, room }
    }

    pub(super) fn find(
        &mut self,
        wanted: &dyn Fn(&ObjectId) -> bool,
        thoroughness: Thoroughness,
    ) -> Result<Differences, OverBudget> {
        let mut releases = BTreeMap::new();
        let mut compared = Ids::new();
        let mut differing = Ids::new();
        // A chart that is rendered may turn out to hold more releases.
        loop {
            let count = self.count();
            let (changed, unchanged) = self.by_digest();
            let followers: Ids =
                changed.union(&unchanged).filter(|id| wanted(id) && self.follows_commit(id)).cloned().collect();
            let mut shown: Ids = changed.iter().filter(|id| wanted(id) && !followers.contains(id)).cloned().collect();
            self.render(&shown, &mut releases)?;

            let mut doubtful: Ids =
                unchanged.iter().filter(|id| wanted(id) && !compared.contains(id)).cloned().collect();
            if thoroughness == Thoroughness::SkipProven {
                doubtful = self.reading_other_apis(doubtful, &changed);
            }
            doubtful.extend(changed.intersection(&followers).filter(|id| !compared.contains(id)).cloned());
            differing.extend(self.with_other_results(&doubtful, &followers, &changed));
            compared.extend(doubtful);
            self.render(&differing, &mut releases)?;

            if self.count() == count {
                shown.extend(differing);
                releases.retain(|id, _| shown.contains(id));
                self.log(&changed, &unchanged, &shown);
                return Ok(Differences { releases, changed, commit_only: &followers - &shown });
            }
        }
    }

    /// Adds the sides of `ids` that `releases` lacks.
    pub(super) fn render(
        &mut self,
        ids: &Ids,
        releases: &mut BTreeMap<ObjectId, Pair<Release>>,
    ) -> Result<(), OverBudget> {
        type Side = fn(&mut Pair<Release>) -> &mut Option<Release>;
        let sides: [(_, Side); 2] =
            [(&mut self.graphs.base, |pair| &mut pair.base), (&mut self.graphs.head, |pair| &mut pair.head)];
        let hold = |release: Release| self.room.as_ref()?.take(release.weight()).then_some(release);
        for (graph, side) in sides {
            let Some(graph) = graph else { continue };
            let lacking = ids.iter().filter(|id| releases.get_mut(id).is_none_or(|pair| side(pair).is_none()));
            for (id, release) in graph.render(&lacking.cloned().collect(), &hold) {
                *side(releases.entry(id).or_insert(Pair::EMPTY)) = Some(release.ok_or(OverBudget)?);
            }
        }
        Ok(())
    }

    fn count(&self) -> usize {
        self.graphs.sides().map(|graph| graph.releases.len()).sum()
    }

    /// The releases whose plans differ, and the rest.
    fn by_digest(&self) -> (Ids, Ids) {
        let ids: BTreeSet<&ObjectId> = self.graphs.sides().flat_map(ClusterGraph::plans).map(|plan| &plan.id).collect();
        let Some((base, head)) = self.graphs.both() else { return (ids.into_iter().cloned().collect(), Ids::new()) };
        let digest = |graph: &ClusterGraph, id: &ObjectId| graph.plan(id)?.digest(graph.scope());
        let is_same = |id: &ObjectId| digest(base, id).is_some_and(|before| Some(before) == digest(head, id));
        let (unchanged, changed) = head.inputs.engine.pool.install(|| {
            use rayon::prelude::*;
            ids.into_par_iter().cloned().partition(is_same)
        });
        (changed, unchanged)
    }

    fn follows_commit(&self, id: &ObjectId) -> bool {
        self.graphs.both().is_some_and(|(base, head)| {
            [base, head].iter().all(|side| side.plan(id).is_some_and(|plan| plan.follows_commit()))
                && commit(base) != commit(head)
        })
    }

    /// Those of `ids` that read the cluster's APIs, and don't see the same on both sides.
    fn reading_other_apis(&mut self, mut ids: Ids, changed: &Ids) -> Ids {
        let Pair { base: Some(base), head: Some(head) } = self.graphs else { return Ids::new() };
        if base.apis == head.apis {
            for graph in [&mut *base, &mut *head] {
                graph.summarize_lacking(&changed.iter().filter(|id| graph.waits.is_awaited(id)).cloned().collect());
            }
            let mut by_groups = HashMap::new();
            ids.retain(|id| {
                let groups = [base.waits.group(id), head.waits.group(id)];
                *by_groups
                    .entry(groups)
                    .or_insert_with(|| providers(base, groups[0], changed).ne(providers(head, groups[1], changed)))
            });
        }
        head.summarize(&ids);
        ids.retain(|id| head.summary(id).is_none_or(|summary| summary.reads_apis));
        ids
    }

    /// Those of `ids` whose results differ by more than the commit.
    fn with_other_results(&mut self, ids: &Ids, followers: &Ids, changed: &Ids) -> Ids {
        let Pair { base: Some(base), head: Some(head) } = self.graphs else { return Ids::new() };
        // A changed release that fails is shown, also if the base fails alike.
        let result = |release: Release| {
            (release.status == Status::Rendered || !changed.contains(&release.id)).then(|| digest_of(&release))
        };
        let before = base.render(ids, &result);
        let mut after = head.render(ids, &result);
        let at_base_commit = batch::render(head, &(ids & followers), RenderMode::AtCommit(commit(base)), &result);
        after.extend(at_base_commit.rendered.into_iter().map(|again| (again.id, again.result)));
        after
            .into_iter()
            .filter(|(id, after)| after.is_none() || before.get(id) != Some(after))
            .map(|(id, _)| id)
            .collect()
    }

    fn log(&self, changed: &Ids, unchanged: &Ids, shown: &Ids) {
        let Some(graph) = self.graphs.latest().filter(|_| tracing::enabled!(tracing::Level::DEBUG)) else { return };
        for id in changed.union(unchanged) {
            let why = match (changed.contains(id), shown.contains(id)) {
                (true, true) => "is compared, since its inputs differ",
                (true, false) => "is not compared: it is not selected, or only the commit differs",
                (false, true) => "is compared, since it reads the cluster's APIs and those differ",
                (false, false) => "is unchanged, since its inputs are the same",
            };
            tracing::debug!("{} in {} {why}", graph.gate.key(&release_key(id)), graph.entry());
        }
    }
}

fn commit(graph: &ClusterGraph) -> &Revision {
    graph.inputs.repository.revision()
}

/// What settles the CRDs that a group provides: each unchanged member, and the CRDs of each changed one that has some.
fn providers<'a>(
    graph: &'a ClusterGraph,
    group: Option<Group>,
    changed: &'a Ids,
) -> impl Iterator<Item = (&'a ObjectId, Option<&'a Apis>)> {
    group.into_iter().flat_map(|group| graph.waits.members(group)).filter_map(|id| {
        if !changed.contains(id) {
            return Some((id, None));
        }
        graph.summary(id).filter(|summary| !summary.provides.is_empty()).map(|summary| (id, Some(&summary.provides)))
    })
}

fn digest_of(release: &Release) -> Digest {
    let chart =
        [&release.chart.name, &release.chart.version, &release.chart.requested_version].map(|text| text.expose());
    let status = (release.status.as_str(), release.status.message());
    Digest::of(&(status, chart, &release.object, &release.values, &release.resources))
}

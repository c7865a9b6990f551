//! Rendering or summarizing some of a cluster's releases, each after those whose CRDs it can see.
//!
//! Most releases never read the cluster's APIs, and what one waits for can be most of the cluster. So where learning the
//! CRDs of those would be extra work, a release is first rendered without. Only if it then reads the APIs is it
//! rendered again.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

use foresail_flux::Kind;
use foresail_kube::ObjectId;
use foresail_runtime::Memo;
use foresail_yaml::{Map, Node};

use crate::Release;
use crate::cache::Key;
use crate::graph::{ClusterGraph, Group, release_key};
use crate::release::{ClusterApis, Plan, RenderMode};
use crate::stop::{Step, split_pending};
use crate::summary::{Outcome, Summary};

pub(crate) struct Batch<T> {
    /// In the order of their ids.
    pub rendered: Vec<Rendered<T>>,
    /// Of those, and of the releases whose CRDs they had to see.
    pub summaries: BTreeMap<ObjectId, Arc<Summary>>,
}

pub(crate) struct Rendered<T> {
    pub id: ObjectId,
    pub objects: Objects,
    pub result: T,
}

/// The Flux objects, ConfigMaps and Secrets of a release.
pub(crate) enum Objects {
    Whole(Vec<Node>),
    /// Nothing needs them so far, and they can be large, so only their metadata is kept.
    Names(Vec<Node>),
}

/// Renders `wanted`, and passes each to `finish` on the thread that rendered it.
pub(crate) fn render<T: Send + 'static>(
    graph: &ClusterGraph,
    wanted: &BTreeSet<ObjectId>,
    mode: RenderMode,
    finish: &(impl Fn(Release) -> T + Sync),
) -> Batch<T> {
    let is_at_hand =
        |id: &ObjectId| wanted.contains(id) || graph.releases.get(id).is_some_and(|entry| entry.summary.is_some());
    let groups = groups_of(graph, wanted).into_iter().filter(|&group| graph.waits.members(group).all(is_at_hand));
    let mut batch = Round::new(graph, wanted, groups.collect(), mode).run(Some(finish));

    let done: BTreeSet<&ObjectId> = batch.rendered.iter().map(|rendered| &rendered.id).collect();
    let again: BTreeSet<ObjectId> = wanted.iter().filter(|id| !done.contains(id)).cloned().collect();
    if !again.is_empty() {
        let second = Round::new(graph, &again, groups_of(graph, &again), mode).run(Some(finish));
        batch.rendered.extend(second.rendered);
        batch.rendered.sort_by(|a, b| a.id.cmp(&b.id));
        batch.summaries.extend(second.summaries);
    }
    batch
}

/// The summaries of `wanted` and of what they wait for. Only a release that has none yet is rendered.
pub(crate) fn summarize(graph: &ClusterGraph, wanted: &BTreeSet<ObjectId>) -> BTreeMap<ObjectId, Arc<Summary>> {
    Round::new(graph, wanted, groups_of(graph, wanted), RenderMode::Probe).run::<()>(None).summaries
}

fn groups_of(graph: &ClusterGraph, ids: &BTreeSet<ObjectId>) -> BTreeSet<Group> {
    ids.iter().filter_map(|id| graph.waits.group(id)).collect()
}

/// One task for each release, and one for each group of releases that others wait for, which joins their CRDs.
struct Round<'a> {
    graph: &'a ClusterGraph,
    wanted: &'a BTreeSet<ObjectId>,
    mode: RenderMode<'a>,
    plans: Vec<&'a Plan>,
    /// The task of each group.
    joins: BTreeMap<Group, usize>,
    prerequisites: Vec<Vec<usize>>,
}

/// What a task leaves for later ones.
enum Done {
    Release(Arc<Summary>),
    Group(Step<Arc<ClusterApis>>),
}

/// A release's summary, and the release itself if it is wanted.
type Summarized<T> = (Arc<Summary>, Option<Rendered<T>>);

type Finish<'f, T> = Option<&'f (dyn Fn(Release) -> T + Sync)>;

impl<'a> Round<'a> {
    /// A release whose group is not among `groups` goes without its CRDs.
    fn new(
        graph: &'a ClusterGraph,
        wanted: &'a BTreeSet<ObjectId>,
        mut groups: BTreeSet<Group>,
        mode: RenderMode<'a>,
    ) -> Self {
        let awaited = graph.waits.close(&mut groups);
        let ids: BTreeSet<&ObjectId> = wanted.iter().chain(awaited).collect();
        let plans: Vec<&Plan> = ids.into_iter().filter_map(|id| graph.plan(id)).collect();
        let joins: BTreeMap<Group, usize> = groups.iter().copied().zip(plans.len()..).collect();
        let task_of = |id: &ObjectId| plans.binary_search_by(|plan| plan.id.cmp(id)).ok();
        let of_releases = plans
            .iter()
            .map(|plan| Vec::from_iter(graph.waits.group(&plan.id).and_then(|group| joins.get(&group).copied())));
        let of_groups = groups.iter().map(|&group| graph.waits.members(group).filter_map(task_of).collect());
        let prerequisites = of_releases.chain(of_groups).collect();
        Self { graph, wanted, mode, plans, joins, prerequisites }
    }

    /// With no `finish`, nothing is handed out. A release that read APIs which it could not all see is left out.
    fn run<T: Send + 'static>(&self, finish: Finish<T>) -> Batch<T> {
        let scope = self.graph.scope();
        let done: Vec<OnceLock<Done>> = self.prerequisites.iter().map(|_| OnceLock::new()).collect();
        let by_providers: Memo<Vec<usize>, Step<Arc<ClusterApis>>> = Memo::default();
        let join = |tasks: &[usize]| {
            let provided = |task: usize| match done[task].get() {
                Some(Done::Release(summary)) if !summary.provides.is_empty() => Some(&summary.provides),
                _ => None,
            };
            let providers: Vec<usize> = tasks.iter().copied().filter(|&task| provided(task).is_some()).collect();
            by_providers.get_or(&providers, || {
                let provided = providers.iter().filter_map(|&task| provided(task));
                ClusterApis::new(scope.settings.kube_version(), &self.graph.apis, provided).map(Arc::new)
            })
        };
        if finish.is_some() {
            self.wanted
                .iter()
                .filter_map(|id| self.graph.plan(id)?.download())
                .for_each(|request| scope.engine.downloads.prefetch(request));
        }
        let outcomes = scope.engine.run_in_order(&self.prerequisites, |task| {
            let Some(&plan) = self.plans.get(task) else {
                done[task].get_or_init(|| Done::Group(join(&self.prerequisites[task])));
                return Ok(None);
            };
            let apis = match self.prerequisites[task].first().and_then(|&group| done[group].get()) {
                Some(Done::Group(apis)) => apis.clone()?,
                _ => join(&[])?,
            };
            let finish = finish.filter(|_| self.wanted.contains(&plan.id));
            let Some((summary, rendered)) = self.release(plan, &apis, finish)? else { return Ok(None) };
            done[task].get_or_init(|| Done::Release(summary));
            Ok(rendered)
        });

        let mut batch = Batch { rendered: Vec::new(), summaries: BTreeMap::new() };
        for ((plan, outcome), done) in self.plans.iter().zip(outcomes).zip(done) {
            match outcome {
                Ok(rendered) => batch.rendered.extend(rendered),
                Err(stop) => {
                    let failed = plan.failed(stop.into_diagnostic());
                    batch.summaries.insert(plan.id.clone(), Arc::new(Summary::of(&failed, false)));
                    let finish = finish.filter(|_| self.wanted.contains(&plan.id));
                    batch
                        .rendered
                        .extend(finish.map(|finish| self.hand_out(failed, Objects::Names(Vec::new()), finish)));
                }
            }
            if let Some(Done::Release(summary)) = done.into_inner() {
                batch.summaries.insert(plan.id.clone(), summary);
            }
        }
        batch
    }

    /// None if it must be rendered again, with the CRDs of what it waits for.
    fn release<T>(&self, plan: &Plan, apis: &ClusterApis, finish: Finish<T>) -> Step<Option<Summarized<T>>> {
        let scope = self.graph.scope();
        let is_asked_again = finish.is_none() || scope.engine.cache.has_disk() || self.graph.waits.is_awaited(&plan.id);
        let is_at_own_commit = !matches!(self.mode, RenderMode::AtCommit(_));
        // What keeps a chart from being read is reported by the render.
        let digest = if is_asked_again && is_at_own_commit {
            split_pending(plan.lasting_digest(scope))?.unwrap_or(None)
        } else {
            None
        };
        let key = |reads_apis: bool| digest.map(|digest| Key::of(&(digest, reads_apis.then(|| apis.digest()))));
        if finish.is_none()
            && let Some(known) =
                [false, true].into_iter().find_map(|reads_apis| scope.engine.cache.load(&key(reads_apis)?))
        {
            tracing::debug!("took the summary of {} from the cache", self.graph.gate.key(&release_key(&plan.id)));
            return Ok(Some((known, None)));
        }

        let rendered = plan.render(scope, apis, self.mode)?;
        let lacks_crds = self.graph.waits.group(&plan.id).is_some_and(|group| !self.joins.contains_key(&group));
        if rendered.may_have_read_apis && lacks_crds {
            return Ok(None);
        }
        let summary = Arc::new(Summary::of(&rendered.release, rendered.may_have_read_apis));
        if let Some(key) = key(summary.reads_apis) {
            let is_public = summary.outcome != Outcome::Failed && scope.is_repeatable() && !plan.has_secrets();
            if is_public {
                scope.engine.cache.save(&key, summary.clone());
            } else {
                scope.engine.cache.set(&key, summary.clone());
            }
        }
        let Some(finish) = finish else {
            tracing::debug!("rendered {} to see what it holds", self.graph.gate.key(&release_key(&plan.id)));
            return Ok(Some((summary, None)));
        };
        let objects = Objects::of(&rendered.release, self.mode.is_probe() || summary.has_flux_objects());
        Ok(Some((summary, Some(self.hand_out(rendered.release, objects, finish)))))
    }

    fn hand_out<T>(&self, release: Release, objects: Objects, finish: &dyn Fn(Release) -> T) -> Rendered<T> {
        let release = self.graph.finish(release);
        let key = self.graph.gate.key(&release_key(&release.id));
        match release.status.reason() {
            Some(reason) => tracing::debug!("{key} is {}: {}", release.status.as_str(), reason.message),
            None => tracing::debug!("rendered {key}: {} resources", release.resources.len()),
        }
        Rendered { id: release.id.clone(), objects, result: finish(release) }
    }
}

impl Objects {
    fn of(release: &Release, are_needed: bool) -> Self {
        let all = release.resources.iter().map(|resource| &resource.object).filter(|object| Kind::of(object).is_some());
        if are_needed {
            return Self::Whole(all.cloned().collect());
        }
        let heading = |object: &Node| {
            Map::from_iter(["apiVersion", "kind", "metadata"].map(|field| (field, object[field].clone())))
        };
        Self::Names(all.map(|object| heading(object).into()).collect())
    }
}

//! Rendering some of a cluster's releases, each after those whose CRDs it can see.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, OnceLock};

use foresail_flux::Kind;
use foresail_kube::ObjectId;
use foresail_yaml::Node;

use crate::apis::Apis;
use crate::graph::{Claim, ClusterGraph, release_key};
use crate::memo::{Memo, lock};
use crate::release::{ClusterApis, Plan, RenderMode};
use crate::stop::{Step, Stop};
use crate::unknown::Placeholders;
use crate::{Release, Role};

/// What the graph keeps of a rendered release.
pub(crate) struct Summary {
    /// Flux objects, ConfigMaps and Secrets.
    pub objects: Vec<Node>,
    pub provides: Arc<Apis>,
    pub claims: Vec<Claim>,
    /// Those in `objects` that the release has issued itself.
    pub placeholders: Placeholders,
}

pub(crate) struct Rendered<T> {
    pub id: ObjectId,
    pub summary: Summary,
    /// None for a release that was rendered only for the CRDs that another sees.
    pub result: Option<T>,
}

impl Summary {
    fn of(release: &Release, placeholders: &Placeholders) -> Self {
        let mut provides = Apis::default();
        let all = || release.resources.iter().map(|resource| &resource.object);
        all().for_each(|object| provides.add_definition(object));
        let manifests = release.resources.iter().filter(|resource| resource.role == Role::Manifest);
        let claims = manifests.filter_map(|resource| Claim::of(&resource.object)).collect();
        let objects: Vec<Node> = all().filter(|object| Kind::of(object).is_some()).cloned().collect();
        Self { placeholders: placeholders.within(&objects), objects, provides: Arc::new(provides), claims }
    }
}

/// Renders `wanted`, and whatever else must be rendered to know the APIs that those see. Each of `wanted` is passed to
/// `finish` on the thread that rendered it.
pub(crate) fn render<T: Send + 'static>(
    graph: &ClusterGraph,
    wanted: &BTreeSet<ObjectId>,
    mode: RenderMode,
    finish: &(impl Fn(Release) -> T + Sync),
) -> Vec<Rendered<T>> {
    let mut batch = Batch { graph, wanted, mode, api_readers: BTreeSet::new() };
    loop {
        match batch.attempt(finish) {
            Ok(results) => return results,
            Err(more) => batch.api_readers.extend(more),
        }
    }
}

struct Batch<'a> {
    graph: &'a ClusterGraph,
    wanted: &'a BTreeSet<ObjectId>,
    mode: RenderMode<'a>,
    /// The releases that are known to read the APIs, although their charts don't name them.
    api_readers: BTreeSet<ObjectId>,
}

impl Batch<'_> {
    /// Fails with any more `api_readers`, which were rendered without the CRDs that they should have seen.
    fn attempt<T: Send + 'static>(
        &self,
        finish: &(impl Fn(Release) -> T + Sync),
    ) -> Result<Vec<Rendered<T>>, BTreeSet<ObjectId>> {
        let graph = self.graph;
        let scope = graph.scope();
        let sees = self.with_providers();
        let plans: Vec<&Plan> = sees.keys().filter_map(|id| graph.plan(id)).collect();
        let task_of: BTreeMap<&ObjectId, usize> =
            plans.iter().enumerate().map(|(task, plan)| (&plan.id, task)).collect();
        let prerequisites: Vec<Vec<usize>> = plans
            .iter()
            .map(|plan| sees[&plan.id].iter().filter_map(|id| task_of.get(id).copied()).collect())
            .collect();
        plans.iter().filter_map(|plan| plan.download()).for_each(|request| scope.engine.downloads.prefetch(request));

        let provided: Vec<OnceLock<Arc<Apis>>> = plans.iter().map(|_| OnceLock::new()).collect();
        let provided_by = |id: &ObjectId| match task_of.get(id) {
            Some(&earlier) => provided[earlier].get(),
            None => graph.releases.get(id)?.provides.as_ref(),
        };
        let conclude = |task: usize, release: Release| {
            let summary = Summary::of(&release, plans[task].placeholders());
            provided[task].get_or_init(|| summary.provides.clone());
            let id = release.id.clone();
            let result = self.wanted.contains(&id).then(|| finish(self.finish(release)));
            Rendered { id, summary, result }
        };
        let apis: Memo<Vec<Arc<Apis>>, Arc<ClusterApis>> = Memo::default();
        let misled = Mutex::new(BTreeSet::new());
        let outcomes = scope.engine.run_in_order(&prerequisites, |task| {
            let plan = plans[task];
            let seen = &sees[&plan.id];
            let extra: Vec<Arc<Apis>> =
                seen.iter().filter_map(provided_by).filter(|apis| !apis.is_empty()).cloned().collect();
            let apis = apis.get_or_try(&extra, || {
                ClusterApis::new(scope.settings.kube_version(), &graph.apis, &extra).map(Arc::new)
            })?;
            let rendered = plan.render(scope, &apis, &graph.apis, self.mode)?;
            if rendered.may_have_read_apis && seen.is_empty() && graph.waits_for(&plan.id).next().is_some() {
                lock(&misled).insert(plan.id.clone());
            }
            Ok(conclude(task, rendered.release))
        });
        let misled = std::mem::take(&mut *lock(&misled));
        if !misled.is_empty() {
            return Err(misled);
        }
        let concluded = |(task, outcome): (usize, Step<_>)| {
            outcome.unwrap_or_else(|stop: Stop| conclude(task, plans[task].failed(stop.into_diagnostic())))
        };
        Ok(outcomes.into_iter().enumerate().map(concluded).collect())
    }

    fn finish(&self, release: Release) -> Release {
        let release = self.graph.finish(release);
        let key = self.graph.gate.key(&release_key(&release.id));
        match (release.status.reason(), self.mode) {
            (Some(reason), _) => tracing::debug!("{key} is {}: {}", release.status.as_str(), reason.message),
            (None, RenderMode::Probe) => {
                tracing::debug!("rendered {key}, whose chart may hold objects that others need")
            }
            (None, _) => tracing::debug!("rendered {key}: {} resources", release.resources.len()),
        }
        release
    }

    /// The releases to render, each with those whose CRDs it sees. A chart that never asks needs none of them.
    fn with_providers(&self) -> BTreeMap<ObjectId, Vec<ObjectId>> {
        let graph = self.graph;
        let mut sees = BTreeMap::new();
        let mut level = self.wanted.clone();
        while !level.is_empty() {
            let waiting: Vec<&Plan> = level
                .iter()
                .filter(|id| graph.waits_for(id).next().is_some())
                .filter_map(|id| graph.plan(id))
                .collect();
            let asks =
                |plan: &&Plan| Ok(self.api_readers.contains(&plan.id) || plan.names_api_versions(graph.scope())?);
            let asks = graph.inputs.engine.run_all(&waiting, asks);
            sees.extend(level.into_iter().map(|id| (id, Vec::new())));
            for (plan, _) in waiting.iter().zip(asks).filter(|(_, asks)| matches!(asks, Ok(true))) {
                sees.insert(plan.id.clone(), graph.waits_for(&plan.id).cloned().collect());
            }
            let is_unknown = |id: &&ObjectId| {
                !sees.contains_key(*id) && graph.releases.get(*id).is_some_and(|entry| entry.provides.is_none())
            };
            level = waiting.iter().flat_map(|plan| &sees[&plan.id]).filter(is_unknown).cloned().collect();
        }
        sees
    }
}

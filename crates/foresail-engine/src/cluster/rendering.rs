//! Rendering a cluster's releases, each after those whose CRDs it can see.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, OnceLock};

use foresail_yaml::Node;

use super::Cluster;
use super::checks::Claim;
use super::live::Insight;
use crate::apis::Apis;
use crate::fetch::Revision;
use crate::memo::{Memo, lock};
use crate::release::{Occasion, Plan, Served};
use crate::scope::Scope;
use crate::stop::{Step, Stop};
use crate::unknown::Placeholders;
use crate::{Code, Diagnostic, Kind, ObjectId, ObjectKey, Release, Role, Status};

/// What the cluster keeps of a rendered release.
struct Trace {
    /// Flux objects, ConfigMaps and Secrets.
    objects: Vec<Node>,
    provides: Arc<Apis>,
    claims: Vec<Claim>,
    /// Those in `objects` that the release has issued itself.
    placeholders: Placeholders,
}

/// Each release that was rendered, with what was made of it if it was asked for.
type Batch<T> = Vec<(ObjectId, Trace, Option<T>)>;

impl Trace {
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

impl Cluster<'_> {
    /// Renders the releases that are `wanted` and have not been resolved before, also those that charts turn out to
    /// hold. Each is passed to `finish` on the thread that rendered it, and the results are sorted by release.
    pub fn resolve<T: Send + 'static>(
        &mut self,
        wanted: impl Fn(&ObjectId) -> bool,
        finish: impl Fn(Release) -> T + Sync,
    ) -> Vec<T> {
        let mut results = BTreeMap::new();
        loop {
            let ids: BTreeSet<ObjectId> = self.unresolved().filter(|id| wanted(id)).cloned().collect();
            if ids.is_empty() {
                return results.into_values().collect();
            }
            for (id, trace, result) in self.render_batch(&ids, Occasion::default(), &finish) {
                let Some(entry) = self.releases.get_mut(&id) else { continue };
                entry.provides = Some(trace.provides);
                if let Some(result) = result {
                    (entry.is_resolved, entry.claims) = (true, trace.claims);
                    self.absorb(&id, &trace.objects, &trace.placeholders);
                    results.insert(id, result);
                }
            }
            self.settle();
        }
    }

    /// Starts downloading the charts of the `wanted` releases, for a caller that will resolve them a few at a time.
    pub fn prefetch(&self, wanted: impl Fn(&ObjectId) -> bool) {
        for request in self.plans().filter(|plan| wanted(&plan.id)).filter_map(Plan::download) {
            self.engine.downloads.start(request.clone(), Box::new(|| {}));
        }
    }

    /// The releases that [`Cluster::resolve`] has not handed out yet, sorted.
    pub fn unresolved(&self) -> impl Iterator<Item = &ObjectId> {
        self.releases.iter().filter(|(_, entry)| !entry.is_resolved && entry.plan.is_some()).map(|(id, _)| id)
    }

    /// The values that the templates of release `id` see: with the chart's defaults, expanded and mapped.
    pub fn effective_values(&self, id: &ObjectId) -> Result<Node, Box<Diagnostic>> {
        let mut values = self.inspect(id, Plan::effective_values)?;
        self.gate.settle_masks(&mut values);
        Ok(values)
    }

    pub(super) fn inspect<T: Send + 'static>(
        &self,
        id: &ObjectId,
        work: impl Fn(&Plan, Scope, &Served) -> Step<T> + Sync,
    ) -> Result<T, Box<Diagnostic>> {
        let key = ObjectKey::new(Kind::HelmRelease, id.clone());
        let absent = || Diagnostic::error(Code::UnknownObject, format!("{key} is not in this cluster"));
        let plan = self.plan(id).ok_or_else(absent)?;
        let provided: Vec<Arc<Apis>> =
            self.waits_for(id).filter_map(|other| self.releases.get(other)?.provides.clone()).collect();
        let run =
            |plan: &&Plan| work(plan, self.scope(), &Served::new(self.settings.kube_version(), &self.apis, &provided)?);
        let outcome = self.engine.run_all(&[plan], run).pop().ok_or_else(absent)?;
        outcome.map_err(|stop| {
            self.situate(vec![stop.into_diagnostic()], &key, &plan.object).pop().unwrap_or_else(absent).into()
        })
    }

    /// Renders releases once more, as if the tree under review were the commit `revision`.
    pub(crate) fn render_at(&self, ids: &BTreeSet<ObjectId>, revision: &Revision) -> Vec<Release> {
        let occasion = Occasion { commit: Some(revision), ..Occasion::default() };
        self.render_batch(ids, occasion, &|release| release).into_iter().filter_map(|(.., release)| release).collect()
    }

    /// Renders releases only to see what objects they hold: all of them, or those that may hold Flux objects.
    /// Returns whether there were any to render.
    pub(super) fn probe(&mut self, all: bool) -> bool {
        let unseen = self.releases.values().filter(|entry| !entry.is_absorbed).filter_map(|entry| entry.plan.as_ref());
        let is_promising = |plan: &&Plan| all || plan.may_hold_flux_objects() || self.has_held_flux_objects(plan);
        let ids: BTreeSet<ObjectId> = unseen.filter(is_promising).map(|plan| plan.id.clone()).collect();
        let insight = |release: Release| match release.status {
            Status::Rendered if release.diagnostics.iter().any(|note| note.code == Code::Lookup) => Insight::UsedLookup,
            Status::Rendered => Insight::Clear,
            _ => Insight::Failed,
        };
        for (id, mut trace, seen) in
            self.render_batch(&ids, Occasion { is_probe: true, ..Occasion::default() }, &insight)
        {
            self.releases.get_mut(&id).zip(seen).into_iter().for_each(|(entry, seen)| entry.insight = seen);
            if self.index.live.is_some() {
                trace.objects.retain(|object| Kind::of(object).is_some_and(Kind::is_flux));
            }
            self.absorb(&id, &trace.objects, &trace.placeholders);
        }
        !ids.is_empty()
    }

    fn absorb(&mut self, id: &ObjectId, objects: &[Node], placeholders: &Placeholders) {
        if self.releases.get_mut(id).is_some_and(|entry| !std::mem::replace(&mut entry.is_absorbed, true)) {
            self.placeholders.extend(placeholders);
            let owner = ObjectKey::new(Kind::HelmRelease, id.clone());
            let faults: Vec<_> = objects.iter().filter_map(|object| self.admit(object, &owner)).collect();
            self.diagnostics.extend(faults);
        }
    }

    /// Renders `wanted`, and whatever else must be rendered to know the APIs that those see.
    fn render_batch<T: Send + 'static>(
        &self,
        wanted: &BTreeSet<ObjectId>,
        occasion: Occasion,
        finish: &(impl Fn(Release) -> T + Sync),
    ) -> Batch<T> {
        let mut readers = BTreeSet::new();
        loop {
            match self.try_batch(wanted, &readers, occasion, finish) {
                Ok(results) => return results,
                Err(more) => readers.extend(more),
            }
        }
    }

    /// `readers` are known to read the APIs, although their charts don't name them. It fails with any more of those, which
    /// were rendered without the CRDs that they should have seen.
    fn try_batch<T: Send + 'static>(
        &self,
        wanted: &BTreeSet<ObjectId>,
        readers: &BTreeSet<ObjectId>,
        occasion: Occasion,
        finish: &(impl Fn(Release) -> T + Sync),
    ) -> Result<Batch<T>, BTreeSet<ObjectId>> {
        let sees = self.with_providers(wanted, readers);
        let misled = Mutex::new(BTreeSet::new());
        let plans: Vec<&Plan> = sees.keys().filter_map(|id| self.plan(id)).collect();
        let task_of: BTreeMap<&ObjectId, usize> =
            plans.iter().enumerate().map(|(task, plan)| (&plan.id, task)).collect();
        let prerequisites: Vec<Vec<usize>> = plans
            .iter()
            .map(|plan| sees[&plan.id].iter().filter_map(|id| task_of.get(id).copied()).collect())
            .collect();
        for request in plans.iter().filter_map(|plan| plan.download()) {
            self.engine.downloads.start(request.clone(), Box::new(|| {}));
        }

        let provided: Vec<OnceLock<Arc<Apis>>> = plans.iter().map(|_| OnceLock::new()).collect();
        let served: Memo<Vec<Arc<Apis>>, Step<Arc<Served>>> = Memo::default();
        let conclude = |task: usize, release: Release| {
            let trace = Trace::of(&release, plans[task].placeholders());
            provided[task].get_or_init(|| trace.provides.clone());
            (release.id.clone(), trace, wanted.contains(&release.id).then(|| finish(self.finish(release))))
        };
        let outcomes = self.engine.run_in_order(&prerequisites, |task| {
            let of = |id| {
                task_of
                    .get(id)
                    .map_or_else(|| self.releases.get(id)?.provides.as_ref(), |&earlier| provided[earlier].get())
            };
            let extra: Vec<Arc<Apis>> =
                sees[&plans[task].id].iter().filter_map(of).filter(|apis| !apis.is_empty()).cloned().collect();
            let served = served
                .get_or_try(&extra, || Served::new(self.settings.kube_version(), &self.apis, &extra).map(Arc::new))?;
            let plan = plans[task];
            let rendered = plan.render(self.scope(), &served, &self.apis, occasion)?;
            if rendered.may_have_read_apis && sees[&plan.id].is_empty() && self.waits_for(&plan.id).next().is_some() {
                lock(&misled).insert(plan.id.clone());
            }
            Ok(conclude(task, rendered.release))
        });
        let concluded = |(task, outcome): (usize, Step<_>)| {
            outcome.unwrap_or_else(|stop: Stop| conclude(task, plans[task].failed(stop.into_diagnostic())))
        };
        let misled = std::mem::take(&mut *lock(&misled));
        if misled.is_empty() { Ok(outcomes.into_iter().enumerate().map(concluded).collect()) } else { Err(misled) }
    }

    /// The releases to render, each with those whose CRDs it sees. A chart that never asks needs none of them.
    fn with_providers(
        &self,
        wanted: &BTreeSet<ObjectId>,
        readers: &BTreeSet<ObjectId>,
    ) -> BTreeMap<ObjectId, Vec<ObjectId>> {
        let (mut sees, mut level) = (BTreeMap::new(), wanted.clone());
        while !level.is_empty() {
            let waiting: Vec<&Plan> =
                level.iter().filter(|id| self.waits_for(id).next().is_some()).filter_map(|id| self.plan(id)).collect();
            let asks = self
                .engine
                .run_all(&waiting, |plan| Ok(readers.contains(&plan.id) || plan.names_api_versions(self.scope())?));
            sees.extend(level.into_iter().map(|id| (id, Vec::new())));
            for (plan, _) in waiting.iter().zip(asks).filter(|(_, asks)| matches!(asks, Ok(true))) {
                sees.insert(plan.id.clone(), self.waits_for(&plan.id).cloned().collect());
            }
            let is_unknown = |id: &&ObjectId| {
                !sees.contains_key(*id) && self.releases.get(*id).is_some_and(|entry| entry.provides.is_none())
            };
            level = waiting.iter().flat_map(|plan| &sees[&plan.id]).filter(is_unknown).cloned().collect();
        }
        sees
    }
}

//! Rendering the head of a release as what it will be: the next revision of the base.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

use foresail_flux::{Action, CrdPolicy, HelmRelease, Mark, Object};
use foresail_helm::HookEvent;
use foresail_kube::{ObjectId, ResourceId};
use foresail_runtime::Memo;
use foresail_yaml::{Node, Note, Value};

use super::deployed::{Deployed, Doubts, Surroundings};
use super::pair::Pair;
use crate::graph::{ClusterGraph, Group, release_key};
use crate::release::{ClusterApis, PREVIEW_SEED, Plan, Preserved, RenderMode, Target, spells};
use crate::scope::Scope;
use crate::stop::Step;
use crate::{Applier, Code, Diagnostic, Hold, Release, Resource, Role, Rollout, Severity, Status};

/// Renders anew each release that both sides have, and notes what the cluster gets of it.
pub(super) fn foretell(base: &ClusterGraph, head: &ClusterGraph, releases: &mut BTreeMap<ObjectId, Pair<Release>>) {
    let surroundings = OnceLock::new();
    let surroundings = || surroundings.get_or_init(|| Surroundings::of(base));
    let sides = [base, head].map(|graph| Side { graph, apis: Memo::default() });
    let pairs: Vec<_> =
        releases.values().filter_map(Pair::both).filter(|(old, _)| old.status == Status::Rendered).collect();
    let results = head.inputs.engine.run_all(&pairs, |&(old, new)| {
        let Some((old_plan, plan)) = base.plan(&old.id).zip(head.plan(&new.id)) else { return Ok(None) };
        Upgrade { sides: &sides, surroundings: &surroundings, old_plan, plan, install: new }.of(old).map(Some)
    });
    for (old, new) in results.into_iter().flatten().flatten() {
        releases.insert(new.id.clone(), Pair { base: Some(old), head: Some(new) });
    }
    for new in releases.values_mut().filter_map(|pair| pair.head.as_mut().filter(|_| pair.base.is_none())) {
        if Object(&new.object).is_paused() {
            new.rollout = Rollout { action: None, hold: Some(Hold::Suspended), sent: Some(Vec::new()) };
        }
    }
}

struct Side<'a> {
    graph: &'a ClusterGraph,
    apis: Memo<Option<Group>, Step<Arc<ClusterApis>>>,
}

impl Side<'_> {
    /// What the first render of `id` saw. The CRDs of what it waits for are at hand only if that asked for them.
    fn apis(&self, id: &ObjectId) -> Step<Arc<ClusterApis>> {
        let graph = self.graph;
        let group = graph.waits.group(id).filter(|_| graph.summary(id).is_some_and(|summary| summary.reads_apis));
        self.apis.get_or(&group, || {
            let members = group.into_iter().flat_map(|group| graph.waits.members(group));
            let provided = members.filter_map(|member| Some(&graph.summary(member)?.provides));
            ClusterApis::new(graph.inputs.settings.kube_version(), &graph.apis, provided).map(Arc::new)
        })
    }
}

struct Upgrade<'a> {
    sides: &'a [Side<'a>; 2],
    surroundings: &'a (dyn Fn() -> &'a Surroundings<'a> + Sync),
    old_plan: &'a Plan,
    plan: &'a Plan,
    /// The head as a first install.
    install: &'a Release,
}

/// One revision to render.
#[derive(Clone)]
struct Revision<'a> {
    plan: &'a Plan,
    scope: Scope<'a>,
    /// The revision that it upgrades.
    after: Option<&'a Release>,
    preserved: Option<Preserved>,
}

impl<'a> Upgrade<'a> {
    /// Both sides, as the cluster has and gets them.
    fn of(&self, old: &Release) -> Step<(Release, Release)> {
        let [base, head] = self.sides;
        let old = self.among_others(base, self.old_plan, old)?;
        let is_reinstalled = self.install.renames(&old).is_some();
        let is_stale = self.is_stale(&old) && !is_reinstalled;
        let next = Revision { plan: self.plan, scope: head.graph.scope(), after: Some(&old), preserved: None };
        let mut new = if is_reinstalled {
            self.revision(&Revision { after: None, ..next })?
        } else if self.starts_upgrade(&old, is_stale) {
            let mut new = self.revision(&next)?;
            let old_package = is_stale.then(|| self.plan.with_chart_of(self.old_plan));
            let mut real = Revision { preserved: preserved(&old, &new), ..next };
            if let Some(plan) = &old_package {
                real.plan = plan;
                real.scope.repository = &base.graph.inputs.repository;
            }
            if new.status == Status::Rendered && (is_stale || real.preserved.is_some()) {
                let hold = if is_stale { Hold::StalePackage } else { Hold::PreservedValues };
                new = held(new, self.revision(&real)?, hold);
            }
            new
        } else {
            let mut new = self.among_others(head, self.plan, self.install)?;
            hold_all(&mut new, &old, if is_stale { Hold::StalePackage } else { Hold::NoUpgrade });
            new
        };
        if self.is_suspended(&old) {
            hold_all(&mut new, &old, Hold::Suspended);
        }
        settle_crds(&mut new, &old);
        Ok((old, new))
    }

    fn is_stale(&self, old: &Release) -> bool {
        let [before, after] = [old, self.install].map(|release| &release.chart);
        self.install.applier == Applier::Flux
            && before
                .git_content
                .as_ref()
                .zip(after.git_content.as_ref())
                .is_some_and(|(before, after)| before != after)
            && (&before.name, &before.version) == (&after.name, &after.version)
            && !self.plan.is_packed_anew(self.old_plan)
    }

    /// helm-controller never compares a chart's files, and neither applier compares the cluster's APIs.
    fn starts_upgrade(&self, old: &Release, is_stale: bool) -> bool {
        let new = self.install;
        let [before, after] = [self.old_plan, self.plan].map(Plan::release);
        let has_other_strategy = before.post_render_strategy_node() != after.post_render_strategy_node();
        (&old.chart.name, &old.chart.version, &old.values) != (&new.chart.name, &new.chart.version, &new.values)
            || before.post_renderers_node() != after.post_renderers_node()
            || before.object().common_metadata_node() != after.object().common_metadata_node()
            || (old.chart.git_content != new.chart.git_content && !is_stale)
            || (new.applier == Applier::Reconcile && (has_other_strategy || old.extensions != new.extensions))
            || (new.applier == Applier::Flux && self.plan.is_packed_anew(self.old_plan))
    }

    /// A suspended owner holds back the HelmRelease itself, and not a new chart.
    fn is_suspended(&self, old: &Release) -> bool {
        let new = self.install;
        let is_owner_paused = self.sides[1].graph.object(&new.owner).is_some_and(|owner| Object(owner).is_paused());
        Object(&new.object).is_paused() || (is_owner_paused && new.applier == Applier::Flux && old.object != new.object)
    }

    /// A first install whose `lookup` finds what the Kustomizations apply, as that of an upgrade does.
    fn among_others(&self, side: &Side, plan: &Plan, install: &Release) -> Step<Release> {
        if !has_looked_up(install) {
            return Ok(install.clone());
        }
        let first = Revision { plan, scope: side.graph.scope(), after: None, preserved: None };
        let (mut release, doubts) = self.render(side, &first, 1, PREVIEW_SEED, install)?;
        if release.status != Status::Rendered {
            release = install.clone();
        }
        Ok(with_doubts(side.graph, release, doubts))
    }

    fn revision(&self, revision: &Revision) -> Step<Release> {
        let head = &self.sides[1];
        let number = 1 + u32::from(revision.after.is_some());
        let (mut release, doubts) = self.render(head, revision, number, PREVIEW_SEED + 1, self.install)?;
        let is_in_doubt = !doubts.unanswered.is_empty() || doubts.has_partial;
        if release.status != Status::Rendered && is_in_doubt {
            // A chart may insist on what a real cluster has, such as a Secret that is made outside git.
            release = self.install.clone();
        } else if release.used_entropy || release.loaded_chart.as_ref().is_some_and(|chart| spells(chart, b".Revision"))
        {
            let (as_before, _) = self.render(head, revision, 1, PREVIEW_SEED, self.install)?;
            for (resource, before) in release.resources.iter_mut().zip(as_before.resources) {
                if revision.after.is_some() && is_idle_in_upgrade(resource) {
                    *resource = before;
                } else {
                    mark_anew(&mut resource.object, &before.object);
                }
            }
        }
        release.rollout.action = Some(if revision.after.is_some() { Action::Upgrade } else { Action::Install });
        Ok(with_doubts(head.graph, release, doubts))
    }

    fn render(
        &self,
        side: &Side,
        revision: &Revision,
        number: u32,
        seed: u64,
        install: &Release,
    ) -> Step<(Release, Doubts)> {
        let surroundings = || (self.surroundings)();
        let cluster = Deployed::new(&surroundings, revision.after, install);
        let target = Target::new(number, revision.after.is_some(), &cluster)
            .foretold(seed)
            .preserving(revision.preserved.clone());
        let rendered =
            revision.plan.render(revision.scope, &*side.apis(&install.id)?, RenderMode::Revision(&target))?;
        Ok((side.graph.finish(rendered.release), cluster.take_doubts()))
    }
}

/// Such a hook is not sent, so what it draws anew changes nothing.
fn is_idle_in_upgrade(resource: &Resource) -> bool {
    resource.role == Role::Hook
        && !HookEvent::all_of(&resource.object).into_iter().flatten().any(HookEvent::is_of_upgrade)
}

fn has_looked_up(release: &Release) -> bool {
    release.diagnostics.iter().any(|note| note.code == Code::Lookup)
}

/// Puts what could not be told in the place of the note that `lookup` finds nothing.
fn with_doubts(graph: &ClusterGraph, mut release: Release, Doubts { unanswered, .. }: Doubts) -> Release {
    release.diagnostics.retain(|note| note.code != Code::Lookup);
    if unanswered.is_empty() {
        return release;
    }
    let is_near_secrets = (release.values.has_secrets() || release.object.has_secrets()) && !graph.gate.shows_secrets();
    let sought =
        if is_near_secrets { format!("{} more", unanswered.len()) } else { Vec::from_iter(unanswered).join(", ") };
    let message = format!("besides what git has, the chart looks up {sought}, so the cluster may get something else");
    let note = Diagnostic::new(Severity::Info, Code::Lookup, message).with_hint("give a copy with `--stand-in FILE`");
    release.diagnostics.push(graph.add_context(note, &release_key(&release.id)));
    release
}

fn preserved(old: &Release, new: &Release) -> Option<Preserved> {
    let chart =
        old.loaded_chart.as_ref().filter(|_| HelmRelease(&new.object).action(Action::Upgrade).preserves_values())?;
    Some(Preserved { defaults: chart.default_values().clone(), values: old.values.clone() })
}

/// `written`, of which the cluster gets `real`.
fn held(mut written: Release, real: Release, hold: Hold) -> Release {
    if real.status != Status::Rendered {
        return Release { chart: written.chart, values: written.values, ..real };
    }
    written.rollout.hold = Some(hold);
    written.rollout.sent = Some(real.resources);
    written
}

fn hold_all(new: &mut Release, old: &Release, hold: Hold) {
    new.rollout.action = None;
    new.rollout.hold = Some(hold);
    new.rollout.sent = Some(old.resources.clone());
}

/// Notes on each scalar of `node` that `before` has otherwise, although it comes from the same chart and values.
fn mark_anew(node: &mut Node, before: &Node) {
    if node == before {
        return;
    }
    match &mut node.value {
        Value::Map(fields) => fields.iter_mut().for_each(|(key, field)| mark_anew(field, &before[key.as_str()])),
        Value::List(items) => {
            items.make_mut().iter_mut().zip(before.items()).for_each(|(item, was)| mark_anew(item, was))
        }
        _ => node.add_note(Note::Anew),
    }
}

/// Leaves of the chart's `crds/` what its policy sends.
fn settle_crds(new: &mut Release, old: &Release) {
    let Some(action) = new.rollout.action else { return };
    if new.sent().iter().all(|resource| resource.role != Role::Crd) {
        return;
    }
    let settings = HelmRelease(&new.object).action(action);
    let policy = if new.applier == Applier::Flux { settings.promised_crds() } else { settings.crds() };
    let lasting = old.resources.iter().filter(|resource| resource.role != Role::Hook);
    let earlier: BTreeMap<ResourceId, &Resource> =
        lasting.map(|found| (ResourceId::stored(&found.object), found)).collect();
    let in_manifest = new.sent().iter().filter(|resource| resource.role == Role::Manifest);
    let in_manifest: BTreeSet<ResourceId> = in_manifest.map(|resource| ResourceId::stored(&resource.object)).collect();
    let arrival = |resource: &Resource| {
        if resource.role != Role::Crd {
            return Some(resource.clone());
        }
        let id = ResourceId::stored(&resource.object);
        // An upgrade sends `crds/` first, and then deletes what has left its manifest. An uninstall comes before both.
        let has_left = |was: &Resource| {
            was.role == Role::Manifest && !Mark::HelmKeep.is_on(&was.object) && !in_manifest.contains(&id)
        };
        match (earlier.get(&id), policy) {
            (Some(was), _) if has_left(was) => Some(resource.clone()).filter(|_| action == Action::Install),
            (_, CrdPolicy::CreateReplace) | (None, CrdPolicy::Create) => Some(resource.clone()),
            (was, _) => was.map(|was| Resource { object: was.object.clone(), role: Role::Crd }),
        }
    };
    let sent: Vec<Resource> = new.sent().iter().filter_map(arrival).collect();
    if sent != new.sent() {
        new.rollout.sent = Some(sent);
    }
}

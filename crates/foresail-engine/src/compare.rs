//! Resolves what may differ between two states of a cluster, and nothing that provably doesn't.

use std::collections::{BTreeMap, BTreeSet};

use foresail_flux::fetch::Revision;
use foresail_flux::{Kind, ObjectKey};
use foresail_kube::ObjectId;
use foresail_yaml::Node;

use crate::apis::Apis;
use crate::kustomization::{files_differ, likely_folder};
use crate::release::RenderMode;
use crate::secrets::Gate;
use crate::unknown::Placeholders;
use crate::{ClusterGraph, Diagnostic, Kustomization, Release, Status, batch};

/// One thing, before and after. At least one side is there.
#[derive(Debug, Clone)]
pub struct Pair<T> {
    /// Before; none if it is added.
    pub base: Option<T>,
    /// After; none if it is removed.
    pub head: Option<T>,
}

/// Whether releases with equal inputs are rendered.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Thoroughness {
    /// They are not. Equal inputs give equal results.
    SkipProven,
    /// They are, on both sides.
    RenderAll,
}

/// Two states of one cluster, side by side.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Comparison {
    /// The cluster's entry folder.
    pub cluster: String,
    /// The minor version of its Kubernetes, after.
    pub kube_minor: u64,
    /// The same, before.
    pub base_kube_minor: u64,
    /// Its wanted Kustomizations, changed or not, sorted.
    pub kustomizations: Vec<Pair<Kustomization>>,
    /// The rest of them, since what they prune and suspend bears on what is wanted.
    pub other_kustomizations: Vec<Pair<Kustomization>>,
    /// Those of its Kustomizations that are skipped in the head, and whose files differ.
    pub changed_unseen: BTreeSet<ObjectKey>,
    /// The releases whose inputs or results differ, sorted.
    pub releases: Vec<Pair<Release>>,
    /// The releases that differ only because the commit does.
    pub commit_only: Vec<ObjectId>,
    /// How many other releases there are.
    pub unchanged: usize,
    /// For each Kustomization and release that any release waits for, how many do.
    pub dependents: BTreeMap<ObjectKey, usize>,
    /// What all that is shown of it must pass.
    pub gate: Gate,
    /// The placeholders that the head has issued for its Kustomizations and these releases.
    placeholders: Placeholders,
    /// The problems of the head, sorted.
    pub diagnostics: Vec<Diagnostic>,
}

/// Compares two walked clusters, of which one may not exist. `wanted` picks the releases and Kustomizations.
pub fn compare(
    base: Option<ClusterGraph>,
    head: Option<ClusterGraph>,
    wanted: impl Fn(&ObjectId) -> bool,
    thoroughness: Thoroughness,
) -> Comparison {
    let mut sides = Sides { base, head, releases: BTreeMap::new(), suspects: BTreeSet::new() };
    // Taken before any release is resolved, so that the result doesn't depend on which are.
    let mut diagnostics = sides.head.iter().flat_map(ClusterGraph::diagnostics).collect::<Vec<_>>();
    loop {
        let fresh = sides.new_suspects(&wanted);
        if fresh.is_empty() {
            break;
        }
        sides.resolve(|id| fresh.contains(id));
        sides.suspects.extend(fresh);
    }
    if thoroughness == Thoroughness::RenderAll {
        sides.resolve(&wanted);
    }
    let commit_only = sides.fold_commit_only(&wanted);
    let Sides { base, head, mut releases, suspects } = sides;
    releases.retain(|id, pair| !commit_only.contains(id) && (suspects.contains(id) || !pair.is_same()));

    let mut kustomizations: BTreeMap<ObjectKey, Pair<Kustomization>> = BTreeMap::new();
    for (cluster, is_head) in [(&base, false), (&head, true)] {
        for kustomization in cluster.iter().flat_map(ClusterGraph::kustomizations) {
            kustomizations.entry(kustomization.key.clone()).or_insert(Pair::EMPTY).set(is_head, kustomization.clone());
        }
    }
    let (kustomizations, others): (BTreeMap<_, _>, BTreeMap<_, _>) =
        kustomizations.into_iter().partition(|(key, _)| wanted(&key.id));
    let unrendered: Vec<Release> = head
        .iter()
        .flat_map(ClusterGraph::planned)
        .filter(|release| wanted(&release.id) && !releases.contains_key(&release.id))
        .collect();
    let head_releases = releases.values().filter_map(|pair| pair.head.as_ref()).chain(&unrendered);
    diagnostics.extend(head_releases.flat_map(|release| release.diagnostics.clone()));
    diagnostics.extend(
        kustomizations.values().filter_map(|pair| pair.head.as_ref()).flat_map(|built| built.diagnostics.clone()),
    );
    let failed = others.values().filter_map(|pair| pair.head.as_ref()).filter(|built| built.may_hide_others());
    diagnostics.extend(failed.flat_map(|built| built.diagnostics.clone()));
    let base_built = base.iter().flat_map(ClusterGraph::kustomizations).flat_map(|built| &built.diagnostics);
    let base_releases =
        releases.values().filter_map(|pair| pair.base.as_ref()).flat_map(|release| &release.diagnostics);
    // A base that fails does not count, but one that can't be read would hide what is removed.
    let unread = base_built.chain(base_releases).filter(|fault| fault.is_fault_of_clone);
    let in_base = |fault: &Diagnostic| Diagnostic {
        message: format!("in the base, {}", fault.message),
        origin: None,
        ..fault.clone()
    };
    let unread: Vec<_> =
        unread.filter(|fault| diagnostics.iter().all(|own| own.message != fault.message)).map(in_base).collect();
    diagnostics.extend(unread);
    diagnostics.sort();

    let mut placeholders = Placeholders::default();
    if let Some(head) = &head {
        placeholders.extend(head.scope().placeholders);
        releases.keys().filter_map(|id| head.plan(id)).for_each(|plan| placeholders.extend(plan.placeholders()));
    }
    let latest = head.as_ref().or(base.as_ref());
    let mut comparison = Comparison {
        cluster: latest.map(|cluster| cluster.entry().to_string()).unwrap_or_default(),
        kube_minor: latest.map_or(0, ClusterGraph::kube_minor),
        base_kube_minor: base.as_ref().or(latest).map_or(0, ClusterGraph::kube_minor),
        changed_unseen: base
            .as_ref()
            .zip(head.as_ref())
            .map(|(base, head)| changed_unseen(base, head))
            .unwrap_or_default(),
        kustomizations: kustomizations.into_values().collect(),
        other_kustomizations: others.into_values().collect(),
        releases: releases.into_values().collect(),
        unchanged: unrendered.len() - commit_only.len(),
        commit_only: commit_only.into_iter().collect(),
        dependents: base.iter().chain(&head).flat_map(dependents).collect(),
        gate: base.iter().chain(&head).map(|side| side.gate().clone()).reduce(|a, b| a.merged(&b)).unwrap_or_default(),
        placeholders,
        diagnostics,
    };
    if comparison.gate.shows_secrets() {
        comparison.unmask();
    }
    comparison
}

impl Comparison {
    /// Whether a text of the head has a stand-in for something that lives only in the cluster.
    pub fn holds_placeholder(&self, text: &str) -> bool {
        self.placeholders.are_in_text(text)
    }

    // Masks that come from structure are set as files are read, whatever is to be shown.
    fn unmask(&mut self) {
        for built in self.kustomizations.iter_mut().chain(&mut self.other_kustomizations).flat_map(Pair::sides_mut) {
            built.resources.iter_mut().chain([&mut built.object]).for_each(Node::unmask);
        }
        for release in self.releases.iter_mut().flat_map(Pair::sides_mut) {
            let resources = release.resources.iter_mut().map(|resource| &mut resource.object);
            resources.chain([&mut release.object, &mut release.values]).for_each(Node::unmask);
        }
    }
}

impl<T> Pair<T> {
    const EMPTY: Self = Self { base: None, head: None };

    fn set(&mut self, is_head: bool, item: T) {
        *(if is_head { &mut self.head } else { &mut self.base }) = Some(item);
    }

    fn sides_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.base.iter_mut().chain(&mut self.head)
    }

    /// The head, or the base of what is removed.
    pub fn latest(&self) -> Option<&T> {
        self.head.as_ref().or(self.base.as_ref())
    }
}

impl Pair<Release> {
    fn is_same(&self) -> bool {
        self.base.as_ref().zip(self.head.as_ref()).is_some_and(|(base, head)| same_result(base, head))
    }
}

fn same_result(a: &Release, b: &Release) -> bool {
    a.status == b.status
        && a.chart == b.chart
        && a.values == b.values
        && a.resources == b.resources
        && a.object == b.object
}

struct Sides {
    base: Option<ClusterGraph>,
    head: Option<ClusterGraph>,
    releases: BTreeMap<ObjectId, Pair<Release>>,
    /// The releases whose inputs differ.
    suspects: BTreeSet<ObjectId>,
}

impl Sides {
    fn ids(&self) -> BTreeSet<&ObjectId> {
        self.base.iter().chain(&self.head).flat_map(ClusterGraph::plans).map(|plan| &plan.id).collect()
    }

    fn resolve(&mut self, wanted: impl Fn(&ObjectId) -> bool) {
        for (cluster, is_head) in [(&mut self.base, false), (&mut self.head, true)] {
            for release in cluster.iter_mut().flat_map(|cluster| cluster.resolve(&wanted, |release| release)) {
                self.releases.entry(release.id.clone()).or_insert(Pair::EMPTY).set(is_head, release);
            }
        }
    }

    fn new_suspects(&self, wanted: &impl Fn(&ObjectId) -> bool) -> BTreeSet<ObjectId> {
        let undecided = self.ids().into_iter().filter(|id| wanted(id) && !self.suspects.contains(id));
        let (Some(base), Some(head)) = (&self.base, &self.head) else { return undecided.cloned().collect() };
        let is_same_cluster = base.scope().renders_like(&head.scope()) && base.apis == head.apis;
        let mut same_charts = Default::default();
        let mut own_inputs_differ = |id: &ObjectId| match (base.plan(id), head.plan(id)) {
            (Some(before), Some(after)) => !before.has_same_inputs(base.scope(), after, head.scope(), &mut same_charts),
            _ => true,
        };
        let mut differs = |id: &ObjectId| {
            // What another shard renders is not here to be looked at, so its inputs speak for it.
            let mut provider_differs = |other: &ObjectId| match wanted(other) {
                true => self.suspects.contains(other) && provided_by(base, other) != provided_by(head, other),
                false => own_inputs_differ(other),
            };
            !is_same_cluster
                || !base.waits_for(id).eq(head.waits_for(id))
                || head.waits_for(id).any(&mut provider_differs)
                || own_inputs_differ(id)
        };
        undecided.filter(|id| differs(id)).cloned().collect()
    }

    fn fold_commit_only(&self, wanted: &impl Fn(&ObjectId) -> bool) -> BTreeSet<ObjectId> {
        let (Some(base), Some(head)) = (&self.base, &self.head) else { return BTreeSet::new() };
        let follows = |id: &&ObjectId| {
            wanted(id) && [base, head].iter().all(|side| side.plan(id).is_some_and(|plan| plan.follows_commit()))
        };
        let following: BTreeSet<ObjectId> = self.ids().into_iter().filter(follows).cloned().collect();
        if following.is_empty() || commit(base) == commit(head) {
            return BTreeSet::new();
        }
        let (suspects, mut folded): (BTreeSet<_>, BTreeSet<_>) =
            following.into_iter().partition(|id| self.suspects.contains(id));
        let again = batch::render(head, &suspects, RenderMode::AtCommit(commit(base)), &|release| release);
        for again in again.into_iter().filter_map(|rendered| rendered.result) {
            let before = self.releases.get(&again.id).and_then(|pair| pair.base.as_ref());
            let again = Release {
                chart: crate::ChartSummary {
                    git_content: before.and_then(|before| before.chart.git_content.clone()),
                    ..again.chart
                },
                ..again
            };
            if again.status == Status::Rendered && before.is_some_and(|before| same_result(before, &again)) {
                folded.insert(again.id);
            }
        }
        folded
    }
}

fn commit(cluster: &ClusterGraph) -> &Revision {
    cluster.inputs.repository.revision()
}

fn provided_by<'a>(cluster: &'a ClusterGraph, id: &ObjectId) -> Option<&'a Apis> {
    cluster.releases.get(id)?.provides.as_deref().filter(|apis| !apis.is_empty())
}

fn changed_unseen(base: &ClusterGraph, head: &ClusterGraph) -> BTreeSet<ObjectKey> {
    let [before, after] = [base, head].map(|side| &**side.scope().repository.tree());
    let differs = |built: &&Kustomization| {
        likely_folder(head.scope(), &built.object).is_some_and(|folder| files_differ(before, after, folder))
    };
    let skipped = head.kustomizations().filter(|built| matches!(built.status, Status::Skipped(_)));
    skipped.filter(differs).map(|built| built.key.clone()).collect()
}

fn dependents(cluster: &ClusterGraph) -> BTreeMap<ObjectKey, usize> {
    let mut counts = BTreeMap::new();
    for plan in cluster.plans() {
        let awaited: Vec<ObjectKey> =
            cluster.waits_for(&plan.id).map(|id| ObjectKey::new(Kind::HelmRelease, id.clone())).collect();
        for key in awaited.into_iter().chain(cluster.awaited_kustomizations(&plan.id)) {
            *counts.entry(key).or_default() += 1;
        }
    }
    counts
}

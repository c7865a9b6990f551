//! Resolves what may differ between two states of a cluster, and nothing that provably doesn't.

mod pair;
mod releases;
mod validation;

use std::collections::{BTreeMap, BTreeSet};

use foresail_flux::{Kind, ObjectKey};
use foresail_kube::{ObjectId, ResourceId};
use foresail_yaml::Node;

pub use self::pair::Pair;
use self::releases::{Differences, Finder, OverBudget};

use crate::graph::{ClusterGraph, release_key};
use crate::kustomization::{files_differ, likely_folder};
use crate::secrets::Gate;
use crate::unknown::Placeholders;
use crate::{Code, Diagnostic, Kustomization, Release, Status};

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
    /// The wanted releases whose inputs or results differ, sorted.
    pub releases: Vec<Pair<Release>>,
    /// Those that are not wanted, if one that is gains or loses anything, since that may have moved between them.
    pub other_releases: Vec<Pair<Release>>,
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
    let mut graphs = Pair { base, head };
    // An unchanged chart may render a Kustomization for a folder that has changed.
    graphs.sides_mut().for_each(ClusterGraph::look_into_remote_charts);
    let compared = releases(&mut graphs, &wanted, thoroughness).and_then(|(found, others)| {
        let findings = validation::diagnostics(&mut graphs, &found, &wanted)?;
        let new = new_objects(&graphs, &found);
        if let Some(head) = graphs.head.as_mut().filter(|_| !new.is_empty()) {
            // Any unchanged release may have one of them too.
            head.summarize(
                &head.plans().map(|plan| &plan.id).filter(|id| head.summary(id).is_none()).cloned().collect(),
            );
        }
        let mut comparison = assemble(&graphs, found, others, &new, &wanted);
        comparison.diagnostics.extend(findings);
        comparison.diagnostics.sort();
        Ok(comparison)
    });
    let mut comparison = match compared {
        Ok(comparison) => comparison,
        Err(OverBudget) => {
            let mut comparison = assemble(&graphs, Differences::default(), Vec::new(), &BTreeSet::new(), &|_| false);
            comparison.diagnostics =
                Vec::from_iter(graphs.latest().map(|graph| graph.about_cluster(graph.inputs.engine.budget.exceeded())));
            comparison
        }
    };
    if comparison.gate.shows_secrets() {
        comparison.unmask();
    }
    comparison
}

/// The wanted releases that differ, and the others that bear on them.
fn releases(
    graphs: &mut Pair<ClusterGraph>,
    wanted: &dyn Fn(&ObjectId) -> bool,
    thoroughness: Thoroughness,
) -> Result<(Differences, Vec<Pair<Release>>), OverBudget> {
    let found = Finder::new(graphs).find(wanted, thoroughness)?;
    let unwanted: BTreeSet<ObjectId> = found.changed.iter().filter(|id| !wanted(id)).cloned().collect();
    let mut others = BTreeMap::new();
    if !unwanted.is_empty() && may_involve_others(graphs, &found, wanted) {
        Finder::new(graphs).render(&unwanted, &mut others)?;
    }
    Ok((found, others.into_values().collect()))
}

/// Whether a wanted owner comes, goes, or gains or loses an object, or is itself applied by a chart.
fn may_involve_others(graphs: &Pair<ClusterGraph>, found: &Differences, wanted: &dyn Fn(&ObjectId) -> bool) -> bool {
    let is_from_chart =
        |key: &ObjectKey| graphs.sides().any(|graph| graph.owners(key).any(|owner| owner.kind == Kind::HelmRelease));
    let mut of_kustomizations = kustomizations(graphs).into_iter().filter(|(key, _)| wanted(&key.id));
    of_kustomizations.any(|(key, pair)| is_from_chart(key) || has_other_objects(&pair, |built| built.resources.iter()))
        || found
            .releases
            .iter()
            .any(|(id, pair)| is_from_chart(&release_key(id)) || has_other_objects(pair, objects_of))
}

fn objects_of(release: &Release) -> impl Iterator<Item = &Node> {
    release.resources.iter().map(|resource| &resource.object)
}

fn has_other_objects<'a, T, I: Iterator<Item = &'a Node>>(pair: &'a Pair<T>, objects: impl Fn(&'a T) -> I) -> bool {
    pair.both().is_none_or(|(base, head)| objects(base).map(ResourceId::of).ne(objects(head).map(ResourceId::of)))
}

/// The objects that any Kustomization, or any of the releases that were `found`, has in the head alone.
fn new_objects(graphs: &Pair<ClusterGraph>, found: &Differences) -> BTreeSet<ResourceId> {
    let mut new: BTreeSet<ResourceId> = found.releases.values().flat_map(|pair| gained(pair, objects_of)).collect();
    new.extend(kustomizations(graphs).values().flat_map(|pair| gained(pair, |built| built.resources.iter())));
    new
}

/// The objects that an owner has in the head alone.
fn gained<'a, T, I: Iterator<Item = &'a Node>>(
    pair: &'a Pair<T>,
    objects: impl Fn(&'a T) -> I,
) -> BTreeSet<ResourceId> {
    if pair.both().is_some_and(|(base, head)| objects(base).eq(objects(head))) {
        return BTreeSet::new();
    }
    let ids = |side: &'a Option<T>| side.iter().flat_map(&objects).map(ResourceId::of).collect::<BTreeSet<_>>();
    &ids(&pair.head) - &ids(&pair.base)
}

fn kustomizations(graphs: &Pair<ClusterGraph>) -> BTreeMap<&ObjectKey, Pair<&Kustomization>> {
    let mut pairs = BTreeMap::new();
    for built in graphs.base.iter().flat_map(ClusterGraph::kustomizations) {
        pairs.entry(&built.key).or_insert(Pair::EMPTY).base = Some(built);
    }
    for built in graphs.head.iter().flat_map(ClusterGraph::kustomizations) {
        pairs.entry(&built.key).or_insert(Pair::EMPTY).head = Some(built);
    }
    pairs
}

fn assemble(
    graphs: &Pair<ClusterGraph>,
    found: Differences,
    other_releases: Vec<Pair<Release>>,
    new: &BTreeSet<ResourceId>,
    wanted: &dyn Fn(&ObjectId) -> bool,
) -> Comparison {
    let Some(latest) = graphs.latest() else { return Comparison::default() };
    let mut comparison = Comparison {
        cluster: latest.entry().to_string(),
        kube_minor: latest.kube_minor(),
        base_kube_minor: graphs.base.as_ref().unwrap_or(latest).kube_minor(),
        changed_unseen: graphs.both().map(|(base, head)| changed_unseen(base, head)).unwrap_or_default(),
        dependents: graphs.sides().flat_map(ClusterGraph::dependents).collect(),
        gate: graphs.sides().fold(latest.gate.clone(), |gate, side| gate.merged(&side.gate)),
        other_releases,
        ..Comparison::default()
    };
    for (key, pair) in kustomizations(graphs) {
        let list = if wanted(&key.id) { &mut comparison.kustomizations } else { &mut comparison.other_kustomizations };
        list.push(Pair { base: pair.base.cloned(), head: pair.head.cloned() });
    }
    if let Some(head) = &graphs.head {
        comparison.placeholders.extend(&head.placeholders);
        for plan in head.plans().filter(|plan| wanted(&plan.id)) {
            if found.releases.contains_key(&plan.id) {
                comparison.placeholders.extend(plan.placeholders());
                continue;
            }
            comparison.unchanged += usize::from(!found.commit_only.contains(&plan.id));
            comparison
                .diagnostics
                .extend(plan.diagnostics().map(|note| head.add_context(note.clone(), &release_key(&plan.id))));
        }
        comparison.diagnostics.extend(not_checked(head, &found.changed));
    }
    comparison.commit_only = found.commit_only.into_iter().collect();
    comparison.releases = found.releases.into_values().collect();
    comparison.add_diagnostics(graphs.head.as_ref(), new);
    // An object that is added or removed is listed whole, so the report holds on to as much.
    let one_sided = comparison.releases.iter().filter(|pair| pair.both().is_none()).filter_map(Pair::latest);
    latest.inputs.engine.budget.note_reported(one_sided.map(|release| release.weight()).sum());
    comparison
}

impl Comparison {
    /// Whether a text of the head has a stand-in for something that lives only in the cluster.
    pub fn holds_placeholder(&self, text: &str) -> bool {
        self.placeholders.are_in_text(text)
    }

    fn add_diagnostics(&mut self, head: Option<&ClusterGraph>, new: &BTreeSet<ResourceId>) {
        let all_kustomizations = || self.kustomizations.iter().chain(&self.other_kustomizations);
        // Which unchanged releases have been looked at varies, so only what the change brings can make them conflict.
        let mut all = head.map(|head| head.diagnostics_with(|_, id| new.contains(id))).unwrap_or_default();

        let hiding = self
            .other_kustomizations
            .iter()
            .filter_map(|pair| pair.head.as_ref())
            .filter(|built| built.may_hide_others());
        let built = self.kustomizations.iter().filter_map(|pair| pair.head.as_ref()).chain(hiding);
        all.extend(built.flat_map(|built| built.diagnostics.clone()));
        all.extend(
            self.releases.iter().filter_map(|pair| pair.head.as_ref()).flat_map(|release| release.diagnostics.clone()),
        );

        // A base that fails does not count, but one that can't be read would hide what is removed.
        let of_kustomizations = all_kustomizations().filter_map(|pair| pair.base.as_ref()?.status.reason());
        let of_releases = self.releases.iter().filter_map(|pair| pair.base.as_ref()?.status.reason());
        for fault in of_kustomizations.chain(of_releases).filter(|fault| fault.is_fault_of_clone) {
            if all.iter().all(|own| own.message != fault.message) {
                all.push(Diagnostic {
                    message: format!("in the base, {}", fault.message),
                    origin: None,
                    ..fault.clone()
                });
            }
        }
        self.diagnostics.extend(all);
        self.diagnostics.sort();
    }

    // Masks that come from structure are set as files are read, whatever is to be shown.
    fn unmask(&mut self) {
        for built in self.kustomizations.iter_mut().chain(&mut self.other_kustomizations).flat_map(Pair::sides_mut) {
            built.resources.iter_mut().chain([&mut built.object]).for_each(Node::unmask);
        }
        for release in self.releases.iter_mut().chain(&mut self.other_releases).flat_map(Pair::sides_mut) {
            let resources = release.resources.iter_mut().map(|resource| &mut resource.object);
            resources.chain([&mut release.object, &mut release.values]).for_each(Node::unmask);
        }
    }
}

/// One warning for all unchanged releases whose charts can't be had.
fn not_checked(head: &ClusterGraph, changed: &BTreeSet<ObjectId>) -> Option<Diagnostic> {
    let unchanged = head.releases.iter().filter(|(id, _)| !changed.contains(id));
    let mut unread = unchanged.filter_map(|(id, entry)| Some((id, entry.remote_mentions.as_ref()?.as_ref().err()?)));
    let (id, reason) = unread.next()?;
    let reason = head.add_context(reason.clone(), &release_key(id));
    let subject = match unread.count() {
        0 => format!("the unchanged release {id} was"),
        more => format!("the unchanged release {id} and {more} more were"),
    };
    let message = format!("{subject} not checked for what the change bears on, since {}", reason.message);
    Some(head.about_cluster(Diagnostic::warning(Code::NotChecked, message)))
}

fn changed_unseen(base: &ClusterGraph, head: &ClusterGraph) -> BTreeSet<ObjectKey> {
    let [before, after] = [base, head].map(|side| &**side.scope().repository.tree());
    let differs = |built: &&Kustomization| {
        likely_folder(head.scope(), &built.object).is_some_and(|folder| files_differ(before, after, folder))
    };
    let skipped = head.kustomizations().filter(|built| matches!(built.status, Status::Skipped(_)));
    skipped.filter(differs).map(|built| built.key.clone()).collect()
}

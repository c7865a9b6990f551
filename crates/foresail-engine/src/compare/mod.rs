//! Resolves what may differ between two states of a cluster, and nothing that provably doesn't.
//!
//! The base stands for the cluster. So a release of the head is rendered as its [`upgrade`], and only a problem that
//! the base lacks is the change's to [`blame`].

mod blame;
mod deployed;
mod moves;
mod pair;
mod releases;
mod upgrade;
mod validation;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foresail_flux::ObjectKey;
use foresail_kube::data::Holders;
use foresail_kube::{ObjectId, ResourceId};
use foresail_tree::TreePath;
use foresail_yaml::Node;

use self::blame::Excuses;
pub use self::pair::Pair;
use self::releases::{Differences, Finder, OverBudget};
use crate::graph::{ClusterGraph, release_key};
use crate::kustomization::{Read, files_differ, likely_folder, likely_reads};
use crate::secrets::Gate;
use crate::unknown::Placeholders;
use crate::validate::pass::Recreation;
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
    /// Those of its Kustomizations that the head can't build, and whose files differ.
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
    /// The kinds that hold data, by the settings of either side.
    pub holders: Holders,
    /// The objects that their Kustomization deletes, since it has `force` and the server refuses their update.
    pub recreated: BTreeMap<ResourceId, Recreation>,
    /// The errors of the base that the head lacks.
    pub fixed: Vec<Diagnostic>,
    /// What the head's Kustomizations have read.
    reads: Vec<Arc<Read>>,
    /// The folders that those which can't be built may read.
    unread: Vec<TreePath>,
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
    if let Pair { base: Some(base), head: Some(head) } = &mut graphs {
        blame::keep_objects_of_failed(base, head);
    }
    // An unchanged chart may render a Kustomization for a folder that has changed.
    graphs.sides_mut().for_each(ClusterGraph::look_into_remote_charts);
    let mut comparison = within_budget(&mut graphs, &wanted, thoroughness).unwrap_or_else(|OverBudget| {
        let exceeded = graphs.latest().map(|graph| graph.about_cluster(graph.inputs.engine.budget.exceeded()));
        Comparison { diagnostics: Vec::from_iter(exceeded), ..outline(&graphs, &|_| false) }
    });
    if comparison.gate.shows_secrets() {
        comparison.unmask();
    }
    for graph in graphs.sides_mut() {
        // Freeing these takes a while, and nothing waits for it.
        let entries = (std::mem::take(&mut graph.kustomizations), std::mem::take(&mut graph.releases));
        graph.inputs.engine.pool.spawn(|| drop(entries));
    }
    comparison
}

fn within_budget(
    graphs: &mut Pair<ClusterGraph>,
    wanted: &dyn Fn(&ObjectId) -> bool,
    thoroughness: Thoroughness,
) -> Result<Comparison, OverBudget> {
    let mut found = Finder::new(graphs).find(wanted, thoroughness)?;
    let unwanted: BTreeSet<ObjectId> = found.changed.iter().filter(|id| !wanted(id)).cloned().collect();
    let mut others = BTreeMap::new();
    if let Some((base, head)) = graphs.both() {
        upgrade::foretell(base, head, &mut found.releases);
    }
    if !unwanted.is_empty() && moves::may_involve_others(graphs, &found.releases, wanted) {
        Finder::new(graphs).render(&unwanted, &mut others)?;
        graphs.both().into_iter().for_each(|(base, head)| upgrade::foretell(base, head, &mut others));
    }
    let judgement = validation::judge(graphs, &found, wanted)?;
    let new = moves::new_objects(graphs, &found.releases);
    if let Some(head) = graphs.head.as_mut().filter(|_| !new.is_empty()) {
        // Any unchanged release may have one of them too.
        head.summarize_lacking(&head.plans().map(|plan| plan.id.clone()).collect());
    }

    let mut comparison = outline(graphs, wanted);
    let Differences { releases, changed, commit_only } = found;
    let unchanged = graphs.head.iter().flat_map(ClusterGraph::plans).map(|plan| &plan.id);
    comparison.unchanged =
        unchanged.filter(|id| wanted(id) && !releases.contains_key(id) && !commit_only.contains(id)).count();
    comparison.commit_only = commit_only.into_iter().collect();
    comparison.releases = releases.into_values().collect();
    comparison.other_releases = others.into_values().collect();
    comparison.recreated = judgement.recreated;
    comparison.excuse_failures(graphs);
    comparison.add_problems(graphs, &new, wanted);
    comparison.diagnostics.extend(graphs.head.as_ref().and_then(|head| not_checked(head, &changed)));
    comparison.diagnostics.extend(judgement.diagnostics);
    comparison.diagnostics.sort();
    comparison.fixed.extend(judgement.fixed);
    if let Some(head) = &graphs.head {
        comparison.note_unknowns(graphs.base.as_ref(), head);
    }
    // An object that is added or removed is listed whole, so the report holds on to as much.
    let one_sided = comparison.releases.iter().filter(|pair| pair.both().is_none()).filter_map(Pair::latest);
    let reported = one_sided.map(|release| release.weight()).sum();
    graphs.latest().into_iter().for_each(|graph| graph.inputs.engine.budget.note_reported(reported));
    Ok(comparison)
}

/// All that takes no release.
fn outline(graphs: &Pair<ClusterGraph>, wanted: &dyn Fn(&ObjectId) -> bool) -> Comparison {
    let Some(latest) = graphs.latest() else { return Comparison::default() };
    let mut comparison = Comparison {
        cluster: latest.entry().to_string(),
        kube_minor: latest.kube_minor(),
        base_kube_minor: graphs.base.as_ref().unwrap_or(latest).kube_minor(),
        dependents: graphs.sides().flat_map(ClusterGraph::dependents).collect(),
        gate: graphs.sides().fold(latest.gate.clone(), |gate, side| gate.merged(&side.gate)),
        ..Comparison::default()
    };
    graphs.sides().for_each(|graph| comparison.holders.extend(&graph.inputs.settings.holders));
    for (key, pair) in moves::kustomizations(graphs) {
        let list = if wanted(&key.id) { &mut comparison.kustomizations } else { &mut comparison.other_kustomizations };
        list.push(Pair { base: pair.base.cloned(), head: pair.head.cloned() });
    }
    comparison
}

impl Comparison {
    /// Whether a text of the head has a stand-in for something that lives only in the cluster.
    pub fn holds_placeholder(&self, text: &str) -> bool {
        self.placeholders.are_in_text(text)
    }

    /// Whether a Kustomization of the head reads `file`, or may, since it can't be built.
    pub fn may_read(&self, file: &TreePath) -> bool {
        self.reads.iter().any(|read| read.files.contains(file.as_str()))
            || self.unread.iter().any(|folder| file.starts_with(folder))
    }

    fn all_kustomizations(&self) -> impl Iterator<Item = &Pair<Kustomization>> {
        self.kustomizations.iter().chain(&self.other_kustomizations)
    }

    fn excuse_failures(&mut self, graphs: &Pair<ClusterGraph>) {
        let mut excuses = Excuses::of(graphs.base.as_ref());
        self.releases.iter().filter_map(|pair| pair.base.as_ref()).for_each(|release| excuses.note(&release.status));
        for pair in self.kustomizations.iter_mut().chain(&mut self.other_kustomizations) {
            for (graph, built) in pair.sides_in(graphs) {
                excuses.apply(graph, &built.key, &mut built.status, &mut built.diagnostics);
            }
        }
        for (graph, release) in self.releases.iter_mut().flat_map(|pair| pair.sides_in(graphs)) {
            excuses.apply(graph, &release_key(&release.id), &mut release.status, &mut release.diagnostics);
        }
    }

    fn add_problems(
        &mut self,
        graphs: &Pair<ClusterGraph>,
        new: &BTreeSet<ResourceId>,
        wanted: &dyn Fn(&ObjectId) -> bool,
    ) {
        let Some(latest) = graphs.latest() else { return };
        let problems = || {
            let of_base = graphs.base.as_ref().map(|base| self.problems(base, |pair| &pair.base, |pair| &pair.base));
            let of_head = graphs.head.as_ref().map(|head| self.problems(head, |pair| &pair.head, |pair| &pair.head));
            (of_base.unwrap_or_default(), of_head.unwrap_or_default())
        };
        // Which unchanged releases have been looked at varies, so only what the change brings can make them conflict.
        let conflicts =
            || graphs.head.as_ref().map(|head| head.conflicts(|_, id| new.contains(id))).unwrap_or_default();
        let ((mut earlier, mut all), conflicts) = latest.inputs.engine.pool.join(problems, conflicts);
        if let Some(base) = graphs.base.as_ref().filter(|_| !conflicts.is_empty()) {
            earlier.extend(base.conflicts(|_, _| false));
        }
        all.extend(conflicts);
        // A base that fails does not count, but one that can't be read would hide what is removed.
        let of_kustomizations = self.all_kustomizations().filter_map(|pair| pair.base.as_ref()?.status.reason());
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
        self.fixed = blame::compare(graphs.both(), earlier, &mut all);
        self.diagnostics = all;
        let Some(head) = &graphs.head else { return };
        let compared: BTreeSet<&ObjectId> =
            self.releases.iter().filter_map(Pair::latest).map(|release| &release.id).collect();
        for plan in head.plans().filter(|plan| wanted(&plan.id) && !compared.contains(&plan.id)) {
            let old = plan.diagnostics().map(|note| Diagnostic { is_old: !note.is_fault_of_clone, ..note.clone() });
            self.diagnostics.extend(old.map(|note| head.add_context(note, &release_key(&plan.id))));
        }
    }

    /// Those of one side, but for conflicts and the releases that are the same on both.
    fn problems(
        &self,
        graph: &ClusterGraph,
        built: fn(&Pair<Kustomization>) -> &Option<Kustomization>,
        release: fn(&Pair<Release>) -> &Option<Release>,
    ) -> Vec<Diagnostic> {
        let hides_others = |pair: &&Pair<Kustomization>| pair.head.as_ref().is_some_and(Kustomization::may_hide_others);
        let shown = self.kustomizations.iter().chain(self.other_kustomizations.iter().filter(hides_others));
        let of_kustomizations = shown.flat_map(built).flat_map(|built| &built.diagnostics);
        let of_releases = self.releases.iter().flat_map(release).flat_map(|release| &release.diagnostics);
        of_kustomizations.chain(of_releases).cloned().chain(graph.structural_faults()).collect()
    }

    /// Notes what the head has not seen, and what stands in for it.
    fn note_unknowns(&mut self, base: Option<&ClusterGraph>, head: &ClusterGraph) {
        self.placeholders.extend(&head.placeholders);
        for plan in self.releases.iter().filter_map(|pair| head.plan(&pair.head.as_ref()?.id)) {
            self.placeholders.extend(plan.placeholders());
        }
        self.reads = head.kustomizations.values().map(|entry| entry.read.clone()).collect();
        let after = &**head.inputs.repository.tree();
        for built in head.kustomizations().filter(|built| built.status != Status::Rendered) {
            let Some(folder) = likely_folder(head.scope(), &built.object) else { continue };
            let reads = likely_reads(after, folder);
            if base.is_some_and(|base| files_differ(&**base.inputs.repository.tree(), after, &reads)) {
                self.changed_unseen.insert(built.key.clone());
            }
            self.unread.extend(reads);
        }
    }

    // Masks that come from structure are set as files are read, whatever is to be shown.
    fn unmask(&mut self) {
        for built in self.kustomizations.iter_mut().chain(&mut self.other_kustomizations).flat_map(Pair::sides_mut) {
            built.resources.iter_mut().chain([&mut built.object]).for_each(Node::unmask);
        }
        for release in self.releases.iter_mut().chain(&mut self.other_releases).flat_map(Pair::sides_mut) {
            let sent = release.rollout.sent.iter_mut().flatten();
            let resources = release.resources.iter_mut().chain(sent).map(|resource| &mut resource.object);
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
    Some(head.about_cluster(Diagnostic { is_old: true, ..Diagnostic::warning(Code::NotChecked, message) }))
}

//! Puts a [`Diff`] together: from the engine's comparisons, or from lists of objects.

use std::collections::{BTreeMap, BTreeSet};

use foresail_engine::{Code, Comparison, Diagnostic};
use foresail_flux::{Kind, Object, ObjectKey, paths};
use foresail_kube::ResourceId;
use foresail_yaml::{Node, Segment};

use crate::fields::{self, Delta};
use crate::ignore::Ignored;
use crate::risks::{self, Surroundings};
use crate::routine::{Bumps, is_routine_spec};
use crate::subject::{Side, Subject};
use crate::{
    Change, ChangeKind, Chart, Cluster, Diff, Edits, IgnoreRule, Location, Problem, RiskCode, Sides, Status, Verdict,
    causes, images, problem, upstream,
};

/// The version of the JSON format.
pub(crate) const SCHEMA: u32 = 1;

impl Diff {
    /// What differs in one cluster, less what `ignore` hides.
    pub fn of(comparison: &Comparison, edits: &Edits, ignore: &[IgnoreRule]) -> Self {
        let mut subjects = Subject::all(comparison, &comparison.releases, &comparison.kustomizations);
        let wanted = subjects.len();
        subjects.extend(Subject::all(comparison, &comparison.other_releases, &comparison.other_kustomizations));
        let surroundings = Surroundings::new(&subjects);
        let mut cluster = Cluster {
            name: comparison.cluster.clone(),
            unchanged: comparison.unchanged,
            commit_only: comparison.commit_only.iter().map(|id| comparison.gate.id(id).to_string()).collect(),
            ignored: 0,
        };
        let mut changes = Vec::new();
        let mut changed = BTreeMap::new();
        for subject in &subjects[..wanted] {
            match describe(subject, &surroundings, edits, ignore, &mut cluster.ignored) {
                Some(change) => {
                    changed.insert(change.owner(), subject);
                    changes.push(change);
                }
                None => cluster.unchanged += usize::from(subject.key.kind == Kind::HelmRelease),
            }
        }
        // What can't be rendered shows no difference, although its source has one.
        let resources = subjects.iter().flat_map(|subject| &subject.resources);
        let edited: BTreeSet<ObjectKey> = resources.filter_map(|resource| ObjectKey::of(resource.latest())).collect();
        for subject in &subjects[..wanted] {
            let unseen = subject.head.as_ref().filter(|head| head.status.reason().is_some());
            if unseen.is_some_and(|head| Object(&head.object).sources().iter().any(|source| edited.contains(source))) {
                changed.insert(comparison.gate.key(&subject.key).to_string(), subject);
            }
        }
        let of_head = |diagnostic: &Diagnostic| {
            let subject = diagnostic.chain.last().and_then(|owner| changed.get(owner));
            let related = diagnostic.is_old && subject.is_some_and(|subject| is_in_the_way(diagnostic, subject));
            Problem { related, ..Problem::from(diagnostic) }
        };
        let of_base = |diagnostic: &Diagnostic| Problem {
            location: Location::base(diagnostic.origin.as_ref()),
            new: None,
            ..Problem::from(diagnostic)
        };
        let mut diff = Self {
            clusters: vec![cluster],
            fixed: comparison.fixed.iter().map(of_base).collect(),
            diagnostics: comparison.diagnostics.iter().map(of_head).collect(),
            changes,
            ..Self::of_changes(Vec::new(), Vec::new())
        };
        diff.settle();
        diff
    }

    /// The diffs of several clusters, as one.
    pub fn of_clusters(diffs: Vec<Self>) -> Self {
        let mut whole = Self::of_changes(Vec::new(), Vec::new());
        for diff in diffs {
            whole.clusters.extend(diff.clusters);
            whole.changes.extend(diff.changes);
            whole.diagnostics.extend(diff.diagnostics);
            whole.fixed.extend(diff.fixed);
        }
        whole.settle();
        whole
    }

    /// A diff of changes that were found some other way, such as with [`Change::between`].
    pub fn of_changes(changes: Vec<Change>, diagnostics: Vec<Problem>) -> Self {
        let mut diff = Self {
            schema: SCHEMA,
            verdict: Verdict::None,
            commits: Sides::default(),
            settings_changed: false,
            shards: Vec::new(),
            clusters: Vec::new(),
            changes,
            diagnostics,
            fixed: Vec::new(),
            causes: Vec::new(),
            accepted: false,
        };
        diff.settle();
        diff
    }

    /// Says that `foresail.yaml` differs.
    pub fn note_changed_settings(&mut self) {
        self.settings_changed = true;
        self.settle();
    }

    /// Adds problems that were found some other way.
    pub fn add_problems(&mut self, problems: impl IntoIterator<Item = Problem>) {
        self.diagnostics.extend(problems);
        self.settle();
    }

    /// Says that it covers only this shard.
    pub fn note_shard(&mut self, shard: foresail_engine::Shard) {
        self.shards = if shard.count == 1 { Vec::new() } else { vec![shard] };
    }

    /// Sorts the lists and works out the verdict.
    pub(crate) fn settle(&mut self) {
        fn key(change: &Change) -> [&String; 4] {
            [&change.cluster, &change.kind, &change.namespace, &change.name]
        }
        self.changes.sort_by(|a, b| key(a).cmp(&key(b)));
        self.changes.dedup();
        self.changes.iter_mut().for_each(|change| change.risks.sort());
        self.clusters.sort_by(|a, b| a.name.cmp(&b.name));
        self.clusters.iter_mut().for_each(|cluster| cluster.commit_only.sort());
        problem::settle(&mut self.diagnostics);
        problem::settle(&mut self.fixed);
        self.causes = causes::gather(&self.changes);
        self.verdict = self.judge();
    }
}

/// Whether a problem that the base has too keeps this change of its owner from being checked.
fn is_in_the_way(diagnostic: &Diagnostic, subject: &Subject<'_>) -> bool {
    let Some(head) = &subject.head else { return false };
    let has_new_chart = subject.both_releases().is_some_and(|(old, new)| old.chart != new.chart);
    let is_in_new_field = |word: &str| {
        let of_resources = subject.resources.iter().flat_map(|resource| resource.listed());
        let mut deltas = of_resources.chain(subject.values.iter().cloned());
        let has_word = |side: &Option<Node>| {
            side.as_ref().is_some_and(|node| foresail_yaml::json::to_string_raw(node).contains(word))
        };
        deltas.any(|delta| has_word(&delta.new) && !has_word(&delta.old))
    };
    head.status.reason().is_some_and(|reason| reason.message == diagnostic.message)
        || (diagnostic.code == Code::UnknownObject
            && has_new_chart
            && head.release.is_some_and(|release| release.lacks_values))
        // An old refusal is only reported of an object that the change sends.
        || diagnostic.code == Code::Refused
        || diagnostic.placeholder().is_some_and(is_in_new_field)
}

impl Change {
    /// How two lists of objects differ, with the risks that they show by themselves; `None` if they don't differ. An
    /// absent side means that `key` is added or removed. Masked nodes are compared by their real values and shown as
    /// their masks.
    pub fn between(cluster: &str, key: &ObjectKey, old: Option<&[Node]>, new: Option<&[Node]>) -> Option<Self> {
        let nothing_else = Comparison::default();
        let subject = Subject::of_objects(&nothing_else, key, old, new)?;
        let mut change = Self::blank(cluster, key, ChangeKind::between(&old, &new));
        change.status = Sides { old: old.map(|_| Status::Rendered), new: new.map(|_| Status::Rendered) };
        change.risks = risks::live::find(&subject);
        for resource in &subject.resources {
            let fields = fields::listed(&resource.listed(), |delta| Bumps::default().fold(resource.latest(), delta));
            change.resources.push(resource.to_resource(fields, true));
        }
        (change.change != ChangeKind::Changed || !change.resources.is_empty()).then_some(change)
    }

    /// Whether it is that of a HelmRelease.
    pub fn is_release(&self) -> bool {
        Kind::named(&self.kind) == Some(Kind::HelmRelease)
    }

    fn blank(cluster: &str, key: &ObjectKey, change: ChangeKind) -> Self {
        Self {
            cluster: cluster.to_owned(),
            kind: key.kind.as_str().to_owned(),
            namespace: key.id.namespace.to_string(),
            name: key.id.name.to_string(),
            change,
            status: Sides::default(),
            message: None,
            routine: false,
            dependents: 0,
            chart: Chart::default(),
            spec: Vec::new(),
            values: Vec::new(),
            images: Vec::new(),
            resources: Vec::new(),
            risks: Vec::new(),
            edits: Vec::new(),
            chart_notes: Vec::new(),
            chart_defaults: Vec::new(),
        }
    }
}

/// The change of one subject, if there is anything to tell. `hidden` counts what the rules hide.
fn describe<'a>(
    subject: &Subject<'a>,
    surroundings: &Surroundings<'a>,
    edits: &Edits,
    rules: &[IgnoreRule],
    hidden: &mut usize,
) -> Option<Change> {
    let mut change = heading(subject);
    let ignored = Ignored::new(rules, &subject.cluster.cluster, &subject.key.id);
    let mut images = images::compare(subject);
    images.iter_mut().for_each(|image| edits.trace_into_chart(&mut image.location));
    for image in &images {
        let holds_placeholder = image.new.as_ref().is_some_and(|new| subject.cluster.holds_placeholder(new.expose()));
        change.images.push(image.shown(holds_placeholder || ignored.risk(RiskCode::MissingImage)));
    }
    change.risks = risks::find(subject, &images, surroundings, edits);
    change.risks.retain(|risk| !ignored.risk(risk.code));

    let bumps = Bumps::new(&subject.chart(), &images);
    let own = &ResourceId::of(&subject.latest().object);
    let is_shown = |delta: &Delta, under: &[&str]| {
        let path = under.iter().copied().map(Segment::from).chain(delta.path.segments().iter().cloned()).collect();
        !ignored.release(own) && !ignored.field(own, &path)
    };
    let spec: Vec<&Delta> = subject.spec.iter().filter(|delta| is_shown(delta, &[])).collect();
    let values: Vec<&Delta> = subject.values.iter().filter(|delta| is_shown(delta, paths::VALUES)).collect();
    *hidden += subject.spec.len() + subject.values.len() - spec.len() - values.len();
    change.routine = subject.both().is_some()
        && subject.is_rendered()
        && spec.iter().all(|delta| is_routine_spec(delta))
        && values.iter().all(|delta| bumps.is_routine_value(delta));
    change.spec = fields::listed(spec.iter().copied(), |_| None);
    change.values = fields::listed(values.iter().copied(), |_| None);
    let fate = risks::Fates::of(subject);
    let withheld = subject.withheld.iter().flat_map(|withheld| &withheld.resources);
    let all = subject.resources.iter().map(|resource| (resource, fate.is_applied(resource)));
    for (resource, applied) in all.chain(withheld.map(|resource| (resource, false))) {
        if ignored.resource(resource.id()) {
            *hidden += 1;
            continue;
        }
        let is_changed = !resource.deltas.is_empty();
        let (unwanted, deltas): (Vec<_>, Vec<_>) =
            resource.listed().into_iter().partition(|delta| ignored.field(resource.id(), &delta.path));
        *hidden += unwanted.len();
        if is_changed && deltas.is_empty() {
            continue;
        }
        let follows_bump = || is_changed && deltas.iter().all(|delta| bumps.is_routine_field(subject, resource, delta));
        change.routine &= follows_bump() || (!applied && resource.role != foresail_engine::Role::Manifest);
        let fields = fields::listed(&deltas, |delta| bumps.fold(resource.latest(), delta));
        change.resources.push(resource.to_resource(fields, applied));
    }
    let has_content = !(change.resources.is_empty() && change.risks.is_empty() && spec.is_empty() && values.is_empty());
    if !has_content && !subject.differs_beyond_fields() {
        return None;
    }
    change.edits = causes::edits::of(subject, &images, edits);
    change.chart_notes = upstream::notes(subject);
    change.chart_defaults = upstream::defaults(subject);
    Some(change)
}

fn heading(subject: &Subject<'_>) -> Change {
    let key = subject.cluster.gate.key(&subject.key);
    let mut change = Change::blank(&subject.cluster.cluster, &key, ChangeKind::between(&subject.base, &subject.head));
    let status = |side: &Option<Side<'_>>| side.as_ref().map(|side| Status::from(side.status));
    change.status = Sides { old: status(&subject.base), new: status(&subject.head) };
    change.message = subject.head.iter().chain(&subject.base).find_map(|side| side.status.message());
    change.dependents = subject.cluster.dependents.get(&subject.key).copied().unwrap_or_default();
    change.chart = subject.chart().shown();
    change
}

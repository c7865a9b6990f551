//! Puts a [`Diff`] together: from the engine's comparisons, or from lists of objects.

use foresail_engine::Comparison;
use foresail_flux::{Kind, ObjectKey, paths};
use foresail_kube::ResourceId;
use foresail_yaml::{Node, Segment};

use crate::fields::{self, Delta};
use crate::ignore::Ignored;
use crate::images;
use crate::risks::{self, Surroundings};
use crate::routine::{Bumps, is_routine_spec};
use crate::subject::{Side, Subject};
use crate::{
    Change, ChangeKind, Chart, Cluster, Diff, IgnoreRule, Problem, RiskCode, Severity, Sides, Status, Verdict,
};

/// The version of the JSON format.
pub(crate) const SCHEMA: u32 = 1;

impl Diff {
    /// What differs in one cluster, less what `ignore` hides.
    pub fn of(comparison: &Comparison, ignore: &[IgnoreRule]) -> Self {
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
        for subject in &subjects[..wanted] {
            match describe(subject, &surroundings, ignore, &mut cluster.ignored) {
                Some(change) => changes.push(change),
                None => cluster.unchanged += usize::from(subject.key.kind == Kind::HelmRelease),
            }
        }
        cluster.commit_only.sort();
        let diagnostics = comparison.diagnostics.iter().map(Problem::from).collect();
        Self { clusters: vec![cluster], ..Self::of_changes(changes, diagnostics) }
    }

    /// The diffs of several clusters, as one.
    pub fn of_clusters(diffs: Vec<Self>) -> Self {
        let mut whole = Self::of_changes(Vec::new(), Vec::new());
        for diff in diffs {
            whole.clusters.extend(diff.clusters);
            whole.changes.extend(diff.changes);
            whole.diagnostics.extend(diff.diagnostics);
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
        };
        diff.settle();
        diff
    }

    /// Says that `foresail.yaml` differs.
    pub fn note_changed_settings(&mut self) {
        self.settings_changed = true;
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
        self.diagnostics.sort();
        self.diagnostics.dedup();
        self.verdict = self.judge();
    }

    fn judge(&self) -> Verdict {
        if self.diagnostics.iter().any(|problem| problem.severity == Severity::Error)
            || self.changes.iter().any(|change| change.status.new == Some(Status::Failed))
        {
            Verdict::Broken
        } else if self.changes.iter().flat_map(|change| &change.risks).any(|risk| risk.severity != Severity::Info)
            || (!self.changes.is_empty() && self.diagnostics.iter().any(Problem::is_new_warning))
        {
            Verdict::Risky
        } else if self.settings_changed || self.changes.iter().any(|change| !change.routine) {
            Verdict::Changes
        } else if self.changes.is_empty() {
            Verdict::None
        } else {
            Verdict::Routine
        }
    }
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
            change.resources.push(resource.to_resource(fields));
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
        }
    }
}

/// The change of one subject, if there is anything to tell. `hidden` counts what the rules hide.
fn describe(
    subject: &Subject<'_>,
    surroundings: &Surroundings<'_>,
    rules: &[IgnoreRule],
    hidden: &mut usize,
) -> Option<Change> {
    let mut change = heading(subject);
    let ignored = Ignored::new(rules, &subject.cluster.cluster, &subject.key.id);
    let images = images::compare(subject);
    for image in &images {
        let holds_placeholder = image.new.as_ref().is_some_and(|new| subject.cluster.holds_placeholder(new.expose()));
        change.images.push(image.shown(holds_placeholder || ignored.risk(RiskCode::MissingImage)));
    }
    change.risks = risks::find(subject, &images, surroundings);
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
    for resource in &subject.resources {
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
        change.routine &= is_changed && deltas.iter().all(|delta| bumps.is_routine_field(subject, resource, delta));
        let fields = fields::listed(&deltas, |delta| bumps.fold(resource.latest(), delta));
        change.resources.push(resource.to_resource(fields));
    }
    let has_content = !(change.resources.is_empty() && change.risks.is_empty() && spec.is_empty() && values.is_empty());
    (has_content || subject.differs_beyond_fields()).then_some(change)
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

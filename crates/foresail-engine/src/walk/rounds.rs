//! Building, planning and probing whatever has its inputs, until nothing is left.

use std::collections::BTreeSet;

use foresail_flux::{Kind, ObjectKey};
use foresail_kube::ObjectId;
use foresail_yaml::Node;

use super::checked::{Checked, shown};
use super::{Depth, Walker};
use crate::graph::KustomizationEntry;
use crate::kustomization::{self, Built, Unlisted};
use crate::operator::resource_set;
use crate::release::Plan;
use crate::scope::Scope;
use crate::stop::{MissingObject, Step, Stop, split_pending};
use crate::{Code, Diagnostic, Kustomization, Severity, Status, validate};

/// A Kustomization's output or the reason why it has none, and what else there is to say.
struct Attempt {
    result: Result<Built, Diagnostic>,
    notes: Vec<Diagnostic>,
    /// As [`Checked::shown`]. A walk that only looks for clusters shows nothing.
    shown: Vec<Node>,
    /// The Kustomization itself, masked alike.
    shown_object: Node,
}

impl Attempt {
    fn failed(scope: Scope, object: &Node, reason: Diagnostic, notes: Vec<Diagnostic>) -> Self {
        Self { result: Err(reason), notes, shown: Vec::new(), shown_object: shown(scope, object) }
    }
}

impl Walker<'_> {
    pub(crate) fn complete(&mut self) {
        loop {
            let mut missing = BTreeSet::new();
            // A set can select its providers by label, so sets wait until Kustomizations have added all they can.
            if self.build_ready(Kind::Kustomization, &mut missing) || self.build_ready(Kind::ResourceSet, &mut missing)
            {
                continue;
            }
            if self.depth == Depth::Releases {
                self.plan_ready(&mut missing);
                if std::mem::take(&mut self.has_grown) {
                    self.graph.waits = self.graph.work_out_waits();
                }
                if self.look_into_charts(&missing) {
                    continue;
                }
            }
            let Some(need) = missing.first().map(|object| object.need) else { return };
            for object in missing.into_iter().filter(|object| object.need == need) {
                self.graph.index.give_up(object);
            }
        }
    }

    /// Whether anything was built.
    fn build_ready(&mut self, kind: Kind, missing: &mut BTreeSet<MissingObject>) -> bool {
        let graph = &*self.graph;
        let pending: Vec<(&ObjectKey, &KustomizationEntry)> =
            self.graph.kustomizations.iter().filter(|(key, entry)| key.kind == kind && entry.built.is_none()).collect();
        let depth = self.depth;
        let outcomes = graph
            .inputs
            .engine
            .run_all(&pending, |(_, entry)| attempt(graph.scope_under(entry.owner.as_ref()), entry, depth));
        let keys: Vec<ObjectKey> = pending.into_iter().map(|(key, _)| key.clone()).collect();
        let mut has_built = false;
        for (key, outcome) in keys.into_iter().zip(outcomes) {
            let attempt = match outcome {
                Ok(attempt) => attempt,
                Err(Stop::Missing(object)) => {
                    missing.insert(object);
                    continue;
                }
                Err(stop) => {
                    let object = &self.graph.kustomizations[&key].object;
                    Attempt::failed(self.graph.scope(), object, stop.into_diagnostic(), Vec::new())
                }
            };
            self.record(key, attempt);
            has_built = true;
        }
        has_built
    }

    fn record(&mut self, key: ObjectKey, Attempt { result, mut notes, mut shown, mut shown_object }: Attempt) {
        let (built, status) = match result {
            Ok(built) => (built, Status::Rendered),
            Err(reason) => {
                notes.push(reason.clone());
                (Built::default(), Status::ended_by(reason))
            }
        };
        self.graph.placeholders.extend(&built.placeholders);
        for resource in &built.resources {
            if self.depth == Depth::Releases {
                self.graph.apis.add_object(resource);
            }
            notes.extend(self.register(resource, &key));
        }

        let graph = &mut *self.graph;
        let diagnostics = notes.into_iter().map(|note| graph.add_context(note, &key)).collect();
        let status = status.map_reason(|reason| graph.add_context(reason, &key));
        match status.reason() {
            Some(reason) => tracing::debug!("{} is {}: {}", graph.gate.key(&key), status.as_str(), reason.message),
            None => tracing::debug!("built {}: {} resources", graph.gate.key(&key), built.resources.len()),
        }
        let objects = built.resources.iter().zip(&mut shown).chain(graph.object(&key).zip(Some(&mut shown_object)));
        objects.for_each(|(real, shown)| graph.prepare_masked_for_output(real, shown));
        if let Some(entry) = graph.kustomizations.get_mut(&key) {
            let owner = entry.owner.clone();
            entry.variables = built.variables;
            entry.read = built.read;
            entry.unmatched_targets.clone_from(&built.unmatched_targets);
            entry.built =
                Some(Kustomization { key, object: shown_object, owner, status, resources: shown, diagnostics });
        }
    }

    fn plan_ready(&mut self, missing: &mut BTreeSet<MissingObject>) {
        let graph = &*self.graph;
        let pending: Vec<_> = graph.releases.iter().filter(|(_, entry)| entry.plan.is_none()).collect();
        let outcomes = graph.inputs.engine.run_all(&pending, |(_, entry)| {
            Plan::new(graph.scope_under(Some(&entry.owner)), &entry.object, &entry.owner, graph.variables_for(entry))
        });
        let ids: Vec<ObjectId> = pending.into_iter().map(|(id, _)| id.clone()).collect();
        for (id, outcome) in ids.into_iter().zip(outcomes) {
            let Some(entry) = self.graph.releases.get_mut(&id) else { continue };
            match outcome {
                Ok(plan) => entry.plan = Some(plan),
                Err(Stop::Missing(object)) => drop(missing.insert(object)),
                Err(stop) => entry.plan = Some(Plan::ended(&entry.object, &entry.owner, stop.into_diagnostic())),
            }
        }
    }
}

fn attempt(scope: Scope, entry: &KustomizationEntry, depth: Depth) -> Step<Attempt> {
    validate::references(scope, &entry.object)?;
    let mut notes = Vec::new();
    let result = split_pending(match Kind::of(&entry.object) {
        Some(Kind::ResourceSet) => resource_set::build(scope, &entry.object, &mut notes),
        _ => kustomization::build(scope, &entry.object, entry.unlisted, &mut notes),
    })?;
    let built = match result {
        Ok(built) => built,
        Err(reason) => return Ok(Attempt::failed(scope, &entry.object, reason, notes)),
    };
    if scope.environment.is_live() {
        let is_guess = |note: &Diagnostic| matches!(note.code, Code::UnknownObject | Code::UnknownVariable);
        if let Some(at) = notes.iter().position(is_guess) {
            let guess = Diagnostic { severity: Severity::Error, suggestion: None, remedy: None, ..notes.remove(at) };
            return Ok(Attempt::failed(scope, &entry.object, guess, notes));
        }
        if entry.unlisted == Unlisted::PickResources {
            notes.extend(kustomization::passed_over(scope, &entry.object)?);
        }
    }
    if depth == Depth::Kustomizations {
        return Ok(Attempt { result: Ok(built), notes, shown: Vec::new(), shown_object: entry.object.clone() });
    }
    let checked = Checked::of(scope, &built);
    notes.extend_from_slice(&checked.notes);
    Ok(Attempt { result: Ok(built), notes, shown: checked.shown.clone(), shown_object: shown(scope, &entry.object) })
}

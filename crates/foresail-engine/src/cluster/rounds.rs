//! The walk: build whatever has its inputs, index the results, and repeat. When that stalls, look into charts; then
//! give up on missing variables, then on missing values, and on undefined sources last.

use std::collections::BTreeSet;

use foresail_yaml::Node;

use super::live::Insight;
use super::{Applier, Cluster, ReleaseEntry};
use crate::index::{Reference, credential_keys};
use crate::kustomization::{self, Built, Unlisted};
use crate::object::text;
use crate::operator::{instance, resource_set};
use crate::release::Plan;
use crate::scope::Scope;
use crate::stop::{Step, Stop};
use crate::{Code, Diagnostic, Kind, Kustomization, ObjectId, ObjectKey, Status, validate};

/// How deeply Kustomizations and releases may create each other.
pub(crate) const MAX_NESTING: usize = 32;

/// How many Kustomizations and releases one cluster may have.
const MAX_OBJECTS: usize = 100_000;

impl Applier {
    pub(super) fn new(object: Node, owner: Option<ObjectKey>) -> Self {
        Self { object, owner, unlisted: Unlisted::AllResources, built: None, variables: None, folders: BTreeSet::new() }
    }
}

impl Cluster<'_> {
    pub(super) fn settle(&mut self) {
        loop {
            let mut missing = BTreeSet::new();
            // A set can select its providers by label, so sets wait until Kustomizations have added all they can.
            if self.build_ready(Kind::Kustomization, &mut missing) || self.build_ready(Kind::ResourceSet, &mut missing)
            {
                continue;
            }
            if self.looks_into_charts {
                self.plan_ready(&mut missing);
                let count = self.appliers.len() + self.releases.len();
                if std::mem::replace(&mut self.waits_cover, count) != count {
                    self.waits = self.work_out_waits();
                }
                // A real cluster has what charts have made, with the random values that it really got.
                if self.probe(self.index.live.is_none() && (!missing.is_empty() || self.index.has_given_up())) {
                    continue;
                }
            }
            let Some(need) = missing.first().map(|reference| reference.need) else { return };
            missing
                .into_iter()
                .filter(|reference| reference.need == need)
                .for_each(|reference| self.index.give_up(reference));
        }
    }

    /// Whether anything was built.
    fn build_ready(&mut self, kind: Kind, missing: &mut BTreeSet<Reference>) -> bool {
        let pending: Vec<(&ObjectKey, &Applier)> =
            self.appliers.iter().filter(|(key, applier)| key.kind == kind && applier.built.is_none()).collect();
        let outcomes = self.engine.run_all(&pending, |(_, applier)| self.build(applier));
        let keys: Vec<ObjectKey> = pending.into_iter().map(|(key, _)| key.clone()).collect();
        let mut progressed = false;
        for (key, outcome) in keys.into_iter().zip(outcomes) {
            match outcome {
                Err(Stop::Missing(reference)) => drop(missing.insert(reference)),
                outcome => {
                    let (built, notes) = outcome.unwrap_or_else(|stop| (Err(stop.into_diagnostic()), Vec::new()));
                    self.record(key, built, notes);
                    progressed = true;
                }
            }
        }
        progressed
    }

    fn build(&self, applier: &Applier) -> Step<(Result<Built, Diagnostic>, Vec<Diagnostic>)> {
        self.check_references(&applier.object)?;
        let (scope, mut notes) = (self.scope(), Vec::new());
        let built = match Kind::of(&applier.object) {
            Some(Kind::ResourceSet) => resource_set::build(scope, &applier.object, &mut notes),
            _ => kustomization::build(scope, &applier.object, applier.unlisted, &mut notes),
        };
        let built = match built {
            Err(Stop::Ended(reason)) => return Ok((Err(*reason), notes)),
            other => other?,
        };
        let is_guess = |note: &Diagnostic| matches!(note.code, Code::UnknownObject | Code::UnknownVariable);
        if let Some(at) = notes.iter().position(is_guess).filter(|_| scope.live.is_some()) {
            return Ok((
                Err(Diagnostic {
                    severity: crate::Severity::Error,
                    suggestion: None,
                    remedy: None,
                    ..notes.remove(at)
                }),
                notes,
            ));
        }
        if scope.live.is_some() && applier.unlisted == Unlisted::PickResources {
            notes.extend(kustomization::passed_over(scope, &applier.object)?);
        }
        let mut placeholders = scope.placeholders.clone();
        placeholders.extend(&built.placeholders);
        let scope = Scope { placeholders: &placeholders, ..scope };
        for resource in &built.resources {
            notes.extend(validate::resource(resource, &placeholders));
            // These two are checked when their own turn comes, so that each fails alone.
            if !matches!(Kind::of(resource), Some(Kind::Kustomization | Kind::HelmRelease)) {
                let refusal = validate::flux_object(scope, resource, &mut notes).err();
                notes.extend(refusal.map(Stop::into_diagnostic));
            }
        }
        Ok((Ok(built), notes))
    }

    fn record(&mut self, key: ObjectKey, outcome: Result<Built, Diagnostic>, mut notes: Vec<Diagnostic>) {
        let Some(Applier { object, owner, .. }) = self.appliers.get(&key) else { return };
        let (mut object, owner) = (object.clone(), owner.clone());
        let (mut built, status) = match outcome {
            Ok(built) => (built, Status::Rendered),
            Err(reason) => {
                let status = Status::ended_by(&reason);
                notes.push(reason);
                (Built::default(), status)
            }
        };
        self.placeholders.extend(&built.placeholders);
        for resource in &built.resources {
            self.apis.add_object(resource);
            notes.extend(self.admit(resource, &key));
        }
        let diagnostics = self.situate(notes, &key, &object);
        let status = status.restated(diagnostics.last());
        built.resources.iter_mut().chain([&mut object]).for_each(|object| self.hand_out(object));
        if let Some(applier) = self.appliers.get_mut(&key) {
            (applier.variables, applier.folders) = (built.variables, built.folders);
            applier.built = Some(Kustomization { key, object, owner, status, resources: built.resources, diagnostics });
        }
    }

    /// Takes in an object that `owner` applies. Of two with one key the first stays, and the checks name both owners.
    pub(super) fn admit(&mut self, object: &Node, owner: &ObjectKey) -> Option<Diagnostic> {
        self.found.flux_version = self.found.flux_version.or_else(|| instance::flux_version(object));
        self.note_lockdown(object, owner);
        let key = ObjectKey::of(object)?;
        self.gate.note_names(object);
        if let Some(refusal) = self.withhold(&key, owner) {
            return Some(refusal.at(object));
        }
        if matches!(key.kind, Kind::Kustomization | Kind::ResourceSet | Kind::HelmRelease)
            && let Some(fault) = self.cycle(&key, object, owner).or_else(|| self.excess(&key, owner))
        {
            return Some(fault.at(object));
        }
        self.index.insert(key.clone(), object.clone());
        let (object, owner) = (object.clone(), owner.clone());
        match key.kind {
            Kind::Kustomization | Kind::ResourceSet => {
                self.appliers.entry(key).or_insert_with(|| Applier::new(object, Some(owner)));
            }
            Kind::HelmRelease => {
                let fresh = || ReleaseEntry {
                    object,
                    owner,
                    plan: None,
                    is_absorbed: false,
                    insight: Insight::Unseen,
                    is_resolved: false,
                    provides: None,
                    claims: Vec::new(),
                };
                self.releases.entry(key.id).or_insert_with(fresh);
            }
            Kind::HelmRepository => credential_keys(&object).for_each(|secret| self.index.ask(&secret)),
            Kind::FluxInstance => self.admit_instance(&object, &owner),
            _ => {}
        }
        None
    }

    fn admit_instance(&mut self, instance: &Node, owner: &ObjectKey) {
        for made in instance::sync_objects(instance) {
            let is_kustomization = Kind::of(&made) == Some(Kind::Kustomization);
            if !is_kustomization || (ObjectId::of(&made) != self.root.id && !self.names_entry(&made)) {
                let fault = self.admit(&made, owner);
                self.diagnostics.extend(fault);
            } else if self.appliers.get(&self.root).is_some_and(|root| root.object.origin.is_none())
                && self.names_entry(&made)
            {
                self.found.root = Some(made);
            }
        }
    }

    fn cycle(&self, key: &ObjectKey, object: &Node, owner: &ObjectKey) -> Option<Diagnostic> {
        let lineage: Vec<&ObjectKey> = std::iter::once(owner).chain(self.owners(owner)).collect();
        let length = lineage.iter().position(|ancestor| *ancestor == key)?;
        if length == 0 {
            // What its parent and it both apply alike has two owners, but leads nowhere new.
            let path = |object: &Node| text(&object["spec"]["path"]).map(foresail_tree::TreePath::new);
            let known = |key| self.appliers.get(key).map(|applier| &applier.object);
            let is_repeat = key.kind == Kind::Kustomization
                && known(key).is_some_and(|known| {
                    path(known) == path(object) && known["spec"]["sourceRef"] == object["spec"]["sourceRef"]
                });
            let is_first_there = lineage[1..].iter().all(|ancestor| known(ancestor).map(path) != Some(path(object)));
            if *key == self.root || (is_repeat && is_first_there) {
                return None;
            }
        }
        let ring: Vec<String> =
            lineage[..=length].iter().rev().chain([&key]).map(|member| member.id.to_string()).collect();
        let message = format!("{key} applies itself, in a cycle: {}", ring.join(" → "));
        Some(
            Diagnostic::error(Code::Cycle, message)
                .with_hint("point each `path` at a folder that doesn't hold what leads to it"),
        )
    }

    fn excess(&self, key: &ObjectKey, owner: &ObjectKey) -> Option<Diagnostic> {
        let limit = if self.owners(owner).count() >= MAX_NESTING {
            format!("is nested deeper than the limit of {MAX_NESTING}")
        } else if self.appliers.len() + self.releases.len() >= MAX_OBJECTS {
            format!("passes the limit of {MAX_OBJECTS} Kustomizations and releases in a cluster")
        } else {
            return None;
        };
        Some(Diagnostic::error(Code::Limit, format!("{key} {limit}")))
    }

    pub(super) fn plan_of(&self, scope: Scope, entry: &ReleaseEntry) -> Step<Plan> {
        self.check_references(&entry.object)?;
        let owners = std::iter::once(&entry.owner).chain(self.owners(&entry.owner));
        let kustomization =
            owners.filter(|owner| owner.kind == Kind::Kustomization).find_map(|owner| self.appliers.get(owner));
        Plan::new(scope, &entry.object, &entry.owner, kustomization.and_then(|owner| owner.variables.as_ref()))
    }

    fn plan_ready(&mut self, missing: &mut BTreeSet<Reference>) {
        let pending: Vec<(&ObjectId, &ReleaseEntry)> =
            self.releases.iter().filter(|(_, entry)| entry.plan.is_none()).collect();
        let outcomes = self.engine.run_all(&pending, |(_, entry)| self.plan_of(self.scope(), entry));
        let ids: Vec<ObjectId> = pending.into_iter().map(|(id, _)| id.clone()).collect();
        for (id, outcome) in ids.into_iter().zip(outcomes) {
            match (outcome, self.releases.get_mut(&id)) {
                (Err(Stop::Missing(reference)), _) => drop(missing.insert(reference)),
                (Ok(plan), Some(entry)) => entry.plan = Some(plan),
                (Err(stop), Some(entry)) => {
                    entry.plan = Some(Plan::ended(&entry.object, &entry.owner, stop.into_diagnostic()))
                }
                (_, None) => {}
            }
        }
    }
}

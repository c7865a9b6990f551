//! What a change will cause.
//!
//! Masking hides values and never consequences, so the rules read real objects. They quote a field only as
//! [`text`](crate::objects::text) gives it, which formats as its mask.

mod blame;
mod data_loss;
mod immutable;
mod lifecycle;
pub(crate) mod live;
mod missing_image;
mod moved;
mod privilege;
mod rbac;
mod redrawn;
mod refused;
mod removal;
mod traffic;
mod values;
mod versions;
mod withheld;
mod workloads;

use std::cell::OnceCell;
use std::collections::BTreeMap;

use foresail_engine::Role;
use foresail_kube::ResourceId;
use foresail_yaml::Node;

pub(crate) use self::removal::Fates;
use crate::images::ImageChange;
use crate::resources::Changed;
use crate::subject::Subject;
use crate::{Edits, Location, Risk, RiskCode, Severity};

/// What else changes in a cluster, since a removal here may be an addition there.
pub(crate) struct Surroundings<'a> {
    subjects: &'a [Subject<'a>],
    added: BTreeMap<&'a ResourceId, &'a Subject<'a>>,
    removed: BTreeMap<&'a ResourceId, &'a Node>,
    traffic: OnceCell<traffic::Network<'a>>,
}

impl<'a> Surroundings<'a> {
    pub(crate) fn new(subjects: &'a [Subject<'a>]) -> Self {
        let all =
            || subjects.iter().flat_map(|subject| subject.resources.iter().map(move |resource| (subject, resource)));
        Self {
            subjects,
            traffic: OnceCell::new(),
            added: all()
                .filter(|(_, found)| found.old.is_none() && found.role != Role::Hook)
                .map(|(subject, found)| (found.id(), subject))
                .collect(),
            removed: all().filter_map(|(_, found)| Some((found.id(), found.removed()?))).collect(),
        }
    }

    /// What `resource` was before: itself, itself under another owner, or the objects of its kind that it may replace.
    fn predecessors<'s>(&'s self, subject: &'s Subject<'_>, resource: &'s Changed) -> Vec<&'s Node> {
        match resource.old.as_ref().or_else(|| self.removed.get(resource.id()).copied()) {
            Some(old) => vec![old],
            None => subject
                .resources
                .iter()
                .filter(|other| other.id().kind == resource.id().kind)
                .filter_map(Changed::removed)
                .collect(),
        }
    }
}

/// The risks of one subject, worst first.
pub(crate) fn find<'a>(
    subject: &Subject<'a>,
    images: &[ImageChange],
    surroundings: &Surroundings<'a>,
    edits: &Edits,
) -> Vec<Risk> {
    let mut risks = Vec::new();
    lifecycle::suspended(subject, &mut risks);
    versions::removed_apis(subject, &mut risks);
    values::no_effect(subject, edits, &mut risks);
    if subject.differs() || subject.moves() {
        lifecycle::reinstall(subject, surroundings, &mut risks);
        lifecycle::extension_ignored(subject, &mut risks);
        withheld::not_rolled_out(subject, &mut risks);
        refused::check(subject, &mut risks);
        redrawn::check(subject, &mut risks);
        versions::major_upgrades(subject, images, &mut risks);
        of_resources(subject, surroundings, &mut risks);
    }
    // The change that at last sends it will show no difference, so this is the time to tell.
    if let Some(withheld) = subject.withheld.as_ref().filter(|_| withheld::arrives_later(subject)) {
        let mut later = Vec::new();
        of_resources(withheld, surroundings, &mut later);
        later.retain(|risk| risk.severity != Severity::Info && !risks.contains(risk));
        let put_off = |risk: Risk| Risk {
            severity: Severity::Warning,
            message: format!("Once it is rolled out: {}", risk.message),
            ..risk
        };
        risks.extend(later.into_iter().map(put_off));
    }
    for risk in &mut risks {
        risk.message = subject.cluster.gate.text(&risk.message).into_inner();
        edits.trace_into_chart(&mut risk.location);
    }
    risks.sort();
    risks.dedup();
    risks
}

fn of_resources<'a>(subject: &Subject<'a>, surroundings: &Surroundings<'a>, risks: &mut Vec<Risk>) {
    removal::check(subject, surroundings, risks);
    immutable::check(subject, risks);
    data_loss::check(subject, risks);
    workloads::check(subject, risks);
    traffic::check(subject, surroundings, risks);
    // With nothing to compare it with, all that it has always had would seem new.
    if !subject.was_out_of_sight() {
        privilege::check(subject, surroundings, risks);
        rbac::check(subject, surroundings, risks);
    }
}

impl Risk {
    fn new(code: RiskCode, message: String, mut location: Location) -> Self {
        let severity = match code {
            RiskCode::ImmutableField | RiskCode::RemovedApi | RiskCode::Refused | RiskCode::MissingImage => {
                Severity::Error
            }
            RiskCode::Restart => Severity::Info,
            _ => Severity::Warning,
        };
        Self { severity, code, message, resource: location.resource.take(), location }
    }

    fn certain(self) -> Self {
        Self { severity: Severity::Error, ..self }
    }

    fn informative(self) -> Self {
        Self { severity: Severity::Info, ..self }
    }
}

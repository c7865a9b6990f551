//! `data-loss`: how it is told, and the ways of losing data that need nothing to leave git.

use foresail_engine::Role;
use foresail_flux::{Action, DataLossLeave, HelmRelease, Kind, prune};
use foresail_helm::{DeletePolicy, HookEvent};
use foresail_kube::ResourceId;
use foresail_kube::data::{self, Holder};
use foresail_yaml::Node;

use super::lifecycle;
use crate::objects::{describe, shown_id, text};
use crate::resources::Changed;
use crate::subject::{Owner, Subject};
use crate::{Location, Risk, RiskCode};

pub(super) fn check(subject: &Subject<'_>, risks: &mut Vec<Risk>) {
    for resource in &subject.resources {
        risks.extend(scaled_down(subject, resource));
    }
    let reinstall = lifecycle::reinstall_cause(subject);
    if let Some((_, location)) = &reinstall {
        for object in uninstalled(subject).filter(|object| is_in_head(subject, object)) {
            let event = format!("{} will be deleted and made again when the release is reinstalled.", describe(object));
            let advice = if keeps_its_records(subject) { String::new() } else { leave_advice(subject, object) };
            let message = loss(subject, object).map(|loss| format!("{event} {loss}{advice}"));
            risks.extend(message.map(|message| Risk::new(RiskCode::DataLoss, message, location.clone())));
        }
    }
    replaced_hooks(subject, if reinstall.is_some() { Action::Install } else { Action::Upgrade }, risks);
}

/// Whether Flux reinstalls it for its chart's name alone. `reconcile` upgrades such a release in place.
fn keeps_its_records(subject: &Subject<'_>) -> bool {
    subject.both_releases().is_some_and(|(old, new)| {
        old.release_name == new.release_name
            && old.target_namespace == new.target_namespace
            && old.storage_namespace == new.storage_namespace
    })
}

/// What is lost with an object, as a sentence.
pub(super) fn loss(subject: &Subject<'_>, object: &Node) -> Option<&'static str> {
    match subject.cluster.holders.of(object) {
        Some(holder) => Some(holder.loss()),
        // Nothing is destroyed, so `reconcile` needs no leave, but its users will find their data gone.
        None if ResourceId::of(object).built_in_kind() == "StatefulSet" => {
            Some("Its pods stop, and their claims are left unused.")
        }
        None => None,
    }
}

/// The risk of an `event` that deletes `object`, by a route that `reconcile` takes only by leave.
pub(super) fn guarded(subject: &Subject<'_>, object: &Node, event: &str, location: Location) -> Option<Risk> {
    let message = format!("{event} {}{}", loss(subject, object)?, leave_advice(subject, object));
    Some(Risk::new(RiskCode::DataLoss, message, location))
}

/// What `reconcile` will do about deleting `object`: a sentence with a space before it, or nothing.
pub(super) fn leave_advice(subject: &Subject<'_>, object: &Node) -> String {
    subject.cluster.holders.of(object).map(|_| advice_on(subject, object)).unwrap_or_default()
}

fn advice_on(subject: &Subject<'_>, object: &Node) -> String {
    let id = ResourceId::of(object);
    let owners: Vec<Owner<'_>> = subject.owners().collect();
    let chain = std::iter::once(subject.latest()).chain(owners.iter().map(Owner::latest));
    if chain.map(|side| DataLossLeave::of(&side.object)).collect::<DataLossLeave>().allows(&id) {
        return format!(" `{}` lets `foresail reconcile` go ahead.", DataLossLeave::ANNOTATION);
    }
    let above = owners.iter().filter_map(|owner| Some((owner.key, owner.head.as_ref()?)));
    let mut in_git = subject.head.iter().map(|head| (&subject.key, head)).chain(above);
    // The Kustomization that stands for a plain folder is in no file, and can't be annotated.
    let grantor = match in_git.find(|(_, side)| side.object.origin.is_some()) {
        Some((key, _)) if *key == subject.key => format!("this {} has", key.kind),
        Some((key, _)) => format!("{key} has"),
        None => format!("it is given `--allow-data-loss`, or this {} is first merged with", subject.key.kind),
    };
    let flux = if subject.is_reconciled() { "" } else { "Flux won't ask first, but " };
    format!(
        " {flux}`foresail reconcile` waits until {grantor} the annotation `{}`.",
        DataLossLeave::annotation_for([&shown_id(object)])
    )
}

/// The objects of the base that go if the subject is uninstalled or deleted.
pub(super) fn uninstalled<'s>(subject: &'s Subject<'_>) -> impl Iterator<Item = &'s Node> {
    let manifests = subject.old_objects.iter().filter(|(_, role)| *role == Role::Manifest);
    let unmarked = manifests.filter(|(object, _)| prune::keep_mark(subject.key.kind, *object).is_none());
    unmarked.map(|(object, _)| *object)
}

pub(super) fn is_in_head(subject: &Subject<'_>, object: &Node) -> bool {
    let id = ResourceId::of(object);
    subject.new_objects.iter().any(|(new, _)| ResourceId::of(new) == id)
}

/// Helm deletes what a hook left behind before it runs that hook again.
fn replaced_hooks(subject: &Subject<'_>, action: Action, risks: &mut Vec<Risk>) {
    let Some((_, head)) = subject.both().filter(|_| subject.key.kind == Kind::HelmRelease && subject.differs()) else {
        return;
    };
    let is_started = head.release.is_some_and(|release| release.rollout.action.is_some());
    if !is_started || !HelmRelease(&head.object).action(action).runs_hooks() {
        return;
    }
    let is_of_action = if action == Action::Install { HookEvent::is_of_install } else { HookEvent::is_of_upgrade };
    for (hook, _) in subject.new_objects.iter().filter(|(_, role)| *role == Role::Hook) {
        // Helm never deletes a hook that is a CRD.
        if subject.cluster.holders.of(hook).is_none_or(|holder| holder == Holder::Definition) {
            continue;
        }
        let id = ResourceId::of(hook);
        let is_left_behind = |(old, role): &(&Node, Role)| {
            *role == Role::Hook && ResourceId::of(old) == id && !DeletePolicy::HookSucceeded.holds_for(old)
        };
        let is_deleted =
            DeletePolicy::BeforeHookCreation.holds_for(hook) || DeletePolicy::HookSucceeded.holds_for(hook);
        let is_due = HookEvent::all_of(hook).into_iter().flatten().any(is_of_action);
        if is_due && is_deleted && subject.old_objects.iter().any(is_left_behind) {
            let message = format!(
                "{} is a hook, so Helm deletes it when the {} runs it again. {} `foresail reconcile` does so only with the annotation `{}`.",
                describe(hook),
                action.as_str(),
                loss(subject, hook).unwrap_or_default(),
                DataLossLeave::annotation_for([&shown_id(hook)]),
            );
            risks.push(Risk::new(RiskCode::DataLoss, message, subject.chart_location()));
        }
    }
}

fn scaled_down(subject: &Subject<'_>, resource: &Changed) -> Option<Risk> {
    let (old, new) = resource.updated().filter(|(old, new)| data::loses_claims(old, new))?;
    let delta_of = |field: &str| resource.deltas.iter().find(|delta| delta.is_under(&["spec", field]));
    let count =
        |set: &Node| if set["spec"]["replicas"].is_null() { "1".into() } else { text(&set["spec"]["replicas"]) };
    let (delta, change) = match delta_of("ordinals") {
        Some(delta) => (delta, "numbers its replicas anew".to_owned()),
        None => (delta_of("replicas")?, format!("goes from {} to {} replicas", count(old), count(new))),
    };
    let message = format!(
        "{} {change}. It has `whenScaled: Delete`, so Kubernetes deletes the claims of those that it gives up.{}",
        describe(new),
        advice_on(subject, new)
    );
    Some(Risk::new(RiskCode::DataLoss, message, subject.blame(resource, Some(delta))))
}

//! What becomes of objects that leave git: `data-loss`, `orphaned`, and `privilege` for a network policy.

use foresail_engine::{Kind, ObjectKey, Role};
use foresail_yaml::Node;

use super::quantity::amount;
use super::{Surroundings, lifecycle};
use crate::objects::{Identity, describe, enumerate, is_marked, is_true, pod_specs, text};
use crate::resources::Changed;
use crate::subject::{Owner, Side, Subject};
use crate::{Location, Risk, RiskCode};

/// What Flux does with an object that it no longer finds.
enum Fate {
    Deleted,
    /// It stays, for this reason.
    Stays(String),
}

pub(super) fn check(subject: &Subject<'_>, surroundings: &Surroundings<'_>, risks: &mut Vec<Risk>) {
    subject.resources.iter().for_each(|resource| risks.extend(shrinking_claim(subject, resource)));
    let Some(base) = &subject.base else { return };
    if subject.head.is_none() {
        let owners: Vec<Owner<'_>> = subject.owners().collect();
        if let Fate::Stays(reason) = fate_of_flux_object(&base.object, &owners) {
            // A Kustomization is among its owner's resources, and what is below a removed owner is told of there.
            let is_told_above = owners.first().is_some_and(|owner| owner.head.is_none() || base.release.is_none());
            if !is_told_above {
                let message = format!("The {} leaves git but stays in the cluster, since {reason}.", subject.key.kind);
                risks.push(Risk::new(RiskCode::Orphaned, message, subject.location_of(&[])));
            }
            return;
        }
    }
    if let Some((_, location)) = lifecycle::reinstall_cause(subject) {
        made_again(subject, "when the release is reinstalled", &location, risks);
    } else if let Some(old_owner) = pruning_old_owner(subject) {
        let occasion =
            format!("if {old_owner}, which this {} leaves, is reconciled before its new owner", subject.key.kind);
        made_again(subject, &occasion, &subject.location_of(&[]), risks);
    }
    let mut orphans: Vec<(String, &Changed)> = Vec::new();
    for resource in subject.resources.iter().filter(|resource| resource.role != Role::Hook) {
        let Some(object) = resource.removed() else { continue };
        let new_owner = surroundings.added.get(&resource.id());
        match fate(&subject.key, base, subject.head.as_ref(), object, resource.role) {
            Fate::Stays(reason) if new_owner.is_none() => orphans.push((reason, resource)),
            Fate::Stays(_) => {}
            Fate::Deleted => risks.extend(deleted(subject, resource, new_owner.map(|other| &other.key))),
        }
    }
    orphans.sort_by(|a, b| a.0.cmp(&b.0));
    for alike in orphans.chunk_by(|a, b| a.0 == b.0) {
        let (reason, first) = &alike[0];
        let names = enumerate(alike.iter().map(|(_, resource)| describe(resource.latest())));
        let verbs = if alike.len() == 1 { "leaves git but stays" } else { "leave git but stay" };
        let risk = Risk::new(
            RiskCode::Orphaned,
            format!("{names} {verbs} in the cluster, since {reason}."),
            subject.blame(first, None),
        );
        risks.push(if first.role == Role::Crd { risk.informative() } else { risk });
    }
    if subject.head.is_none() && !subject.is_rendered() {
        let message = format!(
            "The {} is removed, and what will be deleted with it could not be listed. Check it for volumes.",
            subject.key.kind
        );
        risks.push(Risk::new(RiskCode::DataLoss, message, subject.location_of(&[])).informative());
    }
}

/// What is lost with an object, if it holds data.
pub(super) fn loss(object: &Node) -> Option<&'static str> {
    let deletes_claims = text(&object["spec"]["persistentVolumeClaimRetentionPolicy"]["whenDeleted"]) == "Delete";
    Some(match Identity::of(object).built_in_kind() {
        "PersistentVolumeClaim" => "Its data goes with it, unless its volume is retained.",
        "StatefulSet" if deletes_claims => "Its claims and their data go with it.",
        "StatefulSet" => "Its pods stop, and their claims are left unused.",
        "Namespace" => "Everything in it goes with it, volumes too.",
        "CustomResourceDefinition" => "Every object of that kind goes with it.",
        _ => return None,
    })
}

fn deleted(subject: &Subject<'_>, resource: &Changed, new_owner: Option<&ObjectKey>) -> Option<Risk> {
    let (object, location) = (resource.latest(), subject.blame(resource, None));
    let what = describe(object);
    if let Some(loss) = loss(object) {
        let keep = match subject.key.kind {
            Kind::HelmRelease => "helm.sh/resource-policy: keep",
            Kind::ResourceSet => "fluxcd.controlplane.io/prune: disabled",
            _ => "kustomize.toolkit.fluxcd.io/prune: disabled",
        };
        let event = match new_owner {
            Some(other) => {
                format!("{what} moves to {other}, and will be deleted if its old owner is reconciled first.")
            }
            None => format!("{what} will be deleted."),
        };
        return Some(Risk::new(
            RiskCode::DataLoss,
            format!("{event} {loss} To keep it, first merge the annotation `{keep}`."),
            location,
        ));
    }
    let pods_go_too =
        subject.head.is_none() && subject.resources.iter().any(|other| !pod_specs(other.latest()).is_empty());
    let is_replaced = new_owner.is_some()
        || subject.resources.iter().filter_map(|other| other.new.as_ref()).any(|new| new["spec"] == object["spec"]);
    (resource.id().kind.ends_with("NetworkPolicy") && !pods_go_too && !is_replaced).then(|| {
        Risk::new(
            RiskCode::Privilege,
            format!("{what} will be deleted, so it no longer limits the traffic of its pods."),
            location,
        )
    })
}

/// The owner that a HelmRelease or Kustomization moves away from, if that will prune it.
fn pruning_old_owner<'a>(subject: &Subject<'a>) -> Option<&'a ObjectKey> {
    let (base, head) = subject.both().filter(|_| subject.moves())?;
    let owners: Vec<Owner<'_>> = subject.owners_of(base).collect();
    let is_pruned = !owners.is_empty() && matches!(fate_of_flux_object(&base.object, &owners), Fate::Deleted);
    base.owner.filter(|_| is_pruned && head.owner.is_some())
}

/// Deleting the subject deletes even what comes back under the same name.
fn made_again(subject: &Subject<'_>, occasion: &str, location: &Location, risks: &mut Vec<Risk>) {
    let Some(base) = &subject.base else { return };
    let returns = |object: &Node| subject.new_objects.iter().any(|(new, _)| Identity::of(new) == Identity::of(object));
    for (object, _) in subject.old_objects.iter().filter(|(object, role)| *role == Role::Manifest && returns(object)) {
        let object = object.redacted();
        let is_deleted = || match subject.key.kind {
            Kind::HelmRelease => !is_kept_by_helm(&object),
            _ => matches!(fate(&subject.key, base, None, &object, Role::Manifest), Fate::Deleted),
        };
        if let Some(loss) = loss(&object).filter(|_| is_deleted()) {
            let message = format!("{} will be deleted and made again {occasion}. {loss}", describe(&object));
            risks.push(Risk::new(RiskCode::DataLoss, message, location.clone()));
        }
    }
}

fn shrinking_claim(subject: &Subject<'_>, resource: &Changed) -> Option<Risk> {
    let delta = resource.deltas.iter().find(|delta| delta.is_under(&["spec", "resources", "requests", "storage"]))?;
    let (old, new) = delta.texts().filter(|_| resource.id().built_in_kind() == "PersistentVolumeClaim")?;
    (amount(delta.new.as_ref()?)? < amount(delta.old.as_ref()?)?).then(|| {
        let what = describe(resource.latest());
        let message = format!("{what} shrinks from `{old}` to `{new}`. Kubernetes will refuse that, and making the claim again loses its data.");
        Risk::new(RiskCode::DataLoss, message, subject.blame(resource, Some(delta)))
    })
}

/// The fate of a removed HelmRelease or Kustomization itself.
fn fate_of_flux_object(object: &Node, owners: &[Owner<'_>]) -> Fate {
    let Some((owner, above)) = owners.split_first() else {
        // A release's owner is unknown only if it is a chart that another shard renders.
        return match Kind::of(object) {
            Some(Kind::HelmRelease) => Fate::Deleted,
            _ => Fate::Stays("nothing is left in git to prune it".to_owned()),
        };
    };
    let Some(base) = &owner.base else { return Fate::Deleted };
    match owner.head.is_none().then(|| fate_of_flux_object(&base.object, above)) {
        Some(Fate::Stays(reason)) => Fate::Stays(reason),
        _ => fate(owner.key, base, owner.head.as_ref(), object, Role::Manifest),
    }
}

/// The fate of an object that `owner` drops, or that it held when it is itself deleted.
fn fate(owner: &ObjectKey, base: &Side<'_>, head: Option<&Side<'_>>, object: &Node, role: Role) -> Fate {
    let spec = head.unwrap_or(base).spec();
    let stays = |reason: &str| Fate::Stays(reason.to_owned());
    if head.is_none() && is_true(&spec["suspend"]) {
        return Fate::Stays(format!("{owner} is suspended when it is deleted"));
    }
    match owner.kind {
        Kind::HelmRelease if role == Role::Crd => stays("Helm never deletes what is in `crds/`"),
        Kind::HelmRelease if is_kept_by_helm(object) => stays("`helm.sh/resource-policy: keep` is set"),
        Kind::ResourceSet if is_marked(object, "fluxcd.controlplane.io/prune", "disabled") => {
            stays("`fluxcd.controlplane.io/prune: disabled` is set")
        }
        Kind::Kustomization => {
            let marks = [("prune", "disabled"), ("reconcile", "disabled"), ("ssa", "Ignore")];
            let marks = marks.map(|(key, value)| (format!("kustomize.toolkit.fluxcd.io/{key}"), value));
            if let Some((key, value)) = marks.iter().find(|(key, value)| is_marked(object, key, value)) {
                return Fate::Stays(format!("`{key}: {value}` is set"));
            }
            match text(&spec["deletionPolicy"]) {
                "Orphan" if head.is_none() => Fate::Stays(format!("{owner} has `deletionPolicy: Orphan`")),
                "Delete" | "WaitForTermination" if head.is_none() => Fate::Deleted,
                _ if is_true(&spec["prune"]) => Fate::Deleted,
                _ => Fate::Stays(format!("{owner} does not prune")),
            }
        }
        _ => Fate::Deleted,
    }
}

fn is_kept_by_helm(object: &Node) -> bool {
    text(&object["metadata"]["annotations"]["helm.sh/resource-policy"]).trim().eq_ignore_ascii_case("keep")
}

//! What becomes of objects that leave git: `data-loss`, `orphaned`, and `privilege` for a network policy.

use foresail_engine::Role;
use foresail_flux::prune::{self, Fate, OnDeletion};
use foresail_flux::{Action, HelmRelease, Kind, ObjectKey};
use foresail_helm::HookEvent;
use foresail_kube::pods;
use foresail_yaml::Node;

use super::{Surroundings, data_loss, lifecycle, moved};
use crate::objects::{describe, enumerate};
use crate::resources::Changed;
use crate::subject::{Owner, Side, Subject};
use crate::{Risk, RiskCode};

/// Tells which differences of a subject the cluster never sees, although they are sent.
pub(crate) struct Fates<'s, 'a> {
    subject: &'s Subject<'a>,
    /// Whether it leaves git and stays in the cluster, with all that it has.
    is_left: bool,
}

impl<'s, 'a> Fates<'s, 'a> {
    pub(crate) fn of(subject: &'s Subject<'a>) -> Self {
        let removed = subject.base.as_ref().filter(|_| subject.head.is_none());
        let stays =
            |base: &Side<'_>| why_flux_object_stays(&base.object, &subject.owners().collect::<Vec<_>>()).is_some();
        Self { subject, is_left: removed.is_some_and(stays) }
    }

    pub(crate) fn is_applied(&self, resource: &Changed) -> bool {
        let subject = self.subject;
        match (&subject.base, resource.removed(), subject.head.as_ref().and_then(|head| head.release)) {
            (Some(base), Some(object), _) => {
                !self.is_left && why_resource_stays(subject, base, object, resource.role).is_none()
            }
            (_, _, Some(release)) if resource.role == Role::Hook => {
                let action = release.rollout.action.unwrap_or(Action::Upgrade);
                let events = HookEvent::all_of(resource.latest()).unwrap_or_default();
                let is_past = action == Action::Upgrade && events.iter().all(|event| event.is_of_install());
                !is_past && HelmRelease(&release.object).action(action).runs_hooks()
            }
            _ => true,
        }
    }
}

pub(super) fn check(subject: &Subject<'_>, surroundings: &Surroundings<'_>, risks: &mut Vec<Risk>) {
    let Some(base) = &subject.base else { return };
    if subject.head.is_none() {
        let owners: Vec<Owner<'_>> = subject.owners().collect();
        if let Some(reason) = why_flux_object_stays(&base.object, &owners) {
            // A Kustomization is among its owner's resources, and what is below a removed owner is told of there.
            let is_told_above = owners.first().is_some_and(|owner| owner.head.is_none() || base.release.is_none());
            if !is_told_above {
                let message = format!("The {} leaves git but stays in the cluster, since {reason}.", subject.key.kind);
                risks.push(Risk::new(RiskCode::Orphaned, message, subject.location_of(&[])));
            }
            return;
        }
    }
    if lifecycle::reinstall_cause(subject).is_none() {
        pruned_on_its_way(subject, risks);
    }
    let mut orphans: Vec<(String, &Changed)> = Vec::new();
    let mut moves = Vec::new();
    for resource in subject.resources.iter().filter(|resource| resource.role != Role::Hook) {
        let Some(object) = resource.removed() else { continue };
        let new_owner = surroundings.added.get(resource.id());
        match why_resource_stays(subject, base, object, resource.role) {
            Some(reason) if new_owner.is_none() => orphans.push((reason, resource)),
            Some(_) => {}
            None => match deleted(subject, resource, new_owner.map(|other| &other.key)) {
                Some(risk) => risks.push(risk),
                None => moves.extend(new_owner.map(|other| (resource, *other))),
            },
        }
    }
    moved::check(subject, &moves, risks);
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
        risks.push(Risk::new(RiskCode::DataLoss, message, subject.location_of(&[])));
    }
}

fn deleted(subject: &Subject<'_>, resource: &Changed, new_owner: Option<&ObjectKey>) -> Option<Risk> {
    let object = resource.latest();
    let location = subject.blame(resource, None);
    let what = describe(object);
    if let Some(loss) = data_loss::loss(subject, object) {
        let is_in_crds = |other: &Changed| other.id() == resource.id() && other.role == Role::Crd;
        let what = if subject.all_resources().any(is_in_crds) {
            format!("{what} moves from `templates/` to `crds/`, so it")
        } else {
            what
        };
        let keep = format!("To keep it, first merge the annotation `{}`.", prune::keep_marks(subject.key.kind)[0]);
        let message = match new_owner {
            // `reconcile` hands it over, so only Flux can lose it.
            Some(other) => {
                format!(
                    "{what} moves to {other}, and will be deleted if its old owner is reconciled first. {loss} {keep}"
                )
            }
            None => format!("{what} will be deleted. {loss} {keep}{}", data_loss::leave_advice(subject, object)),
        };
        return Some(Risk::new(RiskCode::DataLoss, message, location));
    }
    let pods_go_too =
        subject.head.is_none() && subject.resources.iter().any(|other| !pods::specs(other.latest()).is_empty());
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

/// Flux deletes a HelmRelease or Kustomization that moves away from an owner that prunes, with all that it holds, if
/// the new owner hasn't taken it yet. `reconcile` doesn't.
fn pruned_on_its_way(subject: &Subject<'_>, risks: &mut Vec<Risk>) {
    let Some((base, _)) = subject.both().filter(|(_, head)| subject.moves() && head.owner.is_some()) else { return };
    let owners: Vec<Owner<'_>> = subject.owners_of(base).collect();
    let Some(old_owner) = owners.first().map(|owner| owner.key) else { return };
    if why_flux_object_stays(&base.object, &owners).is_some()
        || prune::on_deletion(&base.object) != OnDeletion::Cascades
    {
        return;
    }
    for object in data_loss::uninstalled(subject).filter(|object| data_loss::is_in_head(subject, object)) {
        let Some(loss) = data_loss::loss(subject, object) else { continue };
        let message = format!(
            "{} will be deleted and made again if {old_owner}, which this {} leaves, is reconciled before its new owner. {loss}",
            describe(object),
            subject.key.kind
        );
        risks.push(Risk::new(RiskCode::DataLoss, message, subject.location_of(&[])));
    }
}

/// Why a HelmRelease or Kustomization that `owners` no longer hold stays in the cluster, if it does.
fn why_flux_object_stays(object: &Node, owners: &[Owner<'_>]) -> Option<String> {
    let mut chain: Vec<prune::Owner> = Vec::new();
    for (position, owner) in owners.iter().enumerate() {
        let own = &owner.latest().object;
        chain.push(prune::Owner {
            is_in_git: owner.head.is_some(),
            prunes: prune::prunes(own),
            cascades: prune::on_deletion(own) == OnDeletion::Cascades,
            is_marked: why_marked(owners.get(position + 1).map(|above| above.key), own).is_some(),
        });
    }
    // A release's owner is unknown only if it is a chart that doesn't change, and a chart always prunes.
    if Kind::of(owners.last().map_or(object, |top| &top.latest().object)) == Some(Kind::HelmRelease) {
        chain.push(prune::Owner { is_in_git: true, prunes: true, cascades: true, is_marked: false });
    }
    match prune::fate(&chain) {
        Fate::Deleted => why_marked(owners.first().map(|owner| owner.key), object),
        Fate::NoOwnerLeft => Some("nothing is left in git to prune it".to_owned()),
        Fate::NotPruned(at) => Some(format!("{} does not prune", owners[at].key)),
        Fate::OwnerKept(at) => why_marked(Some(owners[at + 1].key), &owners[at].latest().object),
        Fate::NotCascaded(at) => why_not_cascaded(owners[at].key, &owners[at].latest().object),
    }
}

/// Why an object stays that the subject drops, or that it held when it is itself deleted.
fn why_resource_stays(subject: &Subject<'_>, base: &Side<'_>, object: &Node, role: Role) -> Option<String> {
    let of_owner = match &subject.head {
        Some(head) => (!prune::prunes(&head.object)).then(|| format!("{} does not prune", subject.key)),
        None => why_not_cascaded(&subject.key, &base.object),
    };
    let of_role = (role == Role::Crd).then(|| "Helm never deletes what is in `crds/`".to_owned());
    of_role.or_else(|| why_marked(Some(&subject.key), object)).or(of_owner)
}

fn why_marked(owner: Option<&ObjectKey>, object: &Node) -> Option<String> {
    prune::keep_mark(owner?.kind, object).map(|mark| format!("`{mark}` is set"))
}

fn why_not_cascaded(key: &ObjectKey, owner: &Node) -> Option<String> {
    match prune::on_deletion(owner) {
        OnDeletion::Cascades => None,
        OnDeletion::Suspended => Some(format!("{key} is suspended when it is deleted")),
        OnDeletion::Orphans => Some(format!("{key} has `deletionPolicy: Orphan`")),
        OnDeletion::DoesNotPrune => Some(format!("{key} does not prune")),
    }
}

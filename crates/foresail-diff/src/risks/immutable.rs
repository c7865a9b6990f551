//! `immutable-field`: updates that the API server refuses.

use foresail_engine::Role;
use foresail_flux::{Action, HelmRelease, Kind, Kustomization, Mark, Remediation, paths};
use foresail_yaml::{MASK, Node, json};

use super::{data_loss, lifecycle};
use crate::fields::Delta;
use crate::objects::describe;
use crate::subject::Subject;
use crate::{Risk, RiskCode};

pub(super) fn check(subject: &Subject<'_>, risks: &mut Vec<Risk>) {
    let Some(head) = subject.head.as_ref().filter(|_| lifecycle::reinstall_cause(subject).is_none()) else { return };
    let is_release = subject.key.kind == Kind::HelmRelease;
    let mut is_refused = false;
    for resource in subject.resources.iter().filter(|resource| resource.role != Role::Hook) {
        let Some((old, new)) = resource.updated() else { continue };
        if !is_release && Mark::freezing(new).is_some() {
            continue;
        }
        let mut deltas = resource.deltas.iter();
        let Some((field, delta)) = deltas.find_map(|delta| Some((delta.as_change().immutable_field(old, new)?, delta)))
        else {
            continue;
        };
        let location = subject.blame(resource, Some(delta));
        let what = describe(new);
        if !is_release && Kustomization(&head.object).forces(new) {
            let event =
                format!("{what} will be deleted and made again, since `{field}` can't change and `force` is on.");
            risks.extend(data_loss::guarded(subject, old, &event, location));
            continue;
        }
        let advice = match (resource.id().kind.as_str(), field) {
            ("StatefulSet", "spec.volumeClaimTemplates") => {
                "Change the claims themselves, then delete the StatefulSet with `--cascade=orphan`.".to_owned()
            }
            (kind, _) => format!("Give the {kind} a new name, or delete it first."),
        };
        let message = format!(
            "Kubernetes will refuse to update {what}, since its `{field}` can't change{}. {advice}",
            movement(delta)
        );
        risks.push(Risk::new(RiskCode::ImmutableField, message, location));
        is_refused |= resource.role == Role::Manifest;
    }
    let remediation = HelmRelease(&head.object).action(Action::Upgrade).remediation(1);
    if is_refused && remediation == Some(Remediation::Uninstall) {
        let location = subject.location_of(paths::UPGRADE_REMEDIATION);
        for object in data_loss::uninstalled(subject) {
            let event =
                format!("{} will be deleted when the upgrade fails and the release is uninstalled.", describe(object));
            risks.extend(data_loss::guarded(subject, object, &event, location.clone()));
        }
    }
}

/// " (`a` → `b`)", if that is short enough for a sentence.
fn movement(delta: &Delta) -> String {
    const LONGEST: usize = 60;
    let show = |side: &Option<Node>| match side {
        None => Some("unset".to_owned()),
        Some(node) => Some(node.as_str().map_or_else(|| json::to_string_raw(node), str::to_owned))
            .filter(|text| text.len() <= LONGEST && text != MASK && !text.is_empty() && !text.contains(['\n', '`']))
            .map(|text| format!("`{text}`")),
    };
    let [old, new] = delta.shown_values();
    show(&old).zip(show(&new)).map(|(old, new)| format!(" ({old} → {new})")).unwrap_or_default()
}

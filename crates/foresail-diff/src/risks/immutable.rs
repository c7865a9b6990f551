//! Updates that the API server refuses: `immutable-field`, or under `force` a deletion.

use std::cell::LazyCell;

use foresail_engine::{Code, Role};
use foresail_flux::{Action, HelmRelease, Kind, Kustomization, Remediation, paths};
use foresail_kube::Quantity;
use foresail_validate::with_defaults;
use foresail_yaml::{MASK, Node, json};

use super::{data_loss, lifecycle};
use crate::fields::Delta;
use crate::objects::{describe, enumerate};
use crate::resources::Changed;
use crate::subject::Subject;
use crate::{Location, Risk, RiskCode, Severity};

/// Why the server won't make an update.
struct Refusal<'a> {
    code: RiskCode,
    /// A clause.
    reason: String,
    advice: String,
    delta: &'a Delta,
}

pub(super) fn check(subject: &Subject<'_>, risks: &mut Vec<Risk>) {
    let Some(head) = subject.head.as_ref().filter(|_| lifecycle::reinstall_cause(subject).is_none()) else { return };
    let mut is_refused = false;
    for resource in subject.resources.iter().filter(|resource| resource.role != Role::Hook) {
        let Some((old, new)) = resource.updated() else { continue };
        let refusal = fixed_field(subject, resource, old, new).or_else(|| shrinking_claim(resource));
        let location =
            || subject.blame(resource, refusal.as_ref().map(|refusal| refusal.delta).or(resource.deltas.first()));
        if subject.key.kind == Kind::Kustomization && Kustomization(&head.object).forces(new) {
            let invalid = subject.cluster.recreated.get(resource.id());
            let reason = invalid.map(|invalid| &invalid.reason).or(refusal.as_ref().map(|refusal| &refusal.reason));
            let comes_back = invalid.is_none_or(|invalid| invalid.comes_back);
            risks.extend(reason.map(|reason| recreated(subject, resource, reason, comes_back, location())));
        } else if let Some(Refusal { code, reason, .. }) = refusal.as_ref().filter(|_| was_refused(subject, old)) {
            let what = describe(new);
            let message = format!(
                "The base's {what} is invalid. If the cluster has an earlier one, it may refuse the update, since {reason}."
            );
            risks.push(Risk { severity: Severity::Warning, ..Risk::new(*code, message, location()) });
        } else if let Some(Refusal { code, reason, advice, .. }) = &refusal {
            let message = format!("Kubernetes will refuse to update {}, since {reason}. {advice}", describe(new));
            risks.push(Risk::new(*code, message, location()).certain());
            is_refused |= resource.role == Role::Manifest;
        }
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

/// What the server has refused is not what the cluster holds.
fn was_refused(subject: &Subject<'_>, old: &Node) -> bool {
    let name = foresail_kube::describe(old);
    subject.cluster.fixed.iter().any(|fault| fault.code == Code::Refused && fault.resource() == Some(&name))
}

fn fixed_field<'a>(subject: &Subject<'_>, resource: &'a Changed, old: &Node, new: &Node) -> Option<Refusal<'a>> {
    // What stands in for an unknown value may be the very one that the cluster has.
    let is_known = |delta: &&Delta| {
        !delta
            .texts()
            .is_some_and(|(old, new)| [old, new].iter().any(|text| subject.cluster.holds_placeholder(text.expose())))
    };
    let stored = LazyCell::new(|| [old, new].map(with_defaults));
    let refused = resource
        .deltas
        .iter()
        .filter(is_known)
        .filter_map(|delta| Some((delta.as_change().immutable_field(old, new)?, delta)));
    let refused: Vec<(&str, &Delta)> = refused.filter(|(_, delta)| !delta.is_a_default(&stored)).collect();
    let &(field, first) = refused.first()?;
    let deltas: Vec<&Delta> = refused.iter().filter(|(other, _)| *other == field).map(|(_, delta)| *delta).collect();
    let advice = match (resource.id().kind.as_str(), field) {
        ("StatefulSet", "spec.volumeClaimTemplates") => {
            "Change the claims themselves, then delete the StatefulSet with `--cascade=orphan`.".to_owned()
        }
        (kind, _) => format!("Give the {kind} a new name, or delete it first."),
    };
    let delta = deltas.iter().copied().find(|delta| delta.new.is_some()).unwrap_or(first);
    let reason = format!("its `{field}` can't change{}", movement(&deltas));
    Some(Refusal { code: RiskCode::ImmutableField, reason, advice, delta })
}

fn shrinking_claim(resource: &Changed) -> Option<Refusal<'_>> {
    let delta = resource.deltas.iter().find(|delta| delta.is_under(&["spec", "resources", "requests", "storage"]))?;
    let (old, new) = delta.texts().filter(|_| resource.id().built_in_kind() == "PersistentVolumeClaim")?;
    (Quantity::parse(new.expose())? < Quantity::parse(old.expose())?).then(|| Refusal {
        code: RiskCode::DataLoss,
        reason: format!("it shrinks from `{old}` to `{new}`"),
        advice: "Making the claim again loses its data.".to_owned(),
        delta,
    })
}

fn recreated(subject: &Subject<'_>, resource: &Changed, reason: &str, comes_back: bool, location: Location) -> Risk {
    let then = if comes_back { " and made again" } else { ", and can't be made again" };
    let event = format!("{} will be deleted{then}, since {reason} and `force` is on.", describe(resource.latest()));
    let old = resource.old.as_ref().unwrap_or(resource.latest());
    data_loss::guarded(subject, old, &event, location.clone()).unwrap_or_else(|| {
        let risk = Risk::new(RiskCode::Recreated, event, location);
        // That is what `force` is for: nothing goes through these.
        let is_harmless = matches!(resource.id().built_in_kind(), "Job" | "ConfigMap" | "Secret");
        if is_harmless && comes_back { risk.informative() } else { risk }
    })
}

/// " (`a` → `b`)", if that is short enough for a sentence. Where keys come or go, they are named too.
fn movement(deltas: &[&Delta]) -> String {
    const LONGEST: usize = 60;
    let has_keys = deltas.len() > 1 || deltas.iter().any(|delta| delta.is_under(&["spec", "selector"]));
    let side = |at: usize| -> Option<String> {
        let show = |delta: &&Delta| {
            let node = delta.shown_values().into_iter().nth(at).flatten()?;
            let text = node.as_str().map_or_else(|| json::to_string_raw(&node), str::to_owned);
            let key = delta
                .shown_path()
                .segments()
                .last()
                .map(|last| std::iter::once(last.clone()).collect::<foresail_yaml::Path>().to_string());
            let key = key
                .filter(|_| has_keys)
                .map(|key| format!("{}: ", key.trim_matches(['[', ']', '"'])))
                .unwrap_or_default();
            let is_plain = text.len() <= LONGEST
                && text != MASK
                && !text.is_empty()
                && !format!("{key}{text}").contains(['\n', '`']);
            Some(is_plain.then(|| format!("`{key}{text}`")))
        };
        let shown: Vec<String> = deltas.iter().filter_map(show).collect::<Option<_>>()?;
        Some(if shown.is_empty() { "unset".to_owned() } else { enumerate(shown) })
    };
    side(0).zip(side(1)).map(|(old, new)| format!(" ({old} → {new})")).unwrap_or_default()
}

//! Whether and how Flux acts on a change: `reinstall`, `suspended`, `extension-ignored`.

use foresail_engine::{Release, Rename};
use foresail_flux::{HelmRelease, Kind, is_flux_group, paths};
use foresail_kube::field::is_true;

use super::Surroundings;
use crate::objects::{describe, enumerate, text};
use crate::subject::{Side, Subject};
use crate::{Location, Risk, RiskCode};

/// What makes helm-controller uninstall this release and install it again, and where that is written.
pub(super) fn reinstall_cause(subject: &Subject<'_>) -> Option<(String, Location)> {
    let (old, new) = subject.both_releases()?;
    let chart_field = if HelmRelease(&new.object).chart_ref().is_some() { paths::CHART_REF } else { paths::CHART_NAME };
    let (what, old, new, keys) = match new.renames(old)? {
        Rename::TargetNamespace => {
            ("target namespace", &old.target_namespace, &new.target_namespace, paths::TARGET_NAMESPACE)
        }
        Rename::Release => ("name", &old.release_name, &new.release_name, paths::RELEASE_NAME),
        Rename::StorageNamespace => {
            ("storage namespace", &old.storage_namespace, &new.storage_namespace, paths::STORAGE_NAMESPACE)
        }
        Rename::Chart => ("chart", &old.chart.name, &new.chart.name, chart_field),
    };
    Some((format!("its {what} changes from `{old}` to `{new}`"), subject.location_of(keys)))
}

pub(super) fn reinstall(subject: &Subject<'_>, surroundings: &Surroundings<'_>, risks: &mut Vec<Risk>) {
    if let Some((cause, location)) = reinstall_cause(subject) {
        let message = format!("Flux will uninstall the release and install it again, since {cause}.");
        risks.push(Risk::new(RiskCode::Reinstall, message, location));
    }
    let Some(new) = subject.head.as_ref().and_then(|head| head.release).filter(|_| subject.base.is_none()) else {
        return;
    };
    let removed = surroundings.subjects.iter().filter(|other| other.head.is_none());
    let mut earlier = removed
        .filter_map(|other| other.base.as_ref())
        .filter(|old| old.release.is_some_and(|old| is_renamed(old, new)));
    if let Some(old) = earlier.next() {
        let metadata = &old.object["metadata"];
        let message = format!(
            "This was `{}/{}`. Flux does not follow a HelmRelease to a new name or namespace: it uninstalls the old one, if that is pruned, and installs this one afresh.",
            text(&metadata["namespace"]),
            text(&metadata["name"]),
        );
        let moved = if text(&metadata["name"]) == new.id.name.as_str() { "namespace" } else { "name" };
        risks.push(Risk::new(RiskCode::Reinstall, message, subject.location_of(&["metadata", moved])));
    }
}

fn is_renamed(old: &Release, new: &Release) -> bool {
    let same_values =
        old.values == new.values && (old.id.namespace == new.id.namespace || new.values.entries().next().is_some());
    old.chart.name == new.chart.name
        && (old.id.name == new.id.name || old.release_name == new.release_name || same_values)
}

fn is_suspended(side: &Side<'_>) -> bool {
    side.view().is_suspended()
}

fn is_handed_over(side: &Side<'_>) -> bool {
    side.view().is_handed_over()
}

pub(super) fn suspended(subject: &Subject<'_>, risks: &mut Vec<Risk>) {
    let mut add = |message: String, location| risks.push(Risk::new(RiskCode::Suspended, message, location));
    let kind = subject.key.kind;
    let own_line = subject.location_of(paths::SUSPEND);
    match (subject.base.as_ref().map(is_suspended), &subject.head) {
        (Some(false), Some(head)) if is_handed_over(head) => {
            add(
                format!("The {kind} is suspended for Flux, and only `foresail reconcile` will apply it from now on."),
                own_line,
            );
        }
        (_, Some(head)) if is_handed_over(head) => {}
        (Some(false), Some(head)) if is_suspended(head) => {
            add(format!("The {kind} becomes suspended: Flux will apply nothing of it until it is resumed."), own_line);
        }
        (_, Some(head)) if is_suspended(head) && subject.differs() => {
            add(format!("The {kind} is suspended, so this change waits until it is resumed."), own_line);
        }
        (Some(true), Some(head)) if !is_suspended(head) => {
            add(format!("The {kind} is resumed: whatever changed while it was suspended is applied now."), own_line);
        }
        _ => {}
    }
    // A suspended owner holds back the HelmRelease object, and not a new chart.
    let object_differs = subject.both().is_none() || !subject.spec.is_empty() || !subject.values.is_empty();
    if kind == Kind::HelmRelease
        && object_differs
        && !subject.is_reconciled()
        && let Some(Some((key, owner))) = subject.owners().next().map(|owner| owner.head.map(|head| (owner.key, head)))
        && owner.view().is_paused()
    {
        let location = Location::head(owner.view().suspend_node().origin.as_ref());
        add(format!("{key} is suspended, so this change waits until it is resumed."), location);
    }
    for resource in &subject.resources {
        let is_source = is_flux_group(&resource.id().group) && resource.id().kind != "Kustomization";
        let toggle = resource.deltas.iter().find(|delta| is_source && delta.is_under(paths::SUSPEND));
        let Some(delta) = toggle.filter(|delta| delta.old.iter().chain(&delta.new).any(is_true)) else { continue };
        let event = if delta.new.as_ref().is_some_and(is_true) {
            "becomes suspended, so Flux stops acting on it"
        } else {
            "is resumed"
        };
        add(format!("{} {event}.", describe(resource.latest())), subject.blame(resource, Some(delta)));
    }
}

pub(super) fn extension_ignored(subject: &Subject<'_>, risks: &mut Vec<Risk>) {
    let Some(release) = subject.head.as_ref().filter(|_| !subject.is_reconciled()).and_then(|head| head.release) else {
        return;
    };
    if !release.extensions.is_empty() {
        let used = enumerate(release.extensions.iter().map(|extension| format!("`{}`", extension.as_str())));
        let message = format!(
            "Flux's helm-controller does not honour {used}, so it will not apply what is shown here. Use `foresail reconcile` or `foresail export`."
        );
        risks.push(Risk::new(RiskCode::ExtensionIgnored, message, subject.chart_location()));
    }
}

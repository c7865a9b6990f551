//! `not-rolled-out`: what differs in git, and won't reach the cluster.

use foresail_engine::{Hold, Role};
use foresail_flux::{Action, CrdPolicy, HelmRelease, Mark, paths};
use foresail_kube::ResourceId;

use crate::objects::{describe, enumerate};
use crate::resources::Changed;
use crate::subject::Subject;
use crate::{Risk, RiskCode};

fn hold(subject: &Subject<'_>) -> Option<Hold> {
    let head = subject.head.as_ref()?;
    head.release.map_or(head.view().is_paused().then_some(Hold::Suspended), |release| release.rollout.hold)
}

/// Whether what is withheld comes with some later change, which won't show it.
pub(super) fn arrives_later(subject: &Subject<'_>) -> bool {
    matches!(hold(subject), Some(Hold::NoUpgrade | Hold::StalePackage | Hold::Suspended))
}

pub(super) fn not_rolled_out(subject: &Subject<'_>, risks: &mut Vec<Risk>) {
    let Some(withheld) = subject.withheld.as_ref().map(|withheld| &withheld.resources) else { return };
    let Some(first) = withheld.first() else { return };
    let names = || enumerate(withheld.iter().map(|resource| describe(resource.latest())));
    let (message, location) = match hold(subject) {
        Some(Hold::Suspended) => return,
        Some(Hold::StalePackage) => {
            let version = subject.chart().new.map(ToString::to_string).unwrap_or_default();
            let message = format!(
                "The chart's files change but its version stays `{version}`, so Flux keeps the package that it has and none of that rolls out. Raise `version` in `Chart.yaml`, or set `reconcileStrategy: Revision`."
            );
            (message, subject.blame(first, first.deltas.first()))
        }
        Some(Hold::NoUpgrade) => {
            let message = format!(
                "What changes in {} waits for the release's next upgrade, which only a new chart version or new values start.",
                names()
            );
            (message, subject.blame(first, first.deltas.first()))
        }
        Some(Hold::PreservedValues) => {
            let removed = subject.values.iter().filter(|delta| delta.new.is_none());
            let removed = enumerate(removed.map(|delta| format!("`{}`", delta.shown_path())));
            let kept = if removed.is_empty() { "the old chart's defaults".to_owned() } else { removed };
            let message = format!("`upgrade.preserveValues` keeps {kept}, so {} won't be as git has it.", names());
            (message, subject.location_of(paths::PRESERVE_VALUES))
        }
        None if subject.latest().release.is_some() => return definitions(subject, withheld, risks),
        None => return withheld.iter().for_each(|resource| risks.extend(frozen(subject, resource))),
    };
    risks.push(Risk::new(RiskCode::NotRolledOut, message, location));
}

/// Whoever writes `Skip` has the CRDs from elsewhere. Whoever writes nothing expects them with the chart.
fn definitions(subject: &Subject<'_>, withheld: &[Changed], risks: &mut Vec<Risk>) {
    let was_in_manifest =
        |id: &ResourceId| subject.resources.iter().any(|other| other.id() == id && other.removed().is_some());
    let differs =
        |resource: &&Changed| resource.old.is_none() || resource.deltas.iter().any(|delta| delta.is_under(&["spec"]));
    let stale = withheld.iter().filter(|resource| resource.role == Role::Crd && !was_in_manifest(resource.id()));
    let names: Vec<String> = stale
        .filter(differs)
        .map(|resource| format!("`{}`", crate::objects::shown_id(resource.latest()).name))
        .collect();
    if names.is_empty() {
        return;
    }
    let message = format!(
        "The chart's `crds/` change in {}, and the cluster may keep what it has. Set `upgrade.crds: CreateReplace` to have them sent.",
        enumerate(names)
    );
    let risk = Risk::new(RiskCode::NotRolledOut, message, subject.chart_location());
    let is_chosen = HelmRelease(&subject.latest().object).action(Action::Upgrade).crds() == CrdPolicy::Skip;
    risks.push(if is_chosen { risk.informative() } else { risk });
}

fn frozen(subject: &Subject<'_>, resource: &Changed) -> Option<Risk> {
    let (old, new) = resource.updated()?;
    // Whoever sets the mark means just that.
    let mark = Mark::freezing(new).filter(|_| Mark::freezing(old).is_some())?;
    let message = format!("{} changes in git and not in the cluster, since `{mark}` is set.", describe(new));
    Some(Risk::new(RiskCode::NotRolledOut, message, subject.blame(resource, resource.deltas.first())))
}

//! What the API server or Flux would refuse.

mod kind;
mod metadata;
mod schema;

use foresail_yaml::Node;

pub(crate) use self::kind::flux_kind_meant;
use crate::object::{describe, is_flux_v1_release, text};
use crate::scope::Scope;
use crate::stop::Step;
use crate::unknown::Placeholders;
use crate::{Code, Diagnostic, FluxVersion, Kind, Severity};

/// The API versions that are gone, with the minor version of Flux 2 that first refuses them.
const REMOVED: [(&str, u32); 7] = [
    ("source.toolkit.fluxcd.io/v1beta1", 7),
    ("kustomize.toolkit.fluxcd.io/v1beta1", 7),
    ("helm.toolkit.fluxcd.io/v2beta1", 7),
    ("image.toolkit.fluxcd.io/v1beta1", 7),
    ("source.toolkit.fluxcd.io/v1beta2", 8),
    ("kustomize.toolkit.fluxcd.io/v1beta2", 8),
    ("helm.toolkit.fluxcd.io/v2beta2", 8),
];

/// What the API server would refuse in a resource of any kind.
pub(crate) fn resource(resource: &Node, placeholders: &Placeholders) -> impl Iterator<Item = Diagnostic> + use<> {
    let is_known = !placeholders.are_in(&resource["kind"]) && !placeholders.are_in(&resource["apiVersion"]);
    kind::misspelt(resource).filter(|_| is_known).into_iter().chain(metadata::faults(resource, placeholders))
}

/// Checks a Flux object against its CRD. The first error is returned, and everything else goes to `notes`.
pub(crate) fn flux_object(scope: Scope, object: &Node, notes: &mut Vec<Diagnostic>) -> Step<()> {
    let Some(kind) = Kind::of(object).filter(|kind| kind.is_flux() && object.origin.is_some()) else { return Ok(()) };
    if text(&object["metadata"]["namespace"]).is_none() {
        let message =
            format!("{} has no namespace, so Flux can't apply it; it is taken to be in `default`", describe(object));
        let hint = "set `metadata.namespace`, a kustomization's `namespace`, or `targetNamespace`";
        notes.push(Diagnostic::warning(Code::MissingNamespace, message).at(&object["metadata"]).with_hint(hint));
    }
    if is_flux_v1_release(object) {
        return Ok(());
    }
    notes.extend(removed_version(object, scope.flux_version));
    let mut faults = schema::check(kind, object, scope.flux_version, scope.placeholders);
    if kind == Kind::HelmRelease && object["spec"]["chart"].is_null() == object["spec"]["chartRef"].is_null() {
        let message = format!("{} must have exactly one of `chart` and `chartRef`", describe(object));
        faults
            .push(Diagnostic::error(Code::InvalidObject, message).at(&object["spec"]["chartRef"]).at(&object["spec"]));
    }
    let first_error = faults.iter().position(|fault| fault.severity == Severity::Error).map(|at| faults.remove(at));
    notes.extend(faults.into_iter().map(|fault| fault.at(object)));
    first_error.map_or(Ok(()), |error| Err(error.at(object).into()))
}

fn removed_version(object: &Node, version: Option<FluxVersion>) -> Option<Diagnostic> {
    let (api, since) = REMOVED.iter().find(|(api, _)| object["apiVersion"].as_str() == Some(api))?;
    let minor = version.map(|version| version.minor).filter(|minor| minor >= since)?;
    let message = format!("this cluster's Flux 2.{minor} no longer serves `{api}`");
    Some(Diagnostic::warning(Code::FluxVersion, message).at(&object["apiVersion"]).with_hint("run `flux migrate -f .`"))
}

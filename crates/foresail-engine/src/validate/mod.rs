//! What the API server or Flux would refuse.

mod kind;
mod metadata;
pub(crate) mod pass;

use foresail_flux::schema::{self, Rule, Violation};
use foresail_flux::{HelmRelease, Kind, Object, ObjectKey};
use foresail_kube::describe;
use foresail_kube::field::text;
use foresail_yaml::Node;

pub(crate) use self::kind::flux_kind_meant;
use crate::scope::Scope;
use crate::secrets::sops;
use crate::stop::Step;
use crate::unknown::Placeholders;
use crate::{Code, Diagnostic, Severity};

/// What the API server would refuse in a resource of any kind.
pub(crate) fn resource(resource: &Node, placeholders: &Placeholders) -> impl Iterator<Item = Diagnostic> + use<> {
    let is_known = !placeholders.are_in(&resource["kind"]) && !placeholders.are_in(&resource["apiVersion"]);
    kind::misspelt(resource).filter(|_| is_known).into_iter().chain(metadata::faults(resource, placeholders))
}

/// Checks a Flux object against its CRD. The first error is returned, and everything else goes to `notes`.
pub(crate) fn flux_object(scope: Scope, object: &Node, notes: &mut Vec<Diagnostic>) -> Result<(), Diagnostic> {
    if object.origin.is_none() || !Kind::of(object).is_some_and(Kind::is_flux) {
        return Ok(());
    }
    if text(&object["metadata"]["namespace"]).is_none() {
        let message =
            format!("{} has no namespace, so Flux can't apply it; it is taken to be in `default`", describe(object));
        let hint = "set `metadata.namespace`, a kustomization's `namespace`, or `targetNamespace`";
        notes.push(Diagnostic::warning(Code::MissingNamespace, message).at(&object["metadata"]).with_hint(hint));
    }
    let is_unknown = |text: &str| scope.placeholders.are_in_text(text) || sops::is_encrypted(text);
    let violations = schema::check(object, scope.flux_version, &is_unknown);
    let mut faults: Vec<Diagnostic> =
        violations.into_iter().map(|violation| diagnostic(violation).at(object)).collect();
    let first_error = faults.iter().position(|fault| fault.severity == Severity::Error).map(|at| faults.remove(at));
    notes.extend(faults);
    first_error.map_or(Ok(()), Err)
}

fn diagnostic(Violation { rule, message, origin }: Violation) -> Diagnostic {
    let diagnostic = match rule {
        Rule::Invalid => Diagnostic::error(Code::InvalidObject, message),
        Rule::UnknownField { nearest } => {
            Diagnostic::error(Code::InvalidObject, message).suggesting_or(nearest, "check its spelling and indentation")
        }
        Rule::MissingUnused => Diagnostic::warning(Code::MissingField, message),
        Rule::TooNew => Diagnostic::warning(Code::FluxVersion, message),
        Rule::RemovedVersion => Diagnostic::warning(Code::FluxVersion, message).with_hint("run `flux migrate -f .`"),
    };
    diagnostic.at_origin(origin)
}

/// Fails a Kustomization or a release that reaches into another namespace, where the cluster's lockdown forbids that.
pub(crate) fn references(scope: Scope, object: &Node) -> Step<()> {
    let is_confined = |key: &ObjectKey| scope.lockdown.of(key.kind).no_cross_namespace_refs;
    let Some(key) = ObjectKey::of(object).filter(is_confined) else { return Ok(()) };
    let values = HelmRelease(object).values_from().map(|reference| reference.key(&key.id.namespace));
    let mut used = Object(object).sources().into_iter().chain(values);
    let Some(other) = used.find(|other| other.id.namespace != key.id.namespace) else { return Ok(()) };
    let message = format!("{key} refers to {other}, and the repository gives Flux `--no-cross-namespace-refs`");
    let hint = format!("define it in `{}` too", key.id.namespace);
    Err(Diagnostic::error(Code::NotPermitted, message).with_hint(hint).into())
}

//! What the API server or Flux would refuse.

mod flux;
mod hidden;
mod kind;
mod metadata;
pub(crate) mod pass;

use foresail_flux::{HelmRelease, Kind, Object, ObjectKey};

use foresail_yaml::Node;

pub(crate) use self::flux::flux_object;
pub(crate) use self::kind::flux_kind_meant;
use crate::scope::Scope;
use crate::stop::Step;
use crate::unknown::Placeholders;
use crate::{Code, Diagnostic};

/// What the API server would refuse in a resource of any kind.
pub(crate) fn resource(resource: &Node, placeholders: &Placeholders) -> impl Iterator<Item = Diagnostic> + use<> {
    let is_known = !placeholders.are_in(&resource["kind"]) && !placeholders.are_in(&resource["apiVersion"]);
    kind::misspelt(resource).filter(|_| is_known).into_iter().chain(metadata::faults(resource, placeholders))
}

/// Fails a Kustomization or a release that refers to what its controller's flags forbid.
pub(crate) fn references(scope: Scope, object: &Node) -> Step<()> {
    let Some(key) = ObjectKey::of(object) else { return Ok(()) };

    let sources = Object(object).sources();
    if let Some(artifact) = sources.iter().find(|source| source.kind == Kind::ExternalArtifact)
        && scope.controllers.refuses_external_artifacts(key.kind, scope.flux_version)
        && !scope.environment.is_live()
    {
        let message = format!("{key} refers to {artifact}, and its controller's gate `ExternalArtifact` is off");
        let hint = "install source-watcher, or give the controller `--feature-gates=ExternalArtifact=true`";
        return Err(Diagnostic::error(Code::NotPermitted, message).with_hint(hint).into());
    }
    if !scope.controllers.of(key.kind).no_cross_namespace_refs {
        return Ok(());
    }
    let values = HelmRelease(object).values_from().map(|reference| reference.key(&key.id.namespace));
    let mut used = sources.into_iter().chain(values);
    let Some(other) = used.find(|other| other.id.namespace != key.id.namespace) else { return Ok(()) };
    let message = format!("{key} refers to {other}, and the repository gives Flux `--no-cross-namespace-refs`");
    let hint = format!("define it in `{}` too", key.id.namespace);
    Err(Diagnostic::error(Code::NotPermitted, message).with_hint(hint).into())
}

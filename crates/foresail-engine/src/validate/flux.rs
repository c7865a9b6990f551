//! Flux's own objects, which the walk must be able to read.

use foresail_flux::{FluxVersion, HelmRelease, Kind, Object, v1};
use foresail_kube::describe;
use foresail_kube::field::text;
use foresail_validate::{Cause, Fault, Hint, flux_shape};
use foresail_yaml::{Node, Segment};

use super::hidden::Hidden;
use crate::scope::Scope;
use crate::secrets::written::mask_written;
use crate::{Code, Diagnostic, Severity};

/// The CRDs require these, though nothing that is rendered depends on them.
const UNUSED: [&str; 2] = ["interval", "prune"];

/// Checks a Flux object against its CRD. The first error is returned, and everything else goes to `notes`.
pub(crate) fn flux_object(scope: Scope, object: &Node, notes: &mut Vec<Diagnostic>) -> Result<(), Diagnostic> {
    let Some(kind) = Kind::of(object).filter(|kind| kind.is_flux() && object.origin.is_some()) else { return Ok(()) };
    if text(&object["metadata"]["namespace"]).is_none() {
        let message =
            format!("{} has no namespace, so Flux can't apply it; it is taken to be in `default`", describe(object));
        let hint = "set `metadata.namespace`, a kustomization's `namespace`, or `targetNamespace`";
        notes.push(Diagnostic::warning(Code::MissingNamespace, message).at(&object["metadata"]).with_hint(hint));
    }
    if v1::Release::of(object).is_some() {
        return Ok(());
    }
    let is_newer = scope.flux_version.is_some_and(|version| version > FluxVersion::NEWEST);
    let mut faults: Vec<Diagnostic> =
        shape(scope, kind, object).iter().filter_map(|fault| diagnostic(fault, kind, object, is_newer)).collect();
    faults.extend(one_chart(kind, object));
    let first_error = faults.iter().position(|fault| fault.severity == Severity::Error).map(|at| faults.remove(at));
    notes.extend(faults);
    first_error.map_or(Ok(()), Err)
}

fn shape(scope: Scope, kind: Kind, object: &Node) -> Vec<Fault> {
    let minor = scope.flux_version.map(|version| version.minor.into());
    let hidden = Hidden(scope.placeholders);
    let faults = |object: &Node| {
        // A slip in the version is told elsewhere.
        let current = || flux_shape(object, &format!("{}/{}", kind.group(), kind.current_version()), None, &hidden);
        flux_shape(object, text(&object["apiVersion"]).unwrap_or_default(), minor, &hidden)
            .or_else(current)
            .unwrap_or_default()
    };
    let mut object = object.clone();
    // With no `spec`, all that it requires is missing.
    if Object(&object).spec().is_null() {
        object.make_map().insert("spec", foresail_yaml::Map::new());
    }
    if faults(&object).is_empty() {
        return Vec::new();
    }
    // The messages quote values, and the walk has not masked all that it will.
    mask_written(&mut object);
    faults(&object)
}

/// `is_newer` says that the cluster's Flux may have fields that no schema here has.
fn diagnostic(fault: &Fault, kind: Kind, object: &Node, is_newer: bool) -> Option<Diagnostic> {
    let is_at = |field: &str| matches!(fault.path.segments(), [_, Segment::Key(key)] if key == field);
    let name = describe(object);
    let message = &fault.message;
    let diagnostic = match fault.cause {
        Cause::NotServed => {
            Diagnostic::warning(Code::FluxVersion, format!("{name}: {message}")).with_hint("run `flux migrate -f .`")
        }
        Cause::OtherVersion => {
            Diagnostic::warning(Code::FluxVersion, format!("{name}: {message}, which would refuse it"))
        }
        Cause::UnknownField if is_newer => {
            let newest = FluxVersion::NEWEST.minor;
            Diagnostic::warning(
                Code::FluxVersion,
                format!("{name}: {message} up to Flux 2.{newest}, so foresail passes over it"),
            )
        }
        Cause::Missing if UNUSED.into_iter().any(is_at) => {
            Diagnostic::warning(Code::MissingField, format!("{name} lacks `{}`, which its CRD requires", fault.path))
        }
        // A preview reads more addresses than Flux does, and a mirror may take this one's place.
        Cause::Invalid if is_at("url") && kind != Kind::OCIRepository && object.at(&fault.path)?.as_str().is_some() => {
            return None;
        }
        _ => Diagnostic::error(Code::InvalidObject, format!("the API server would refuse {name}: {message}")),
    };
    let diagnostic = match &fault.hint {
        Some(Hint::Meant(word)) => diagnostic.suggesting(Some(word)),
        Some(Hint::Advice(advice)) => diagnostic.with_hint(advice),
        None if fault.cause == Cause::UnknownField => diagnostic.with_hint("check its spelling and indentation"),
        None => diagnostic,
    };
    Some(fault.places(object).into_iter().fold(diagnostic, Diagnostic::at))
}

/// The rules that the walk relies on, which the CRD has in CEL.
fn one_chart(kind: Kind, object: &Node) -> Option<Diagnostic> {
    let release = HelmRelease(object);
    let (fault, place) = release.chart_fault().filter(|_| kind == Kind::HelmRelease)?;
    let failure = Diagnostic::error(Code::InvalidObject, format!("{} {fault}", describe(object)));
    Some(failure.at(place).at(release.object().spec()).at(object))
}

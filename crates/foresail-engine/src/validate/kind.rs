//! A slip in `kind` or `apiVersion`, which would otherwise make a release vanish without a word.

use foresail_yaml::Node;

use crate::apis::built_in_kinds;
use crate::object::{api_group, describe, text};
use crate::{Code, Diagnostic, Kind, nearest};

/// Only near misses count: any other unknown kind may well have a CRD in the cluster.
pub(super) fn misspelt(resource: &Node) -> Option<Diagnostic> {
    let (api_version, kind) = (text(&resource["apiVersion"])?, text(&resource["kind"])?);
    if Kind::of(resource).is_some() || built_in_kinds(api_version).any(|known| known == kind) {
        return None;
    }
    let (field, meant) = match flux_kind_meant(resource, kind) {
        Some(meant) if meant.as_str() == kind => {
            ("apiVersion", format!("`{}/{}`", meant.group(), meant.current_version()))
        }
        Some(meant) => ("kind", format!("`{meant}`")),
        None if !kind.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-') => {
            ("kind", "a name of plain letters and digits".to_owned())
        }
        None => ("kind", format!("`{}`", nearest(kind, built_in_kinds(api_version))?)),
    };
    let message = format!("the API server would refuse {}: `{api_version}` has no such kind", describe(resource));
    let warning = Diagnostic::warning(Code::UnknownKind, message).with_hint(format!("did you mean {meant}?"));
    (resource["apiVersion"].mask().is_none() && resource["kind"].mask().is_none())
        .then(|| warning.at(&resource[field]).at(resource).sensitive(resource.has_secrets()))
}

fn flux_kind_meant(resource: &Node, kind: &str) -> Option<Kind> {
    let flux_kinds = || Kind::all().filter(|kind| kind.is_flux());
    // Without its version, `apiVersion` is the group alone.
    let group = Some(api_group(resource)).filter(|group| !group.is_empty()).or(text(&resource["apiVersion"]))?;
    let is_meant_for_flux = nearest(group, flux_kinds().map(Kind::group)).is_some()
        || (group == "kustomize.config.k8s.io" && !resource["spec"]["sourceRef"].is_null());
    Kind::named(nearest(kind, flux_kinds().map(Kind::as_str)).filter(|_| is_meant_for_flux)?)
}

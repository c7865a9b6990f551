//! A typo in `kind` or `apiVersion`, which would otherwise make a release vanish without a word.

use std::collections::BTreeSet;

use foresail_compat::nearest;
use foresail_flux::{Kind, Kustomization, v1};
use foresail_kube::apis::{built_in_kinds, built_in_versions, is_built_in_group};
use foresail_kube::field::text;
use foresail_kube::{api_group, describe};
use foresail_yaml::Node;

use crate::{Code, Diagnostic};

/// Flux's kinds that the engine doesn't look into.
const OTHER_FLUX_KINDS: [(&str, &str); 4] = [
    ("image.toolkit.fluxcd.io", "ImageUpdateAutomation"),
    ("notification.toolkit.fluxcd.io", "Alert"),
    ("notification.toolkit.fluxcd.io", "Provider"),
    ("notification.toolkit.fluxcd.io", "Receiver"),
];

/// A field that is wrong, and how to fix it.
type Typo = (&'static str, Fix);

enum Fix {
    Meant(String),
    Advice(String),
}

fn meant(field: &'static str, right: &str) -> Typo {
    (field, Fix::Meant(right.to_owned()))
}

fn advice(text: impl Into<String>) -> Typo {
    ("kind", Fix::Advice(text.into()))
}

/// Only what no CRD could explain counts: any other unknown kind may well have one in the cluster.
pub(super) fn misspelt(resource: &Node) -> Option<Diagnostic> {
    let api_version = text(&resource["apiVersion"])?;
    let kind = text(&resource["kind"])?;
    if v1::Release::of(resource).is_some() || built_in_kinds(api_version).any(|known| known == kind) {
        return None;
    }
    let (field, fix) = match flux_kind_meant(resource) {
        Some(meant) => flux_typo(meant, api_version, kind)?,
        None => other_typo(api_group(resource), api_version, kind)?,
    };
    let shown_version = resource["apiVersion"].mask().unwrap_or(api_version);
    let message = format!("the API server would refuse {}: `{shown_version}` has no such kind", describe(resource));
    let warning = Diagnostic::warning(Code::UnknownKind, message).at(&resource[field]).at(resource);
    Some(
        match fix {
            // A name that is near a secret nearly shows it.
            Fix::Meant(right) => warning.suggesting(Some(right).filter(|_| !resource[field].has_secrets())),
            Fix::Advice(text) => warning.with_hint(text),
        }
        .sensitive(resource.has_secrets()),
    )
}

/// The kind of Flux that `resource` is, or is meant to be.
pub(crate) fn flux_kind_meant(resource: &Node) -> Option<Kind> {
    let flux_kinds = || Kind::all().filter(|kind| kind.is_flux());
    if let Some(known) = Kind::of(resource) {
        return known.is_flux().then_some(known);
    }
    let kind = text(&resource["kind"])?;
    // Without its version, `apiVersion` is the group alone.
    let group = Some(api_group(resource)).filter(|group| !group.is_empty()).or(text(&resource["apiVersion"]))?;
    let is_meant_for_flux = nearest(group, flux_kinds().map(Kind::group).collect::<BTreeSet<_>>()).is_some()
        || (group == "kustomize.config.k8s.io" && !Kustomization(resource).source_ref().node().is_null())
        || (!could_be_custom(group) && Kind::named(kind).is_some_and(Kind::is_flux));
    let near = is_meant_for_flux.then(|| nearest(kind, flux_kinds().map(Kind::as_str))).flatten().and_then(Kind::named);
    // These two are alone in their groups.
    near.or([Kind::HelmRelease, Kind::Kustomization].into_iter().find(|only| only.group() == group))
}

fn flux_typo(right: Kind, api_version: &str, kind: &str) -> Option<Typo> {
    if right.as_str() != kind {
        return Some(meant("kind", right.as_str()));
    }
    let current = format!("{}/{}", right.group(), right.current_version());
    let stage = api_version.strip_prefix(without_stage(&current));
    (!matches!(stage, Some("" | "alpha1" | "alpha2" | "beta1" | "beta2"))).then(|| meant("apiVersion", &current))
}

fn other_typo(group: &str, api_version: &str, kind: &str) -> Option<Typo> {
    if !kind.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-') {
        return Some(advice("write it in plain letters and digits"));
    }
    let flux_kinds = Kind::all().map(|kind| (kind.group(), kind.as_str())).chain(OTHER_FLUX_KINDS);
    let siblings: Vec<&str> = flux_kinds.filter(|(own, _)| *own == group).map(|(_, kind)| kind).collect();
    if group.ends_with(".toolkit.fluxcd.io") && !siblings.is_empty() {
        let hint = || advice(format!("use one of {}", siblings.join(", ")));
        let near = nearest(kind, siblings.iter().copied());
        return (near != Some(kind)).then(|| near.map_or_else(hint, |right| meant("kind", right)));
    }
    let versions = built_in_versions(kind);
    let Some(newest) = versions.first() else {
        let is_closed =
            !api_version.contains('.') && !kind.ends_with("List") && without_stage(api_version) == api_version;
        let unknown = || advice("spell the kind out, or give a custom resource the `apiVersion` of its CRD");
        return nearest(kind, built_in_kinds(api_version))
            .map(|right| meant("kind", right))
            .or(is_closed.then(unknown));
    };
    let groups = || versions.iter().filter_map(|version| Some(version.split_once('/')?.0));
    // In the newer groups, a cluster can turn on an alpha or a beta that is off by default.
    let is_optional =
        group.contains('.') && without_stage(api_version) != api_version && groups().any(|known| known == group);
    let is_cut_short = groups().any(|known| known.starts_with(group));
    (!is_optional && (is_cut_short || !could_be_custom(group))).then(|| meant("apiVersion", newest))
}

/// A CRD's group must have a dot.
fn could_be_custom(group: &str) -> bool {
    group.contains('.') && !is_built_in_group(group)
}

/// `apps/v1` for `apps/v1beta2`.
fn without_stage(api_version: &str) -> &str {
    let bare = api_version.strip_suffix(|c: char| c.is_ascii_digit());
    bare.and_then(|bare| bare.strip_suffix("alpha").or(bare.strip_suffix("beta"))).unwrap_or(api_version)
}

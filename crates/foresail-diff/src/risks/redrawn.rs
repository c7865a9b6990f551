//! `redrawn`: a random value that the upgrade draws again, where something depends on the old one.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use foresail_engine::Role;
use foresail_yaml::Node;

use super::data_loss;
use crate::fields::{Delta, is_anew};
use crate::objects::{describe, enumerate};
use crate::resources::Changed;
use crate::subject::Subject;
use crate::{Risk, RiskCode};

/// A field or a variable with one of these in its name holds a credential.
const CREDENTIAL_WORDS: [&str; 6] = ["password", "passwd", "secret", "token", "apikey", "api_key"];
/// Objects of these kinds are found by their names.
const NAMED_KINDS: [&str; 4] = ["ConfigMap", "Secret", "Service", "ServiceAccount"];

pub(super) fn check(subject: &Subject<'_>, risks: &mut Vec<Risk>) {
    if subject.both().is_none() {
        return;
    }
    let lasting = || subject.resources.iter().filter(|resource| resource.role == Role::Manifest);
    let renews_trust = subject
        .resources
        .iter()
        .flat_map(|resource| &resource.deltas)
        .any(|delta| delta.is_anew() && delta.last_key() == "caBundle");
    for resource in lasting() {
        let what = describe(resource.latest());
        let drawn: Vec<&Delta> = resource
            .deltas
            .iter()
            .filter(|delta| delta.is_anew() && is_credential(resource, delta, renews_trust))
            .collect();
        if !drawn.is_empty() {
            let fields = enumerate(drawn.iter().map(|delta| format!("`{}`", delta.shown_path())));
            let message = format!(
                "The upgrade gives {what} a new random {fields}, so whatever has the old one is locked out. Set it in the values."
            );
            risks.push(Risk::new(RiskCode::Redrawn, message, subject.blame(resource, drawn.first().copied())));
        }
        let is_renamed = resource.old.is_none() && is_anew(&resource.latest()["metadata"]["name"]);
        let replaces = |other: &&Changed| other.id().kind == resource.id().kind && other.removed().is_some();
        if let Some(old) = lasting().filter(|_| is_renamed).find(replaces).filter(|old| is_depended_on(subject, old)) {
            let message =
                format!("Each upgrade gives {} a new name, so the old one is deleted.", describe(old.latest()));
            risks.push(Risk::new(RiskCode::Redrawn, message, subject.blame(old, None)));
        }
    }
}

fn is_credential(resource: &Changed, delta: &Delta, renews_trust: bool) -> bool {
    let written = delta.new.as_ref().and_then(Node::as_str).unwrap_or_default();
    if resource.id().built_in_kind() != "Secret" || delta.is_under(&["metadata"]) {
        let path = delta.path.to_string().to_lowercase();
        return !path.contains("metadata.") && CREDENTIAL_WORDS.iter().any(|word| path.contains(word));
    }
    let decoded = STANDARD.decode(written).ok().filter(|_| delta.is_under(&["data"]));
    let text = decoded.map_or_else(|| written.to_owned(), |bytes| String::from_utf8_lossy(&bytes).into_owned());
    // A certificate may change freely while its authority stays, or is handed anew to the one who checks it.
    let keeps_authority = ["data", "stringData"].iter().any(|field| resource.latest()[*field].get("ca.crt").is_some())
        && resource.deltas.iter().all(|other| other.last_key() != "ca.crt");
    let is_certificate = text.contains("-----BEGIN ") && (renews_trust || keeps_authority);
    // A hash gets a new salt, and stands for the same password.
    let is_hash = text.lines().count() == 1 && text.contains("$2a$");
    let is_time = text.starts_with("20") && text.as_bytes().get(4) == Some(&b'-');
    !is_certificate && !is_hash && !is_time
}

fn is_depended_on(subject: &Subject<'_>, old: &Changed) -> bool {
    let is_named_in = |object: &Node| {
        let mut is_named = false;
        object["spec"].for_each_leaf(|_, leaf| is_named |= leaf.as_str() == Some(old.id().name.as_str()));
        is_named
    };
    data_loss::loss(subject, old.latest()).is_some()
        || old.id().built_in_kind() == "Service"
        || (NAMED_KINDS.contains(&old.id().built_in_kind())
            && subject.old_objects.iter().any(|(object, _)| is_named_in(object)))
}

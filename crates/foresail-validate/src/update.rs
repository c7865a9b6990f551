//! What the server refuses only because of what it has stored.

use foresail_kube::ResourceId;
use foresail_kube::apis::Definition;
use foresail_kube::field::{is_true, text};
use foresail_yaml::Node;

use crate::answer::{Cause, Fault, Hint, Outcome};
use crate::field::{Field, quote};

/// `new` as a server-side apply leaves it, where `old` was applied before and `stored` with its defaults. None if
/// that can't differ from `new` in a way that matters.
///
/// An applier owns what it sends, and an apply removes only what it owned. So a default stays, unless it lies in a
/// map that goes as a whole.
pub(crate) fn over_defaults(old: &Node, stored: &Node, new: &Node) -> Option<Node> {
    // The server itself drops those defaults of a Service that its new type can't have.
    if old == new || old["apiVersion"] != new["apiVersion"] || ResourceId::of(new).is("", "Service") {
        return None;
    }
    let mut merged = new.clone();
    keep_defaults(&old["spec"], &stored["spec"], merged.get_mut("spec")?);
    Some(merged).filter(|merged| merged != new)
}

fn keep_defaults(old: &Node, stored: &Node, new: &mut Node) {
    let Some(fields) = new.as_map_mut() else { return };
    for (key, value) in stored.entries() {
        match fields.get_mut(key).filter(|sent| !sent.is_null()) {
            Some(sent) => keep_defaults(&old[key.as_str()], value, sent),
            None if old[key.as_str()].is_null() => _ = fields.insert(key.clone(), value.clone()),
            None => {}
        }
    }
}

/// Says of a fault that it is due to [`over_defaults`].
pub(crate) fn blame_default(fault: &mut Fault) {
    fault.message += ", and the server keeps the default that it gave that field";
    let advice = "first merge a change that writes the field out, so that the next one removes it";
    fault.hint = Some(Hint::Advice(advice.to_owned()));
}

/// A CRD must keep each version in which objects have ever been stored, until its status is edited.
pub(crate) fn stored_versions(object: Field, old: &Node) {
    if Definition::of(old).is_none() {
        return;
    }
    let versions = object.at("spec.versions");
    let is_kept = |name: &Node| versions.node.items().iter().any(|version| version["name"] == *name);
    let dropped = old["spec"]["versions"].items().iter().filter(|version| !is_kept(&version["name"]));
    for version in dropped.filter(|version| text(&version["name"]).is_some()) {
        let (outcome, how) = match (is_true(&version["storage"]), is_true(&version["served"])) {
            (true, _) => (Outcome::Refused, "are"),
            (false, true) => (Outcome::MayBeRefused, "may once have been"),
            (false, false) => continue,
        };
        versions.report(outcome, Cause::Invalid, || {
            let name = quote(version["name"].maskable().shown());
            let advice = "migrate its objects, and take that version out of the CRD's `status.storedVersions` first";
            (
                format!("it drops the version {name}, in which its objects {how} stored"),
                Some(Hint::Advice(advice.to_owned())),
            )
        });
    }
}

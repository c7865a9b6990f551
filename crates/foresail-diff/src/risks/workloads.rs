//! What happens to running pods: `restart`, `scaled-to-zero` and `scaled-to-default`.

use std::cell::LazyCell;

use foresail_engine::Role;
use foresail_kube::field::is_true;
use foresail_validate::with_defaults;
use foresail_yaml::Node;

use super::lifecycle;
use crate::objects::{describe, text};
use crate::resources::Changed;
use crate::subject::Subject;
use crate::{Risk, RiskCode};

pub(super) fn check(subject: &Subject<'_>, risks: &mut Vec<Risk>) {
    let is_reinstalled = lifecycle::reinstall_cause(subject).is_some();
    for resource in subject.resources.iter().filter(|resource| resource.role == Role::Manifest) {
        let Some((old, new)) = resource.updated() else { continue };
        let has_no_pods = |object: &Node| object["spec"]["replicas"].as_i64() == Some(0);
        if let Some(delta) =
            resource.deltas.iter().find(|delta| delta.is_under(&["spec", "replicas"]) && has_no_pods(new))
        {
            let message = format!("{} is scaled to 0 replicas, so all its pods will stop.", describe(new));
            risks.push(Risk::new(RiskCode::ScaledToZero, message, subject.blame(resource, Some(delta))));
        }
        risks.extend(scaled_to_default(subject, resource, old, new));
        let rolls = matches!(resource.id().built_in_kind(), "Deployment" | "StatefulSet" | "DaemonSet")
            && text(&new["spec"]["updateStrategy"]["type"]) != "OnDelete"
            && !(is_true(&new["spec"]["paused"]) || has_no_pods(old) || has_no_pods(new) || is_reinstalled);
        let stored = LazyCell::new(|| [old, new].map(with_defaults));
        // The last, since a pod's `spec` says more about the cause than its labels.
        let cause = resource.deltas.iter().rfind(|delta| {
            rolls
                && delta.is_under(&["spec", "template"])
                && !delta.as_change().is_same_once_stored()
                && !delta.is_a_default(&stored)
        });
        if let Some(delta) = cause {
            let how = match text(&new["spec"]["strategy"]["type"]).expose() {
                "Recreate" => ", and all stop before any new one starts",
                _ => "",
            };
            let message = format!("The pods of {} will be replaced{how}.", describe(new));
            risks.push(Risk::new(RiskCode::Restart, message, subject.blame(resource, Some(delta))));
        }
    }
}

/// An apply removes a field that it no longer sends, and the server then fills in its default.
fn scaled_to_default(subject: &Subject<'_>, resource: &Changed, old: &Node, new: &Node) -> Option<Risk> {
    let delta = resource.deltas.iter().find(|delta| delta.is_under(&["spec", "replicas"]) && delta.new.is_none())?;
    let scales = |(object, _): &(&Node, Role)| object["spec"]["scaleTargetRef"]["name"] == old["metadata"]["name"];
    let is_workload = matches!(resource.id().built_in_kind(), "Deployment" | "StatefulSet" | "ReplicaSet");
    // An autoscaler that is there already has made the field its own.
    if !is_workload || old["spec"]["replicas"].as_i64()? <= 1 || subject.old_objects.iter().any(scales) {
        return None;
    }
    let message = format!(
        "{} falls from {} replicas to 1 until something scales it, since `replicas` is removed. If that is for an autoscaler, merge it first.",
        describe(new),
        text(&old["spec"]["replicas"])
    );
    Some(Risk::new(RiskCode::ScaledToDefault, message, subject.blame(resource, Some(delta))))
}

//! What happens to running pods: `restart` and `scaled-to-zero`.

use foresail_engine::Role;
use foresail_kube::field::is_true;
use foresail_yaml::Node;

use super::lifecycle;
use crate::objects::{describe, text};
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
        let rolls = matches!(resource.id().built_in_kind(), "Deployment" | "StatefulSet" | "DaemonSet")
            && text(&new["spec"]["updateStrategy"]["type"]) != "OnDelete"
            && !(is_true(&new["spec"]["paused"]) || has_no_pods(old) || has_no_pods(new) || is_reinstalled);
        // The last, since a pod's `spec` says more about the cause than its labels.
        let cause = resource
            .deltas
            .iter()
            .rfind(|delta| rolls && delta.is_under(&["spec", "template"]) && !delta.as_change().is_same_once_stored());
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

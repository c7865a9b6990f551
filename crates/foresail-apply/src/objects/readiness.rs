//! Whether an object has become what it was asked to be, by the conventions of Kubernetes' kstatus.

use serde_json::Value;

use crate::api::Reference;
use crate::json::{items, text};

/// Its texts hold counts and reasons, but no controller's message: that may quote a secret.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Readiness {
    Ready,
    Waiting(String),
    Failed(String),
}

use Readiness::{Failed, Ready, Waiting};

/// A Job counts once it is complete.
pub(crate) fn of(object: &Value) -> Readiness {
    let metadata = &object["metadata"];
    let status = &object["status"];
    // Such a Job is deleted because it has ended, and how it ended is what counts.
    if has_ttl(object) && !matches!(job(object), Waiting(_)) {
        return job(object);
    }
    if !metadata["deletionTimestamp"].is_null() {
        return Waiting("it is being deleted".into());
    }
    if let Some(waiting) = unseen(object) {
        return waiting;
    }
    if let Some(condition) = condition(object, "Reconciling", "True") {
        return Waiting(reason(condition));
    }
    if let Some(condition) = condition(object, "Stalled", "True") {
        return Failed(reason(condition));
    }
    let reference = Reference::of(object);
    match (reference.group(), reference.kind.as_str()) {
        ("apps", "Deployment") => deployment(object),
        ("apps", "StatefulSet") => stateful_set(object),
        ("apps", "DaemonSet") => daemon_set(status),
        ("apps", "ReplicaSet") => all_of(status, replicas(object), &["readyReplicas", "availableReplicas"]),
        ("batch", "Job") => job(object),
        ("", "Pod") => pod(object),
        ("", "PersistentVolumeClaim") => unless(status["phase"] == "Bound", "it is not bound"),
        _ if reference.is_definition() => definition(object),
        _ => ["False", "Unknown"]
            .iter()
            .find_map(|state| condition(object, "Ready", state))
            .map_or(Ready, |condition| Waiting(reason(condition))),
    }
}

/// A status says nothing while it is about an earlier generation.
pub(super) fn unseen(object: &Value) -> Option<Readiness> {
    let seen = object["status"]["observedGeneration"].as_i64()?;
    (seen != object["metadata"]["generation"].as_i64()?)
        .then(|| Waiting("its controller has not seen the change".into()))
}

/// Whether it is a Job that Kubernetes deletes once it has ended. Flux takes one that is gone for done.
pub(crate) fn has_ttl(object: &Value) -> bool {
    Reference::of(object).is("batch", "Job") && !object["spec"]["ttlSecondsAfterFinished"].is_null()
}

/// Whether it is a Deployment that rolls nothing out until it is resumed. Helm doesn't wait for one.
pub(crate) fn is_paused(object: &Value) -> bool {
    Reference::of(object).is("apps", "Deployment") && object["spec"]["paused"] == true
}

/// A hook is awaited only if it is a Job or a Pod, and then until it ends.
pub(crate) fn of_hook(object: &Value) -> Readiness {
    let reference = Reference::of(object);
    match text(&object["status"]["phase"]) {
        _ if reference.is("batch", "Job") => job(object),
        _ if reference.is_definition() => definition(object),
        _ if !reference.is("", "Pod") => Ready,
        "Succeeded" => Ready,
        "Failed" => Failed("it failed".into()),
        _ => Waiting("it has not ended".into()),
    }
}

fn deployment(object: &Value) -> Readiness {
    let status = &object["status"];
    let wanted = replicas(object);
    let progress = items(&status["conditions"]).iter().find(|condition| condition["type"] == "Progressing");
    if progress.is_some_and(|condition| condition["reason"] == "ProgressDeadlineExceeded") {
        return Failed("ProgressDeadlineExceeded".into());
    }
    // With the greatest deadline there is, the controller sets no such condition.
    let has_deadline =
        object["spec"]["progressDeadlineSeconds"].as_i64().is_some_and(|limit| limit != i64::from(i32::MAX));
    let is_rolled_out =
        !has_deadline || progress.is_some_and(|condition| condition["reason"] == "NewReplicaSetAvailable");
    match all_of(status, wanted, &["updatedReplicas", "availableReplicas", "readyReplicas"]) {
        Ready if count(status, "replicas") > wanted => Waiting("old pods are still running".into()),
        Ready => unless(is_rolled_out && condition(object, "Available", "True").is_some(), "it is not available"),
        other => other,
    }
}

fn stateful_set(object: &Value) -> Readiness {
    let strategy = &object["spec"]["updateStrategy"];
    let status = &object["status"];
    let wanted = replicas(object);
    if strategy["type"] == "OnDelete" {
        return Ready;
    }
    match (all_of(status, wanted, &["replicas", "readyReplicas"]), strategy["rollingUpdate"]["partition"].as_i64()) {
        (Ready, _) if count(status, "replicas") > wanted => Waiting("old pods are still running".into()),
        (Ready, Some(partition)) => all_of(status, wanted - partition, &["updatedReplicas"]),
        (Ready, None) => {
            let is_current = count(status, "currentReplicas") >= wanted;
            unless(is_current && status["currentRevision"] == status["updateRevision"], "it is rolling out")
        }
        (other, _) => other,
    }
}

fn daemon_set(status: &Value) -> Readiness {
    if status["observedGeneration"].is_null() {
        return Waiting("its controller has not seen it".into());
    }
    let counts = ["currentNumberScheduled", "updatedNumberScheduled", "numberAvailable", "numberReady"];
    all_of(status, count(status, "desiredNumberScheduled"), &counts)
}

fn job(object: &Value) -> Readiness {
    match condition(object, "Failed", "True") {
        Some(condition) => Failed(reason(condition)),
        None => unless(condition(object, "Complete", "True").is_some(), "it is not complete"),
    }
}

fn pod(object: &Value) -> Readiness {
    let has_ended = matches!(text(&object["status"]["phase"]), "Succeeded" | "Failed");
    unless(has_ended || condition(object, "Ready", "True").is_some(), "it is not ready")
}

fn definition(object: &Value) -> Readiness {
    match condition(object, "NamesAccepted", "False") {
        Some(condition) => Failed(reason(condition)),
        None => unless(condition(object, "Established", "True").is_some(), "it is not established"),
    }
}

fn all_of(status: &Value, wanted: i64, fields: &[&str]) -> Readiness {
    let short = fields.iter().find(|field| count(status, field) < wanted);
    short.map_or(Ready, |field| Waiting(format!("{field} is {} of {wanted}", count(status, field))))
}

fn unless(is_ready: bool, why_not: &str) -> Readiness {
    if is_ready { Ready } else { Waiting(why_not.into()) }
}

fn replicas(object: &Value) -> i64 {
    object["spec"]["replicas"].as_i64().unwrap_or(1)
}

fn count(status: &Value, field: &str) -> i64 {
    status[field].as_i64().unwrap_or_default()
}

pub(crate) fn condition<'a>(object: &'a Value, kind: &str, state: &str) -> Option<&'a Value> {
    items(&object["status"]["conditions"]).iter().find(|found| found["type"] == kind && found["status"] == state)
}

fn reason(condition: &Value) -> String {
    match text(&condition["reason"]) {
        "" => format!("{} is {}", text(&condition["type"]), text(&condition["status"])),
        reason => reason.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_is_judged_by_its_own_status() {
        let rolled_out = "{type: Available, status: 'True'}, {type: Progressing, reason: NewReplicaSetAvailable}";
        let counts = "updatedReplicas: 2, availableReplicas: 2, readyReplicas: 2";
        let cases = [
            ("apps/v1 Deployment", String::new(), "waiting"),
            ("apps/v1 Deployment", format!("replicas: 2, {counts}, conditions: [{rolled_out}]"), "ready"),
            ("apps/v1 Deployment", format!("replicas: 3, {counts}, conditions: [{rolled_out}]"), "waiting"),
            ("apps/v1 Deployment", format!("observedGeneration: 1, {counts}, conditions: [{rolled_out}]"), "waiting"),
            (
                "apps/v1 Deployment",
                "conditions: [{type: Progressing, reason: ProgressDeadlineExceeded}]".into(),
                "failed",
            ),
            ("apps/v1 StatefulSet", format!("replicas: 2, currentReplicas: 2, {counts}"), "ready"),
            ("apps/v1 StatefulSet", format!("replicas: 2, currentReplicas: 2, updateRevision: b, {counts}"), "waiting"),
            ("apps/v1 DaemonSet", "desiredNumberScheduled: 0".into(), "waiting"),
            ("apps/v1 DaemonSet", "observedGeneration: 2, desiredNumberScheduled: 0".into(), "ready"),
            ("batch/v1 Job", "conditions: [{type: Failed, status: 'True'}]".into(), "failed"),
            ("batch/v1 Job", "conditions: [{type: Complete, status: 'True'}]".into(), "ready"),
            ("v1 PersistentVolumeClaim", "phase: Pending".into(), "waiting"),
            ("v1 ConfigMap", String::new(), "ready"),
            ("a.example/v1 Job", String::new(), "ready"),
            ("a.example/v1 Thing", "conditions: [{type: Ready, status: 'False'}]".into(), "waiting"),
            ("a.example/v1 Thing", "conditions: [{type: Stalled, status: 'True'}]".into(), "failed"),
        ];
        for (kind, status, expected) in cases {
            let (api_version, kind) = kind.split_once(' ').unwrap();
            let object = format!(
                "{{apiVersion: {api_version}, kind: {kind}, metadata: {{generation: 2}}, \
                 spec: {{replicas: 2, progressDeadlineSeconds: 600}}, status: {{{status}}}}}"
            );
            let found = match of(&crate::json::from_node(&foresail_yaml::helm::parse(&object, None).unwrap())) {
                Ready => "ready",
                Waiting(_) => "waiting",
                Failed(_) => "failed",
            };
            assert_eq!(found, expected, "{object}");
        }
    }
}

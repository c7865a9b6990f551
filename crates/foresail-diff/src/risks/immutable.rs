//! `immutable-field`: updates that the API server refuses. An end-to-end test puts each rule to a real one.

use foresail_engine::Role;
use foresail_yaml::{MASK, Node, json};

use super::quantity::amount;
use super::{lifecycle, removal};
use crate::fields::Delta;
use crate::objects::{describe, is_marked, is_true, text};
use crate::resources::Changed;
use crate::subject::Subject;
use crate::{Risk, RiskCode};

/// The fields of each kind that can never change.
const FIXED: &[(&str, &[&str])] = &[
    ("CSIDriver", &["spec.attachRequired", "spec.volumeLifecycleModes"]),
    ("ClusterRoleBinding", &["roleRef"]),
    ("CustomResourceDefinition", &["spec.scope", "spec.names.kind"]),
    ("DaemonSet", &["spec.selector"]),
    ("Deployment", &["spec.selector"]),
    ("IngressClass", &["spec.controller"]),
    (
        "Job",
        &[
            "spec.selector",
            "spec.completionMode",
            "spec.podFailurePolicy",
            "spec.backoffLimitPerIndex",
            "spec.successPolicy",
        ],
    ),
    (
        "PersistentVolume",
        &[
            "spec.volumeMode",
            "spec.hostPath",
            "spec.local",
            "spec.nfs",
            "spec.iscsi",
            "spec.csi.driver",
            "spec.csi.volumeHandle",
            "spec.csi.volumeAttributes",
            "spec.csi.fsType",
        ],
    ),
    (
        "PersistentVolumeClaim",
        &["spec.accessModes", "spec.volumeMode", "spec.selector", "spec.dataSource", "spec.dataSourceRef"],
    ),
    ("PriorityClass", &["value", "preemptionPolicy"]),
    ("ReplicaSet", &["spec.selector"]),
    ("ResourceQuota", &["spec.scopes"]),
    ("RoleBinding", &["roleRef"]),
    ("RuntimeClass", &["handler"]),
    ("Secret", &["type"]),
    ("StatefulSet", &["spec.selector", "spec.serviceName", "spec.podManagementPolicy", "spec.volumeClaimTemplates"]),
    ("StorageClass", &["provisioner", "parameters", "reclaimPolicy", "volumeBindingMode"]),
];

/// What the API server fills in, by key: writing it out, or leaving it out, changes nothing.
const DEFAULTS: &[(&str, &str)] = &[
    ("apiGroup", "rbac.authorization.k8s.io"),
    ("apiVersion", "v1"),
    ("attachRequired", "true"),
    ("completionMode", "NonIndexed"),
    ("dnsPolicy", "ClusterFirst"),
    ("kind", "PersistentVolumeClaim"),
    ("podManagementPolicy", "OrderedReady"),
    ("preemptionPolicy", "PreemptLowerPriority"),
    ("protocol", "TCP"),
    ("reclaimPolicy", "Delete"),
    ("schedulerName", "default-scheduler"),
    ("terminationGracePeriodSeconds", "30"),
    ("terminationMessagePath", "/dev/termination-log"),
    ("terminationMessagePolicy", "File"),
    ("type", "Opaque"),
    ("volumeBindingMode", "Immediate"),
    ("volumeMode", "Filesystem"),
];

pub(super) fn check(subject: &Subject<'_>, risks: &mut Vec<Risk>) {
    let Some(head) = subject.head.as_ref().filter(|_| lifecycle::reinstall_cause(subject).is_none()) else { return };
    for resource in subject.resources.iter().filter(|resource| resource.role != Role::Hook) {
        let Some((old, new)) = resource.updated() else { continue };
        let flux = |key: &str, value: &str| {
            head.release.is_none() && is_marked(new, &format!("kustomize.toolkit.fluxcd.io/{key}"), value)
        };
        if flux("ssa", "IfNotPresent") || flux("ssa", "Ignore") || flux("reconcile", "disabled") {
            continue;
        }
        let mut real = resource.deltas.iter().filter(|delta| !is_same_once_stored(delta));
        let Some((field, delta)) = real.find_map(|delta| Some((fixed_field(resource, old, new, delta)?, delta))) else {
            continue;
        };
        let location = subject.blame(resource, Some(delta));
        if flux("force", "enabled") || (head.release.is_none() && is_true(&head.spec()["force"])) {
            if let Some(loss) = removal::loss(old) {
                let message = format!(
                    "{} will be deleted and made again, since `{field}` can't change and `force` is on. {loss}",
                    describe(new)
                );
                risks.push(Risk::new(RiskCode::DataLoss, message, location));
            }
            continue;
        }
        let (kind, what) = (resource.id().kind, describe(new));
        let advice = match (kind, field) {
            ("StatefulSet", "spec.volumeClaimTemplates") => {
                "Change the claims themselves, then delete the StatefulSet with `--cascade=orphan`.".to_owned()
            }
            _ => format!("Give the {kind} a new name, or delete it first."),
        };
        let message = format!(
            "Kubernetes will refuse to update {what}, since its `{field}` can't change{}. {advice}",
            movement(delta)
        );
        risks.push(Risk::new(RiskCode::ImmutableField, message, location));
    }
}

/// The field that `delta` lies in, if the API server won't let it change.
fn fixed_field(resource: &Changed, old: &Node, new: &Node, delta: &Delta) -> Option<&'static str> {
    let kind = resource.id().built_in_kind();
    let (before, after) = (&old["spec"], &new["spec"]);
    let is_set = |field: &Node| !field.is_null() && field.as_str() != Some("");
    let types = [before, after].map(|spec| text(&spec["type"]));
    let conditional: &[(&str, bool)] = match kind {
        "ConfigMap" | "Secret" => {
            &["data", "binaryData", "stringData", "immutable"].map(|field| (field, is_true(&old["immutable"])))
        }
        "Job" => &[
            // A Job that has never started may still be told where to run.
            ("spec.template", !(is_true(&before["suspend"]) && is_scheduling(delta))),
            ("spec.completions", text(&after["completionMode"]) != "Indexed" && !only_spells_out(delta, "1")),
        ],
        "PersistentVolume" => &[("spec.nodeAffinity", is_set(&before["nodeAffinity"]))],
        "PersistentVolumeClaim" => &[
            ("spec.storageClassName", !before["storageClassName"].is_null()),
            ("spec.volumeName", is_set(&before["volumeName"])),
        ],
        "Pod" => &[(
            "spec",
            !matches!(delta.last_key(), "image" | "activeDeadlineSeconds")
                && !delta.is_under(&["spec", "tolerations"])
                && !delta.is_under(&["spec", "schedulingGates"]),
        )],
        "Service" => &[
            // An address that is left out is kept, and one that is newly written down may be the one it has.
            (
                "spec.clusterIP",
                !types.contains(&"ExternalName")
                    && is_set(&after["clusterIP"])
                    && (is_set(&before["clusterIP"]) || text(&after["clusterIP"]) == "None"),
            ),
            ("spec.loadBalancerClass", types == ["LoadBalancer"; 2]),
        ],
        _ => &[],
    };
    let always = FIXED.iter().filter(|(known, _)| *known == kind).flat_map(|(_, fields)| fields.iter());
    let mut fields = always.chain(conditional.iter().filter(|(_, holds)| *holds).map(|(field, _)| field));
    fields.find(|field| delta.is_under(&field.split('.').collect::<Vec<_>>())).copied()
}

fn is_scheduling(delta: &Delta) -> bool {
    delta.is_under(&["spec", "template", "metadata"])
        || delta.is_under(&["spec", "template", "spec", "affinity", "nodeAffinity"])
        || ["nodeSelector", "tolerations", "schedulingGates"]
            .iter()
            .any(|key| delta.is_under(&["spec", "template", "spec", key]))
}

/// Whether the API server stores the same thing for both sides.
pub(super) fn is_same_once_stored(delta: &Delta) -> bool {
    match (&delta.old, &delta.new) {
        (Some(old), Some(new)) => {
            delta.keys().any(|key| key == "resources") && amount(old).is_some_and(|old| amount(new) == Some(old))
        }
        (Some(only), None) | (None, Some(only)) => {
            let is_empty =
                only.as_list().is_some_and(<[_]>::is_empty) || only.as_map().is_some_and(|map| map.is_empty());
            let default = DEFAULTS.iter().find(|(key, _)| *key == delta.last_key());
            is_empty || default.is_some_and(|(_, value)| only_spells_out(delta, value))
        }
        (None, None) => true,
    }
}

fn only_spells_out(delta: &Delta, default: &str) -> bool {
    delta.old.iter().chain(&delta.new).all(|node| node.scalar_text().as_deref() == Some(default))
}

/// " (`a` → `b`)", if that is short enough for a sentence.
fn movement(delta: &Delta) -> String {
    const LONGEST: usize = 60;
    let show = |side: &Option<Node>| match side {
        None => Some("unset".to_owned()),
        Some(node) => Some(node.as_str().map_or_else(|| json::to_string_raw(node), str::to_owned))
            .filter(|text| text.len() <= LONGEST && text != MASK && !text.is_empty() && !text.contains(['\n', '`']))
            .map(|text| format!("`{text}`")),
    };
    show(&delta.old).zip(show(&delta.new)).map(|(old, new)| format!(" ({old} → {new})")).unwrap_or_default()
}

//! The defaults of the built-in kinds, which their schemas don't state.

use std::collections::HashMap;
use std::sync::LazyLock;

use foresail_compat::ImageReference;
use foresail_yaml::{Map, Node, json};

use crate::field::is_zero;

/// When a default is taken.
#[derive(Clone, Copy, PartialEq)]
enum If {
    /// The field is a pointer in Go, so zero is a value.
    Unset,
    Zero,
}

/// Each type's fields, with their defaults as JSON.
const PLAIN: &[(&str, &[Row])] = &[
    ("admissionregistration.v1.MatchResources", &[MATCH_POLICY, NAMESPACE_SELECTOR, OBJECT_SELECTOR]),
    ("admissionregistration.v1.MutatingWebhook", WEBHOOK),
    ("admissionregistration.v1.MutatingWebhook", &[("reinvocationPolicy", If::Unset, r#""Never""#)]),
    ("admissionregistration.v1.NamedRuleWithOperations", &[("scope", If::Unset, r#""*""#)]),
    ("admissionregistration.v1.RuleWithOperations", &[("scope", If::Unset, r#""*""#)]),
    ("admissionregistration.v1.ServiceReference", &[("port", If::Unset, "443")]),
    ("admissionregistration.v1.ValidatingAdmissionPolicySpec", &[FAILURE_POLICY]),
    ("admissionregistration.v1.ValidatingWebhook", WEBHOOK),
    ("apiextensions.v1.CustomResourceDefinitionSpec", &[("conversion", If::Unset, r#"{"strategy":"None"}"#)]),
    ("apiextensions.v1.ServiceReference", &[("port", If::Unset, "443")]),
    ("apiregistration.v1.ServiceReference", &[("port", If::Unset, "443")]),
    ("apps.v1.DaemonSetSpec", &[HISTORY]),
    ("apps.v1.DeploymentSpec", &[REPLICAS, HISTORY, ("progressDeadlineSeconds", If::Unset, "600")]),
    ("apps.v1.ReplicaSetSpec", &[REPLICAS]),
    (
        "apps.v1.StatefulSetSpec",
        &[
            REPLICAS,
            HISTORY,
            ("podManagementPolicy", If::Zero, r#""OrderedReady""#),
            ("persistentVolumeClaimRetentionPolicy", If::Unset, r#"{"whenDeleted":"Retain","whenScaled":"Retain"}"#),
        ],
    ),
    (
        "apps.v1.StatefulSetPersistentVolumeClaimRetentionPolicy",
        &[("whenDeleted", If::Zero, r#""Retain""#), ("whenScaled", If::Zero, r#""Retain""#)],
    ),
    ("autoscaling.v1.HorizontalPodAutoscalerSpec", &[("minReplicas", If::Unset, "1")]),
    (
        "autoscaling.v2.HorizontalPodAutoscalerSpec",
        &[
            ("minReplicas", If::Unset, "1"),
            (
                "metrics",
                If::Zero,
                r#"[{"type":"Resource","resource":{"name":"cpu","target":{"type":"Utilization","averageUtilization":80}}}]"#,
            ),
        ],
    ),
    (
        "batch.v1.CronJobSpec",
        &[
            ("concurrencyPolicy", If::Zero, r#""Allow""#),
            ("suspend", If::Unset, "false"),
            ("successfulJobsHistoryLimit", If::Unset, "3"),
            ("failedJobsHistoryLimit", If::Unset, "1"),
        ],
    ),
    ("batch.v1.PodFailurePolicyOnPodConditionsPattern", &[("status", If::Zero, r#""True""#)]),
    (
        "core.v1.Container",
        &[
            ("terminationMessagePath", If::Zero, r#""/dev/termination-log""#),
            ("terminationMessagePolicy", If::Zero, r#""File""#),
        ],
    ),
    ("core.v1.ConfigMapVolumeSource", &[FILE_MODE]),
    ("core.v1.ContainerPort", &[PROTOCOL]),
    ("core.v1.DownwardAPIVolumeSource", &[FILE_MODE]),
    ("core.v1.EndpointPort", &[PROTOCOL]),
    ("core.v1.GRPCAction", &[("service", If::Unset, r#""""#)]),
    ("core.v1.HTTPGetAction", &[("path", If::Zero, r#""/""#), ("scheme", If::Zero, r#""HTTP""#)]),
    ("core.v1.HostPathVolumeSource", &[("type", If::Unset, r#""""#)]),
    ("core.v1.ObjectFieldSelector", &[("apiVersion", If::Zero, r#""v1""#)]),
    ("core.v1.PersistentVolumeClaimSpec", &[VOLUME_MODE]),
    ("core.v1.PersistentVolumeSpec", &[VOLUME_MODE, ("persistentVolumeReclaimPolicy", If::Zero, r#""Retain""#)]),
    (
        "core.v1.PodSpec",
        &[
            ("dnsPolicy", If::Zero, r#""ClusterFirst""#),
            ("restartPolicy", If::Zero, r#""Always""#),
            ("schedulerName", If::Zero, r#""default-scheduler""#),
            ("securityContext", If::Unset, "{}"),
            ("terminationGracePeriodSeconds", If::Unset, "30"),
        ],
    ),
    (
        "core.v1.Probe",
        &[
            ("timeoutSeconds", If::Zero, "1"),
            ("periodSeconds", If::Zero, "10"),
            ("successThreshold", If::Zero, "1"),
            ("failureThreshold", If::Zero, "3"),
        ],
    ),
    ("core.v1.ProjectedVolumeSource", &[FILE_MODE]),
    ("core.v1.ReplicationControllerSpec", &[REPLICAS]),
    ("core.v1.Secret", &[("type", If::Zero, r#""Opaque""#)]),
    ("core.v1.SecretVolumeSource", &[FILE_MODE]),
    ("core.v1.ServiceAccountTokenProjection", &[("expirationSeconds", If::Unset, "3600")]),
    ("core.v1.ServicePort", &[PROTOCOL]),
    ("core.v1.ServiceSpec", &[("type", If::Zero, r#""ClusterIP""#), ("sessionAffinity", If::Zero, r#""None""#)]),
    ("discovery.v1.EndpointPort", &[("name", If::Unset, r#""""#), ("protocol", If::Unset, r#""TCP""#)]),
    ("networking.v1.IngressClassParametersReference", &[("scope", If::Unset, r#""Cluster""#)]),
    ("networking.v1.NetworkPolicyPort", &[("protocol", If::Unset, r#""TCP""#)]),
    ("rbac.v1.RoleRef", &[("apiGroup", If::Zero, r#""rbac.authorization.k8s.io""#)]),
    ("scheduling.v1.PriorityClass", &[("preemptionPolicy", If::Unset, r#""PreemptLowerPriority""#)]),
    (
        "storage.v1.CSIDriverSpec",
        &[
            ("attachRequired", If::Unset, "true"),
            ("podInfoOnMount", If::Unset, "false"),
            ("storageCapacity", If::Unset, "false"),
            ("requiresRepublish", If::Unset, "false"),
            ("seLinuxMount", If::Unset, "false"),
            ("fsGroupPolicy", If::Unset, r#""ReadWriteOnceWithFSType""#),
            ("volumeLifecycleModes", If::Zero, r#"["Persistent"]"#),
        ],
    ),
    (
        "storage.v1.StorageClass",
        &[("reclaimPolicy", If::Unset, r#""Delete""#), ("volumeBindingMode", If::Unset, r#""Immediate""#)],
    ),
];

type Row<T = &'static str> = (&'static str, If, T);

const FAILURE_POLICY: Row = ("failurePolicy", If::Unset, r#""Fail""#);
const FILE_MODE: Row = ("defaultMode", If::Unset, "420");
const HISTORY: Row = ("revisionHistoryLimit", If::Unset, "10");
const MATCH_POLICY: Row = ("matchPolicy", If::Unset, r#""Equivalent""#);
const NAMESPACE_SELECTOR: Row = ("namespaceSelector", If::Unset, "{}");
const OBJECT_SELECTOR: Row = ("objectSelector", If::Unset, "{}");
const PROTOCOL: Row = ("protocol", If::Zero, r#""TCP""#);
const REPLICAS: Row = ("replicas", If::Unset, "1");
const VOLUME_MODE: Row = ("volumeMode", If::Unset, r#""Filesystem""#);
const WEBHOOK: &[Row] =
    &[FAILURE_POLICY, MATCH_POLICY, NAMESPACE_SELECTOR, OBJECT_SELECTOR, ("timeoutSeconds", If::Unset, "10")];

static BY_TYPE: LazyLock<HashMap<&str, Vec<Row<Node>>>> = LazyLock::new(|| {
    let mut table: HashMap<&str, Vec<_>> = HashMap::new();
    for (name, rows) in PLAIN {
        let read = |(field, when, text): &Row| (*field, *when, parsed(text));
        table.entry(*name).or_default().extend(rows.iter().map(read));
    }
    table
});

fn parsed(text: &str) -> Node {
    json::parse(text, None).expect("a default is part of the source")
}

fn set(node: &mut Node, field: &str, when: If, value: impl Into<Node>) {
    if let Some(map) = node.as_map_mut()
        && map.get(field).is_none_or(|old| when == If::Zero && is_zero(old))
    {
        map.insert(field, value);
    }
}

/// Gives a value of the built-in type `name` its defaults. What it holds has its own already.
pub(super) fn fill(name: &str, node: &mut Node) {
    if name.is_empty() || node.as_map().is_none() {
        return;
    }
    for (field, when, value) in BY_TYPE.get(name).into_iter().flatten() {
        set(node, field, *when, value.clone());
    }
    match name {
        "apps.v1.DaemonSetUpdateStrategy" => {
            rolling_update(node, [("maxUnavailable", 1.into()), ("maxSurge", 0.into())])
        }
        "apps.v1.DeploymentStrategy" => {
            rolling_update(node, [("maxUnavailable", "25%".into()), ("maxSurge", "25%".into())])
        }
        "apps.v1.StatefulSetUpdateStrategy" if is_zero(&node["type"]) || !node["rollingUpdate"].is_null() => {
            rolling_update(node, [("partition", 0.into())]);
        }
        "autoscaling.v2.HorizontalPodAutoscalerBehavior" => scaling_behavior(node),
        "batch.v1.Job" => job(node.entry("spec")),
        "core.v1.Container" => set(node, "imagePullPolicy", If::Zero, pull_policy(&node["image"])),
        "core.v1.Pod" => pod(node.entry("spec")),
        "core.v1.PodSpec" => service_account(node),
        "core.v1.ReplicationControllerSpec" => {
            set(node, "selector", If::Zero, node["template"]["metadata"]["labels"].clone());
        }
        "core.v1.ServicePort" => set(node, "targetPort", If::Zero, node["port"].clone()),
        "core.v1.ServiceSpec" => service(node),
        "core.v1.Volume" if node.entries().all(|(key, _)| key == "name") => {
            set(node, "emptyDir", If::Unset, Map::new())
        }
        "networking.v1.NetworkPolicySpec" => {
            let types = if is_zero(&node["egress"]) { r#"["Ingress"]"# } else { r#"["Ingress","Egress"]"# };
            set(node, "policyTypes", If::Zero, parsed(types));
        }
        "rbac.v1.Subject" if matches!(node["kind"].as_str(), Some("User" | "Group")) => {
            set(node, "apiGroup", If::Zero, "rbac.authorization.k8s.io");
        }
        _ => {}
    }
}

fn rolling_update<const N: usize>(strategy: &mut Node, fields: [(&str, Node); N]) {
    set(strategy, "type", If::Zero, "RollingUpdate");
    if strategy["type"].as_str() == Some("RollingUpdate") {
        set(strategy, "rollingUpdate", If::Unset, Map::new());
        fields.into_iter().for_each(|(field, value)| set(strategy.entry("rollingUpdate"), field, If::Unset, value));
    }
}

fn scaling_behavior(behavior: &mut Node) {
    const PERCENT: &str = r#"{"type":"Percent","value":100,"periodSeconds":15}"#;
    const PODS: &str = r#"{"type":"Pods","value":4,"periodSeconds":15}"#;
    for (direction, policies) in [("scaleUp", &[PODS, PERCENT][..]), ("scaleDown", &[PERCENT])] {
        set(behavior, direction, If::Unset, Map::new());
        let rules = behavior.entry(direction);
        set(rules, "selectPolicy", If::Unset, "Max");
        set(rules, "policies", If::Unset, policies.iter().copied().map(parsed).collect::<Node>());
    }
    set(behavior.entry("scaleUp"), "stabilizationWindowSeconds", If::Unset, 0);
}

fn job(spec: &mut Node) {
    if spec["parallelism"].is_null() {
        set(spec, "completions", If::Unset, 1);
    }
    set(spec, "parallelism", If::Unset, 1);
    let retries = if spec["backoffLimitPerIndex"].is_null() { 6 } else { i64::from(i32::MAX) };
    set(spec, "backoffLimit", If::Unset, retries);
    set(spec, "completionMode", If::Unset, "NonIndexed");
    set(spec, "suspend", If::Unset, false);
    set(spec, "manualSelector", If::Unset, false);
    let replacement = if spec["podFailurePolicy"].is_null() { "TerminatingOrFailed" } else { "Failed" };
    set(spec, "podReplacementPolicy", If::Unset, replacement);
}

fn pull_policy(image: &Node) -> &'static str {
    let reference = ImageReference::parse(image.as_str().unwrap_or_default());
    let floats = reference.is_some_and(|image| image.tag.map_or(image.digest.is_none(), |tag| tag == "latest"));
    if floats { "Always" } else { "IfNotPresent" }
}

fn service_account(spec: &mut Node) {
    let name = [&spec["serviceAccountName"], &spec["serviceAccount"]].into_iter().find(|name| !is_zero(name)).cloned();
    if let Some(name) = name {
        set(spec, "serviceAccountName", If::Zero, name.clone());
        *spec.entry("serviceAccount") = name;
    }
}

/// What a Pod gets and a template doesn't.
fn pod(spec: &mut Node) {
    set(spec, "enableServiceLinks", If::Unset, true);
    let is_on_host = spec["hostNetwork"].as_bool() == Some(true);
    for list in ["containers", "initContainers"] {
        for container in items_mut(spec, list) {
            for (resource, limit) in container["resources"]["limits"].clone().entries() {
                set(container.entry("resources"), "requests", If::Unset, Map::new());
                set(container.entry("resources").entry("requests"), resource, If::Unset, limit.clone());
            }
            for port in items_mut(container, "ports").iter_mut().filter(|_| is_on_host) {
                set(port, "hostPort", If::Zero, port["containerPort"].clone());
            }
        }
    }
}

fn items_mut<'a>(node: &'a mut Node, list: &str) -> &'a mut [Node] {
    node.get_mut(list).and_then(Node::as_list_mut).map(|items| items.make_mut()).unwrap_or_default()
}

fn service(spec: &mut Node) {
    let of_type = spec["type"].clone();
    let is_balanced = of_type.as_str() == Some("LoadBalancer");
    let has_external_ips = of_type.as_str() == Some("ClusterIP") && !is_zero(&spec["externalIPs"]);
    if is_balanced || has_external_ips || of_type.as_str() == Some("NodePort") {
        set(spec, "externalTrafficPolicy", If::Zero, "Cluster");
    }
    if of_type.as_str() != Some("ExternalName") {
        set(spec, "internalTrafficPolicy", If::Unset, "Cluster");
    }
    if is_balanced {
        set(spec, "allocateLoadBalancerNodePorts", If::Unset, true);
    }
    match spec["sessionAffinity"].as_str() {
        Some("ClientIP") if spec["sessionAffinityConfig"]["clientIP"]["timeoutSeconds"].is_null() => {
            *spec.entry("sessionAffinityConfig") = parsed(r#"{"clientIP":{"timeoutSeconds":10800}}"#);
        }
        Some("None") => drop(spec.make_map().remove("sessionAffinityConfig")),
        _ => {}
    }
}

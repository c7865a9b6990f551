//! Facts of the Kubernetes 1.21 API, which is the one that kustomize has built in.

use crate::gvk::Gvk;

/// The part of a schema that leads to lists that merge. A list shares its shape with its items.
pub(crate) struct Shape {
    pub(super) keys: Option<&'static [&'static str]>,
    fields: &'static [(&'static str, Shape)],
}

impl Shape {
    pub(super) fn field(&self, key: &str) -> Option<&'static Shape> {
        self.fields.iter().find(|(name, _)| *name == key).map(|(_, shape)| shape)
    }
}

const fn map(fields: &'static [(&'static str, Shape)]) -> Shape {
    Shape { keys: None, fields }
}

const fn by(keys: &'static [&'static str]) -> Shape {
    Shape { keys: Some(keys), fields: &[] }
}

const fn named(fields: &'static [(&'static str, Shape)]) -> Shape {
    Shape { keys: Some(&["name"]), fields }
}

type Field = (&'static str, Shape);

const METADATA: Field = ("metadata", map(&[("finalizers", by(&[])), ("ownerReferences", by(&["uid"]))]));
const CONDITIONS: Field = ("conditions", by(&["type"]));
const STATUS: Field = ("status", map(&[CONDITIONS]));
const ENV: Field = ("env", by(&["name"]));
const MOUNTS: Field = ("volumeMounts", by(&["mountPath"]));
const DEVICES: Field = ("volumeDevices", by(&["devicePath"]));
const CONTAINERS: Shape = named(&[ENV, MOUNTS, DEVICES, ("ports", by(&["containerPort", "protocol"]))]);
const POD_SPEC: Shape = map(&[
    ("containers", CONTAINERS),
    ("initContainers", CONTAINERS),
    ("ephemeralContainers", named(&[ENV, MOUNTS, DEVICES])),
    ("hostAliases", by(&["ip"])),
    ("imagePullSecrets", by(&["name"])),
    ("topologySpreadConstraints", by(&["topologyKey", "whenUnsatisfiable"])),
    ("volumes", named(&[("ephemeral", map(&[("volumeClaimTemplate", map(&[METADATA]))]))])),
]);
const TEMPLATE: Field = ("template", map(&[METADATA, ("spec", POD_SPEC)]));
const WORKLOAD_SPEC: Field = ("spec", map(&[TEMPLATE]));

static PLAIN: Shape = map(&[METADATA]);
static WITH_STATUS: Shape = map(&[METADATA, STATUS]);
static WORKLOAD: Shape = map(&[METADATA, WORKLOAD_SPEC, STATUS]);
static CRON_JOB: Shape = map(&[METADATA, ("spec", map(&[("jobTemplate", map(&[METADATA, WORKLOAD_SPEC]))]))]);
static POD: Shape = map(&[METADATA, ("spec", POD_SPEC), ("status", map(&[CONDITIONS, ("podIPs", by(&["ip"]))]))]);
static POD_TEMPLATE: Shape = map(&[METADATA, TEMPLATE]);
static SERVICE: Shape = map(&[METADATA, STATUS, ("spec", map(&[("ports", by(&["port", "protocol"]))]))]);
static SERVICE_ACCOUNT: Shape = map(&[METADATA, ("secrets", by(&["name"]))]);
static WEBHOOKS: Shape = map(&[METADATA, ("webhooks", by(&["name"]))]);
static CSI_NODE: Shape = map(&[METADATA, ("spec", map(&[("drivers", by(&["name"]))]))]);
static COMPONENT_STATUS: Shape = map(&[METADATA, CONDITIONS]);
static NODE: Shape = map(&[
    METADATA,
    ("spec", map(&[("podCIDRs", by(&[]))])),
    ("status", map(&[CONDITIONS, ("addresses", by(&["type"]))])),
]);

#[derive(PartialEq)]
enum Scope {
    Namespace,
    Cluster,
}

/// The shape and scope of a kind that could stand in a kustomization.
fn describe(gvk: &Gvk) -> Option<(&'static Shape, Scope)> {
    use Scope::{Cluster, Namespace};
    const STABLE: &[&str] = &["v1"];
    const BETA: &[&str] = &["v1beta1"];
    const BOTH: &[&str] = &["v1", "v1beta1"];
    let (versions, shape, scope) = match (gvk.group.as_str(), gvk.kind.as_str()) {
        ("", "Pod") => (STABLE, &POD, Namespace),
        ("", "PodTemplate") => (STABLE, &POD_TEMPLATE, Namespace),
        ("", "Service") => (STABLE, &SERVICE, Namespace),
        ("", "ServiceAccount") => (STABLE, &SERVICE_ACCOUNT, Namespace),
        ("", "PersistentVolumeClaim") => (STABLE, &WITH_STATUS, Namespace),
        ("", "Binding" | "ConfigMap" | "Endpoints" | "Event" | "LimitRange" | "ResourceQuota" | "Secret")
        | ("apps", "ControllerRevision")
        | ("networking.k8s.io", "NetworkPolicy") => (STABLE, &PLAIN, Namespace),
        ("", "ReplicationController")
        | ("apps", "DaemonSet" | "Deployment" | "ReplicaSet" | "StatefulSet")
        | ("batch", "Job") => (STABLE, &WORKLOAD, Namespace),
        ("batch", "CronJob") => (BOTH, &CRON_JOB, Namespace),
        ("autoscaling", "HorizontalPodAutoscaler") => (&["v1", "v2beta1", "v2beta2"][..], &PLAIN, Namespace),
        ("policy", "PodDisruptionBudget") => (BOTH, &WITH_STATUS, Namespace),
        ("coordination.k8s.io", "Lease")
        | ("discovery.k8s.io", "EndpointSlice")
        | ("events.k8s.io", "Event")
        | ("networking.k8s.io", "Ingress")
        | ("rbac.authorization.k8s.io", "Role" | "RoleBinding") => (BOTH, &PLAIN, Namespace),
        ("extensions", "Ingress") | ("storage.k8s.io", "CSIStorageCapacity") => (BETA, &PLAIN, Namespace),
        ("", "ComponentStatus") => (STABLE, &COMPONENT_STATUS, Cluster),
        ("", "Namespace") => (STABLE, &WITH_STATUS, Cluster),
        ("", "Node") => (STABLE, &NODE, Cluster),
        ("", "PersistentVolume") => (STABLE, &PLAIN, Cluster),
        ("admissionregistration.k8s.io", "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration") => {
            (BOTH, &WEBHOOKS, Cluster)
        }
        ("apiregistration.k8s.io", "APIService") => (BOTH, &WITH_STATUS, Cluster),
        ("storage.k8s.io", "CSINode") => (BOTH, &CSI_NODE, Cluster),
        ("apiextensions.k8s.io", "CustomResourceDefinition")
        | ("certificates.k8s.io", "CertificateSigningRequest")
        | ("networking.k8s.io", "IngressClass")
        | ("node.k8s.io", "RuntimeClass")
        | ("rbac.authorization.k8s.io", "ClusterRole" | "ClusterRoleBinding")
        | ("scheduling.k8s.io", "PriorityClass")
        | ("storage.k8s.io", "CSIDriver" | "StorageClass" | "VolumeAttachment") => (BOTH, &PLAIN, Cluster),
        ("flowcontrol.apiserver.k8s.io", "FlowSchema" | "PriorityLevelConfiguration")
        | ("policy", "PodSecurityPolicy") => (BETA, &PLAIN, Cluster),
        _ => return None,
    };
    versions.contains(&gvk.version.as_str()).then_some((shape, scope))
}

pub(super) fn shape(gvk: &Gvk) -> Option<&'static Shape> {
    describe(gvk).map(|(shape, _)| shape)
}

pub(super) fn is_cluster_scoped(gvk: &Gvk) -> bool {
    describe(gvk).is_some_and(|(_, scope)| scope == Scope::Cluster)
}

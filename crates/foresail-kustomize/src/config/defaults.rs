//! The fields that kustomize changes unless told of more. The gaps (no `serviceAccountName` of a ReplicaSet, say) are
//! kustomize's own.
//!
//! A kind is written `Kind`, `version/Kind` or `group/version/Kind`; an empty part stands for any.

use super::{FieldSpec, FieldSpecs, Purpose, Tables};
use crate::gvk::{Gvk, gvk_key};

pub(super) fn tables() -> Tables {
    let mut references: Vec<_> = references().into_iter().map(|(target, specs)| (gvk(target), specs)).collect();
    references.sort_by_key(|(target, _)| gvk_key(target));
    let mut tables = Tables { references, ..Tables::default() };
    for (purpose, specs) in [
        (Purpose::Prefix, table().find("", "metadata/name")),
        (Purpose::Suffix, table().find("", "metadata/name")),
        (Purpose::Namespace, namespace()),
        (Purpose::CommonLabels, selectors().and(template_labels())),
        (Purpose::TemplateLabels, template_labels()),
        (Purpose::Annotations, templates("StatefulSet", "annotations")),
        (Purpose::Variables, variables()),
        (Purpose::Images, images()),
        (Purpose::Replicas, table().make("Deployment ReplicationController ReplicaSet StatefulSet", "spec/replicas")),
    ] {
        tables.fields[purpose as usize] = specs.sorted();
    }
    tables
}

fn gvk(text: &str) -> Gvk {
    let (api_version, kind) = text.rsplit_once('/').unwrap_or(("", text));
    Gvk::new(api_version, kind)
}

fn table() -> FieldSpecs {
    FieldSpecs::default()
}

/// Each method takes lists of kinds and of paths, separated by spaces.
impl FieldSpecs {
    fn add(mut self, kinds: &str, paths: &str, create: bool) -> Self {
        for kind in kinds.split(' ') {
            self.0.extend(paths.split(' ').map(|path| FieldSpec::new(gvk(kind), path, create)));
        }
        self
    }

    fn find(self, kinds: &str, paths: &str) -> Self {
        self.add(kinds, paths, false)
    }

    fn make(self, kinds: &str, paths: &str) -> Self {
        self.add(kinds, paths, true)
    }

    /// Fields of the pod spec of each kind. `*/` stands for both lists of containers.
    fn in_pods(mut self, kinds: &str, paths: &str) -> Self {
        for kind in kinds.split(' ') {
            let pod = match gvk(kind).kind.as_str() {
                "Pod" => "spec",
                "PodTemplate" => "template/spec",
                "CronJob" => "spec/jobTemplate/spec/template/spec",
                _ => "spec/template/spec",
            };
            for path in paths.split(' ') {
                self = match path.strip_prefix("*/") {
                    Some(rest) => self.find(kind, &format!("{pod}/containers/{rest} {pod}/initContainers/{rest}")),
                    None => self.find(kind, &format!("{pod}/{path}")),
                };
            }
        }
        self
    }

    fn and(mut self, more: Self) -> Self {
        self.0.extend(more.0);
        self
    }
}

fn namespace() -> FieldSpecs {
    table()
        .make("Namespace", "metadata/name")
        .make("apiregistration.k8s.io//APIService", "spec/service/namespace")
        .find(
            "apiextensions.k8s.io//CustomResourceDefinition",
            "spec/conversion/webhook/clientConfig/service/namespace",
        )
}

/// `metadata.<field>` of every resource and of its templates.
fn templates(stateful_set: &str, field: &str) -> FieldSpecs {
    let workloads = format!("v1/ReplicationController Deployment ReplicaSet DaemonSet {stateful_set} batch//Job");
    table().make("", &format!("metadata/{field}")).make(&workloads, &format!("spec/template/metadata/{field}")).make(
        "batch//CronJob",
        &format!("spec/jobTemplate/metadata/{field} spec/jobTemplate/spec/template/metadata/{field}"),
    )
}

fn template_labels() -> FieldSpecs {
    templates("apps//StatefulSet", "labels").make("apps//StatefulSet", "spec/volumeClaimTemplates[]/metadata/labels")
}

fn selectors() -> FieldSpecs {
    let mut terms = vec!["topologySpreadConstraints".to_owned()];
    for affinity in ["podAffinity", "podAntiAffinity"] {
        terms.push(format!("affinity/{affinity}/preferredDuringSchedulingIgnoredDuringExecution/podAffinityTerm"));
        terms.push(format!("affinity/{affinity}/requiredDuringSchedulingIgnoredDuringExecution"));
    }
    let terms: Vec<_> = terms.iter().map(|term| format!("{term}/labelSelector/matchLabels")).collect();
    table()
        .make("v1/Service v1/ReplicationController", "spec/selector")
        .make("Deployment ReplicaSet DaemonSet apps//StatefulSet", "spec/selector/matchLabels")
        .in_pods("apps//Deployment apps//StatefulSet", &terms.join(" "))
        .find("batch//Job policy//PodDisruptionBudget", "spec/selector/matchLabels")
        .find("batch//CronJob", "spec/jobTemplate/spec/selector/matchLabels")
        .find(
            "networking.k8s.io//NetworkPolicy",
            "spec/podSelector/matchLabels spec/ingress/from/podSelector/matchLabels spec/egress/to/podSelector/matchLabels",
        )
}

fn images() -> FieldSpecs {
    ["spec", "spec/template/spec"].iter().fold(table(), |specs, pod| {
        specs
            .make("", &format!("{pod}/containers[]/image {pod}/initContainers[]/image {pod}/volumes[]/image/reference"))
    })
}

fn variables() -> FieldSpecs {
    table()
        .in_pods(
            "CronJob DaemonSet Deployment Job Pod ReplicaSet StatefulSet",
            "*/args */command */env/value */volumeMounts/mountPath",
        )
        .in_pods("DaemonSet Deployment Job Pod ReplicaSet", "volumes/nfs/server")
        .find("CronJob", "spec/jobTemplate/spec/template/volumes/nfs/server")
        .find("StatefulSet", "spec/volumeClaimTemplates/spec/nfs/server")
        .find("PersistentVolume", "spec/nfs/server")
        .find("Deployment", "spec/template/metadata/annotations")
        .find("Ingress", "spec/rules/host spec/tls/hosts spec/tls/secretName")
        .find("Service", "spec/ports/port spec/ports/targetPort")
        .find("", "metadata/labels metadata/annotations")
}

const READ_CONFIGURATION: &str = "v1/Pod PodTemplate Deployment ReplicaSet DaemonSet StatefulSet Job CronJob";
const RUN_PODS: &str = "Pod StatefulSet Deployment ReplicationController CronJob Job DaemonSet";
const ROLE_BINDING: &str = "rbac.authorization.k8s.io//RoleBinding";
const BINDINGS: &str = "rbac.authorization.k8s.io//RoleBinding rbac.authorization.k8s.io//ClusterRoleBinding";

fn references() -> Vec<(&'static str, FieldSpecs)> {
    let scaled = || table().find("HorizontalPodAutoscaler", "spec/scaleTargetRef/name");
    vec![
        ("Deployment", scaled()),
        ("ReplicationController", scaled()),
        ("ReplicaSet", scaled()),
        ("StatefulSet", scaled()),
        ("v1/ConfigMap", config_map_references()),
        ("v1/Secret", secret_references()),
        ("v1/Service", service_references()),
        ("rbac.authorization.k8s.io//Role", table().find(ROLE_BINDING, "roleRef/name")),
        ("rbac.authorization.k8s.io//ClusterRole", table().find(BINDINGS, "roleRef/name")),
        ("v1/ServiceAccount", table().find(BINDINGS, "subjects").in_pods(RUN_PODS, "serviceAccountName")),
        ("v1/PersistentVolumeClaim", table().in_pods(RUN_PODS, "volumes/persistentVolumeClaim/claimName")),
        (
            "v1/PersistentVolume",
            table().find("PersistentVolumeClaim", "spec/volumeName").find("ClusterRole", "rules/resourceNames"),
        ),
        (
            "storage.k8s.io/v1/StorageClass",
            table()
                .find("PersistentVolume PersistentVolumeClaim", "spec/storageClassName")
                .find("StatefulSet", "spec/volumeClaimTemplates/spec/storageClassName"),
        ),
        ("scheduling.k8s.io/v1/PriorityClass", table().in_pods(RUN_PODS, "priorityClassName")),
        (
            "admissionregistration.k8s.io//ValidatingAdmissionPolicy",
            table().find("admissionregistration.k8s.io//ValidatingAdmissionPolicyBinding", "spec/policyName"),
        ),
    ]
}

fn config_map_references() -> FieldSpecs {
    table()
        .in_pods(READ_CONFIGURATION, "volumes/configMap/name volumes/projected/sources/configMap/name")
        .in_pods(READ_CONFIGURATION, "*/env/valueFrom/configMapKeyRef/name */envFrom/configMapRef/name")
        .find("Node", "spec/configSource/configMap")
        .find("Role ClusterRole", "rules/resourceNames")
        .find("Ingress", r"metadata/annotations/nginx.ingress.kubernetes.io\/fastcgi-params-configmap")
}

fn secret_references() -> FieldSpecs {
    table()
        .in_pods(READ_CONFIGURATION, "volumes/secret/secretName volumes/projected/sources/secret/name")
        .in_pods(READ_CONFIGURATION, "*/env/valueFrom/secretKeyRef/name */envFrom/secretRef/name imagePullSecrets/name")
        .in_pods("serving.knative.dev/v1/Service", "containers/env/valueFrom/secretKeyRef/name")
        .find("Ingress", r"spec/tls/secretName metadata/annotations/ingress.kubernetes.io\/auth-secret")
        .find("Ingress", r"metadata/annotations/nginx.ingress.kubernetes.io\/auth-secret")
        .find("Ingress", r"metadata/annotations/nginx.ingress.kubernetes.io\/auth-tls-secret")
        .find("ServiceAccount", "imagePullSecrets/name")
        .find(
            "StorageClass",
            "parameters/secretName parameters/adminSecretName parameters/userSecretName parameters/secretRef",
        )
        .find("Role ClusterRole", "rules/resourceNames")
        .find("PersistentVolume", "spec/azureFile/secretName")
}

fn service_references() -> FieldSpecs {
    table()
        .find("apps//StatefulSet", "spec/serviceName")
        .find("Ingress", "spec/rules/http/paths/backend/serviceName spec/backend/serviceName")
        .find("Ingress", "spec/rules/http/paths/backend/service/name spec/defaultBackend/service/name")
        .find("apiregistration.k8s.io//APIService", "spec/service/name")
        .find("admissionregistration.k8s.io//ValidatingWebhookConfiguration", "webhooks/clientConfig/service")
        .find("admissionregistration.k8s.io//MutatingWebhookConfiguration", "webhooks/clientConfig/service")
}

//! What the server asks of the built-in kinds beyond their schemas. The rules read an object that has its defaults.
//!
//! They state what servers with the default feature gates were seen to refuse. Where a version or a gate may allow
//! something, it is allowed.

mod access;
mod batch;
mod checks;
mod claim;
mod config;
mod container;
mod definition;
mod extension;
pub(crate) mod metadata;
mod network;
mod placement;
mod pod;
mod resources;
mod scaling;
mod schedule;
mod security;
mod service;
mod storage;
mod volume;
mod workload;

pub use self::config::MAX_DATA_SIZE;
use crate::field::Field;

/// Applies the rules of the built-in type `name`, other than those of its metadata.
pub(crate) fn apply(name: &str, object: Field) {
    let rules: fn(Field) = match name {
        "admissionregistration.v1.MutatingWebhookConfiguration"
        | "admissionregistration.v1.ValidatingWebhookConfiguration" => extension::webhooks,
        "admissionregistration.v1.ValidatingAdmissionPolicy" => extension::policy,
        "admissionregistration.v1.ValidatingAdmissionPolicyBinding" => extension::binding,
        "apiextensions.v1.CustomResourceDefinition" => definition::definition,
        "apiregistration.v1.APIService" => extension::api_service,
        "apps.v1.DaemonSet" => workload::daemon_set,
        "apps.v1.Deployment" => workload::deployment,
        "apps.v1.ReplicaSet" => workload::replica_set,
        "apps.v1.StatefulSet" => workload::stateful_set,
        "autoscaling.v1.HorizontalPodAutoscaler" | "autoscaling.v2.HorizontalPodAutoscaler" => scaling::autoscaler,
        "batch.v1.CronJob" => batch::cron_job,
        "batch.v1.Job" => batch::job,
        "coordination.v1.Lease" => config::lease,
        "core.v1.ConfigMap" => config::config_map,
        "core.v1.Endpoints" => service::endpoints,
        "core.v1.LimitRange" => resources::limit_range,
        "core.v1.Namespace" => config::namespace,
        "core.v1.PersistentVolume" => storage::persistent_volume,
        "core.v1.PersistentVolumeClaim" => |claim| claim::spec(claim.get("spec")),
        "core.v1.Pod" => pod::pod,
        "core.v1.PodTemplate" => |object| pod::template(object.get("template")),
        "core.v1.ReplicationController" => workload::replication_controller,
        "core.v1.ResourceQuota" => resources::quota,
        "core.v1.Secret" => config::secret,
        "core.v1.Service" => service::service,
        "discovery.v1.EndpointSlice" => service::endpoint_slice,
        "flowcontrol.v1.FlowSchema" => access::flow_schema,
        "flowcontrol.v1.PriorityLevelConfiguration" => access::priority_level,
        "networking.v1.Ingress" => network::ingress,
        "networking.v1.IngressClass" => network::ingress_class,
        "networking.v1.NetworkPolicy" => network::policy,
        "node.v1.RuntimeClass" => placement::runtime_class,
        "policy.v1.PodDisruptionBudget" => scaling::disruption_budget,
        "rbac.v1.ClusterRole" => access::cluster_role,
        "rbac.v1.ClusterRoleBinding" => access::cluster_role_binding,
        "rbac.v1.Role" => access::role,
        "rbac.v1.RoleBinding" => access::role_binding,
        "scheduling.v1.PriorityClass" => placement::priority_class,
        "storage.v1.CSIDriver" => storage::csi_driver,
        "storage.v1.StorageClass" => storage::class,
        "storage.v1.VolumeAttributesClass" => storage::attributes_class,
        _ => return,
    };
    rules(object);
}

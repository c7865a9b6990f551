//! The updates that the API server refuses. An end-to-end test puts each rule to a real one.

use foresail_yaml::{Node, Path, Segment};

use crate::field::{is_true, text};
use crate::{Quantity, ResourceId};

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

/// One field that an update changes.
#[derive(Debug, Clone, Copy)]
pub struct FieldChange<'a> {
    /// Where it is in the object.
    pub path: &'a Path,
    /// None if it is added.
    pub old: Option<&'a Node>,
    /// None if it is removed.
    pub new: Option<&'a Node>,
}

impl<'a> FieldChange<'a> {
    /// The field that this change lies in, if the API server won't let that change from `old` to `new`, which are
    /// the whole objects.
    pub fn immutable_field(self, old: &Node, new: &Node) -> Option<&'static str> {
        if self.is_same_once_stored() {
            return None;
        }
        let id = ResourceId::of(new);
        let kind = id.built_in_kind();
        let always = FIXED.iter().filter(|(known, _)| *known == kind).flat_map(|(_, fields)| fields.iter().copied());
        let for_now = self.conditional_fields(kind, old, new).into_iter().filter(|(_, holds)| *holds);
        always.chain(for_now.map(|(field, _)| field)).find(|field| self.is_under(field))
    }

    /// Whether the API server stores the same thing for both sides.
    pub fn is_same_once_stored(self) -> bool {
        match (self.old, self.new) {
            (Some(old), Some(new)) => {
                self.keys().any(|key| key == "resources")
                    && Quantity::of(old).is_some_and(|old| Quantity::of(new) == Some(old))
            }
            (Some(only), None) | (None, Some(only)) => {
                let is_empty =
                    only.as_list().is_some_and(<[_]>::is_empty) || only.as_map().is_some_and(|map| map.is_empty());
                let default = DEFAULTS.iter().find(|(key, _)| Some(*key) == self.keys().next_back());
                is_empty || default.is_some_and(|(_, value)| self.only_spells_out(value))
            }
            (None, None) => true,
        }
    }

    /// The fields that are immutable only at times, each with whether it is so now.
    fn conditional_fields(self, kind: &str, old: &Node, new: &Node) -> Vec<(&'static str, bool)> {
        let before = &old["spec"];
        let after = &new["spec"];
        let is_set = |field: &Node| !field.is_null() && field.as_str() != Some("");
        let types = [before, after].map(|spec| text(&spec["type"]));
        match kind {
            "ConfigMap" | "Secret" => ["data", "binaryData", "stringData", "immutable"]
                .map(|field| (field, is_true(&old["immutable"])))
                .into(),
            "Job" => vec![
                // A Job that has never started may still be told where to run.
                ("spec.template", !(is_true(&before["suspend"]) && self.is_scheduling())),
                ("spec.completions", text(&after["completionMode"]) != Some("Indexed") && !self.only_spells_out("1")),
            ],
            "PersistentVolume" => vec![("spec.nodeAffinity", is_set(&before["nodeAffinity"]))],
            "PersistentVolumeClaim" => vec![
                ("spec.storageClassName", !before["storageClassName"].is_null()),
                ("spec.volumeName", is_set(&before["volumeName"])),
            ],
            "Pod" => vec![(
                "spec",
                !matches!(self.keys().next_back(), Some("image" | "activeDeadlineSeconds"))
                    && !self.is_under("spec.tolerations")
                    && !self.is_under("spec.schedulingGates"),
            )],
            "Service" => vec![
                // An address that is left out is kept, and one that is newly written down may be the one it has.
                (
                    "spec.clusterIP",
                    !types.contains(&Some("ExternalName"))
                        && is_set(&after["clusterIP"])
                        && (is_set(&before["clusterIP"]) || text(&after["clusterIP"]) == Some("None")),
                ),
                ("spec.loadBalancerClass", types == [Some("LoadBalancer"); 2]),
            ],
            _ => Vec::new(),
        }
    }

    fn is_scheduling(self) -> bool {
        let fields = [
            "spec.template.metadata",
            "spec.template.spec.affinity.nodeAffinity",
            "spec.template.spec.nodeSelector",
            "spec.template.spec.schedulingGates",
            "spec.template.spec.tolerations",
        ];
        fields.iter().any(|field| self.is_under(field))
    }

    fn only_spells_out(self, default: &str) -> bool {
        self.old.into_iter().chain(self.new).all(|node| node.scalar_text().as_deref() == Some(default))
    }

    /// Whether its path starts with the keys of `field`. A step into a list is passed over.
    fn is_under(self, field: &str) -> bool {
        let mut own = self.keys();
        field.split('.').all(|key| own.next() == Some(key))
    }

    fn keys(self) -> impl DoubleEndedIterator<Item = &'a str> {
        self.path.segments().iter().filter_map(|segment| match segment {
            Segment::Key(key) => Some(key.as_str()),
            _ => None,
        })
    }
}

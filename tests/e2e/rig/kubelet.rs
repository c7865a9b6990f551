//! A cluster whose pods seem to run. Kubernetes' own controllers make them, and this plays the kubelet.

use std::path::Path;

use serde_json::{Value, json};

use super::kube::{Api, Kube};

const CONTROLLERS: &str = "namespace,garbagecollector,serviceaccount,clusterrole-aggregation,pvc-protection,\
    pv-protection,deployment,replicaset,statefulset,daemonset,job,ttl-after-finished";
/// No pod really runs, so a chart's webhook would refuse whatever it is asked about. And with default classes, an object
/// would depend on whether another chart came first.
const WITHOUT_ADMISSION: &str =
    "MutatingAdmissionWebhook,ValidatingAdmissionWebhook,DefaultIngressClass,DefaultStorageClass";
const NODE: &str = "node";
const MERGE: &str = "application/merge-patch+json";
/// So long ago that any `minReadySeconds` has passed.
const SINCE: &str = "2020-01-01T00:00:00Z";
/// A pod with this image never starts.
const MISSING_IMAGE: &str = "missing";

impl Kube {
    /// A cluster with one node. What is written to it is logged in `audit_log`.
    pub(crate) fn with_node(audit_log: Option<&Path>) -> Self {
        let audit_log = audit_log.map_or("", |path| path.to_str().unwrap());
        let variables = [
            ("CLUSTER_CONTROLLERS", CONTROLLERS),
            ("CLUSTER_WITHOUT_ADMISSION", WITHOUT_ADMISSION),
            ("CLUSTER_AUDIT_LOG", audit_log),
        ];
        let kube = Self::start_with(&variables, run_pods);
        let labels = json!({"kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64"});
        kube.api.create("/api/v1/nodes", json!({"metadata": {"name": NODE, "labels": labels}}));
        kube.api.patch(&format!("/api/v1/nodes/{NODE}"), json!({"spec": {"taints": null}}));
        kube
    }
}

/// None once the cluster is gone. A write that is refused is tried again in the next round.
fn run_pods(api: &Api) -> Option<()> {
    let list = |plural: &str| {
        let (_, mut list) = api.json("GET", &format!("/api/v1/{plural}"), "", &Value::Null)?;
        Some(list["items"].as_array_mut().map(std::mem::take).unwrap_or_default())
    };
    // The server ends a pod that has no node at once when it is deleted, so none is ever bound.
    for pod in list("pods?fieldSelector=status.phase=Pending")? {
        if pod["spec"]["containers"][0]["image"] == MISSING_IMAGE {
            continue;
        }
        let status = match pod["spec"]["restartPolicy"].as_str() {
            Some("Always") => {
                let ready = json!({"type": "Ready", "status": "True", "lastTransitionTime": SINCE});
                json!({"phase": "Running", "conditions": [ready]})
            }
            _ => json!({"phase": "Succeeded"}),
        };
        api.json("PATCH", &format!("{}/status", path_of("pods", &pod)), MERGE, &json!({"status": status}))?;
    }
    for claim in list("persistentvolumeclaims")?.iter().filter(|claim| claim["status"]["phase"] == "Pending") {
        let path = path_of("persistentvolumeclaims", claim);
        api.json("PATCH", &format!("{path}/status"), MERGE, &json!({"status": {"phase": "Bound"}}))?;
    }
    Some(())
}

fn path_of(plural: &str, object: &Value) -> String {
    let [namespace, name] = ["namespace", "name"].map(|field| object["metadata"][field].as_str().unwrap());
    format!("/api/v1/namespaces/{namespace}/{plural}/{name}")
}

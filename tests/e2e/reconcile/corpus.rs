//! Public charts, installed by `helm` in one cluster and by foresail in another.

use std::collections::BTreeMap;

use serde_json::Value;

use super::fleet::{Fleet, helm_release};
use crate::rig::kube::Kube;

/// None of them renders anything random.
const CHARTS: [&str; 21] = [
    "alertmanager",
    "argo-events",
    "argo-rollouts",
    "argocd-image-updater",
    "aws-for-fluent-bit",
    "cert-manager",
    "filebeat",
    "fluent-bit",
    "fluentd",
    "ingress-nginx",
    "kube-state-metrics",
    "logstash",
    "nats",
    "onlineboutique",
    "podinfo",
    "prometheus-blackbox-exporter",
    "prometheus-node-exporter",
    "prometheus-snmp-exporter",
    "promtail",
    "redis-ha",
    "traefik",
];

/// What differs between any two clusters, and Flux's own labels.
const INCIDENTAL: [&str; 11] = [
    "uid",
    "resourceVersion",
    "creationTimestamp",
    "managedFields",
    "status",
    "clusterIP",
    "clusterIPs",
    "nodePort",
    "generation",
    "helm.toolkit.fluxcd.io/name",
    "helm.toolkit.fluxcd.io/namespace",
];

fn tidy(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.values_mut().for_each(tidy);
            fields.retain(|key, value| {
                !INCIDENTAL.contains(&key.as_str()) && value.as_object().is_none_or(|map| !map.is_empty())
            });
        }
        Value::Array(items) => items.iter_mut().for_each(tidy),
        _ => {}
    }
}

/// The live objects of every release's manifest, and every CRD.
fn objects(fleet: &Fleet) -> BTreeMap<String, Value> {
    let manifests = CHARTS.map(|chart| fleet.tool(&format!("helm get manifest {chart}")) + "\n");
    fleet.sandbox.write("manifests.yaml", &manifests.concat());
    let lists = ["-f manifests.yaml", "crds"]
        .map(|what| serde_json::from_str::<Value>(&fleet.tool(&format!("kubectl get {what} -o json"))).unwrap());
    let named = |object: &Value| {
        let mut object = object.clone();
        tidy(&mut object);
        (format!("{} {}", object["kind"], object["metadata"]["name"]), object)
    };
    lists.iter().flat_map(|list| list["items"].as_array().unwrap()).map(named).collect()
}

#[test]
fn public_charts_give_the_objects_that_helm_install_gives() {
    let corpus = std::env::var("FORESAIL_CORPUS").expect("FORESAIL_CORPUS should name the corpus");
    let install = |work: &dyn Fn(&Fleet)| {
        let kube = Kube::start();
        let fleet = Fleet::in_cluster(&kube, "corpus");
        let mut copy = fleet.sandbox.command("cp -r -t repo/charts");
        crate::rig::stdout(copy.args(CHARTS.map(|chart| format!("{corpus}/charts/{chart}"))));
        work(&fleet);
        objects(&fleet)
    };
    let theirs = install(&|fleet| {
        CHARTS
            .iter()
            .for_each(|chart| drop(fleet.tool(&format!("helm install {chart} repo/charts/{chart} --no-hooks"))))
    });
    let ours = install(&|fleet| {
        for chart in CHARTS {
            fleet.write(
                &format!("cluster/{chart}.yaml"),
                &helm_release(chart, chart, "install: {disableWait: true, disableHooks: true}"),
            );
        }
        fleet.expect("", &CHARTS.map(|chart| format!("{chart}=installed")).join(" "));
    });
    assert!(theirs.len() > 200, "only {} objects", theirs.len());
    assert_eq!(Vec::from_iter(ours.keys()), Vec::from_iter(theirs.keys()));
    ours.iter().for_each(|(name, object)| assert_eq!(*object, theirs[name], "{name}"));
}

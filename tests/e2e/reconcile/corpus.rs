//! Public charts, installed, upgraded and uninstalled by `helm` in one cluster and by foresail in another, with hooks
//! and waiting on.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use serde_json::Value;

use super::fleet::{Fleet, helm_release};
use crate::rig::Sandbox;
use crate::rig::kube::Kube;

/// `FORESAIL_CHARTS` names others, with spaces between. They must be able to share a cluster and a namespace.
static CHARTS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let named = std::env::var("FORESAIL_CHARTS").unwrap_or_else(|_| USUAL_CHARTS.join(" "));
    Vec::from_iter(named.split_whitespace().map(str::to_owned).collect::<BTreeSet<_>>())
});

const USUAL_CHARTS: [&str; 24] = [
    "alertmanager",
    "argo-cd",
    "argo-events",
    "argo-rollouts",
    "argocd-image-updater",
    "aws-for-fluent-bit",
    "cert-manager",
    "filebeat",
    "fluent-bit",
    "fluentd",
    "harbor",
    "ingress-nginx",
    "kibana",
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
const INCIDENTAL: [&str; 14] = [
    "uid",
    "controller-uid",
    "batch.kubernetes.io/controller-uid",
    "resourceVersion",
    "creationTimestamp",
    "managedFields",
    "status",
    "clusterIP",
    "clusterIPs",
    "nodePort",
    "healthCheckNodePort",
    "generation",
    "helm.toolkit.fluxcd.io/name",
    "helm.toolkit.fluxcd.io/namespace",
];

/// No chart makes these.
const NOT_LISTED: [&str; 7] =
    ["apiservices", "componentstatuses", "controllerrevisions", "events", "ipaddresses", "leases", "replicasets"];

#[derive(Debug, Clone, Copy)]
enum Step {
    Install,
    Upgrade,
    Uninstall,
}

const STEPS: [Step; 3] = [Step::Install, Step::Upgrade, Step::Uninstall];

/// What one step did.
struct Observed {
    objects: BTreeMap<String, Value>,
    /// By chart, each making and each deletion of a hook, in order.
    hooks: BTreeMap<&'static str, Vec<String>>,
}

fn tidy(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.values_mut().for_each(tidy);
            // A checksum may be that of a random password.
            let is_incidental = |key: &str| INCIDENTAL.contains(&key) || key.starts_with("checksum/");
            fields.retain(|key, value| !is_incidental(key) && value.as_object().is_none_or(|map| !map.is_empty()));
        }
        Value::Array(items) => items.iter_mut().for_each(tidy),
        _ => {}
    }
}

/// All that is in the cluster, but for what controllers make and the records of the two programs.
fn objects(fleet: &Fleet) -> BTreeMap<String, Value> {
    // It fails after listing the rest if a chart has an APIService, whose server doesn't run.
    let kinds = fleet.sandbox.command("kubectl api-resources --verbs=list -o name").output().unwrap().stdout;
    let kinds = String::from_utf8(kinds).unwrap();
    let kinds: Vec<&str> =
        kinds.lines().filter(|kind| !NOT_LISTED.contains(&kind.split('.').next().unwrap())).collect();
    let list: Value =
        serde_json::from_str(&fleet.tool(&format!("kubectl get {} -A -o json", kinds.join(",")))).unwrap();
    let mut found = BTreeMap::new();
    for mut object in list["items"].as_array().unwrap().iter().cloned() {
        let metadata = &object["metadata"];
        let name = metadata["name"].as_str().unwrap();
        let is_record = name.starts_with("sh.helm.release.") || name.starts_with("foresail.");
        // Whether such a Job is still there depends on how long the step took.
        let expires = !object["spec"]["ttlSecondsAfterFinished"].is_null();
        if is_record || expires || !metadata["ownerReferences"].is_null() || !metadata["deletionTimestamp"].is_null() {
            continue;
        }
        let key = format!("{} {} {name}", object["kind"], metadata["namespace"]);
        // Passwords and certificates are random, so only their keys are compared.
        if object["kind"] == "Secret" {
            let data = object.get_mut("data").and_then(Value::as_object_mut);
            data.into_iter().flatten().for_each(|(_, value)| *value = Value::Null);
        }
        tidy(&mut object);
        found.insert(key, object);
    }
    found
}

/// What these lines of the audit log say of hooks. `known` has the hooks of earlier steps, and gets the new ones.
fn hooks(log: &str, known: &mut BTreeMap<String, Value>) -> BTreeMap<&'static str, Vec<String>> {
    let mut by_chart: BTreeMap<_, Vec<String>> = BTreeMap::new();
    for line in
        log.lines().filter(|line| line.contains(r#""userAgent":"Helm/"#) || line.contains(r#""userAgent":"foresail/"#))
    {
        let event: Value = serde_json::from_str(line).unwrap();
        let is_dry = event["requestURI"].as_str().unwrap().contains("dryRun");
        if is_dry || event["responseStatus"]["code"].as_u64().unwrap() >= 300 {
            continue;
        }
        let [plural, name] = ["resource", "name"].map(|field| event["objectRef"][field].as_str().unwrap_or_default());
        let hook = format!("{plural}/{name}");
        if !event["requestObject"]["metadata"]["annotations"]["helm.sh/hook"].is_null() {
            known.insert(hook.clone(), event["requestObject"].clone());
        }
        // A Job with a TTL may be gone before either program deletes it.
        let is_certain = |made: &Value| event["verb"] != "delete" || made["spec"]["ttlSecondsAfterFinished"].is_null();
        if known.get(&hook).is_some_and(is_certain) {
            let chart = CHARTS.iter().rfind(|chart| name.contains(*chart)).map_or("any other", String::as_str);
            let deed = if event["verb"] == "delete" { "delete" } else { "make" };
            by_chart.entry(chart).or_default().push(format!("{deed} {hook}"));
        }
    }
    by_chart
}

fn observe(take: impl Fn(&Fleet, Step)) -> [Observed; 3] {
    let corpus = std::env::var("FORESAIL_CORPUS").expect("FORESAIL_CORPUS should name the corpus");
    let logs = Sandbox::new();
    let kube = Kube::with_node(Some(&logs.path("audit")));
    let fleet = Fleet::in_cluster(&kube, "corpus");
    let mut copy = fleet.sandbox.command("cp -r --no-preserve=mode -t repo/charts");
    crate::rig::stdout(copy.args(CHARTS.iter().map(|chart| format!("{corpus}/charts/{chart}"))));
    let before = objects(&fleet);
    let mut known_hooks = BTreeMap::new();
    let mut read = 0;
    STEPS.map(|step| {
        if let Step::Upgrade = step {
            for file in CHARTS.iter().map(|chart| format!("repo/charts/{chart}/Chart.yaml")) {
                let raised =
                    |line: &str| format!("{}\n", if line.starts_with("version:") { "version: 999.0.0" } else { line });
                fleet.sandbox.write(&file, &fleet.sandbox.read(&file).lines().map(raised).collect::<String>());
            }
        }
        take(&fleet, step);
        let mut objects = objects(&fleet);
        objects.retain(|key, _| !before.contains_key(key));
        let log = logs.read("audit");
        let end = log.rfind('\n').unwrap();
        let hooks = hooks(&log[std::mem::replace(&mut read, end)..end], &mut known_hooks);
        Observed { objects, hooks }
    })
}

fn with_helm(fleet: &Fleet, step: Step) {
    let take = |chart: &str| match step {
        Step::Install => fleet.tool(&format!("helm install {chart} repo/charts/{chart} --wait --wait-for-jobs")),
        Step::Upgrade => fleet.tool(&format!("helm upgrade {chart} repo/charts/{chart} --wait --wait-for-jobs")),
        Step::Uninstall => fleet.tool(&format!("helm uninstall {chart} --wait")),
    };
    // Most of helm's time is spent waiting.
    std::thread::scope(|scope| {
        for share in CHARTS.chunks(6) {
            scope.spawn(move || share.iter().for_each(|chart| drop(take(chart))));
        }
    });
}

fn with_foresail(fleet: &Fleet, step: Step) {
    for chart in CHARTS.iter() {
        match step {
            Step::Uninstall => fleet.remove(&format!("cluster/{chart}.yaml")),
            _ => fleet.write(&format!("cluster/{chart}.yaml"), &helm_release(chart, chart, "")),
        }
    }
    let result = match step {
        Step::Install => "installed",
        Step::Upgrade => "upgraded",
        Step::Uninstall => "pruned",
    };
    let expected = CHARTS.iter().map(|chart| format!("{chart}={result}")).collect::<Vec<_>>().join(" ");
    fleet.expect("--prune --prune-limit 100 --allow-data-loss", &expected);
}

#[test]
fn public_charts_leave_the_objects_and_run_the_hooks_that_they_do_under_helm() {
    let ours = observe(with_foresail);
    let theirs = observe(with_helm);
    assert!(theirs[0].objects.len() >= CHARTS.len(), "only {} objects", theirs[0].objects.len());
    let mut differences = Vec::new();
    for ((ours, theirs), step) in ours.iter().zip(&theirs).zip(STEPS) {
        assert!(!theirs.hooks.is_empty() || *CHARTS != USUAL_CHARTS, "no hook ran at {step:?}");
        if ours.hooks != theirs.hooks {
            differences.push(format!("{step:?}, hooks:\n{:?}\n{:?}", ours.hooks, theirs.hooks));
        }
        for name in ours.objects.keys().chain(theirs.objects.keys()).collect::<BTreeSet<_>>() {
            let [ours, theirs] = [ours, theirs].map(|side| side.objects.get(name).unwrap_or(&Value::Null));
            if ours != theirs {
                differences.push(format!("{step:?}, {name}:\n{ours}\n{theirs}"));
            }
        }
    }
    assert!(differences.is_empty(), "foresail's first, then helm's:\n{}", differences.join("\n"));
}

//! The manifests that users copy.

use serde_json::{Value, json};

use super::fleet::{Ended, Fleet, helm_release};
use crate::rig::kube::Kube;

const MANIFESTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../workflows/kubernetes");

#[test]
fn the_cronjobs_own_arguments_work_under_its_own_account() {
    let kube = Kube::start();
    let fleet = Fleet::in_cluster(&kube, "shop");
    let pod_of = |variant: &str| {
        let mut apply = fleet.sandbox.command("kubectl apply --warnings-as-errors -k");
        crate::rig::stdout(apply.arg(format!("{MANIFESTS}/{variant}")));
        let mut pod = fleet.api.get("/apis/batch/v1/namespaces/foresail/cronjobs/foresail")["spec"]["jobTemplate"]["spec"]["template"].take();
        (pod["metadata"], pod["kind"]) = (json!({"name": variant}), json!("Pod"));
        // The namespace enforces `restricted` on it.
        fleet.api.create("/api/v1/namespaces/foresail/pods?dryRun=All", pod)["spec"].take()
    };
    let (sharded, pod) = (pod_of("sharded"), pod_of("base"));
    assert_eq!(
        fleet.api.get("/api/v1/namespaces/foresail")["metadata"]["labels"]["pod-security.kubernetes.io/enforce"],
        "restricted"
    );
    assert_eq!(pod["containers"][0]["securityContext"]["readOnlyRootFilesystem"], true);

    let token =
        fleet.tool(&format!("kubectl -n foresail create token {}", pod["serviceAccountName"].as_str().unwrap()));
    fleet.sandbox.write("account", &kube.kubeconfig.replace("namespace: default", "namespace: foresail"));
    fleet.tool(&format!("kubectl --kubeconfig account config set-credentials admin --token {token}"));
    let git = fleet.sandbox.serve_git();
    fleet.sandbox.write("etc/foresail/git/..data/none", "");
    let run = |pod: &Value, index: &str| {
        let settings = [
            ("$(GIT_URL)", format!("{}/repo", git.url())),
            ("$(GIT_REF)", "main".into()),
            ("$(CLUSTER)", "cluster".into()),
        ];
        let places = [("$(SHARD)", index.to_owned()), ("=/etc", "=etc".into()), ("=/cache", "=cache".into())];
        let argument = |word: &Value| {
            settings
                .iter()
                .chain(&places)
                .fold(word.as_str().unwrap().to_owned(), |word, (name, value)| word.replace(name, value))
        };
        let mut command = fleet.sandbox.command("foresail");
        command.args(pod["containers"][0]["args"].as_array().unwrap().iter().map(argument)).args(["--format", "json"]);
        Ended::from(command.env("KUBECONFIG", "account").output().unwrap())
    };

    fleet.write("charts/other/Chart.yaml", "{apiVersion: v2, name: other, version: 1.0.0}");
    for (name, chart) in [("a", "app"), ("b", "other")] {
        let release = helm_release(name, chart, "")
            .replace("metadata: {", "metadata: {annotations: {foresail/versioning: content}, ");
        fleet.write(&format!("cluster/{name}.yaml"), &release);
    }
    let commit = fleet.sandbox.commit("repo", &[]);
    let first = run(&pod, "").is("a=installed b=installed");
    assert_eq!(first.json["commit"], commit);
    fleet.sandbox.commit("repo", &[("charts/app/values.yaml", "data: {k: pushed}")]);
    let second = run(&pod, "").is("a=upgraded b=unchanged");
    assert_ne!(first.json["releases"][0]["chart"], second.json["releases"][0]["chart"]);
    assert_eq!(
        (&fleet.get("configmaps/a")["data"]["k"], fleet.history("b").as_str()),
        (&json!("pushed"), "1:deployed")
    );

    let shares = ["0", "1", "2", "3"].map(|index| run(&sharded, index).statuses("releases")).concat();
    assert_eq!(shares.matches("=unchanged").count(), 2);
}

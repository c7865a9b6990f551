//! The manifests that users copy.

use serde_json::{Value, json};

use super::fleet::{Ended, Fleet, helm_release};
use crate::rig::kube::Kube;
use crate::rig::server::Server;

const MANIFESTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../workflows/kubernetes");

/// A cluster to install the manifests in, with the releases' namespace `shop` and a server for its repository.
struct Installation {
    fleet: Fleet,
    git: Server,
    kube: Kube,
}

impl Installation {
    fn new() -> Self {
        let kube = Kube::start();
        let fleet = Fleet::in_cluster(&kube, "shop");
        fleet.sandbox.write("etc/foresail/git/..data/none", "");
        Self { git: fleet.sandbox.serve_git(), fleet, kube }
    }

    /// Applies a folder of the manifests, and gives the `spec` of its pod.
    fn apply(&self, variant: &str) -> Value {
        let Self { fleet, kube, .. } = self;
        let mut apply = fleet.sandbox.command("kubectl apply --warnings-as-errors -k");
        crate::rig::stdout(apply.arg(format!("{MANIFESTS}/{variant}")));
        let mut cron_job = fleet.api.get("/apis/batch/v1/namespaces/foresail/cronjobs/foresail");
        let mut pod = cron_job["spec"]["jobTemplate"]["spec"]["template"].take();
        pod["metadata"] = json!({"name": variant});
        pod["kind"] = json!("Pod");
        // The namespace enforces `restricted` on it.
        let spec = fleet.api.create("/api/v1/namespaces/foresail/pods?dryRun=All", pod)["spec"].take();

        let token =
            fleet.tool(&format!("kubectl -n foresail create token {}", spec["serviceAccountName"].as_str().unwrap()));
        fleet.sandbox.write("account", &kube.kubeconfig.replace("namespace: default", "namespace: foresail"));
        fleet.tool(&format!("kubectl --kubeconfig account config set-credentials admin --token {token}"));
        spec
    }

    /// Runs a container's arguments under the pod's account. Its volumes are folders of the sandbox.
    fn run(&self, container: &Value, shard: &str, more: &str) -> Ended {
        let replacements = [
            ("$(GIT_URL)", format!("{}/repo", self.git.url())),
            ("$(GIT_REF)", "main".into()),
            ("$(CLUSTER)", "cluster".into()),
            ("$(SHARD)", shard.to_owned()),
            ("=/etc", "=etc".into()),
            ("=/cache", "=cache".into()),
        ];
        let argument = |word: &Value| {
            replacements.iter().fold(word.as_str().unwrap().to_owned(), |word, (name, value)| word.replace(name, value))
        };
        let mut command = self.fleet.sandbox.command("foresail");
        command.args(container["args"].as_array().unwrap().iter().map(argument)).args(more.split_whitespace());
        Ended::from(command.env("KUBECONFIG", "account").output().unwrap())
    }
}

#[test]
fn the_cronjobs_own_arguments_work_under_its_own_account() {
    let installation = Installation::new();
    let fleet = &installation.fleet;
    let sharded = installation.apply("sharded");
    let pod = installation.apply("base");
    assert_eq!(
        fleet.api.get("/api/v1/namespaces/foresail")["metadata"]["labels"]["pod-security.kubernetes.io/enforce"],
        "restricted"
    );
    assert_eq!(pod["containers"][0]["securityContext"]["readOnlyRootFilesystem"], true);
    let run = |pod: &Value, shard: &str| installation.run(&pod["containers"][0], shard, "--format json");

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

#[test]
fn with_least_privilege_only_the_deployers_write() {
    let installation = Installation::new();
    let fleet = &installation.fleet;
    let pod = installation.apply("least-privilege");
    let run = || installation.run(&pod["containers"][0], "", "--format json --prune");
    for request in [
        "create configmaps -n shop",
        "list secrets -n shop",
        "impersonate serviceaccounts/default -n shop",
        "create clusterrolebindings -A",
    ] {
        let answer = fleet.sandbox.command(&format!("kubectl --kubeconfig account auth can-i {request}")).output();
        assert_eq!(String::from_utf8(answer.unwrap().stdout).unwrap().trim(), "no", "{request}");
    }

    fleet.tool("kubectl create secret generic values --from-literal=values.yaml={}");
    fleet.release("a", "values: {hook: success, web: success}");
    fleet.release("b", "valuesFrom: [{kind: Secret, name: values}]");
    fleet.sandbox.commit("repo", &[]);
    run().is("a=failed b=failed").says("system:serviceaccount:shop:foresail-deployer");
    fleet.tool("kubectl -n shop create serviceaccount foresail-deployer");
    fleet.tool("kubectl -n shop create rolebinding foresail-deployer --clusterrole=admin --serviceaccount=shop:foresail-deployer");
    run().is("a=installed b=installed");
    run().is("a=unchanged b=unchanged");
    fleet.release("a", "values: {data: {k: v}}");
    fleet.remove("cluster/b.yaml");
    fleet.sandbox.commit("repo", &[]);
    run().is("a=upgraded b=pruned");
    assert!(!fleet.has("configmaps/b") && !fleet.get("events")["items"].as_array().unwrap().is_empty());
}

#[test]
fn a_lasting_cache_is_mounted_trimmed_and_used() {
    let installation = Installation::new();
    let fleet = &installation.fleet;
    let pod = installation.apply("cache");
    let [trim, main] = ["initContainers", "containers"].map(|list| &pod[list][0]);
    let volume = pod["volumes"].as_array().unwrap().iter().find(|volume| volume["name"] == "cache").unwrap();
    let claim = volume["persistentVolumeClaim"]["claimName"].as_str().unwrap();
    assert!(!fleet.api.get(&format!("/api/v1/namespaces/foresail/persistentvolumeclaims/{claim}")).is_null());
    assert_eq!(trim["image"], main["image"]);
    assert_eq!(trim["volumeMounts"][0], main["volumeMounts"][0]);

    fleet.release("a", "");
    fleet.sandbox.commit("repo", &[]);
    let downloads = |expected: &str| {
        let trimmed = installation.run(trim, "", "");
        assert_eq!(trimmed.code, Some(0), "{}", trimmed.text);
        installation.run(main, "", "--format json").is(expected);
        let requests = installation.git.take_requests();
        requests.iter().filter(|request| String::from_utf8_lossy(&request.body).contains("want ")).count()
    };
    assert_eq!(downloads("a=installed"), 1);
    assert_eq!(downloads("a=unchanged"), 0);
}

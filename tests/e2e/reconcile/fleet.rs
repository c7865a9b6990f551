//! A repository with one cluster, and a namespace to apply it to.

use std::process::{Child, Command, Output, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use crate::rig::kube::{Api, Kube};
use crate::rig::server::{Request, Response, Server};
use crate::rig::{Sandbox, stdout};

/// `data` makes the ConfigMap of the release's name, and each of `extra` another. `hook` and `web` say how a Job and a
/// Deployment end.
const TEMPLATES: &str = r#"
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }}}
data: {{ merge (dict "release" (print .Release.Revision " " .Release.IsUpgrade)) (.Values.data | default dict) | toJson }}
{{- range .Values.extra }}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ . }}}}
{{- end }}
{{- with .Values.web }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ $.Release.Name }}, labels: {test-outcome: {{ . }}}}
spec:
  replicas: 1
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: web, image: web, resources: {limits: {cpu: 0.5}}}]}
{{- end }}
{{- with .Values.hook }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $.Release.Name }}-migrate
  labels: {test-outcome: {{ . }}}
  annotations: {helm.sh/hook: "pre-install,pre-upgrade"}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: migrate, image: migrate}]}}}
{{- end }}
"#;

pub(super) struct Fleet {
    pub sandbox: Sandbox,
    pub api: Api,
    pub namespace: String,
}

/// A run that has ended.
pub(super) struct Ended {
    pub code: Option<i32>,
    pub json: Value,
    /// Both of its streams.
    pub text: String,
}

impl Fleet {
    pub(super) fn new() -> Self {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        Self::in_cluster(Kube::shared(), &format!("test-{}", COUNT.fetch_add(1, Ordering::Relaxed)))
    }

    pub(super) fn in_cluster(kube: &Kube, namespace: &str) -> Self {
        kube.api.create("/api/v1/namespaces", json!({"metadata": {"name": namespace}}));
        let fleet = Self { sandbox: Sandbox::new(), api: kube.api.clone(), namespace: namespace.to_owned() };
        fleet
            .sandbox
            .write(".kube/config", &kube.kubeconfig.replace("namespace: default", &format!("namespace: {namespace}")));
        fleet.write("charts/app/Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0}");
        fleet.write("charts/app/templates/app.yaml", TEMPLATES);
        fleet.write("cluster/empty.yaml", "");
        fleet
    }

    /// Writes a file of the repository, with its namespace in the place of `NS`.
    pub(super) fn write(&self, file: &str, content: &str) {
        self.sandbox.write(&format!("repo/{file}"), &content.replace("NS", &self.namespace));
    }

    pub(super) fn remove(&self, file: &str) {
        std::fs::remove_file(self.sandbox.path(&format!("repo/{file}"))).unwrap();
    }

    /// A HelmRelease of the chart `app`. `spec` is more of its fields, in flow style.
    pub(super) fn release(&self, name: &str, spec: &str) {
        self.write(&format!("cluster/{name}.yaml"), &helm_release(name, "app", spec));
    }

    pub(super) fn kustomization(&self, name: &str, spec: &str) {
        self.write(&format!("cluster/{name}.yaml"), &kustomization(name, spec));
    }

    /// Makes the namespace `NS-other`.
    pub(super) fn other_namespace(&self) -> String {
        let name = format!("{}-other", self.namespace);
        self.api.create("/api/v1/namespaces", json!({"metadata": {"name": name}}));
        name
    }

    pub(super) fn command(&self, flags: &str) -> Command {
        let mut command =
            self.sandbox.command(&format!("foresail reconcile cluster --repo repo --format json {flags}"));
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub(super) fn run(&self, flags: &str) -> Ended {
        self.command(flags).output().unwrap().into()
    }

    /// Runs, and checks what became of each release: `a=installed b=failed`.
    #[track_caller]
    pub(super) fn expect(&self, flags: &str, expected: &str) -> Ended {
        self.run(flags).is(expected)
    }

    /// A proxy to the API server. `interfere` is given each request and the means to pass it on.
    pub(super) fn proxy(&self, interfere: impl Fn(&Request, &Api) -> Response + Send + Sync + 'static) -> Server {
        let api = self.api.clone();
        Server::start(move |request| interfere(request, &api))
    }

    pub(super) fn spawn_through(&self, proxy: &Server, flags: &str) -> Child {
        let name = format!("proxy-{}", proxy.address.port());
        let context = json!({"cluster": "a", "namespace": self.namespace});
        let clusters = json!([{"name": "a", "cluster": {"server": proxy.url()}}]);
        let config =
            json!({"current-context": "a", "clusters": clusters, "contexts": [{"name": "a", "context": context}]});
        self.sandbox.write(&name, &config.to_string());
        self.command(flags).env("KUBECONFIG", self.sandbox.path(&name)).spawn().unwrap()
    }

    /// As [`Self::expect`], and gives what it wrote apart from its Lease.
    #[track_caller]
    pub(super) fn writes(&self, flags: &str, expected: &str) -> Vec<String> {
        let proxy = self.proxy(|request, api| api.forward(request));
        Ended::of(self.spawn_through(&proxy, flags)).is(expected);
        let writes = proxy.take_requests().into_iter().filter(|request| is_write(request) && !is_lease(request));
        writes.map(|request| format!("{} {}", request.method, request.path.rsplit('/').next().unwrap())).collect()
    }

    /// The API's path of `configmaps/a`, say.
    pub(super) fn path(&self, object: &str) -> String {
        let group = match object.split('/').next().unwrap() {
            "deployments" | "statefulsets" => "apis/apps",
            "jobs" => "apis/batch",
            "leases" => "apis/coordination.k8s.io",
            _ => "api",
        };
        format!("/{group}/v1/namespaces/{}/{object}", self.namespace)
    }

    pub(super) fn get(&self, object: &str) -> Value {
        self.api.get(&self.path(object))
    }

    pub(super) fn has(&self, object: &str) -> bool {
        !self.get(object).is_null()
    }

    /// Whether the claim exists, and is not being deleted.
    pub(super) fn keeps(&self, claim: &str) -> bool {
        let claim = self.get(&format!("persistentvolumeclaims/{claim}"));
        !claim.is_null() && claim["metadata"]["deletionTimestamp"].is_null()
    }

    #[track_caller]
    pub(super) fn uid(&self, object: &str) -> String {
        self.get(object)["metadata"]["uid"].as_str().expect("the object should exist").to_owned()
    }

    /// The statuses of a release's revisions, oldest first.
    pub(super) fn history(&self, release: &str) -> String {
        let list = self.api.get(&format!("{}?labelSelector=owner=helm,name={release}", self.path("secrets")));
        let labels = list["items"].as_array().unwrap().iter().map(|secret| &secret["metadata"]["labels"]);
        let words = labels
            .map(|labels| format!("{}:{}", labels["version"].as_str().unwrap(), labels["status"].as_str().unwrap()));
        words.collect::<Vec<_>>().join(" ")
    }

    /// The output of `helm` or `kubectl`, in the namespace.
    #[track_caller]
    pub(super) fn tool(&self, line: &str) -> String {
        stdout(&mut self.sandbox.command(line))
    }
}

impl Ended {
    pub(super) fn of(child: Child) -> Self {
        child.wait_with_output().unwrap().into()
    }

    pub(super) fn statuses(&self, list: &str) -> String {
        let word = |item: &Value| format!("{}={}", item["name"].as_str().unwrap(), item["status"].as_str().unwrap());
        self.json[list].as_array().into_iter().flatten().map(word).collect::<Vec<_>>().join(" ")
    }

    #[track_caller]
    pub(super) fn is(self, expected: &str) -> Self {
        let has_failed = expected.contains("=failed") || expected.contains("=blocked");
        assert_eq!(
            (self.statuses("releases").as_str(), self.code),
            (expected, Some(has_failed.into())),
            "{}",
            self.text
        );
        self
    }

    #[track_caller]
    pub(super) fn says(&self, part: &str) -> &Self {
        crate::rig::assert_has(&self.text, part);
        self
    }
}

impl From<Output> for Ended {
    fn from(output: Output) -> Self {
        let text = String::from_utf8([&output.stdout[..], &output.stderr].concat()).unwrap();
        Self { code: output.status.code(), json: serde_json::from_slice(&output.stdout).unwrap_or_default(), text }
    }
}

pub(super) const SOURCE: &str = "sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}";

pub(super) fn helm_release(name: &str, chart: &str, spec: &str) -> String {
    let head =
        format!("apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {{name: {name}, namespace: NS}}");
    format!("{head}\nspec: {{interval: 1m, chart: {{spec: {{chart: charts/{chart}, {SOURCE}}}}}, {spec}}}\n")
}

/// A Flux Kustomization of the folder `name`.
pub(super) fn kustomization(name: &str, spec: &str) -> String {
    let head = format!(
        "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {{name: {name}, namespace: NS}}"
    );
    format!("{head}\nspec: {{interval: 1m, prune: true, path: {name}, {SOURCE}, {spec}}}\n")
}

/// `object` with one of kustomize-controller's annotations, such as `prune: disabled`.
pub(super) fn marked(object: &str, mark: &str) -> String {
    object.replacen("metadata: {", &format!("metadata: {{annotations: {{kustomize.toolkit.fluxcd.io/{mark}}}, "), 1)
}

pub(super) fn config_map(name: &str, data: &str) -> String {
    format!("---\n{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}, namespace: NS}}, data: {{{data}}}}}\n")
}

pub(super) fn claim(name: &str) -> String {
    let spec = "{accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}";
    format!(
        "---\n{{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {{name: {name}, namespace: NS}}, spec: {spec}}}\n"
    )
}

pub(super) fn is_write(request: &Request) -> bool {
    request.method != "GET" && !request.query.contains("dryRun")
}

pub(super) fn is_lease(request: &Request) -> bool {
    request.path.contains("/leases")
}

pub(super) const NOTHING: [&str; 0] = [];

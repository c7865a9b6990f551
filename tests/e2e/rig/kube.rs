//! A real Kubernetes control plane with no nodes, and a stand-in for the controllers that would run its workloads.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::server::{Request, Response};

/// On a Job or a Deployment, this label says how it ends: `success` or `failure`.
const OUTCOME: &str = "test-outcome";

pub(crate) struct Kube {
    /// It ends when its input is closed, also if the tests are killed.
    script: Child,
    /// The administrator's kubeconfig, whose context is in `default`.
    pub(crate) kubeconfig: String,
    pub(crate) api: Api,
}

/// The API as the administrator, in plain HTTP through `kubectl proxy`.
#[derive(Clone)]
pub(crate) struct Api(String);

impl Kube {
    /// The cluster of the tests that stay in a namespace of their own.
    pub(crate) fn shared() -> &'static Self {
        static SHARED: LazyLock<Kube> = LazyLock::new(Kube::start);
        &SHARED
    }

    pub(crate) fn start() -> Self {
        Self::start_with(&[], Api::run_workloads)
    }

    /// `variables` are those of `with-cluster`. `control` is called again and again, until it finds the cluster gone.
    pub(super) fn start_with(variables: &[(&str, &str)], control: fn(&Api) -> Option<()>) -> Self {
        let mut script = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/support/with-cluster"))
            .envs(variables.iter().copied())
            .args(["sh", "-c", r#"echo "$KUBECONFIG"; kubectl proxy --port 0 2>/dev/null & cat >/dev/null"#])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(script.stdout.as_mut().unwrap()).lines();
        let mut line = || lines.next().expect("the cluster should start").unwrap();
        let kubeconfig = std::fs::read_to_string(line()).unwrap();
        let api = Api(line().rsplit(' ').next().unwrap().to_owned());
        let controller = api.clone();
        std::thread::spawn(move || {
            while control(&controller).is_some() {
                std::thread::sleep(Duration::from_millis(100));
            }
        });
        Self { script, kubeconfig, api }
    }
}

impl Drop for Kube {
    fn drop(&mut self) {
        drop(self.script.stdin.take());
        _ = self.script.wait();
    }
}

impl Api {
    /// The object or the list at `path`; null if there is none.
    #[track_caller]
    pub(crate) fn get(&self, path: &str) -> Value {
        match self.json("GET", path, "", &Value::Null).unwrap() {
            (404, _) => Value::Null,
            (200, object) => object,
            (status, answer) => panic!("{path}: {status} {answer}"),
        }
    }

    #[track_caller]
    pub(crate) fn create(&self, path: &str, object: Value) -> Value {
        self.write("POST", path, "application/json", &object)
    }

    #[track_caller]
    pub(crate) fn patch(&self, path: &str, patch: Value) {
        self.write("PATCH", path, "application/merge-patch+json", &patch);
    }

    #[track_caller]
    pub(crate) fn delete(&self, path: &str) {
        self.write("DELETE", path, "application/json", &json!({}));
    }

    /// Passes on a request that a test's own server has received.
    pub(crate) fn forward(&self, request: &Request) -> Response {
        let header = |name| request.header(name).unwrap_or_default();
        let target = format!("{}?{}", request.path, request.query);
        let (status, body) =
            self.send(&request.method, &target, [header("accept"), header("content-type")], &request.body).unwrap();
        Response { status, ..Response::ok(body) }.header("content-type", "application/json")
    }

    #[track_caller]
    fn write(&self, method: &str, path: &str, media_type: &str, body: &Value) -> Value {
        let (status, answer) = self.json(method, path, media_type, body).unwrap();
        assert!(status < 300, "{method} {path}: {answer}");
        answer
    }

    pub(super) fn json(&self, method: &str, path: &str, media_type: &str, body: &Value) -> Option<(u16, Value)> {
        let body = if body.is_null() { String::new() } else { body.to_string() };
        let (status, answer) = self.send(method, path, ["application/json", media_type], body.as_bytes())?;
        Some((status, serde_json::from_slice(&answer).unwrap_or_default()))
    }

    fn send(&self, method: &str, target: &str, [accept, media_type]: [&str; 2], body: &[u8]) -> Option<(u16, Vec<u8>)> {
        let mut stream = TcpStream::connect(&self.0).ok()?;
        let mut answer = Vec::new();
        let headers = format!("accept: {accept}\r\ncontent-type: {media_type}\r\ncontent-length: {}", body.len());
        let head = format!("{method} {target} HTTP/1.0\r\nhost: localhost\r\n{headers}\r\n\r\n");
        stream.write_all(&[head.as_bytes(), body].concat()).ok()?;
        stream.read_to_end(&mut answer).ok()?;
        let end = answer.windows(4).position(|window| window == b"\r\n\r\n")?;
        Some((str::from_utf8(&answer[9..12]).ok()?.parse().ok()?, answer.split_off(end + 4)))
    }

    /// None once the cluster is gone.
    fn run_workloads(&self) -> Option<()> {
        for (group, plural) in [("batch", "jobs"), ("apps", "deployments")] {
            let selector = format!("labelSelector={OUTCOME}");
            let (_, list) = self.json("GET", &format!("/apis/{group}/v1/{plural}?{selector}"), "", &Value::Null)?;
            for object in list["items"].as_array().into_iter().flatten() {
                let Some(status) = next_status(plural, object) else { continue };
                let [namespace, name] = ["namespace", "name"].map(|field| object["metadata"][field].as_str().unwrap());
                let path = format!("/apis/{group}/v1/namespaces/{namespace}/{plural}/{name}");
                let merge = "application/merge-patch+json";
                let uid = &object["metadata"]["uid"];
                self.json(
                    "PATCH",
                    &format!("{path}/status"),
                    merge,
                    &json!({"metadata": {"uid": uid}, "status": status}),
                )?;
            }
        }
        Some(())
    }
}

fn next_status(plural: &str, object: &Value) -> Option<Value> {
    let metadata = &object["metadata"];
    let time = "2030-01-01T00:00:00Z";
    let conditions =
        |names: [&str; 2], reason| names.map(|name| json!({"type": name, "status": "True", "reason": reason}));
    match (plural, metadata["labels"][OUTCOME] == "success") {
        ("jobs", _) if !object["status"]["conditions"].is_null() => None,
        ("jobs", true) => {
            let conditions = conditions(["SuccessCriteriaMet", "Complete"], "Done");
            Some(json!({"startTime": time, "completionTime": time, "succeeded": 1, "conditions": conditions}))
        }
        ("jobs", false) => Some(
            json!({"startTime": time, "failed": 1, "conditions": conditions(["FailureTarget", "Failed"], "BackoffLimitExceeded")}),
        ),
        (_, true) if object["status"]["observedGeneration"] != metadata["generation"] => {
            let count = &object["spec"]["replicas"];
            Some(json!({
                "observedGeneration": metadata["generation"],
                "replicas": count, "updatedReplicas": count, "readyReplicas": count, "availableReplicas": count,
                "conditions": conditions(["Available", "Progressing"], "NewReplicaSetAvailable"),
            }))
        }
        _ => None,
    }
}

#[track_caller]
pub(crate) fn eventually(what: &str, is_so: impl Fn() -> bool) {
    let started = Instant::now();
    while !is_so() {
        assert!(started.elapsed() < Duration::from_secs(60), "still waiting for {what}");
        std::thread::sleep(Duration::from_millis(25));
    }
}

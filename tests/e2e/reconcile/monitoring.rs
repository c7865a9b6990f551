//! Notifications and metrics, with a real Pushgateway and `promtool`.

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicU16, Ordering};

use serde_json::{Value, json};

use super::fleet::Fleet;
use crate::rig::kube::eventually;
use crate::rig::server::{Response, Server};
use crate::rig::{Sandbox, assert_has};

const ALERTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../workflows/prometheus/alerts.yaml");

struct Pushgateway {
    process: Child,
    url: String,
}

impl Pushgateway {
    fn start(sandbox: &Sandbox) -> Self {
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let mut command = sandbox.command("prometheus-pushgateway --persistence.file=");
        let process = command.arg(format!("--web.listen-address={address}")).stderr(Stdio::null()).spawn().unwrap();
        let gateway = Self { process, url: format!("http://{address}") };
        eventually("the Pushgateway", || TcpStream::connect(address).is_ok());
        gateway
    }

    /// foresail's metrics.
    fn scrape(&self, sandbox: &Sandbox) -> String {
        let all = sandbox.run(&format!("curl -fsS {}/metrics", self.url));
        all.lines().filter(|line| line.contains("foresail_")).map(|line| format!("{line}\n")).collect()
    }
}

impl Drop for Pushgateway {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

fn bodies(server: &Server) -> Vec<Value> {
    server.take_requests().iter().map(|request| serde_json::from_slice(&request.body).unwrap()).collect()
}

/// The events of each request since the last look, as `failed a, blocked b`.
fn told(server: &Server) -> Vec<String> {
    let word = |event: &Value| {
        format!("{} {}", event["event"].as_str().unwrap(), event["name"].as_str().or(event["kind"].as_str()).unwrap())
    };
    let line = |body: &Value| body["events"].as_array().unwrap().iter().map(word).collect::<Vec<_>>().join(", ");
    bodies(server).iter().map(line).collect()
}

#[test]
fn each_failure_and_recovery_arrives_once() {
    let fleet = Fleet::new();
    let status = Arc::new(AtomicU16::new(200));
    let answer = status.clone();
    let webhook = Server::start(move |_| Response::status(answer.load(Ordering::SeqCst)));
    let flags = format!("--notify {}/hook/t0ken", webhook.url());
    fleet.release("a", "");
    fleet.release("b", "dependsOn: [{name: a}]");
    fleet.expect(&flags, "a=installed b=installed");
    fleet.release("a", "values: {hook: failure}");
    fleet.release("b", "dependsOn: [{name: a}], values: {data: {k: v}}");
    fleet.run(&format!("{flags} --dry-run"));
    assert_eq!(told(&webhook), [""; 0]);

    status.store(503, Ordering::SeqCst);
    let lost = fleet.expect(&flags, "a=failed b=blocked");
    assert!(!lost.says("its server answered 503").text.contains("t0ken"));
    webhook.take_requests();
    status.store(200, Ordering::SeqCst);
    for flags in [&flags, "", &flags] {
        fleet.expect(flags, "a=failed b=blocked");
    }
    assert_eq!(told(&webhook), ["failed a, blocked b"]);

    fleet.write("foresail.yaml", "nonsense: [");
    for _ in 0..2 {
        assert_ne!(fleet.run(&flags).code, Some(0));
    }
    assert_eq!(told(&webhook), ["failed Run"]);

    fleet.remove("foresail.yaml");
    fleet.release("a", "values: {hook: success}");
    fleet.expect(&flags, "a=upgraded b=upgraded");
    fleet.expect(&flags, "a=unchanged b=unchanged");
    assert_eq!(told(&webhook), ["recovered Run, recovered a, recovered b"]);
}

#[test]
fn no_secret_is_sent_and_no_receiver_fails_a_run() {
    let fleet = Fleet::new();
    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let redirecting = Server::start(|request| match request.path.as_str() {
        "/elsewhere" => Response::ok(""),
        _ => Response::status(302).header("location", "/elsewhere"),
    });
    let refusing = Server::start(|_| Response::status(500));
    fleet.release("a", "");
    fleet.expect("", "a=installed");
    for url in [
        format!("http://me:t0ken@{closed}/t0ken"),
        "t0ken".into(),
        redirecting.url() + "/t0ken",
        refusing.url() + "/t0ken",
    ] {
        let ended = fleet.expect(&format!("--notify {url} --metrics-push {url}"), "a=unchanged");
        assert!(!ended.says("nothing was sent for `--metrics-push`").text.contains("t0ken"), "{}", ended.text);
    }

    let receiver = Server::start(|_| Response::ok(""));
    let secret = json!({"metadata": {"name": "values"}, "stringData": {"values.yaml": "extra: [hunter2_Hunter]"}});
    fleet.api.create(&fleet.path("secrets"), secret);
    fleet.release("a", "valuesFrom: [{kind: Secret, name: values}]");
    let mut command = fleet.command("--notify-format slack");
    command.env("FORESAIL_NOTIFY", receiver.url() + "\n").env("FORESAIL_METRICS_PUSH", receiver.url());
    super::fleet::Ended::from(command.output().unwrap()).is("a=failed");
    let sent: Vec<String> =
        receiver.take_requests().into_iter().map(|request| String::from_utf8(request.body).unwrap()).collect();
    let message: Value = serde_json::from_str(&sent[0]).unwrap();
    assert_has(message["text"].as_str().unwrap(), &format!("failed: HelmRelease {}/a: ", fleet.namespace));
    assert_has(&sent[0], "***");
    assert!(message["events"].is_null() && sent.len() == 2 && !sent.concat().contains("hunter2"), "{sent:?}");
}

#[test]
fn the_pushed_metrics_fire_the_shipped_alerts() {
    let fleet = Fleet::new();
    let sandbox = &fleet.sandbox;
    let gateway = Pushgateway::start(sandbox);
    let flags = format!("--prune --metrics-push {}", gateway.url);
    fleet.release("a", "");
    fleet.release("b", "");
    fleet.expect(&flags, "a=installed b=installed");
    let healthy = gateway.scrape(sandbox);
    fleet.release("b", "values: {hook: failure}");
    fleet.expect(&flags, "a=unchanged b=failed");
    let failing = gateway.scrape(sandbox);
    let last_success = |metrics: &str| {
        metrics.lines().find(|line| line.starts_with("foresail_last_success")).map(str::to_owned).unwrap()
    };
    assert_eq!(last_success(&failing), last_success(&healthy));
    sandbox.write("metrics", &failing);
    crate::rig::stdout(
        sandbox.command("promtool check metrics").stdin(std::fs::File::open(sandbox.path("metrics")).unwrap()),
    );

    // promtool's clock starts at 0, so that is when these runs are taken to have ended.
    let series = |metrics: &str| -> Vec<Value> {
        let samples = metrics.lines().filter(|line| !line.starts_with('#')).map(|line| line.rsplit_once(' ').unwrap());
        let held = |(name, value): (&str, &str)| json!({"series": name, "values": format!("{}+0x120", if name.contains("_timestamp_") { "0" } else { value })});
        samples.map(held).collect()
    };
    let firing = |time: &str, alerts: &[&str]| {
        let sample = |labels: &&str| json!({"labels": labels, "value": 1});
        let query = r#"count by (alertname, name) (ALERTS{alertstate="firing"})"#;
        json!({"expr": query, "eval_time": time, "exp_samples": alerts.iter().map(sample).collect::<Vec<_>>()})
    };
    let stale = r#"{alertname="ForesailHasNotSucceededLately"}"#;
    let never = failing.replace(&format!("{}\n", last_success(&failing)), "");
    let cases = [
        (&*healthy, [firing("70m", &[]), firing("80m", &[stale])]),
        (&*failing, [firing("10m", &[]), firing("20m", &[r#"{alertname="ForesailReleaseIsFailing",name="b"}"#])]),
        (&*never, [firing("10m", &[]), firing("20m", &[stale, r#"{alertname="ForesailReleaseIsFailing",name="b"}"#])]),
        ("", [firing("10m", &[]), firing("20m", &[stale])]),
    ];
    let tests = cases.map(
        |(metrics, checks)| json!({"interval": "1m", "input_series": series(metrics), "promql_expr_test": checks}),
    );
    sandbox.write("tests.yaml", &json!({"rule_files": [ALERTS], "tests": tests}).to_string());
    sandbox.run("promtool test rules tests.yaml");

    fleet.remove("cluster/b.yaml");
    fleet.expect(&flags, "a=unchanged b=pruned");
    fleet.expect(&flags, "a=unchanged");
    assert!(!gateway.scrape(sandbox).contains(r#"name="b""#));
}

//! Where Helm or Flux does something particular in applying an object, and foresail must do the same.

use std::sync::atomic::{AtomicBool, Ordering};

use base64::Engine as _;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use serde_json::{Value, json};

use super::fleet::{Ended, Fleet, NOTHING, helm_release, marked};
use crate::rig::kube::{Kube, eventually};
use crate::rig::server::Response;

fn chart(fleet: &Fleet, template: &str) {
    fleet.write("charts/own/Chart.yaml", "{apiVersion: v2, name: own, version: 1.0.0}");
    fleet.write("charts/own/templates/all.yaml", template);
}

fn job(name: &str, metadata: &str, spec: &str) -> String {
    let pod = "{spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}";
    format!(
        "---\n{{apiVersion: batch/v1, kind: Job, metadata: {{name: {name}, namespace: NS, {metadata}}}, \
         spec: {{template: {pod}, {spec}}}}}\n"
    )
}

fn deployment(container: &str, spec: &str) -> String {
    let pod = format!("{{metadata: {{labels: {{a: b}}}}, spec: {{containers: [{{name: a, {container}}}]}}}}");
    format!(
        "---\n{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: web, namespace: NS}}, \
         spec: {{selector: {{matchLabels: {{a: b}}}}, template: {pod}, {spec}}}}}\n"
    )
}

#[track_caller]
fn applies(fleet: &Fleet, code: i32) -> Ended {
    let ended = fleet.run("--all");
    assert_eq!(ended.code, Some(code), "{}", ended.text);
    ended
}

/// The delete policies of the first hook in the first record of `a`.
fn stored_policies(fleet: &Fleet) -> Value {
    let secret = fleet.get("secrets/sh.helm.release.v1.a.v1");
    let packed = STANDARD.decode(STANDARD.decode(secret["data"]["release"].as_str().unwrap()).unwrap()).unwrap();
    std::fs::write(fleet.sandbox.path("record.gz"), packed).unwrap();
    serde_json::from_str::<Value>(&fleet.tool("gzip -dc record.gz")).unwrap()["hooks"][0]["delete_policies"].take()
}

#[test]
fn a_hook_with_no_delete_policy_runs_each_time() {
    let fleet = Fleet::new();
    fleet.release("a", "values: {hook: success}");
    fleet.expect("", "a=installed");
    assert_eq!(stored_policies(&fleet), json!([]));
    let first = fleet.uid("jobs/a-migrate");
    fleet.release("a", "values: {hook: success, data: {k: v}}");
    fleet.expect("", "a=upgraded");
    assert_ne!(fleet.uid("jobs/a-migrate"), first);
}

#[test]
fn a_hook_that_is_stored_with_the_policy_null_runs_again() {
    let fleet = Fleet::new();
    let annotations = "{helm.sh/hook: 'pre-install,pre-delete', helm.sh/hook-delete-policy: 'null'}";
    chart(&fleet, &job("a", &format!("labels: {{test-outcome: success}}, annotations: {annotations}"), ""));
    fleet.write("cluster/a.yaml", &helm_release("a", "own", ""));
    fleet.expect("", "a=installed");
    assert_eq!(stored_policies(&fleet), json!(["null"]));
    let installed = fleet.uid("jobs/a");
    fleet.remove("cluster/a.yaml");
    fleet.expect("--prune", "a=pruned");
    assert_ne!(fleet.uid("jobs/a"), installed);
}

#[test]
fn waiting_passes_over_an_expired_job_and_a_paused_deployment() {
    let kube = Kube::with_node(None);
    let fleet = Fleet::in_cluster(&kube, "shop");
    let expiring = |name, metadata| job(name, metadata, "ttlSecondsAfterFinished: 0");
    let hook = expiring("hook", "annotations: {helm.sh/hook: pre-install}");
    chart(&fleet, &[hook, expiring("own", ""), deployment("image: missing", "paused: {{ .Values.paused }}")].concat());
    fleet.write("cluster/a.yaml", &helm_release("a", "own", "timeout: 30s, values: {paused: true}"));
    fleet.kustomization("jobs", "wait: true");
    fleet.write("jobs/all.yaml", &expiring("plain", ""));
    // Each look at a Job is held up until that has expired, as under load it might be.
    let proxy = fleet.proxy(|request, api| {
        if request.method == "GET" && request.path.contains("/jobs/") {
            eventually("the Job to expire", || api.get(&request.path).is_null());
        }
        api.forward(request)
    });
    Ended::of(fleet.spawn_through(&proxy, "--all")).is("a=installed");

    fleet.write("cluster/a.yaml", &helm_release("a", "own", "timeout: 1s, values: {paused: false}"));
    fleet.expect("", "a=failed").says("timed out");
}

#[test]
fn a_kustomization_waits_for_its_interval_less_thirty_seconds() {
    let fleet = Fleet::new();
    fleet.kustomization("web", "wait: true");
    fleet.write("web/all.yaml", &deployment("image: a", ""));
    applies(&fleet, 1).says("timed out after 30s");
}

#[test]
fn an_unknown_field_is_dropped_under_a_kustomization_and_refused_under_helm() {
    let fleet = Fleet::new();
    let misspelt = deployment("image: a, comand: [b], resources: {limits: {example.com/c: 1}}", "replica: 2");
    fleet.write("cluster/web.yaml", &misspelt);
    assert_eq!(fleet.run("--all --dry-run").code, Some(0));
    applies(&fleet, 0);
    let container = &fleet.get("deployments/web")["spec"]["template"]["spec"]["containers"][0];
    assert_eq!(container["resources"]["limits"], json!({"example.com/c": "1"}));
    assert_eq!(fleet.writes("--all", ""), NOTHING);

    fleet.write("cluster/web.yaml", &deployment("image: a", "replicas: many"));
    applies(&fleet, 1).says("replicas");

    let other = Fleet::new();
    chart(&other, &misspelt);
    other.write("cluster/a.yaml", &helm_release("a", "own", ""));
    other.expect("", "a=failed").says("field not declared in schema");
}

#[test]
fn a_placeholder_for_a_ca_bundle_is_left_out() {
    let fleet = Fleet::new();
    // Nothing is served at this address, and with one version nothing asks.
    let webhook = "{conversionReviewVersions: [v1], clientConfig: {caBundle: Cg==, url: 'https://127.0.0.1:1'}}";
    let definition = format!(
        "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {{name: things.NS.example}}\n\
         spec:\n  group: NS.example\n  scope: Namespaced\n  names: {{kind: Thing, plural: things}}\n  \
         conversion: {{strategy: Webhook, webhook: {webhook}}}\n  \
         versions: [{{name: v1, served: true, storage: true, schema: {{openAPIV3Schema: {{type: object}}}}}}]\n"
    );
    fleet.write("cluster/crd.yaml", &definition);
    applies(&fleet, 0);
    let path = format!("/apis/apiextensions.k8s.io/v1/customresourcedefinitions/things.{}.example", fleet.namespace);
    let config = &fleet.api.get(&path)["spec"]["conversion"]["webhook"]["clientConfig"];
    assert_eq!(*config, json!({"url": "https://127.0.0.1:1"}));
    assert_eq!(fleet.writes("--all", ""), NOTHING);
}

#[test]
fn force_recreates_what_cannot_be_updated_and_not_what_cannot_be_made() {
    let fleet = Fleet::new();
    let path = format!("/apis/scheduling.k8s.io/v1/priorityclasses/{}", fleet.namespace);
    let write = |fields: &str| {
        let class =
            format!("{{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {{name: NS}}, {fields}}}");
        fleet.write("cluster/class.yaml", &marked(&class, "force: enabled"));
    };
    write("value: 1");
    applies(&fleet, 0);
    write("value: 2");
    applies(&fleet, 0);
    let recreated = fleet.api.get(&path);
    assert_eq!(recreated["value"], 2);

    write("value: 3, preemptionPolicy: Sometimes");
    applies(&fleet, 1).says("preemptionPolicy");
    assert_eq!(fleet.api.get(&path), recreated);
}

#[test]
fn force_recreates_a_service_with_the_port_that_it_holds() {
    let fleet = Fleet::new();
    let write = |class: &str, port: &Value| {
        let spec =
            format!("{{type: LoadBalancer, loadBalancerClass: {class}, ports: [{{port: 80, nodePort: {port}}}]}}");
        let service =
            format!("{{apiVersion: v1, kind: Service, metadata: {{name: web, namespace: NS}}, spec: {spec}}}");
        fleet.write("cluster/web.yaml", &marked(&service, "force: enabled"));
    };
    write("a", &json!(0));
    applies(&fleet, 0);
    write("b", &fleet.get("services/web")["spec"]["ports"][0]["nodePort"]);
    applies(&fleet, 0);
    assert_eq!(fleet.get("services/web")["spec"]["loadBalancerClass"], "b");
}

#[test]
fn a_list_whose_next_page_has_expired_starts_over() {
    let fleet = Fleet::new();
    fleet.release("a", "");
    fleet.expect("", "a=installed");
    let has_expired = AtomicBool::new(false);
    let proxy = fleet.proxy(move |request, api| {
        let is_list = request.method == "GET" && request.path.ends_with("/secrets");
        if request.query.contains("continue=stale") {
            has_expired.store(true, Ordering::SeqCst);
            Response { status: 410, ..Response::ok(json!({"reason": "Expired", "code": 410}).to_string()) }
        } else if is_list && !has_expired.load(Ordering::SeqCst) {
            Response::ok(json!({"metadata": {"continue": "stale"}, "items": []}).to_string())
        } else {
            api.forward(request)
        }
    });
    Ended::of(fleet.spawn_through(&proxy, "")).is("a=unchanged");
    assert!(proxy.take_requests().iter().any(|request| request.query.contains("continue=stale")));
}

#[test]
fn an_expired_oidc_token_is_not_sent() {
    let fleet = Fleet::new();
    let proxy = fleet.proxy(|request, api| api.forward(request));
    let run = |expiry: u64| {
        let claims = URL_SAFE_NO_PAD.encode(json!({"exp": expiry}).to_string());
        let user = json!({"auth-provider": {"name": "oidc", "config": {"id-token": format!("e30.{claims}.e30")}}});
        let config = json!({
            "current-context": "a",
            "clusters": [{"name": "a", "cluster": {"server": proxy.url()}}],
            "users": [{"name": "a", "user": user}],
            "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a", "namespace": fleet.namespace}}],
        });
        fleet.sandbox.write(".kube/config", &config.to_string());
        fleet.run("--dry-run")
    };
    // It would be refreshed, had the kubeconfig said where.
    run(1).says("idp-issuer-url");
    assert!(proxy.take_requests().is_empty());
    assert_eq!(run(4_000_000_000).code, Some(0));
    assert!(proxy.take_requests().iter().all(|request| request.header("authorization").is_some()));
}

//! Fields and gates that bear on how a release is applied, or on whether it may be.

use serde_json::json;

use super::fleet::{Ended, Fleet, config_map};
use crate::rig::server::{Response, Server};
use crate::rig::stdout;

const EXPRESSIONS: &str = r#"healthCheckExprs: [{apiVersion: v1, kind: ConfigMap, failed: "data.state == 'broken'", current: "data.state == 'fine'"}]"#;

#[test]
fn health_is_judged_by_the_owners_expressions() {
    let fleet = Fleet::new();
    for (name, state) in [("a", "fine"), ("b", "broken"), ("c", "slow")] {
        fleet.release(name, &format!("timeout: 300ms, values: {{data: {{state: {state}}}}}, {EXPRESSIONS}"));
    }
    fleet.release("d", "healthCheckExprs: [{apiVersion: v1, kind: ConfigMap, current: 'a =='}]");
    fleet.kustomization("apps", &format!("wait: true, {EXPRESSIONS}"));
    fleet.write("apps/all.yaml", &config_map("plain", "state: broken"));
    let ended = fleet.expect("--all", "a=installed b=failed c=failed d=failed");
    ended.says("/b failed: the expression `failed` holds").says("/plain failed: the expression `failed` holds");
    ended.says("the expression `current` doesn't hold").says("that is not CEL");
    assert!(!fleet.has("configmaps/d"));
}

#[test]
fn a_dependency_must_meet_its_expression() {
    let fleet = Fleet::new();
    let is_ready =
        "dep.status.conditions.all(c, c.status == 'True') && dep.metadata.generation == dep.status.observedGeneration";
    let spec = format!(
        r#"values: {{v: 2}}, dependsOn: [{{name: a, readyExpr: "dep.spec.values.v == self.spec.values.v && {is_ready}"}}]"#
    );
    fleet.release("a", "values: {v: 1}");
    fleet.release("b", &spec);
    fleet.expect("", "a=installed b=blocked").says("its `readyExpr` doesn't hold");
    fleet.release("a", "values: {v: 2}");
    fleet.expect("", "a=upgraded b=installed");
}

#[test]
fn preserved_values_are_what_helm_would_reuse() {
    let fleet = Fleet::new();
    fleet.write("charts/app/values.yaml", "data: {default: old}");
    fleet.release("a", "values: {data: {first: a, both: a}}");
    fleet.expect("", "a=installed");
    fleet.tool("helm install b repo/charts/app --set data.first=a,data.both=a");
    fleet.write("charts/app/values.yaml", "data: {default: new}");
    for value in ["b", "c"] {
        fleet.release(
            "a",
            &format!("upgrade: {{preserveValues: true}}, values: {{data: {{both: {value}, {value}: set}}}}"),
        );
        fleet.expect("", "a=upgraded");
        fleet.tool(&format!("helm upgrade b repo/charts/app --reuse-values --set data.both={value},data.{value}=set"));
        assert_eq!(fleet.get("configmaps/a")["data"], fleet.get("configmaps/b")["data"]);
        assert_eq!(fleet.tool("helm get values a"), fleet.tool("helm get values b"));
    }
    assert_eq!(fleet.get("configmaps/a")["data"]["first"], "a");
    fleet.expect("", "a=unchanged");
}

#[test]
fn a_gate_has_failures_tried_again_and_not_remediated() {
    let fleet = Fleet::new();
    let manager = "{name: manager, args: [--feature-gates=DefaultToRetryOnFailure=true]}";
    let head = "apiVersion: apps/v1, kind: Deployment, metadata: {name: helm-controller, namespace: flux-system}";
    fleet.write("cluster/flux.yaml", &format!("{{{head}, spec: {{template: {{spec: {{containers: [{manager}]}}}}}}}}"));
    fleet.release("a", "values: {hook: failure}, install: {remediation: {remediateLastFailure: true}}");
    fleet.expect("", "a=failed");
    assert!(!fleet.expect("", "a=failed").text.contains("used up"));
    assert_eq!(fleet.history("a"), "1:failed 2:failed");
}

fn git_source(spec: &str) -> String {
    let head = "apiVersion: source.toolkit.fluxcd.io/v1, kind: GitRepository, metadata: {name: team, namespace: NS}";
    let release =
        super::fleet::helm_release("a", "app", "").replace("name: flux-system, namespace: flux-system", "name: team");
    format!("{{{head}, spec: {{interval: 1m, ref: {{branch: main}}, {spec}}}}}\n---\n{release}")
}

#[test]
fn what_cannot_be_verified_is_never_applied() {
    let fleet = Fleet::new();
    let sandbox = &fleet.sandbox;
    let server = sandbox.serve_git();
    stdout(sandbox.command("ssh-keygen -q -t ed25519 -f key -N").arg(""));
    let sign = |name: &str| {
        fleet.tool(&format!(
            "git -C {name} -c gpg.format=ssh commit -q --allow-empty -m Signed -S{}",
            sandbox.path("key").display()
        ))
    };
    fleet.tool("cp -r repo team");
    sandbox.commit("team", &[]);
    fleet.write(
        "cluster/a.yaml",
        &git_source(&format!("url: '{}/team', verify: {{secretRef: {{name: keys}}}}", server.url())),
    );
    fleet.expect("", "a=failed").says("/keys is neither in git nor in the cluster");
    fleet.tool("kubectl create secret generic keys --from-file=a.sshpub=key.pub");
    fleet.expect("", "a=failed").says("is not signed");
    sign("team");
    fleet.expect("", "a=installed");

    // The repository itself, whose commit could bring its own keys.
    let url = format!("{}/repo", server.url());
    fleet.write("cluster/a.yaml", &git_source(&format!("url: '{url}', verify: {{secretRef: {{name: keys}}}}")));
    sandbox.commit("repo", &[]);
    sandbox.write("trusted/a.sshpub", &sandbox.read("key.pub"));
    let run = |flags: &str| {
        Ended::from(
            sandbox
                .command(&format!(
                    "foresail reconcile cluster --format json --take-ownership --ref main --url {url} {flags}"
                ))
                .output()
                .unwrap(),
        )
    };
    run("").is("a=failed").says("--trusted-keys");
    assert_ne!(run("--trusted-keys trusted").says("is not signed").code, Some(0));
    sign("repo");
    run("--trusted-keys trusted").is("a=unchanged");
}

#[test]
fn a_source_is_fetched_through_its_proxy_or_not_at_all() {
    let fleet = Fleet::new();
    fleet.tool("cp -r repo team");
    fleet.sandbox.commit("team", &[]);
    let direct = Server::start(|_| Response::status(403));
    let root = fleet.sandbox.path("");
    let origin = direct.url();
    let proxy = Server::start(move |request| {
        let mut request = request.clone();
        request.path = request.path.replace(&origin, "");
        crate::rig::git::backend(&root, &request, None)
    });
    fleet.write(
        "cluster/a.yaml",
        &git_source(&format!("url: '{}/team', proxySecretRef: {{name: proxy}}", direct.url())),
    );
    fleet.expect("", "a=failed").says("/proxy is neither in git nor in the cluster");
    fleet
        .api
        .create(&fleet.path("secrets"), json!({"metadata": {"name": "proxy"}, "stringData": {"address": proxy.url()}}));
    fleet.expect("", "a=installed");
    assert_eq!(direct.take_paths(), [""; 0]);
}

//! A dry run says what a real one would do.

use serde_json::{Value, json};

use super::fleet::{Fleet, config_map};

#[test]
fn what_helm_set_is_shown_to_go_but_is_not_shown() {
    for helm in ["helm", "helm3"] {
        let fleet = Fleet::new();
        fleet.tool(&format!("{helm} install a repo/charts/app --set data.old=hunter2,data.k=hunter3,web=success"));
        fleet.release("a", "values: {data: {k: open}, web: success}");
        let ended = fleet.expect("--dry-run", "a=upgraded");
        assert!(!ended.text.contains("hunter"), "{}", ended.text);
        let resources = ended.json["diff"]["changes"][0]["resources"].as_array().unwrap();
        let fields = resources.iter().flat_map(|resource| resource["fields"].as_array().unwrap());
        let paths = fields.map(|field| field["path"].as_str().unwrap()).filter(|path| !path.starts_with("metadata"));
        assert_eq!(Vec::from_iter(paths), ["data.k", "data.old", "data.release"], "{helm}");
    }
}

#[test]
fn a_forced_change_passes() {
    let fleet = Fleet::new();
    let write = |data| fleet.write("apps/a.yaml", &config_map("a", data).replace(" data:", " immutable: true, data:"));
    fleet.kustomization("apps", "");
    write("k: one");
    fleet.expect("--all", "");
    write("k: two");
    assert_eq!(fleet.run("--all --dry-run").says("immutable").code, Some(1));
    fleet.kustomization("apps", "force: true");
    fleet.expect("--all --dry-run", "").says("data.k");
}

#[test]
fn a_new_object_may_lack_another_but_must_not_be_forbidden() {
    let fleet = Fleet::new();
    let pod = "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {priorityClassName: later, containers: [{name: a, image: a}]}}";
    fleet.write("charts/app/templates/pod.yaml", pod);
    fleet.release("a", "");
    fleet.expect("--dry-run", "a=installed");
    fleet.tool("kubectl create role reader --verb=get,list --resource=secrets,configmaps,pods");
    fleet.tool(&format!("kubectl create rolebinding reader --role=reader --serviceaccount={}:reader", fleet.namespace));
    fleet.expect("--dry-run --default-service-account reader", "a=failed").says("forbidden");
}

#[test]
fn drift_and_risks_are_shown_as_by_diff() {
    let fleet = Fleet::new();
    fleet.release("a", "values: {data: {k: v}}");
    fleet.release("b", "values: {web: success}");
    fleet.expect("", "a=installed b=installed");
    fleet.api.patch(&fleet.path("configmaps/a"), json!({"data": {"k": "edited"}}));
    let template = fleet.sandbox.read("repo/charts/app/templates/app.yaml");
    fleet.write("charts/other/Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0}");
    let privileged = template.replace("image: web,", "image: web, securityContext: {privileged: true},");
    fleet.write("charts/other/templates/app.yaml", &privileged);
    fleet.write("cluster/b.yaml", &super::fleet::helm_release("b", "other", "values: {web: success}"));
    let ended = fleet.expect("--dry-run", "a=drifted b=upgraded");
    let diff = &ended.json["diff"];
    let field = &diff["changes"][0]["resources"][0]["fields"][0];
    assert_eq!([&field["path"], &field["old"], &field["new"]], ["data.k", "edited", "v"]);
    assert_eq!([&diff["verdict"], &diff["changes"][1]["risks"][0]["code"]], ["risky", "privilege"]);
}

#[test]
fn every_line_of_a_json_log_says_that_it_is_a_dry_run() {
    let ended = Fleet::new().run("--dry-run --log-format json --only nope");
    let lines: Vec<Value> =
        ended.says("matches nothing").text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(lines.iter().all(|line| line["dryRun"] == true), "{lines:?}");
}

#[test]
fn verbose_says_why_a_release_is_applied_kept_or_pruned() {
    let fleet = Fleet::new();
    ["a", "b", "c"].iter().for_each(|name| fleet.release(name, ""));
    fleet.expect("-v", "a=installed b=installed c=installed").says("/a: it is not installed");
    fleet.release("a", "values: {extra: [new]}");
    fleet.remove("cluster/c.yaml");
    let ended = fleet.expect("-v --prune --log-format json", "a=upgraded b=unchanged c=pruned");
    ended.says("/a: its inputs differ").says("/b: it is deployed from these inputs");
    ended.says(r#""level":"debug""#).says("/c is pruned: it is gone from git");
}

//! Authority comes from git or from the ledger, and never from a record alone.

use serde_json::{Value, json};

use super::fleet::{Ended, Fleet, NOTHING, config_map, helm_release};
use super::records::{Record, delete_ledger, ledger};

const ROLLS_BACK: &str = "upgrade: {remediation: {remediateLastFailure: true}}";

/// A fleet with the release `a`, and another namespace that no record may reach into. That has the release `theirs`.
struct Scene {
    fleet: Fleet,
    other: String,
}

impl Scene {
    fn new(spec: &str) -> Self {
        let fleet = Fleet::new();
        let other = fleet.other_namespace();
        let marks = json!({"meta.helm.sh/release-name": "theirs", "meta.helm.sh/release-namespace": other});
        let precious = json!({"metadata": {"name": "precious", "annotations": marks}});
        fleet.api.create(&format!("/api/v1/namespaces/{other}/configmaps"), precious);
        fleet.release("a", spec);
        fleet.expect("", "a=installed");
        Self { fleet, other }
    }

    fn object(&self, name: &str) -> Value {
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "namespace": self.other}})
    }

    /// Edits revision 1 of `a`.
    fn edit(&self, change: impl FnOnce(&mut Record)) {
        let mut record = Record::read(&self.fleet, "a", 1);
        change(&mut record);
        record.write(&self.fleet, "a", 1);
    }

    #[track_caller]
    fn assert_untouched(&self) {
        let list = self.fleet.api.get(&format!("/api/v1/namespaces/{}/configmaps", self.other));
        let names: Vec<&Value> = list["items"].as_array().unwrap().iter().map(|map| &map["metadata"]["name"]).collect();
        assert_eq!(names, ["precious"]);
    }
}

#[test]
fn a_record_that_is_edited_to_pending_is_not_applied() {
    for has_ledger in [true, false] {
        let scene = Scene::new("");
        scene.edit(|record| {
            record.set_status("pending-install");
            record.add_object(&scene.object("planted"));
            record.add_hook(&scene.object("hooked"), &["pre-install", "pre-upgrade"]);
        });
        if !has_ledger {
            delete_ledger(&scene.fleet);
        }
        assert_eq!(scene.fleet.run("").code, Some(0));
        assert_eq!(scene.fleet.history("a"), "1:failed 2:deployed");
        scene.assert_untouched();
    }
}

#[test]
fn a_revision_that_was_really_cut_short_is_resumed_only_as_it_was_stored() {
    let scene = Scene::new("");
    scene.fleet.release("a", "values: {extra: [Not_A_Name]}");
    scene.fleet.expect("", "a=failed");
    let mut record = Record::read(&scene.fleet, "a", 2);
    record.content["manifest"] = json!(scene.object("planted").to_string());
    record.write(&scene.fleet, "a", 2);
    scene.fleet.expect("", "a=failed").says("Not_A_Name");
    scene.assert_untouched();
}

#[test]
fn a_planted_stamp_prunes_nothing() {
    let scene = Scene::new("");
    let mut record = Record::read(&scene.fleet, "a", 1);
    record.stamp["provenance"]["name"] = json!("theirs");
    record.stamp["provenance"]["targetNamespace"] = json!(scene.other);
    record.content["name"] = json!("theirs");
    record.content["namespace"] = json!(scene.other);
    record.add_object(&scene.object("precious"));
    record.write(&scene.fleet, "theirs", 1);
    scene.fleet.expect("--prune --prune-limit 100", "a=unchanged").says("neither in git nor in the ledger");
    scene.assert_untouched();
}

#[test]
fn a_planted_twin_has_no_records_deleted() {
    let Scene { fleet, other } = Scene::new("");
    let record = fleet.get("secrets/sh.helm.release.v1.a.v1");
    let [name, labels, annotations] = ["name", "labels", "annotations"].map(|field| &record["metadata"][field]);
    let twin = json!({"metadata": {"name": name, "labels": labels, "annotations": annotations}});
    fleet.api.create(&format!("/api/v1/namespaces/{other}/secrets"), twin);
    fleet.remove("cluster/a.yaml");
    fleet.expect("--prune", "").says(&format!("the records of {other}/a claim its objects"));
    assert_eq!(fleet.history("a"), "1:deployed");
    fleet.api.delete(&format!("/api/v1/namespaces/{other}/secrets/sh.helm.release.v1.a.v1"));
    fleet.expect("--prune", "a=pruned");
}

#[test]
fn a_record_cannot_pass_off_an_object_as_one_that_a_hook_made() {
    let fleet = Fleet::new();
    let metadata = "{generateName: bye-, namespace: NS, annotations: {helm.sh/hook: pre-delete}}";
    fleet.write("charts/app/templates/bye.yaml", &format!("{{apiVersion: v1, kind: ConfigMap, metadata: {metadata}}}"));
    fleet.release("a", "");
    fleet.expect("", "a=installed");
    fleet.api.create(&fleet.path("configmaps"), json!({"metadata": {"name": "bye-other"}}));
    let mut record = Record::read(&fleet, "a", 1);
    let named = json!({"apiVersion": "v1", "kind": "ConfigMap", "namespace": fleet.namespace, "name": "bye-other"});
    record.content["hooks"][0]["last_run"]["generated"] = json!([named]);
    record.write(&fleet, "a", 1);
    fleet.remove("cluster/a.yaml");
    fleet.expect("--prune", "a=pruned");
    assert!(fleet.has("configmaps/bye-other"));
}

#[test]
fn an_edited_record_has_nothing_of_anothers_deleted() {
    for (spec, expected) in [(Some("values: {extra: [new]}"), "a=upgraded"), (None, "a=pruned")] {
        let scene = Scene::new("");
        scene.edit(|record| {
            record.content["name"] = json!("theirs");
            record.add_object(&scene.object("precious"));
            if spec.is_none() {
                record.content["namespace"] = json!(scene.other);
            }
        });
        spec.map_or_else(|| scene.fleet.remove("cluster/a.yaml"), |spec| scene.fleet.release("a", spec));
        scene.fleet.expect("--prune", expected);
        scene.assert_untouched();
    }
}

#[test]
fn a_planted_delete_hook_is_not_run() {
    let scene = Scene::new("");
    scene.edit(|record| record.add_hook(&scene.object("hooked"), &["pre-delete"]));
    scene.fleet.remove("cluster/a.yaml");
    scene.fleet.expect("--prune", "a=failed").says("doesn't vouch for the delete hooks");
    scene.fleet.release("a", "");
    scene.fleet.expect("--only a --force", "a=upgraded");
    scene.fleet.remove("cluster/a.yaml");
    scene.fleet.expect("--prune", "a=pruned");
    scene.assert_untouched();
}

#[test]
fn an_edited_record_is_neither_rolled_back_to_nor_repaired_from() {
    for has_ledger in [true, false] {
        let planted = |spec: &str| {
            let scene = Scene::new(spec);
            scene.edit(|record| record.add_object(&scene.object("planted")));
            if !has_ledger {
                delete_ledger(&scene.fleet);
            }
            scene
        };
        let scene = planted("");
        scene.fleet.release("a", &format!("{ROLLS_BACK}, values: {{hook: failure}}"));
        scene.fleet.expect("", "a=failed").says("doesn't vouch for what revision 1 holds");
        scene.assert_untouched();

        let scene = planted("driftDetection: {mode: enabled}");
        scene.fleet.expect("", "a=upgraded");
        assert_eq!(scene.fleet.writes("", "a=unchanged"), NOTHING);
        scene.assert_untouched();
    }
}

#[test]
fn a_revision_of_helms_is_rolled_back_to_if_the_cluster_bore_it_out() {
    for helm in ["helm", "helm3"] {
        let fleet = Fleet::new();
        fleet.tool(&format!("{helm} install a repo/charts/app --set data.k=good"));
        let values = "values: {data: {k: bad}, web: failure}, timeout: 100ms, upgrade: {remediation: {retries: 1}}";
        fleet.release("a", values);
        fleet.expect("", "a=failed").says("it was rolled back");
        assert_eq!(fleet.get("configmaps/a")["data"]["k"], "good", "{helm}");
    }
}

#[test]
fn a_planted_count_of_failures_uninstalls_nothing() {
    let fleet = Fleet::new();
    fleet.release("a", "values: {web: failure}, timeout: 100ms");
    fleet.expect("", "a=failed");
    let mut failures = ledger(&fleet, "release").remove(0).1["failures"].take();
    failures["owesRemedy"] = json!(true);
    let labels = json!({"owner": "foresail", "name": "a"});
    let annotations = json!({"foresail/failures": failures.to_string()});
    let metadata = json!({"name": "foresail.failures.a", "labels": labels, "annotations": annotations});
    fleet.api.create(&fleet.path("secrets"), json!({"metadata": metadata}));
    assert_eq!(fleet.writes("", "a=failed"), ["DELETE foresail.failures.a"]);
}

#[test]
fn an_inventory_counts_only_beside_the_lease() {
    let fleet = Fleet::new();
    let other = fleet.other_namespace();
    fleet.write("cluster/a.yaml", &config_map("a", ""));
    fleet.expect("--all", "");
    let list = fleet.api.get(&format!("{}?labelSelector=foresail/inventory", fleet.path("secrets")));
    let inventory = &list["items"][0];
    let name = inventory["metadata"]["name"].as_str().unwrap();
    let copy = |name: &str| json!({"metadata": {"name": name, "labels": inventory["metadata"]["labels"]}, "data": inventory["data"]});
    fleet.api.create(&format!("/api/v1/namespaces/{other}/secrets"), copy(name));
    fleet.api.create(&fleet.path("secrets"), copy("copy"));
    fleet.api.delete(&fleet.path(&format!("secrets/{name}")));
    fleet.remove("cluster/a.yaml");
    assert_eq!(fleet.writes("--all --prune", ""), NOTHING);
}

#[test]
fn what_another_installation_made_is_taken_over_only_on_purpose() {
    for elsewhere in [false, true] {
        let fleet = Fleet::new();
        let lease = if elsewhere { format!("--lease-namespace {}", fleet.other_namespace()) } else { String::new() };
        let staging = |flags: &str| {
            let line = format!("foresail reconcile staging --repo repo --format json {lease} {flags}");
            Ended::from(fleet.sandbox.command(&line).output().unwrap())
        };
        let stages = || ["a", "own"].map(|name| fleet.get(&format!("configmaps/{name}"))["data"]["stage"].clone());
        for (folder, stage) in [("cluster", "prod"), ("staging", "staging")] {
            let data = format!("stage: {stage}");
            let release = helm_release("a", "app", &format!("values: {{data: {{{data}}}}}"));
            fleet.write(&format!("{folder}/a.yaml"), &(release + &config_map("own", &data)));
        }
        fleet.expect("--all", "a=installed");
        staging("").is("a=failed").says("which applies `cluster`").says("--take-ownership");
        staging("--all --prune").is("a=failed").says("/own was made by another installation");
        assert_eq!(stages(), ["prod"; 2]);
        assert!(fleet.tool("foresail status").contains("installed"));

        staging("--all --take-ownership").is("a=upgraded");
        staging("--all").is("a=unchanged");
        assert_eq!(stages(), ["staging"; 2]);
        fleet.expect("", "a=failed").says("which applies `staging`");
        fleet.write("cluster/a.yaml", "");
        fleet.expect("--prune", "");
        assert!(fleet.has("configmaps/a"));
    }
}

#[test]
fn a_stamp_alone_takes_no_release_from_its_ledger() {
    let scene = Scene::new("");
    scene.edit(|record| record.stamp["provenance"]["installation"] = json!("nowhere/foresail  cluster"));
    scene.fleet.expect("", "a=unchanged");
    scene.fleet.remove("cluster/a.yaml");
    scene.fleet.expect("--prune", "a=pruned");
}

#[test]
fn a_revision_that_helm_has_pending_is_left_alone_until_its_timeout() {
    let Scene { fleet, .. } = Scene::new("");
    let mut record = Record::read(&fleet, "a", 1);
    record.stamp = Value::Null;
    record.set_status("pending-upgrade");
    record.write(&fleet, "a", 2);
    fleet.release("b", "dependsOn: [{name: a}]");
    fleet.expect("", "a=blocked b=blocked").says("revision 2 pending-upgrade, so it is left alone");
    assert_eq!(fleet.history("a"), "1:deployed 2:pending-upgrade");
    fleet.release("a", "timeout: 1ms");
    fleet.expect("", "a=upgraded b=installed");
}

#[test]
fn a_cluster_with_no_ledger_goes_on_as_it_was() {
    let fleet = Fleet::new();
    let templates = r#"
{apiVersion: v1, kind: Secret, metadata: {name: {{ .Release.Name }}-random}, stringData: {a: {{ randAlpha 20 }}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: test-{{ randAlpha 5 | lower }}, annotations: {helm.sh/hook: test}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ .Release.Name }}-farewell, annotations: {helm.sh/hook: post-delete}}}
"#;
    fleet.write("charts/app/templates/more.yaml", templates);
    fleet.release("a", "driftDetection: {mode: enabled}");
    fleet.release("b", "");
    fleet.release("stuck", "values: {hook: failure}");
    fleet.write("cluster/own.yaml", &config_map("own", ""));
    fleet.expect("--all", "a=installed b=installed stuck=failed");
    let password = fleet.get("secrets/a-random")["data"].clone();

    // Those versions counted failures beside the records, and stored a hook's lack of a policy as `null`.
    let mut entry =
        ledger(&fleet, "release").into_iter().find(|(_, entry)| entry["address"]["name"] == "stuck").unwrap().1;
    entry["failures"]["provenance"] = entry["provenance"].take();
    let labels = json!({"owner": "foresail", "name": "stuck"});
    let annotations = json!({"foresail/failures": entry["failures"].to_string()});
    let metadata = json!({"name": "foresail.failures.stuck", "labels": labels, "annotations": annotations});
    fleet.api.create(&fleet.path("secrets"), json!({"metadata": metadata}));
    let mut record = Record::read(&fleet, "b", 1);
    record.content["hooks"]
        .as_array_mut()
        .unwrap()
        .iter_mut()
        .for_each(|hook| hook["delete_policies"] = json!(["null"]));
    record.write(&fleet, "b", 1);
    delete_ledger(&fleet);

    let all = "a=unchanged b=unchanged stuck=failed";
    assert_eq!(fleet.writes("--all --prune --dry-run", all), NOTHING);
    let writes = fleet.writes("--all --prune", all);
    assert!(writes.iter().all(|write| write.contains(" foresail.")), "{writes:?}");
    assert!(!fleet.has("secrets/foresail.failures.stuck"));
    assert_eq!(fleet.writes("--all --prune", all), NOTHING);

    fleet.api.delete(&fleet.path("secrets/a-random"));
    ["b", "stuck", "own"].iter().for_each(|name| fleet.remove(&format!("cluster/{name}.yaml")));
    fleet.expect("--all --prune --prune-limit 100", "a=repaired b=pruned stuck=pruned");
    assert_eq!(fleet.get("secrets/a-random")["data"], password);
    assert_eq!(["b-farewell", "own"].map(|name| fleet.has(&format!("configmaps/{name}"))), [true, false]);
    assert_eq!(ledger(&fleet, "release").len(), 1);
}

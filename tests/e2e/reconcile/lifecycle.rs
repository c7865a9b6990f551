use serde_json::json;

use super::fleet::{Fleet, NOTHING, helm_release};

#[test]
fn a_release_is_installed_left_alone_and_upgraded() {
    let fleet = Fleet::new();
    fleet.write(
        "charts/app/templates/random.yaml",
        "{apiVersion: v1, kind: Secret, metadata: {name: random}, stringData: {a: {{ randAlpha 20 }}}}",
    );
    fleet.release("a", "values: {data: {old: x}, extra: [gone], web: success, hook: success}");
    fleet.expect("", "a=installed");
    let map = fleet.get("configmaps/a");
    assert_eq!(map["data"], json!({"old": "x", "release": "1 false"}));
    assert_eq!(map["metadata"]["annotations"]["meta.helm.sh/release-name"], "a");
    assert_eq!(map["metadata"]["labels"]["app.kubernetes.io/managed-by"], "Helm");
    assert_eq!(map["metadata"]["managedFields"][0]["manager"], "helm");
    assert_eq!(fleet.get("events")["items"][0]["reason"], "Installed");
    let random = fleet.get("secrets/random")["data"].clone();

    assert_eq!(fleet.writes("", "a=unchanged"), NOTHING);

    fleet.release("a", "values: {data: {new: z}, web: success}");
    fleet.expect("", "a=upgraded");
    assert_eq!(fleet.get("configmaps/a")["data"], json!({"new": "z", "release": "2 true"}));
    assert_ne!(fleet.get("secrets/random")["data"], random);
    assert!(!fleet.has("configmaps/gone"));
    assert_eq!(fleet.history("a"), "1:superseded 2:deployed");
}

#[test]
fn chart_content_and_post_renderers_upgrade_and_history_is_trimmed() {
    let fleet = Fleet::new();
    fleet.release("a", "maxHistory: 2");
    fleet.expect("", "a=installed");
    fleet.write(
        "charts/app/templates/kept.yaml",
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: kept, annotations: {helm.sh/resource-policy: keep}}}",
    );
    fleet.expect("", "a=upgraded");
    fleet.release("a", "maxHistory: 2, timeout: 1m");
    fleet.expect("", "a=unchanged");
    fleet.release("a", "maxHistory: 2, commonMetadata: {labels: {team: shop}}");
    fleet.expect("", "a=upgraded");
    fleet.remove("charts/app/templates/kept.yaml");
    fleet.expect("", "a=upgraded");
    assert_eq!(fleet.get("configmaps/kept")["metadata"]["labels"]["team"], "shop");
    assert_eq!(fleet.history("a"), "3:superseded 4:deployed");
}

#[test]
fn hooks_run_by_weight_around_objects_in_install_order() {
    let fleet = Fleet::new();
    let hook = |name, event, weight, policy| {
        let annotations =
            format!("helm.sh/hook: {event}, helm.sh/hook-weight: '{weight}', helm.sh/hook-delete-policy: {policy}");
        format!(
            "---\n{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}, annotations: {{{annotations}}}}}}}\n"
        )
    };
    let templates = [
        hook("after", "post-install", 0, "before-hook-creation"),
        hook("heavy", "pre-install", 10, "hook-succeeded"),
        hook("light", "pre-install", -1, "hook-succeeded"),
        hook("never", "test", 0, "hook-failed"),
        "---\n{apiVersion: v1, kind: ServiceAccount, metadata: {name: robot}}".to_owned(),
    ];
    fleet.write("charts/app/templates/z.yaml", &templates.concat());
    fleet.release("a", "");
    let mut writes = fleet.writes("", "a=installed");
    writes.retain(|write| (write.starts_with("PATCH") || write.starts_with("DELETE")) && !write.contains(" foresail."));
    assert_eq!(
        writes,
        ["PATCH light", "PATCH heavy", "DELETE heavy", "DELETE light", "PATCH robot", "PATCH a", "PATCH after"]
    );
}

#[test]
fn crds_and_the_namespace_come_first() {
    let fleet = Fleet::new();
    let crd = |names: &str| {
        let version = "{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}";
        let spec = format!(
            "{{group: NS.example, scope: Namespaced, names: {{kind: Toy, plural: toys, {names}}}, versions: [{version}]}}"
        );
        let head =
            "apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: toys.NS.example}";
        fleet.write("charts/app/crds/toy.yaml", &format!("{{{head}, spec: {spec}}}"));
    };
    let toy = r#"{{ if .Capabilities.APIVersions.Has "NS.example/v1/Toy" }}{apiVersion: NS.example/v1, kind: Toy, metadata: {name: ball}}{{ end }}"#;
    fleet.write("charts/app/templates/toy.yaml", toy);
    crd("");
    let spec = "releaseName: a, targetNamespace: NS-made, install: {createNamespace: true}";
    fleet.release("a", spec);
    fleet.expect("", "a=installed");
    let ns = &fleet.namespace;
    assert!(!fleet.api.get(&format!("/apis/{ns}.example/v1/namespaces/{ns}-made/toys/ball")).is_null());

    let short_names = || {
        fleet.api.get(&format!("/apis/apiextensions.k8s.io/v1/customresourcedefinitions/toys.{ns}.example"))["spec"]["names"]["shortNames"].clone()
    };
    crd("shortNames: [one]");
    fleet.expect("", "a=upgraded");
    assert!(short_names().is_null());
    crd("shortNames: [two]");
    fleet.release("a", &format!("{spec}, upgrade: {{crds: CreateReplace}}"));
    fleet.expect("", "a=upgraded");
    assert_eq!(short_names(), json!(["two"]));
}

#[test]
fn drift_is_told_or_repaired() {
    let fleet = Fleet::new();
    let release = |mode| {
        let ignore = "[{paths: [/spec/replicas], target: {kind: Deployment}}]";
        fleet.release("a", &format!("values: {{data: {{k: v}}, extra: [b], web: success}}, driftDetection: {{mode: {mode}, ignore: {ignore}}}"));
    };
    release("enabled");
    fleet.expect("", "a=installed");
    fleet.api.patch(&fleet.path("deployments/a"), json!({"spec": {"replicas": 7}}));
    assert_eq!(fleet.writes("", "a=unchanged"), NOTHING);

    fleet.api.patch(&fleet.path("configmaps/a"), json!({"data": {"k": "edited"}}));
    fleet.api.delete(&fleet.path("configmaps/b"));
    fleet.api.patch(
        &fleet.path("deployments/a"),
        json!({"spec": {"template": {"spec": {"containers": [{"name": "web", "image": "other"}]}}}}),
    );
    release("disabled");
    fleet.expect("", "a=unchanged");
    release("warn");
    fleet.expect("", "a=drifted").says(&format!("ConfigMap {}/b", fleet.namespace));
    assert_eq!(fleet.get("configmaps/a")["data"]["k"], "edited");
    release("enabled");
    fleet.expect("", "a=repaired");
    let spec = &fleet.get("deployments/a")["spec"];
    assert_eq!((&spec["replicas"], &spec["template"]["spec"]["containers"][0]["image"]), (&json!(7), &json!("web")));
    assert_eq!(fleet.get("configmaps/a")["data"]["k"], "v");
    assert!(fleet.has("configmaps/b"));
    assert_eq!(fleet.history("a"), "1:deployed");
}

#[test]
fn a_key_added_to_a_map_that_is_applied_whole_is_drift() {
    let fleet = Fleet::new();
    let service = "{apiVersion: v1, kind: Service, metadata: {name: a}, spec: {selector: {a: b}, ports: [{port: 80}]}}";
    fleet.write("charts/app/templates/service.yaml", service);
    fleet.release("a", "driftDetection: {mode: enabled}");
    fleet.expect("", "a=installed");
    fleet.api.patch(&fleet.path("services/a"), json!({"spec": {"selector": {"c": "d"}}}));
    fleet.expect("", "a=repaired");
    assert_eq!(fleet.get("services/a")["spec"]["selector"], json!({"a": "b"}));
}

#[test]
fn a_failure_holds_back_only_its_dependents() {
    let fleet = Fleet::new();
    fleet.release("broken", "values: {hook: failure}");
    fleet.release("behind", "dependsOn: [{name: broken}]");
    fleet.release(
        "free",
        "dependsOn: [{name: zero}], valuesFrom: [{kind: ConfigMap, name: zero, valuesKey: k, targetPath: data.got}]",
    );
    fleet.release("lost", "dependsOn: [{name: nowhere}]");
    fleet.release("ring", "dependsOn: [{name: ring}]");
    fleet.release("zero", "values: {web: success, data: {k: made}}");
    fleet.expect("", "behind=blocked broken=failed free=installed lost=blocked ring=failed zero=installed");
    assert_eq!(fleet.get("configmaps/free")["data"]["got"], "made");
    assert!(!fleet.has("configmaps/behind"));
}

#[test]
fn another_releases_object_is_adopted_only_on_request() {
    let fleet = Fleet::new();
    fleet.api.create(&fleet.path("configmaps"), json!({"metadata": {"name": "shared"}}));
    fleet.release("a", "values: {extra: [shared]}, install: {disableTakeOwnership: true}");
    fleet.expect("", "a=failed").says("disableTakeOwnership");
    fleet.release("a", "values: {extra: [shared]}");
    fleet.expect("", "a=installed");
    fleet.release("b", "values: {extra: [shared]}");
    fleet.expect("", "a=unchanged b=failed").says("--take-ownership");
    assert_eq!(fleet.history("b"), "");
    fleet.expect("--take-ownership", "a=unchanged b=installed");
    fleet.release("a", "");
    fleet.expect("", "a=upgraded b=unchanged");
    assert_eq!(fleet.get("configmaps/shared")["metadata"]["annotations"]["meta.helm.sh/release-name"], "b");
}

#[test]
fn a_dry_run_shows_the_difference_and_writes_nothing() {
    let fleet = Fleet::new();
    fleet.release("a", "values: {data: {k: before}, extra: [gone]}");
    assert_eq!(fleet.writes("--dry-run", "a=installed"), NOTHING);
    assert!(!fleet.has("leases/foresail"));
    fleet.expect("", "a=installed");
    fleet.release("a", "values: {data: {k: after}}");
    assert_eq!(fleet.writes("--dry-run", "a=upgraded"), NOTHING);
    let resources = &fleet.run("--dry-run").json["diff"]["changes"][0]["resources"];
    let field = &resources[0]["fields"][0];
    assert_eq!(
        [&field["path"], &field["old"], &field["new"], &resources[1]["change"]],
        ["data.k", "before", "after", "removed"]
    );
    let text = fleet.tool("foresail reconcile cluster --repo repo --dry-run");
    assert!(text.contains("after") && text.ends_with("1 upgraded (dry run: nothing was written)"), "{text}");
}

#[test]
fn a_chart_may_hold_a_release() {
    let fleet = Fleet::new();
    fleet.write("charts/outer/Chart.yaml", "{apiVersion: v2, name: outer, version: 1.0.0}");
    fleet.write("charts/outer/templates/inner.yaml", &helm_release("inner", "app", ""));
    fleet.write("cluster/outer.yaml", &helm_release("outer", "outer", ""));
    fleet.expect("", "inner=installed outer=installed");
    fleet.write("charts/outer/templates/broken.yaml", "{{ fail \"no\" }}");
    fleet.expect("--prune", "outer=failed");
    assert!(fleet.has("configmaps/inner"));
}

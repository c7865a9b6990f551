use serde_json::{Value, json};

use super::fleet::Fleet;
use crate::rig::assert_has;

#[test]
fn helm_reads_rolls_back_and_uninstalls_our_releases() {
    for helm in ["helm", "helm3"] {
        let fleet = Fleet::new();
        fleet.write("charts/app/templates/NOTES.txt", "Hello from {{ .Release.Name }}");
        fleet.write("charts/app/values.yaml", "colour: blue");
        fleet.release("a", "values: {data: {k: one, only: first}, extra: [b], hook: success}");
        fleet.expect("", "a=installed");
        fleet.release("a", "values: {data: {k: two}, hook: success}");
        fleet.expect("", "a=upgraded");

        let json = |line: &str| serde_json::from_str::<Value>(&fleet.tool(&format!("{helm} {line} -o json"))).unwrap();
        let listed = &json("list")[0];
        assert_eq!([&listed["revision"], &listed["status"], &listed["chart"]], ["2", "deployed", "app-1.0.0"]);
        assert_eq!(json("history a")[0]["description"], "Install complete");
        assert_eq!(json("status a")["info"]["notes"], "Hello from a");
        assert_eq!(json("get values a --all"), json!({"colour": "blue", "data": {"k": "two"}, "hook": "success"}));
        assert_has(&fleet.tool(&format!("{helm} get manifest a")), "# Source: app/templates/app.yaml");
        assert_has(&fleet.tool(&format!("{helm} get hooks a")), "name: a-migrate");

        fleet.tool(&format!("{helm} rollback a 1"));
        assert_eq!(fleet.get("configmaps/a")["data"]["k"], "one");
        fleet.expect("", "a=upgraded");
        assert_eq!(fleet.get("configmaps/a")["data"], json!({"k": "two", "release": "4 true"}));
        assert!(!fleet.has("configmaps/b"));
        fleet.tool(&format!("{helm} uninstall a"));
        assert_eq!((fleet.history("a").as_str(), fleet.has("configmaps/a")), ("", false));
    }
}

#[test]
fn we_upgrade_what_helm_installed_and_remove_the_fields_that_it_set() {
    for helm in ["helm", "helm3"] {
        let fleet = Fleet::new();
        fleet.write(
            "charts/app/templates/secret.yaml",
            "{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {{ toJson .Values.data }} }",
        );
        fleet.tool(&format!("{helm} install a repo/charts/app --set data.old=x,data.k=one,extra[0]=gone,web=success"));
        fleet
            .api
            .patch(&format!("{}?fieldManager=person", fleet.path("configmaps/a")), json!({"data": {"theirs": "z"}}));
        fleet.release("a", "values: {data: {k: two}, web: success}");
        fleet.expect("", "a=upgraded");
        assert_eq!(
            fleet.get("configmaps/a")["data"],
            json!({"k": "two", "theirs": "z", "release": "2 true"}),
            "{helm}"
        );
        assert_eq!(fleet.get("secrets/s")["data"], json!({"k": "dHdv"}), "{helm}");
        assert!(!fleet.has("configmaps/gone"));
        fleet.tool(&format!("{helm} upgrade a repo/charts/app --set data.k=three"));
        assert_eq!(fleet.history("a"), "1:superseded 2:superseded 3:deployed");
    }
}

#[test]
fn hooks_may_have_generated_names() {
    let fleet = Fleet::new();
    let hook = |name: &str, annotations: &str| {
        format!(
            "---\n{{apiVersion: v1, kind: ConfigMap, metadata: {{generateName: {name}-, annotations: {{{annotations}}}}}}}\n"
        )
    };
    let hooks = [
        hook("test", "helm.sh/hook: test"),
        hook("stays", "helm.sh/hook: pre-upgrade"),
        hook("goes", "helm.sh/hook: pre-upgrade, helm.sh/hook-delete-policy: hook-succeeded"),
    ];
    fleet.write("charts/app/templates/hooks.yaml", &hooks.concat());
    fleet.tool("helm install a repo/charts/app");
    fleet.release("a", "");
    fleet.expect("", "a=upgraded");
    let names = fleet.tool("kubectl get configmaps -o name");
    assert_eq!(["/test-", "/stays-", "/goes-"].map(|name| names.matches(name).count()), [0, 1, 0]);
    fleet.tool("helm get hooks a");
    fleet.remove("cluster/a.yaml");
    fleet.expect("--prune", "a=pruned");
}

#[test]
fn what_only_client_side_helm_accepts_fails_before_anything_is_written() {
    let fleet = Fleet::new();
    let template = fleet.sandbox.read("repo/charts/app/templates/app.yaml");
    let twice = template.replace("image: web,", "image: web, env: [{name: A, value: x}, {name: A, value: z}],");
    fleet.write("charts/app/templates/app.yaml", &twice);
    fleet.tool("helm3 install a repo/charts/app --set web=success");
    fleet.release("a", "values: {web: success}");
    fleet.expect("", "a=failed").says("server-side apply is stricter");
    assert_eq!(
        (fleet.history("a").as_str(), &fleet.get("configmaps/a")["data"]["release"]),
        ("1:deployed", &json!("1 false"))
    );
}

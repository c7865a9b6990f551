use serde_json::json;

use super::fleet::{Fleet, NOTHING, config_map, helm_release};

#[test]
fn all_applies_repairs_and_prunes_a_kustomizations_resources() {
    let fleet = Fleet::new();
    fleet.kustomization("infra", "");
    let namespace = "---\n{apiVersion: v1, kind: Namespace, metadata: {name: NS-new}}\n";
    fleet.write("infra/all.yaml", &[&config_map("one", "a: x, b: x"), &config_map("two", ""), namespace].concat());
    fleet.write("infra/release.yaml", &helm_release("a", "app", "").replace("NS", "NS-new"));
    fleet.expect("", "a=failed").says("`--all`");
    assert!(!fleet.has("configmaps/one"));
    assert_eq!(fleet.expect("--all", "a=installed").statuses("kustomizations"), "flux-system=unchanged infra=applied");
    assert_eq!(fleet.writes("--all --prune", "a=unchanged"), NOTHING);

    fleet.api.patch(&fleet.path("configmaps/one"), json!({"data": {"a": "edited"}}));
    fleet.expect("--all", "a=unchanged");
    assert_eq!(fleet.get("configmaps/one")["data"]["a"], "x");
    fleet.write("infra/all.yaml", &[&config_map("one", "a: x"), namespace].concat());
    assert_eq!(fleet.writes("--all --prune --dry-run", "a=unchanged"), NOTHING);
    fleet.expect("--all", "a=unchanged");
    assert_eq!((&fleet.get("configmaps/one")["data"], fleet.has("configmaps/two")), (&json!({"a": "x"}), true));
    fleet.expect("--all --prune", "a=unchanged");
    assert!(!fleet.has("configmaps/two"));
}

#[test]
fn an_object_that_moves_to_another_kustomization_stays() {
    let fleet = Fleet::new();
    fleet.kustomization("old", "");
    fleet.write("old/a.yaml", &(config_map("moved", "") + &config_map("left", "")));
    fleet.expect("--all", "");
    let uid = fleet.get("configmaps/moved")["metadata"]["uid"].clone();
    fleet.remove("cluster/old.yaml");
    fleet.kustomization("new", "");
    fleet.write("new/a.yaml", &config_map("moved", ""));
    fleet.expect("--all --prune", "");
    assert_eq!((&fleet.get("configmaps/moved")["metadata"]["uid"], fleet.has("configmaps/left")), (&uid, false));
}

#[test]
fn a_kustomization_waits_for_the_releases_of_another_and_reads_what_they_made() {
    let fleet = Fleet::new();
    fleet.kustomization("infra", "");
    fleet.kustomization(
        "apps",
        "dependsOn: [{name: infra}], postBuild: {substituteFrom: [{kind: ConfigMap, name: base}]}",
    );
    fleet.write("infra/base.yaml", &helm_release("base", "app", "values: {data: {ZONE: eu}}"));
    fleet.write("apps/shop.yaml", &helm_release("shop", "app", "values: {data: {zone: '${ZONE}'}}"));
    fleet.expect("", "base=installed shop=installed");
    assert_eq!(fleet.get("configmaps/shop")["data"]["zone"], "eu");
    fleet.write("infra/base.yaml", &helm_release("base", "app", "values: {hook: failure}"));
    fleet.expect("", "base=failed shop=blocked");
}

#[test]
fn an_object_of_an_unknown_flux_kind_is_not_dropped_silently() {
    let fleet = Fleet::new();
    fleet.write("cluster/a.yaml", &helm_release("a", "app", "").replace("HelmRelease", "Release"));
    assert_eq!(fleet.run("--all").says("no kind `Release`").code, Some(1));
}

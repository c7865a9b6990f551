//! Releases and objects that change their name, their place or their owner.

use serde_json::json;

use super::fleet::{Fleet, NOTHING, config_map, helm_release, marked};

const IN_PLACE: &str = "releaseName: a, targetNamespace: NS";

fn in_other_namespace(spec: &str) -> String {
    helm_release("a", "app", &format!("{IN_PLACE}, {spec}")).replace("namespace: NS}", "namespace: NS-other}")
}

#[test]
fn a_release_whose_records_move_keeps_its_objects_and_its_history() {
    let fleet = Fleet::new();
    fleet.other_namespace();
    fleet.release("a", &format!("{IN_PLACE}, values: {{extra: [old]}}"));
    fleet.expect("", "a=installed");
    let uid = fleet.uid("configmaps/a");
    fleet.write("cluster/twin.yaml", &in_other_namespace(""));
    fleet.expect("--prune", "a=failed a=failed").says("are both the release");

    fleet.remove("cluster/a.yaml");
    assert_eq!(fleet.writes("--prune --dry-run", "a=upgraded"), NOTHING);
    fleet.expect("--prune", "a=upgraded");
    assert_eq!((fleet.history("a").as_str(), fleet.has("configmaps/old")), ("", false));
    fleet.write("cluster/twin.yaml", &in_other_namespace("storageNamespace: NS"));
    assert_eq!(fleet.writes("--dry-run", "a=upgraded"), NOTHING);
    fleet.expect("", "a=upgraded");
    assert_eq!((fleet.history("a").as_str(), fleet.uid("configmaps/a")), ("1:superseded 2:superseded 3:deployed", uid));
}

#[test]
fn records_that_were_left_behind_go_alone_and_only_once_the_successor_is_deployed() {
    let fleet = Fleet::new();
    fleet.other_namespace();
    fleet.release("a", IN_PLACE);
    fleet.expect("", "a=installed");
    let uid = fleet.uid("configmaps/a");
    fleet.write("cluster/a.yaml", &in_other_namespace("dependsOn: [{name: nope}]"));
    fleet.expect("--prune", "a=blocked");
    assert_eq!(fleet.history("a"), "1:deployed");
    fleet.write("cluster/a.yaml", &in_other_namespace(""));
    fleet.expect("--name other", "a=installed");
    fleet.expect("--prune --take-ownership", "a=unchanged");
    assert_eq!((fleet.history("a").as_str(), fleet.uid("configmaps/a")), ("", uid));
}

#[test]
fn a_release_stays_while_another_wants_its_objects() {
    let fleet = Fleet::new();
    fleet.release("a", "values: {extra: [data]}");
    fleet.expect("", "a=installed");
    let uid = fleet.uid("configmaps/data");
    fleet.remove("cluster/a.yaml");
    fleet.release("b", "valuesFrom: [{kind: Secret, name: nope}]");
    fleet.expect("--prune", "a=failed b=failed").says("may want its objects");
    fleet.release("b", "values: {extra: [data]}, dependsOn: [{name: nope}]");
    fleet.expect("--prune", "a=failed b=blocked");
    fleet.release("b", "values: {extra: [data]}");
    fleet.expect("--prune", "a=failed b=failed").says("wants; pass `--take-ownership`");
    fleet.expect("--prune --take-ownership", "a=pruned b=installed");
    assert_eq!((fleet.uid("configmaps/data"), fleet.has("configmaps/a")), (uid, false));
}

#[test]
fn an_object_is_handed_from_owner_to_owner() {
    let fleet = Fleet::new();
    fleet.release("a", "");
    fleet.release("b", "values: {extra: [data]}");
    fleet.expect("", "a=installed b=installed");
    let uid = fleet.uid("configmaps/data");
    fleet.release("a", "values: {extra: [data]}");
    fleet.release("b", "");
    fleet.expect("--only a", "a=failed").says("belongs to the release");
    fleet.expect("--concurrency 1", "a=upgraded b=upgraded");

    fleet.release("a", "");
    fleet.write("cluster/data.yaml", &config_map("data", ""));
    fleet.expect("", "a=upgraded b=unchanged");
    fleet.expect("--all --prune", "a=unchanged b=unchanged");

    fleet.remove("cluster/data.yaml");
    fleet.release("b", "values: {extra: [data]}, dependsOn: [{name: nope}]");
    fleet.expect("--all --prune", "a=unchanged b=blocked");
    assert_eq!(fleet.uid("configmaps/data"), uid);
}

#[test]
fn a_release_makes_way_only_for_one_that_can_be_installed() {
    let fleet = Fleet::new();
    fleet.release("a", "");
    fleet.expect("", "a=installed");
    for spec in [
        "releaseName: b, storageNamespace: nope",
        "releaseName: a, targetNamespace: nope",
        "releaseName: b, values: {extra: [Not_A_Name]}",
    ] {
        fleet.release("a", spec);
        fleet.expect("--prune", "a=failed").says("the new one can't be installed");
    }
    fleet.release("a", "storageNamespace: nope");
    fleet.expect("--prune", "a=failed").says("`nope` doesn't exist");
    fleet.write("cluster/a.yaml", &marked(&helm_release("a", "app", "releaseName: b"), "prune: disabled"));
    fleet.expect("--prune", "a=failed").says("exempt from pruning");
    assert_eq!((fleet.history("a").as_str(), fleet.has("configmaps/a")), ("1:deployed", true));

    fleet.release("a", "releaseName: a, targetNamespace: NS-new, install: {createNamespace: true}");
    fleet.expect("--prune", "a=installed");
    assert!(!fleet.has("configmaps/a"));
}

#[test]
fn an_object_moves_to_an_owner_that_the_old_one_waits_for() {
    let fleet = Fleet::new();
    fleet.release("base", "values: {extra: [down]}");
    fleet.release("top", "dependsOn: [{name: base}], values: {extra: [up, out]}");
    fleet.expect("--all", "base=installed top=installed");
    let uids = || ["up", "down", "out"].map(|name| fleet.uid(&format!("configmaps/{name}")));
    let before = uids();

    fleet.release("base", "values: {extra: [up]}");
    fleet.release("top", "dependsOn: [{name: base}], values: {extra: [up, down, out], data: {k: new}}");
    fleet.expect("--all", "base=failed top=blocked").says("belongs to the release");
    fleet.release("top", "dependsOn: [{name: base}], values: {extra: [down]}");
    fleet.write("cluster/out.yaml", &config_map("out", ""));
    assert_eq!(fleet.writes("--all --dry-run", "base=upgraded top=upgraded"), NOTHING);
    fleet.expect("--all --prune", "base=upgraded top=upgraded");
    assert_eq!(fleet.writes("--all --prune", "base=unchanged top=unchanged"), NOTHING);
    let owner =
        |name| fleet.get(&format!("configmaps/{name}"))["metadata"]["annotations"]["meta.helm.sh/release-name"].clone();
    assert_eq!((uids(), json!(["up", "down", "out"].map(owner))), (before, json!(["base", "top", null])));
}

#[test]
fn a_rollback_leaves_alone_what_another_release_has_adopted() {
    let fleet = Fleet::new();
    let spec = "dependsOn: [{name: base}], upgrade: {remediation: {remediateLastFailure: true}}";
    fleet.release("base", "");
    fleet.release("top", &format!("{spec}, values: {{extra: [data]}}"));
    fleet.expect("", "base=installed top=installed");
    fleet.release("base", "values: {extra: [data]}");
    fleet.release("top", &format!("{spec}, values: {{hook: failure}}"));
    fleet.expect("", "base=upgraded top=failed").says("it was rolled back");
    assert_eq!(fleet.get("configmaps/data")["metadata"]["annotations"]["meta.helm.sh/release-name"], "base");
}

#[test]
fn a_renamed_release_may_have_its_own_node_port_but_not_anothers() {
    let fleet = Fleet::new();
    let spec = "{type: NodePort, clusterIP: {{ .Values.ip }}, ports: [{port: 80, nodePort: {{ .Values.port }}}]}";
    let service = "{apiVersion: v1, kind: Service, metadata: {name: {{ .Release.Name }}}, spec: SPEC}";
    fleet.write("charts/app/templates/service.yaml", &service.replace("SPEC", spec));
    fleet.release("a", "values: {port: 30011, ip: 10.96.0.21}");
    fleet.release("other", "values: {port: 30012, ip: 10.96.0.22}");
    fleet.expect("", "a=installed other=installed");
    fleet.release("a", "releaseName: b, values: {port: 30012, ip: 10.96.0.21}");
    fleet.expect("--prune", "a=failed other=unchanged").says("the new one can't be installed");
    fleet.release("a", "releaseName: b, values: {port: 30011, ip: 10.96.0.21}");
    fleet.expect("--prune", "a=installed other=unchanged");
    assert_eq!(fleet.get("services/b")["spec"]["ports"][0]["nodePort"], 30011);
}

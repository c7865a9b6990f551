//! Releases and objects that change their name, their place or their owner.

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
    fleet.expect("", "a=upgraded");
    assert_eq!((fleet.history("a").as_str(), fleet.uid("configmaps/a")), ("1:superseded 2:superseded 3:deployed", uid));
}

#[test]
fn records_that_were_left_behind_go_alone_and_only_once_the_heir_is_deployed() {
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
    fleet.expect("--prune", "a=unchanged");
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
    fleet.expect("--concurrency 1", "a=failed b=upgraded");
    fleet.expect("", "a=upgraded b=unchanged");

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

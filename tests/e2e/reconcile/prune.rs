use super::fleet::{Fleet, NOTHING, helm_release};

#[test]
fn only_our_own_releases_that_are_gone_are_pruned() {
    let fleet = Fleet::new();
    fleet.tool("helm install helms repo/charts/app");
    fleet.release("others", "");
    fleet.expect("--name other", "others=installed");
    fleet.remove("cluster/others.yaml");
    let hook = "{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ .Release.Name }}-farewell, annotations: {helm.sh/hook: post-delete}}}";
    fleet.write("charts/app/templates/farewell.yaml", hook);
    ["a", "b", "c", "paused"].iter().for_each(|name| fleet.release(name, ""));
    fleet.expect("", "a=installed b=installed c=installed paused=installed");
    fleet.release("paused", "suspend: true, values: {extra: [new]}");
    fleet.expect("", "a=unchanged b=unchanged c=unchanged paused=skipped");

    fleet.remove("cluster/c.yaml");
    fleet.remove("cluster/paused.yaml");
    assert_eq!(fleet.writes("", "a=unchanged b=unchanged"), NOTHING);
    assert_eq!(fleet.writes("--prune --dry-run", "a=unchanged b=unchanged c=pruned"), NOTHING);
    fleet.expect("--prune --only a", "a=unchanged c=pruned");
    let maps = ["b", "c", "c-farewell", "paused", "others", "helms"];
    assert_eq!(maps.map(|name| fleet.has(&format!("configmaps/{name}"))), [true, false, true, true, true, true]);
    assert_eq!(fleet.history("c"), "");
}

#[test]
fn nothing_is_pruned_after_a_failed_build_or_beyond_the_limit() {
    let fleet = Fleet::new();
    fleet.kustomization("apps", "");
    ["a", "b"].iter().for_each(|name| fleet.write(&format!("apps/{name}.yaml"), &helm_release(name, "app", "")));
    fleet.release("c", "");
    fleet.expect("", "a=installed b=installed c=installed");
    let refusal = |flags| {
        let ended = fleet.run(flags);
        assert_eq!((ended.code, fleet.history("a").as_str()), (Some(1), "1:deployed"), "{}", ended.text);
        ended
    };
    fleet.write("apps/b.yaml", "not: [yaml");
    refusal("--prune --prune-limit 100").says("has failed, so nothing is pruned");
    fleet.write("apps/b.yaml", "");
    fleet.remove("apps/a.yaml");
    refusal("--prune").says("2 of 3 releases");
    fleet.expect("--prune --prune-limit 70", "a=pruned b=pruned c=unchanged");
}

#[test]
fn a_renamed_release_needs_leave_to_uninstall() {
    let fleet = Fleet::new();
    fleet.release("a", "");
    fleet.expect("", "a=installed");
    fleet.release("a", "releaseName: b");
    fleet.expect("", "a=failed").says("--prune");
    fleet.expect("--prune", "a=installed");
    assert_eq!([fleet.history("a"), fleet.history("b")], ["", "1:deployed"]);
}

#[test]
fn a_slip_in_only_is_told_before_anything_is_written() {
    let fleet = Fleet::new();
    fleet.release("a", "");
    fleet.expect("", "a=installed");
    fleet.remove("cluster/a.yaml");
    fleet.release("b", "");
    assert_eq!(fleet.run("--prune --only b --only nope").says("matches nothing").code, Some(1));
    assert_eq!([fleet.history("a"), fleet.history("b")], ["1:deployed", ""]);
}

#[test]
fn a_stamp_has_no_more_rights_than_its_namespace() {
    let fleet = Fleet::new();
    let other = fleet.other_namespace();
    fleet.tool(&format!("kubectl create rolebinding boss --clusterrole=cluster-admin --serviceaccount={other}:boss"));
    fleet.release("a", "");
    let foreign =
        helm_release("b", "app", "releaseName: b, serviceAccountName: boss, targetNamespace: NS, storageNamespace: NS");
    fleet.write("cluster/b.yaml", &foreign.replace("namespace: NS}", "namespace: NS-other}"));
    fleet.expect("", "a=installed b=installed");
    ["a", "b"].iter().for_each(|name| fleet.remove(&format!("cluster/{name}.yaml")));
    let ended = fleet.expect("--prune --prune-limit 100 --default-service-account tenant", "a=failed b=failed");
    ended.says(&format!("system:serviceaccount:{}:tenant", fleet.namespace));
    fleet.expect("--prune --prune-limit 100", "a=pruned b=pruned");
}

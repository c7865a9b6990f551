use super::fleet::{Ended, Fleet, NOTHING, config_map, helm_release, kustomization, marked};
use super::records::ledger;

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
    fleet.expect("", "a=unchanged b=unchanged");
    assert_eq!(fleet.writes("", "a=unchanged b=unchanged"), NOTHING);
    assert_eq!(fleet.writes("--prune --dry-run", "a=unchanged b=unchanged c=pruned"), NOTHING);
    assert_eq!(fleet.writes("--prune --only a", "a=unchanged"), NOTHING);
    fleet.expect("--prune --only a --only flux-system", "a=unchanged c=pruned");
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
    fleet.write("cluster/a.yaml", &marked(&helm_release("a", "app", "releaseName: c"), "prune: disabled"));
    fleet.expect("--prune", "a=failed").says("is exempt from pruning");
    fleet.expect("--prune --allow-data-loss", "a=installed");
}

#[test]
fn a_typo_in_only_is_told_before_anything_is_written() {
    let fleet = Fleet::new();
    fleet.release("a", "");
    fleet.expect("", "a=installed");
    fleet.remove("cluster/a.yaml");
    fleet.release("b", "");
    assert_eq!(fleet.run("--prune --only b --only nope").says("matches nothing").code, Some(1));
    assert_eq!([fleet.history("a"), fleet.history("b")], ["1:deployed", ""]);
}

#[test]
fn a_release_is_uninstalled_with_the_account_that_the_ledger_has() {
    let fleet = Fleet::new();
    let other = fleet.other_namespace();
    fleet.tool(&format!("kubectl create rolebinding boss --clusterrole=cluster-admin --serviceaccount={other}:boss"));
    fleet.release("a", "");
    let foreign =
        helm_release("b", "app", "releaseName: b, serviceAccountName: boss, targetNamespace: NS, storageNamespace: NS");
    fleet.write("cluster/b.yaml", &foreign.replace("namespace: NS}", "namespace: NS-other}"));
    fleet.expect("", "a=installed b=installed");
    ["a", "b"].iter().for_each(|name| fleet.remove(&format!("cluster/{name}.yaml")));
    let ended = fleet.expect("--prune --prune-limit 100 --default-service-account tenant", "a=failed b=pruned");
    ended.says(&format!("system:serviceaccount:{}:tenant", fleet.namespace));
    fleet.expect("--prune --prune-limit 100", "a=pruned");
}

#[test]
fn nothing_is_pruned_of_a_kustomization_that_is_not_applied() {
    let fleet = Fleet::new();
    let prune = "--all --prune --prune-limit 100";
    let fill = |name: &str| {
        let own = config_map(&format!("{name}-own"), "");
        fleet.write("apps/all.yaml", &[helm_release(name, "app", ""), own].concat());
    };
    fleet.kustomization("infra", "");
    fleet.kustomization("apps", "dependsOn: [{name: infra}]");
    fleet.write("infra/base.yaml", &helm_release("base", "app", ""));
    fleet.write("apps/nested.yaml", &kustomization("nested", ""));
    fleet.write("nested/all.yaml", &(helm_release("deep", "app", "") + &config_map("deep-own", "")));
    fleet.write("cluster/free.yaml", &(helm_release("free", "app", "") + &config_map("free-own", "")));
    fill("old");
    fleet.expect(prune, "base=installed deep=installed free=installed old=installed");
    let left = || ["old", "old-own", "deep", "deep-own"].map(|name| fleet.has(&format!("configmaps/{name}")));

    fill("new");
    fleet.remove("apps/nested.yaml");
    fleet.expect(&format!("{prune} --only base --only infra"), "base=unchanged");
    assert_eq!(left(), [true; 4]);

    fleet.write("infra/base.yaml", &helm_release("base", "app", "values: {hook: failure}"));
    fleet.remove("cluster/free.yaml");
    fleet.expect("--prune --prune-limit 100", "base=failed deep=blocked free=pruned new=blocked old=blocked");
    fleet.expect(prune, "base=failed deep=blocked new=blocked old=blocked").says("stays until Kustomization");
    assert_eq!((left(), fleet.has("configmaps/free-own")), ([true; 4], false));

    fleet.write("infra/base.yaml", &helm_release("base", "app", ""));
    fleet.expect(prune, "base=upgraded deep=pruned new=installed old=pruned");
    assert_eq!(left(), [false; 4]);
}

#[test]
fn a_namespace_stays_while_a_release_waits_to_be_pruned() {
    let fleet = Fleet::new();
    fleet.write("cluster/home.yaml", "{apiVersion: v1, kind: Namespace, metadata: {name: NS-home}}");
    fleet.kustomization("apps", "");
    fleet.write("apps/a.yaml", &helm_release("a", "app", "targetNamespace: NS-home"));
    fleet.expect("--all", "a=installed");
    fleet.remove("cluster/home.yaml");
    fleet.write("apps/a.yaml", "");
    fleet.kustomization("apps", "dependsOn: [{name: nope}]");
    fleet.expect("--all --prune --allow-data-loss", "a=blocked");
    assert_eq!(fleet.api.get(&format!("/api/v1/namespaces/{}-home", fleet.namespace))["status"]["phase"], "Active");
}

#[test]
fn what_a_chart_held_stays_until_the_chart_is_upgraded() {
    let fleet = Fleet::new();
    fleet.write("charts/outer/Chart.yaml", "{apiVersion: v2, name: outer, version: 1.0.0}");
    fleet.write("charts/outer/templates/inner.yaml", &helm_release("inner", "app", ""));
    fleet.write("cluster/outer.yaml", &helm_release("outer", "outer", ""));
    fleet.expect("", "inner=installed outer=installed");
    fleet.remove("charts/outer/templates/inner.yaml");
    fleet.expect("--prune --only flux-system", "");
    fleet.expect("--prune --only outer", "inner=pruned outer=upgraded");
}

#[test]
fn the_limit_holds_after_the_replacements_are_installed() {
    for (first, is_release) in [("--prune", true), ("", true), ("--prune", false), ("", false)] {
        let fleet = Fleet::new();
        let one =
            |name| if is_release { format!("---\n{}", helm_release(name, "app", "")) } else { config_map(name, "") };
        fleet.write("cluster/all.yaml", &["a", "b"].map(one).concat());
        fleet.run("--all");
        fleet.write("cluster/all.yaml", &["c", "d", "e"].map(one).concat());
        fleet.run(&format!("--all {first}"));
        for flags in ["--all --prune --dry-run", "--all --prune", "--all --prune"] {
            assert_eq!(fleet.run(flags).says("2 of 2").code, Some(1));
        }
        assert!(fleet.has("configmaps/a") && fleet.has("configmaps/c"));

        // What comes back starts afresh.
        fleet.write("cluster/all.yaml", &["a", "b", "c", "d", "e"].map(one).concat());
        fleet.run("--all");
        fleet.write("cluster/all.yaml", &["c", "d", "e"].map(one).concat());
        assert_eq!((fleet.run("--all --prune").code, fleet.has("configmaps/a")), (Some(0), false));

        fleet.write("cluster/all.yaml", &["f", "g", "h"].map(one).concat());
        fleet.run("--all --prune").says("3 of 3");
        assert_eq!((fleet.run("--all --prune --prune-limit 100").code, fleet.has("configmaps/c")), (Some(0), false));
    }
}

#[test]
fn a_suspended_newcomer_that_cannot_be_rendered_is_no_obstacle() {
    let fleet = Fleet::new();
    fleet.release("a", "");
    fleet.expect("", "a=installed");
    fleet.remove("cluster/a.yaml");
    fleet.release("later", "suspend: true, valuesFrom: [{kind: Secret, name: nope}]");
    fleet.expect("--prune", "a=pruned later=skipped");
}

#[test]
fn a_count_of_failures_goes_with_its_helm_release() {
    let fleet = Fleet::new();
    fleet.release("a", "values: {hook: failure}, install: {remediation: {remediateLastFailure: true}}");
    fleet.release("b", "values: {hook: failure}");
    let counts = || ledger(&fleet, "release").iter().filter(|(_, entry)| entry["failures"]["count"] == 1).count();
    fleet.expect("", "a=failed b=failed");
    fleet.expect("--prune", "a=failed b=failed");
    ["a", "b"].iter().for_each(|name| fleet.remove(&format!("cluster/{name}.yaml")));
    fleet.expect("--prune --name other", "");
    assert_eq!(counts(), 2);
    fleet.expect("--prune", "b=pruned");
    assert_eq!(counts(), 0);
}

#[test]
fn an_uninstall_does_not_wait_for_a_namesake_that_a_controller_makes() {
    let fleet = Fleet::new();
    fleet.release("a", "timeout: 5s");
    fleet.expect("", "a=installed");
    fleet.remove("cluster/a.yaml");
    let maps = fleet.path("configmaps");
    let proxy = fleet.proxy(move |request, api| {
        let answer = api.forward(request);
        if request.method == "DELETE" && request.path.starts_with(&maps) {
            api.create(&maps, serde_json::json!({"metadata": {"name": "a"}}));
        }
        answer
    });
    Ended::of(fleet.spawn_through(&proxy, "--prune")).is("a=pruned");
    assert!(fleet.has("configmaps/a"));
}

//! What keeps a release from being pruned.

use super::fleet::{Ended, Fleet, SOURCE, config_map, helm_release, kustomization, marked};
use crate::rig::stdout;

const PRUNE: &str = "--all --prune --prune-limit 100";

fn unpruned(name: &str, spec: &str) -> String {
    kustomization(name, spec).replace("prune: true", "prune: false")
}

/// Gives the folder `name` a release and a ConfigMap.
fn fill(fleet: &Fleet, name: &str) {
    fleet.write(&format!("{name}/a.yaml"), &(helm_release(name, "app", "") + &config_map(&format!("{name}-own"), "")));
}

#[test]
fn a_removed_kustomization_takes_with_it_what_it_would_under_flux() {
    let fleet = Fleet::new();
    let cases = [
        ("cluster/deletes.yaml", unpruned("deletes", "deletionPolicy: Delete"), false),
        ("cluster/marked.yaml", marked(&kustomization("marked", ""), "prune: disabled"), true),
        ("cluster/mirrors.yaml", unpruned("mirrors", ""), true),
        ("parent/nested.yaml", kustomization("nested", ""), true),
        ("cluster/orphans.yaml", kustomization("orphans", "deletionPolicy: Orphan"), true),
        ("cluster/plain.yaml", kustomization("plain", ""), false),
    ];
    let name = |file: &'static str| file.split(['/', '.']).nth(1).unwrap();
    fleet.write("cluster/parent.yaml", &unpruned("parent", ""));
    for (file, object, _) in &cases {
        fleet.write(file, object);
        fill(&fleet, name(file));
    }
    fleet.expect(PRUNE, &cases.each_ref().map(|(file, ..)| format!("{}=installed", name(file))).join(" "));
    cases.iter().for_each(|(file, ..)| fleet.write(file, ""));
    fleet.expect(PRUNE, "deletes=pruned plain=pruned");
    for (file, _, stays) in cases {
        assert_eq!(["", "-own"].map(|end| fleet.has(&format!("configmaps/{}{end}", name(file)))), [stays; 2], "{file}");
    }
}

#[test]
fn what_left_while_its_owner_did_not_prune_stays_for_good() {
    let fleet = Fleet::new();
    fleet.kustomization("apps", "");
    fill(&fleet, "apps");
    fleet.expect(PRUNE, "apps=installed");
    fleet.write("cluster/apps.yaml", &unpruned("apps", ""));
    fleet.write("apps/a.yaml", "");
    fleet.expect(PRUNE, "");
    fleet.kustomization("apps", "");
    fleet.expect(PRUNE, "");
    fleet.remove("cluster/apps.yaml");
    fleet.expect(PRUNE, "");
    assert!(fleet.has("configmaps/apps") && fleet.has("configmaps/apps-own"));
}

#[test]
fn a_new_mark_counts_even_if_nothing_can_be_applied() {
    let fleet = Fleet::new();
    let obstacles = [
        ("blocked", "dependsOn: [{name: nope}]"),
        ("lost", "valuesFrom: [{kind: Secret, name: nope}]"),
        ("ring", "dependsOn: [{name: ring}]"),
    ];
    obstacles.iter().for_each(|(name, _)| fleet.release(name, ""));
    fleet.kustomization("apps", "");
    fill(&fleet, "apps");
    fleet.expect(PRUNE, "apps=installed blocked=installed lost=installed ring=installed");

    for (name, spec) in obstacles {
        fleet.write(&format!("cluster/{name}.yaml"), &marked(&helm_release(name, "app", spec), "prune: disabled"));
    }
    fleet.kustomization("apps", "deletionPolicy: Orphan");
    fleet.write("apps/a.yaml", "not: [yaml");
    fleet.expect(PRUNE, "blocked=blocked lost=failed ring=failed");
    ["apps", "blocked", "lost", "ring"].iter().for_each(|name| fleet.remove(&format!("cluster/{name}.yaml")));
    fleet.expect(PRUNE, "");
    assert!(fleet.has("configmaps/apps-own"));
}

#[test]
fn a_chart_that_has_held_a_release_is_looked_into_wherever_it_comes_from() {
    let fleet = Fleet::new();
    fleet.write("charts/outer/Chart.yaml", "{apiVersion: v2, name: outer, version: 1.0.0}");
    fleet.write("charts/outer/templates/inner.yaml", &helm_release("inner", "app", ""));
    fleet.write("cluster/outer.yaml", &helm_release("outer", "outer", ""));
    fleet.expect("", "inner=installed outer=installed");

    fleet.tool("helm package repo/charts/outer -d served");
    fleet.tool("helm repo index served");
    let server = fleet.sandbox.serve("served");
    let head = "apiVersion: source.toolkit.fluxcd.io/v1, kind: HelmRepository, metadata: {name: charts, namespace: NS}";
    fleet.write("cluster/charts.yaml", &format!("{{{head}, spec: {{interval: 1m, url: '{}'}}}}", server.url()));
    let remote = helm_release("outer", "outer", "").replace("charts/", "");
    fleet.write("cluster/outer.yaml", &remote.replace(SOURCE, "sourceRef: {kind: HelmRepository, name: charts}"));
    let ended = fleet.run("--prune");
    assert!(ended.statuses("releases").starts_with("inner=unchanged") && ended.code == Some(0), "{}", ended.text);

    fleet.remove("charts/outer/templates/inner.yaml");
    fleet.write("cluster/outer.yaml", &helm_release("outer", "outer", ""));
    fleet.expect("--prune", "inner=pruned outer=upgraded");
}

#[test]
fn a_typo_is_not_taken_for_a_removal() {
    let fleet = Fleet::new();
    let run = || {
        Ended::from(
            fleet.sandbox.command("foresail reconcile repo --repo repo --prune --format json").output().unwrap(),
        )
    };
    fleet.write("values.yaml", "not: an object");
    fleet.release("a", "");
    run().is("a=installed");
    let typos = [
        ("HelmRelease", "HelmRelase"),
        ("HelmRelease", "Release"),
        ("helm.toolkit", "helm.tolkit"),
        ("kind: H", "  kind: H"),
        ("kind: H", "knd: H"),
    ];
    for (right, wrong) in typos {
        fleet.write("cluster/a.yaml", &helm_release("a", "app", "").replace(right, wrong));
        assert_eq!(run().says("nothing is pruned").code, Some(1), "{wrong}");
    }
    fleet.remove("cluster/a.yaml");
    run().is("a=pruned");
}

#[test]
fn the_spelling_of_the_address_does_not_make_another_installation() {
    let fleet = Fleet::new();
    let git = |line: &str| stdout(&mut fleet.sandbox.command(&format!("git -C repo {line}")));
    git("init");
    git("remote add origin https://me:token@git.example/fleet.git");
    fleet.release("a", "");
    fleet.expect("--offline", "a=installed");
    fleet.remove("cluster/a.yaml");
    git("remote set-url origin https://git.example/other");
    fleet.expect("--offline --prune", "");
    git("remote set-url origin git@git.example:fleet");
    fleet.expect("--offline --prune", "a=pruned");
}

#[test]
fn an_orphan_is_safe_from_a_namesake_of_its_owner() {
    let keepers = [
        unpruned("apps", ""),
        kustomization("apps", "deletionPolicy: Orphan"),
        marked(&kustomization("apps", ""), "prune: disabled"),
    ];
    for keeper in keepers {
        let fleet = Fleet::new();
        let check = || {
            fleet.expect(PRUNE, "");
            assert!(fleet.has("configmaps/apps") && fleet.has("configmaps/apps-own"), "{keeper}");
        };
        fleet.write("cluster/apps.yaml", &keeper);
        fill(&fleet, "apps");
        fleet.expect(PRUNE, "apps=installed");
        fleet.remove("cluster/apps.yaml");
        check();
        fleet.write("apps/a.yaml", &config_map("new", ""));
        fleet.kustomization("apps", "");
        check();
        fleet.remove("cluster/apps.yaml");
        check();
        assert!(!fleet.has("configmaps/new"));
    }
}

#[test]
fn an_orphan_that_comes_back_to_git_can_be_pruned_again() {
    let fleet = Fleet::new();
    fleet.kustomization("apps", "deletionPolicy: Orphan");
    fill(&fleet, "apps");
    fleet.expect(PRUNE, "apps=installed");
    fleet.remove("cluster/apps.yaml");
    fleet.expect(PRUNE, "");
    fleet.kustomization("apps", "");
    fleet.expect(PRUNE, "apps=unchanged");
    fleet.write("apps/a.yaml", "");
    fleet.expect(PRUNE, "apps=pruned");
    assert!(!fleet.has("configmaps/apps-own"));
}

#[test]
fn a_new_mark_on_an_object_counts_even_if_it_cannot_be_applied() {
    let fleet = Fleet::new();
    let names = ["marked", "moved", "plain", "unmarked"];
    let kept = |name| marked(&config_map(name, ""), "prune: disabled");
    fleet.kustomization("apps", "");
    fleet.write("apps/a.yaml", &["marked", "plain", "unmarked"].map(|name| config_map(name, "")).concat());
    fleet.write("cluster/a.yaml", &config_map("moved", ""));
    fleet.expect(PRUNE, "");

    fleet.kustomization("apps", "dependsOn: [{name: nope}]");
    fleet.remove("cluster/a.yaml");
    fleet.write("apps/a.yaml", &["marked", "moved", "unmarked"].map(kept).concat());
    fleet.run(PRUNE).says("it waits for");
    fleet.kustomization("apps", "");
    fleet.write("apps/a.yaml", &config_map("unmarked", ""));
    fleet.expect(PRUNE, "");
    fleet.write("apps/a.yaml", "");
    fleet.expect(PRUNE, "");
    assert_eq!(names.map(|name| fleet.has(&format!("configmaps/{name}"))), [true, true, false, false]);
}

//! Finding clusters with no configuration.

use crate::rig::*;

#[track_caller]
fn clusters(repo: &Repo) -> Vec<String> {
    let mut clusters = repo.build("").column("kustomizations", "cluster");
    clusters.dedup();
    clusters
}

/// One cluster, and a folder with a Kustomization for each of two applications.
fn home() -> Repo {
    let application = |repo: Repo, name: &str| {
        repo.with(&format!("apps/{name}/ks.yaml"), kustomization(name, &format!("apps/{name}/app"), ""))
            .with(&format!("apps/{name}/app/a.yaml"), config_map(&format!("shop/{name}"), "{}"))
    };
    let repo = Repo::cluster("").with("apps/kustomization.yaml", "resources: [db/ks.yaml, web/ks.yaml]");
    ["db", "web"].into_iter().fold(repo, application)
}

fn bootstrapped(repo: Repo, folder: &str) -> Repo {
    repo.with(&format!("{folder}/flux-system/gotk-sync.yaml"), kustomization("flux-system", folder, ""))
}

#[test]
fn without_bootstrap_files_a_cluster_is_what_no_other_reaches() {
    let repo = Repo::new()
        .with("clusters/a/ks.yaml", kustomization("apps", "apps", ""))
        .with("clusters/b/ks.yaml", kustomization("apps", "apps", ""))
        .with("apps/nested.yaml", kustomization("nested", "leaf", ""))
        .with("leaf/a.yaml", release("a", "echo", ""));
    assert_eq!(repo.build("").exits(0).column("releases", "cluster"), ["clusters/a", "clusters/b"]);
}

#[test]
fn what_is_retired_is_no_cluster() {
    let old = kustomization("old", "apps/old/app", "");
    assert_eq!(clusters(&home().with(".archive/old/ks.yaml", &old)), ["cluster"]);
    assert_eq!(clusters(&home().with("attic/old/ks.yaml", &old).with(".sourceignore", "attic/")), ["cluster"]);
    assert_eq!(clusters(&bootstrapped(bootstrapped(home(), ".archive/old"), "cluster")), ["cluster"]);
    let hidden = Repo::new().with(".flux/ks.yaml", kustomization("apps", "apps", "")).with("apps/a.yaml", "");
    assert_eq!(clusters(&hidden), [".flux"]);
    assert_eq!(clusters(&hidden.with("apps/db/ks.yaml", kustomization("db", "db", ""))), [".flux"]);
}

#[test]
fn what_a_broken_kustomization_would_reach_is_no_cluster() {
    assert_eq!(clusters(&home().edit("apps/kustomization.yaml", "web/", "wbe/")), ["cluster"]);
    let unmapped = |name, path| kustomization(name, path, "").replace("GitRepository", "OCIRepository");
    let repo = Repo::new()
        .with("k8s/cluster/ks.yaml", unmapped("apps", "apps"))
        .with("k8s/apps/db/ks.yaml", unmapped("db", "apps/db/app"))
        .with("k8s/apps/web/ks.yaml", unmapped("web", "apps/web/app"));
    assert_eq!(clusters(&repo), ["k8s/cluster"]);
    repo.build("").says("`OCIRepository/flux-system/flux-system: {path: k8s}`");
}

#[test]
fn a_tenants_path_is_not_taken_for_the_clusters_own() {
    let tenant = kustomization("team", "prod", "").replace("GitRepository", "OCIRepository");
    let repo = bootstrapped(Repo::new(), "clusters/prod").with("clusters/prod/team.yaml", tenant);
    repo.build("").says("source-undefined").never_shows("source-mappable");
}

#[test]
fn an_overlay_of_kustomizations_is_a_cluster() {
    for (shared, listed) in [("clusters/base/ks.yaml", "../base"), ("clusters/ks.yaml", "../ks.yaml")] {
        let repo = Repo::new().with(shared, kustomization("apps", "apps", "")).with("apps/a.yaml", "");
        let repo = repo
            .with("clusters/base/kustomization.yaml", if listed == "../base" { "resources: [ks.yaml]" } else { "" });
        let overlay = |repo: Repo, name| {
            repo.with(&format!("clusters/{name}/kustomization.yaml"), format!("resources: [{listed}]"))
        };
        assert_eq!(clusters(&["dev", "prod"].into_iter().fold(repo, overlay)), ["clusters/dev", "clusters/prod"]);
    }
}

#[test]
fn a_cluster_without_bootstrap_files_beside_others_is_pointed_out() {
    let fleet = || {
        let apps = kustomization("apps", "apps", "");
        bootstrapped(Repo::new(), "clusters/a")
            .with("clusters/b/apps.yaml", apps)
            .with("apps/a.yaml", release("a", "echo", ""))
    };
    fleet().run("check").exits(0).says("`clusters/b` has Flux Kustomizations that no cluster reaches");
    let reached = fleet().with("clusters/a/shared.yaml", kustomization("shared", "clusters/b", ""));
    reached.run("check").exits(0).never_shows("no cluster reaches");

    let base = bootstrapped(fleet(), "clusters/b");
    let diff = fleet().run(&format!("diff --format json --base-dir {}", base.path("").display()));
    assert_eq!(diff.column("changes", "name"), ["flux-system"]);
}

#[test]
fn an_application_that_is_switched_off_is_no_cluster() {
    let repo = Repo::new()
        .with("clusters/prod/ks.yaml", kustomization("web", "apps/web", ""))
        .with("apps/web/a.yaml", "")
        .with("apps/off/ks.yaml", kustomization("off", "apps/off/app", ""))
        .with("management/ks.yaml", kustomization("web", "apps/web", ""));
    assert_eq!(clusters(&repo), ["clusters/prod", "management"]);
}

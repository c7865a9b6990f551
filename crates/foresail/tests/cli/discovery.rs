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

fn with_overlay(repo: Repo, folder: &str, listed: &str) -> Repo {
    repo.with(&format!("{folder}/kustomization.yaml"), format!("resources: [{listed}]"))
}

fn with_kustomization(repo: Repo, folder: &str) -> Repo {
    let repo = repo.with(&format!("{folder}/ks.yaml"), kustomization("apps", "apps", "")).with("apps/a.yaml", "");
    with_overlay(repo, folder, "ks.yaml")
}

#[test]
fn an_overlay_of_a_base_is_a_cluster() {
    let repo = with_kustomization(Repo::new(), "clusters/base");
    let repo = with_overlay(with_overlay(repo, "clusters/prod", "../base"), "tests/kind", "../../clusters/prod");
    let repo = with_overlay(repo.with("clusters/prod/b.yaml", ""), "clusters/dev", "../base, ../prod/b.yaml");
    assert_eq!(clusters(&repo), ["clusters/dev", "clusters/prod"]);
}

#[test]
fn a_cluster_stays_one_whatever_borrows_from_it() {
    let fleet = || ["clusters/prod", "clusters/staging"].into_iter().fold(Repo::new(), with_kustomization);
    for (folder, listed) in
        [("clusters/dev", "../prod/ks.yaml"), ("clusters", "prod, staging"), ("bootstrap", "../clusters/prod")]
    {
        assert_eq!(clusters(&with_overlay(fleet(), folder, listed)), ["clusters/prod", "clusters/staging"]);
    }
    with_overlay(fleet(), "clusters/dev", "../prod").build("").says("`clusters/dev` looks like a cluster");
    let foreign = kustomization("team", "clusters/staging", "").replace("GitRepository", "OCIRepository");
    let repo = fleet().with("clusters/prod/team.yaml", foreign);
    assert_eq!(clusters(&with_overlay(repo, "clusters/prod", "ks.yaml, team.yaml")).len(), 2);
}

#[test]
fn a_cluster_without_bootstrap_files_beside_others_is_pointed_out() {
    let fleet = || {
        let apps = kustomization("apps", "apps", "");
        bootstrapped(Repo::new(), "clusters/a")
            .with("clusters/b/apps.yaml", apps)
            .with("apps/a.yaml", release("a", "echo", ""))
    };
    fleet().run("check").exits(0).says("`clusters/b` looks like a cluster");
    let reached = fleet().with("clusters/a/shared.yaml", kustomization("shared", "clusters/b", ""));
    reached.run("check").exits(0).never_shows("looks like a cluster");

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
        .with("clusters/prod/agents.yaml", kustomization("agents", "management/agents", ""))
        .with("management/agents/a.yaml", "")
        .with("management/hub/ks.yaml", kustomization("web", "apps/web", ""));
    assert_eq!(clusters(&repo), ["clusters/prod", "management/hub"]);
}

#[test]
fn a_repository_in_a_subfolder_gets_its_remedy() {
    let repo =
        Repo::new().with("gitops/cluster/ks.yaml", kustomization("apps", "apps", "")).with("gitops/apps/a.yaml", "");
    repo.build("").exits(1).says("`--repo gitops`");
}

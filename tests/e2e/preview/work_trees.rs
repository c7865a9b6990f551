//! The shapes that a checkout comes in.

use super::fixture;
use crate::rig::{Sandbox, assert_has, stdout};

fn build_in(sandbox: &Sandbox, folder: &str) -> String {
    stdout(sandbox.command("foresail build").current_dir(sandbox.path(folder)))
}

#[test]
fn every_checkout_builds_as_the_plain_folder_does() {
    let sandbox = fixture("demo/after");
    let expected = build_in(&sandbox, "repo");
    sandbox.run("git -C repo init -q -b main");
    assert_eq!(build_in(&sandbox, "repo/apps/base"), expected, "no commits, from a subfolder");
    sandbox.commit("repo", &[]);
    sandbox.commit("repo", &[(".gitignore", "*.local.yaml\n"), ("clusters/prod/notes.local.yaml", "stray: true")]);
    assert_eq!(build_in(&sandbox, "repo"), expected, "an ignored file");
    sandbox.run("git -C repo worktree add -q --detach ../linked");
    sandbox.run(&format!("git clone -q --depth 1 file://{} shallow", sandbox.path("repo").display()));
    sandbox.run("git clone -q -c core.autocrlf=true repo windows");
    for folder in ["linked", "shallow", "windows"] {
        assert_eq!(build_in(&sandbox, folder), expected, "{folder}");
    }
}

/// The demo with `folder` as a submodule, and what it built before.
fn with_submodule(folder: &str) -> (Sandbox, String) {
    let sandbox = fixture("demo/after");
    for cluster in ["prod", "staging"] {
        let sync = format!("repo/clusters/{cluster}/flux-system/gotk-sync.yaml");
        sandbox.write(&sync, &sandbox.read(&sync).replace("  url:", &format!("  {RECURSES}\n  url:")));
    }
    let expected = build_in(&sandbox, "repo");
    sandbox.run(&format!("mv repo/{folder} module"));
    sandbox.commit("module", &[]);
    sandbox.commit("repo", &[]);
    sandbox.run(&format!("git -C repo -c protocol.file.allow=always submodule add -q ../module {folder}"));
    sandbox.commit("repo", &[]);
    (sandbox, expected)
}

const RECURSES: &str = "recurseSubmodules: true";

#[track_caller]
fn refusal(sandbox: &Sandbox, line: &str) -> String {
    let output = sandbox.command(line).output().unwrap();
    assert_eq!(output.status.code(), Some(1), "{line}");
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn charts_in_a_submodule_are_read_on_both_sides_of_a_diff() {
    let (sandbox, expected) = with_submodule("charts");
    assert_eq!(build_in(&sandbox, "repo"), expected);
    assert_eq!(super::json(&sandbox, "diff --repo repo --base HEAD --full")["verdict"], "none");
    sandbox.run("foresail init --repo repo");
    assert_has(&sandbox.read("repo/.github/workflows/foresail.yml"), "submodules: recursive");
    sandbox.run("actionlint repo/.github/workflows/foresail.yml");
}

#[test]
fn a_submodule_never_passes_for_an_empty_folder() {
    for folder in ["charts", "apps/prod"] {
        let (sandbox, _) = with_submodule(folder);
        sandbox.run("git clone -q repo plain");
        for line in ["build --repo plain", "diff --repo plain --base HEAD --head HEAD"] {
            assert_has(&refusal(&sandbox, &format!("foresail {line}")), "git submodule update --init");
        }
        sandbox.write("plain/.sourceignore", "*.md");
        assert_has(&refusal(&sandbox, "foresail build --repo plain"), "git submodule update --init");

        let sync = "repo/clusters/prod/flux-system/gotk-sync.yaml";
        sandbox.write(sync, &sandbox.read(sync).replace(RECURSES, ""));
        assert_has(&refusal(&sandbox, "foresail build --repo repo"), &format!("set `{RECURSES}`"));
    }
}

#[test]
fn a_submodule_that_nothing_reads_may_be_absent() {
    let sandbox = fixture("demo/after");
    let expected = build_in(&sandbox, "repo");
    sandbox.commit("theme", &[("stray.yaml", "no: object")]);
    sandbox.commit("repo", &[]);
    sandbox.run("git -C repo -c protocol.file.allow=always submodule add -q ../theme docs/theme");
    sandbox.commit("repo", &[]);
    sandbox.run("git clone -q repo plain");
    assert_eq!([build_in(&sandbox, "repo"), build_in(&sandbox, "plain")], [expected.clone(), expected]);
    assert_has(&refusal(&sandbox, "foresail diff --repo plain --base mian"), "did you mean `main`?");
}

#[test]
fn a_home_that_cannot_be_written_costs_only_the_cache() {
    let sandbox = fixture("demo/after");
    let server = sandbox.serve("served");
    sandbox.run("helm package repo/charts/database -d served");
    sandbox.run("helm repo index served");
    let objects = format!(
        "{{apiVersion: source.toolkit.fluxcd.io/v1, kind: HelmRepository, metadata: {{name: r, namespace: a}}, spec: {{url: '{}'}}}}\n---\n\
         {{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {{name: db, namespace: a}}, \
         spec: {{interval: 1m, chart: {{spec: {{chart: database, sourceRef: {{kind: HelmRepository, name: r}}}}}}}}}}\n",
        server.url()
    );
    sandbox.write("other/all.yaml", &objects);
    // Not even root can make a folder below a file.
    let built = stdout(sandbox.command("foresail build --repo other").env("HOME", sandbox.path("other/all.yaml")));
    assert_has(&built, "kind: StatefulSet");
}

/// A repository whose folder `fleet` has a Kustomization of `apps`, in which `apps/module` is a submodule.
fn searched_submodule() -> Sandbox {
    let sandbox = Sandbox::new();
    let claim = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: a, namespace: a}}";
    let apps = "{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: apps, namespace: flux-system}, \
                spec: {interval: 1m, prune: true, path: apps, sourceRef: {kind: GitRepository, name: flux-system}}}";
    sandbox.commit("module", &[("claim.yaml", claim)]);
    sandbox.commit("repo", &[("fleet/cluster/apps.yaml", apps), ("fleet/apps/none.yaml", "")]);
    sandbox.run("git -C repo -c protocol.file.allow=always submodule add -q ../module fleet/apps/module");
    sandbox.commit("repo", &[]);
    sandbox
}

#[test]
fn a_submodule_is_missed_below_a_subfolder_and_in_the_base() {
    let sandbox = searched_submodule();
    sandbox.run("git clone -q repo plain");
    assert_has(&refusal(&sandbox, "foresail check --repo plain/fleet"), "git submodule update --init");
    sandbox.write("plain/fleet/foresail.yaml", "sources: {GitRepository/flux-system/flux-system: {path: .}}");
    assert_has(&refusal(&sandbox, "foresail check --repo plain/fleet"), "git submodule update --init");

    for clone in ["repo", "plain"] {
        sandbox.run(&format!("git -C {clone} rm -q fleet/apps/module"));
    }
    assert_has(&sandbox.run("foresail diff --repo repo/fleet --base HEAD"), "risk[data-loss]");
    assert_has(&refusal(&sandbox, "foresail diff --repo plain/fleet --base HEAD"), "in the base, can't read");
}

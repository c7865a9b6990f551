//! The shapes that a checkout comes in.

use super::fixture;
use crate::rig::{Sandbox, stdout};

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

#[test]
fn charts_in_a_submodule_are_read_on_both_sides_of_a_diff() {
    let sandbox = fixture("demo/after");
    let expected = build_in(&sandbox, "repo");
    sandbox.run("mv repo/charts charts");
    sandbox.commit("charts", &[]);
    sandbox.commit("repo", &[]);
    sandbox.run("git -C repo -c protocol.file.allow=always submodule add -q ../charts charts");
    sandbox.commit("repo", &[]);
    assert_eq!(build_in(&sandbox, "repo"), expected);
    assert_eq!(super::json(&sandbox, "diff --repo repo --base HEAD --full")["verdict"], "none");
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
    crate::rig::assert_has(&built, "kind: StatefulSet");
}

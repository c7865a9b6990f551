//! A pull request can't read or write outside its repository, route by route.
#![cfg(unix)]

use std::os::unix::fs::symlink;

use crate::rig::*;

const OUTSIDE: &str = "from-outside";

/// A repository with a manifest, a values file and a chart beside it, and links to them inside it.
fn besieged() -> Repo {
    let repo = Repo::cluster("")
        .with("../out/map.yaml", config_map(&format!("shop/{OUTSIDE}"), "{}"))
        .with("../out/values.env", format!("key={OUTSIDE}"))
        .with("../out/values.txt", format!("key: {OUTSIDE}"))
        .with("../chart/Chart.yaml", "{apiVersion: v2, name: far, version: 1.0.0}")
        .with("../chart/templates/a.yaml", config_map(&format!("shop/{OUTSIDE}"), "{}"))
        .with("apps/empty.yaml", "");
    for name in ["out", "chart"] {
        symlink(repo.path("..").join(name), repo.path(&format!("link-{name}"))).unwrap();
    }
    repo
}

/// Tries a path that climbs out, an absolute one and a link, from a folder `depth` below the root.
fn refused(target: &str, depth: usize, place: impl Fn(Repo, &str) -> Repo) {
    for route in 0..3 {
        let repo = besieged();
        let absolute = repo.path("..").canonicalize().unwrap().join(target).display().to_string();
        let paths =
            [format!("{}{target}", "../".repeat(depth + 1)), absolute, format!("{}link-{target}", "../".repeat(depth))];
        place(repo, &paths[route]).build("cluster --show-secrets").exits(1).never_shows(OUTSIDE);
    }
}

#[test]
fn through_a_kustomizations_path() {
    refused("out", 0, |repo, path| repo.with("cluster/apps.yaml", kustomization("apps", path, "")));
}

#[test]
fn through_resources_patches_and_generators() {
    for (target, field) in [
        ("out/map.yaml", "resources: ['PATH']"),
        ("out/map.yaml", "patches: [{path: 'PATH'}]"),
        ("out/values.txt", "configMapGenerator: [{name: a, files: ['PATH']}]"),
        ("out/values.env", "secretGenerator: [{name: a, envs: ['PATH']}]"),
    ] {
        refused(target, 1, |repo, path| repo.with("apps/kustomization.yaml", field.replace("PATH", path)));
    }
}

#[test]
fn through_a_charts_path_values_files_and_dependencies() {
    let chart = |fields: &str| bare_release("a", &format!("chart: {{spec: {{{fields}, sourceRef: {HERE}}}}}"));
    refused("chart", 0, |repo, path| repo.with("apps/a.yaml", chart(&format!("chart: '{path}'"))));
    refused("out/values.txt", 0, |repo, path| {
        repo.with("apps/a.yaml", chart(&format!("chart: charts/echo, valuesFiles: ['{path}']")))
    });
    refused("chart", 2, |repo, path| {
        let dependency = format!("dependencies: [{{name: far, version: 1.x, repository: 'file://{path}'}}], name:");
        repo.edit("charts/echo/Chart.yaml", "name:", &dependency).with("apps/a.yaml", release("a", "echo", ""))
    });
}

#[test]
fn through_the_configuration() {
    refused("out/map.yaml", 0, |repo, path| repo.with("foresail.yaml", format!("standIns: ['{path}']")));
    refused("out", 0, |repo, path| {
        repo.with("foresail.yaml", format!("sources: {{GitRepository/flux-system/flux-system: {{path: '{path}'}}}}"))
    });
}

#[test]
fn a_link_in_a_chart_is_dropped_as_flux_drops_it() {
    let repo = besieged().with("apps/a.yaml", release("a", "echo", ""));
    symlink(repo.path("../out/map.yaml"), repo.path("charts/echo/templates/link.yaml")).unwrap();
    repo.build("").exits(0).never_shows(OUTSIDE);
}

#[test]
fn a_template_has_no_environment() {
    let repo = besieged().with_chart("nosy", "{{ env \"HOME\" }}").with("apps/a.yaml", release("a", "nosy", ""));
    repo.build("").exits(1).says("\"env\" not defined");
}

#[test]
fn resource_names_are_harmless_as_file_names() {
    let hostile =
        |name: &str| format!("{{apiVersion: v1, kind: ../Kind, metadata: {{name: '{name}', namespace: '..'}}}}\n---\n");
    let repo = Repo::cluster("")
        .with("apps/a.yaml", ["../../../../../../escaped", "/tmp/x", "a", "A", &"x".repeat(300)].map(hostile).concat());
    repo.run("build --output ../rendered").exits(0);
    assert_eq!(std::fs::read_dir(repo.path("../rendered/cluster/Kustomization/flux-system/apps")).unwrap().count(), 5);
}

#[test]
fn output_is_not_written_through_a_link() {
    let repo = besieged().with("rendered/.keep", "");
    symlink(repo.path("../out"), repo.path("rendered/cluster")).unwrap();
    repo.run("build cluster --output rendered").exits(1).says("is a link");
    assert_eq!(std::fs::read_dir(repo.path("../out")).unwrap().count(), 3);
}

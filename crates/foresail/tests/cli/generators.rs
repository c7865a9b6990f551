//! What source-watcher and flux-operator make. The expected values follow their source, since neither can be run.

use crate::rig::{Output, Repo, config_map, secret};

/// Builds `path` of the artifact `name`, which a generator with this further `spec` should make.
fn built(spec: &str, name: &str, path: &str) -> Output {
    let objects = format!(
        "apiVersion: source.extensions.fluxcd.io/v1beta1
kind: ArtifactGenerator
metadata: {{name: all, namespace: flux-system}}
spec: {{sources: [{{alias: repo, kind: GitRepository, name: flux-system}}], {spec}}}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {{name: made, namespace: flux-system}}
spec: {{interval: 1m, prune: true, path: {path}, sourceRef: {{kind: ExternalArtifact, {name}}}}}
"
    );
    let files = ["apps/Web/a", "apps/Web/sub/b", "apps/db/c"];
    let repo = Repo::new().with("cluster/all.yaml", objects);
    let add = |repo: Repo, file: &&str| {
        repo.with(&format!("{file}.yaml"), config_map(&format!("shop/{}", &file[file.len() - 1..]), "{}"))
    };
    files.iter().fold(repo, add).run("build cluster --offline --format json")
}

fn config_maps(output: &Output) -> String {
    let json = output.json();
    let made = json["kustomizations"].as_array().unwrap().iter().find(|it| it["name"] == "made").unwrap();
    made["resources"].as_array().unwrap().iter().map(|it| it["metadata"]["name"].as_str().unwrap()).collect()
}

#[test]
fn a_generator_copies_as_source_watcher_does() {
    for (copy, path, expected) in [
        ("from: '@repo/apps/Web/*.yaml'", "apps/Web", "a"),
        ("from: '@repo/apps/Web/*'", "apps/Web", "ab"),
        ("from: '@repo/apps/Web/**'", "sub", "b"),
        ("from: '@repo/apps/**/*.yaml'", "apps", "ac"),
        ("from: '@repo/apps/Web'", "Web", "ab"),
        ("from: '@repo/apps/**', exclude: [sub]", ".", "ac"),
        ("from: '@repo/apps/**', exclude: ['Web/**']", ".", "c"),
        ("from: '@repo/apps/db/c.yaml'", ".", "c"),
    ] {
        let spec = format!("artifacts: [{{name: it, copy: [{{{copy}, to: '@artifact/'}}]}}]");
        assert_eq!(config_maps(&built(&spec, "name: it", path).exits(0)), expected, "{copy}");
    }
    built("artifacts: [{name: it, copy: [{from: '@repo/*.yaml', to: '@artifact/'}]}]", "name: it", ".")
        .exits(1)
        .prints("matches no file");
}

#[test]
fn a_path_pattern_makes_an_artifact_for_each_folder() {
    let spec = |name: &str| {
        format!(
            "pathPattern: '@repo/apps/{{app}}', artifacts: [{{name: '{name}', copy: [{{from: '@repo/apps/{{app}}/**', to: '@artifact/'}}]}}]"
        )
    };
    assert_eq!(config_maps(&built(&spec("app-{app}"), "name: app-web", ".").exits(0)), "ab");
    assert_eq!(config_maps(&built(&spec("app-{app}"), "name: app-db", ".").exits(0)), "c");
    built(&spec("app-{app}"), "name: app-cache", ".").prints("source-undefined");
    built(&spec("same"), "name: same", ".").exits(1).prints("2 folders");
    built(&spec("app-{other}"), "name: app-db", ".").exits(1).prints("has no `{other}`");
}

#[test]
fn an_artifact_may_be_in_another_namespace() {
    let spec = "artifacts: [{name: it, namespace: shop, copy: [{from: '@repo/apps/db/**', to: '@artifact/'}]}]";
    assert_eq!(config_maps(&built(spec, "name: it, namespace: shop", ".").exits(0)), "c");
    built(spec, "name: it", ".").prints("source-undefined");
}

#[test]
fn a_resource_set_gets_checksums_and_masks_those_of_secrets() {
    let checksum = |from: &str| {
        let set = format!(
            "apiVersion: fluxcd.controlplane.io/v1
kind: ResourceSet
metadata: {{name: set, namespace: shop}}
spec:
  resources:
    - {{apiVersion: v1, kind: ConfigMap, metadata: {{name: own, namespace: shop}}, data: {{b: '2', a: '1'}}}}
    - apiVersion: example.com/v1
      kind: Worker
      metadata: {{name: it, namespace: shop}}
      spec: {{template: {{metadata: {{annotations: {{fluxcd.controlplane.io/checksumFrom: '{from}'}}}}}}}}
"
        );
        let data = config_map("shop/other", "{c: '3'}") + &secret("shop/key", "{d: hunter2-hunter2}");
        Repo::cluster("").with("apps/set.yaml", set).with("apps/data.yaml", data).build("")
    };
    let written = |output: Output| {
        output.resource("Worker", "it")["spec"]["template"]["metadata"]["annotations"]["fluxcd.controlplane.io/checksum"].clone()
    };
    // printf 'ConfigMap/shop/own\0a\0%s\0b\0%s\0ConfigMap/shop/other\0c\0%s\0' 1 2 3 | sha256sum
    assert_eq!(
        written(checksum("ConfigMap/shop/own, ConfigMap/shop/other")),
        "sha256:dbcdb29221895ad1d287f0d20e9ea6c847a7d005ab8f8b65919d0f88c3f84c69"
    );
    assert!(!written(checksum("Secret/shop/key")).as_str().unwrap().starts_with("sha256:"));
    checksum("ConfigMap/shop/gone").exits(0).prints("unknown-object");
    checksum("shop/own").exits(1).prints("must list entries");
}

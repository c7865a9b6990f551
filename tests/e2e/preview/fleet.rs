//! A made mono-repo of public charts, which come from `FORESAIL_CORPUS`.

use serde_json::Value;

use super::{json, project};
use crate::rig::{Sandbox, stdout};

fn make(sandbox: &Sandbox, arguments: &str) {
    let corpus = std::env::var_os("FORESAIL_CORPUS").expect("FORESAIL_CORPUS should name the corpus");
    let mut command = sandbox.command("python3");
    stdout(command.arg(project("tests/bench/monorepo.py")).args(arguments.split(' ')).env("FORESAIL_CORPUS", corpus));
}

fn of_releases(built: &Value, field: &str) -> Vec<Value> {
    built["releases"].as_array().unwrap().iter().map(|release| release[field].clone()).collect()
}

#[test]
fn a_hundred_releases_from_git_and_from_a_helm_repository() {
    let sandbox = Sandbox::new();
    let server = sandbox.serve("remote-charts");
    make(&sandbox, "local --releases 100");
    make(&sandbox, &format!("remote --releases 100 --charts-url {}", server.url()));

    let local = json(&sandbox, "build --repo local");
    assert_eq!(of_releases(&local, "status"), ["rendered"; 100]);
    let build = |flags: &str| sandbox.run(&format!("foresail build --repo remote --format json {flags}"));
    let first = build("");
    assert!(of_releases(&serde_json::from_str(&first).unwrap(), "resources") == of_releases(&local, "resources"));

    let mut paths = server.take_paths();
    assert_eq!(paths.len(), 11, "the index and ten archives: {paths:?}");
    paths.sort();
    paths.dedup();
    assert_eq!(paths.len(), 11);
    assert!(build("") == first && build("--offline") == first);
    assert_eq!(server.take_paths(), [""; 0]);

    for repo in ["local", "remote"] {
        let diff = json(&sandbox, &format!("diff --repo {repo} --base HEAD~1 --head HEAD --cache-dir empty"));
        let changes = diff["changes"].as_array().unwrap().iter().filter(|change| change["kind"] == "HelmRelease");
        assert_eq!(changes.map(|change| &change["name"]).collect::<Vec<_>>(), ["podinfo-0000"]);
    }
    assert_eq!(server.take_paths().len(), 11, "a diff looks into each chart once");
    json(&sandbox, "diff --repo remote --base HEAD~1 --head HEAD --cache-dir empty");
    assert_eq!(server.take_paths(), [""; 0]);
}

#[test]
fn an_oci_chart_gets_its_digest_and_a_failed_download_fails_alone() {
    let sandbox = super::fixture("demo/after");
    let registry = crate::rig::registry::Registry::anonymous(&sandbox);
    sandbox.run("helm package repo/charts/database");
    sandbox.run(&format!("helm push database-1.1.0.tgz oci://{}/charts --plain-http", registry.host));
    let digest = sandbox.run(&format!("oras resolve --plain-http {}/charts/database:1.1.0", registry.host));
    let objects = |name: &str, tag: &str| {
        format!(
            "{{apiVersion: source.toolkit.fluxcd.io/v1, kind: OCIRepository, metadata: {{name: {name}, namespace: a}}, \
             spec: {{interval: 1m, insecure: true, url: 'oci://{}/charts/database', ref: {{tag: {tag}}}}}}}\n---\n\
             {{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {{name: {name}, namespace: a}}, \
             spec: {{interval: 1m, chartRef: {{kind: OCIRepository, name: {name}}}}}}}\n---\n",
            registry.host
        )
    };
    sandbox.write("oci/all.yaml", &(objects("good", "1.1.0") + &objects("lost", "9.9.9")));
    let build = || {
        let output = sandbox.command("foresail build --repo oci --format json --cache-dir cache").output().unwrap();
        assert_eq!(output.status.code(), Some(1));
        serde_json::from_slice::<Value>(&output.stdout).unwrap()
    };
    let built = build();
    assert_eq!(of_releases(&built, "status"), ["rendered", "failed"]);
    assert_eq!(built["releases"][0]["chart"]["version"], format!("1.1.0+{}", &digest["sha256:".len()..][..12]));
    crate::rig::assert_has(built["releases"][1]["message"].as_str().unwrap(), "OCIRepository a/lost");

    assert!(!sandbox.run("foresail cache info --cache-dir cache").contains(" 0 downloads"));
    sandbox.run("foresail cache prune --all --cache-dir cache");
    crate::rig::assert_has(&sandbox.run("foresail cache info --cache-dir cache"), " 0 downloads");
    sandbox.write("oci/foresail.yaml", "allowedHosts: [charts.example.com]");
    assert_eq!(of_releases(&build(), "status"), ["failed"; 2]);
}

#[test]
fn an_address_with_a_secret_in_it_is_not_logged() {
    let sandbox = Sandbox::new();
    let server = sandbox.serve("nothing");
    let root = "{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: apps, namespace: a}, spec: {interval: 1m, \
        prune: true, path: apps, sourceRef: {kind: GitRepository, name: here}, postBuild: {substituteFrom: [{kind: Secret, name: s}]}}}\n---\n\
        {apiVersion: v1, kind: Secret, metadata: {name: s, namespace: a}, stringData: {KEY: hunter2}}";
    let apps = format!(
        "{{apiVersion: source.toolkit.fluxcd.io/v1, kind: HelmRepository, metadata: {{name: r, namespace: a}}, spec: {{url: '{}/${{KEY}}'}}}}\n---\n\
         {{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {{name: db, namespace: a}}, \
         spec: {{interval: 1m, chart: {{spec: {{chart: database, sourceRef: {{kind: HelmRepository, name: r}}}}}}}}}}\n",
        server.url()
    );
    sandbox.write("repo/cluster/root.yaml", root);
    sandbox.write("repo/apps/all.yaml", &apps);
    let output = sandbox.command("foresail build --repo repo --format json").output().unwrap();
    let shown = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(server.take_paths(), ["/hunter2/index.yaml"]);
    assert!(shown.contains("fetching") && !shown.contains("hunter2"), "{shown}");
}

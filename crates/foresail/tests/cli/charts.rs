//! Where a release's chart comes from, and what Flux does around it.

use serde_json::json;

use crate::rig::*;

fn remote(name: &str, more: &str) -> String {
    let spec = format!(
        "chart: {{spec: {{chart: echo, version: 1.x, sourceRef: {{kind: HelmRepository, name: charts}}{more}}}}}\nvalues: {{a: 1}}"
    );
    bare_release(name, &spec) + &source("HelmRepository", "charts", "url: https://charts.invalid")
}

#[test]
fn offline_a_remote_chart_is_skipped_with_its_values_unless_a_folder_stands_in() {
    let oci = bare_release("b", "chartRef: {kind: OCIRepository, name: o}")
        + &source("OCIRepository", "o", "url: oci://registry.invalid/x/echo\nref: {tag: 9.9.9}");
    let repo = Repo::new().with("a.yaml", remote("a", "") + &oci);
    let skipped = repo.build("").exits(0);
    assert_eq!(skipped.column("releases", "status"), ["skipped"; 2]);
    assert_eq!(skipped.release("a")["values"], json!({"a": 1}));
    assert_eq!(skipped.release("b")["chart"], json!({"name": "echo", "version": "9.9.9"}));
    assert_eq!(repo.build("--chart-dir charts").column("releases", "status"), ["rendered"; 2]);
}

#[test]
fn values_files_replace_the_defaults_and_mark_the_version() {
    let from_git = format!(
        "chart: {{spec: {{chart: charts/echo, valuesFiles: [charts/echo/prod.yaml, absent.yaml], ignoreMissingValuesFiles: true, sourceRef: {HERE}}}}}"
    );
    let repo =
        Repo::new().with("charts/echo/values.yaml", "{kept: 1}").with("charts/echo/prod.yaml", "{tier: prod}").with(
            "a.yaml",
            bare_release("git", &from_git) + &remote("packaged", ", valuesFiles: [values.yaml, prod.yaml]"),
        );
    let built = repo.build("--chart-dir charts").exits(0);
    assert_eq!(built.seen("git"), json!({"tier": "prod"}));
    assert_eq!(built.seen("packaged"), json!({"kept": 1, "tier": "prod", "a": 1}));
    assert_eq!(built.resource("ConfigMap", "git")["data"]["version"], "1.2.3+1");
    repo.edit("a.yaml", "Files: true", "Files: false").build("").exits(1).diagnostic("error missing-path a.yaml:6");
}

#[test]
fn a_helm_chart_is_followed_through_chart_ref() {
    let git = source("GitRepository", "own", "url: https://git.invalid/x");
    let chart = source("HelmChart", "c", "chart: charts/echo\nsourceRef: {kind: GitRepository, name: own}");
    let repo = Repo::new().with("foresail.yaml", "sources: {GitRepository/shop/own: {path: .}}");
    let built = repo
        .with("a.yaml", bare_release("a", "chartRef: {kind: HelmChart, name: c}") + &chart + &git)
        .build("")
        .exits(0);
    assert_eq!(built.release("a")["chart"], json!({"name": "echo", "version": "1.2.3"}));
}

#[test]
fn release_names_and_namespaces() {
    let long = "a-very-long-name-that-goes-on-and-on-until-it-is-too-long";
    let objects = release("a", "echo", "targetNamespace: other")
        + &release("b", "echo", "releaseName: given")
        + &release(long, "echo", "");
    let built = Repo::new().with("a.yaml", objects).build("").exits(0);
    // The hash is the start of `sha256sum` of the long name.
    assert_eq!(
        built.column("releases", "releaseName"),
        ["other-a", "a-very-long-name-that-goes-on-and-on-unt-046e8edd3470", "given"]
    );
    assert_eq!(built.resource("ConfigMap", "other-a")["metadata"]["namespace"], "other");
}

#[test]
fn resources_hold_crds_and_hooks_but_no_tests() {
    let hook = |name: &str, event: &str| {
        format!(
            "{{apiVersion: v1, kind: Pod, metadata: {{name: {name}, annotations: {{helm.sh/hook: {event}}}}}}}\n---\n"
        )
    };
    let kinds = |more: &str| {
        let repo = Repo::new()
            .with("charts/echo/templates/hooks.yaml", hook("setup", "pre-install") + &hook("probe", "test"))
            .with("charts/echo/crds/a.yaml", "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: a.b}, spec: {group: b}, status: {}}")
            .with("a.yaml", release("a", "echo", more));
        let resources = repo.build("").exits(0).release("a")["resources"].clone();
        let printed = foresail_yaml::kustomize::parse_all(&repo.run("build").stdout, None).unwrap();
        let printed = printed
            .iter()
            .skip(1)
            .map(|object| serde_json::from_str::<serde_json::Value>(&foresail_yaml::json::to_string(object)).unwrap());
        assert_eq!(printed.collect::<serde_json::Value>(), resources);
        resources
            .as_array()
            .unwrap()
            .iter()
            .map(|object| object["metadata"]["name"].as_str().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    assert_eq!(kinds(""), ["a.b", "a", "setup"]);
    assert_eq!(kinds("install: {crds: Skip}"), ["a", "setup"]);
    assert_eq!(kinds("install: {crds: Skip}\nupgrade: {crds: CreateReplace}"), ["a.b", "a", "setup"]);
}

#[test]
fn common_metadata_and_fluxs_labels_are_set() {
    let built = Repo::new().with("a.yaml", release("a", "echo", "commonMetadata: {labels: {team: x}}")).build("");
    let labels = json!({"team": "x", "helm.toolkit.fluxcd.io/name": "a", "helm.toolkit.fluxcd.io/namespace": "shop"});
    assert_eq!(built.resource("ConfigMap", "a")["metadata"]["labels"], labels);
}

#[test]
fn a_repeated_key_passes_helm_and_fails_flux() {
    let repo = Repo::new()
        .with_chart("twice", "apiVersion: v1\nkind: Service\nmetadata: {name: a, name: b}\n")
        .with("a.yaml", release("a", "twice", ""));
    repo.run("template a charts/twice").exits(0);
    repo.build("").exits(1).diagnostic("error post-render-failed charts/twice/templates/all.yaml:1");
}

#[test]
fn a_local_dependency_must_fit_its_range_and_not_lead_back() {
    let with = |dependency: &str| {
        let chart = format!("apiVersion: v2\nname: top\nversion: 1.0.0\ndependencies:\n- {dependency}\n");
        Repo::new().with("charts/top/Chart.yaml", chart).with("a.yaml", release("a", "top", "")).build("")
    };
    with("{name: echo, version: 2.x, repository: 'file://../echo'}")
        .exits(1)
        .diagnostic("error chart-invalid charts/top/Chart.yaml:5");
    with("{name: top, version: 1.x, repository: 'file://.'}")
        .exits(1)
        .diagnostic("error cycle charts/top/Chart.yaml:5");
    with("{name: far, version: 1.x, repository: 'https://charts.invalid'}")
        .exits(0)
        .diagnostic("warning offline charts/top/Chart.yaml:5");
}

#[test]
fn flux_v1_releases_are_read() {
    let objects = "apiVersion: helm.fluxcd.io/v1\nkind: HelmRelease\nmetadata: {name: a, namespace: shop}\nspec:\n  \
        chart: {repository: 'https://charts.invalid', name: echo, version: 1.2.3}\n  valuesFrom: [{configMapKeyRef: {name: v, key: k}}]\n---\n\
        apiVersion: helm.integrations.flux.weave.works/v1alpha2\nkind: FluxHelmRelease\nmetadata: {name: b, namespace: shop}\n\
        spec: {chartGitPath: echo, releaseName: old, values: {b: 2}}\n---\n";
    let built = Repo::new()
        .with("a.yaml", objects.to_owned() + &config_map("shop/v", "{k: 'a: 1'}"))
        .build("--chart-dir charts")
        .exits(0);
    assert_eq!((built.seen("shop-a"), built.seen("old")), (json!({"a": 1}), json!({"b": 2})));
}

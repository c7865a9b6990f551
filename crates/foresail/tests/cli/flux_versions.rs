//! What depends on the version of Flux, and on the flags of its controllers.

use crate::rig::{HERE, Repo, bare_release, config_map, kustomization, release, source};

const INLINE: &str =
    "chart: {kind: OCIRepository, spec: {url: 'oci://registry.example/charts/echo', ref: {semver: '1.*'}}}";

/// A FluxInstance whose `controller` gets one more flag.
fn instance(version: &str, controller: &str, flag: &str) -> String {
    format!(
        "apiVersion: fluxcd.controlplane.io/v1
kind: FluxInstance
metadata: {{name: flux, namespace: flux-system}}
spec:
  distribution: {{version: '{version}'}}
  kustomize:
    patches:
      - target: {{kind: Deployment, name: {controller}}}
        patch: '[{{op: add, path: /spec/template/spec/containers/0/args/-, value: {flag}}}]'
"
    )
}

/// As in `gotk-components.yaml`.
fn deployment(version: &str, controller: &str, flag: &str) -> String {
    format!(
        "apiVersion: apps/v1
kind: Deployment
metadata:
  name: {controller}
  namespace: flux-system
  labels: {{app.kubernetes.io/part-of: flux, app.kubernetes.io/version: v{version}}}
spec:
  selector: {{matchLabels: {{app: it}}}}
  template:
    metadata: {{labels: {{app: it}}}}
    spec: {{containers: [{{name: manager, image: it, args: [{flag}]}}]}}
"
    )
}

#[test]
fn an_inline_source_renders_from_a_chart_folder() {
    let repo = Repo::cluster("").with("apps/web.yaml", bare_release("web", &format!("{INLINE}\nvalues: {{a: 1}}")));
    for version in ["", "--flux-version 2.10"] {
        assert_eq!(repo.build(&format!("--chart-dir charts {version}")).exits(0).seen("web")["a"], 1);
        repo.run(&format!("check --offline --chart-dir charts {version}")).exits(0).never_shows("invalid-object");
    }
    assert_eq!(repo.build("").release("web")["chart"]["version"], "1.*");
    repo.run("check --offline --chart-dir charts --flux-version 2.9").says("came with Flux 2.10");
}

#[test]
fn each_kind_of_chart_has_its_own_fields() {
    for (chart, complaint) in [
        ("{kind: OCIRepository, spec: {url: 'oci://a/b', version: 1.0.0}}".to_owned(), "sets `chart.spec.version`"),
        ("{kind: OCIRepository, spec: {ref: {tag: a}}}".to_owned(), "lacks `spec.chart.spec.url`"),
        (format!("{{spec: {{chart: a, sourceRef: {HERE}, url: 'oci://a/b'}}}}"), "sets `chart.spec.url`"),
        ("{kind: HelmChart, spec: {chart: a}}".to_owned(), "lacks `spec.chart.spec.sourceRef`"),
    ] {
        let repo = Repo::cluster("").with("apps/web.yaml", bare_release("web", &format!("chart: {chart}")));
        repo.run("check --offline").exits(1).says(complaint);
    }
}

#[test]
fn a_field_of_a_newer_flux_is_a_warning() {
    let repo = Repo::cluster("").with("apps/web.yaml", release("web", "echo", "novelty: true"));
    repo.run("check --offline --flux-version 2.10").exits(1);
    repo.run("check --offline --flux-version 2.11").exits(0).says("warning[flux-version]");
}

#[test]
fn helm_4_3_comes_with_flux_2_10_and_with_a_range_that_allows_it() {
    let calls = r#"{{ durationSeconds "1m30s" }} {{ durationMinutes 90 }} {{ durationDays "36h" }} {{ durationWeeks "168h" }}
        {{- "" }} {{ durationMilliseconds "1.5" }} {{ durationMicroseconds 0.5 }} {{ durationNanoseconds "x" }} {{ durationHours nil }}
        {{- "" }} {{ durationRoundTo "100s" "1m" }} {{ durationTruncateTo "100s" 60 }} {{ mustToDuration 61 }} {{ .Files.Lines "empty" }}"#;
    let template = format!(
        "{}{}",
        config_map("shop/times", &format!("\n  all: {calls}\n  kept: |+\n    a\n\n")),
        config_map("shop/b", "{}")
    );
    let repo = Repo::cluster("").with_chart("times", &template).with("charts/times/empty", "");
    let repo = repo.with("apps/web.yaml", release("web", "times", ""));
    repo.build("").exits(0);
    repo.run("check --offline --flux-version 2.9").exits(1).says("came with Helm 4.3");
    repo.run("template web charts/times").exits(1).says("\"durationSeconds\" not defined");
    let repo = repo.with("cluster/flux.yaml", instance("2.x", "helm-controller", "--concurrent=2"));
    let data = &repo.build("").exits(0).resource("ConfigMap", "times")["data"];
    assert_eq!(data["all"], "90 1.5 1.5 1 1500 500000 0 0 2m0s 1m0s 1m1s []");
    assert!(data["kept"].as_str().unwrap().starts_with("a\n\n"), "{data}");
    repo.edit("charts/times/templates/all.yaml", "mustToDuration 61", "mustToDuration \"soon\"").build("").exits(1);
}

#[test]
fn strict_substitution_follows_its_gate_both_ways() {
    let repo =
        || Repo::cluster("postBuild: {substitute: {A: a}}").with("apps/it.yaml", config_map("shop/it", "{b: 'x${B}'}"));
    for (version, is_on, status) in [("2.9.0", false, 0), ("2.8.0", true, 1)] {
        let flag = format!("--feature-gates=StrictPostBuildSubstitutions={is_on}");
        for flux in [instance, deployment].map(|write| write(version, "kustomize-controller", &flag)) {
            repo().with("cluster/flux.yaml", &flux).build("").exits(status);
            let deeper =
                repo().with("cluster/flux.yaml", kustomization("flux", "flux", "")).with("flux/it.yaml", &flux);
            deeper.build("").exits(status);
        }
    }
}

#[test]
fn helm_3_defaults_keep_hooks_from_the_post_renderers() {
    let hook = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: hook, annotations: {helm.sh/hook: pre-install}}\n";
    for (is_on, is_labelled) in [(false, true), (true, false)] {
        let flux = instance("2.9.0", "helm-controller", &format!("--feature-gates=UseHelm3Defaults={is_on}"));
        let repo = Repo::cluster("").with_chart("hook", hook).with("cluster/flux.yaml", flux);
        let built = repo.with("apps/web.yaml", release("web", "hook", "")).build("");
        assert_eq!(built.resource("ConfigMap", "hook")["metadata"]["labels"].is_object(), is_labelled);
    }
}

#[test]
fn a_preview_obeys_the_lockdown_but_not_on_another_cluster() {
    let flux = deployment("2.8.0", "helm-controller", "--no-cross-namespace-refs");
    let repo =
        |more| Repo::cluster(more).with("cluster/flux.yaml", &flux).with("apps/web.yaml", release("web", "echo", ""));
    repo("").run("check --offline").exits(1).says("--no-cross-namespace-refs");
    repo("kubeConfig: {secretRef: {name: spoke}}").run("check --offline").exits(0);
}

#[test]
fn an_external_artifact_needs_its_gate_and_gives_its_digest() {
    let generator = format!(
        "apiVersion: source.extensions.fluxcd.io/v1beta1
kind: ArtifactGenerator
metadata: {{name: all, namespace: shop}}
spec:
  sources: [{{alias: repo, {}]
  artifacts: [{{name: echo, copy: [{{from: '@repo/charts/echo/', to: '@artifact/'}}]}}]
---
{}",
        &HERE[1..],
        bare_release("web", "chartRef: {kind: ExternalArtifact, name: echo}")
    );
    let repo = |flags: &str| {
        let flux = deployment("2.9.0", "helm-controller", flags);
        Repo::cluster("").with("cluster/flux.yaml", flux).with("apps/web.yaml", &generator)
    };
    let version = |repo: Repo| repo.build("").exits(0).release("web")["chart"]["version"].as_str().unwrap().to_owned();
    repo("").run("check --offline").exits(1).says("gate `ExternalArtifact` is off");
    let on = "--feature-gates=ExternalArtifact=true";
    assert_eq!(version(repo(on)).len(), "1.2.3+".len() + 12);
    assert_ne!(version(repo(on)), version(repo(on).with("charts/echo/values.yaml", "a: 1")));
    assert_eq!(version(repo(&format!("{on}, --feature-gates=DisableChartDigestTracking=true"))), "1.2.3");
}

#[test]
fn the_items_of_a_list_share_no_anchor() {
    let list = |second: &str| {
        let item = |name: &str, data: &str| {
            format!("  - {{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}}}, data: {data}}}\n")
        };
        format!("apiVersion: v1\nkind: List\nitems:\n{}{}", item("day", "{a: &a x, b: *a}"), item("night", second))
    };
    let check = |second| {
        Repo::cluster("")
            .with_chart("list", &list(second))
            .with("apps/a.yaml", release("a", "list", ""))
            .run("check --offline")
    };
    check("{a: &a '*', b: *a}").exits(0);
    check("{a: *a}").exits(1).says("item 2 of its list has an alias");
}

#[test]
fn a_sparse_checkout_has_only_its_folders() {
    let repo = |folders: &str| {
        let own = source(
            "GitRepository",
            "flux-system",
            &format!("url: https://git.example/fleet\nsparseCheckout: [{folders}]"),
        );
        let repo = Repo::cluster("").with("cluster/source.yaml", own.replace("shop", "flux-system"));
        repo.with("apps/web.yaml", release("web", "echo", "")).run("check --offline")
    };
    repo("cluster, ./apps/, charts/echo").exits(0);
    repo("cluster, charts").exits(1).says("has no folder `apps`").says("sparseCheckout");
    repo("cluster, apps").exits(1).says("charts/echo");
    repo("cluster, apps, charts, gone").exits(1).says("lists `gone` in `sparseCheckout`");
}

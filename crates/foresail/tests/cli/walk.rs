use serde_json::json;

use crate::rig::*;

#[test]
fn the_demo_has_two_clusters_and_gives_the_same_bytes_for_any_jobs() {
    let repo = Repo::fixture("demo/after");
    let built = repo.build("--jobs 1").exits(0);
    assert_eq!(built.stderr, "");
    assert_eq!(
        built.column("kustomizations", "cluster"),
        ["clusters/prod", "clusters/prod", "clusters/staging", "clusters/staging"]
    );
    assert_eq!(built.column("releases", "status"), ["rendered"; 8]);
    assert_eq!(built.stdout, repo.build("--jobs 7").stdout);
    assert_eq!(repo.run("build --jobs 1").stdout, repo.run("build --jobs 7").stdout);
}

#[test]
fn a_kustomizations_own_fields_edit_what_it_builds() {
    let spec = "targetNamespace: moved\nnamePrefix: p-\nnameSuffix: -s\ncomponents: [../extra]\ncommonMetadata: {labels: {team: x}}\n\
                images: [{name: app, newTag: '2'}]\npatches: [{target: {kind: Pod}, patch: '- {op: add, path: /spec/hostname, value: h}'}]";
    let repo = Repo::cluster(spec)
        .with(
            "apps/pod.yaml",
            "apiVersion: v1\nkind: Pod\nmetadata: {name: pod}\nspec: {containers: [{name: a, image: 'app:1'}]}",
        )
        .with(
            "extra/kustomization.yaml",
            "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\ncommonAnnotations: {from: component}",
        );
    let pod = repo.build("").exits(0).resource("Pod", "p-pod-s");
    assert_eq!(pod["spec"], json!({"hostname": "h", "containers": [{"name": "a", "image": "app:2"}]}));
    let labels = json!({"team": "x", "kustomize.toolkit.fluxcd.io/name": "apps", "kustomize.toolkit.fluxcd.io/namespace": "flux-system"});
    assert_eq!(
        pod["metadata"],
        json!({"name": "p-pod-s", "namespace": "moved", "annotations": {"from": "component"}, "labels": labels})
    );
}

#[test]
fn references_resolve_whatever_the_order() {
    let repo = Repo::cluster("postBuild: {substituteFrom: [{kind: ConfigMap, name: vars}]}")
        .with("cluster/z.yaml", kustomization("z", "middle", ""))
        .with("middle/deep.yaml", kustomization("deep", "deep", ""))
        .with("deep/vars.yaml", config_map("flux-system/vars", "{WHO: deep}"))
        .with("apps/a.yaml", release("a", "echo", "values:\n  who: ${WHO}"));
    assert_eq!(repo.build("").exits(0).seen("a"), json!({"who": "deep"}));
}

#[test]
fn a_chart_can_render_a_release_and_anothers_values() {
    let template = release("child", "echo", "values: {from: {{ .Release.Name }}}")
        + &config_map("shop/v", "{values.yaml: 'a: 1'}");
    let objects = release("parent", "maker", "") + &release("a", "echo", "valuesFrom: [{kind: ConfigMap, name: v}]");
    let repo = Repo::new().with_chart("maker", &template).with("a.yaml", objects);
    let built = repo.build("").exits(0);
    assert_eq!((built.seen("child"), built.seen("a")), (json!({"from": "parent"}), json!({"a": 1})));
    assert_eq!(repo.build("--only shop/child").column("releases", "name"), ["child"]);
}

#[test]
fn an_opt_out_keeps_a_resource_from_substitution() {
    let kept = config_map("shop/kept", "{a: '${A}'}")
        .replace("{name:", "{annotations: {kustomize.toolkit.fluxcd.io/substitute: disabled}, name:");
    let built = Repo::cluster("postBuild: {substitute: {A: b}}")
        .with("apps/a.yaml", kept + &config_map("shop/changed", "{a: '${A^^}'}"))
        .build("");
    assert_eq!(built.resource("ConfigMap", "kept")["data"]["a"], "${A}");
    assert_eq!(built.resource("ConfigMap", "changed")["data"]["a"], "B");
}

#[test]
fn ignored_files_are_not_in_a_source() {
    let repo = Repo::cluster("").with("apps/a.yaml", release("a", "echo", "")).with("apps/notes.yaml", "stray: true");
    repo.build("").exits(1);
    assert_eq!(repo.with(".sourceignore", "notes.yaml\n").build("").exits(0).column("releases", "name"), ["a"]);
}

#[test]
fn an_undefined_git_repository_is_this_one_and_any_other_source_skips() {
    let chart =
        |kind: &str| format!("chart: {{spec: {{chart: charts/echo, sourceRef: {{kind: {kind}, name: elsewhere}}}}}}");
    let built = Repo::new()
        .with("a.yaml", bare_release("a", &chart("GitRepository")) + &bare_release("b", &chart("HelmRepository")))
        .build("")
        .exits(0);
    assert_eq!(built.column("releases", "status"), ["rendered", "skipped"]);
    built.diagnostic("warning source-assumed a.yaml:6");
    built.diagnostic("warning source-undefined a.yaml:13");
}

#[test]
fn a_source_whose_paths_are_here_is_offered_a_mapping() {
    let fleet = flux_object(
        "source.toolkit.fluxcd.io/v1",
        "OCIRepository",
        "flux-system",
        "fleet",
        "url: oci://registry.invalid/fleet",
    );
    let apps = kustomization("apps", "./apps", "").replace(HERE, "{kind: OCIRepository, name: fleet}");
    let repo =
        Repo::new().with("cluster/all.yaml", fleet + &apps).with("kubernetes/apps/a.yaml", release("a", "echo", ""));
    let line = "OCIRepository/flux-system/fleet: {path: kubernetes}";
    repo.build("cluster").exits(0).says(line);
    assert_eq!(
        repo.with("foresail.yaml", format!("sources:\n  {line}")).build("cluster").column("releases", "status"),
        ["rendered"]
    );
}

#[test]
fn an_artifact_generator_cuts_from_this_repository() {
    let generator = "apiVersion: source.extensions.fluxcd.io/v1beta1\nkind: ArtifactGenerator\nmetadata: {name: cut, namespace: flux-system}\nspec:\n  \
        sources: [{alias: repo, kind: GitRepository, name: flux-system}]\n  artifacts: [{name: apps, copy: [{from: '@repo/apps/**', to: '@artifact/inner/'}]}]\n---\n";
    let apps = kustomization("apps", "./inner", "").replace(HERE, "{kind: ExternalArtifact, name: apps}");
    let repo = Repo::new()
        .with("cluster/all.yaml", generator.to_owned() + &apps)
        .with("apps/a.yaml", release("a", "echo", ""));
    assert_eq!(repo.build("").exits(0).column("releases", "status"), ["rendered"]);
}

#[test]
fn a_flux_instance_names_the_cluster_and_a_resource_set_makes_releases() {
    let instance = "apiVersion: fluxcd.controlplane.io/v1\nkind: FluxInstance\nmetadata: {name: flux, namespace: flux-system}\nspec:\n  \
        distribution: {version: 2.9.x, registry: ghcr.io/fluxcd}\n  sync: {kind: GitRepository, url: 'https://git.invalid/fleet', ref: refs/heads/main, path: clusters/one}\n";
    let template: String =
        release("'<< inputs.name | slugify >>'", "echo", "values:\n  all: << inputs.extra | toYaml | nindent 6 >>")
            .lines()
            .map(|line| format!("    {line}\n"))
            .collect();
    let set = format!(
        "apiVersion: fluxcd.controlplane.io/v1\nkind: ResourceSet\nmetadata: {{name: set, namespace: shop}}\nspec:\n  \
         inputs: [{{name: Team A, extra: {{n1: 1}}}}, {{name: b, extra: {{n2: 2}}}}]\n  resourcesTemplate: |\n{template}"
    );
    let built =
        Repo::new().with("bootstrap/instance.yaml", instance).with("clusters/one/set.yaml", set).build("").exits(0);
    assert_eq!(built.column("releases", "cluster"), ["clusters/one"; 2]);
    assert_eq!(built.seen("team-a"), json!({"all": {"n1": 1}}));
}

#[test]
fn a_release_sees_the_crds_of_what_it_waits_for() {
    let crd = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: things.example.com}\n\
               spec: {group: example.com, scope: Cluster, names: {kind: Thing}, versions: [{name: v1, served: true}]}\n";
    let asker = "{{ if .Capabilities.APIVersions.Has \"example.com/v1/Thing\" }}{apiVersion: example.com/v1, kind: Thing, metadata: {name: {{ .Release.Name }}}}{{ end }}";
    let objects = release("a", "asker", "dependsOn: [{name: operator}]")
        + &release("b", "asker", "")
        + &release("operator", "echo", "");
    let repo = Repo::new().with_chart("asker", asker).with("charts/echo/crds/thing.yaml", crd).with("a.yaml", objects);
    for flags in ["", "--only shop/a,shop/b"] {
        let built = repo.build(flags).exits(0);
        assert_eq!(built.resource("Thing", "a")["metadata"].get("namespace"), None);
        assert_eq!(built.release("b")["resources"], json!([]));
    }
    repo.build("--api-versions example.com/v1/Thing").resource("Thing", "b");
}

#[test]
fn shards_share_the_releases_between_them() {
    let repo = Repo::new()
        .with("a.yaml", (0..12).map(|number| release(&format!("r{number:02}"), "echo", "")).collect::<String>());
    let mut names: Vec<String> =
        (0..3).flat_map(|index| repo.build(&format!("--shard {index}/3")).column("releases", "name")).collect();
    names.sort();
    assert_eq!(names, repo.build("").column("releases", "name"));
    repo.build("--shard 3/3").exits(2);
}

#[test]
fn ordinary_files_read_like_clean_ones() {
    let clean = Repo::fixture("demo/after");
    let files = [
        "apps/base/cart.yaml",
        "apps/prod/kustomization.yaml",
        "apps/prod/cart.yaml",
        "charts/web/Chart.yaml",
        "charts/web/values.yaml",
        "clusters/prod/apps.yaml",
    ];
    let odd = files.iter().fold(Repo::fixture("demo/after"), |repo, file| {
        let text = format!("\u{feff}# é\n---\n{}", repo.read(file)).replace('\n', "\r\n");
        repo.with(file, text)
    });
    assert_eq!(odd.build("").exits(0).stdout, clean.build("").stdout);
}

#[test]
fn paths_may_have_spaces_and_accents() {
    let repo = Repo::new()
        .with("my cluster/ks.yml", kustomization("apps", "./café apps", ""))
        .with("café apps/é.yml", release("a", "echo", ""));
    assert_eq!(repo.build("").exits(0).column("releases", "cluster"), ["my cluster"]);
}

#[test]
fn labels_become_text_as_under_flux_build() {
    let labels = |more| {
        let object = config_map("shop/a", "{}").replace("{name:", "{labels: {b: true, f: 1.10, z: null}, name:");
        let labels =
            Repo::cluster(more).with("apps/a.yaml", object).build("").resource("ConfigMap", "a")["metadata"]["labels"]
                .clone();
        ["b", "f", "z"].map(|key| labels[key].clone())
    };
    assert_eq!(labels(""), ["true", "1.10", "null"]);
    assert_eq!(labels("postBuild: {substitute: {A: b}}"), ["true", "1.1", "null"]);
}

#[test]
fn the_root_substitutes_in_its_own_variables() {
    let root = kustomization("flux-system", "cluster", "postBuild: {substitute: {STAGE: dev, FULL: '${STAGE}-00'}}");
    let repo =
        Repo::new().with("cluster/gotk-sync.yaml", root).with("cluster/a.yaml", config_map("shop/a", "{a: '${FULL}'}"));
    assert_eq!(repo.build("").exits(0).resource("ConfigMap", "a")["data"]["a"], "dev-00");
}

#[test]
fn the_root_takes_no_variables_from_a_namesake() {
    let root =
        |path, stage| kustomization("flux-system", path, &format!("postBuild: {{substitute: {{STAGE: {stage}}}}}"));
    let repo =
        Repo::new().with("cluster/root.yaml", root("apps", "dev")).with("apps/root.yaml", root("other", "other"));
    let repo = repo.with("apps/a.yaml", config_map("shop/a", "{a: '${STAGE}'}"));
    assert_eq!(repo.build("cluster").exits(0).resource("ConfigMap", "a")["data"]["a"], "dev");
}

#[test]
fn a_copy_of_a_kustomization_in_its_own_path_is_no_cycle() {
    let with_copy = |path| Repo::cluster("").with("apps/copy.yaml", kustomization("apps", path, "")).build("cluster");
    with_copy("./apps/").exits(0).says("two-owners");
    with_copy("other").exits(1).says("error[cycle]");
}

#[test]
fn what_goes_to_another_cluster_has_owners_of_its_own() {
    let hub = |secrets: [&str; 2], objects: String| {
        let spoke =
            |name, secret| kustomization(name, "spoke", &format!("kubeConfig: {{secretRef: {{name: {secret}}}}}"));
        let repo = Repo::new().with("hub/spokes.yaml", spoke("a", secrets[0]) + &spoke("b", secrets[1]));
        repo.with("spoke/all.yaml", objects).run("check hub")
    };
    hub(["a", "b"], config_map("shop/x", "{}")).exits(0).never_shows("two-owners");
    hub(["a", "a, key: value"], config_map("shop/x", "{}")).exits(1).says("two-owners");
    hub(["a", "b"], release("x", "echo", "")).exits(0).says("only one of these is followed");
}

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

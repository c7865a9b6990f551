//! Finding images. Updating them needs a registry, and is tested end to end.

use crate::rig::*;

/// `name repository tag` of each image.
fn listed(repo: &Repo, flags: &str) -> Vec<String> {
    let output = repo.run(&format!("images list --offline --format json {flags}"));
    let [names, repositories, tags] = ["name", "repository", "tag"].map(|field| output.column("images", field));
    (0..names.len()).map(|at| format!("{} {} {}", names[at], repositories[at], tags[at])).collect()
}

/// A release whose chart can't be fetched.
fn unfetched(annotations: &str, values: &str) -> Repo {
    let spec =
        format!("chart: {{spec: {{chart: far, sourceRef: {{kind: HelmRepository, name: r}}}}}}\nvalues: {values}");
    let object = bare_release("a", &spec).replace("{name: a,", &format!("{{annotations: {{{annotations}}}, name: a,"));
    Repo::new().with("a.yaml", object + &source("HelmRepository", "r", "url: https://charts.invalid"))
}

fn pod(images: &[&str]) -> String {
    let containers: String =
        images.iter().enumerate().map(|(at, image)| format!("  - name: c{at}\n    image: {image}\n")).collect();
    format!("apiVersion: v1\nkind: Pod\nmetadata: {{name: p}}\nspec:\n  containers:\n{containers}")
}

#[test]
fn every_shape_is_recognised_without_its_chart() {
    for (values, expected) in [
        ("{image: 'host:5000/app:1.2@sha256:ab'}", "chart-image host:5000/app 1.2"),
        ("{image: app, tag: 1.10}", "chart-image app 1.10"),
        ("{db: {image: app, imageTag: '2'}}", "db app 2"),
        ("{image: {repository: app, tag: v1}}", "chart-image app v1"),
        ("{a: {b: {image: {repo: app, tag: v1}}}}", "a.b app v1"),
        ("{jobs: [{image: {name: app, tag: v1@sha256:ab}}]}", "jobs[0] app v1"),
        ("{controller: {registry: host.example, name: app, tag: v1}}", "controller host.example/app v1"),
        (
            "{global: {imageRegistry: mirror.example}, image: {registry: docker.io, repository: a/b, tag: v1}}",
            "chart-image mirror.example/a/b v1",
        ),
        ("{Master: {Image: jenkins, ImageTag: 2.60.2}}", "Master jenkins 2.60.2"),
        ("{initImage: busybox, initImageTag: '1'}", "initImage busybox 1"),
    ] {
        assert_eq!(listed(&unfetched("", values), ""), [expected], "{values}");
    }
    assert_eq!(
        listed(
            &unfetched(
                "",
                "{logo: {image: logo.png}, owner: {name: a, tag: b}, git: {repository: 'https://a/b', tag: v1}}"
            ),
            ""
        ),
        [""; 0]
    );
}

#[test]
fn the_rendered_resources_decide() {
    let images = [
        "{{ .Values.image.repository }}:{{ .Values.image.tag }}",
        "{{ .Values.sidecar }}",
        "r.example/{{ .Values.old.image }}:{{ .Values.old.tag }}",
        "fixed:1",
    ];
    let values = "values: {image: {tag: v2}, sidecar: 'proxy:3', old: {image: app, tag: 1.10}, backup: {repository: bucket/daily, tag: weekly}}";
    let repo = Repo::new()
        .with_chart("c", &pod(&images))
        .with("charts/c/values.yaml", "image: {repository: r.example/main, tag: v1}\nunused: {image: 'never:1'}")
        .with("a.yaml", release("a", "c", values))
        .with("plain.yaml", pod(&["plain:4"]));
    let traced = ["chart-image r.example/main v2", "old r.example/app 1.10", "sidecar proxy 3"];
    assert_eq!(listed(&repo, ""), traced);
    assert_eq!(listed(&repo, "--rendered"), [&["c0 plain 4", "c3 fixed 1"][..], &traced].concat());
}

#[test]
fn annotations_name_any_path_and_a_bad_one_is_reported_alone() {
    let annotations = "flux.weave.works/automated: 'true', repository.flux.weave.works/m: M.Src, tag.flux.weave.works/m: M.Ver, \
        filter.flux.weave.works/m: 'semver:~2.60', repository.fluxcd.io/lost: M.Scr, fluxcd.io/tag.chart-image: 'semver:new'";
    let repo = unfetched(annotations, "{M: {Src: jenkins, Ver: 2.60.2}, image: 'redis:4'}");
    let output = repo
        .run("images list --offline --format json")
        .exits(1)
        .says("did you mean `M.Src`?")
        .says("`chart-image` is malformed");
    assert_eq!(output.column("images", "filter"), ["", "semver:~2.60"]);
    let jenkins = &output.json()["images"][1];
    assert_eq!(
        format!("{} {} {} {}", jenkins["automated"], jenkins["file"], jenkins["line"], jenkins["path"]),
        r#"true "a.yaml" 7 "M.Ver""#
    );
}

#[test]
fn a_marked_tag_follows_no_policy_for_another_image_than_its_marked_name() {
    let automation = |kind, spec| flux_object("image.toolkit.fluxcd.io/v1", kind, "shop", "app", spec);
    let values = "values:\n  name: r.example/app # {\"$imagepolicy\": \"shop:app:name\"}\n  \
                  version: 1.0.0 # {\"$imagepolicy\": \"shop:app:tag\"}";
    let repo = Repo::new()
        .with("a.yaml", release("a", "echo", values))
        .with(
            "policy.yaml",
            automation("ImagePolicy", "imageRepositoryRef: {name: app}\npolicy: {semver: {range: 1.x}}"),
        )
        .with("repository.yaml", automation("ImageRepository", "image: r.example/app"));
    assert_eq!(listed(&repo, ""), ["version r.example/app 1.0.0"]);
    let renamed = repo.edit("repository.yaml", "r.example/app", "r.example/other");
    renamed.run("images list --offline").says("this is another image").says("no images");
}

#[test]
fn a_secret_tag_is_masked() {
    let spec = "valuesFrom: [{kind: Secret, name: s}]";
    let repo = Repo::new()
        .with_chart("c", &pod(&["{{ .Values.image }}"]))
        .with("a.yaml", release("a", "c", spec) + &secret("shop/s", "{values.yaml: 'image: hunter:2'}"));
    assert_eq!(listed(&repo, ""), ["chart-image *** ***"]);
    repo.run("images list --offline --rendered").never_shows("hunter");
}

#[test]
fn a_tag_is_traced_where_the_template_makes_up_the_name() {
    let images = ["r.example/app:{{ .Values.image.tag }}", "r.example/app-init:{{ .Values.init.image.tag }}"];
    let repo = Repo::new()
        .with_chart("c", &pod(&images))
        .with("a.yaml", release("a", "c", "values: {image: {tag: v1}, init: {image: {tag: v1}}}"));
    assert_eq!(listed(&repo, ""), ["chart-image r.example/app v1", "init r.example/app-init v1"]);
}

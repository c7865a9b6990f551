//! Updating images, against a real registry.

use serde_json::Value;

use crate::rig::github::{GitHub, REPOSITORY};
use crate::rig::registry::Registry;
use crate::rig::{Sandbox, assert_has, stdout};

struct Scene {
    registry: Registry,
    sandbox: Sandbox,
}

impl Scene {
    /// A repository with a chart `any`, and these files, in which `HOST` is the registry.
    fn new(files: &[(&str, &str)]) -> Self {
        let sandbox = Sandbox::new();
        let scene = Self { registry: Registry::anonymous(&sandbox), sandbox };
        scene.write("charts/any/Chart.yaml", "{apiVersion: v2, name: any, version: 1.0.0}");
        scene.write("charts/any/templates/a.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ .Release.Name }}}, data: {a: {{ toJson .Values | quote }}}}");
        files.iter().for_each(|(name, text)| scene.write(name, text));
        scene.sandbox.commit(REPOSITORY, &[]);
        scene
    }

    fn write(&self, name: &str, text: &str) {
        self.sandbox.write(&format!("{REPOSITORY}/{name}"), &text.replace("HOST", &self.registry.host));
    }

    fn read(&self, name: &str) -> String {
        self.sandbox.read(&format!("{REPOSITORY}/{name}")).replace(&self.registry.host, "HOST")
    }

    /// Pushes an image for each tag, each made a day after the one before.
    fn push(&self, name: &str, tags: &str) {
        self.sandbox.write("layer", "content");
        for (day, tag) in (1..).zip(tags.split(' ')) {
            self.sandbox.write("config.json", &format!(r#"{{"created": "2020-01-{day:02}T00:00:00Z"}}"#));
            let config = "config.json:application/vnd.oci.image.config.v1+json";
            let made = format!("org.opencontainers.image.created=2020-01-{day:02}T00:00:00Z");
            self.sandbox.run(&format!(
                "oras push --plain-http {}/{name}:{tag} --config {config} -a {made} layer",
                self.registry.host
            ));
        }
    }

    /// The exit status and standard error.
    fn update(&self, flags: &str) -> (i32, String) {
        let output =
            self.sandbox.command(&format!("foresail images update --repo {REPOSITORY} {flags}")).output().unwrap();
        (output.status.code().unwrap(), String::from_utf8(output.stderr).unwrap())
    }

    fn git(&self, line: &str) -> String {
        self.sandbox.run(&format!("git -C {REPOSITORY} {line}")).replace(&self.registry.host, "HOST")
    }

    /// The lines that differ from the last commit.
    fn changed_lines(&self) -> Vec<String> {
        let is_changed =
            |line: &&str| line.starts_with(['+', '-']) && !line.starts_with("+++") && !line.starts_with("---");
        self.git("diff -U0")
            .lines()
            .filter(is_changed)
            .map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "))
            .collect()
    }
}

fn release(name: &str, annotations: &str, rest: &str) -> String {
    format!(
        "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata:\n  name: {name}\n  namespace: ci\n  annotations: {{{annotations}}}\nspec:\n  interval: 1m\n  \
         chart: {{spec: {{chart: charts/any, sourceRef: {{kind: GitRepository, name: flux-system, namespace: flux-system}}}}}}\n{rest}"
    )
}

fn automation(kind: &str, name: &str, spec: &str) -> String {
    format!(
        "{{apiVersion: image.toolkit.fluxcd.io/v1, kind: {kind}, metadata: {{name: {name}, namespace: ci}}, spec: {{{spec}}}}}\n---\n"
    )
}

/// The ImagePolicy `ci/app`.
fn policy(range: &str) -> String {
    automation("ImageRepository", "app", "interval: 1m, image: 'HOST/app'")
        + &automation(
            "ImagePolicy",
            "app",
            &format!("imageRepositoryRef: {{name: app}}, policy: {{semver: {{range: '{range}'}}}}"),
        )
}

fn pod(name: &str, image: &str) -> String {
    format!("apiVersion: v1\nkind: Pod\nmetadata: {{name: {name}}}\nspec:\n  containers:\n  - image: {image}\n")
}

const MARKER: &str = r#"# {"$imagepolicy": "ci:app"}"#;

const AUTOMATED: &str = "fluxcd.io/automated: 'true', fluxcd.io/tag.chart-image: 'semver:1.x'";

const JENKINS: &str = r#"apiVersion: flux.weave.works/v1beta1
kind: HelmRelease
metadata:
  name: jenkins
  namespace: ci
  annotations:
    flux.weave.works/automated: "true"
    repository.flux.weave.works/master: Master.Image
    tag.flux.weave.works/master: Master.ImageTag
    filter.flux.weave.works/master: semver:~2.60
    repository.flux.weave.works/agent: Agent.Image
    tag.flux.weave.works/agent: Agent.ImageTag
    filter.flux.weave.works/agent: glob:3.27-*
spec:
  chart: {repository: "http://HOST/no-such-index", name: jenkins, version: 0.9.0}
  values:
    Master:
      Image: HOST/jenkins
      ImageTag: "2.60.2" # LTS
    Agent:
      Image: HOST/agent
      ImageTag: 3.27-1
"#;

#[test]
fn each_image_moves_within_its_filter_and_nothing_else_changes() {
    let redis = release(
        "redis",
        "flux.weave.works/automated: 'true', flux.weave.works/tag.chart-image: 'semver:~4.0'",
        "  values:\n    image:\n      repository: HOST/redis\n      tag: 4.0.9\n",
    );
    let inline = "fluxcd.io/automated: 'true', repository.fluxcd.io/j: ci.ref, filter.fluxcd.io/j: 'semver:~2.60'";
    let inline =
        release("inline", inline, "  values:\n    ci:\n      ref: HOST/jenkins:2.60.2\n").replace('\n', "\r\n");
    let manual = release("manual", "", "  values: {image: 'HOST/jenkins:2.60.2'}\n");
    let locked = release(
        "locked",
        "fluxcd.io/automated: 'true', fluxcd.io/locked: 'true'",
        "  values: {image: 'HOST/jenkins:2.60.2'}\n",
    );
    let ahead = release(
        "ahead",
        "fluxcd.io/automated: 'true', fluxcd.io/tag.chart-image: 'semver:~4.0'",
        "  values: {image: 'HOST/redis:5.0.0'}\n",
    );
    let scene = Scene::new(&[
        ("a.yaml", JENKINS),
        ("b.yaml", &redis),
        ("c.yaml", &inline),
        ("d.yaml", &[manual, locked, ahead].join("---\n")),
    ]);
    scene.push("jenkins", "2.60.3 2.60.2 2.61.0");
    scene.push("agent", "3.27-1 3.27-9 3.27-2 3.28-1 latest");
    scene.push("redis", "4.0.9 4.0.14 4.1.0 5.0.0");

    let listed: Value =
        serde_json::from_str(&scene.sandbox.run(&format!("foresail images list --repo {REPOSITORY} --format json")))
            .unwrap();
    let latest: Vec<_> =
        listed["images"].as_array().unwrap().iter().map(|image| image["latest"].as_str().unwrap()).collect();
    assert_eq!(latest, ["4.0.14", "2.60.3", "3.27-2", "2.60.3", "2.61.0", "2.61.0", "4.0.14"]);
    assert_has(&scene.update("--dry-run").1, "would update 4 images in 3 files");
    assert_eq!(scene.changed_lines(), [""; 0]);

    let expected = [
        "- ImageTag: \"2.60.2\" # LTS",
        "+ ImageTag: \"2.60.3\" # LTS",
        "- ImageTag: 3.27-1",
        "+ ImageTag: 3.27-2",
        "- tag: 4.0.9",
        "+ tag: 4.0.14",
        "- ref: HOST/jenkins:2.60.2",
        "+ ref: HOST/jenkins:2.60.3",
    ];
    for message in ["updated 4 images", "no image is updated"] {
        let (status, log) = scene.update("");
        assert_has(&log, message);
        assert_eq!((status, scene.changed_lines()), (0, expected.map(String::from).to_vec()));
    }
    assert_eq!(scene.read("c.yaml"), inline.replace("2.60.2", "2.60.3"));
}

#[test]
fn a_late_push_of_an_old_or_another_build_moves_nothing_back_or_sideways() {
    let automated = |name: &str, filter: &str, tag: &str| {
        let annotations = format!("fluxcd.io/automated: 'true', {filter}");
        release(name, &annotations, &format!("  values:\n    image: HOST/app:{tag}\n"))
    };
    let alphabetical = automation("ImageRepository", "app", "interval: 1m, image: 'HOST/app'")
        + &automation(
            "ImagePolicy",
            "app",
            "imageRepositoryRef: {name: app}, policy: {alphabetical: {}}, filterTags: {pattern: '^[0-9.]+$'}",
        );
    let objects = [
        automated("plain", "", "17.2"),
        automated("pinned", "", "17.2-alpine@sha256:00"),
        automated("filtered", "filter.fluxcd.io/chart-image: 'regexp:^[0-9.]+$'", "17.2"),
        automated("branch", "", "main-4f2a9c1"),
        alphabetical + &pod("marked", &format!("HOST/app:17.2 {MARKER}")),
    ];
    let scene = Scene::new(&[("a.yaml", &objects.join("---\n"))]);
    scene.push("app", "main-4f2a9c1 17.2 17.2-alpine 17.3 17.4-alpine 9.6 13.20 13.20-alpine pr-812-debug");
    let (status, log) = scene.update("");
    assert_has(&log, "`filter.fluxcd.io/chart-image: 'glob:main-*'`");
    let digest = scene.sandbox.run(&format!("oras resolve --plain-http {}/app:17.4-alpine", scene.registry.host));
    let expected = objects.join("---\n").replace("17.2-alpine@sha256:00", &format!("17.4-alpine@{digest}"));
    assert_eq!((status, scene.read("a.yaml")), (0, expected.replace("17.2", "17.3")));
}

#[test]
fn the_file_that_sets_the_value_is_the_one_that_changes() {
    let kustomization = "namespace: ci\nresources: [base.yaml]\ngeneratorOptions: {disableNameSuffixHash: true}\n\
        configMapGenerator: [{name: v, files: [values.yaml]}]\npatches:\n- path: patch.yaml\n- target: {name: inline}\n  patch: |\n    \
        - op: replace\n      path: /spec/values/image/tag\n      value: 1.3 # here\n";
    let values = "  values: {image: {repository: 'HOST/app', tag: 1.1}}\n";
    let base = [
        release("patched", AUTOMATED, values),
        release("inline", AUTOMATED, values),
        release("filed", AUTOMATED, "  valuesFrom: [{kind: ConfigMap, name: v}]\n"),
    ];
    let patch = "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: patched, namespace: ci}\nspec:\n  values:\n    image: {tag: '1.2'}\n";
    let file = "image:\n  repository: HOST/app\n  tag: 1.4\n  digest: sha256:00\n";
    let scene = Scene::new(&[
        ("kustomization.yaml", kustomization),
        ("base.yaml", &base.join("---\n")),
        ("patch.yaml", patch),
        ("values.yaml", file),
    ]);
    scene.push("app", "1.9 1.10 2.0");
    assert_has(&scene.update("--commit").1, "updated 3 images in 3 files, in commit");
    let digest = scene.sandbox.run(&format!("oras resolve --plain-http {}/app:1.10", scene.registry.host));
    assert_eq!(scene.read("values.yaml"), file.replace("1.4", "\"1.10\"").replace("sha256:00", &digest));
    assert_eq!(scene.read("patch.yaml"), patch.replace("1.2", "1.10"));
    assert_eq!(scene.read("kustomization.yaml"), kustomization.replace("1.3", "\"1.10\""));
    assert_eq!(
        (scene.git("status --short"), scene.git("show --format=%s --name-only")),
        (String::new(), "Update 3 images\n\nkustomization.yaml\npatch.yaml\nvalues.yaml".to_owned())
    );
}

#[test]
fn a_marked_tag_is_the_only_text_that_changes() {
    let rest = "  values:\n    bytes: 2097152\n\n    list:\n      - a\n    note: >\n      folded\n      text\n    image:\n      repository: HOST/app # {\"$imagepolicy\": \"ci:app:name\"}\n      \
                tag: 1.4.0 # {\"$imagepolicy\": \"ci:app:tag\"}\n";
    let marked = release("a", "", rest);
    let pod = "apiVersion: v1\nkind: Pod\nmetadata: {name: p}\nspec:\n  containers:\n  - image: HOST/app:main-f-9 # {\"$imagepolicy\": \"ci:dev\"}\n";
    let policies = automation("ImageRepository", "app", "interval: 1m, image: 'HOST/app'")
        + &automation("ImagePolicy", "app", "imageRepositoryRef: {name: app}, policy: {semver: {range: 1.x}}")
        + &automation(
            "ImagePolicy",
            "dev",
            r"imageRepositoryRef: {name: app}, policy: {numerical: {order: asc}}, filterTags: {pattern: '^main-\w+-(?P<n>\d+)', extract: $n}",
        );
    let scene = Scene::new(&[("a.yaml", &marked), ("pod.yaml", pod), ("policies.yaml", &policies)]);
    scene.push("app", "1.5.0 1.4.0 2.0.0 main-a-10 main-f-9");
    assert_eq!(scene.update("").0, 0);
    assert_eq!(
        (scene.read("a.yaml"), scene.read("pod.yaml")),
        (marked.replace("1.4.0", "1.5.0"), pod.replace("f-9", "a-10"))
    );
}

#[test]
fn what_is_not_safe_to_edit_is_named_and_the_rest_proceeds() {
    let cluster = "{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: apps, namespace: flux-system}, spec: \
                   {interval: 1m, prune: true, path: apps, sourceRef: {kind: GitRepository, name: flux-system}, postBuild: {substitute: {TAG: 1.0.0}}}}";
    let shared = "  valuesFrom: [{kind: ConfigMap, name: shared}]\n";
    let objects = [
        release("follows", AUTOMATED, shared),
        release("stays", "", shared),
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: shared, namespace: ci}\ndata:\n  values.yaml: |\n    image: HOST/app:1.0.0\n".to_owned(),
        release("variable", AUTOMATED, "  values:\n    image: HOST/app:${TAG}\n"),
        release("secret", AUTOMATED, "  valuesFrom: [{kind: Secret, name: s}]\n"),
        "{apiVersion: v1, kind: Secret, metadata: {name: s, namespace: ci}, stringData: {values.yaml: 'image: HOST/app:1.0.0'}}\n".to_owned(),
        release("lost", AUTOMATED, "  values: {image: 'HOST/absent:1.0.0'}\n"),
        release("fine", AUTOMATED, "  values:\n    image: HOST/app:1.0.0\n"),
    ];
    let scene = Scene::new(&[("cluster/apps.yaml", cluster), ("apps/all.yaml", &objects.join("---\n"))]);
    scene.push("app", "1.0.0 1.1.0");
    let (status, log) = scene.update("");
    for part in [
        "also feeds ci/stays",
        "comes from a variable",
        "comes from a Secret",
        "/absent` can't be read",
        "updated 1 image",
    ] {
        assert_has(&log, part);
    }
    assert_eq!(
        (status, scene.changed_lines()),
        (1, vec!["- image: HOST/app:1.0.0".to_owned(), "+ image: HOST/app:1.1.0".to_owned()])
    );
}

#[test]
fn later_runs_update_the_one_pull_request() {
    let scene = Scene::new(&[("a.yaml", &release("a", AUTOMATED, "  values: {image: 'HOST/app:1.0.0'}\n"))]);
    let github = GitHub::start(&scene.sandbox);
    scene.sandbox.run(&format!("git clone -q {REPOSITORY} work"));
    for (tags, tag) in [("1.0.0 1.1.0", "1.1.0"), ("1.2.0", "1.2.0"), ("2.0.0", "1.2.0")] {
        scene.push("app", tags);
        stdout(scene.sandbox.command("foresail images update --repo work --pull-request").envs(github.environment()));
        assert_has(&scene.git("show foresail/images:a.yaml"), &format!("app:{tag}"));
        assert_eq!(scene.git("rev-list --count main..foresail/images"), "1");
        let state = github.state();
        assert_eq!(state.pulls.len(), 1);
        assert_has(&state.pulls[0].title, &format!("from 1.0.0 to {tag}"));
        assert_has(&state.pulls[0].body, &format!("app:{tag}"));
    }
    assert_eq!(scene.sandbox.run("git -C work status --short"), "");
}

#[test]
fn a_marker_follows_the_policy_of_the_cluster_that_applies_it() {
    let marked = pod("p", &format!("HOST/app:1.0.0 {MARKER}"));
    let scene = Scene::new(&[
        ("foresail.yaml", "entries: [dev, prod]"),
        ("dev/a.yaml", &(policy(">=1.0.0") + &marked)),
        ("prod/a.yaml", &(policy("1.0.x") + &marked)),
        ("unused/a.yaml", &marked),
    ]);
    scene.push("app", "1.0.0 1.0.1 2.0.0");
    let has = |folder: &str, tag: &str| assert_has(&scene.read(&format!("{folder}/a.yaml")), &format!("app:{tag}"));
    assert_has(&scene.update("dev").1, "updated 1 image");
    has("dev", "2.0.0");
    has("prod", "1.0.0");
    assert_has(&scene.update("").1, "differs between the clusters");
    has("prod", "1.0.1");
    has("unused", "1.0.0");
}

#[test]
fn a_selection_still_sees_what_else_a_line_feeds() {
    let lock = "resources: [../base]\ncommonAnnotations: {fluxcd.io/locked: 'true'}";
    let scene = Scene::new(&[
        ("foresail.yaml", "entries: [dev, prod]"),
        ("base/a.yaml", &release("a", AUTOMATED, "  values:\n    image: HOST/app:1.0.0\n")),
        ("base/kustomization.yaml", "resources: [a.yaml]"),
        ("dev/kustomization.yaml", "resources: [../base]"),
        ("prod/kustomization.yaml", lock),
    ]);
    scene.push("app", "1.0.0 1.1.0");
    assert_has(&scene.update("dev").1, "also feeds ci/a in prod");
    assert_eq!(scene.changed_lines(), [""; 0]);
    scene.write("prod/kustomization.yaml", "resources: [../base]");
    assert_has(&scene.update("dev").1, "updated 1 image");
}

#[test]
fn an_update_is_judged_by_what_the_pods_get() {
    let plain = "{{ .Values.image.repository }}:{{ .Values.image.tag }}";
    let values = "  values:\n    image: {repository: 'HOST/app', tag: 1.0.0}\n";
    let scene = Scene::new(&[]);
    scene.push("app", "1.0.0 1.1.0 1.1.0-slim");
    let pinned =
        |tag| format!("  postRenderers: [{{kustomize: {{images: [{{name: 'HOST/app', newTag: '{tag}'}}]}}}}]\n");
    for (image, more, expected) in [
        (format!("{plain}-alpine"), String::new(), "would make `1.1.0-alpine` of it, which the registry lacks"),
        (plain.to_owned(), pinned("1.0.0"), "would not give the release that tag"),
        (plain.to_owned(), pinned("0.9"), "would not give the release that tag"),
        (
            format!(r#"{plain}{{{{ if ne .Values.image.tag "1.0.0" }}}}{{{{ fail "no" }}}}{{{{ end }}}}"#),
            String::new(),
            "ci/a in . would no longer render",
        ),
        (format!("{plain}-slim"), String::new(), "updated 1 image"),
    ] {
        scene.write("charts/any/templates/a.yaml", &pod("p", &image));
        scene.write("a.yaml", &release("a", AUTOMATED, &format!("{values}{more}")));
        assert_has(&scene.update("").1, expected);
        assert_eq!(scene.read("a.yaml").contains("tag: 1.1.0"), expected.starts_with("updated"), "{image}");
    }
}

#[test]
fn a_marker_in_the_wrong_place_edits_and_shows_nothing() {
    let tag_marker = MARKER.replace("app", "app:tag");
    let objects = [
        policy("1.x") + &pod("other", &format!("HOST/other:1.0.0 {MARKER}")),
        release("flow", "", &format!("  values:\n    image: {{tag: 1.0.0, also: 1.0.0}} {tag_marker}\n")),
        release("hidden", "", "  valuesFrom: [{kind: Secret, name: s}]\n"),
        format!(
            "apiVersion: v1\nkind: Secret\nmetadata: {{name: s, namespace: ci}}\nstringData:\n  own: 1.0.0-hunter {tag_marker}\n  values.yaml: |\n    a: 1.0.0-hunter {tag_marker}\n"
        ),
    ];
    let scene = Scene::new(&[("a.yaml", &objects.join("---\n"))]);
    scene.push("app", "1.0.0 1.1.0");
    let log = scene.update("").1 + &scene.sandbox.run(&format!("foresail images list --repo {REPOSITORY}"));
    for part in ["this is another image", "follows a list or a map", "comes from a Secret", "no image is updated"] {
        assert_has(&log, part);
    }
    assert!(!log.contains("hunter"), "{log}");
}

#[test]
fn a_marked_variable_breaks_no_release_that_uses_it() {
    let tag_marker = MARKER.replace("app", "app:tag");
    let cluster = format!(
        "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {{name: apps, namespace: flux-system}}\nspec:\n  \
         interval: 1m\n  prune: true\n  path: apps\n  sourceRef: {{kind: GitRepository, name: flux-system}}\n  postBuild:\n    \
         substitute:\n      REGISTRY: HOST\n      APP: HOST/app\n      OTHER: HOST/other\n      TAG: 1.0.0 {tag_marker}\n"
    );
    let pods = [pod("p", &format!("HOST/app:1.0.0\t{MARKER}")), pod("q", &format!("${{REGISTRY}}/app:1.0.0 {MARKER}"))];
    let scene = Scene::new(&[
        ("cluster/apps.yaml", &cluster),
        ("apps/a.yaml", &(policy("1.x") + &release("a", "", "  values:\n    version: ${TAG}\n"))),
        ("apps/pods.yaml", &pods.join("---\n")),
        ("apps/whole.yaml", &pod("r", &format!("${{APP}}:1.0.0 {MARKER}"))),
        ("apps/other.yaml", &pod("s", &format!("${{OTHER}}:1.0.0 {MARKER}"))),
        ("apps/variable.yaml", &pod("t", &format!("HOST/app:${{TAG}} {MARKER}"))),
        ("charts/any/templates/b.yaml", r#"{{ if ne .Values.version "1.0.0" }}{{ fail "no" }}{{ end }}"#),
    ]);
    scene.push("app", "1.0.0 1.1.0");
    let log = scene.update("").1;
    assert_has(&log, "HelmRelease ci/a in cluster would no longer render");
    for part in ["this is another image", "comes from a variable", "updated 3 images in 2 files"] {
        assert_has(&log, part);
    }
    assert_has(&scene.read("apps/whole.yaml"), "${APP}:1.1.0");
    assert_eq!(scene.read("cluster/apps.yaml"), cluster);
    assert_eq!(scene.read("apps/pods.yaml"), pods.join("---\n").replace("1.0.0", "1.1.0"));
}

//! A secret reaches no output, by whatever route it comes and whatever slip its file has.

use proptest::prelude::*;
use serde_json::json;

use crate::rig::{Output, Repo, config_map, kustomization, release, secret};

const PLANTED: &str = "Zq7hunterXk2";
const ENCODED: &str = "WnE3aHVudGVyWGsy";

const CHART: &str = r#"apiVersion: v1
kind: ConfigMap
metadata:
  name: out
data:
  plain: {{ .Values.password | quote }}
  encoded: {{ .Values.password | toString | b64enc | quote }}
---
apiVersion: v1
kind: Secret
metadata:
  name: s
data:
  password: b2xk
"#;

/// A way for a secret to get into a repository. The first of its files holds it, with `@` in its place, or `%` in
/// that of its base64.
struct Route {
    files: Vec<(&'static str, String)>,
    flags: &'static str,
}

fn routes() -> Vec<Route> {
    let route = |files: &[(&'static str, &str)]| Route {
        files: files.iter().map(|(name, text)| (*name, (*text).to_owned())).collect(),
        flags: "",
    };
    let head = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: s\n  namespace: shop\n  labels:\n    a: b\n";
    let plain_secret = secret("shop/s", "{password: old}");
    let by_key = release("a", "c", "valuesFrom: [{kind: Secret, name: s, valuesKey: password, targetPath: password}]");
    let by_file = release("a", "c", "valuesFrom: [{kind: Secret, name: s}]");
    let by_variable = release("a", "c", "values:\n  password: ${password}");
    let substituting = kustomization("child", "child", "postBuild: {substituteFrom: [{kind: Secret, name: s}]}");
    let generating = |source: &str| {
        format!(
            "namespace: shop\nresources:\n- a.yaml\ngeneratorOptions:\n  disableNameSuffixHash: true\nsecretGenerator:\n- name: s\n  {source}\n"
        )
    };
    let operations = "- target:\n    kind: Secrets?\n  patch: |\n    - op: add\n      path: /data\n      value:\n        password: %\n";
    let merge = "- patch: |\n    apiVersion: v1\n    kind: Secret\n    metadata:\n      name: s\n      namespace: shop\n    stringData:\n      password: @\n";
    let indented = |text: &str, by: &str| text.lines().map(|line| format!("{by}{line}\n")).collect::<String>();
    let set = |spec: &str| {
        format!(
            "apiVersion: fluxcd.controlplane.io/v1\nkind: ResourceSet\nmetadata:\n  name: set\n  namespace: shop\nspec:\n{spec}"
        )
    };
    let whole = format!("{head}stringData:\n  password: @\n");
    let replacing = "resources: [s.yaml, c.yaml]\nreplacements:\n- source: {kind: Secret, fieldPath: stringData.password}\n  \
                     targets: [{select: {kind: ConfigMap}, fieldPaths: [data.a]}]";
    vec![
        route(&[("apps/s.yaml", &whole), ("apps/a.yaml", &by_key)]),
        route(&[("apps/s.yaml", &format!("{head}data:\n  other: b2xk\n  password: %\n")), ("apps/a.yaml", &by_key)]),
        route(&[
            ("apps/s.yaml", &format!("{head}stringData:\n  values.yaml: |\n    user: me\n    password: @\n")),
            ("apps/a.yaml", &by_file),
        ]),
        route(&[
            ("apps/s.yaml", &whole.replace("shop", "flux-system")),
            ("apps/child.yaml", &substituting),
            ("child/a.yaml", &by_variable),
        ]),
        route(&[("apps/s.yaml", &format!("apiVersion: v1\nkind: List\nitems:\n-\n{}", indented(&whole, "  ")))]),
        route(&[("apps/kustomization.yaml", &generating("literals:\n  - password=@")), ("apps/a.yaml", &by_key)]),
        route(&[
            ("apps/s.env", "user=me\npassword=@\nkey=\"-----BEGIN-----\n@\n%==\n-----END-----\"\nother: @\n"),
            ("apps/kustomization.yaml", &generating("envs: [s.env]")),
            ("apps/a.yaml", &by_key),
        ]),
        route(&[
            ("apps/values.yaml", "user: me\npassword: @\nnested:\n  again: @\n"),
            ("apps/kustomization.yaml", &generating("files: [values.yaml]")),
            ("apps/a.yaml", &by_file),
        ]),
        route(&[
            ("apps/patch.yaml", &whole),
            ("apps/kustomization.yaml", "resources: [s.yaml]\npatches: [{path: patch.yaml}]"),
            ("apps/s.yaml", &plain_secret),
        ]),
        route(&[
            ("apps/kustomization.yaml", &format!("resources:\n- s.yaml\npatches:\n{operations}")),
            ("apps/s.yaml", &plain_secret),
        ]),
        route(&[
            ("apps/child.yaml", &kustomization("child", "child", &format!("patches:\n{operations}"))),
            ("child/s.yaml", &plain_secret),
        ]),
        route(&[
            ("apps/child.yaml", &kustomization("child", "child", &format!("patches:\n{merge}"))),
            ("child/s.yaml", &plain_secret),
        ]),
        route(&[(
            "apps/a.yaml",
            &release(
                "a",
                "c",
                &format!("postRenderers:\n- kustomize:\n    patches:\n{}", indented(operations, "    ")),
            ),
        )]),
        route(&[("apps/set.yaml", &set(&format!("  resources:\n  -\n{}", indented(&whole, "    "))))]),
        route(&[("apps/set.yaml", &set(&format!("  resourcesTemplate: |\n{}", indented(&whole, "    "))))]),
        route(&[
            ("apps/s.yaml", &whole),
            ("apps/c.yaml", &config_map("shop/c", "{a: b}")),
            ("apps/kustomization.yaml", replacing),
        ]),
        route(&[(
            "apps/source.yaml",
            &crate::rig::source("HelmRepository", "r", "url: https://bob:@\u{1}charts.example/stable"),
        )]),
        route(&[("apps/kustomization.yaml", "resources:\n- https://bob:@\u{1}git.example/r.git//x?ref=main\n")]),
        Route {
            flags: "--var password=Zq7hunterXk2",
            ..route(&[("child/a.yaml", &by_variable), ("apps/child.yaml", &substituting)])
        },
    ]
}

#[derive(Debug, Clone, Copy)]
enum Slip {
    None,
    MisspeltKey,
    LowerCase,
    IndentedLess,
    IndentedMore,
    Tab,
    OpenQuote,
    RepeatedLine,
    NoSpaceAfterColon,
}

const SLIPS: [Slip; 9] = [
    Slip::None,
    Slip::MisspeltKey,
    Slip::LowerCase,
    Slip::IndentedLess,
    Slip::IndentedMore,
    Slip::Tab,
    Slip::OpenQuote,
    Slip::RepeatedLine,
    Slip::NoSpaceAfterColon,
];

impl Slip {
    fn in_line(self, line: &str) -> String {
        let key = line.find(char::is_alphabetic).unwrap_or(0);
        match self {
            Self::None => line.to_owned(),
            Self::MisspeltKey if line.len() > key + 2 => format!("{}{}", &line[..=key], &line[key + 2..]),
            Self::MisspeltKey => line.to_owned(),
            Self::LowerCase => line.to_lowercase(),
            Self::IndentedLess => line.strip_prefix("  ").unwrap_or(line).to_owned(),
            Self::IndentedMore => format!("  {line}"),
            Self::Tab => format!("\t{}", line.trim_start()),
            Self::OpenQuote => line.replacen(": ", ": \"", 1),
            Self::RepeatedLine => format!("{line}\n{line}"),
            Self::NoSpaceAfterColon => line.replacen(": ", ":", 1),
        }
    }
}

impl Route {
    fn repository(&self, slip: Slip, line: usize) -> Repo {
        let empty = Repo::cluster("").with_chart("c", CHART).with("charts/c/map.yaml", "copy: made");
        self.files.iter().enumerate().fold(empty, |repo, (index, (name, text))| {
            let mut lines: Vec<String> = text.lines().map(str::to_owned).collect();
            if index == 0 {
                let at = line % lines.len();
                lines[at] = slip.in_line(&lines[at]);
            }
            repo.with(name, (lines.join("\n") + "\n").replace('@', PLANTED).replace('%', ENCODED).replace('\u{1}', "@"))
        })
    }

    /// Runs every command, and `diff` both ways.
    fn assert_hidden(&self, slip: Slip, line: usize, formats: &[&str]) {
        let repo = self.repository(slip, line);
        let empty = Repo::cluster("").with("apps/.keep", "");
        let flags = format!("-v --offline --jobs 1 {}", self.flags);
        let commands = [
            "build",
            "build --format json --output ../out/build",
            "check --junit ../out/junit.xml",
            "list --format json",
            "values shop/a --all --explain",
            "images list",
            "export --output ../out/export",
        ];
        std::fs::create_dir_all(repo.path("../out")).unwrap();
        let mut outputs: Vec<Output> = commands.iter().map(|command| repo.run(&format!("{command} {flags}"))).collect();
        for format in formats {
            for (base, head) in [(&empty, &repo), (&repo, &empty)] {
                outputs.push(Output::of(
                    head.command(&format!("diff --format {format} {flags} --base-dir")).arg(base.path("")),
                ));
            }
        }
        let written = foresail_tree::DirTree::new(repo.path("../out"));
        let files = foresail_tree::Tree::files(&written, &foresail_tree::TreePath::root()).unwrap();
        let files = files.iter().map(|path| format!("{path}\n{}", repo.read(&format!("../out/{path}"))));
        for text in outputs.into_iter().map(|output| output.stdout + &output.stderr).chain(files) {
            let is_shown = text.to_lowercase().contains("hunter") || text.contains(&ENCODED[2..12]);
            assert!(!is_shown, "{slip:?} in\n{}\n{text}", repo.read(self.files[0].0));
        }
    }
}

#[test]
fn no_route_shows_a_secret_in_any_format() {
    for route in routes() {
        route.assert_hidden(Slip::None, 0, &["json", "text", "markdown", "html", "junit"]);
    }
}

/// Or the tests above would pass on routes that lead nowhere.
#[test]
fn each_route_shows_its_secret_on_request() {
    for route in routes() {
        let output = route.repository(Slip::None, 0).run(&format!("build --offline --show-secrets {}", route.flags));
        let text = output.stdout + &output.stderr;
        // The address of a remote resource is never printed whole.
        assert!(text.contains(PLANTED) || text.contains(ENCODED) || text.contains("git.example"), "{text}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        cases: ProptestConfig::default().cases / 2,
        failure_persistence: None,
        max_shrink_iters: 0,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_slip_shows_a_secret(route in 0..routes().len(), slip in 1..SLIPS.len(), line in 0..1000_usize) {
        // Every other format is made from this one alone.
        routes()[route].assert_hidden(SLIPS[slip], line, &["json"]);
    }
}

fn diff_from_nothing(head: &Repo) -> Output {
    Output::of(
        head.command("diff --offline --format markdown --base-dir")
            .arg(Repo::cluster("").with("apps/.keep", "").path("")),
    )
}

#[test]
fn the_keys_of_an_env_file_are_named_and_its_stray_lines_are_not() {
    let route = routes().into_iter().find(|route| route.files[0].0 == "apps/s.env").unwrap();
    let repo = route.repository(Slip::None, 0).with("charts/c/templates/all.yaml", "");
    let data = repo.build("").resource("Secret", "s")["data"].clone();
    let keys: Vec<&str> = data.as_object().unwrap().keys().map(String::as_str).collect();
    assert_eq!(keys, ["***", "***2", "***3", "***4", "key", "password", "user"]);
}

#[test]
fn what_only_looks_like_a_variable_in_a_secret_is_not_named() {
    let objects = secret("shop/s", "{k: 'a${hunter2}z', l: '${DECLARED}'}")
        + &release("a", "c", "valuesFrom: [{kind: Secret, name: s, valuesKey: k, targetPath: k}]");
    for post_build in ["substitute: {DECLARED: b}", "substituteFrom: [{kind: Secret, name: absent}]"] {
        let repo = Repo::cluster(&format!("postBuild: {{{post_build}}}"))
            .with_chart(
                "c",
                r#"{{ if not (hasSuffix "z" .Values.k | and (len .Values.k | eq 2)) }}{{ fail "no" }}{{ end }}"#,
            )
            .with("apps/a.yaml", &objects);
        diff_from_nothing(&repo).says("`${***}`").says("apps/a.yaml:4").never_shows("hunter2");
        repo.run("values shop/a --explain").never_shows("hunter2");
    }
}

#[test]
fn a_file_that_feeds_a_secret_is_not_quoted() {
    let repo = Repo::cluster("")
        .with("apps/kustomization.yaml", "resources: [v.yaml]\nsecretGenerator: [{name: v, files: [v.yaml]}]")
        .with("apps/v.yaml", "password: hunter2");
    repo.run("check").exits(1).says("apps/v.yaml:1").never_shows("hunter2");
    let repo = repo.with("apps/kustomization.yaml", "secretGenerator: [{name: v, files: [password=hunter2]}]");
    repo.run("check").exits(1).says("`literals`").never_shows("hunter2");
}

#[test]
fn the_address_of_a_dependency_keeps_its_password() {
    let dependency = "dependencies: [{name: x, version: 1.0.0, repository: 'http://bob:hunter2@127.0.0.1:9/c'}]";
    let repo = Repo::new()
        .with_chart("c", "")
        .edit("charts/c/Chart.yaml", "version: 1.0.0", &format!("version: 1.0.0\n{dependency}"))
        .with("a.yaml", release("a", "c", ""));
    repo.run("check --offline").says("charts/c/Chart.yaml:4").never_shows("hunter2");
}

#[test]
fn a_name_that_is_made_from_a_secret_is_masked() {
    let repo = Repo::cluster("postBuild: {substituteFrom: [{kind: Secret, name: vars}]}")
        .with("cluster/vars.yaml", secret("flux-system/vars", "{NAME: hunter2}"))
        .with("apps/a.yaml", release("'a-${NAME}'", "echo", "dependsOn: [{name: absent}]"))
        .with("apps/k.yaml", kustomization("'k-${NAME}'", "child", ""))
        .with("child/b.yaml", release("b", "echo", ""));
    for line in [
        "build --timings -v",
        "check -v",
        "build --format json",
        "check",
        "list --format json",
        "list",
        "values */a-*",
        "check --only x/a-hunter",
    ] {
        repo.run(line).never_shows("hunter2");
    }
    diff_from_nothing(&repo).prints("shop/b").never_shows("hunter2");
    repo.run("list --show-secrets").prints("shop/a-hunter2");
}

#[test]
fn a_generated_secrets_hash_is_shown_only_on_request() {
    let repo = Repo::new().with("kustomization.yaml", "secretGenerator: [{name: s, literals: [pin=1234]}]");
    // The name is the one that kustomize gives.
    repo.run("build").prints("name: s-***").never_shows("ffkd45k92t");
    repo.run("build --show-secrets").prints("name: s-ffkd45k92t");
}

#[test]
fn a_variable_is_as_secret_as_what_it_stands_for() {
    let encrypted = "apiVersion: v1\nkind: Secret\nmetadata: {name: v, namespace: flux-system}\n\
                     stringData: {A: 'ENC[AES256_GCM,data:AA==,type:str]'}\nsops: {mac: x}\n";
    for (sources, in_git, expected) in [
        ("{kind: ConfigMap, name: v}", "", "given"),
        ("{kind: Secret, name: v}", "", "***"),
        ("{kind: Secret, name: v}, {kind: ConfigMap, name: v}", "", "***"),
        ("{kind: Secret, name: v}", encrypted, "***"),
    ] {
        let repo = Repo::cluster(&format!("postBuild: {{substituteFrom: [{sources}]}}"))
            .with("cluster/v.yaml", in_git)
            .with("apps/c.yaml", config_map("shop/c", "{a: '${A}'}"));
        assert_eq!(repo.build("--var A=given").resource("ConfigMap", "c")["data"], json!({"a": expected}), "{sources}");
    }
}

#[test]
fn a_chart_may_test_a_secret_and_still_be_shown() {
    for (test, value) in [
        (r#"hasPrefix "postgres://" .Values.v"#, "postgres://u:hunter2@h"),
        (r#"hasSuffix ".com" .Values.v"#, "hunter2.example.com"),
        (r#"eq (b64dec .Values.v | len) 9"#, "aHVudGVyMnh5"),
        (r#"regexMatch "^[0-9a-f]{8}$" .Values.v"#, "00ff9abc"),
        (r#"lt (int .Values.v) 65536"#, "65535"),
        (r#"has .Values.v (splitList " " "fast safe")"#, "safe"),
    ] {
        let template = format!("{{{{ if not ({test}) }}}}{{{{ fail \"no\" }}}}{{{{ end }}}}")
            + &config_map("shop/out", "{v: {{ quote .Values.v }}, w: {{ sha256sum .Values.w }}, public: seen}");
        let objects = release("a", "c", "valuesFrom: [{kind: Secret, name: s}]")
            + &secret("shop/s", &json!({"values.yaml": format!("{{v: '{value}', w: other}}")}).to_string());
        let built = Repo::new().with_chart("c", &template).with("a.yaml", objects).build("").exits(0);
        assert_eq!(
            built.resource("ConfigMap", "out")["data"],
            json!({"v": "***", "w": "***", "public": "seen"}),
            "{test}"
        );
    }
}

#[test]
fn an_untraced_release_shows_only_the_names_that_are_its_own() {
    let sum = "f52fbd32b2b3b86ff88ef6c490628285f482af15ddcb29541f94bcf526a3f6c7";
    let template = format!("{{{{ if ne (sha256sum .Values.v) \"{sum}\" }}}}{{{{ fail \"no\" }}}}{{{{ end }}}}")
        + &config_map("shop/{{ b32enc .Values.v | lower | trunc 8 }}", "{a: b}")
        + &config_map("shop/{{ .Release.Name }}-settings", "{a: b}");
    let objects =
        release("a", "c", "valuesFrom: [{kind: Secret, name: s}]") + &secret("shop/s", "{values.yaml: 'v: hunter2'}");
    let built = Repo::new().with_chart("c", &template).with("a.yaml", objects).build("").says("secrets-untraced");
    let resources = built.release("a")["resources"].clone();
    assert_eq!([&resources[0]["metadata"]["name"], &resources[1]["metadata"]["name"]], ["***", "a-settings"]);
}

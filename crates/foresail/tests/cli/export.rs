//! `export` writes only what is true in the cluster. The end-to-end tests hold its charts against helm.

use serde_json::{Value, json};

use crate::rig::*;

const EXPORTED: &str = "../out/releases/cluster/shop/a.yaml";
const FROM_A_SECRET: &str = "postBuild: {substitute: {ZONE: eu}, substituteFrom: [{kind: Secret, name: s}]}";
const HASHED: &str = "apiVersion: v2\nname: echo\nversion: 55.0.2+${source.status.shortHash}\n";
const EXPANDING: &str = "{apiVersion: v2, name: echo, version: 1.0.0, expandValues: true}";

/// A cluster with the release `a`, whose variables come from the Secret `s`, which git lacks.
fn cluster(metadata: &str, spec: &str) -> Repo {
    Repo::cluster(FROM_A_SECRET)
        .with("charts/echo/Chart.yaml", metadata)
        .with("apps/a.yaml", release("a", "echo", spec))
}

fn with_secret(repo: Repo, data: &str) -> Repo {
    repo.with("cluster/s.yaml", secret("flux-system/s", data))
}

#[track_caller]
fn export(repo: &Repo, flags: &str) -> String {
    repo.run(&format!("export --offline --output ../out {flags}")).exits(0).says("exported 1 release");
    let written = repo.read(EXPORTED) + &repo.read("../out/charts/cluster/shop/a/Chart.yaml");
    let written =
        written + &std::fs::read_to_string(repo.path("../out/charts/cluster/shop/a/values.yaml")).unwrap_or_default();
    assert!(["hunter", "unknown-", "***", "Variable"].iter().all(|word| !written.contains(word)), "{written}");
    written
}

#[track_caller]
fn refused(repo: &Repo, flags: &str, cause: &str) {
    let output = repo.run(&format!("export --offline --output ../out {flags}"));
    output.exits(1).says("export-impossible").says(cause).never_shows("hunter");
    assert!(!repo.path("../out/charts").exists() && !repo.path("../out/releases").exists());
}

/// Puts the export in the original's place, and gives what the chart sees under stock Flux: the same as before.
#[track_caller]
fn adopt(repo: Repo) -> Value {
    let before = repo.build("--show-secrets").exits(0).seen("a");
    std::fs::rename(repo.path("../out/charts/cluster"), repo.path("charts/cluster")).unwrap();
    std::fs::rename(repo.path(EXPORTED), repo.path("apps/a.yaml")).unwrap();
    assert_eq!(repo.build("--show-secrets --stock-flux").exits(0).seen("a"), before);
    before
}

#[test]
fn a_variable_stays_as_it_is_typed() {
    let values = "values:\n  password: ${PASSWORD}\n  port: ${PORT:=80}\n  zone: ${ZONE^^}\n  text: $${ZONE}\n  \
                  both: ${PASSWORD}@$${source.status.lastUpdateTime}$${ZONE}";
    let check = |repo: &Repo, flags| {
        let written = export(repo, flags);
        for line in ["password: ${PASSWORD}", "${PORT:=80}", "${ZONE^^}", "${PASSWORD}@1970-01-01T00:00:00Z$${ZONE}"] {
            assert!(written.contains(line), "{written}");
        }
    };
    let repo = cluster(HASHED, values);
    check(&repo, "");
    check(&repo, "--var PASSWORD=hunter2");
    let repo = with_secret(repo, "{PASSWORD: hunter2}");
    check(&repo, "");
    assert_eq!(adopt(repo.edit("cluster/s.yaml", "hunter2", "rotated"))["password"], "rotated");
}

#[test]
fn a_release_that_a_preview_cannot_render_without_its_password_is_exported() {
    let repo = cluster(HASHED, "values:\n  password: ${PASSWORD}").with(
        "charts/echo/templates/check.yaml",
        "{{ if ne (len .Values.password) 32 }}{{ fail \"length\" }}{{ end }}",
    );
    assert_eq!(repo.build("").release("a")["status"], "skipped");
    assert!(export(&repo, "").contains("password: ${PASSWORD}"));
}

#[test]
fn a_secret_variable_moves_from_the_charts_defaults_to_the_release() {
    let defaults = "auth: {user: admin, password: '${PASSWORD}'}\nzone: ${ZONE}\nset: ${PASSWORD}\n";
    let repo = cluster(HASHED, "values: {set: plain}")
        .edit("apps/a.yaml", "{name: a,", "{annotations: {foresail/substitute: enabled}, name: a,")
        .with("charts/echo/values.yaml", defaults);
    let unknown = export(&repo, "");
    assert_eq!(export(&repo, "--var PASSWORD=hunter2"), unknown);
    let repo = with_secret(repo, "{PASSWORD: hunter2}");
    export(&repo, "");
    assert_eq!(adopt(repo), json!({"auth": {"user": "admin", "password": "hunter2"}, "zone": "eu", "set": "plain"}));
}

#[test]
fn an_extension_may_copy_a_variable() {
    let repo = cluster(EXPANDING, "values:\n  password: ${PASSWORD}\n  zone: ${ZONE}")
        .with(
            "charts/echo/values.yaml",
            "copy: '{{ tval \"password\" }}'\nloud: '{{ upper .Values.zone }}'\nshell: '${HOME}{{ 1 }}'",
        )
        .with(
            "charts/echo/map.yaml",
            "dsn: {{ printf \"db://app:%s@%s\" (required \"!\" .Values.password) .Values.zone | quote }}",
        );
    let written = export(&repo, "");
    for line in ["copy: ${PASSWORD}", "dsn: db://app:${PASSWORD}@${ZONE}", "loud: EU", "shell: $${HOME}1"] {
        assert!(written.contains(line), "{written}");
    }
    let repo = with_secret(repo, "{PASSWORD: hunter2}");
    export(&repo, "");
    assert_eq!(adopt(repo.edit("cluster/s.yaml", "hunter2", "rotated"))["dsn"], "db://app:rotated@eu");
}

#[test]
fn what_is_worked_out_from_a_secret_or_an_unknown_is_refused() {
    let by_reference = "valuesFrom: [{kind: Secret, name: far, valuesKey: k, targetPath: password}]";
    for spec in ["values:\n  password: ${PASSWORD}", "values:\n  password: ${PASSWORD:=none}", by_reference] {
        for expression in ["b64enc .Values.password", "eq .Values.password \"a\"", "not .Values.password"] {
            refused(
                &cluster(EXPANDING, spec).with("charts/echo/map.yaml", format!("made: {{{{ {expression} }}}}")),
                "",
                "",
            );
        }
    }
    let repo = cluster(EXPANDING, "values:\n  password: ${PASSWORD}")
        .with("charts/echo/map.yaml", "made: {{ b64enc .Values.password }}");
    refused(&repo, "--var PASSWORD=hunter2", "`made` is made from a secret");
    refused(&with_secret(repo, "{PASSWORD: hunter2}"), "", "`made` is made from a secret");

    let versioned = cluster(&HASHED.replace("source.status.shortHash", "PASSWORD"), "").edit(
        "apps/a.yaml",
        "{name: a,",
        "{annotations: {foresail/substitute: enabled}, name: a,",
    );
    refused(&with_secret(versioned, "{PASSWORD: hunter2}"), "", "`Chart.yaml`");
}

#[test]
fn what_a_preview_makes_up_is_refused() {
    for (expression, cause) in [
        ("randAlphaNum 24", "`made` is random"),
        ("randInt 0 2", "`made` is random"),
        ("htpasswd \"a\" \"b\"", "`made` is random"),
        ("genPrivateKey \"rsa\"", "`made` is random"),
        ("now | date \"2006\"", "depends on the time"),
        (".Release.IsInstall", "an install and an upgrade"),
        ("lookup \"v1\" \"Secret\" \"shop\" \"db\" | len", "calls `lookup`"),
        (".Capabilities.APIVersions.Has \"example.com/v1\"", "`--api-versions`"),
        (".Capabilities.KubeVersion.Minor", "`--kube-version`"),
    ] {
        let template = format!("{{{{ {expression} | quote }}}}");
        refused(&cluster(EXPANDING, "").with("charts/echo/values.yaml", format!("made: '{template}'")), "", cause);
        refused(&cluster(HASHED, "").with("charts/echo/map.yaml", format!("made: {template}")), "", cause);
    }
    let repo = cluster(HASHED, "")
        .with("charts/echo/map.yaml", "minor: {{ .Capabilities.KubeVersion.Minor }}")
        .with("charts/echo/templates/notes.yaml", "# {{ randAlphaNum 8 }}");
    assert!(export(&repo, "--kube-version 1.31.0").contains("minor: 31"));
}

#[test]
fn references_keep_their_order_and_their_say() {
    let spec = "valuesFrom: [{kind: ConfigMap, name: first}, {kind: Secret, name: last}]";
    let repo = cluster(HASHED, spec).with("apps/first.yaml", config_map("shop/first", "{values.yaml: 'who: first'}"));
    assert!(!export(&repo, "").contains("who"));
    let last = secret("shop/last", "{values.yaml: 'who: hunter2'}");
    assert_eq!(adopt(repo.with("apps/last.yaml", &last))["who"], "hunter2");

    let mapped =
        cluster(HASHED, "valuesFrom: [{kind: Secret, name: last}]").with("charts/echo/map.yaml", "who: map\nwhat: map");
    refused(&mapped, "", "the values in Secret shop/last are unknown");
    assert!(!export(&mapped.with("../last.yaml", &last), "--stand-in ../last.yaml").contains("who"));

    let templated = cluster(EXPANDING, "valuesFrom: [{kind: ConfigMap, name: first, valuesKey: k, targetPath: host}]")
        .with("apps/first.yaml", config_map("shop/first", "{k: 'db-{{ .Release.Name }}'}"));
    export(&templated, "");
    assert_eq!(adopt(templated)["host"], "db-a");
}

#[test]
fn a_literal_reference_stays_only_for_a_flux_that_knows_it() {
    let spec = "valuesFrom: [{kind: ConfigMap, name: c, valuesKey: k, targetPath: list, literal: true}]";
    let repo = cluster(HASHED, spec).with("apps/c.yaml", config_map("shop/c", "{k: 'a,b'}"));
    assert!(export(&repo, "--flux-version 2.9").contains("literal: true"));
    assert!(!export(&repo, "").contains("literal"));
    assert_eq!(adopt(repo)["list"], "a,b");
}

#[test]
fn a_secret_in_a_patch_is_not_written() {
    let patch = "- {op: replace, path: /data/password, value: hunter2=}";
    let spec = format!("postRenderers: [{{kustomize: {{patches: [{{target: {{kind: Secret}}, patch: '{patch}'}}]}}}}]");
    refused(&cluster(HASHED, &spec), "", "its HelmRelease holds a secret");
}

#[test]
fn a_stub_is_not_exported_as_the_chart() {
    let spec = "chart: {spec: {chart: echo, sourceRef: {kind: HelmRepository, name: private}}}";
    let repo = cluster(EXPANDING, "")
        .with("apps/a.yaml", bare_release("a", spec))
        .with("foresail.yaml", "sources: {HelmRepository/shop/private: {path: charts}}");
    refused(&repo, "", "for previews");
    export(&repo.edit("foresail.yaml", "charts}", "charts, reconcile: true}"), "");
}

#[test]
fn only_an_earlier_export_is_replaced() {
    let in_place = Repo::new()
        .with_chart("shop/a", "")
        .edit("charts/shop/a/Chart.yaml", "shop/a", "a")
        .with("charts/shop/a/map.yaml", "a: b")
        .with("charts/shop/a/.helmignore", "notes/")
        .with("charts/shop/a/notes/todo.txt", "mine")
        .with("a.yaml", release("a", "shop/a", ""));
    in_place.run("export --output .").exits(1).says("`charts/shop/a`, which is an input");
    assert_eq!(
        [in_place.read("charts/shop/a/map.yaml"), in_place.read("charts/shop/a/notes/todo.txt")],
        ["a: b", "mine"]
    );

    let original = release("a", "echo", "");
    let beside = Repo::new().with("charts/echo/map.yaml", "a: b").with("releases/shop/a.yaml", &original);
    beside.run("export --output .").exits(1).says("`releases/shop/a.yaml`, which is an input");
    assert_eq!(beside.read("releases/shop/a.yaml"), original);

    let beside = beside.with("../out/charts/shop/a/notes.txt", "mine");
    beside.run("export --output ../out").exits(1).says("was not written by `export`");
    std::fs::remove_file(beside.path("../out/charts/shop/a/notes.txt")).unwrap();
    beside.run("export --output ../out").exits(0);
    let beside = beside.with("../out/charts/shop/a/templates/stale.yaml", "");
    beside.run("export --output ../out").exits(0);
    assert!(!beside.path("../out/charts/shop/a/templates/stale.yaml").exists());
}

#[test]
fn an_export_gives_stock_flux_the_same_resources() {
    for name in ["commit-version", "content-version", "map", "expand-values"] {
        let repo = Repo::fixture(&format!("extensions/{name}"));
        repo.run("export --output ../exported").exits(0);
        let resources = |built: Output| {
            built.exits(0).json()["releases"]
                .as_array()
                .unwrap()
                .iter()
                .map(|release| release["resources"].clone())
                .collect::<Vec<_>>()
        };
        assert_eq!(resources(repo.build("--stock-flux --repo ../exported")), resources(repo.build("")), "{name}");
    }
}

#[test]
fn an_export_keeps_secrets_as_references_or_says_that_it_cannot() {
    let with_secret = |path: &str| {
        let spec = format!("valuesFrom: [{{kind: Secret, name: s, valuesKey: k, targetPath: {path}}}]");
        Repo::fixture("extensions/expand-values")
            .with("releases.yaml", release("a", "logs", &spec) + &secret("shop/s", "{k: hunter2}"))
    };
    let direct = with_secret("shipper.password");
    direct.run("export --output ../out --show-secrets").exits(0);
    let written = direct.read("../out/releases/shop/a.yaml");
    assert!(
        written.contains("targetPath: shipper.password") && !written.contains("hunter2") && !written.contains("***"),
        "{written}"
    );

    let spread = with_secret("password");
    spread
        .run("export --output ../out")
        .exits(1)
        .says("export-impossible")
        .says("elasticsearch.password")
        .never_shows("hunter2");
    assert!(!spread.path("../out/charts").exists());
}

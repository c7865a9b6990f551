//! A placeholder excuses only what it caused.

use crate::rig::{Repo, config_map, release};

const FROM_ABSENT_SECRET: &str = "postBuild: {substituteFrom: [{kind: Secret, name: absent}]}";

fn status(repo: &Repo) -> String {
    repo.build("").release("a")["status"].as_str().unwrap().to_owned()
}

fn with_unknown_variables(template: &str, more: &str) -> Repo {
    let values = "values:\n  host: app.${DOMAIN}\n  whole: ${WHOLE}\n  plain: x\n";
    Repo::cluster(FROM_ABSENT_SECRET)
        .with_chart("c", template)
        .with("apps/a.yaml", release("a", "c", &(values.to_owned() + more)))
}

#[test]
fn what_fails_with_any_value_is_failed() {
    let uses = "# {{ .Values.host | quote }} {{ .Values.whole }} {{ sha256sum .Values.host }}\n\
                {{ if hasSuffix \".com\" .Values.host }}# a{{ end }}\n";
    for fault in [
        r#"{{ include "no.such.template" . }}"#,
        "{{ .Values.absent.key }}",
        r#"{{ required "set it" .Values.absent }}"#,
        r#"{{ if eq .Values.plain "x" }}{{ fail "no" }}{{ end }}"#,
        r#"{{ $host := .Values.host | lower }}{{ with $host }}{{ fail "no" }}{{ end }}"#,
    ] {
        assert_eq!(status(&with_unknown_variables(&(uses.to_owned() + fault), "")), "failed", "{fault}");
    }
    assert_eq!(status(&with_unknown_variables("a: {{ .Values.whole }}\n b: [", "")), "failed");

    let object = config_map("shop/c", "{a: {{ .Values.host }}}");
    let patch =
        "postRenderers: [{kustomize: {patches: [{target: {kind: ConfigMap}, patch: '[{op: remove, path: /no}]'}]}}]";
    assert_eq!(status(&with_unknown_variables(&object, patch)), "failed");
    let schema = r#"{"required": ["absent"], "properties": {"whole": {"type": "integer"}}}"#;
    assert_eq!(status(&with_unknown_variables(&object, "").with("charts/c/values.schema.json", schema)), "failed");
    let moved = with_unknown_variables(&object, "").edit(
        "apps/a.yaml",
        "chart: charts/c,",
        "chart: gone, interval: '${EVERY}',",
    );
    assert_eq!(status(&moved), "failed");
}

#[test]
fn what_a_real_value_may_avoid_is_skipped() {
    for fault in [
        r#"{{ if not (hasSuffix ".com" .Values.host) }}{{ fail "no" }}{{ end }}"#,
        r#"{{ index (splitList "." .Values.host) 2 }}"#,
        r#"{{ $parts := splitList "." .Values.host }}{{ "a" }}{{ index $parts 2 }}"#,
        r#"{{ $ok := false }}{{ if eq .Values.host "b" }}{{ $ok = true }}{{ end }}{{ if not $ok }}{{ fail "no" }}{{ end }}"#,
        r#"{{ define "ok" }}{{ if contains "b" . }}yes{{ end }}{{ end }}{{ include "ok" .Values.host | required "no" }}"#,
        r#"{{ if .Values.whole }}{{ required "no" .Values.absent }}{{ end }}"#,
        "{{ range .Values.whole }}{{ end }}",
        "{{ .Values.whole.key }}",
        "{{ semver .Values.host }}",
        r#"{{ if ne .Values.whole "b" }}a: [{{ end }}"#,
    ] {
        assert_eq!(status(&with_unknown_variables(fault, "")), "skipped", "{fault}");
    }
}

#[test]
fn a_file_that_a_placeholder_fails_hides_no_other_fault() {
    for name in ["0.yaml", "z.yaml"] {
        let repo = with_unknown_variables("{{ semver .Values.host }}", "")
            .with(&format!("charts/c/templates/{name}"), r#"{{ include "no.such.template" . }}"#);
        assert_eq!(status(&repo), "failed", "{name}");
    }
}

#[test]
fn a_missing_file_of_values_excuses_what_it_could_set() {
    for (template, expected) in [
        (r#"{{ required "set it" .Values.db.password }}"#, "skipped"),
        (r#"{{ if not .Values.other }}{{ fail "no" }}{{ end }}"#, "skipped"),
        (r#"{{ if not (hasKey .Values.db "password") }}{{ fail "no" }}{{ end }}"#, "skipped"),
        (r#"{{ if .Values.db.enabled }}{{ fail "no" }}{{ end }}"#, "failed"),
        (r#"# {{ .Values.other }}{{ include "no.such.template" . }}"#, "failed"),
        ("a:\n  b: {{ .Values.other | quote }}\n c: d", "failed"),
        ("{{ with .Values.other }}a: b{{ end }}\nc: [", "failed"),
        ("image: {{ .Values.name }}:{{ .Values.tag }}\nb: c:{{ .Values.port }}", "skipped"),
        ("a:\n  {{- toYaml .Values.db.labels | nindent 2 }}\n  b: c", "skipped"),
        ("a:\n  {{- toYaml .Values.hosts | nindent 2 }}\n  - b: c", "skipped"),
    ] {
        let spec = "valuesFrom: [{kind: Secret, name: absent}]\nvalues: {db: {enabled: true}}";
        assert_eq!(
            status(&Repo::new().with_chart("c", template).with("a.yaml", release("a", "c", spec))),
            expected,
            "{template}"
        );
    }
}

#[test]
fn text_that_only_looks_like_a_placeholder_is_checked() {
    let labelled = |value: &str| {
        config_map("shop/c", "{}").replace("namespace: shop", &format!("namespace: shop, labels: {{a: '{value}'}}"))
    };
    let long = "x".repeat(55);
    for (label, status) in [("unknown-x/bad value", 1), ("${A}/bad value", 1), (&format!("{long}${{LONG_NAME}}"), 0)] {
        Repo::cluster(FROM_ABSENT_SECRET).with("apps/c.yaml", labelled(label)).run("check").exits(status);
    }
    for (interval, status) in [("unknown-x", 1), ("${EVERY}", 0)] {
        let object = release("a", "echo", "").replace("interval: 1m", &format!("interval: {interval}"));
        Repo::cluster(FROM_ABSENT_SECRET).with("apps/a.yaml", object).run("check").exits(status);
    }
    let repo = with_unknown_variables("", "  port: unknown-port")
        .with("charts/c/values.schema.json", r#"{"properties": {"port": {"type": "integer"}}}"#);
    assert_eq!(status(&repo), "failed");
}

#[test]
fn each_cluster_gets_the_render_for_its_own_apis() {
    let template = config_map("shop/out", r#"{a: "{{ contains "example.com/v1" (toJson .Capabilities) }}"}"#);
    let repo = Repo::new()
        .with_chart("c", &template)
        .with("apps/a.yaml", release("a", "c", ""))
        .with("clusters/a/k.yaml", crate::rig::kustomization("apps", "apps", ""))
        .with("clusters/b/k.yaml", crate::rig::kustomization("apps", "apps", ""))
        .with("foresail.yaml", "clusters: {clusters/b: {apiVersions: [example.com/v1]}}");
    let releases = repo.build("clusters/a clusters/b").json()["releases"].clone();
    assert_eq!([0, 1].map(|index| releases[index]["resources"][0]["data"]["a"].clone()), ["false", "true"]);
}

#[test]
fn a_chart_sees_the_crds_that_it_waits_for_however_it_looks() {
    let definition = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: ws.example.com}\n\
                      spec: {group: example.com, names: {kind: W}, versions: [{name: v1}]}";
    let template = config_map("shop/out", r#"{a: "{{ contains "example.com/v1" (toJson .Capabilities) }}"}"#);
    let repo = Repo::new()
        .with_chart("c", &template)
        .with_chart("d", definition)
        .with("a.yaml", release("a", "c", "dependsOn: [{name: b}]") + &release("b", "d", ""));
    assert_eq!(repo.build("--only shop/a").resource("ConfigMap", "out")["data"]["a"], "true");
}

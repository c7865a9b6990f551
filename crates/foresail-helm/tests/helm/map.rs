//! `map.yaml`.

use foresail_helm::{ErrorKind, effective_values};
use foresail_tree::TreePath;
use foresail_yaml::Node;

use crate::{archive, chart, context, effective, failure, header, load, place, render, tree, values};

const BACKEND: &str = r#"-- values.yaml --
domain: example.com
-- map.yaml --
backend:
  uri: {{ printf "https://api.%s" .Values.domain }}
-- charts/backend/Chart.yaml --
{name: backend, version: 1.0.0}
-- charts/backend/values.yaml --
uri: unset
-- charts/backend/templates/a.yaml --
uri: {{ .Values.uri }}
"#;

#[test]
fn a_subchart_sees_what_its_parent_maps() {
    let files = header("", "") + BACKEND;
    assert_eq!(render(&files, "").unwrap().manifests[0].text, "uri: https://api.example.com\n");
    assert_eq!(render(&files, "domain: lab.example").unwrap().manifests[0].text, "uri: https://api.lab.example\n");
    assert!(chart(&files).extensions_used().map);
}

#[test]
fn with_the_extensions_off_it_is_an_ordinary_file() {
    let mut stock = context();
    stock.extensions = false;
    let found = effective_values(&chart(&(header("", "") + BACKEND)), &Node::null(), &stock).unwrap();
    assert_eq!(found["backend"]["uri"].as_str(), Some("unset"));
}

#[test]
fn each_layer_beats_those_below_it() {
    let files = header("", "")
        + &header("charts/sub/", "")
        + "-- charts/sub/values.yaml --\n{a: 1, b: 1, c: 1, d: 1, e: 1, f: 1}\n\
           -- charts/sub/map.yaml --\n{b: 2, c: 2, d: 2, e: 2, f: 2}\n\
           -- values.yaml --\nsub: {c: 3, d: 3, e: 3}\n\
           -- map.yaml --\nsub: {d: 4, e: 4}\n";
    assert_eq!(effective(&files, "sub: {e: 5, f: null}")["sub"], values("{a: 1, b: 2, c: 3, d: 4, e: 5, global: {}}"));
}

#[test]
fn it_sees_the_charts_objects_its_named_templates_and_its_subcharts_defaults() {
    let files = header("", "")
        + BACKEND
        + "-- templates/_h.tpl --\n{{ define \"name\" }}{{ .Release.Name }}{{ end }}\n-- f --\nx\n-- map.yaml --\n\
           a: {{ include \"name\" . }} {{ .Chart.Name }} {{ .Capabilities.KubeVersion }} {{ .Values.backend.uri }} {{ .Files.Get \"f\" }}";
    assert_eq!(effective(&files, "")["a"].as_str(), Some("rel app v1.34.0 unset x"));
}

#[test]
fn parents_map_first_through_aliases_and_nested_subcharts() {
    for api_version in ["v1", "v2"] {
        let files = format!(
            "-- Chart.yaml --\n{{apiVersion: {api_version}, name: app, version: 1.0.0, dependencies: \
             [{{name: mid, version: 1.0.0, alias: one}}, {{name: mid, version: 1.0.0, alias: two}}]}}\n"
        ) + "-- map.yaml --\n{one: {from: first}, two: {from: second}}\n"
            + &header("charts/mid/", "")
            + "-- charts/mid/map.yaml --\nleaf: {from: {{ .Values.from }}-{{ .Chart.Name }} }\n"
            + &header("charts/mid/charts/leaf/", "");
        let found = effective(&files, "");
        assert_eq!(
            ["one", "two"].map(|alias| found[alias]["leaf"]["from"].as_str()),
            [Some("first-one"), Some("second-two")]
        );
    }
}

#[test]
fn a_packaged_chart_maps_too() {
    let mut files = tree(&header("", ""));
    let packed =
        archive([("sub/Chart.yaml", &b"{name: sub, version: 1.0.0}"[..]), ("sub/map.yaml", b"a: {{ .Values.b }}")]);
    files.insert(TreePath::new("charts/sub-1.0.0.tgz").unwrap(), packed);
    let found = effective_values(&load(&files).unwrap(), &values("sub: {b: x}"), &context()).unwrap();
    assert_eq!(found["sub"]["a"].as_str(), Some("x"));
}

#[test]
fn conditions_and_tags_see_the_result() {
    for (switch, mapped) in [
        ("condition: sub.enabled", "sub: {enabled: {{ .Values.big }} }"),
        ("tags: [t]", "tags: {t: {{ .Values.big }} }"),
    ] {
        let files = header("", &format!("dependencies: [{{name: sub, version: 1.0.0, {switch}}}]"))
            + &header("charts/sub/", "")
            + &format!("-- charts/sub/values.yaml --\nhere: true\n-- map.yaml --\n{mapped}");
        assert_eq!(effective(&files, "big: true")["sub"]["here"].as_bool(), Some(true));
        assert_eq!(effective(&files, "big: false")["sub"]["here"].as_bool(), None);
    }
}

#[test]
fn imports_and_schemas_see_the_result() {
    let files = header("", "dependencies: [{name: sub, version: 1.0.0, import-values: [data]}]")
        + &header("charts/sub/", "")
        + "-- charts/sub/map.yaml --\nexports: {data: {port: {{ .Values.port }} }}\n\
           -- values.schema.json --\n{\"required\": [\"port\"], \"properties\": {\"port\": {\"maximum\": 99}}}";
    assert_eq!(effective(&files, "sub: {port: 80}")["port"].as_i64(), Some(80));
    render(&files, "sub: {port: 80}").unwrap();
    assert_eq!(failure(render(&files, "sub: {port: 100}")).0, "charts/sub/map.yaml:1");
}

#[test]
fn it_sees_expanded_values_and_what_it_yields_is_not_expanded() {
    let files = header("", "expandValues: true")
        + "-- values.yaml --\na: '{{ .Release.Name }}'\n\
           -- map.yaml --\nb: {{ .Values.a }}-{{ tval \"a\" }}\nsub: {c: '{{ \"{{ 1 }}\" }}'}\n"
        + &header("charts/sub/", "expandValues: true");
    assert_eq!(effective(&files, ""), values("{a: rel, b: rel-rel, sub: {c: '{{ 1 }}', global: {}}}"));
}

#[test]
fn a_mapped_value_knows_its_line_and_the_default_that_it_replaced() {
    let found = effective(&(header("", "") + BACKEND), "");
    let uri = &found["backend"]["uri"];
    assert_eq!((place(uri.origin.as_ref()), uri.notes()), ("map.yaml:2".into(), &[foresail_yaml::Note::Mapped][..]));
    assert_eq!(place(uri.replaced().unwrap().origin.as_ref()), "charts/backend/values.yaml:1");
}

#[test]
fn it_may_yield_nothing() {
    assert_eq!(effective(&(header("", "") + "-- map.yaml --\n# {{ 1 }}\n"), "a: 1"), values("a: 1"));
}

#[test]
fn errors_name_the_file_and_the_line() {
    for (text, line, words) in [
        ("- a", 1, "must yield a map"),
        ("{{ 1 }}", 1, "must yield a map"),
        ("{{- /* */ -}}\na: 1\nb: c: {{ 1 }}", 3, "must yield a map"),
        ("a: 1\nb: {{ .Values.no.such }}", 2, "nil pointer"),
        ("a: 1\n\nb: {{ tval \"c\" }}", 3, "no value at `c`"),
        ("a: 1\nb: {{ nosuch }}", 2, "not defined"),
    ] {
        let (place, message) = failure(render(&format!("{}-- map.yaml --\n{text}", header("", "")), ""));
        assert!(place == format!("map.yaml:{line}") && message.contains(words), "{text}: {place}: {message}");
    }
    assert_eq!(render(&(header("", "") + "-- map.yaml --\n[]"), "").unwrap_err().kind(), &ErrorKind::Extension);
}

//! Bad input is refused with its file, its line and its cause.

use foresail_helm::ErrorKind;

use crate::{chart, context, failure, header, render, values};

#[test]
fn each_fault_has_a_place() {
    let app = |files: &str| header("", "") + files;
    for (files, place, words) in [
        ("-- values.yaml --\n".into(), "nowhere", "Chart.yaml file is missing"),
        ("-- Chart.yaml --\nname: a\nversion: 1.0.0+${hash}".into(), "Chart.yaml:2", "must be SemVer"),
        ("-- Chart.yml --\n".into(), "nowhere", "rename `Chart.yml` to it"),
        ("-- chart.yaml --\n".into(), "nowhere", "rename `chart.yaml` to it"),
        (app("-- charts/README.md --\n"), "nowhere", "`charts/README.md` is neither a chart's folder nor a .tgz"),
        ("-- Chart.yaml --\nversion: 1.0.0\nname: a/b".into(), "Chart.yaml:2", "is invalid"),
        ("-- Chart.yaml --\nversion: 1.0.0\nname: a\napiVersion: 2".into(), "Chart.yaml:3", "must be v2 or v1"),
        (header("", "type: Library"), "Chart.yaml:4", "type must be"),
        (app("-- Chart.lock --\ndigest: a\ngenerated: foo"), "Chart.lock:2", "must be a time"),
        (
            app("-- templates/a.yaml --\na: 1\nb: {{ \"\\xe9\" }}"),
            "templates/a.yaml:1",
            "line 2 of the output is not UTF-8",
        ),
        (header("", "keywords: a"), "Chart.yaml:4", "keywords"),
        (header("", "type: library"), "Chart.yaml:4", "not installable"),
        (header("", "kubeVersion: <1.30"), "Chart.yaml:4", "incompatible with Kubernetes v1.34.0"),
        (header("", "dependencies:\n- name: db"), "Chart.yaml:5", "missing in charts/ directory: db"),
        (app("-- values.yaml --\na: 1\n\tb: 2"), "values.yaml:2", "tab"),
        (app("-- .helmignore --\n# all\n**/a"), ".helmignore:2", "double-star"),
        (app("-- values.schema.json --\n{\n,}"), "values.schema.json:2", "cannot use"),
        (app("-- templates/a.yaml --\n\n{{ if 1 }}"), "templates/a.yaml:2", "end"),
        (app("-- templates/a.yaml --\n\n{{ .Values.a.b }}"), "templates/a.yaml:2", "nil pointer"),
        (app("-- templates/NOTES.txt --\n\n{{ fail \"set a\" }}"), "templates/NOTES.txt:2", "set a"),
        (app("-- templates/a.yaml --\na: 1\nb: c: d"), "templates/a.yaml:1", "line 2 of a rendered document (`b: …`)"),
        (
            app(
                "-- templates/_h.tpl --\n{{ define \"h\" }}\n\n{{ upper 1 }}{{ end }}\n-- templates/a.yaml --\n{{ include \"h\" . }}",
            ),
            "templates/_h.tpl:3",
            "called from templates/a.yaml:1:4",
        ),
    ] {
        let found = failure(render(&files, ""));
        assert!(found.0 == place && found.1.contains(words), "{files}\ngives {found:?}");
    }
}

#[test]
fn a_subcharts_values_must_be_a_map() {
    assert_eq!(failure(render(&(header("", "") + &header("charts/sub/", "")), "a: 1\nsub: on")).0, "release.yaml:2");
}

const SCHEMA: &str = r#"-- charts/sub/values.schema.json --
{"properties": {"global": {}, "ports": {"items": {"type": "integer"}}}, "additionalProperties": false}"#;

fn with_schema() -> String {
    header("", "") + &header("charts/sub/", "") + SCHEMA
}

#[test]
fn a_violation_points_at_the_value() {
    let error = render(&with_schema(), "sub:\n  ports:\n  - 80\n  - http\n  typo: 1").unwrap_err();
    let ErrorKind::Schema(violations) = error.kind() else { panic!("{error}") };
    let mut found: Vec<_> =
        violations.iter().map(|each| format!("{} {}", crate::place(each.origin.as_ref()), each.path)).collect();
    found.sort();
    assert_eq!(found, ["release.yaml:4 sub.ports[1]", "release.yaml:5 sub"]);
}

#[test]
fn a_violation_quotes_a_pattern_as_it_was_written() {
    let files = header("", "") + "-- values.schema.json --\n" + r#"{"properties": {"a": {"pattern": "^\\d-{$"}}}"#;
    assert!(failure(render(&files, "a: x")).1.ends_with(r#"does not match "^\d-{$""#));
}

#[test]
fn a_violation_quotes_no_secret() {
    let mut given = values("sub: {ports: [hunter2]}");
    assert!(failure(foresail_helm::render(&chart(&with_schema()), &given, &context())).1.contains("hunter2"));
    given.entry("sub").entry("ports").set_mask("***");
    assert!(!failure(foresail_helm::render(&chart(&with_schema()), &given, &context())).1.contains("hunter2"));
}

#[test]
fn a_placeholder_breaks_no_schema_and_hides_no_other_fault() {
    let placeholders = ["unknown-port".into()];
    let mut context = context();
    context.placeholders = &placeholders;
    let render = |given| foresail_helm::render(&chart(&with_schema()), &values(given), &context);
    assert!(render("sub: {ports: [unknown-port]}").is_ok());
    assert!(render("sub: {ports: [unknown-port, http]}").is_err());
}

#[test]
fn values_in_utf16_are_refused_as_by_helm() {
    let mut files = crate::tree(&header("", ""));
    let values: Vec<u8> = "\u{feff}a: 1\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    files.insert(foresail_tree::TreePath::new("values.yaml").unwrap(), values);
    let (place, message) = failure(crate::load(&files));
    assert!(place == "values.yaml:1" && message.contains("is UTF-16"), "{place}: {message}");
}

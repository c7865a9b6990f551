//! Values that nothing reads.

use foresail_yaml::Segment;

use crate::{chart, context, header, place, printed, values};

/// The unread values that the chart doesn't know, each as `path → nearest`. Every value that is reported, known or not,
/// is proved unread by rendering without it.
fn mistakes(files: &str, given: &str) -> Vec<String> {
    let chart = chart(files);
    let given = values(given);
    let mut context = context();
    context.track_reads = true;
    let rendered = foresail_helm::render(&chart, &given, &context).expect("the chart renders");
    for unread in &rendered.unread {
        let mut less = given.clone();
        let mut parent = unread.path.clone();
        let Some(Segment::Key(key)) = parent.pop() else { panic!("{} is no key", unread.path) };
        less.at_mut(&parent).expect("the release sets it").make_map().remove(&key);
        let without = foresail_helm::render(&chart, &less, &context).expect("the chart renders without it");
        assert_eq!(printed(&without), printed(&rendered), "{} is read", unread.path);
        assert!(place(unread.origin.as_ref()).starts_with("release.yaml:"));
    }
    let unknown = rendered.unread.iter().filter(|unread| !unread.is_known);
    unknown
        .map(|unread| {
            unread.nearest.as_ref().map_or(unread.path.to_string(), |real| format!("{} → {real}", unread.path))
        })
        .collect()
}

fn app(defaults: &str, expression: &str) -> String {
    header("", "") + &format!("-- values.yaml --\n{defaults}\n-- templates/a.yaml --\na: |\n  {expression}\n")
}

#[test]
fn mistakes_come_with_the_nearest_real_key() {
    let files = app(
        "{replicaCount: 1, image: {tag: a}, db: {host: local}, tolerationsList: []}",
        "{{ .Values.replicaCount }} {{ .Values.image.tag }} {{ .Values.db.host }}",
    );
    for (given, expected) in [
        ("replicaCuont: 2", "replicaCuont → replicaCount"),
        ("tag: b", "tag → image.tag"),
        ("image: {replicaCount: 2}", "image.replicaCount → replicaCount"),
        ("tolerations: [a]", "tolerations → tolerationsList"),
        ("db.host: remote", r#"["db.host"] → db.host"#),
        ("unrelated: {a: 1, b: 2}", "unrelated"),
    ] {
        assert_eq!(mistakes(&files, given), [expected]);
    }
}

#[test]
fn what_is_read_in_any_way_is_no_mistake() {
    for expression in [
        "{{ .Values.m.extra }}",
        "{{ toYaml .Values.m | quote }}",
        "{{ toJson .Values }}",
        "{{ range $k, $v := .Values.m }}{{ $k }}{{ end }}",
        "{{ merge (dict) .Values.m | len }}",
        "{{ (mergeOverwrite (deepCopy .Values.m) (dict)).extra }}",
        "{{ omit .Values.m \"known\" | toJson }}",
        "{{ len .Values.m }}",
        "{{ keys .Values.m }}",
        "{{ .Values.m }}",
        "{{ hasKey .Values.m \"extra\" }}",
        "{{ index .Values \"m\" \"extra\" }}",
        "{{ dig \"m\" \"extra\" 0 .Values.AsMap }}",
        "{{ pluck \"extra\" .Values.m }}",
        "{{ tpl \"{{ .Values.m.extra }}\" . }}",
        "{{ deepEqual .Values.m (dict \"known\" 1.0) }}",
        "{{ has .Values.m (list (dict \"known\" 1.0)) }}",
        "{{ toToml .Values.m | quote }}",
        "{{ if false }}{{ .Values.m.extra }}{{ end }}",
    ] {
        assert_eq!(mistakes(&app("m: {known: 1}", expression), "m: {extra: 1}"), [""; 0], "{expression}");
    }
}

#[test]
fn a_map_that_is_only_tested_needs_its_keys() {
    assert_eq!(mistakes(&app("m: {}", "{{ if .Values.m }}on{{ end }}"), "m: {anything: 1}"), [""; 0]);
}

#[test]
fn conditions_tags_globals_and_switched_off_subcharts_are_no_mistakes() {
    let dependencies =
        "dependencies: [{name: a, version: 1.0.0, tags: [t]}, {name: b, version: 1.0.0, condition: use.b}]";
    let files = header("", dependencies)
        + &header("charts/a/", "")
        + &header("charts/b/", "")
        + "-- charts/a/templates/a.yaml --\na: {{ .Values.global.zone }} {{ .Values.size }}\n";
    let given = "{tags: {t: true}, use: {b: false}, b: {any: 1}, global: {zone: x, zoen: y}, a: {size: 1, sise: 1}}";
    assert_eq!(mistakes(&files, given), ["a.sise → a.size", "global.zoen → global.zone"]);
}

#[test]
fn the_extensions_read_too() {
    let files = header("", "expandValues: true")
        + "-- values.yaml --\na: '{{ tval \"b\" }}'\n-- map.yaml --\nc: {{ .Values.d }}\n\
           -- templates/a.yaml --\na: {{ .Values.c }} {{ toJson .Values.a | b64enc }}\n";
    assert_eq!(mistakes(&files, "{b: {inner: 1}, d: 2, other: 3}"), ["other"]);
}

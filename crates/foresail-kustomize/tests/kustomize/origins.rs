//! Values keep their lines, and secrets their masks.

use foresail_yaml::Style;

use crate::{at, build, place};

#[test]
fn a_patched_value_knows_what_it_replaced() {
    let built = build(
        "-- kustomization.yaml --\nresources: [a.yaml]\npatches:\n- path: b.yaml\n- target: {name: a}\n  patch: |\n    - op: replace\n      path: /spec/size\n      value: 3\n\
         -- a.yaml --\nkind: Widget\nmetadata: {name: a}\nspec:\n  size: 1\n  kept: x\n\
         -- b.yaml --\nkind: Widget\nmetadata: {name: a}\nspec: {size: 2}\n",
    )
    .unwrap();
    let history = std::iter::successors(Some(at(&built[0], "spec.size")), |node| node.replaced());
    let history: Vec<_> =
        history.map(|node| format!("{} {}", node.as_i64().unwrap(), place(node.origin.as_ref()))).collect();
    assert_eq!(history, ["3 kustomization.yaml:8", "2 b.yaml:3", "1 a.yaml:4"]);
    assert_eq!(place(at(&built[0], "spec.kept").origin.as_ref()), "a.yaml:5");
}

#[test]
fn generated_data_points_at_its_source() {
    let built = build(
        "-- kustomization.yaml --\nconfigMapGenerator:\n- name: a\n  files: [file]\n  envs: [env]\n  literals:\n  - literal=x\n\
         -- file --\nx\n-- env --\n# note\nname=x\n",
    )
    .unwrap();
    let places: Vec<_> = built[0]["data"].entries().map(|(_, value)| place(value.origin.as_ref())).collect();
    assert_eq!(places, ["file:1", "kustomization.yaml:6", "env:2"]);
    assert_eq!(built[0]["data"]["file"].style, Style::File);
}

#[test]
fn what_is_copied_from_a_secret_is_masked() {
    let built = build(
        "-- kustomization.yaml --\nresources: [a.yaml]\n\
         vars: [{name: V, objref: {apiVersion: v1, kind: Secret, name: s}, fieldref: {fieldPath: stringData.key}}]\n\
         replacements:\n- source: {kind: Secret, fieldPath: stringData.key}\n  targets:\n  \
           - {select: {name: c}, fieldPaths: [data.whole, data.json.key]}\n  \
           - {select: {name: c}, fieldPaths: [data.part], options: {delimiter: ':'}}\n\
         -- a.yaml --\n{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {key: hunter2}}\n---\n\
         {apiVersion: v1, kind: ConfigMap, metadata: {name: c, labels: {a: $(V), b: x$(V)}},\n \
           data: {whole: x, part: 'x:y', json: '{\"key\": \"x\"}'}}\n",
    )
    .unwrap();
    let count = |node| foresail_yaml::json::to_string(node).matches("hunter2").count();
    let redacted = built[0].redacted();
    assert_eq!((count(&built[0]), count(&redacted)), (5, 0));
}

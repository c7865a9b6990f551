//! Paths, masks and JSON.

use foresail_yaml::{Node, Path, helm, json};

fn read(text: &str) -> Node {
    helm::parse(text, None).expect("the text is YAML")
}

#[test]
fn paths_lead_to_leaves() {
    let node = read("{labels: {a.b/c: x}, containers: [{name: app, args: []}]}");
    let mut leaves = Vec::new();
    node.for_each_leaf(|path, _| leaves.push(path.to_string()));
    assert_eq!(leaves, ["containers[0].args", "containers[0].name", r#"labels["a.b/c"]"#]);
    assert_eq!(node.at(&"containers[name=app].args".parse().unwrap()), Some(&read("[]")));
    assert_eq!(node.at(&"containers[name=other]".parse().unwrap()), None);
    assert!(["a..b", "a[", "a[x]", "a]"].iter().all(|text| text.parse::<Path>().is_err()));
}

#[test]
fn redaction_hides_masked_nodes_and_their_past() {
    let mut node = read("{open: {a: 1}, list: [x, 007, z]}");
    node.at_mut(&"list[1]".parse().unwrap()).unwrap().set_mask("***");
    let redacted = node.redacted();
    assert_eq!(json::to_string(&redacted), r#"{"list":["x","***","z"],"open":{"a":1}}"#);
    assert_eq!(redacted["list"].items()[1].spelling(), None);
    assert!(node.has_secrets() && !redacted.has_secrets());
}

#[test]
fn json_is_written_as_by_go() {
    let node = read("{a: [1e21, 1e6, 1e-7, '<\t>'], b: {}}");
    assert_eq!(json::to_string(&node), r#"{"a":[1e+21,1000000,1e-7,"\u003c\t\u003e"],"b":{}}"#);
    assert_eq!(json::to_string_raw(&read("'<&>'")), r#""<&>""#);
    assert_eq!(json::to_string_pretty(&read("{a: [1], b: []}")), "{\n  \"a\": [\n    1\n  ],\n  \"b\": []\n}");
}

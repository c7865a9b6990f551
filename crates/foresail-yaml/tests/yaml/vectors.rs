//! Answers recorded from `helm`.

use foresail_yaml::{Node, helm, json};

fn vectors(name: &str) -> Vec<Node> {
    let path = format!("{}/../../fixtures/vectors/{name}", env!("CARGO_MANIFEST_DIR"));
    let text = std::fs::read_to_string(path).expect("the vectors are there");
    let vectors: Vec<_> = text.lines().map(|line| json::parse(line, None).expect("a vector is JSON")).collect();
    assert!(!vectors.is_empty());
    vectors
}

/// The vectors were recorded as a chart's defaults, from which Helm drops nulls.
fn drop_nulls(node: &mut Node) {
    if let Some(map) = node.as_map_mut() {
        map.retain(|_, value| {
            drop_nulls(value);
            !value.is_null()
        });
    }
}

#[test]
fn values_files_read_as_in_helm() {
    for vector in vectors("yaml.jsonl") {
        let text = vector["yaml"].as_str().unwrap();
        let mut values = helm::parse_values(text, None).ok();
        values.iter_mut().for_each(drop_nulls);
        assert_eq!(values.as_ref(), vector.get("json"), "{text:?}");
    }
}

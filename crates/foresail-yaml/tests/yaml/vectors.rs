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

#[test]
fn damaged_text_reads_as_in_helm() {
    let vectors = vectors("yaml-random.jsonl");
    let differs = |vector: &&Node| {
        let Some(text) = vector["text"].as_str() else { return false };
        let read = helm::parse(text, None).ok().filter(|node| node.as_map().is_some());
        read.as_ref() != Some(&vector["fromYaml"]).filter(|answer| answer.get("Error").is_none())
    };
    assert_eq!(vectors.iter().filter(differs).take(10).collect::<Vec<_>>(), Vec::<&Node>::new());
}

#[test]
fn awkward_values_are_written_as_by_helm() {
    for vector in vectors("yaml-random.jsonl").iter().filter(|vector| vector.get("value").is_some()) {
        for (function, text) in
            [("toYaml", helm::to_yaml(&vector["value"])), ("toYamlPretty", helm::to_yaml_pretty(&vector["value"]))]
        {
            assert_eq!(
                Some(text.strip_suffix('\n').unwrap_or(&text)),
                vector[function].as_str(),
                "{function} of {:?}",
                vector["value"]
            );
        }
    }
}

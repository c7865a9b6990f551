//! The answers under `fixtures/vectors`, which `tests/differential/record.py` takes from `helm`.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use foresail_helm::{Chart, ChartFiles, Entropy, Error, set};
use foresail_tree::{Tree, TreePath};
use foresail_yaml::{Node, json};

use crate::{context, load, printed, tree, values};

const VECTORS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/vectors");

const PROBE: &str = r#"-- Chart.yaml --
apiVersion: v2
name: probe
version: 0.1.0
-- templates/probe.yaml --
apiVersion: v1
kind: ConfigMap
metadata:
  name: probe
data:
  out: {{ include "probe" . | b64enc | quote }}
"#;

/// The output of `body` in the chart that the vectors were recorded with.
fn probe(body: &str, defaults: &Node, given: &Node) -> Result<String, Error> {
    let mut files = tree(PROBE);
    files
        .insert(TreePath::new("templates/_probe.tpl")?, [r#"{{define "probe"}}"#, body, "{{end}}"].concat().as_bytes());
    let mut context = context();
    context.entropy = Entropy::System;
    let rendered = foresail_helm::render(&load(&files)?.with_default_values(defaults.clone()), given, &context)?;
    let encoded = rendered.manifests[0].node["data"]["out"].as_str().expect("the probe gives text");
    Ok(String::from_utf8_lossy(&BASE64_STANDARD.decode(encoded).expect("the probe gives base64")).into_owned())
}

/// Fails with every line of a vector file for which `answer` differs from its `field`. No field means a refusal.
fn assert_recorded(file: &str, field: &str, answer: impl Fn(&Node) -> Result<Node, Error> + Send) {
    let text = std::fs::read_to_string(format!("{VECTORS}/{file}")).expect("the vectors are there");
    assert!(text.lines().count() > 100);
    let check = move || {
        let differs = |line: &str| {
            let vector = json::parse(line, None).expect("a vector is JSON");
            let found = answer(&vector);
            (found.as_ref().ok() != vector.get(field)).then(|| format!("{line}\n  gives {found:?}\n"))
        };
        text.lines().filter_map(differs).collect::<String>()
    };
    let differences = crate::limits::with_deep_stack(check);
    assert!(differences.is_empty(), "{differences}");
}

#[test]
fn templates_give_what_they_give_in_helm() {
    assert_recorded("template.jsonl", "output", |vector| {
        let body = vector["template"].as_str().unwrap();
        probe(body, &vector["values"], &Node::null()).map(Node::from)
    });
}

#[test]
fn assignments_set_what_they_set_in_helm() {
    assert_recorded("strvals.jsonl", "values", |vector| {
        let kind = match vector["flag"].as_str().unwrap() {
            "set" => set::Kind::Typed,
            "set-string" => set::Kind::String,
            "set-literal" => set::Kind::Literal,
            "set-json" => set::Kind::Json,
            other => panic!("no flag --{other}"),
        };
        let mut given = Node::null();
        set::apply(&mut given, kind, vector["arg"].as_str().unwrap())?;
        Ok(json::parse(&probe("{{ toJson .Values }}", &Node::null(), &given)?, None).unwrap())
    });
}

#[test]
fn charts_print_what_helm_prints() {
    let cases: Vec<_> = std::fs::read_dir(format!("{VECTORS}/charts")).unwrap().map(Result::unwrap).collect();
    assert!(!cases.is_empty());
    for case in cases.iter().map(std::fs::DirEntry::path) {
        let text = std::fs::read_to_string(&case).unwrap();
        let files = tree(&text);
        let given = files.read(&TreePath::new("release.yaml").unwrap());
        let mut given = values(given.as_deref().map_or("", |bytes| std::str::from_utf8(bytes).unwrap()));
        if let Ok(assignments) = files.read(&TreePath::new("set").unwrap()) {
            set::apply(&mut given, set::Kind::Typed, std::str::from_utf8(&assignments).unwrap().trim_end()).unwrap();
        }
        let chart = ChartFiles::read(&files, &TreePath::new("chart").unwrap()).and_then(Chart::load);
        let output = chart.and_then(|chart| foresail_helm::render(&chart, &given, &context())).map(|all| printed(&all));
        match text.split_once("-- output --\n") {
            Some((_, expected)) => {
                assert_eq!(output.map_err(|error| error.to_string()), Ok(expected.into()), "{case:?}")
            }
            None => assert!(text.ends_with("-- refused --\n") && output.is_err(), "{case:?}: {output:?}"),
        }
    }
}

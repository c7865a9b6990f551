//! Post-renderers, and a root kustomization that the caller supplies.

use foresail_kustomize::{ErrorKind, Options, build_with, normalize, transform};
use foresail_tree::TreePath;
use foresail_yaml::{Map, Node, json};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{at, documents, tree};

const DEPLOYMENT: &str = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 1}}";

fn with_json_patch(target: &str) -> Result<Vec<Node>, foresail_kustomize::Error> {
    let patch =
        format!("patches: [{{target: {target}, patch: '- {{op: add, path: /spec/strategy/type, value: Recreate}}'}}]");
    transform(documents(DEPLOYMENT), &documents(&patch)[0])
}

#[test]
fn a_post_renderer_that_cannot_apply_fails() {
    assert_eq!(
        with_json_patch("{kind: Deployment}").unwrap_err().to_string(),
        "can't change Deployment web: nothing is at `/spec/strategy`"
    );
}

#[test]
fn a_post_renderer_that_matches_nothing_changes_nothing() {
    assert_eq!(with_json_patch("{kind: Deployment, namespace: shop}").unwrap(), documents(DEPLOYMENT));
}

#[test]
fn a_given_kustomization_is_read_leniently() {
    let files = tree("-- a.yaml --\n{kind: Pod, metadata: {name: a}, spec: {containers: [{image: web}]}}\n");
    let kustomization =
        documents("{resources: [a.yaml], unknown: 1, images: [{name: web, newTag: 1.2, other: 1}]}").remove(0);
    let built = build_with(&files, &TreePath::root(), kustomization, &Options::default()).unwrap();
    assert_eq!(at(&built[0], "spec.containers[0].image").as_str(), Some("web:1.2"));
}

#[test]
fn normalizing_equals_a_build_and_copies_nothing() {
    let input = documents(&format!(
        "{DEPLOYMENT}\n---\n{{}}\n---\nkind: List\nitems: [{{kind: A, metadata: {{name: a, annotations: {{a: 1.0}}}}}}]"
    ));
    let normal = normalize(input.clone()).unwrap();
    assert_eq!(normal, transform(input.clone(), &Node::null()).unwrap());
    assert_eq!(at(&normal[1], "metadata.annotations.a").as_str(), Some("1.0"));
    assert!(normal[0].as_map().unwrap().is_shared_with(input[0].as_map().unwrap()));
    let twice = normalize(vec![input[0].clone(), input[0].clone()]).unwrap_err();
    assert!(matches!(twice.kind(), ErrorKind::Duplicate { .. }));
}

fn env(variables: &std::collections::BTreeMap<String, String>) -> Node {
    let list =
        variables.iter().map(|(name, value)| Node::from(Map::from_iter([("name", name.as_str()), ("value", value)])));
    let list = json::to_string(&list.collect());
    documents(&format!(
        "{{apiVersion: v1, kind: Pod, metadata: {{name: a}}, spec: {{containers: [{{name: a, env: {list}}}]}}}}"
    ))
    .remove(0)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_merge_by_key_is_a_union_led_by_the_patch(
        base in prop::collection::btree_map("[a-e]", "[x-z]", 0..5),
        patch in prop::collection::btree_map("[a-e]", "[x-z]", 0..5),
    ) {
        let entry = Node::from(Map::from_iter([("patch", json::to_string(&env(&patch)))]));
        let once = transform(vec![env(&base)], &Map::from_iter([("patches", vec![entry.clone()])]).into()).unwrap();
        let twice = transform(vec![env(&base)], &Map::from_iter([("patches", vec![entry.clone(), entry])]).into()).unwrap();
        let found = at(&once[0], "spec.containers[0].env").items().iter().map(|item| (item["name"].as_str(), item["value"].as_str()));
        let expected = patch.iter().chain(base.iter().filter(|(name, _)| !patch.contains_key(*name)));
        prop_assert!(found.eq(expected.map(|(name, value)| (Some(name.as_str()), Some(value.as_str())))));
        prop_assert_eq!(once, twice);
    }
}

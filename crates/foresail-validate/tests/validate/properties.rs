use foresail_validate::{Request, Versions};
use foresail_yaml::Node;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};

use crate::support::{Placeholders, cluster, cluster_for, edited, objects, path_of, said, vectors};

/// Each place in each sound object.
fn places(sound: &[Node]) -> Vec<(&Node, foresail_yaml::Path)> {
    let place = |vector: Node| (&sound[vector["object"].as_i64().unwrap_or(0) as usize], path_of(&vector["at"]));
    vectors("refusals").into_iter().map(place).collect()
}

#[test]
fn a_placeholder_in_any_place_refuses_nothing() {
    let sound = objects("objects");
    let cluster = cluster_for(Versions::only(34), &sound);
    let mut alarms = Vec::new();
    for (object, path) in places(&sound) {
        let object = edited(object, &path, "\"unknown-Value_\"");
        let request = Request { unknowns: &Placeholders, ..Request::apply(&object) };
        if cluster.create(&request).is_refusal() {
            alarms.push(format!("{path}: {:?}", said(&cluster, &request)));
        }
    }
    assert!(alarms.is_empty(), "{alarms:#?}");
}

#[test]
fn a_masked_value_is_judged_and_never_shown() {
    let sound = objects("objects");
    let cluster = cluster_for(Versions::only(34), &sound);
    for (object, path) in places(&sound) {
        for value in
            [r#""Hunter2 ""#, r#"{"Hunter2":"Hunter2"}"#, r#"[{"name":"Hunter2"},{"name":"Hunter2"}]"#, "-7654321"]
        {
            let mut object = edited(object, &path, value);
            let is_refused = cluster.create(&Request::apply(&object)).is_refusal();
            object.at_mut(&path).unwrap().set_mask("***");
            assert_eq!(cluster.create(&Request::apply(&object)).is_refusal(), is_refused, "{path}");
            let said = said(&cluster, &Request::apply(&object)).concat();
            assert!(!said.contains("Hunter2") && !said.contains("7654321"), "{path}: {said}");
        }
    }
}

#[test]
fn nothing_in_an_object_or_in_its_cluster_panics() {
    let all: Vec<Node> = objects("objects").into_iter().chain(objects("admission")).collect();
    let mut leaves = Vec::new();
    for (number, object) in all.iter().enumerate() {
        object.for_each_leaf(|path, _| leaves.push((number, path.clone())));
    }
    let values = ["null", "{}", "[[]]", "\"é\"", "\"1e400\"", "-9223372036854775808", "1e300", "0", "true", "delete"];
    let edits =
        prop::collection::vec((prop::sample::select(leaves), 0..3_usize, prop::sample::select(values.to_vec())), 40);
    let config = Config { cases: 60, failure_persistence: None, ..Config::default() };
    let result =
        TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha)).run(&edits, |edits| {
            let mut all = all.clone();
            for ((number, path), up, value) in edits {
                let path = path.segments()[..path.segments().len().saturating_sub(up).max(1)].iter().cloned().collect();
                if all[number].at(&path).is_some() {
                    all[number] = edited(&all[number], &path, value);
                }
            }
            let cluster = cluster(Versions::only(34), &all);
            for object in &all {
                let request = Request { default_namespace: Some("images"), ..Request::apply(object) };
                prop_assert!(cluster.update(object, &request).faults.iter().all(|fault| !fault.message.is_empty()));
            }
            Ok(())
        });
    result.unwrap();
}

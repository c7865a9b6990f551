//! Seeded properties of the `--set` family.

use foresail_helm::set::{self, Kind};
use foresail_yaml::Node;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::values;

const AWKWARD: &str = r#"([ab01é \n.,=\\\[\]{}":-]|null|\[1\]){0,16}"#;

fn escaped(text: &str) -> String {
    text.chars().flat_map(|rune| ['\\', rune]).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_text_is_applied_or_changes_nothing(text in AWKWARD) {
        let before = values("{a: {b: [1, {a: 2}]}, b: text}");
        for kind in [Kind::Typed, Kind::String, Kind::Literal, Kind::Json] {
            let mut after = before.clone();
            prop_assert!(set::apply(&mut after, kind, &text).is_ok() || after == before);
        }
    }

    #[test]
    fn escaped_text_arrives_as_typed(key in AWKWARD, value in AWKWARD) {
        let mut found = Node::null();
        set::apply(&mut found, Kind::String, &format!("k{}={}", escaped(&key), escaped(&value)))?;
        prop_assert_eq!(found[format!("k{key}").as_str()].as_str(), Some(value.as_str()));
    }

    #[test]
    fn a_ready_value_arrives_at_any_escaped_path(key in AWKWARD, value in AWKWARD) {
        let mut found = Node::null();
        set::assign(&mut found, &format!("k{}[1].v", escaped(&key)), value.as_str().into())?;
        prop_assert_eq!(found[format!("k{key}").as_str()].items()[1]["v"].as_str(), Some(value.as_str()));
    }

    #[test]
    fn no_error_quotes_a_secret(before in AWKWARD, after in AWKWARD) {
        let mut secret = Node::null();
        secret.set_mask("***");
        let error = set::apply_from(&mut Node::null(), Kind::Typed, &format!("{before}hunter2{after}"), &secret).err();
        prop_assert!(error.is_none_or(|error| !error.to_string().contains("hunter2")));
    }
}

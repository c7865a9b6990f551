//! Seeded round trips, and random text that must never cause a panic.

use foresail_yaml::{Map, Node, Origin, Path, Segment, helm, json, kustomize};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const TEXT: &str = r#"([ \n\t\r:#'"\\\[\]{},&*!|>%?~.=aeé0189😀\u{2028}-]|yes|---|a long run of plain words ){0,12}"#;

fn node() -> impl Strategy<Value = Node> {
    let number = prop_oneof![prop::num::f64::NORMAL, any::<i32>().prop_map(f64::from)];
    let leaf = prop_oneof![
        Just(Node::null()),
        any::<bool>().prop_map(Node::from),
        number.prop_map(Node::from),
        TEXT.prop_map(Node::from)
    ];
    leaf.prop_recursive(4, 24, 4, |inner| {
        let map = prop::collection::vec((TEXT, inner.clone()), 0..4).prop_map(|entries| Map::from_iter(entries).into());
        prop_oneof![prop::collection::vec(inner, 0..4).prop_map(Node::from), map]
    })
}

fn segment() -> impl Strategy<Value = Segment> {
    let select = (TEXT, TEXT).prop_map(|(key, value)| Segment::Select { key: key.into(), value: value.into() });
    prop_oneof![TEXT.prop_map(|key| key.as_str().into()), any::<usize>().prop_map(Segment::Index), select]
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn what_is_written_reads_back(node in node()) {
        prop_assert_eq!(&helm::parse(&helm::to_yaml(&node), None)?, &node);
        prop_assert_eq!(&json::parse(&json::to_string_pretty(&node), None)?, &node);
    }

    #[test]
    fn paths_read_back(segments in prop::collection::vec(segment(), 0..4)) {
        let path = Path::from_iter(segments);
        prop_assert_eq!(path.to_string().parse::<Path>()?, path);
    }

    #[test]
    fn any_text_is_read_or_refused_at_one_of_its_lines(node in node(), damage in TEXT, at in any::<prop::sample::Index>()) {
        let mut text = helm::to_yaml(&node);
        text.insert_str(text.floor_char_boundary(at.index(text.len())), &damage);
        let start = Origin::start_of("a");
        let errors = [helm::parse_values(&text, Some(&start)).err(), kustomize::parse_all(&text, Some(&start)).err(), json::parse(&text, Some(&start)).err()];
        let lines = text.split(['\n', '\r', '\u{2028}']).count() + 1;
        prop_assert!(errors.iter().flatten().all(|error| error.line() as usize <= lines));
    }
}

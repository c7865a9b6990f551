//! Seeded random versions, constraints and patterns, and each limit just below and just above.

use foresail_compat::{Constraint, Duration, Regex, Version, quote_meta};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const VERSION: &str = r"v?[0-2]\.[0-2]\.[0-2](-(0|1|a|b)(\.(2|10|a))?)?(\+b)?";

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn comparisons_agree_with_the_order_of_versions(bound in VERSION, version in VERSION) {
        let limit = Version::parse(&bound)?;
        let version = Version::parse(&version)?;
        let is_eligible = version.prerelease().is_empty() || !limit.prerelease().is_empty();
        for (operator, holds) in [("<", version < limit), (">=", version >= limit), ("=", version.cmp(&limit).is_eq())] {
            prop_assert_eq!(Constraint::parse(&format!("{operator}{bound}"))?.matches(&version), is_eligible && holds);
        }
    }

    #[test]
    fn a_constraint_means_the_same_beside_one_that_matches_nothing(
        text in r"([012.xX*~^<>=!, é+v-]|\|\|| - |18446744073709551615){0,10}",
        version in VERSION,
    ) {
        let version = Version::parse(&version)?;
        let matches = |text: &str| Constraint::parse(text).ok().map(|constraint| constraint.matches(&version));
        prop_assert_eq!(matches(&format!("9.9.9 ||{text}")), matches(&text));
    }

    #[test]
    fn any_pattern_is_refused_or_finds_parts_of_the_text(pattern in r"([ab1é.*+?|(){}\[\]^$,:\\-]|\(\?|\\[QEpbdx]){0,8}", text in "[abé\n]{0,5}") {
        if let Ok(regex) = Regex::new(&pattern) {
            prop_assert_eq!(regex.replace_all(text.as_str(), "${0}"), text);
        }
        let quoted = Regex::new(&quote_meta(pattern.as_str()))?;
        prop_assert_eq!(quoted.find(pattern.as_str()), Some(pattern.as_str()));
    }

    #[test]
    fn durations_read_back(nanoseconds in any::<i64>(), shift in 0..63) {
        let duration = Duration(nanoseconds >> shift);
        prop_assert_eq!(Duration::parse(&duration.to_string())?, duration);
    }
}

#[test]
fn limits_are_gos() {
    let assert_limit = |limit: usize, is_taken: fn(usize) -> bool| assert!(is_taken(limit) && !is_taken(limit + 1));
    assert_limit(256, |length| Version::parse(&format!("{:a<length$}", "1.0.0-")).is_ok());
    assert_limit(512, |length| Constraint::parse(&format!("{:length$}", "1")).is_ok());
    assert_limit(32, |branches| Constraint::parse(&vec!["1"; branches].join("||")).is_ok());
    assert_limit(1000, |count| Regex::new(&format!("a{{{count}}}")).is_ok());
}

#[test]
fn a_patterns_length_and_size_are_limited() {
    let is_refused = |pattern: &str| Regex::new(pattern).is_err_and(|error| error.is_limit());
    let class = |length: usize| format!("[{}]", "a".repeat(length - 2));
    assert_eq!([64 << 10, (64 << 10) + 1].map(|length| is_refused(&class(length))), [false, true]);
    let groups = "(a)".repeat(800);
    assert_eq!(["a{10}", "(?:a{1000}){10}"].map(|more| is_refused(&format!("{groups}{more}"))), [false, true]);
    assert_eq!(["a{1000}", r"\pL{10}"].map(|pattern| Regex::new(pattern).unwrap().is_large()), [false, true]);
}

#[test]
fn a_pattern_may_compile_to_eighty_times_what_is_large() {
    let letters = |count: usize| Regex::new(&format!("{}a{{{}}}", "a{1000}".repeat(count / 1000), count % 1000));
    let large = Vec::from_iter(0..10_000).partition_point(|&count| !letters(count).unwrap().is_large());
    assert!((24..=40).contains(&((128 << 10) / large)), "a letter takes a few words, and {large} are large");
    assert_eq!([79, 81].map(|times| letters(large * times).is_err_and(|error| error.is_limit())), [false, true]);
}

#[test]
fn only_a_search_that_reads_the_text_again_takes_more_than_its_length() {
    let effort = |pattern, text: &str| Regex::new(pattern).unwrap().effort(text.as_bytes(), usize::MAX, 1 << 20);
    for pattern in [r"\s+|,", r"\b\w+\b", "x*", "(?m)^(#.*|.*)$", "absent.*"] {
        assert!(effort(pattern, &"é ab, c\n".repeat(1000)) <= 3 * 9000, "{pattern}");
    }
    assert_eq!(effort(".*[^A-Z]|[A-Z]", &"A".repeat(9000)), (1 << 20) + 1);
}

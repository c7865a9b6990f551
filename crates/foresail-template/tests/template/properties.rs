//! Seeded random templates, which must end in output or in an error with a place.

use foresail_template::Function;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::{preview, run, run_with};

const TOKENS: &str = r#"(\{\{|\{\{|\}\}|\}\}|\{\{- | -\}\}|if |else |end|range |with |define |block |template |break|/\*|\*/|:=|\$a|\.a|"a"|len |nil|0x|1e|[ \n.$,=|()'"`\\é1_i+-]){0,20}"#;

/// Values at the edges of what functions take.
const OPERANDS: &[&str] = &[
    "0",
    "1",
    "-1",
    "3",
    "9223372036854775807",
    "-9223372036854775808",
    "1.5",
    "1e308",
    "true",
    "nil",
    ".absent",
    r#""""#,
    r#""a b""#,
    r#""é日\xff""#,
    r#""%[3]*.*[1]d %""#,
    r#""-9223372036854775808""#,
    r#""NaN""#,
    r#""1.2.3-a""#,
    r#""2006-01-02T15:04:05.000Z07:00""#,
    r#""9999999h""#,
    r#""a: [""#,
    r#""//a:b@[::1]:x/%zz""#,
    "(list)",
    r#"(list 1 "a" nil (list))"#,
    "(dict)",
    r#"(dict "a" (dict "b" nil) "" 1)"#,
    "now",
    r#"(semver "1.2.3")"#,
];

fn call() -> impl Strategy<Value = String> {
    let names: Vec<_> = Function::names().collect();
    (select(names), prop::collection::vec(select(OPERANDS), 0..4))
        .prop_map(|(name, operands)| format!("{{{{ {name} {} }}}}", operands.join(" ")))
}

fn ends_well(text: &str) -> bool {
    let mut options = preview();
    options.limits.steps = 20_000;
    options.limits.size = 1 << 16;
    let lines = text.split('\n').count() as u32;
    run_with(options, text).err().is_none_or(|error| error.origin().is_some_and(|origin| origin.line <= lines))
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: ProptestConfig::default().cases * 6, ..ProptestConfig::default() })]

    #[test]
    fn any_text_runs_or_fails_at_one_of_its_lines(text in TOKENS) {
        let in_an_action = ["{{", &text, "}}"].concat();
        prop_assert!(ends_well(&text) && ends_well(&in_an_action));
    }

    #[test]
    fn any_call_runs_or_fails_at_its_line(text in call()) {
        prop_assert!(ends_well(&text));
    }

    #[test]
    fn what_is_quoted_reads_back_as_a_literal(text in any::<String>()) {
        let escaped: String = text.bytes().map(|byte| format!("\\x{byte:02x}")).collect();
        let quoted = run(&format!("{{{{ quote \"{escaped}\" }}}}"))?;
        prop_assert_eq!(run(&["{{", &quoted, "}}"].concat())?, text);
    }
}

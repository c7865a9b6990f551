//! Each limit, just below and just above, and templates that would never end.

use foresail_template::{ErrorKind, Limits, Options};

use crate::{preview, run, run_with};

fn limited(change: impl FnOnce(&mut Limits)) -> Options {
    let mut options = preview();
    change(&mut options.limits);
    options
}

#[track_caller]
fn assert_limit(options: Options, limit: usize, text: impl Fn(usize) -> String) {
    assert_eq!(run_with(options, &text(limit)).err().map(|error| error.to_string()), None);
    let error = run_with(options, &text(limit + 1)).map(drop).expect_err("it is above the limit");
    assert!(error.to_string().contains("the limit of") && error.origin().is_some(), "{error}");
}

#[test]
fn steps() {
    // One step is for `$`, and one for the pipeline.
    assert_limit(limited(|limits| limits.steps = 1002), 1000, |turns| format!("{{{{ range {turns} }}}}{{{{ end }}}}"));
}

#[test]
fn the_size_of_a_string_a_list_and_the_output() {
    let options = limited(|limits| limits.size = 2400);
    assert_limit(options, 2400, |size| format!("{{{{ $_ := repeat {size} \"a\" }}}}"));
    assert_limit(options, 98, |items| format!("{{{{ $_ := until {items} }}}}"));
    assert_limit(options, 2400, |size| format!("{{{{ range {size} }}}}a{{{{ end }}}}"));
}

#[test]
fn memory() {
    let text = |count| format!("{{{{ range {count} }}}}{{{{ $_ := repeat 1000 \"a\" }}}}{{{{ end }}}}");
    assert_limit(limited(|limits| limits.memory = 50_000), 50, text);
}

/// A template that calls itself until it is `levels` deep.
fn recursion(call: &str, levels: usize) -> String {
    format!(
        r#"{{{{ define "a" }}}}{{{{ if gt . 1 }}}}{{{{ {call} "a" (sub . 1) }}}}{{{{ end }}}}{{{{ end }}}}{{{{ {call} "a" {levels} }}}}"#
    )
}

#[test]
fn nested_calls() {
    // The file takes one level, and each call two: its own and its `if`.
    assert_limit(preview(), Limits::default().depth / 2, |levels| recursion("template", levels));
}

#[test]
fn nested_includes_of_one_name() {
    assert_limit(preview(), 1001, |levels| recursion("include", levels));
}

#[test]
fn nesting_in_a_file() {
    assert_limit(preview(), 1000, |levels| "{{ if 1 }}".repeat(levels) + &"{{ end }}".repeat(levels));
    assert_limit(preview(), 1000, |levels| format!("{{{{ {}1{} }}}}", "(".repeat(levels), ")".repeat(levels)));
}

#[test]
fn variables() {
    assert_limit(preview(), 10_000, |count| "{{ $a := 1 }}".repeat(count - 1) + "{{ 1 }}");
}

#[test]
fn nested_values() {
    assert_limit(preview(), 1000, |levels| {
        format!("{{{{ $a := 1 }}}}{{{{ range {levels} }}}}{{{{ $a = list $a }}}}{{{{ end }}}}{{{{ toYaml $a }}}}")
    });
}

#[test]
fn the_default_limits_stop_what_would_never_end() {
    for text in [
        "{{ until 1000000000 }}",
        "{{ untilStep 0 9000000000000000000 1 }}",
        "{{ seq 1000000000 }}",
        r#"{{ repeat 1000000000 "ab" }}"#,
        r#"{{ indent 1000000000 "a" }}"#,
        "{{ randAlpha 1000000000 }}",
        "{{ randBytes 1000000000 }}",
        r#"{{ replace "" (repeat 99999 "a") (repeat 99999 "a") }}"#,
        r#"{{ join (repeat 99999 "a") (until 99999) }}"#,
        r#"{{ wrapWith 1 (repeat 99999 "a") (repeat 99999 "a") }}"#,
        r#"{{ regexReplaceAll "" (repeat 99999 "a") (repeat 99999 "a") }}"#,
        r#"{{ trimAll (print (repeat 999999 "b") "a") (repeat 999999 "a") }}"#,
        r#"{{ include "a.tpl" . }}"#,
        r#"{{ template "a.tpl" . }}"#,
        r#"{{ $_ := set . "a" "{{ tpl .a . }}" }}{{ tpl .a . }}"#,
        r#"{{ $_ := set . "a" "{{ if and (or (print (tpl .a .))) }}{{ end }}" }}{{ tpl .a . }}"#,
    ] {
        assert_eq!(run(text).map(drop).map_err(|error| error.kind()), Err(ErrorKind::Limit), "{text}");
    }
}

#[test]
fn a_value_that_holds_itself_or_doubles_is_stopped_by_every_function_that_walks_it() {
    let options = limited(|limits| (limits.steps, limits.size) = (100_000, 1 << 20));
    let cyclic = r#"{{ $a := dict }}{{ $_ := set $a "k" $a }}{{ $b := dict }}{{ $_ := set $b "k" $b }}"#;
    let doubled = r#"{{ $a := dict }}{{ $b := dict }}{{ range 60 }}{{ $a = dict "k" $a "l" $a }}{{ $b = dict "k" $b "l" $b }}{{ end }}"#;
    let walks =
        ["$a", "toYaml $a", "toYamlPretty $a", "toJson $a", "toToml $a", "quote $a", "deepCopy $a", "merge $a $b"];
    for (start, walk) in [cyclic, doubled].into_iter().flat_map(|start| walks.map(|walk| (start, walk))) {
        let outcome = run_with(options, &format!("{start}{{{{ {walk} }}}}"));
        assert_eq!(outcome.map(drop).map_err(|error| error.kind()), Err(ErrorKind::Limit), "{walk} after {start}");
    }
}

#[test]
fn the_defaults_are_those_of_the_manual() {
    let Limits { steps, size, memory, depth, .. } = Limits::default();
    assert_eq!((steps, size, memory, depth), (50_000_000, 64 << 20, 1 << 30, 10_000));
}

/// `action`, so many times, after `start`.
fn repeated(start: &str, action: &str) -> impl Fn(usize) -> String {
    move |times| format!("{start}{{{{ range $i := until {times} }}}}{{{{ $_ := {action} }}}}{{{{ end }}}}")
}

#[test]
fn what_work_counts_as() {
    let text = r#"{{ $a := repeat 64000 "a" }}"#;
    for (steps, times, start, action) in [
        (151_000, 3, "", r#"bcrypt "a""#),
        (151_000, 3, "", r#"genPrivateKey "ed25519""#),
        (500_100, 1, "", r#"derivePassword 1 "pin" "a" "b" "c""#),
        (700, 10, "", "uuidv4"),
        (50_500, 50, text, r#"hasPrefix "b" $a"#),
        (15_100, 3, "", r#"regexMatch (print "a" $i) "a""#),
        (5_000_100, 2, "", r#"regexMatch (print `\pL{4}` $i) "a""#),
    ] {
        assert_limit(limited(|limits| limits.steps = steps), times, repeated(start, action));
    }
}

#[test]
fn a_pattern_is_paid_for_once_while_it_is_kept() {
    let options = limited(|limits| limits.steps = 2_600_000);
    assert!(run_with(options, &repeated("", r#"regexMatch `\pL{4}` "a""#)(100)).is_ok());
    let in_turn = |patterns| repeated("", &format!(r#"regexMatch (print (mod $i {patterns})) "a""#))(600);
    assert_limit(options, 256, in_turn);
}

#[test]
fn a_search_pays_for_what_it_reads() {
    let options = limited(|limits| limits.steps = 50_000);
    for (function, last) in
        [("regexFindAll", "-1"), ("regexSplit", "-1"), ("regexReplaceAll", "`$0`"), ("regexReplaceAllLiteral", "``")]
    {
        let search = |pattern, text| {
            let outcome =
                run_with(options, &format!("{{{{ $_ := {function} `{pattern}` (repeat 9000 `{text}`) {last} }}}}"));
            outcome.map(drop).map_err(|error| error.kind())
        };
        assert_eq!(search(".*[^A-Z]|[A-Z]", "A"), Err(ErrorKind::Limit), "{function}");
        assert_eq!(search(r"\s+|,", "a, b"), Ok(()), "{function}");
    }
}

#[test]
fn a_pattern_that_is_too_long_is_no_mere_mismatch() {
    assert_limit(preview(), 64 << 10, |length| {
        format!(r#"{{{{ regexMatch (print "[" (repeat {} "a") "]") "a" }}}}"#, length - 2)
    });
}

#[test]
fn the_indentation_of_every_line_counts_before_it_is_written() {
    let options = limited(|limits| limits.size = 1 << 20);
    for value in [r#"repeat 300000 "a " | trim"#, r#"repeat 200000 "a\u2028""#, r#"dict (repeat 300000 "a " | trim) 1"#]
    {
        let text = format!(
            r#"{{{{ $a := {value} }}}}{{{{ range 900 }}}}{{{{ $a = list $a }}}}{{{{ end }}}}{{{{ toYaml $a }}}}"#
        );
        assert_eq!(run_with(options, &text).map(drop).map_err(|error| error.kind()), Err(ErrorKind::Limit), "{value}");
    }
}

/// The least amount of one limit under which `action` works on `text`: with one less, it is refused.
fn least(set: fn(&mut Limits, usize), action: &str, text: &str) -> usize {
    let template = format!("{{{{ $a := `{text}` }}}}{{{{ $_ := {action} }}}}");
    let mut refused = 0;
    let mut enough = 1 << 22;
    while enough - refused > 1 {
        let middle = usize::midpoint(refused, enough);
        match run_with(limited(|limits| set(limits, middle)), &template).map_err(|error| error.kind()) {
            Err(ErrorKind::Limit) => refused = middle,
            outcome => {
                assert_eq!(outcome.err(), None, "{action}");
                enough = middle;
            }
        }
    }
    enough
}

#[test]
fn what_reading_a_text_counts_as() {
    // Any function takes a step for 64 bytes as well.
    for (action, bytes_for_a_step) in
        [("fromYaml $a", 4), ("fromJson $a", 4), ("fromToml $a", 4), ("regexMatch `x` $a", 16)]
    {
        let steps = |length| least(|limits, steps| limits.steps = steps as _, action, &" ".repeat(length));
        assert_eq!(steps(12_800) - steps(6400), 6400 / bytes_for_a_step + 6400 / 64, "{action}");
    }
}

#[test]
fn a_parsed_tree_is_paid_for() {
    let memory = |action, text: &str| least(|limits, memory| limits.memory = memory as _, action, text);
    // Both texts are equally long, and one has 100 values more.
    let few = format!("[[{}0]]", "  ".repeat(100));
    let many = format!("[[{}0]]", "0,".repeat(100));
    for action in ["fromJsonArray $a", "mustFromJson $a", "fromYamlArray $a"] {
        assert_eq!(memory(action, &many) - memory(action, &few), 100 * 112, "{action}");
    }
    let aliased = |item: &str| memory("fromYamlArray $a", &format!("[&a {many}, {item}]"));
    assert_eq!(aliased("*a") - aliased("00"), 102 * 112);

    let comment = |text: &str| memory("fromToml $a", &format!("#{text}"));
    assert_eq!(comment("aaa") - comment(""), 3 * (128 + 1));
    assert_eq!(comment(".[{") - comment("aaa"), 3 * 2048);
}

#[test]
fn a_limit_of_the_readers_is_not_left_for_the_template_to_overlook() {
    for function in ["fromYamlArray", "fromJsonArray"] {
        assert_limit(preview(), 256, |n| {
            format!(r#"{{{{ $_ := {function} (print (repeat {n} "[") (repeat {n} "]")) }}}}"#)
        });
    }
}

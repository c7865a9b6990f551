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

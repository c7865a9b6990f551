//! A failure names its template, its line and its column.

use crate::run;

#[test]
fn a_failure_has_a_place() {
    for (text, place, words) in [
        ("é {{ .a.b }}", "a.tpl:1:6", "nil pointer"),
        ("\n{{ 1 | upper }}", "a.tpl:2:8", "upper expected string; got int"),
        ("\r\n\r\n{{ if lt 1 1.5 }}{{ end }}", "a.tpl:3:7", "incompatible types"),
        ("{{ range 1.5 }}{{ end }}", "a.tpl:1:10", "can't iterate"),
        ("{{ if false }}{{ nosuch }}{{ end }}", "a.tpl:1:18", "not defined"),
        ("{{ $a }}", "a.tpl:1:4", "undefined variable"),
        ("\n{{ required \"set a\" .a }}", "a.tpl:2:4", "set a"),
        ("\n{{ tpl \"{{ div 1 0 }}\" . }}", "a.tpl:2:4", "text given to tpl"),
    ] {
        let error = run(text).unwrap_err();
        let found = error.origin().map(|origin| format!("{origin}:{}", origin.column));
        assert!(found.as_deref() == Some(place) && error.to_string().contains(words), "{text}: {error}");
    }
}

#[test]
fn a_failure_in_a_named_template_lists_the_calls() {
    let text = r#"{{ define "inner" }}{{ fail "no" }}{{ end }}
{{ define "outer" }}{{ include "inner" . }}{{ end }}
{{ include "outer" . }}"#;
    let expected = r#"no (a.tpl:1:24 in "inner", called from a.tpl:2:24 in "outer", called from a.tpl:3:4)"#;
    assert_eq!(run(text).unwrap_err().to_string(), expected);
}

//! Answers recorded from Helm.

use foresail_compat::{Constraint, Regex, Version, quote_meta};

#[test]
fn constraints_match_as_recorded() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/vectors/semver.jsonl");
    let vectors = std::fs::read_to_string(path).unwrap();
    assert!(vectors.lines().count() > 100);
    for line in vectors.lines() {
        let case: serde_json::Value = serde_json::from_str(line).unwrap();
        let constraint = Constraint::parse(case["constraint"].as_str().unwrap()).ok();
        let version = Version::parse(case["version"].as_str().unwrap()).ok();
        let matches = constraint.zip(version).map(|(constraint, version)| constraint.matches(&version));
        assert_eq!(matches, case["matches"].as_bool(), "{line}");
    }
}

#[test]
fn patterns_are_read_as_in_go() {
    for (pattern, text, found) in [
        (r"\d|\w|\s", "٣é\u{a0}\x0b", None),
        (r"\pL\p{Han}\p{^L}", "é日1", Some("é日1")),
        (r"[^\d\s]+", "1 é2", Some("é")),
        ("{{.*}}", "{{x}}", Some("{{x}}")),
        ("a{,2}", "a{,2}", Some("a{,2}")),
        ("a{2,}", "aaa", Some("aaa")),
        (r"\Qa.b\E\<", "axb< a.b<", Some("a.b<")),
        ("[a[]+", "x[a]", Some("[a")),
        ("[]a]+", "x]a", Some("]a")),
        ("[a&&b~~]+", "a&b~", Some("a&b~")),
        (r"[\w-.]+", "a-b.c!", Some("a-b.c")),
        ("[+--]+", "a+,-", Some("+,-")),
        ("[[:alpha:]]+", "12ab3", Some("ab")),
        (r"\x41\101", "AA", Some("AA")),
        ("(?U)a+", "aa", Some("a")),
        ("(?i)É(?-i:a)", "éa", Some("éa")),
        ("^*a]}", "a]}", Some("a]}")),
        (r#"\-\/\ \""#, "-/ \"", Some("-/ \"")),
    ] {
        assert_eq!(Regex::new(pattern).unwrap().find(text), found, "{pattern}");
    }
    for pattern in ["(", ")", "[", "(?=a)", r"(a)\1", "(?x) a", "a**", r"\u0041", r"a\Z", "a{1001}", "a{2}{2}", "*a"] {
        assert!(Regex::new(pattern).is_err(), "{pattern}");
    }
    assert_eq!(quote_meta("a.b-c[#]"), r"a\.b-c\[#\]");
}

#[test]
fn replacements_expand_as_in_go() {
    for (pattern, text, template, result) in [
        (r"\b", "aé b", "|", "|a|é |b|"),
        ("(a)(b)", "ab", "$2$1 $1x ${1}x", "ba  ax"),
        ("a", "a", r"$$ $0 $9 $ \1 ${", r"$ a  $ \1 ${"),
        (r"(?P<k>\w+)=(?<v>\w+)", "a=b", "$v:${k}", "b:a"),
        ("x*", "abxc", "-", "-a-b-c-"),
        ("(?m)^", "a\nb\n", ">", ">a\n>b\n>"),
        ("", "hé", ".", ".h.é."),
        ("(a)", "a", "$01 ${1", " ${1"),
    ] {
        assert_eq!(Regex::new(pattern).unwrap().replace_all(text, template), result, "{pattern}");
    }
    assert_eq!(Regex::new("(.)b").unwrap().replace_all(&b"\xfe\xffbc"[..], b"<$1>"), b"\xfe<\xff>c");
}

#[test]
fn splitting_treats_empty_matches_as_go_does() {
    let split = |pattern, text, limit| Regex::new(pattern).unwrap().split::<str>(text, limit);
    assert_eq!(split(",", "a,b,,c,", None), ["a", "b", "", "c", ""]);
    assert_eq!(split(",", "a,b,c", Some(2)), ["a", "b,c"]);
    assert_eq!(split("", "abc", None), ["a", "b", "c"]);
    assert_eq!(split(",", "", None), [""]);
    assert_eq!(split("x*", "axb", None), ["a", "b"]);
    assert_eq!(Regex::new("a*").unwrap().find_all("baab", None), ["", "aa", ""]);
}

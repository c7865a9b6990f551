//! Origins, encodings, errors and limits.

use foresail_yaml::{
    ErrorKind, MAX_ALIAS_EXPANSION, MAX_DEPTH, Node, Origin, Style, Syntax, decode, helm, json, kustomize,
};

fn read(text: &str) -> Node {
    helm::parse(text, Some(&Origin::start_of("a.yaml"))).expect("the text is YAML")
}

fn place(node: &Node) -> Option<(u32, u32)> {
    node.origin.as_ref().map(|origin| (origin.line, origin.column))
}

#[test]
fn scalars_point_at_themselves_and_collections_at_their_key() {
    let node = read("# note\r\né: 'x'\r\nlist:\r\n  - 1.10\r\nbare:\r\n");
    let places = [&node["é"], &node["list"], &node["list"].items()[0], &node["bare"]].map(place);
    assert_eq!(places, [(2, 4), (3, 1), (4, 5), (5, 1)].map(Some));
    assert_eq!((node["é"].style, node["bare"].style), (Style::SingleQuoted, Style::Empty));
    assert_eq!(node["list"].items()[0].spelling(), Some("1.10"));
}

#[test]
fn embedded_text_points_at_the_outer_file() {
    let mut node = read("a:\n  b: |\n    b: |\n      x: 1\n      b: deep\n")["a"].clone();
    for _ in 0..2 {
        node = helm::parse(node["b"].as_str().unwrap(), node["b"].embedded_origin().as_ref()).unwrap();
    }
    assert_eq!(place(&node["b"]), Some((5, 10)));
}

#[test]
fn later_documents_keep_their_lines() {
    let documents =
        kustomize::parse_all("a: 1\n...\nignored\n---\n--- # note\nb: 2\n", Some(&Origin::start_of("a"))).unwrap();
    assert_eq!(documents.iter().map(place).collect::<Vec<_>>(), [Some((1, 1)), Some((6, 1))]);
}

#[test]
fn encodings() {
    let utf16: Vec<u8> = "\u{feff}é: 1".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(decode(&utf16, None).unwrap(), "é: 1");
    assert_eq!(decode("\u{feff}a".as_bytes(), None).unwrap(), "a");
    let error = decode(b"a: 1\nb: \xe9\n", None).unwrap_err();
    assert_eq!((error.kind(), error.line()), (&ErrorKind::Encoding, 2));
}

#[test]
fn errors_name_the_line_and_the_likely_cause() {
    for (text, line, expected) in [
        ("a:\n\tb: 1\n", 2, Syntax::Tab),
        ("a: 1\nb: x: y\n", 2, Syntax::MisplacedColon),
        ("a: 1\nb: 'x\nc: 2\n", 2, Syntax::UnclosedQuote),
        ("a:\n    b: 1\n  c: 2\n", 3, Syntax::ExpectedKey),
        ("a: 1\nb\n", 2, Syntax::ExpectedColon),
    ] {
        let error = helm::parse(text, None).unwrap_err();
        assert_eq!((error.line(), error.kind()), (line, &expected.into()), "{text:?}");
    }
}

#[test]
fn one_pass_tells_helms_verdict_from_kustomizes() {
    let read = kustomize::parse_lenient("a: 1\na: 2\n", None).unwrap();
    assert_eq!(read.documents[0]["a"].as_i64(), Some(2));
    assert_eq!(read.refusal.unwrap().kind(), &ErrorKind::RepeatedKey { key: "a".into(), first: 1, second: 2 });
}

#[test]
fn nesting_is_limited() {
    let brackets = |depth: usize| "[".repeat(depth) + &"]".repeat(depth);
    let shapes: [&dyn Fn(usize) -> String; 4] = [
        &brackets,
        &|depth| "- ".repeat(depth),
        &|depth| (0..depth).map(|level| " ".repeat(level) + "a:\n").collect(),
        &|depth| format!("a: &x {}\nb: [*x]", brackets(depth - 2)),
    ];
    for shape in shapes {
        assert!(!helm::to_yaml(&read(&shape(MAX_DEPTH))).is_empty());
        assert_eq!(helm::parse(&shape(MAX_DEPTH + 1), None).unwrap_err().kind(), &ErrorKind::TooDeep);
    }
    assert!(json::parse(&brackets(MAX_DEPTH), None).is_ok());
    assert_eq!(json::parse(&brackets(MAX_DEPTH + 1), None).unwrap_err().kind(), &ErrorKind::TooDeep);
}

#[test]
fn aliases_are_limited() {
    // With its space and quotes, the anchored text is 1 KiB.
    let aliases =
        |count: usize| helm::parse(&format!("a: &x '{}'\nb: [{}]", "x".repeat(1021), "*x,".repeat(count)), None);
    assert!(aliases(MAX_ALIAS_EXPANSION / 1024).is_ok());
    assert_eq!(aliases(MAX_ALIAS_EXPANSION / 1024 + 1).unwrap_err().kind(), &ErrorKind::TooManyAliases);
    let doubling: String = (0..60).map(|level| format!("k{0}: &a{0} [*a{level}, *a{level}]\n", level + 1)).collect();
    assert_eq!(helm::parse(&format!("k0: &a0 x\n{doubling}"), None).unwrap_err().kind(), &ErrorKind::TooManyAliases);
}

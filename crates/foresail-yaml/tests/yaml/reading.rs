//! Origins, encodings, errors and limits.

use foresail_yaml::{
    ErrorKind, MAX_ALIAS_EXPANSION, MAX_DEPTH, MAX_VALUES, Node, Origin, Style, Syntax, decode, helm, json, kustomize,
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
fn a_block_scalar_whose_header_ends_the_text_is_empty() {
    for (text, key) in [("v: |", "v"), ("long: >+2 ", "long"), ("\u{fffb}v: |-# 467", "\u{fffb}v")] {
        assert_eq!(read(text)[key].as_str(), Some(""), "{text}");
    }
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
    assert!(helm::parse(&format!("k0: &a0 x\n{doubling}"), None).unwrap_err().is_limit());
}

#[test]
fn the_limits_are_those_of_the_manual() {
    assert_eq!((MAX_DEPTH, MAX_ALIAS_EXPANSION, MAX_VALUES), (256, 8 << 20, 4_000_000));
}

#[test]
fn a_value_counts_with_its_aliases_and_its_indentation() {
    let count = |text: &str| kustomize::parse_lenient(text, None).unwrap().values;
    assert_eq!(count("a: [0, b: 1]\n---\nc: |\n  x\n"), 7);
    assert_eq!(count("a: &x [0, 0]\nb: *x\nc: *x"), 10);
    assert_eq!(count(&format!("a: &x {}\nb: *x", "x".repeat(6400))), 103);
    assert_eq!(count(&format!("a: '{}'", "x ".repeat(3200))), 102);
    assert_eq!(count(&format!("{{? '{}'}}", "x ".repeat(3200))), 102);
}

#[test]
fn values_are_limited() {
    // 128 levels down, a space of text counts for 4 values. The lists around it count for 320, and the text for 5.
    let text = |values: usize| {
        let spaces = (values - 325) / 4;
        let zeros = (values - 325) % 4;
        format!("[{}{}\"{}\"{}", "0,".repeat(zeros), "[".repeat(127), " ".repeat(spaces), "]".repeat(128))
    };
    for parse in [helm::parse, json::parse] {
        assert!(parse(&text(MAX_VALUES), None).is_ok());
        assert_eq!(parse(&text(MAX_VALUES + 1), None).unwrap_err().kind(), &ErrorKind::TooManyValues);
    }
}

#[test]
fn a_merge_conflict_is_named_except_to_templates() {
    let text = "a: 1\n<<<<<<< HEAD\nb: 2\n=======\nb: 3\n>>>>>>> other\n";
    let errors = [helm::parse(text, None).err(), kustomize::parse_all(text, None).err(), json::parse(text, None).err()];
    for error in errors.map(Option::unwrap) {
        assert_eq!((error.kind(), error.line()), (&ErrorKind::MergeConflict, 2));
        assert!(!error.in_go_words().contains("conflict"));
    }
}

#[test]
fn a_no_break_space_is_named_where_it_breaks_the_text() {
    let problem = |text: &str| {
        helm::parse(&text.replace('_', "\u{a0}"), None).map_err(|error| (error.line(), error.kind().clone()))
    };
    assert_eq!(problem("a:_1\nb: 2\n"), Err((1, ErrorKind::NoBreakSpace)));
    assert_eq!(problem("a: 1\nb:_2\nc: 3\n"), Err((2, ErrorKind::NoBreakSpace)));
    assert!(problem("a: 1_km\n").is_ok());
    assert!(matches!(problem("a: 1_km: x\n"), Err((1, ErrorKind::Syntax(_)))));
}

#[test]
fn a_directive_that_is_cut_from_its_document_is_told_from_a_wrong_one() {
    let problem = |text| helm::parse_values(text, None).map_err(|error| (error.line(), error.kind().clone()));
    assert_eq!(problem("%YAML 1.1\n---\na: 1\n"), Err((1, Syntax::StrandedDirective.into())));
    assert_eq!(problem("%YAML 1.1\n"), Err((1, Syntax::StrandedDirective.into())));
    assert_eq!(problem("%YAML 1.1\na: 1\n"), Err((1, Syntax::InvalidDirective.into())));
}

#[test]
fn helm_reads_values_in_utf16_only_by_luck() {
    let read = |text: &str, unit: fn(u16) -> [u8; 2]| {
        let bytes: Vec<u8> = text.encode_utf16().flat_map(unit).collect();
        helm::read_values(&bytes, None).map(|values| values["a"].as_i64()).map_err(|error| error.kind().clone())
    };
    assert_eq!(read("\u{feff}a: 1\n", u16::to_le_bytes), Err(ErrorKind::ValuesInUtf16));
    assert_eq!(read("\u{feff}a: 1", u16::to_be_bytes), Err(ErrorKind::ValuesInUtf16));
    assert_eq!(read("\u{feff}a: 1\n", u16::to_be_bytes), Ok(Some(1)));
}

//! Changing one scalar of a YAML file, and no other byte.

use std::ops::Range;

use foresail_yaml::{helm, kustomize};

use crate::image::{Part, Slot};

/// The bytes of `file` to replace so that `slot` holds `new`, and with what. None if its text isn't written there.
pub(crate) fn replacement(file: &str, slot: &Slot, new: &str) -> Option<(Range<usize>, String)> {
    let mark = if file.starts_with('\u{feff}') { '\u{feff}'.len_utf8() } else { 0 };
    let mut lines = file[mark..].split_inclusive('\n');
    let line_start = mark + lines.by_ref().take(slot.origin.line.checked_sub(1)? as usize).map(str::len).sum::<usize>();
    let line = lines.next()?;
    let (column, _) = line.char_indices().nth(slot.origin.column.checked_sub(1)? as usize)?;
    let mut start = line_start + column;
    let mut rest = &file[line_start + column..];
    // An anchor, a tag, or the header of a block scalar comes before the text.
    let mut is_block = false;
    while rest.starts_with(['&', '!', '|', '>']) {
        is_block |= rest.starts_with(['|', '>']);
        let after = rest
            .find(if rest.starts_with(['|', '>']) { &['\n'][..] } else { &[' ', '\r', '\n'][..] })
            .map(|end| rest[end..].trim_start())?;
        start = start + rest.len() - after.len();
        rest = after;
    }
    let is_quoted = rest.starts_with(['"', '\'']);
    let (start, rest) = if is_quoted { (start + 1, &rest[1..]) } else { (start, rest) };
    let word = &rest[..rest.find([' ', '\t', '\r', '\n', '"', '\'', ',']).unwrap_or(rest.len())];
    // Brackets may close a flow collection, but a brace may also end a variable.
    let at =
        if slot.part == Part::Suffix { word.rfind(&slot.text)? } else { word.starts_with(&slot.text).then_some(0)? };
    if !word[at + slot.text.len()..].trim_end_matches([']', '}']).is_empty() {
        return None;
    }
    let needs_quotes = slot.part != Part::Suffix && !is_quoted && !is_block && !reads_as_text(new);
    Some((start + at..start + at + slot.text.len(), if needs_quotes { format!("\"{new}\"") } else { new.to_owned() }))
}

/// To both Helm and kustomize.
fn reads_as_text(text: &str) -> bool {
    helm::parse(text, None).is_ok_and(|node| node.as_str() == Some(text))
        && kustomize::plain_scalar(text).as_str() == Some(text)
}

#[cfg(test)]
mod tests {
    use foresail_yaml::{Node, Origin};
    use proptest::prelude::*;

    use super::*;

    fn parse(text: &str) -> Node {
        helm::parse(&foresail_yaml::decode(text.as_bytes(), None).unwrap(), Some(&Origin::start_of("f"))).unwrap()
    }

    fn edited(file: &str, part: Part, tag: &str) -> Option<String> {
        let slot = Slot::of(&parse(file)["a"]["target"], part)?;
        let (range, new) = replacement(file, &slot, &slot.text_for(tag, "sha256:new"))?;
        Some([&file[..range.start], &new, &file[range.end..]].concat())
    }

    #[test]
    fn a_tag_that_would_read_as_a_number_is_quoted() {
        assert_eq!(edited("a: {target: 1.9}", Part::Tag, "1.10").unwrap(), "a: {target: \"1.10\"}");
        assert_eq!(edited("a: {target: '1.9'}", Part::Tag, "1.10").unwrap(), "a: {target: '1.10'}");
        assert_eq!(edited("a: {target: 1.9}", Part::Tag, "1.9.1").unwrap(), "a: {target: 1.9.1}");
        assert_eq!(
            edited("a: {target: 'h:1/a:1@sha256:old'}", Part::Suffix, "2").unwrap(),
            "a: {target: 'h:1/a:2@sha256:new'}"
        );
    }

    #[test]
    fn text_that_a_variable_brings_is_not_found() {
        let slot = |part, text: &str| Slot { origin: Origin::start_of("f").offset(0, 3), part, text: text.to_owned() };
        assert_eq!(replacement("a: ${TAG} # 1.0", &slot(Part::Tag, "1.0"), "2"), None);
        assert_eq!(replacement("a: 1.0${REST}", &slot(Part::Tag, "1.0"), "2"), None);
        assert_eq!(replacement("a: app:${TAG}", &slot(Part::Suffix, ":1.0"), ":2"), None);
        assert_eq!(
            replacement("a: ${HOST}/app:1.0", &slot(Part::Suffix, ":1.0"), ":2"),
            Some((14..18, ":2".to_owned()))
        );
    }

    const LAYOUTS: [&str; 9] = [
        "a:\n  é: OLD\n  target: VALUE\n  z: OLD\n",
        "# OLD\na:\n    target:    VALUE   # OLD\n\n\nb: >\n  OLD\n  folded\n",
        "a: {é: OLD, target: VALUE, z: [OLD]}\n",
        "{a: {target: VALUE}}",
        "a:\n  target:\n    VALUE\nlist:\n- OLD\n",
        "a:\n  target: &same VALUE\nbytes: 2097152\n",
        "a:\n  target: !!str VALUE\n",
        "a:\n  target: >- # OLD\n    BARE\n  z: OLD\n",
        "---\na:\n  target: |-\n    BARE\n...\n",
    ];

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(9),
            cases: 3000,
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn exactly_one_value_changes_in_any_style(
            layout in proptest::sample::select(&LAYOUTS[..]),
            quote in "[\"']?",
            repository in "(|app:|host:5000/app:)",
            old in "v?[0-9]{1,2}(\\.[0-9]{1,2}){0,2}(-rc1)?",
            new in "v?[0-9]{1,2}(\\.[0-9]{1,2}){0,2}|1e3|0451|yes|no|null|0x1f|1_000|2024-01-02",
            line_end in "\r?\n",
            mark in "\u{feff}?",
        ) {
            let value = format!("{repository}{old}");
            let file = mark + &layout.replace("VALUE", &format!("{quote}BARE{quote}")).replace("BARE", &value).replace("OLD", &old).replace('\n', &line_end);
            let result = edited(&file, if repository.is_empty() { Part::Tag } else { Part::Suffix }, &new).unwrap();
            let mut expected = parse(&file);
            *expected.entry("a").entry("target") = format!("{repository}{new}").into();
            prop_assert_eq!(parse(&result), expected);
            prop_assert_eq!(result.lines().count(), file.lines().count());
            prop_assert!(result.split('\n').zip(file.split('\n')).filter(|(a, b)| a != b).count() <= 1);
        }
    }
}

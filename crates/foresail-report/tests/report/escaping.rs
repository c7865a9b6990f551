//! Whatever a diff holds, in whichever field, stays text.

use foresail_diff::Diff;
use foresail_forge::log::{defuse, defuse_html, defuse_json};
use foresail_report::{Colour, Links, Markdown, html, junit, text};
use proptest::prelude::*;
use pulldown_cmark::{Event, Options, Parser, Tag};
use serde_json::json;

use crate::{change, diff, resource};

const PIECES: &[&str] = &[
    "`",
    "```",
    "````",
    "~~~",
    "</details>",
    "</summary>",
    "</code>",
    "<script>",
    "<!--",
    "]]>",
    "@name",
    "#12",
    "::error::",
    "##[error]",
    "|",
    "\\",
    "\n",
    "\n\n",
    "\r",
    "\r\n",
    "*",
    "_",
    "**",
    "[a](b)",
    "![a](b)",
    "https://x.example",
    "&lt;",
    "# ",
    "> ",
    "- ",
    "\"",
    "'",
    "\x1b[2J",
    "\0",
    "\u{202e}",
    " ",
    "    ",
    "a",
    "é",
    "$",
];

/// A diff with `text` wherever a repository, or a forged file, could put it.
fn planted(text: &str) -> Diff {
    let t = format!("x{text}x");
    let fields =
        json!([{"path": t, "old": t, "new": format!("{t}\n{t}")}, {"path": "a", "change": "added", "new": {&t: [t]}}]);
    let note = |severity, code| json!({"severity": severity, "code": code, "message": t, "file": t, "line": 1, "chain": [t, t]});
    let content = json!({
        "namespace": t, "status": {"new": "skipped"}, "message": t, "chart": {"old": "1", "new": t}, "values": fields,
        "images": [{"old": t, "new": "a"}], "resources": [resource(&t, "changed", fields.clone())],
        "risks": [note("warning", "data-loss"), note("info", "restart")],
    });
    let mut diff = diff(vec![change(&t, &t, content)], json!([note("error", &t), note("warning", "lookup")]));
    (diff.commits.old, diff.commits.new) = (Some(t.clone()), Some(t));
    diff
}

/// The elements of rendered Markdown but for code, and its text outside code.
fn structure(markdown: &str) -> (Vec<String>, String) {
    let events = Parser::new_ext(
        markdown,
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_GFM | Options::ENABLE_MATH,
    );
    let mut page = String::new();
    pulldown_cmark::html::push_html(
        &mut page,
        events.inspect(|event| assert!(!matches!(event, Event::Start(Tag::Image { .. })))),
    );
    let (mut elements, mut prose, mut in_code) = (Vec::new(), String::new(), false);
    for (tag, text) in page.split('<').filter_map(|part| part.split_once('>')) {
        match tag.split(' ').next().unwrap() {
            "code" => in_code = true,
            "/code" => in_code = false,
            name => elements.push(name.to_owned()),
        }
        prose += if in_code { " " } else { text };
    }
    // Inside `<summary>` the parser leaves entities as they are.
    (elements, prose.replace("&#124;", "|").replace("&#126;", "~"))
}

fn elements(page: &str) -> std::collections::BTreeSet<&str> {
    page.split('<')
        .skip(1)
        .map(|tag| tag.split([' ', '>']).next().unwrap())
        .filter(|name| !name.ends_with("ins") && !name.ends_with("del"))
        .collect()
}

fn has_command(log: &str) -> bool {
    log.contains("##[") || log.split(['\n', '\r']).any(|line| line.trim_start().starts_with("::"))
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::with_cases(150) })]

    #[test]
    fn in_every_format(pieces in prop::collection::vec(prop::sample::select(PIECES), 1..7)) {
        let (diff, harmless) = (planted(&pieces.concat()), planted("`a`"));

        let markdown = Markdown::default().render(&diff);
        let (found, prose) = structure(&markdown);
        prop_assert_eq!(found, structure(&Markdown::default().render(&harmless)).0, "{}", markdown);
        prop_assert!(["@", "&#64;", "#12", "://"].iter().all(|link| !prose.contains(link)), "{}", prose);

        let [page, harmless_page] = [&diff, &harmless].map(|diff| defuse_html(&html(diff, &Links::default())));
        prop_assert!(elements(&page).is_subset(&elements(&harmless_page)) && !has_command(&page), "{}", page);
        for element in ["<script", "</details"] {
            prop_assert_eq!(page.matches(element).count(), 1);
        }

        let xml = junit::of_diff(&diff);
        let document = roxmltree::Document::parse(&xml).unwrap();
        prop_assert!(document.descendants().all(|node| !node.has_tag_name("script") && !node.is_comment()));

        let plain = text(&diff, Colour::Never);
        prop_assert!(!plain.contains(['\x1b', '\r', '\0', '\u{202e}']), "{}", plain);
        prop_assert!([plain, markdown, xml].iter().all(|log| !has_command(&defuse(log))));

        let json = defuse_json(&foresail_report::json(&diff));
        prop_assert!(!has_command(&json));
        prop_assert_eq!(Diff::from_json(&json).unwrap(), diff);
    }
}

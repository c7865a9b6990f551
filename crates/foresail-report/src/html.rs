//! The diff as one HTML file that needs nothing else.

use std::collections::BTreeSet;

use foresail_diff::Diff;
use minijinja::value::Serde;
use minijinja::{Value, context};

use crate::view::{Block, Line, Report, Sign, common_ends};
use crate::{Links, escape, templates};

/// The whole report, with search, filters and side-by-side diffs.
pub fn html(diff: &Diff, links: &Links) -> String {
    let mut report = Report::new(diff, links);
    let blocks = |entry: &mut crate::view::Entry| -> Value {
        let block = |block: Block| context!(rows => Value::from_safe_string(rows(&block.lines)), title => block.title, change => block.change.as_str());
        std::mem::take(&mut entry.content.blocks).into_iter().map(block).collect::<Vec<_>>().into()
    };
    let blocks: Vec<Value> = report.entries.iter_mut().map(blocks).collect();
    let effects: BTreeSet<&str> =
        report.entries.iter().flat_map(|entry| &entry.effects).map(|effect| effect.code).collect();

    let mut environment = templates::environment(|text| escape::html(&escape::printable(text)));
    environment.add_filter("prose", templates::safe(escape::html_prose));
    environment.add_filter("json", |list: Value| serde_json::to_string(&list).unwrap_or_default());
    let page = context! {
        report => Serde(&report),
        blocks => blocks,
        effects => Serde(effects),
        style => Value::from_safe_string(include_str!("../templates/report.css").to_owned()),
        script => Value::from_safe_string(include_str!("../templates/report.js").to_owned()),
    };
    environment.render_str(include_str!("../templates/report.html.j2"), page).expect("the built-in template is tested")
}

/// Table rows with the base on the left and the head on the right.
fn rows(mut lines: &[Line]) -> String {
    let mut html = String::new();
    while let Some(first) = lines.first() {
        if first.sign == Sign::Same {
            let text = escape::html(&first.text);
            html += &format!("<tr><td>{text}</td><td>{text}</td></tr>");
            lines = &lines[1..];
            continue;
        }
        let [removed, added] = [Sign::Removed, Sign::Added].map(|sign| {
            let (run, rest) = lines.split_at(lines.iter().take_while(|line| line.sign == sign).count());
            lines = rest;
            run
        });
        for at in 0..removed.len().max(added.len()) {
            let [old, new] = [removed, added].map(|run| run.get(at).map(|line| line.text.as_str()));
            let ends = old.zip(new).map(|(old, new)| common_ends(old, new));
            html += &format!("<tr>{}{}</tr>", cell(old, "del", ends), cell(new, "ins", ends));
        }
    }
    html
}

/// One side of a changed line. `ends` are the bytes that it shares with the other side, at its start and its end.
fn cell(text: Option<&str>, element: &str, ends: Option<(usize, usize)>) -> String {
    let Some(text) = text else { return "<td class=\"gap\"></td>".to_owned() };
    let content = match ends {
        Some((start, end)) => {
            // Whole words, or `1.8.2` against `1.9.2` would mark a lone digit.
            let is_word = |c: char| c.is_alphanumeric() || c == '.';
            let start = text[..start].trim_end_matches(is_word).len();
            let end = text.len() - text[text.len() - end..].trim_start_matches(is_word).len();
            let [before, middle, after] = [&text[..start], &text[start..end], &text[end..]].map(escape::html);
            format!("{before}<{element}>{middle}</{element}>{after}")
        }
        None => escape::html(text),
    };
    format!("<td class=\"{element}\">{content}</td>")
}

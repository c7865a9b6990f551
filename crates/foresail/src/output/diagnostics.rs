//! Diagnostics for a person: the user's own line, how the walk got there, and what to do.

use std::collections::{BTreeMap, BTreeSet};

use annotate_snippets::{AnnotationKind, Element, Group, Level, Renderer, Snippet};
use foresail_engine::{Diagnostic, Redacted, Severity};
use foresail_tree::Tree;
use foresail_workspace::text::one_line;
use foresail_yaml::Origin;
use serde::Serialize;

use super::tell;

/// How many other places or chains are named under a diagnostic that came up many times.
const MAX_OTHERS: usize = 10;

/// How many diagnostics of one code are shown whole. The rest get a line each.
const MAX_WHOLE: usize = 10;

/// Prints each problem once, the worst last, where a terminal shows it.
pub(crate) fn print(diagnostics: &[Diagnostic], tree: &dyn Tree) {
    let mut sorted: Vec<&Diagnostic> = diagnostics.iter().collect();
    sorted.sort();
    sorted.dedup();
    let mut groups = Vec::<Vec<&Diagnostic>>::new();
    let mut known = BTreeMap::new();
    for diagnostic in sorted {
        let place = diagnostic.origin.as_ref().filter(|_| diagnostic.severity == Severity::Error);
        let index =
            *known.entry((diagnostic.severity, diagnostic.code, &diagnostic.message, place)).or_insert(groups.len());
        match groups.get_mut(index) {
            Some(group) => group.push(diagnostic),
            None => groups.push(vec![diagnostic]),
        }
    }
    groups.sort_by_key(|group| (std::cmp::Reverse(group[0].severity), group[0].code));
    for alike in groups.chunk_by(|a, b| (a[0].severity, a[0].code) == (b[0].severity, b[0].code)) {
        let (whole, brief) = alike.split_at(alike.len().min(MAX_WHOLE));
        let level = match alike[0][0].severity {
            Severity::Error => super::Level::Error,
            Severity::Warning => super::Level::Warning,
            Severity::Info => super::Level::Info,
        };
        let note = |text: String| tell(level, &text, &text);
        whole.iter().for_each(|group| note(render(group[0], &group[1..], tree) + "\n"));
        if !brief.is_empty() {
            note(brief.iter().map(|group| briefly(group[0]) + "\n").collect::<String>());
        }
    }
    if let Some(worst) = groups.last().map(|group| group[0]).filter(|_| super::STRUCTURED_LOG.get().is_none()) {
        super::note(format!("`foresail explain {}` says more.", worst.code));
    }
}

fn briefly(diagnostic: &Diagnostic) -> String {
    let place = match &diagnostic.origin {
        Some(origin) => format!("{}:{}", origin.file.name(), origin.line),
        None => diagnostic.chain.join(" → "),
    };
    one_line(&format!("{}[{}]: {place}: {}", diagnostic.severity.as_str(), diagnostic.code, diagnostic.message))
}

fn render(diagnostic: &Diagnostic, others: &[&Diagnostic], tree: &dyn Tree) -> String {
    let level = match diagnostic.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Info => Level::INFO,
    };
    let mut group = Group::with_title(level.primary_title(&diagnostic.message).id(diagnostic.code.as_str()));
    if let Some(origin) = &diagnostic.origin {
        group = group.element(place(origin, diagnostic.quoted_line(tree)));
    }
    let chains: BTreeSet<String> = std::iter::once(diagnostic)
        .chain(others.iter().copied())
        .filter(|same| same.origin == diagnostic.origin && !same.chain.is_empty())
        .map(|same| same.chain.join(" → "))
        .collect();
    let places: BTreeSet<&Origin> = others
        .iter()
        .filter(|other| other.origin != diagnostic.origin)
        .filter_map(|other| other.origin.as_ref())
        .collect();
    let places = places.into_iter().map(|origin| format!("{}:{}", origin.file.name(), origin.line)).collect();
    for (name, text) in
        [("in", listed(chains.into_iter().collect())), ("also at", listed(places)), ("hint", diagnostic.hint())]
    {
        if let Some(text) = text {
            group = group.element(
                Level::NOTE.with_name(name).message(text.lines().map(one_line).collect::<Vec<_>>().join("\n")),
            );
        }
    }
    Renderer::styled().render(&[group])
}

fn listed(mut items: Vec<String>) -> Option<String> {
    if items.len() > MAX_OTHERS {
        let rest = items.split_off(MAX_OTHERS);
        items.push(format!("and {} more", rest.len()));
    }
    (!items.is_empty()).then(|| items.join("\n"))
}

fn place(origin: &Origin, line: Option<Redacted<String>>) -> Element<'static> {
    let line = line.map(Redacted::into_inner);
    let name = one_line(origin.file.name());
    let start = line
        .as_ref()
        .and_then(|line| line.char_indices().nth(origin.column.saturating_sub(1) as usize))
        .map(|(at, _)| at);
    match line.zip(start) {
        Some((line, start)) => {
            let end = line[start..].find(" #").map_or(line.len(), |length| start + length);
            Snippet::source(line)
                .line_start(origin.line as usize)
                .path(name)
                .annotation(AnnotationKind::Primary.span(start..end))
                .into()
        }
        None => {
            annotate_snippets::Origin::path(name).line(origin.line as usize).char_column(origin.column as usize).into()
        }
    }
}

/// A diagnostic in the contract's JSON.
#[derive(PartialEq, Serialize)]
pub(crate) struct Record<'a> {
    code: &'static str,
    file: Option<&'a str>,
    line: Option<u32>,
    message: String,
    severity: &'static str,
}

/// The sorted list of `diagnostics`, each once.
pub(crate) fn records(diagnostics: &[Diagnostic]) -> Vec<Record<'_>> {
    let sorted = BTreeSet::from_iter(diagnostics).into_iter().map(|diagnostic| Record {
        code: diagnostic.code.as_str(),
        file: diagnostic.origin.as_ref().map(|origin| origin.file.name()),
        line: diagnostic.origin.as_ref().map(|origin| origin.line),
        message: diagnostic.full_message(),
        severity: diagnostic.severity.as_str(),
    });
    let mut records: Vec<Record<'_>> = sorted.collect();
    records.dedup();
    records
}

/// An error that ends the run.
pub(crate) fn print_fatal(message: &str) {
    let rendered = Renderer::styled().render(&[Group::with_title(Level::ERROR.primary_title(message))]);
    tell(super::Level::Error, message, &rendered);
}

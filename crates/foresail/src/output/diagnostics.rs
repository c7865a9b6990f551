//! Diagnostics for a person: the user's own line, how the walk got there, and what to do.

use std::collections::{BTreeMap, BTreeSet};

use annotate_snippets::{AnnotationKind, Element, Group, Level, Renderer, Snippet};
use foresail_engine::{Code, Diagnostic, Severity};
use foresail_tree::{Tree, TreePath};
use foresail_yaml::{Map, Node, Origin};

use super::{note, one_line};

/// How many other places or chains are named under a diagnostic that came up many times.
const MAX_OTHERS: usize = 10;

/// How many diagnostics of one code are shown whole. The rest get a line each.
const MAX_WHOLE: usize = 10;

/// The longest line that is quoted.
const MAX_LINE: usize = 400;

/// Prints each problem once, the worst last, where a terminal shows it.
pub(crate) fn print(diagnostics: &[Diagnostic], tree: &dyn Tree) {
    let mut sorted: Vec<&Diagnostic> = diagnostics.iter().collect();
    sorted.sort();
    sorted.dedup();
    let (mut groups, mut known) = (Vec::<Vec<&Diagnostic>>::new(), BTreeMap::new());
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
        whole.iter().for_each(|group| note(render(group[0], &group[1..], tree) + "\n"));
        if !brief.is_empty() {
            note(brief.iter().map(|group| briefly(group[0]) + "\n").collect::<String>());
        }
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
        // A patch for a Secret holds its data.
        let is_about_secret = diagnostic.code == Code::KustomizeFailed && diagnostic.message.contains("Secret");
        let line = if diagnostic.sensitive || is_about_secret { None } else { quotable_line(origin, tree) };
        group = group.element(place(origin, line));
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
        [("in", listed(chains.into_iter().collect())), ("also at", listed(places)), ("hint", diagnostic.hint.clone())]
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

fn place(origin: &Origin, line: Option<String>) -> Element<'static> {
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

/// The line at `origin`, unless it may hold a secret: its document is a Secret or makes one, or its file could feed one.
fn quotable_line(origin: &Origin, tree: &dyn Tree) -> Option<String> {
    let name = origin.file.name();
    let is_source = [".yaml", ".yml", ".tpl", "NOTES.txt", "Kustomization"].iter().any(|ending| name.ends_with(ending));
    let bytes = tree.read(&TreePath::new(name).ok().filter(|_| is_source)?).ok()?;
    let text = foresail_yaml::decode(&bytes, None).ok()?;
    let (lines, at) = (text.lines().collect::<Vec<_>>(), origin.line.checked_sub(1)? as usize);
    let is_inside = |line: &&&str| !line.starts_with("---");
    let document: Vec<&str> = lines
        .get(..at)?
        .iter()
        .rev()
        .take_while(is_inside)
        .chain(lines[at..].iter().take_while(is_inside))
        .copied()
        .collect();
    lines
        .get(at)
        .filter(|line| line.len() <= MAX_LINE && !may_hold_secret(&document))
        .map(|line| line.trim_end().to_owned())
}

/// Goes by the text, since the document may be the one that doesn't parse.
fn may_hold_secret(document: &[&str]) -> bool {
    let makes_secret = |line: &&str| {
        let bare: String = line.chars().filter(|c| !matches!(c, '"' | '\'' | ' ')).collect();
        let is_reference = line.starts_with([' ', '-']) && !line.contains("kind\":");
        (bare.contains("kind:Secret") && !is_reference)
            || bare.contains("secretGenerator:")
            || bare.contains("stringData")
    };
    let embeds = |line: &&str| line.contains("patch") || line.contains("ResourceSet");
    let names_data = |line: &&str| line.split(|c: char| !c.is_alphanumeric()).any(|word| word == "data");
    document.iter().any(makes_secret) || (document.iter().any(embeds) && document.iter().any(names_data))
}

/// A diagnostic in the contract's JSON.
pub(crate) fn to_json(diagnostic: &Diagnostic) -> Node {
    let origin = diagnostic.origin.as_ref();
    let fields = [
        ("severity", Node::from(diagnostic.severity.as_str())),
        ("code", diagnostic.code.as_str().into()),
        ("message", diagnostic.full_message().into()),
        ("file", origin.map(|origin| origin.file.name().into()).unwrap_or_default()),
        ("line", origin.map(|origin| i64::from(origin.line).into()).unwrap_or_default()),
    ];
    Map::from_iter(fields).into()
}

/// The sorted list of `diagnostics`, each once.
pub(crate) fn all_to_json(diagnostics: &[Diagnostic]) -> Node {
    let mut sorted: Vec<&Diagnostic> = diagnostics.iter().collect();
    sorted.sort();
    let mut nodes: Vec<Node> = sorted.into_iter().map(to_json).collect();
    nodes.dedup();
    nodes.into()
}

/// An error that ends the run.
pub(crate) fn print_fatal(error: &anyhow::Error) {
    note(Renderer::styled().render(&[Group::with_title(Level::ERROR.primary_title(format!("{error:#}")))]));
}

/// An error of `template` or `kustomize`, with its place.
pub(crate) fn located(error: impl std::fmt::Display, origin: Option<&Origin>) -> anyhow::Error {
    match origin {
        Some(origin) => anyhow::anyhow!("{}:{}:{}: {error}", origin.file.name(), origin.line, origin.column),
        None => anyhow::anyhow!("{error}"),
    }
}

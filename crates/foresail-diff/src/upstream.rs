//! What a reviewer would look up about a new version of a chart: its own notes, and its new defaults.

use foresail_compat::Version;
use foresail_helm::Chart;
use foresail_yaml::{Node, Path};
use pulldown_cmark::{Event, HeadingLevel, Parser, Tag};

use crate::fields::{self, Delta};
use crate::model::{ChartNote, Field};
use crate::subject::Subject;

/// The most bytes of one note.
const MAX_NOTE: usize = 3000;
/// How many defaults are listed.
const MAX_DEFAULTS: usize = 40;
const CHANGES_ANNOTATION: &str = "artifacthub.io/changes";
/// A file or a heading with one of these in its name tells how versions differ.
const WORDS_OF_CHANGE: [&str; 5] = ["upgrad", "change", "breaking", "migrat", "release"];

/// Both charts, if they are versions of one.
fn bumped<'a>(subject: &Subject<'a>) -> Option<(&'a Chart, &'a Chart, Version, Version)> {
    let (base, head) = subject.both_releases().filter(|(base, head)| base.chart.name == head.chart.name)?;
    let (old, new) = base.loaded_chart.as_ref().zip(head.loaded_chart.as_ref())?;
    let [from, to] = [old, new].map(|chart| Version::parse(&chart.metadata().version).ok());
    let is_shown = !base.chart.version.is_masked() && !head.chart.version.is_masked();
    from.zip(to).filter(|(from, to)| from < to && is_shown).map(|(from, to)| (old, new, from, to))
}

pub(crate) fn notes(subject: &Subject<'_>) -> Vec<ChartNote> {
    let Some((old, new, from, to)) = bumped(subject) else { return Vec::new() };
    let mut notes = Vec::new();
    for file in new.files().iter().filter(|file| !file.name.contains('/')) {
        let name = file.name.to_lowercase();
        let is_all_changes = speaks_of_change(&name);
        if name.ends_with(".md") && (is_all_changes || name.starts_with("readme")) {
            let text = sections(&String::from_utf8_lossy(&file.content), is_all_changes, |version| {
                from < *version && *version <= to
            });
            notes.push((file.name.clone(), text));
        }
    }
    let changes = announced(new).filter(|changes| Some(changes) != announced(old).as_ref());
    notes.extend(changes.map(|changes| (CHANGES_ANNOTATION.to_owned(), changes)));
    let note = |(source, text): (String, String)| {
        let text = subject.cluster.gate.text(text.trim()).into_inner();
        let end = text.floor_char_boundary(MAX_NOTE);
        ChartNote { source, text: if end < text.len() { format!("{}…", &text[..end]) } else { text } }
    };
    notes.into_iter().filter(|(_, text)| !text.trim().is_empty()).map(note).collect()
}

fn speaks_of_change(lower_case: &str) -> bool {
    WORDS_OF_CHANGE.iter().any(|word| lower_case.contains(word))
}

/// Artifact Hub's list of what is new in this very version: texts, or entries with a kind and a description.
fn announced(chart: &Chart) -> Option<String> {
    let (_, written) = chart.metadata().annotations.iter().flatten().find(|(key, _)| key == CHANGES_ANNOTATION)?;
    let list = foresail_yaml::helm::parse(written, None).ok()?;
    let line = |entry: &Node| {
        let kind = entry["kind"].as_str().map(|kind| format!("{kind}: ")).unwrap_or_default();
        Some(format!("- {kind}{}\n", entry.as_str().or(entry["description"].as_str())?.trim()))
    };
    Some(list.items().iter().filter_map(line).collect())
}

/// The sections of a document whose headings end in a `wanted` version, and are about changes.
fn sections(text: &str, is_all_changes: bool, wanted: impl Fn(&Version) -> bool) -> String {
    let mut found = String::new();
    let mut above: Vec<(HeadingLevel, bool)> = Vec::new();
    let mut open: Option<(HeadingLevel, usize)> = None;
    for (event, range) in Parser::new(text).into_offset_iter() {
        let Event::Start(Tag::Heading { level, .. }) = event else { continue };
        if let Some((_, start)) = open.take_if(|(own, _)| level <= *own) {
            found += &text[start..range.start];
        }
        let heading = text[range.clone()].to_lowercase();
        above.retain(|(other, _)| *other < level);
        above.push((level, speaks_of_change(&heading)));
        let is_of_changes = is_all_changes || above.iter().any(|(_, speaks)| *speaks);
        if open.is_none() && is_of_changes && last_version(&heading).is_some_and(|version| wanted(&version)) {
            open = Some((level, range.start));
        }
    }
    found + open.map_or("", |(_, start)| &text[start..])
}

/// Of "From 87.x to 88.x" that is 88.0.0. What stands in brackets is a date, a link or the application's version.
fn last_version(heading: &str) -> Option<Version> {
    let words = heading.split('(').next()?.split(|c: char| !c.is_ascii_alphanumeric() && c != '.');
    let numbers =
        words.map(|word| word.trim_start_matches('v').trim_end_matches('.')).filter(|word| word.contains('.'));
    numbers.filter_map(|word| Version::parse(&word.replace('x', "0")).ok()).next_back()
}

/// Only those that both versions have, and that the release leaves as they are.
pub(crate) fn defaults(subject: &Subject<'_>) -> Vec<Field> {
    let (Some((old, new, ..)), Some((_, head))) = (bumped(subject), subject.both_releases()) else { return Vec::new() };
    let [old, new] = [old, new].map(|chart| {
        let mut values = chart.default_values().clone();
        subject.cluster.gate.settle_masks(&mut values);
        values
    });
    let is_set = |path: &Path| {
        let prefixes =
            (1..=path.segments().len()).map(|length| path.segments()[..length].iter().cloned().collect::<Path>());
        prefixes.filter_map(|prefix| head.values.at(&prefix)).any(|value| value.as_map().is_none())
    };
    let deltas = fields::of_values(Some(&old), Some(&new));
    let is_news = |delta: &&Delta| delta.old.is_some() && delta.new.is_some() && !is_set(&delta.path);
    fields::listed(deltas.iter().filter(is_news).take(MAX_DEFAULTS), |_| None)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_sections_between_the_two_versions_are_taken() {
        let text = "# App\n## Install 2.0.0\nno\n## Upgrading\n### From 2.x to 3.x\nlater\n### From 1.x to 2.x\nyes\n\
                    ```\n# To 9.0.0\n```\n#### Steps\nalso\n### To v1.0.0 (app 2.0.0)\nearlier\n";
        let [from, to] = ["1.4.0", "2.1.0"].map(|version| Version::parse(version).unwrap());
        let taken = sections(text, false, |version| from < *version && *version <= to);
        assert_eq!(taken, "### From 1.x to 2.x\nyes\n```\n# To 9.0.0\n```\n#### Steps\nalso\n");
    }
}

//! `index.yaml`, which may run to tens of megabytes. One pass finds where each chart's entries are, and only those of
//! a chart that is asked for are parsed.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use foresail_yaml::Node;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::{Result, failed};

pub(super) struct Index {
    bytes: Arc<Vec<u8>>,
    layout: Layout,
    whole: OnceLock<Result<Node>>,
}

type Places = HashMap<String, Range<usize>>;

enum Layout {
    /// Each chart's key with its list.
    Yaml(Places),
    /// Each chart's list.
    Json(Places),
    /// Unlike what any generator writes, so it has to be parsed whole.
    Other,
}

/// One version of a chart.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Entry {
    pub(super) version: String,
    pub(super) url: String,
    pub(super) digest: Option<String>,
    created: Option<jiff::Timestamp>,
}

impl Index {
    pub(super) fn read(bytes: Arc<Vec<u8>>) -> Result<Self> {
        let layout = json_places(&bytes).map(Layout::Json).or_else(|| yaml_places(&bytes).map(Layout::Yaml));
        let index = Self { layout: layout.unwrap_or(Layout::Other), bytes, whole: OnceLock::new() };
        if matches!(index.layout, Layout::Other) {
            index.whole()?;
        }
        Ok(index)
    }

    /// A chart's versions, oldest first. Entries with no version or no address are passed over, as by Helm.
    pub(super) fn entries(&self, chart: &str) -> Result<Vec<Entry>> {
        let list = match &self.layout {
            Layout::Json(places) => {
                let text = self
                    .text(places.get(chart).ok_or_else(|| absent(chart, places.keys().map(String::as_str)))?.clone());
                foresail_yaml::json::parse(&text, None).map_err(failed)?
            }
            Layout::Yaml(places) => {
                let text = self
                    .text(places.get(chart).ok_or_else(|| absent(chart, places.keys().map(String::as_str)))?.clone());
                // The piece may have an alias of something in another.
                let piece = foresail_yaml::helm::parse(&text, None).ok();
                piece.and_then(|piece| piece.get(chart).cloned()).map_or_else(|| self.in_whole(chart), Ok)?
            }
            Layout::Other => self.in_whole(chart)?,
        };
        let mut entries: Vec<_> = list.items().iter().rev().filter_map(entry).collect();
        entries.sort_by_key(|entry| entry.created);
        Ok(entries)
    }

    /// An index is cut into pieces as bytes, and a stray one in another chart's description must not fail this chart.
    fn text(&self, place: Range<usize>) -> std::borrow::Cow<'_, str> {
        String::from_utf8_lossy(&self.bytes[place])
    }

    /// The map of charts.
    fn whole(&self) -> Result<&Node> {
        let parse = || {
            let document = foresail_yaml::helm::parse(&self.text(0..self.bytes.len()), None).map_err(failed)?;
            document.get("entries").cloned().ok_or_else(|| failed("it has no `entries`"))
        };
        self.whole.get_or_init(parse).as_ref().map_err(Clone::clone)
    }

    fn in_whole(&self, chart: &str) -> Result<Node> {
        let charts = self.whole()?;
        charts.get(chart).cloned().ok_or_else(|| absent(chart, charts.entries().map(|(name, _)| name.as_str())))
    }
}

fn entry(node: &Node) -> Option<Entry> {
    let text = |node: &Node| Some(node.scalar_text().filter(|text| !node.is_null() && !text.is_empty())?.into_owned());
    Some(Entry {
        version: text(node.get("version")?)?,
        url: text(node.get("urls")?.items().first()?)?,
        digest: node.get("digest").and_then(text),
        created: node.get("created").and_then(text).and_then(|time| time.parse().ok()),
    })
}

fn absent<'a>(chart: &str, names: impl Iterator<Item = &'a str>) -> foresail_flux::fetch::FetchError {
    match foresail_compat::nearest(chart, names) {
        Some(name) => failed(format!("the index has no such chart; is `{name}` meant?")),
        None => failed("the index has no such chart"),
    }
}

fn json_places(bytes: &[u8]) -> Option<Places> {
    #[derive(Deserialize)]
    struct Outline<'a> {
        #[serde(borrow)]
        entries: HashMap<String, &'a RawValue>,
    }
    let outline: Outline<'_> = serde_json::from_slice(bytes).ok()?;
    let places = outline.entries.into_iter().map(|(name, list)| {
        let start = list.get().as_ptr().addr() - bytes.as_ptr().addr();
        (name, start..start + list.get().len())
    });
    Some(places.collect())
}

/// In block style, a chart's entries run from its key to the next line that is indented as little and is no list item.
fn yaml_places(bytes: &[u8]) -> Option<Places> {
    let mut starts = std::iter::once(0).chain(memchr::memchr_iter(b'\n', bytes).map(|end| end + 1));
    let line = |start: usize| bytes[start..].split(|&byte| byte == b'\n').next().unwrap_or_default().trim_ascii_end();
    if memchr::memchr_iter(b'\r', bytes).any(|at| bytes.get(at + 1) != Some(&b'\n')) {
        return None;
    }
    let heading = starts.find(|&start| bytes[start..].starts_with(b"entries:") && line(start) == b"entries:")?;
    let mut keys = Vec::new();
    let mut key_indent = None;
    let mut end = bytes.len();
    for start in starts {
        let indent = bytes[start..].iter().take_while(|&&byte| byte == b' ').count();
        if key_indent.is_some_and(|key_indent| indent > key_indent) {
            continue;
        }
        match &bytes[start + indent..] {
            [] | [b'\n' | b'\r' | b'#', ..] => {}
            _ if indent == 0 => {
                // Anything but the next field, or the document's end, goes on with a quoted text.
                let name = line(start).split(|&byte| byte == b':').next()?;
                let is_field = line(start).contains(&b':') && name.iter().all(u8::is_ascii_alphabetic);
                end = (is_field || matches!(name, b"---" | b"...")).then_some(start)?;
                break;
            }
            [b'-', b' ' | b'\n' | b'\r', ..] if key_indent == Some(indent) => {}
            _ if *key_indent.get_or_insert(indent) == indent => keys.push((key(line(start + indent))?, start)),
            _ => return None,
        }
    }
    // What is around the charts is short. Parsed without them, it shows whether the heading is the one that counts.
    let outline = [&bytes[..heading], b"entries: here\n", &bytes[end..]].concat();
    let outline = foresail_yaml::helm::parse(str::from_utf8(&outline).ok()?, None).ok()?;
    if outline["entries"].as_str() != Some("here") {
        return None;
    }
    let ends: Vec<_> = keys.iter().skip(1).map(|&(_, start)| start).chain([end]).collect();
    Some(keys.into_iter().zip(ends).map(|((name, start), end)| (name.to_owned(), start..end)).collect())
}

/// The key that starts `line`, if it is a chart's name with nothing odd about it.
fn key(line: &[u8]) -> Option<&str> {
    let (name, rest) = str::from_utf8(line).ok()?.split_once(':')?;
    let name = name.trim_end();
    let name = ['"', '\''].into_iter().find_map(|quote| name.strip_prefix(quote)?.strip_suffix(quote)).unwrap_or(name);
    let is_plain = name.chars().all(|character| character.is_alphanumeric() || "-_./+ ".contains(character));
    (is_plain && (rest.is_empty() || rest.starts_with(' '))).then_some(name)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn versions(text: &str, chart: &str) -> Result<Vec<String>> {
        let entries = Index::read(Arc::new(text.into()))?.entries(chart)?;
        Ok(entries.into_iter().map(|entry| format!("{} {}", entry.version, entry.url)).collect())
    }

    #[test]
    fn the_values_of_one_chart_may_reach_their_limit() {
        // The list and its entry count for 6.
        let with = |values: usize| {
            let entry = format!(r#"{{"version": "1", "urls": ["a"], "more": [{}0]}}"#, "0,".repeat(values - 7));
            versions(&format!(r#"{{"entries": {{"a": [{entry}]}}}}"#), "a")
        };
        assert_eq!(with(foresail_yaml::MAX_VALUES), Ok(vec!["1 a".to_owned()]));
        assert!(with(foresail_yaml::MAX_VALUES + 1).unwrap_err().to_string().contains("limit"));
    }

    #[test]
    fn every_style_reads_alike() {
        let helm = "apiVersion: v1\nentries:\n  a:\n  - description: |\n      web:\n\n      - x\n    urls: [a]\n    version: 9.0.0\n\
                    # a comment\n  \"web\":\n  - urls:\n    - u\n    version: 1.10\n  - version: 0.1.0\n  z: []\ngenerated: now\n";
        for text in [
            helm,
            &helm.replace('\n', "\r\n"),
            &format!("\u{feff}{}", &helm["apiVersion: v1\n".len()..]),
            "---\nentries:\n    web:\n        -\n            version: '1.10'\n            urls: [u]",
            "entries:\n  a: [&shared {version: '1.10', urls: [u]}]\n  web:\n  - *shared\n",
            "entries:\n  a:\n  - description: 'one\ntwo'\n  web: [{version: '1.10', urls: [u]}]\n",
            "entries: {web: [{version: '1.10', urls: [u]}]}",
            r#"{"entries": {"a": [{"icon": "\/"}], "web": [null, {"version": "1.10", "urls": ["u"]}]}}"#,
        ] {
            assert_eq!(versions(text, "web").unwrap(), ["1.10 u"], "{text}");
            assert!(versions(text, "wbe").unwrap_err().to_string().ends_with("is `web` meant?"), "{text}");
        }
    }

    #[test]
    fn other_charts_are_not_parsed() {
        let text = "entries:\n  broken:\n  - [}\n  web:\n  - {version: 1.0.0, urls: [u]}\n";
        assert_eq!(versions(text, "web").unwrap(), ["1.0.0 u"]);
        assert!(versions(text, "broken").is_err());
    }

    #[test]
    fn no_cut_or_changed_byte_causes_a_panic() {
        let text = b"entries:\n  a:\n  - urls: [u]\n    version: 1.0.0\n  'b': []\nc: 1\n";
        for at in 0..text.len() {
            for byte in *b" \n\r\t:-#'\xff" {
                let changed = [&text[..at], &[byte], &text[at + 1..]].concat();
                for bytes in [&changed[..=at], &changed] {
                    let entries = Index::read(Arc::new(bytes.to_vec())).and_then(|index| index.entries("a"));
                    assert!(entries.unwrap_or_default().len() <= 1);
                }
            }
        }
    }

    const SOUND: &str = "apiVersion: v1\nentries:\n  a:\n  - notes: |\n      web:\n    urls: [a]\n    version: 1.0.0\n\
                         # note\n  web:\n  - urls:\n    - 'u'\n    version: \"2.0.0\"\n  - {urls: [v], version: 3.0.0}\n  \
                         z:\n  - urls: [z]\n    version: 4.0.0\ngenerated: now\n";

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn the_scan_finds_what_a_whole_parse_does(
            damage in prop::collection::vec((0..SOUND.len(), 0..3usize, r"\n|\n  |\n---\n|entries:\n|  web:\n|[ a:#'\x22|>&*\[\]{}\t\r-]|"), 1..3),
        ) {
            let mut text = SOUND.to_owned();
            for (at, length, new) in damage {
                text.replace_range(at.min(text.len())..(at + length).min(text.len()), &new);
            }
            let whole = Index { bytes: Arc::new(text.clone().into()), layout: Layout::Other, whole: OnceLock::new() };
            // The scan doesn't see damage in other charts, and so may read an index that isn't YAML.
            for chart in ["a", "web", "z"].into_iter().filter(|_| whole.whole().is_ok()) {
                let scanned = Index::read(whole.bytes.clone()).and_then(|index| index.entries(chart));
                prop_assert_eq!(scanned.ok(), whole.entries(chart).ok(), "{} in\n{}", chart, text);
            }
        }
    }
}

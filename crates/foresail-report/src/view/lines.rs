//! Fields as the lines of a diff.

use foresail_diff::{ChangeKind, Field};
use foresail_yaml::{Map, Node, Path, Segment, helm};
use serde::Serialize;
use serde_json::Value;
use similar::{Algorithm, DiffTag};

use crate::escape::printable;

/// A path up to this long stays on its value's line.
const SHORT_PATH: usize = 44;
/// A longer line shows only the part that differs.
const LONG_LINE: usize = 200;
/// The unchanged lines, and the unchanged characters of a long line, that are kept on each side of a change.
const CONTEXT_LINES: usize = 2;
const CONTEXT_CHARACTERS: usize = 30;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Sign {
    Same,
    Removed,
    Added,
}

impl Sign {
    pub(crate) fn as_char(self) -> char {
        match self {
            Self::Same => ' ',
            Self::Removed => '-',
            Self::Added => '+',
        }
    }
}

/// One line, with nothing unprintable in it.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize)]
pub(crate) struct Line {
    pub(crate) sign: Sign,
    pub(crate) text: String,
    /// What it stands for, if it is cut: its whole text, or the lines that are left out.
    #[serde(skip)]
    pub(crate) folded: Vec<String>,
}

pub(super) fn of_fields<'a>(fields: impl IntoIterator<Item = &'a Field>) -> Vec<Line> {
    let mut writer = Writer::default();
    let mut heading = String::new();
    for field in fields {
        let (parent, key) = split(&field.path);
        writer.indent = "";
        if parent != heading && !parent.is_empty() {
            writer.push(Sign::Same, &format!("{parent}:"));
        }
        writer.indent = if parent.is_empty() { "" } else { "  " };
        writer.field(&key, field);
        heading = parent;
    }
    writer.lines
}

/// A long path as a heading and what stands under it.
fn split(path: &str) -> (String, String) {
    let parsed = path.parse::<Path>().ok().filter(|_| path.len() > SHORT_PATH).unwrap_or_default();
    let segments = parsed.segments();
    let join = |segments: &[Segment]| segments.iter().cloned().collect::<Path>().to_string();
    match segments.iter().rposition(|segment| matches!(segment, Segment::Key(_))).map(|at| segments.split_at(at)) {
        Some((parent, [Segment::Key(key)])) if !parent.is_empty() => (join(parent), key.to_string()),
        Some((parent, rest)) => (join(parent), join(rest)),
        None => (String::new(), path.to_owned()),
    }
}

#[derive(Default)]
struct Writer {
    lines: Vec<Line>,
    indent: &'static str,
}

impl Writer {
    fn push(&mut self, sign: Sign, text: &str) {
        self.lines.push(Line { sign, text: format!("{}{}", self.indent, printable(text)), folded: Vec::new() });
    }

    /// `shown` in the place of some lines of a long text.
    fn push_for(&mut self, sign: Sign, shown: &str, whole: &[&str]) {
        let indented = |line: &&str| format!("{}  {}", self.indent, printable(line));
        let folded = if whole == [shown] { Vec::new() } else { whole.iter().map(indented).collect() };
        self.lines.push(Line { sign, text: indented(&shown), folded });
    }

    fn field(&mut self, key: &str, field: &Field) {
        match (field.change, &field.old, &field.new) {
            (ChangeKind::Added, _, new) => self.value(Sign::Added, key, new),
            (ChangeKind::Removed, old, _) => self.value(Sign::Removed, key, old),
            (_, old, new) if field.reordered => {
                self.push(Sign::Removed, &format!("{key}, in order: {old}"));
                self.push(Sign::Added, &format!("{key}, in order: {new}"));
            }
            (_, old, new) if old == new => {
                self.push(Sign::Removed, &format!("{key}: *** (secret)"));
                self.push(Sign::Added, &format!("{key}: *** (secret, changed)"));
            }
            (_, Value::String(old), Value::String(new))
                if [old, new].iter().any(|text| text.contains('\n') || text.len() > LONG_LINE) =>
            {
                self.push(Sign::Same, &format!("{key}: |"));
                match unfolded_json(old).zip(unfolded_json(new)).filter(|(old, new)| old != new) {
                    Some((old, new)) => self.hunks(&old, &new),
                    None => self.hunks(old, new),
                }
                if field.secret {
                    self.push(Sign::Same, "  (a secret in this text changes too)");
                }
            }
            (_, old, new) => {
                self.value(Sign::Removed, key, old);
                self.value(Sign::Added, key, new);
            }
        }
    }

    fn value(&mut self, sign: Sign, key: &str, value: &Value) {
        // Under a key of our own, since a path is no plain key and would be quoted.
        let yaml = helm::to_yaml_pretty(&Map::from_iter([("k", node(value))]).into());
        for (at, line) in yaml.lines().enumerate() {
            let line = match line.strip_prefix('k').filter(|_| at == 0) {
                Some(rest) => format!("{key}{rest}"),
                None => line.to_owned(),
            };
            self.push(sign, &line);
        }
    }

    fn hunks(&mut self, old: &str, new: &str) {
        let (old, new) = match old.strip_suffix('\n').zip(new.strip_suffix('\n')) {
            Some(both) => both,
            None => (old, new),
        };
        let (old, new): (Vec<&str>, Vec<&str>) = (old.split('\n').collect(), new.split('\n').collect());
        let mut shown_to = 0;
        for hunk in
            similar::group_diff_ops(similar::capture_diff_slices(Algorithm::Patience, &old, &new), CONTEXT_LINES)
        {
            for (tag, from, to) in hunk.iter().map(similar::DiffOp::as_tag_tuple) {
                if from.start > shown_to && tag == DiffTag::Equal {
                    self.push_for(Sign::Same, "…", &old[shown_to..from.start]);
                }
                shown_to = shown_to.max(from.end);
                match (tag, &old[from], &new[to]) {
                    (DiffTag::Equal, same, _) => {
                        same.iter().for_each(|line| self.push_for(Sign::Same, &clipped(line), &[line]))
                    }
                    (_, [old], [new]) if old.len().max(new.len()) > LONG_LINE => {
                        let (start, end) = common_ends(old, new);
                        self.push_for(Sign::Removed, &narrowed(old, start, end), &[old]);
                        self.push_for(Sign::Added, &narrowed(new, start, end), &[new]);
                    }
                    (_, removed, added) => {
                        removed.iter().for_each(|line| self.push(Sign::Removed, &format!("  {line}")));
                        added.iter().for_each(|line| self.push(Sign::Added, &format!("  {line}")));
                    }
                }
            }
        }
        if shown_to < old.len() {
            self.push_for(Sign::Same, "…", &old[shown_to..]);
        }
    }
}

/// JSON that was written on one line, with a line for each value.
fn unfolded_json(text: &str) -> Option<String> {
    let value: Value = serde_json::from_str(text).ok().filter(|_| !text.trim_end().contains('\n'))?;
    serde_json::to_string_pretty(&value).ok().filter(|_| value.is_object() || value.is_array())
}

/// How many bytes two texts share at their start, and then at their end.
fn common_ends(old: &str, new: &str) -> (usize, usize) {
    fn shared(old: impl Iterator<Item = char>, new: impl Iterator<Item = char>) -> usize {
        old.zip(new).take_while(|(a, b)| a == b).map(|(c, _)| c.len_utf8()).sum()
    }
    let start = shared(old.chars(), new.chars());
    (start, shared(old[start..].chars().rev(), new[start..].chars().rev()))
}

/// `line` without most of its first `start` and last `end` bytes.
fn narrowed(line: &str, start: usize, end: usize) -> String {
    let from = line.floor_char_boundary(start.saturating_sub(CONTEXT_CHARACTERS));
    let to = line.ceil_char_boundary(line.len() - end.saturating_sub(CONTEXT_CHARACTERS));
    format!("{}{}{}", if from > 0 { "…" } else { "" }, &line[from..to], if to < line.len() { "…" } else { "" })
}

fn clipped(line: &str) -> String {
    if line.len() > LONG_LINE { narrowed(line, 0, line.len() - LONG_LINE / 2) } else { line.to_owned() }
}

fn node(value: &Value) -> Node {
    match value {
        Value::Null => Node::null(),
        Value::Bool(value) => (*value).into(),
        Value::Number(number) => number.as_i64().map_or_else(|| number.as_f64().unwrap_or_default().into(), Node::from),
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => items.iter().map(node).collect(),
        Value::Object(entries) => {
            entries.iter().map(|(key, value)| (key.as_str(), node(value))).collect::<Map>().into()
        }
    }
}

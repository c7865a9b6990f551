//! The YAML writer, which lays out text as go-yaml does.

mod order;
mod scalar;
mod style;

use std::fmt::Write;

pub(crate) use self::scalar::ESCAPES;
pub(crate) use self::style::fits_block;
use crate::resolve::Version;
use crate::{Map, Node, Text, Value, float};

/// The longest key that is written without `?`, in bytes.
pub(crate) const MAX_SIMPLE_KEY: usize = 128;

/// Version 2 stands for `sigs.k8s.io/yaml`, which passes everything through JSON first.
pub(crate) struct Writer<'a> {
    out: &'a mut String,
    version: Version,
    line_start: usize,
    /// Whether Go's writer would have given up on something.
    refused: bool,
}

/// Appends `node` as a document, and tells whether Go could have written it too.
pub(crate) fn write(node: &Node, version: Version, out: &mut String) -> bool {
    let mut writer = Writer { line_start: out.len(), out, version, refused: false };
    writer.node(node, 0);
    writer.new_line(0);
    !writer.refused
}

fn is_struct(node: &Node) -> bool {
    node.notes().contains(&crate::Note::Ordered)
}

impl Writer<'_> {
    /// Starts a line, unless a block scalar just did.
    #[inline]
    fn new_line(&mut self, indent: usize) {
        const SPACES: &str = "                                                                ";
        if self.out.len() > self.line_start {
            self.line_break('\n');
        }
        for _ in 0..indent / SPACES.len() {
            self.out.push_str(SPACES);
        }
        self.out.push_str(&SPACES[..indent % SPACES.len()]);
    }

    #[inline]
    fn line_break(&mut self, character: char) {
        self.out.push(character);
        self.line_start = self.out.len();
    }

    /// Writes `node` from the cursor on; its further lines start at `indent`.
    fn node(&mut self, node: &Node, indent: usize) {
        match &node.value {
            Value::Null => self.out.push_str("null"),
            Value::Bool(value) => self.out.push_str(if *value { "true" } else { "false" }),
            Value::Int(number) => self.integer(*number),
            Value::Float(number) => self.float(*number),
            Value::String(text) => self.text(text, indent.max(2)),
            Value::List(fields) if is_struct(node) && fields.is_empty() => self.out.push_str("{}"),
            Value::List(fields) if is_struct(node) => self.entries(fields.iter().flat_map(Node::entries), indent),
            Value::List(items) if items.is_empty() => self.out.push_str("[]"),
            Value::Map(map) if map.is_empty() => self.out.push_str("{}"),
            Value::List(items) => self.list(items, indent),
            Value::Map(map) => self.map(map, indent),
        }
    }

    fn integer(&mut self, number: i64) {
        write!(self.out, "{number}").expect("a string takes any text");
    }

    fn float(&mut self, number: f64) {
        // JSON writes a whole float without a point, so it comes back as an integer if it fits one.
        if self.version == Version::V2 && number.fract() == 0.0 {
            if number.abs() < 1e15 {
                return self.integer(number as i64);
            }
            let digits = float::to_json(number);
            if digits.parse::<i64>().is_ok() || digits.parse::<u64>().is_ok() {
                return self.out.push_str(&digits);
            }
        }
        self.refused |= self.version == Version::V2 && !number.is_finite();
        self.out.push_str(&float::to_yaml(number));
    }

    fn list(&mut self, items: &[Node], indent: usize) {
        for (index, item) in items.iter().enumerate() {
            if index > 0 {
                self.new_line(indent);
            }
            self.out.push_str("- ");
            self.node(item, indent + 2);
        }
    }

    fn map(&mut self, map: &Map, indent: usize) {
        let version = self.version;
        if map.keys().is_sorted_by(|a, b| order::precedes(a, b, version)) {
            self.entries(map.iter(), indent);
        } else {
            self.entries(order::sorted(map, version).into_iter(), indent);
        }
    }

    fn entries<'n>(&mut self, entries: impl Iterator<Item = (&'n Text, &'n Node)>, indent: usize) {
        for (index, (key, value)) in entries.enumerate() {
            if index > 0 {
                self.new_line(indent);
            }
            if key.len() > MAX_SIMPLE_KEY || !self.simple_key(key) {
                self.out.push_str("? ");
                self.text(key, indent + 2);
                self.new_line(indent);
                self.out.push_str(": ");
                self.node(value, indent + 2);
                continue;
            }
            self.out.push(':');
            let inner = match &value.value {
                Value::List(items) if !items.is_empty() => {
                    Some(if self.version == Version::V2 && !is_struct(value) { 0 } else { 2 })
                }
                Value::Map(map) if !map.is_empty() => Some(2),
                _ => None,
            };
            match inner {
                Some(step) => self.new_line(indent + step),
                None => self.out.push(' '),
            }
            self.node(value, indent + inner.unwrap_or(2));
        }
    }
}

/// At most how many bytes [`to_yaml`](crate::helm::to_yaml) puts before the further lines of `text`, `depth` levels down. Less than half a
/// KiB is taken for none.
#[inline]
pub fn most_indentation(text: &str, depth: usize) -> usize {
    if text.len() * depth < 512 {
        return 0;
    }
    // A line may be folded at a space. The other bytes end U+0085, U+2028 and U+2029.
    let may_end_a_line = |byte: &u8| u32::from(matches!(byte, b' ' | b'\n' | 0x85 | 0xa8 | 0xa9));
    2 * depth * text.as_bytes().iter().map(may_end_a_line).fold(0, u32::wrapping_add) as usize
}

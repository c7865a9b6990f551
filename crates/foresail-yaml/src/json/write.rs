use std::fmt::Write;

use crate::{Node, Value, float};

/// Compact, with `<`, `>` and `&` escaped: Go's `Marshal`.
pub fn to_string(node: &Node) -> String {
    Writer { out: String::new(), escapes_html: true, indents: false }.finish(node)
}

/// Compact, with `<`, `>` and `&` left as they are.
pub fn to_string_raw(node: &Node) -> String {
    Writer { out: String::new(), escapes_html: false, indents: false }.finish(node)
}

/// Indented by two spaces, with `<`, `>` and `&` escaped, and no final newline: Go's `MarshalIndent`.
pub fn to_string_pretty(node: &Node) -> String {
    Writer { out: String::new(), escapes_html: true, indents: true }.finish(node)
}

struct Writer {
    out: String,
    escapes_html: bool,
    indents: bool,
}

impl Writer {
    fn finish(mut self, node: &Node) -> String {
        self.node(node, 0);
        self.out
    }

    fn node(&mut self, node: &Node, depth: usize) {
        match &node.value {
            Value::Bool(value) => self.out.push_str(if *value { "true" } else { "false" }),
            Value::Int(number) => self.out.push_str(&number.to_string()),
            Value::Float(number) if number.is_finite() => self.out.push_str(&float::to_json(*number)),
            Value::Null | Value::Float(_) => self.out.push_str("null"),
            Value::String(text) => self.string(text),
            Value::List(items) => self.collection(['[', ']'], items.iter().map(|item| (None, item)), depth),
            Value::Map(map) => {
                self.collection(['{', '}'], map.iter().map(|(key, value)| (Some(key.as_str()), value)), depth);
            }
        }
    }

    fn collection<'a>(
        &mut self,
        brackets: [char; 2],
        elements: impl Iterator<Item = (Option<&'a str>, &'a Node)>,
        depth: usize,
    ) {
        self.out.push(brackets[0]);
        let mut is_empty = true;
        for (key, value) in elements {
            if !std::mem::take(&mut is_empty) {
                self.out.push(',');
            }
            self.new_line(depth + 1);
            if let Some(key) = key {
                self.string(key);
                self.out.push_str(if self.indents { ": " } else { ":" });
            }
            self.node(value, depth + 1);
        }
        if !is_empty {
            self.new_line(depth);
        }
        self.out.push(brackets[1]);
    }

    fn new_line(&mut self, depth: usize) {
        if self.indents {
            self.out.push('\n');
            self.out.extend(std::iter::repeat_n("  ", depth));
        }
    }

    fn string(&mut self, text: &str) {
        self.out.push('"');
        let mut written = 0;
        for (at, character) in text.char_indices() {
            let short = match character {
                '"' | '\\' => Some(character),
                '\n' => Some('n'),
                '\r' => Some('r'),
                '\t' => Some('t'),
                '\x08' => Some('b'),
                '\x0c' => Some('f'),
                '<' | '>' | '&' if self.escapes_html => None,
                ..' ' | '\u{2028}' | '\u{2029}' => None,
                _ => continue,
            };
            self.out.push_str(&text[written..at]);
            written = at + character.len_utf8();
            match short {
                Some(letter) => self.out.extend(['\\', letter]),
                None => write!(self.out, "\\u{:04x}", u32::from(character)).expect("a string takes any text"),
            }
        }
        self.out.push_str(&text[written..]);
        self.out.push('"');
    }
}

//! JSON in and out.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use foresail_yaml as yaml;

use super::Param::{self, Any};
use super::call::{ok, or_else};
use super::parsing::{Wanted, parsed};
use super::{Call, Function, function};
use crate::budget::Walk;
use crate::error::{Result, bail};
use crate::format::append;
use crate::value::{Shape, runes};
use crate::{Error, Value};

const TEXT: &[Param] = &[Param::String];

pub(super) const FUNCTIONS: &[Function] = &[
    function("toJson", &[Any], |c| or_else(encode(c, Style::Compact), |_| "".into())),
    function("mustToJson", &[Any], |c| encode(c, Style::Compact)),
    function("toPrettyJson", &[Any], |c| or_else(encode(c, Style::Indented), |_| "".into())),
    function("mustToPrettyJson", &[Any], |c| encode(c, Style::Indented)),
    function("toRawJson mustToRawJson", &[Any], |c| encode(c, Style::KeepingHtml)),
    function("fromJson", TEXT, |c| decode(c, Wanted::Map)),
    function("fromJsonArray", TEXT, |c| decode(c, Wanted::List)),
    function("mustFromJson", TEXT, |c| ok(&parsed(c, || yaml::json::parse(&c.text(0), None))?.map_err(Error::new)?)),
];

fn decode(call: &Call<'_>, wanted: Wanted) -> Result<Value> {
    ok(match parsed(call, || yaml::json::parse(&call.text(0), None))? {
        Ok(node) => wanted.take(&node, ""),
        Err(error) if *error.kind() == yaml::ErrorKind::MergeConflict => wanted.failure(error.in_go_words()),
        Err(error) => wanted.failure(error.to_string()),
    })
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Style {
    Compact,
    Indented,
    KeepingHtml,
}

fn encode(call: &Call<'_>, style: Style) -> Result<Value> {
    let mut encoder = Encoder { out: Vec::new(), style };
    encoder.value(call.any(0), call.walk())?;
    ok(encoder.out)
}

/// Writes values directly, since a node would lose the order of a struct's fields and a string's stray bytes.
struct Encoder {
    out: Vec<u8>,
    style: Style,
}

impl Encoder {
    fn value(&mut self, value: &Value, walk: Walk<'_>) -> Result<()> {
        match value {
            Value::Missing | Value::Nil => self.out.extend_from_slice(b"null"),
            Value::List(list) if list.is_nil() => self.out.extend_from_slice(b"null"),
            Value::Map(map) if map.is_nil() => self.out.extend_from_slice(b"null"),
            Value::Bool(value) => append!(&mut self.out, "{value}"),
            Value::Int(number, kind) => append!(&mut self.out, "{}", kind.widen(*number)),
            Value::Float(number) if number.is_finite() => append!(&mut self.out, "{}", yaml::float::to_json(*number)),
            Value::Float(number) => bail!("json: unsupported value: {number}"),
            Value::Complex(..) => bail!("json: unsupported type: complex128"),
            Value::String(text) => self.string(text),
            Value::Bytes(bytes) => self.string(BASE64_STANDARD.encode(bytes).as_bytes()),
            Value::List(list) => self.members(*b"[]", list.items().iter().map(|item| (None, item)), walk)?,
            Value::Map(map) => {
                self.members(*b"{}", map.entries().iter().map(|(key, item)| (Some(&*key.text), item)), walk)?
            }
            Value::Object(object) => match &object.0 {
                Shape::Time(time) => self.string(time.rfc3339().as_bytes()),
                Shape::Version { version, .. } => self.string(version.to_string().as_bytes()),
                Shape::Struct(fields) => {
                    self.members(*b"{}", fields.exported().map(|field| (Some(field.json_name), &field.value)), walk)?;
                }
            },
        }
        walk.budget.check_size(self.out.len())
    }

    fn members<'v>(
        &mut self,
        [open, close]: [u8; 2],
        members: impl Iterator<Item = (Option<&'v str>, &'v Value)>,
        walk: Walk<'_>,
    ) -> Result<()> {
        self.out.push(open);
        let start = self.out.len();
        for (key, member) in members {
            let inner = walk.enter(1)?;
            if self.out.len() > start {
                self.out.push(b',');
            }
            self.new_line(inner.depth);
            if let Some(key) = key {
                self.string(key.as_bytes());
                self.out.extend_from_slice(if self.style == Style::Indented { b": " } else { b":" });
            }
            self.value(member, inner)?;
        }
        if self.out.len() > start {
            self.new_line(walk.depth);
        }
        self.out.push(close);
        Ok(())
    }

    fn new_line(&mut self, depth: usize) {
        if self.style == Style::Indented {
            self.out.push(b'\n');
            self.out.extend(std::iter::repeat_n(b' ', 2 * depth));
        }
    }

    fn string(&mut self, text: &[u8]) {
        let out = &mut self.out;
        let plain = text.iter().take_while(|byte| matches!(byte, b' '..=b'~') && !b"\"\\<>&".contains(byte)).count();
        out.push(b'"');
        out.extend_from_slice(&text[..plain]);
        for (rune, bytes) in runes(&text[plain..]) {
            match rune {
                '"' | '\\' => out.extend([b'\\', bytes[0]]),
                '\u{8}'..='\n' | '\u{c}' | '\r' => out.extend([b'\\', b"btn-fr"[usize::from(bytes[0] - 8)]]),
                '<' | '>' | '&' if self.style == Style::KeepingHtml => out.push(bytes[0]),
                char::REPLACEMENT_CHARACTER if bytes.len() == 1 => out.extend_from_slice(b"\\ufffd"),
                '\0'..' ' | '<' | '>' | '&' | '\u{2028}' | '\u{2029}' => append!(out, "\\u{:04x}", u32::from(rune)),
                _ => out.extend_from_slice(bytes),
            }
        }
        out.push(b'"');
    }
}

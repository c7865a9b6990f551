//! One value under one verb.

use foresail_compat::Duration;

use super::quote::{can_backquote, is_printable, quote_with};
use super::{append, float};
use crate::budget::Walk;
use crate::error::Result;
use crate::value::{Shape, Struct, push_char, runes};
use crate::{IntKind, Value, time};

/// Stands for every address, so that output is repeatable.
const ADDRESS: &str = "0xc000000000";

/// The flags, width and precision of a verb.
#[derive(Clone, Copy, Default)]
pub(super) struct Spec {
    pub(super) plus: bool,
    pub(super) minus: bool,
    pub(super) sharp: bool,
    pub(super) space: bool,
    pub(super) zero: bool,
    /// `%+v`.
    pub(super) field_names: bool,
    /// `%#v`.
    pub(super) go_syntax: bool,
    pub(super) width: usize,
    pub(super) precision: Option<usize>,
}

pub(super) struct Printer<'o> {
    pub(super) out: &'o mut Vec<u8>,
    pub(super) spec: Spec,
}

/// What the value's `String` method gives, if it has one.
fn own_text(value: &Value) -> Option<String> {
    match value {
        Value::Int(nanos, IntKind::Duration) => Some(Duration(*nanos).to_string()),
        Value::Int(month, IntKind::Month) => {
            time::MONTHS.get((*month as usize).wrapping_sub(1)).map(|&name| name.into())
        }
        Value::Int(day, IntKind::Weekday) => time::WEEKDAYS.get(*day as usize).map(|&name| name.into()),
        _ => match value.shape()? {
            Shape::Time(time) => Some(time.to_string()),
            Shape::Version { version, .. } => Some(version.to_string()),
            Shape::Struct(_) => None,
        },
    }
}

impl Printer<'_> {
    pub(super) fn argument(&mut self, value: &Value, verb: char, walk: Walk<'_>) -> Result<()> {
        match verb {
            'T' => self.text(value.type_name().as_bytes(), 's'),
            'v' if value.is_nil() => self.pad(b"<nil>"),
            _ if value.is_nil() => append!(self.out, "%!{verb}(<nil>)"),
            'p' if matches!(value.kind_name(), "map" | "slice" | "ptr") => self.pad(ADDRESS.as_bytes()),
            'p' | 'w' => self.bad_verb(value, verb, walk)?,
            _ => self.value(value, verb, walk)?,
        }
        Ok(())
    }

    fn bad_verb(&mut self, value: &Value, verb: char, walk: Walk<'_>) -> Result<()> {
        append!(self.out, "%!{verb}({}=", value.type_name());
        match value {
            Value::Int(number, kind) => self.integer(kind.widen(*number), 'd'),
            _ => self.value(value, 'v', walk)?,
        }
        self.out.push(b')');
        Ok(())
    }

    fn value(&mut self, value: &Value, verb: char, walk: Walk<'_>) -> Result<()> {
        let go_syntax = self.spec.go_syntax;
        match (value, verb) {
            (Value::String(text), 'v' | 's' | 'q' | 'x' | 'X') => self.text(text, verb),
            (Value::Bytes(bytes), 's' | 'q' | 'x' | 'X') => self.text(bytes, verb),
            (Value::Missing | Value::Nil, _) => self.put(if go_syntax { "interface {}(nil)" } else { "<nil>" }),
            (Value::Bool(value), 'v' | 't') => self.pad(if *value { b"true" } else { b"false" }),
            (Value::Int(..) | Value::Object(_), 'v' | 's' | 'q' | 'x' | 'X')
                if !go_syntax && let Some(text) = own_text(value) =>
            {
                self.text(text.as_bytes(), verb);
            }
            (Value::Int(number, kind @ (IntKind::Uint64 | IntKind::Uint8)), 'v') if go_syntax => {
                Printer { out: self.out, spec: Spec { sharp: true, ..self.spec } }.integer(kind.widen(*number), 'x');
            }
            (Value::Int(number, kind), 'v' | 'd' | 'b' | 'o' | 'O' | 'x' | 'X') => {
                self.integer(kind.widen(*number), verb)
            }
            (Value::Int(number, _), 'c' | 'q' | 'U') => self.character(*number as u64, verb),
            (Value::Float(number), 'v' | 'b' | 'e' | 'E' | 'f' | 'F' | 'g' | 'G' | 'x' | 'X') => {
                self.float(*number, verb)
            }
            (Value::Complex(real, imaginary), 'v' | 'b' | 'e' | 'E' | 'f' | 'F' | 'g' | 'G' | 'x' | 'X') => {
                self.put("(");
                self.float(*real, verb);
                Printer { out: self.out, spec: Spec { plus: true, ..self.spec } }.float(*imaginary, verb);
                self.put("i)");
            }
            (Value::List(_) | Value::Bytes(_), _) => self.list(value, verb, walk)?,
            (Value::Map(map), _) if go_syntax && map.is_nil() => append!(self.out, "{}(nil)", value.type_name()),
            (Value::Map(map), _) => {
                let walk = walk.enter(map.size())?;
                self.items(value.type_name(), ("map[", "]"), map.entries().iter(), |printer, (key, item)| {
                    printer.value(&key.text.clone().into(), verb, walk)?;
                    printer.put(":");
                    printer.value(item, verb, walk)
                })?;
            }
            (Value::Object(object), _) => match &object.0 {
                Shape::Struct(_) if object.is_pointer() && walk.depth > 0 => self.put(ADDRESS),
                Shape::Struct(fields) => self.fields(fields, verb, walk)?,
                _ => append!(self.out, "%!{verb}({}={})", value.type_name(), own_text(value).unwrap_or_default()),
            },
            _ => self.bad_verb(value, verb, walk)?,
        }
        walk.budget.check_size(self.out.len())
    }

    fn list(&mut self, value: &Value, verb: char, walk: Walk<'_>) -> Result<()> {
        let Some(list) = value.to_list() else { return Ok(()) };
        let type_name = if matches!(value, Value::Bytes(_)) && walk.depth == 0 { "[]byte" } else { value.type_name() };
        if self.spec.go_syntax && list.is_nil() {
            append!(self.out, "{type_name}(nil)");
            return Ok(());
        }
        let walk = walk.enter(list.len())?;
        self.items(type_name, ("[", "]"), list.items().iter(), |printer, item| printer.value(item, verb, walk))
    }

    fn fields(&mut self, fields: &Struct, verb: char, walk: Walk<'_>) -> Result<()> {
        let pointee = fields.type_name.strip_prefix('*');
        if pointee.is_some() {
            self.put("&");
        }
        let walk = walk.enter(fields.fields.len())?;
        self.items(pointee.unwrap_or(fields.type_name), ("{", "}"), fields.fields.iter(), |printer, field| {
            if printer.spec.field_names || printer.spec.go_syntax {
                append!(printer.out, "{}:", field.name);
            }
            printer.value(&field.value, verb, walk)
        })
    }

    fn items<T>(
        &mut self,
        type_name: &str,
        brackets: (&str, &str),
        items: impl Iterator<Item = T>,
        mut print: impl FnMut(&mut Self, T) -> Result<()>,
    ) -> Result<()> {
        let (name, (open, close), separator) =
            if self.spec.go_syntax { (type_name, ("{", "}"), ", ") } else { ("", brackets, " ") };
        self.put(name);
        self.put(open);
        for (index, item) in items.enumerate() {
            if index > 0 {
                self.put(separator);
            }
            print(self, item)?;
        }
        self.put(close);
        Ok(())
    }

    fn put(&mut self, text: &str) {
        self.out.extend_from_slice(text.as_bytes());
    }

    fn fills_with_zeros(&self) -> bool {
        self.spec.zero && !self.spec.minus
    }

    fn pad(&mut self, text: &[u8]) {
        self.pad_with(text, if self.fills_with_zeros() { b'0' } else { b' ' });
    }

    fn pad_with(&mut self, text: &[u8], fill: u8) {
        let missing = if self.spec.width == 0 { 0 } else { self.spec.width.saturating_sub(runes(text).count()) };
        let (before, after) = if self.spec.minus { (0, missing) } else { (missing, 0) };
        self.out.extend(std::iter::repeat_n(fill, before));
        self.out.extend_from_slice(text);
        self.out.extend(std::iter::repeat_n(fill, after));
    }

    fn text(&mut self, text: &[u8], verb: char) {
        let Spec { precision, sharp, space, go_syntax, .. } = self.spec;
        if let 'x' | 'X' = verb {
            let mut hex = String::new();
            for (index, byte) in text.iter().take(precision.unwrap_or(usize::MAX)).enumerate() {
                let gap = if space && index > 0 { " " } else { "" };
                let prefix = if sharp && (space || index == 0) { "0x" } else { "" };
                hex.push_str(&format!("{gap}{prefix}{byte:02x}"));
            }
            return self.pad(in_case_of(verb, hex).as_bytes());
        }
        let kept = precision.map_or(text.len(), |count| runes(text).take(count).map(|(_, bytes)| bytes.len()).sum());
        let text = &text[..kept];
        match verb {
            'q' if sharp && can_backquote(text) => self.pad(&[b"`", text, b"`"].concat()),
            _ if verb == 'q' || verb == 'v' && go_syntax => self.quoted(text, b'"'),
            _ => self.pad(text),
        }
    }

    fn quoted(&mut self, text: &[u8], quotes: u8) {
        let mut quoted = Vec::with_capacity(text.len() + 2);
        quote_with(&mut quoted, text, quotes, if self.spec.plus { |rune| rune.is_ascii() } else { is_printable });
        self.pad(&quoted);
    }

    fn character(&mut self, code: u64, verb: char) {
        let rune = u32::try_from(code).ok().and_then(char::from_u32);
        let mut text = Vec::new();
        if verb == 'U' {
            let digits = format!("{code:04X}");
            let zeros = "0".repeat(self.spec.precision.unwrap_or(0).saturating_sub(digits.len()));
            append!(&mut text, "U+{zeros}{digits}");
            if let Some(rune) = rune.filter(|&rune| self.spec.sharp && is_printable(rune)) {
                append!(&mut text, " '{rune}'");
            }
            return self.pad_with(&text, b' ');
        }
        push_char(&mut text, rune.unwrap_or(char::REPLACEMENT_CHARACTER));
        if verb == 'q' { self.quoted(&text, b'\'') } else { self.pad(&text) }
    }

    fn sign(&self, negative: bool) -> &'static str {
        match self.spec {
            _ if negative => "-",
            Spec { plus: true, .. } => "+",
            Spec { space: true, .. } => " ",
            _ => "",
        }
    }

    fn integer(&mut self, number: i128, verb: char) {
        let magnitude = number.unsigned_abs() as u64;
        let sign = self.sign(number < 0);
        let Spec { precision, sharp, width, .. } = self.spec;
        if precision == Some(0) && magnitude == 0 {
            return self.pad_with(b"", b' ');
        }
        let (digits, prefix) = match verb {
            'b' => (format!("{magnitude:b}"), "0b"),
            'o' | 'O' => (format!("{magnitude:o}"), "0"),
            'x' => (format!("{magnitude:x}"), "0x"),
            'X' => (format!("{magnitude:X}"), "0X"),
            _ if width == 0 && precision.is_none() => return append!(self.out, "{sign}{magnitude}"),
            _ => (magnitude.to_string(), ""),
        };
        let least = precision.unwrap_or(if self.fills_with_zeros() { width.saturating_sub(sign.len()) } else { 0 });
        let digits = "0".repeat(least.saturating_sub(digits.len())) + &digits;
        let prefix = if sharp && !(prefix == "0" && digits.starts_with('0')) { prefix } else { "" };
        self.pad_with([sign, if verb == 'O' { "0o" } else { "" }, prefix, &digits].concat().as_bytes(), b' ');
    }

    fn float(&mut self, number: f64, verb: char) {
        let sign = self.sign(number.is_sign_negative() && !number.is_nan());
        if !number.is_finite() {
            let sign = if sign.is_empty() && number.is_infinite() { "+" } else { sign };
            return self.pad_with([sign, if number.is_nan() { "NaN" } else { "Inf" }].concat().as_bytes(), b' ');
        }
        let magnitude = number.abs();
        let precision = self.spec.precision;
        let mut digits = match verb {
            'b' => float::binary(magnitude),
            'e' | 'E' => float::exponential(magnitude, precision.or(Some(6))),
            'f' | 'F' => float::fixed(magnitude, precision.unwrap_or(6)),
            'x' | 'X' => float::hexadecimal(magnitude, precision),
            _ => float::general(magnitude, precision),
        };
        if self.spec.sharp && verb != 'b' {
            let significant = if matches!(verb, 'v' | 'g' | 'G' | 'x') { precision.unwrap_or(6) } else { 0 };
            digits = float::with_point(&digits, significant);
        }
        let zeros = if self.fills_with_zeros() { self.spec.width.saturating_sub(sign.len() + digits.len()) } else { 0 };
        self.pad_with([sign, &"0".repeat(zeros), &in_case_of(verb, digits)].concat().as_bytes(), b' ');
    }
}

fn in_case_of(verb: char, mut text: String) -> String {
    if verb.is_ascii_uppercase() {
        text.make_ascii_uppercase();
    }
    text
}

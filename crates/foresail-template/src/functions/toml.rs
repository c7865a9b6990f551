//! TOML in and out.

use toml::de::{DeTable, DeValue};

use super::Param::{Any, String};
use super::call::{ok, or_else};
use super::parsing::{Wanted, pay_for_text};
use super::{Call, Function, function};
use crate::budget::Walk;
use crate::error::{Result, bail};
use crate::format::{self, append};
use crate::time::{Time, Zone};
use crate::value::Shape;
use crate::{Error, List, ListKind, Map, Value};

pub(super) const FUNCTIONS: &[Function] = &[
    function("toToml", &[Any], |c| or_else(encode(c), |error| error.message().into())),
    function("mustToToml", &[Any], encode),
    function("fromToml", &[String], |c| {
        or_else(decode(c), |error| Wanted::Map.failure(format!("toml: {}", error.message())))
    }),
];

fn decode(call: &Call<'_>) -> Result<Value> {
    // The parser can't be stopped on the way, so the most that it could need is paid first.
    const PER_BYTE: usize = 128;
    const PER_TABLE: usize = 2048;
    pay_for_text(call)?;
    let text = call.text(0);
    let tables = memchr::memchr3_iter(b'.', b'[', b'{', text.as_bytes()).count();
    call.budget().allocate_many(text.len() * PER_BYTE + tables * PER_TABLE)?;
    let table = DeTable::parse(&text).map_err(|error| Error::new(error.message()))?;
    convert(&DeValue::Table(table.into_inner()), call, &text, call.walk())
}

fn convert(value: &DeValue<'_>, call: &Call<'_>, text: &str, walk: Walk<'_>) -> Result<Value> {
    Ok(match value {
        DeValue::String(text) => text.as_ref().into(),
        DeValue::Integer(number) => {
            Value::int64(i64::from_str_radix(number.as_str(), number.radix()).map_err(Error::new)?)
        }
        DeValue::Float(number) => number.as_str().parse::<f64>().map_err(Error::new)?.into(),
        DeValue::Boolean(value) => (*value).into(),
        DeValue::Datetime(time) => {
            let layouts = ["2006-01-02T15:04:05Z07:00", "2006-01-02T15:04:05", "2006-01-02", "15:04:05"];
            let (written, zone): (_, Zone) = (time.to_string(), call.context.local_zone());
            let parsed = layouts.iter().find_map(|layout| Time::parse(layout, &written, &zone));
            parsed.ok_or_else(|| Error::new("invalid datetime"))?.into()
        }
        DeValue::Array(items) => {
            let walk = walk.enter(items.len())?;
            let has_headers = items.first().is_some_and(|first| {
                first.get_ref().is_table() && text.get(first.span()).is_some_and(|written| !written.starts_with('{'))
            });
            let items = items.iter().map(|item| convert(item.get_ref(), call, text, walk)).collect::<Result<_>>()?;
            List::of(if has_headers { ListKind::Maps } else { ListKind::Any }, items).into()
        }
        DeValue::Table(table) => {
            let walk = walk.enter(table.len())?;
            let entries = table
                .iter()
                .map(|(key, item)| Ok((key.get_ref().as_ref(), convert(item.get_ref(), call, text, walk)?)));
            entries.collect::<Result<Map>>()?.into()
        }
    })
}

fn encode(call: &Call<'_>) -> Result<Value> {
    let mut encoder = Encoder { out: Vec::new(), path: Vec::new() };
    match call.any(0) {
        Value::Nil => bail!("toml: can't encode a value that is not set"),
        value if is_table(value) => encoder.table(value, call.walk())?,
        value if tables_of(value).is_some() => bail!("toml: top-level values must be Go maps or structs"),
        value => encoder.inline(value, call.walk())?,
    }
    ok(encoder.out)
}

fn is_table(value: &Value) -> bool {
    matches!(value, Value::Map(_)) || matches!(value.shape(), Some(Shape::Struct(_)))
}

/// The list, if it is written as `[[name]]` sections.
fn tables_of(value: &Value) -> Option<List> {
    value.to_list().filter(|list| !list.is_empty() && list.items().iter().all(is_table))
}

/// A table's entries without the nil ones: first the plain values, then the tables.
fn entries(table: &Value) -> Vec<(foresail_yaml::Text, Value)> {
    let mut entries: Vec<_> = match (table, table.shape()) {
        (Value::Map(map), _) => map.entries().iter().map(|(key, value)| (key.text.clone(), value.clone())).collect(),
        (_, Some(Shape::Struct(fields))) => {
            fields.exported().map(|field| (field.name.into(), field.value.clone())).collect()
        }
        _ => Vec::new(),
    };
    entries.retain(|(_, value)| !value.is_any_nil());
    entries.sort_by_key(|(_, value)| is_table(value) || tables_of(value).is_some());
    entries
}

struct Encoder {
    out: Vec<u8>,
    /// The keys that lead to the current table, as they are written.
    path: Vec<Vec<u8>>,
}

impl Encoder {
    fn indent(&mut self, depth: usize) {
        self.out.extend(std::iter::repeat_n(b' ', 2 * depth));
    }

    fn header(&mut self, open: &str, close: &str, after_blank_line: bool) {
        if after_blank_line && !self.out.is_empty() {
            self.out.push(b'\n');
        }
        self.indent(self.path.len() - 1);
        self.out.extend([open.as_bytes(), &self.path.join(&b'.'), close.as_bytes(), b"\n"].concat());
    }

    fn table(&mut self, table: &Value, walk: Walk<'_>) -> Result<()> {
        for (name, value) in entries(table) {
            let walk = walk.enter(1)?;
            self.path.push(key(&name));
            if is_table(&value) {
                self.header("[", "]", self.path.len() == 1);
                self.table(&value, walk)?;
            } else if let Some(tables) = tables_of(&value) {
                for table in tables.items().iter() {
                    self.header("[[", "]]", true);
                    walk.budget.check_size(self.out.len())?;
                    self.table(table, walk)?;
                }
            } else {
                self.indent(self.path.len() - 1);
                self.pair(&name, &value, walk)?;
                self.out.push(b'\n');
            }
            self.path.pop();
            walk.budget.check_size(self.out.len())?;
        }
        Ok(())
    }

    fn pair(&mut self, name: &str, value: &Value, walk: Walk<'_>) -> Result<()> {
        self.out.extend(key(name));
        self.out.extend_from_slice(b" = ");
        self.inline(value, walk)
    }

    fn inline(&mut self, value: &Value, walk: Walk<'_>) -> Result<()> {
        match (value, value.shape()) {
            (Value::Missing | Value::Nil, _) => bail!("toml: cannot encode array with nil element"),
            (Value::Complex(..), _) => bail!("unsupported type: complex128"),
            (Value::Bool(value), _) => append!(&mut self.out, "{value}"),
            (Value::Int(number, kind), _) if *kind != crate::IntKind::Duration => {
                append!(&mut self.out, "{}", kind.widen(*number))
            }
            (Value::Float(number), _) => append!(&mut self.out, "{}", float(*number)),
            (_, Some(Shape::Time(time))) => append!(&mut self.out, "{}", time.rfc3339()),
            _ if is_table(value) => {
                self.out.push(b'{');
                for (index, (name, item)) in entries(value).iter().enumerate() {
                    self.out.extend_from_slice(if index > 0 { b", " } else { b"" });
                    self.pair(name, item, walk.enter(1)?)?;
                }
                self.out.push(b'}');
            }
            _ if let Some(list) = value.to_list() => {
                self.out.push(b'[');
                for (index, item) in list.items().iter().enumerate() {
                    self.out.extend_from_slice(if index > 0 { b", " } else { b"" });
                    self.inline(item, walk.enter(1)?)?;
                }
                self.out.push(b']');
            }
            _ => self.out.extend(quoted(&format::to_string(value, walk.budget)?)),
        }
        walk.budget.check_size(self.out.len())
    }
}

fn float(number: f64) -> std::string::String {
    if !number.is_finite() {
        return number.to_string().to_lowercase();
    }
    let text = format::general(number, None);
    if text.contains(['.', 'e']) { text } else { text + ".0" }
}

fn key(name: &str) -> Vec<u8> {
    let is_bare =
        !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-'));
    if is_bare { name.into() } else { quoted(name.as_bytes()) }
}

fn quoted(text: &[u8]) -> Vec<u8> {
    let mut out = vec![b'"'];
    for &byte in text {
        match byte {
            b'"' | b'\\' => out.extend([b'\\', byte]),
            8..=10 | 12 | 13 => out.extend([b'\\', b"btn-fr"[usize::from(byte - 8)]]),
            ..b' ' | 0x7f => append!(&mut out, "\\u{byte:04x}"),
            _ => out.push(byte),
        }
    }
    out.push(b'"');
    out
}

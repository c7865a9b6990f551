//! The functions of Go's `text/template`.

use super::Param::{Any, String};
use super::call::ok;
use super::{Call, Function, Implementation, function, url, variadic};
use crate::error::{Result, bail};
use crate::format::{self, append};
use crate::value::{equal, less, runes};
use crate::{IntKind, Value};

const fn short_circuit(names: &'static str, stops_at: bool) -> Function {
    Function { names, params: &[Any], rest: Some(Any), implementation: Implementation::ShortCircuit { stops_at } }
}

pub(super) const FUNCTIONS: &[Function] = &[
    short_circuit("and", false),
    short_circuit("or", true),
    function("not", &[Any], |c| ok(!c.any(0).is_true())),
    variadic("eq", &[Any], Any, equals_any),
    function("ne", &[Any, Any], |c| ok(!equal(c.any(0), c.any(1), c.walk())?)),
    function("lt", &[Any, Any], |c| ok(less(c.any(0), c.any(1))?)),
    function("ge", &[Any, Any], |c| ok(!less(c.any(0), c.any(1))?)),
    function("le", &[Any, Any], |c| ok(at_most(c)?)),
    function("gt", &[Any, Any], |c| ok(!at_most(c)?)),
    function("len", &[Any], |c| length(c.any(0)).map(|length| Value::int(length as i64))),
    variadic("index", &[Any], Any, index),
    variadic("call", &[Any], Any, |c| bail!("non-function of type {}", c.any(0).type_name())),
    variadic("print", &[], Any, |c| ok(format::sprint(c.rest(0), c.budget())?)),
    variadic("printf", &[String], Any, |c| ok(format::sprintf(c.string(0), c.rest(1), c.budget())?)),
    variadic("println", &[], Any, print_line),
    variadic("html", &[], Any, |c| ok(escape_html(&joined(c)?))),
    variadic("js", &[], Any, |c| ok(escape_js(&joined(c)?))),
    variadic("urlquery", &[], Any, |c| ok(url::escape_query(&joined(c)?))),
];

fn equals_any(call: &Call<'_>) -> Result<Value> {
    if call.rest(1).is_empty() {
        bail!("missing argument for comparison");
    }
    for candidate in call.rest(1) {
        if equal(call.any(0), candidate, call.walk())? {
            return ok(true);
        }
    }
    ok(false)
}

fn at_most(call: &Call<'_>) -> Result<bool> {
    Ok(less(call.any(0), call.any(1))? || equal(call.any(0), call.any(1), call.walk())?)
}

fn length(value: &Value) -> Result<usize> {
    Ok(match value {
        Value::String(text) => text.len(),
        Value::Bytes(bytes) => bytes.len(),
        Value::List(list) => list.len(),
        Value::Map(map) => {
            map.note_whole();
            map.size()
        }
        _ if value.is_nil() => bail!("len of nil pointer: the value is not set"),
        _ => bail!("len of type {}", value.type_name()),
    })
}

fn index(call: &Call<'_>) -> Result<Value> {
    if call.any(0).is_nil() {
        bail!("index of untyped nil: the value is not set");
    }
    call.rest(1).iter().try_fold(call.any(0).clone(), |item, key| {
        let position = || match key {
            Value::Int(position, _) => Ok(usize::try_from(*position).unwrap_or(usize::MAX)),
            _ => bail!("cannot index slice/array with type {}", key.type_name()),
        };
        let byte = |bytes: &[u8]| Ok(bytes.get(position()?).map(|&byte| Value::Int(byte.into(), IntKind::Uint8)));
        let found: Result<_> = match (&item, key) {
            (Value::Map(map), Value::String(key)) => {
                return Ok(map.get(&key.lossy()).unwrap_or_else(|| map.kind().zero()));
            }
            (Value::Map(_), _) => bail!("value has type {}; should be string", key.type_name()),
            (Value::List(list), _) => Ok(list.get(position()?)),
            (Value::String(text), _) => byte(text),
            (Value::Bytes(bytes), _) => byte(bytes),
            _ if item.is_nil() => bail!("index of nil pointer: a key on the way is not set"),
            _ => bail!("can't index item of type {}", item.type_name()),
        };
        found?.ok_or_else(|| crate::Error::new("index out of range"))
    })
}

fn print_line(call: &Call<'_>) -> Result<Value> {
    let mut out = Vec::new();
    for (index, value) in call.rest(0).iter().enumerate() {
        if index > 0 {
            out.push(b' ');
        }
        format::write(&mut out, value, call.budget())?;
    }
    out.push(b'\n');
    ok(out)
}

/// What the escapers escape.
fn joined(call: &Call<'_>) -> Result<Vec<u8>> {
    let shown = call.rest(0).iter().map(|value| if value.is_nil() { "<no value>".into() } else { value.clone() });
    format::sprint(&shown.collect::<Vec<_>>(), call.budget())
}

fn escape_html(text: &[u8]) -> Vec<u8> {
    let mut out = Vec::with_capacity(text.len());
    for &byte in text {
        match byte {
            0 => out.extend_from_slice("\u{fffd}".as_bytes()),
            b'"' | b'\'' => append!(&mut out, "&#{byte};"),
            b'&' => out.extend_from_slice(b"&amp;"),
            b'<' => out.extend_from_slice(b"&lt;"),
            b'>' => out.extend_from_slice(b"&gt;"),
            _ => out.push(byte),
        }
    }
    out
}

fn escape_js(text: &[u8]) -> Vec<u8> {
    let mut out = Vec::with_capacity(text.len());
    for (rune, bytes) in runes(text) {
        match rune {
            '\\' | '\'' | '"' => append!(&mut out, "\\{rune}"),
            _ if matches!(rune, '<' | '>' | '&' | '=') || rune != '\x7f' && !format::is_printable(rune) => {
                append!(&mut out, "\\u{:04X}", u32::from(rune));
            }
            _ => out.extend_from_slice(bytes),
        }
    }
    out
}

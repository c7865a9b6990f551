//! Sprig's functions on strings. Lengths and positions are in bytes.

use memchr::memmem;

use super::Param::{Any, Int, String};
use super::call::ok;
use super::{Call, Function, function, variadic};
use crate::error::{Result, bail};
use crate::value::{push_char, runes};
use crate::{List, ListKind, Map, MapKind, Str, Value, format};

pub(super) const FUNCTIONS: &[Function] = &[
    function("hello", &[], |_| ok("Hello!")),
    function("toString", &[Any], |c| ok(c.to_string(c.any(0))?)),
    function("toStrings", &[Any], |c| ok(strings(c, c.any(0))?)),
    function("contains", &[String, String], |c| ok(memmem::find(c.string(1), c.string(0)).is_some())),
    function("hasPrefix", &[String, String], |c| ok(c.string(1).starts_with(c.string(0)))),
    function("hasSuffix", &[String, String], |c| ok(c.string(1).ends_with(c.string(0)))),
    function("trim", &[String], |c| ok(trim(c.string(0), char::is_whitespace))),
    function("trimAll trimall", &[String, String], |c| {
        let cut = c.text(0);
        c.budget().spend((cut.len() / 64).saturating_mul(c.string(1).len()))?;
        ok(trim(c.string(1), |rune| cut.contains(rune)))
    }),
    function("trimPrefix", &[String, String], |c| strip(c, |text, prefix| text.strip_prefix(prefix))),
    function("trimSuffix", &[String, String], |c| strip(c, |text, suffix| text.strip_suffix(suffix))),
    function("trunc", &[Int, String], truncate),
    function("substr", &[Int, Int, String], substring),
    function("abbrev", &[Int, String], |c| ok(abbreviate(c.string(1), 0, c.int(0)))),
    function("abbrevboth", &[Int, Int, String], |c| {
        let is_too_narrow = c.int(0) > 0 && c.int(1) < 7;
        if is_too_narrow { ok(c.string(2).clone()) } else { ok(abbreviate(c.string(2), c.int(0), c.int(1))) }
    }),
    function("repeat", &[Int, String], |c| {
        c.budget().check_size(c.count(0)?.saturating_mul(c.string(1).len()))?;
        ok(c.string(1).repeat(c.count(0)?))
    }),
    function("indent", &[Int, String], |c| indent(c, b"")),
    function("nindent", &[Int, String], |c| indent(c, b"\n")),
    function("replace", &[String, String, String], replace),
    function("nospace", &[String], |c| ok(without_spaces(c.string(0)))),
    function("initials", &[String], |c| ok(initials(c.string(0)))),
    function("wrap", &[Int, String], |c| wrap(c, c.string(1), b"\n", LongWords::Keep)),
    function("wrapWith", &[Int, String, String], |c| {
        wrap(c, c.string(2), if c.string(1).is_empty() { b"\n" } else { c.string(1) }, LongWords::Cut)
    }),
    function("plural", &[String, String, Int], |c| ok(c.string(usize::from(c.int(2) != 1)).clone())),
    variadic("quote", &[], Any, |c| spaced(c, |out, value| c.to_string(value).map(|text| format::quote(out, &text)))),
    variadic("squote", &[], Any, |c| {
        spaced(c, |out, value| {
            out.push(b'\'');
            format::write(out, value, c.budget()).map(|()| out.push(b'\''))
        })
    }),
    variadic("cat", &[], Any, |c| spaced(c, |out, value| format::write(out, value, c.budget()))),
    function("join", &[String, Any], join),
    function("sortAlpha", &[Any], sort),
    function("splitList", &[String, String], |c| {
        c.collect(ListKind::Strings, split(c.string(1), c.string(0), usize::MAX))
    }),
    function("split", &[String, String], |c| numbered(c, split(c.string(1), c.string(0), usize::MAX))),
    function("splitn", &[String, Int, String], |c| {
        numbered(c, split(c.string(2), c.string(0), c.count(1).unwrap_or(usize::MAX)))
    }),
];

/// Each item as a string, without the nil ones. A `[]string` is itself.
fn strings(call: &Call<'_>, value: &Value) -> Result<List> {
    match value.to_list() {
        Some(list) if list.kind() == ListKind::Strings => call.budget().spend(list.len()).map(|()| list),
        Some(list) => {
            call.budget().spend(list.len())?;
            let texts = list
                .items()
                .iter()
                .filter(|item| !item.is_nil())
                .map(|item| match item {
                    Value::String(text) => Ok(text.clone()),
                    _ => call.to_string(item).and_then(|text| call.budget().allocate(text.len()).map(|()| text)),
                })
                .collect::<Result<Vec<_>>>()?;
            Ok(List::strings(texts))
        }
        None if value.is_nil() => Ok(List::of(ListKind::Strings, Vec::new())),
        None => Ok(List::strings([call.to_string(value)?])),
    }
}

fn join(call: &Call<'_>) -> Result<Value> {
    let mut out = Vec::new();
    for (index, item) in strings(call, call.any(1))?.items().iter().enumerate() {
        if index > 0 {
            out.extend_from_slice(call.string(0));
        }
        format::write(&mut out, item, call.budget())?;
    }
    ok(out)
}

fn sort(call: &Call<'_>) -> Result<Value> {
    let list = if call.any(0).is_nil() { List::strings(["<nil>"]) } else { strings(call, call.any(0))? };
    list.sort_strings();
    ok(list)
}

/// Writes each argument that isn't nil, with spaces between.
fn spaced(call: &Call<'_>, write: impl Fn(&mut Vec<u8>, &Value) -> Result<()>) -> Result<Value> {
    let mut out = Vec::with_capacity(64);
    for (index, value) in call.rest(0).iter().filter(|value| !value.is_nil()).enumerate() {
        if index > 0 {
            out.push(b' ');
        }
        write(&mut out, value)?;
        call.budget().check_size(out.len())?;
    }
    ok(out)
}

fn trim(text: &Str, is_cut: impl Fn(char) -> bool) -> Str {
    if let Some(valid) = text.as_str() {
        return text.narrowed(valid.trim_matches(is_cut).as_bytes());
    }
    let mut start = None;
    let mut end = 0;
    let mut at = 0;
    for (rune, bytes) in runes(text) {
        if !is_cut(rune) {
            start = start.or(Some(at));
            end = at + bytes.len();
        }
        at += bytes.len();
    }
    text.narrowed(&text[start.unwrap_or(0)..end])
}

fn strip(call: &Call<'_>, cut: for<'t> fn(&'t [u8], &[u8]) -> Option<&'t [u8]>) -> Result<Value> {
    let text = call.string(1);
    ok(text.narrowed(cut(text, call.string(0)).unwrap_or(text)))
}

fn truncate(call: &Call<'_>) -> Result<Value> {
    let count = call.int(0);
    let text = call.string(1);
    let kept = text.len().min(count.unsigned_abs().try_into().unwrap_or(usize::MAX));
    ok(text.narrowed(if count < 0 { &text[text.len() - kept..] } else { &text[..kept] }))
}

fn substring(call: &Call<'_>) -> Result<Value> {
    let text = call.string(2);
    let part = match (call.count(0), call.count(1)) {
        (Err(_), end) => end.ok().and_then(|end| text.get(..end)),
        (Ok(start), end) => text.get(start..end.unwrap_or(usize::MAX).min(text.len())),
    };
    let Some(part) = part else { bail!("slice bounds out of range") };
    ok(text.narrowed(part))
}

/// At most `width` bytes that include the one at `offset`, with dots for what is left out.
fn abbreviate(text: &[u8], offset: i64, width: i64) -> Vec<u8> {
    let Some(room) =
        usize::try_from(width).ok().filter(|&width| width >= 4 && width < text.len()).map(|width| width - 3)
    else {
        return text.to_vec();
    };
    let start = usize::try_from(offset).unwrap_or(0).min(text.len() - room);
    match start {
        ..=4 => [&text[..room], b"..."].concat(),
        _ if start + room < text.len() => [b"...", &abbreviate(&text[start..], 0, room as i64)[..]].concat(),
        _ => [b"...", &text[start..]].concat(),
    }
}

fn indent(call: &Call<'_>, before: &[u8]) -> Result<Value> {
    let width = call.count(0)?;
    let text = call.string(1);
    let lines = memchr::memchr_iter(b'\n', text).count() + 1;
    let size = width.saturating_mul(lines).saturating_add(text.len() + before.len());
    call.budget().check_size(size)?;
    let mut out = vec![b' '; size];
    out[..before.len()].copy_from_slice(before);
    let mut start = 0;
    let mut at = before.len();
    for end in memchr::memchr_iter(b'\n', text).map(|newline| newline + 1).chain([text.len()]) {
        at += width;
        out[at..at + end - start].copy_from_slice(&text[start..end]);
        at += end - start;
        start = end;
    }
    ok(out)
}

/// Go's `strings.SplitN`: an empty separator splits into characters, and the last of `limit` parts is the rest.
fn split<'t>(text: &'t [u8], separator: &'t [u8], mut limit: usize) -> impl Iterator<Item = &'t [u8]> {
    let mut rest = Some(text).filter(|text| !(text.is_empty() && separator.is_empty()));
    std::iter::from_fn(move || {
        limit = limit.checked_sub(1)?;
        let text = rest.take()?;
        let end = match separator {
            _ if limit == 0 => None,
            [] => {
                runes(&text[..text.len().min(4)]).next().map(|(_, bytes)| bytes.len()).filter(|&end| end < text.len())
            }
            &[byte] => memchr::memchr(byte, text),
            _ => memmem::find(text, separator),
        };
        rest = end.map(|end| &text[end + separator.len()..]);
        Some(&text[..end.unwrap_or(text.len())])
    })
}

fn numbered<'t>(call: &Call<'_>, parts: impl Iterator<Item = &'t [u8]>) -> Result<Value> {
    let entry = |(index, part)| call.budget().check_items(2 * index).map(|()| (format!("_{index}"), part));
    ok(parts.enumerate().map(entry).collect::<Result<Map>>()?.with_kind(MapKind::Strings))
}

fn replace(call: &Call<'_>) -> Result<Value> {
    let old = call.string(0);
    let new = call.string(1);
    let text = call.string(2);
    let edge = old.is_empty().then_some(&[][..]);
    let mut out = Vec::with_capacity(text.len());
    for (index, part) in edge.into_iter().chain(split(text, old, usize::MAX)).chain(edge).enumerate() {
        if index > 0 {
            out.extend_from_slice(new);
        }
        out.extend_from_slice(part);
        call.budget().check_size(out.len())?;
    }
    ok(out)
}

// Sprig takes each byte for a character in these two, which garbles all but ASCII.

fn without_spaces(text: &Str) -> Str {
    let kept = || text.iter().map(|&byte| char::from(byte)).filter(|rune| !rune.is_whitespace());
    if kept().count() == text.len() { text.clone() } else { kept().collect::<std::string::String>().into() }
}

fn initials(text: &[u8]) -> Vec<u8> {
    let mut out = Vec::new();
    for first in text.split(|&byte| char::from(byte).is_whitespace()).filter_map(<[u8]>::first) {
        push_char(&mut out, char::from(*first));
    }
    out
}

#[derive(Clone, Copy)]
enum LongWords {
    Keep,
    Cut,
}

fn wrap(call: &Call<'_>, mut text: &[u8], separator: &[u8], long_words: LongWords) -> Result<Value> {
    let width = call.count(0).unwrap_or(0).max(1);
    let mut out = Vec::new();
    while text.len() > width {
        let (line, rest) = match (memchr::memrchr(b' ', &text[..=width]), long_words) {
            _ if text[0] == b' ' => {
                text = &text[1..];
                continue;
            }
            (None, LongWords::Cut) => text.split_at(width),
            (space, _) => match space.or_else(|| memchr::memchr(b' ', text)) {
                Some(space) => (&text[..space], &text[space + 1..]),
                None => break,
            },
        };
        out.extend_from_slice(line);
        out.extend_from_slice(separator);
        call.budget().check_size(out.len())?;
        text = rest;
    }
    out.extend_from_slice(text);
    ok(out)
}

//! Go's regular expressions, run by the `regex` crate.

mod effort;
mod haystack;
mod translate;

use std::ops::{Index, Range};
use std::sync::{Arc, OnceLock};

use haystack::Haystack;

/// The longest pattern, in bytes.
const MAX_LENGTH: usize = 64 << 10;

/// The bytes that a pattern may compile to.
const MAX_SIZE: usize = 10 << 20;

/// The bytes that a pattern may compile to without being [large](Regex::is_large).
const ORDINARY_SIZE: usize = 128 << 10;

const TOO_LARGE: &str = "expression too large";

/// A regular expression in Go's syntax. Cloning is cheap, and gives a thread scratch space of its own.
#[derive(Debug, Clone)]
pub struct Regex {
    compiled: ::regex::Regex,
    /// Go allows group names that the `regex` crate refuses, so they are kept here, with each group's number.
    names: Arc<[(String, usize)]>,
    is_large: bool,
    /// Built by the first call of [`Regex::effort`] that needs it.
    automaton: Arc<OnceLock<Option<regex_automata::hybrid::dfa::DFA>>>,
}

/// A pattern that Go would refuse.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("error parsing regexp: {problem}: `{fragment}`")]
pub struct RegexError {
    problem: &'static str,
    fragment: String,
}

impl RegexError {
    /// Whether the pattern passes a limit of ours, and Go might have taken it.
    pub fn is_limit(&self) -> bool {
        self.problem == TOO_LARGE
    }
}

/// What a [`Regex`] searches: `str`, or `[u8]`, in which a byte that isn't UTF-8 counts as one U+FFFD.
pub trait Text: AsRef<[u8]> + Index<Range<usize>, Output = Self> + ToOwned {
    /// Makes a text from pieces of others.
    #[doc(hidden)]
    fn assemble(bytes: Vec<u8>) -> Self::Owned;
}

impl Text for [u8] {
    fn assemble(bytes: Vec<u8>) -> Vec<u8> {
        bytes
    }
}

impl Text for str {
    fn assemble(bytes: Vec<u8>) -> String {
        String::from_utf8(bytes).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
    }
}

impl Regex {
    /// Compiles `pattern`.
    pub fn new(pattern: &str) -> Result<Self, RegexError> {
        let refusal =
            |problem| RegexError { problem, fragment: pattern[..pattern.floor_char_boundary(256)].to_owned() };
        if pattern.len() > MAX_LENGTH {
            return Err(refusal(TOO_LARGE));
        }
        let (translated, names) = translate::translate(pattern)?;
        // A search keeps the place of every group for every state, so many groups leave room for fewer states.
        let share = 1 + translated.matches('(').count() / 8;
        let compile = |size: usize| {
            ::regex::RegexBuilder::new(&translated)
                .size_limit(size / share)
                .dfa_size_limit(size.clamp(512 << 10, 2 << 20))
                .build()
        };
        let is_too_big = |error: &::regex::Error| matches!(error, ::regex::Error::CompiledTooBig(_));
        let ordinary = compile(ORDINARY_SIZE);
        let is_large = ordinary.as_ref().is_err_and(is_too_big);
        let compiled = if is_large { compile(MAX_SIZE) } else { ordinary }
            .map_err(|error| refusal(if is_too_big(&error) { TOO_LARGE } else { "invalid or unsupported syntax" }))?;
        Ok(Self { compiled, names: names.into(), is_large, automaton: Arc::default() })
    }

    /// Whether it may take megabytes, and as much longer to compile.
    pub fn is_large(&self) -> bool {
        self.is_large
    }

    /// `pattern` in the syntax of the `regex` crate, for a library that compiles it by itself.
    pub fn translate(pattern: &str) -> Result<String, RegexError> {
        translate::translate(pattern).map(|(translated, _)| translated)
    }

    /// Whether there is a match anywhere in `text`.
    pub fn is_match(&self, text: impl AsRef<[u8]>) -> bool {
        self.compiled.is_match(&Haystack::new(text.as_ref()).text)
    }

    /// The first match.
    pub fn find<'t, T: Text + ?Sized>(&self, text: &'t T) -> Option<&'t T> {
        self.find_all(text, Some(1)).pop()
    }

    /// The matches, up to `limit` of them. An empty match right behind another doesn't count.
    pub fn find_all<'t, T: Text + ?Sized>(&self, text: &'t T, limit: Option<usize>) -> Vec<&'t T> {
        self.ranges(text.as_ref(), limit).into_iter().map(|range| &text[range]).collect()
    }

    /// How many matches there are, up to `limit`.
    pub fn count(&self, text: &[u8], limit: usize) -> usize {
        self.compiled.find_iter(&Haystack::new(text).text).take(limit).count()
    }

    /// The pieces between matches; with a `limit`, the last piece is the rest.
    pub fn split<'t, T: Text + ?Sized>(&self, text: &'t T, limit: Option<usize>) -> Vec<&'t T> {
        let length = text.as_ref().len();
        if limit == Some(0) {
            return Vec::new();
        }
        if length == 0 && !self.compiled.as_str().is_empty() {
            return vec![text];
        }
        let mut pieces = Vec::new();
        let mut from = 0;
        let mut last_start = 0;
        for found in self.ranges(text.as_ref(), limit) {
            if limit == Some(pieces.len() + 1) {
                break;
            }
            if found.end > 0 {
                pieces.push(&text[from..found.start]);
            }
            last_start = found.start;
            from = found.end;
        }
        if last_start < length {
            pieces.push(&text[from..length]);
        }
        pieces
    }

    /// Replaces every match by `template`, in which `$1`, `${1}`, `$name` and `$$` are expanded.
    pub fn replace_all<T: Text + ?Sized>(&self, text: &T, template: &T) -> T::Owned {
        if !template.as_ref().contains(&b'$') {
            return self.replace_all_literal(text, template);
        }
        let haystack = Haystack::new(text.as_ref());
        let mut out = Vec::new();
        let mut from = 0;
        for groups in self.compiled.captures_iter(&haystack.text) {
            let found = haystack.original_range(groups.get_match());
            out.extend_from_slice(&haystack.original[from..found.start]);
            self.expand(&haystack, &groups, template.as_ref(), &mut out);
            from = found.end;
        }
        out.extend_from_slice(&haystack.original[from..]);
        T::assemble(out)
    }

    /// Replaces every match by `replacement` as it stands.
    pub fn replace_all_literal<T: Text + ?Sized>(&self, text: &T, replacement: &T) -> T::Owned {
        let text = text.as_ref();
        let mut out = Vec::new();
        let mut from = 0;
        let haystack = Haystack::new(text);
        for found in self.compiled.find_iter(&haystack.text).map(|found| haystack.original_range(found)) {
            out.extend_from_slice(&text[from..found.start]);
            out.extend_from_slice(replacement.as_ref());
            from = found.end;
        }
        out.extend_from_slice(&text[from..]);
        T::assemble(out)
    }

    /// `template` expanded with the groups of the first match, if there is one.
    pub fn extract<T: Text + ?Sized>(&self, text: &T, template: &T) -> Option<T::Owned> {
        let haystack = Haystack::new(text.as_ref());
        let mut out = Vec::new();
        self.expand(&haystack, &self.compiled.captures(&haystack.text)?, template.as_ref(), &mut out);
        Some(T::assemble(out))
    }

    fn ranges(&self, text: &[u8], limit: Option<usize>) -> Vec<Range<usize>> {
        let haystack = Haystack::new(text);
        let matches = self.compiled.find_iter(&haystack.text).take(limit.unwrap_or(usize::MAX));
        matches.map(|found| haystack.original_range(found)).collect()
    }

    fn expand(&self, haystack: &Haystack<'_>, groups: &::regex::Captures<'_>, mut rest: &[u8], out: &mut Vec<u8>) {
        while let Some(dollar) = rest.iter().position(|&byte| byte == b'$') {
            out.extend_from_slice(&rest[..dollar]);
            rest = &rest[dollar + 1..];
            let Some((name, after)) = group_reference(rest) else {
                out.push(b'$');
                rest = rest.strip_prefix(b"$").unwrap_or(rest);
                continue;
            };
            let group = match name.parse::<usize>() {
                Ok(number) if name == "0" || !name.starts_with('0') => groups.get(number),
                _ => self.names.iter().filter(|(known, _)| known == name).find_map(|(_, number)| groups.get(*number)),
            };
            if let Some(group) = group {
                out.extend_from_slice(&haystack.original[haystack.original_range(group)]);
            }
            rest = after;
        }
        out.extend_from_slice(rest);
    }
}

/// The `name` or `{name}` that starts `template`, and what follows it. A name is as long as it can be.
fn group_reference(template: &[u8]) -> Option<(&str, &[u8])> {
    let braced = template.strip_prefix(b"{");
    let rest = braced.unwrap_or(template);
    let text = rest.utf8_chunks().next()?.valid();
    let name = text.split(|c: char| !c.is_alphanumeric() && c != '_').next().filter(|name| !name.is_empty())?;
    let after = &rest[name.len()..];
    Some((name, if braced.is_some() { after.strip_prefix(b"}")? } else { after }))
}

/// A pattern that matches exactly `text`.
pub fn quote_meta<T: Text + ?Sized>(text: &T) -> T::Owned {
    let mut out = Vec::new();
    for byte in text.as_ref() {
        if br"\.+*?()|[]{}^$".contains(byte) {
            out.push(b'\\');
        }
        out.push(*byte);
    }
    T::assemble(out)
}

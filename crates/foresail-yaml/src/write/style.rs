//! Which quotes a string gets.

use crate::resolve::{Meaning, Version, resolve};
use crate::timestamp;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Quoting {
    Plain,
    Single,
    Double,
    Literal,
}

/// The kinds of character in a string that bear on its quoting.
#[derive(Clone, Copy)]
pub(super) struct Contents(u8);

impl Contents {
    const SPACE: u8 = 1;
    const NEWLINE: u8 = 2;
    const PUNCTUATION: u8 = 4;
    const UNUSUAL: u8 = 8;

    #[inline]
    pub(super) fn of(text: &str) -> Self {
        let class = |byte: u8| {
            (u8::from(byte == b' ') * Self::SPACE)
                | (u8::from(byte == b'\n') * Self::NEWLINE)
                | (u8::from((byte == b':') | (byte == b'#')) * Self::PUNCTUATION)
                | (u8::from((byte.wrapping_sub(b' ') > b'~' - b' ') & (byte != b'\n')) * Self::UNUSUAL)
        };
        Self(text.bytes().fold(0, |found, byte| found | class(byte)))
    }

    pub(super) fn has_space(self) -> bool {
        self.0 & Self::SPACE != 0
    }

    fn has_newline(self) -> bool {
        self.0 & Self::NEWLINE != 0
    }

    /// Whether there is more than printable ASCII and `\n`.
    pub(super) fn has_unusual(self) -> bool {
        self.0 & Self::UNUSUAL != 0
    }

    pub(super) fn has_break(self, text: &str) -> bool {
        self.has_newline() || (self.has_unusual() && text.contains(is_break))
    }
}

pub(super) fn is_break(character: char) -> bool {
    matches!(character, '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

/// go-yaml escapes everything else, emoji included.
pub(super) fn is_printable(character: char) -> bool {
    matches!(character, '\n' | ' '..='~' | '\u{a0}'..='\u{fefe}' | '\u{ff00}'..='\u{fffd}')
}

#[inline]
pub(super) fn choose(text: &str, contents: Contents, version: Version) -> Quoting {
    let tab_may_stand = version == Version::V3 && contents.has_newline();
    if contents.has_unusual() && !text.chars().all(|c| is_printable(c) || (c == '\t' && tab_may_stand)) {
        return Quoting::Double;
    }
    if contents.has_break(text) {
        let mut breaks = text.match_indices(is_break);
        let ends_line_in_space = if contents.has_unusual() {
            breaks.clone().any(|(at, _)| text[..at].ends_with(' '))
        } else {
            memchr::memchr_iter(b'\n', text.as_bytes()).any(|at| text[..at].ends_with(' '))
        };
        if ends_line_in_space {
            return Quoting::Double;
        }
        if contents.has_newline() {
            return if text.ends_with(' ') { Quoting::Double } else { Quoting::Literal };
        }
        let starts_line_in_space = breaks.any(|(at, found)| text[at + found.len()..].starts_with(' '));
        return if starts_line_in_space { Quoting::Double } else { Quoting::Single };
    }
    if reads_as_other_type(text) {
        Quoting::Double
    } else if has_indicator(text, contents) {
        Quoting::Single
    } else {
        Quoting::Plain
    }
}

/// Whether go-yaml v3 can write this text of several lines as a block scalar.
pub(crate) fn fits_block(text: &str) -> bool {
    choose(text, Contents::of(text), Version::V3) == Quoting::Literal
}

/// Both versions quote what YAML 1.1 would misread.
#[inline]
fn reads_as_other_type(text: &str) -> bool {
    resolve(text, Version::V2) != Meaning::Text
        || (text.starts_with(|c: char| c.is_ascii_digit() || c == '+' || c == '-')
            && (is_base_60(text) || timestamp::to_rfc3339(text).is_some()))
}

/// Whether it is like `12:30` or `1:02:03.5`.
fn is_base_60(text: &str) -> bool {
    let is_digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit() || byte == b'_');
    let text = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let Some((first, places)) = whole.split_once(':') else { return false };
    first.starts_with(|c: char| c.is_ascii_digit())
        && is_digits(first)
        && is_digits(fraction)
        && places.split(':').all(|place| matches!(place.as_bytes(), [b'0'..=b'9'] | [b'0'..=b'5', b'0'..=b'9']))
}

#[inline]
fn has_indicator(text: &str, contents: Contents) -> bool {
    match text.as_bytes() {
        [b'#' | b',' | b'[' | b']' | b'{' | b'}' | b'&' | b'*' | b'!' | b'|' | b'>', ..]
        | [b'\'' | b'"' | b'%' | b'@' | b'`' | b' ', ..]
        | [b'-' | b'?']
        | [b'-' | b'?', b' ', ..]
        | [b'-', b'-', b'-', ..]
        | [b'.', b'.', b'.', ..]
        | [.., b' ' | b':'] => true,
        _ => {
            contents.0 & Contents::PUNCTUATION != 0
                && contents.has_space()
                && (text.contains(": ") || text.contains(" #"))
        }
    }
}

use std::borrow::Cow;

use crate::{Error, ErrorKind, Origin};

/// Text made fit for the reader: it has no forbidden character, and every line ends in `\n`.
pub(crate) struct Source<'a> {
    pub(super) text: Cow<'a, str>,
    pub(super) is_ascii: bool,
    /// The offsets of the `\n` that stand for U+2028 or U+2029, which end a line but keep their identity in a scalar.
    separators: Vec<(usize, char)>,
}

impl<'a> Source<'a> {
    pub(crate) fn new(text: &'a str, start: Option<&Origin>) -> Result<Self, Error> {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        let mut is_ascii = true;
        let mut is_clean = true;
        for (index, chunk) in text.as_bytes().chunks(CHUNK).enumerate() {
            // No early exit, so that the compiler makes vector instructions of it.
            if chunk.iter().fold(false, |found, &byte| found | is_unusual(byte)) {
                is_ascii = false;
                let span = text.floor_char_boundary(index * CHUNK)..text.ceil_char_boundary((index + 1) * CHUNK);
                is_clean &= text[span].chars().all(is_ordinary);
            }
        }
        if is_clean {
            return Ok(Self { text: text.into(), is_ascii, separators: Vec::new() });
        }
        Self::cleaned(text, start)
    }

    fn cleaned(text: &str, start: Option<&Origin>) -> Result<Self, Error> {
        let mut clean = String::with_capacity(text.len());
        let mut separators = Vec::new();
        for (offset, character) in text.char_indices() {
            match character {
                '\r' if text[offset..].starts_with("\r\n") => {}
                '\r' | '\u{85}' => clean.push('\n'),
                '\u{2028}' | '\u{2029}' => {
                    separators.push((clean.len(), character));
                    clean.push('\n');
                }
                _ if is_ordinary(character) => clean.push(character),
                _ => return Err(Error::after(ErrorKind::ControlCharacter, start, &clean)),
            }
        }
        Ok(Self { is_ascii: clean.is_ascii(), text: clean.into(), separators })
    }

    /// The character that the line break at `offset` stands for.
    #[inline]
    pub(super) fn line_break(&self, offset: usize) -> char {
        self.separators.binary_search_by_key(&offset, |&(at, _)| at).map_or('\n', |index| self.separators[index].1)
    }
}

const CHUNK: usize = 128;

fn is_unusual(byte: u8) -> bool {
    (byte.wrapping_sub(b' ') > b'~' - b' ') & (byte != b'\n') & (byte != b'\t')
}

fn is_ordinary(character: char) -> bool {
    matches!(character, '\t' | '\n' | ' '..='~' | '\u{a0}'..='\u{2027}' | '\u{202a}'..='\u{fffd}' | '\u{10000}'..)
}

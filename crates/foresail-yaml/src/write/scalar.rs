//! Strings: quotes, escapes and folding.

use std::fmt::Write;

use super::Writer;
use super::style::{Contents, Quoting, choose, is_break, is_printable};
use crate::resolve::Version;

/// A line is folded at the first lone space past this column.
const WIDTH: usize = 80;

/// The characters that have a one-letter escape.
pub(crate) const ESCAPES: [(char, char); 15] = [
    ('\n', 'n'),
    ('"', '"'),
    ('\\', '\\'),
    ('\t', 't'),
    ('\r', 'r'),
    ('\0', '0'),
    ('\x07', 'a'),
    ('\x08', 'b'),
    ('\x0b', 'v'),
    ('\x0c', 'f'),
    ('\x1b', 'e'),
    ('\u{85}', 'N'),
    ('\u{a0}', '_'),
    ('\u{2028}', 'L'),
    ('\u{2029}', 'P'),
];

impl Writer<'_> {
    /// Writes `key`, unless it has several lines.
    #[inline]
    pub(super) fn simple_key(&mut self, key: &str) -> bool {
        let contents = Contents::of(key);
        let fits = !contents.has_break(key);
        if fits {
            self.string(key, contents, 0, false);
        }
        fits
    }

    pub(super) fn text(&mut self, text: &str, indent: usize) {
        self.string(text, Contents::of(text), indent, self.version == Version::V2);
    }

    #[inline]
    fn string(&mut self, text: &str, contents: Contents, indent: usize, folds: bool) {
        if contents.has_unusual() && self.version == Version::V2 {
            // Go reads its own JSON back as YAML, where these are forbidden, and U+0085 is a line break to fold.
            self.refused |=
                text.contains(|c| matches!(c, '\x7f'..='\u{84}' | '\u{86}'..='\u{9f}' | '\u{fffe}' | '\u{ffff}'));
            if text.contains('\u{85}') {
                let text = fold_next_lines(text);
                return self.string(&text, Contents::of(&text), indent, folds);
            }
        }
        let fold_at = (folds && contents.has_space()).then_some(indent);
        match choose(text, contents, self.version) {
            Quoting::Plain => self.folded(text, fold_at),
            Quoting::Single => self.single_quoted(text, indent, fold_at),
            Quoting::Double => self.double_quoted(text, fold_at),
            Quoting::Literal => self.literal(text, contents, indent),
        }
    }

    fn column(&self) -> usize {
        self.out[self.line_start..].chars().count()
    }

    /// Writes one line of text, and goes on at the indentation `fold_at` wherever it grows too long.
    #[inline]
    fn folded(&mut self, mut text: &str, fold_at: Option<usize>) {
        while let Some(indent) = fold_at
            && self.out.len() - self.line_start + text.len() > WIDTH
        {
            let room = (WIDTH + 1).saturating_sub(self.column());
            let Some((from, _)) = text.char_indices().nth(room) else { break };
            let bytes = text.as_bytes();
            let is_lone_space = |&at: &usize| bytes[at] == b' ' && bytes[at - 1] != b' ' && bytes[at + 1] != b' ';
            let Some(at) = (from.max(1)..bytes.len() - 1).find(is_lone_space) else { break };
            self.out.push_str(&text[..at]);
            self.new_line(indent);
            text = &text[at + 1..];
        }
        self.out.push_str(text);
    }

    fn single_quoted(&mut self, text: &str, indent: usize, fold_at: Option<usize>) {
        self.out.push('\'');
        self.lines(&text.replace('\'', "''"), indent, fold_at);
        self.out.push('\'');
    }

    fn double_quoted(&mut self, text: &str, fold_at: Option<usize>) {
        // go-yaml looks for a byte order mark at the start of the string when it means the current character.
        let escapes_all = text.starts_with('\u{feff}');
        self.out.push('"');
        let mut column = if fold_at.is_some() { self.column() } else { 0 };
        for (at, character) in text.char_indices() {
            if escapes_all || !is_printable(character) || is_break(character) || matches!(character, '"' | '\\') {
                let before = self.out.len();
                self.escape(character);
                column += self.out.len() - before;
            } else if let Some(indent) = fold_at
                && character == ' '
                && column > WIDTH
                && (1..text.len() - 1).contains(&at)
                && !text[..at].ends_with(' ')
            {
                self.new_line(indent);
                if text[at + 1..].starts_with(' ') {
                    self.out.push('\\');
                }
                column = self.column();
            } else {
                self.out.push(character);
                column += 1;
            }
        }
        self.out.push('"');
    }

    fn escape(&mut self, character: char) {
        match (ESCAPES.iter().find(|&&(escaped, _)| escaped == character), u32::from(character)) {
            (Some((_, letter)), _) => write!(self.out, "\\{letter}"),
            (None, code @ ..=0xff) => write!(self.out, "\\x{code:02X}"),
            (None, code @ ..=0xffff) => write!(self.out, "\\u{code:04X}"),
            (None, code) => write!(self.out, "\\U{code:08X}"),
        }
        .expect("a string takes any text");
    }

    fn literal(&mut self, text: &str, contents: Contents, indent: usize) {
        self.out.push('|');
        if text.starts_with(|c| c == ' ' || is_break(c)) {
            self.out.push('2');
        }
        match text.strip_suffix(is_break) {
            None => self.out.push('-'),
            Some(rest) if rest.is_empty() || rest.ends_with(is_break) => self.out.push('+'),
            Some(_) => {}
        }
        self.line_break('\n');
        if contents.has_unusual() {
            return self.lines(text, indent, None);
        }
        let mut from = 0;
        for end in memchr::memchr_iter(b'\n', text.as_bytes()).chain([text.len()]) {
            if end > from {
                self.new_line(indent);
                self.out.push_str(&text[from..end]);
            }
            if end < text.len() {
                self.line_break('\n');
            }
            from = end + 1;
        }
    }

    /// Writes text with its own line breaks of any kind, and indents each line that isn't empty.
    fn lines(&mut self, text: &str, indent: usize, fold_at: Option<usize>) {
        for piece in text.split_inclusive(is_break) {
            let line = piece.strip_suffix(is_break).unwrap_or(piece);
            if !line.is_empty() && self.out.len() == self.line_start {
                self.new_line(indent);
            }
            self.folded(line, fold_at);
            if let Some(character) = piece[line.len()..].chars().next() {
                self.line_break(character);
            }
        }
    }
}

/// What is left of each U+0085, and the spaces around it, after YAML's folding of a quoted string.
fn fold_next_lines(mut text: &str) -> String {
    let mut folded = String::new();
    while let Some((before, after)) = text.split_once('\u{85}') {
        text = after.trim_start_matches([' ', '\u{85}']);
        folded.push_str(before.trim_end_matches(' '));
        match after[..after.len() - text.len()].matches('\u{85}').count() {
            0 => folded.push(' '),
            more => folded.push_str(&"\n".repeat(more)),
        }
    }
    folded + text
}

//! Plain and quoted scalars.

use std::borrow::Cow;

use super::{Item, Reader, Result};
use crate::{Style, Syntax};

impl<'a> Reader<'a> {
    /// Reads a scalar without quotes, and the white space after it.
    #[inline]
    pub(super) fn plain(&mut self, indent: usize, in_brackets: bool) -> Result<Item<'a>> {
        let is_indicator = match self.peek() {
            b'?' if in_brackets => true,
            b'-' | b'?' | b':' => self.is_space_at(self.at.offset + 1),
            b',' | b']' | b'}' | b'#' | b'&' | b'!' | b'|' | b'>' | b'%' | b'@' | b'`' => true,
            byte => byte <= b' ',
        };
        if is_indicator {
            return Err(self.error(Syntax::ExpectedValue));
        }
        let mut text = Cow::Borrowed(self.plain_line(in_brackets));
        while self.peek() == b'\n' {
            let gap = self.at.offset;
            while self.peek() == b'\n' {
                self.skip_break();
                self.skip_spaces();
                if self.peek() == b'\t' && self.at.column() < indent {
                    return Err(self.error(Syntax::Tab));
                }
                self.skip_blanks();
            }
            self.block_may_start = true;
            if (!in_brackets && self.at.column() < indent) || self.peek() == b'#' || self.at_document_end() {
                break;
            }
            let gap = gap..self.at.offset;
            let line = self.plain_line(in_brackets);
            if line.is_empty() {
                break;
            }
            self.block_may_start = false;
            self.fold(gap, text.to_mut());
            text.to_mut().push_str(line);
        }
        Ok(Item::Scalar(text, Style::Plain))
    }

    /// Takes as much of this line as is plain text, less the blanks at its end.
    #[inline]
    fn plain_line(&mut self, in_brackets: bool) -> &'a str {
        let from = self.at.offset;
        loop {
            let rest = self.rest();
            let stop = if in_brackets {
                rest.iter().position(|byte| b"\n:#,?[]{}".contains(byte))
            } else {
                memchr::memchr3(b'\n', b':', b'#', rest)
            };
            self.at.offset += stop.unwrap_or(rest.len());
            match self.peek() {
                b':' if !self.is_space_at(self.at.offset + 1) => self.at.offset += 1,
                b'#' if !self.is_space_at(self.at.offset - 1) => self.at.offset += 1,
                _ => return self.text[from..self.at.offset].trim_ascii_end(),
            }
        }
    }

    /// Appends what the white space between two lines stands for: one break is a space, and more lose the first.
    fn fold(&self, gap: std::ops::Range<usize>, text: &mut String) {
        let mut breaks = gap.filter(|&at| self.byte(at) == b'\n').map(|at| self.source.line_break(at)).peekable();
        if breaks.next_if_eq(&'\n').is_some() && breaks.peek().is_none() {
            text.push(' ');
        }
        text.extend(breaks);
    }

    pub(super) fn quoted(&mut self) -> Result<Item<'a>> {
        let open = self.at;
        let quote = self.peek();
        let (style, escape) = if quote == b'"' { (Style::DoubleQuoted, b'\\') } else { (Style::SingleQuoted, quote) };
        self.at.offset += 1;
        let mut text = String::new();
        loop {
            let from = self.at.offset;
            let stop = memchr::memchr3(quote, escape, b'\n', self.rest()).filter(|_| !self.at_document_end());
            self.at.offset += stop.ok_or_else(|| self.error_at(open, Syntax::UnclosedQuote))?;
            let run = &self.text[from..self.at.offset];
            match (self.peek(), self.byte(self.at.offset + 1)) {
                (b'\n', _) => {
                    text.push_str(run.trim_ascii_end());
                    let gap = self.skip_gap();
                    self.fold(gap, &mut text);
                }
                (b'\'', b'\'') => {
                    text.push_str(run);
                    text.push('\'');
                    self.at.offset += 2;
                }
                (b'\\', b'\n') => {
                    text.push_str(run);
                    self.at.offset += 1;
                    let breaks = self.skip_gap().skip(1).filter(|&at| self.byte(at) == b'\n');
                    text.extend(breaks.map(|at| self.source.line_break(at)));
                }
                (b'\\', _) => {
                    text.push_str(run);
                    text.push(self.escape().ok_or_else(|| self.error(Syntax::InvalidEscape))?);
                }
                _ => {
                    self.at.offset += 1;
                    return Ok(Item::Scalar(if text.is_empty() { run.into() } else { (text + run).into() }, style));
                }
            }
        }
    }

    fn skip_gap(&mut self) -> std::ops::Range<usize> {
        let from = self.at.offset;
        while self.peek() == b'\n' {
            self.skip_break();
            self.skip_spaces();
            self.skip_blanks();
        }
        from..self.at.offset
    }

    /// Reads the escape at the cursor, which stays where it is if that is invalid.
    fn escape(&mut self) -> Option<char> {
        let after = self.at.offset + 2;
        let code = |count: usize| {
            let digits = self.text.get(after..after + count).filter(|digits| !digits.starts_with('+'))?;
            Some((char::from_u32(u32::from_str_radix(digits, 16).ok()?)?, count))
        };
        let (character, digits) = match self.byte(after - 1) {
            b'x' => code(2)?,
            b'u' => code(4)?,
            b'U' => code(8)?,
            byte @ (b' ' | b'\t' | b'\'') => (byte.into(), 0),
            byte => (crate::write::ESCAPES.iter().find(|&&(_, letter)| letter == char::from(byte))?.0, 0),
        };
        self.at.offset = after + digits;
        Some(character)
    }
}

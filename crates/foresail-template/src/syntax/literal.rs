//! Go's literals: strings, characters and numbers.

use super::ast::Number;
use super::cursor::Cursor;
use crate::Str;
use crate::error::Result;
use crate::strconv::{parse_float, parse_int};
use crate::value::{push_char, runes};

/// What an escape stands for: `\x41` and `\101` are bytes, the others characters.
enum Escaped {
    Byte(u8),
    Char(char),
}

impl Cursor<'_> {
    /// Reads a string in `"` or in backquotes.
    pub(super) fn string(&mut self) -> Result<Str> {
        let start = self.at;
        if self.eat(b'`') {
            let rest = self.rest();
            let length =
                memchr::memchr(b'`', rest).ok_or_else(|| self.error_at(start, "unterminated raw quoted string"))?;
            self.at += length + 1;
            return Ok(rest[..length].iter().copied().filter(|&byte| byte != b'\r').collect::<Vec<_>>().into());
        }
        self.at += 1;
        let mut text = Vec::new();
        loop {
            let rest = self.rest();
            let length = memchr::memchr3(b'"', b'\\', b'\n', rest).filter(|&at| rest[at] != b'\n');
            let length = length.ok_or_else(|| self.error_at(start, "unterminated quoted string"))?;
            self.at += length + 1;
            if rest[length] == b'"' && text.is_empty() {
                return Ok(rest[..length].into());
            }
            text.extend_from_slice(&rest[..length]);
            if rest[length] == b'"' {
                return Ok(text.into());
            }
            match self.escape(b'"').ok_or_else(|| self.error_at(start, "invalid syntax of an escape in a string"))? {
                Escaped::Byte(byte) => text.push(byte),
                Escaped::Char(rune) => push_char(&mut text, rune),
            }
        }
    }

    /// Reads what follows a backslash.
    fn escape(&mut self, quote: u8) -> Option<Escaped> {
        let letter = self.peek()?;
        self.at += usize::from(!letter.is_ascii_digit());
        let mut digits = |count: usize, radix: u32| {
            let digits = self.rest().get(..count)?;
            self.at += count;
            digits.iter().try_fold(0, |value: u32, &digit| Some(value * radix + char::from(digit).to_digit(radix)?))
        };
        Some(match letter {
            b'x' => Escaped::Byte(digits(2, 16)? as u8),
            b'0'..=b'7' => Escaped::Byte(digits(3, 8)?.try_into().ok()?),
            b'u' => Escaped::Char(char::from_u32(digits(4, 16)?)?),
            b'U' => Escaped::Char(char::from_u32(digits(8, 16)?)?),
            _ if letter == quote || letter == b'\\' => Escaped::Byte(letter),
            _ => Escaped::Byte(7 + b"abtnvfr".iter().position(|&name| name == letter)? as u8),
        })
    }

    pub(super) fn character(&mut self) -> Result<Number> {
        let start = self.at;
        self.at += 1;
        let code = match runes(&self.rest()[..self.rest().len().min(4)]).next() {
            None | Some(('\'' | '\n', _)) => None,
            Some((rune, bytes)) => {
                self.at += bytes.len();
                match if rune == '\\' { self.escape(b'\'') } else { Some(Escaped::Char(rune)) } {
                    Some(Escaped::Byte(byte)) => Some(u32::from(byte)),
                    Some(Escaped::Char(rune)) => Some(rune.into()),
                    None => None,
                }
            }
        };
        match code {
            Some(code) if self.eat(b'\'') => Ok(Number::Int(code.into())),
            _ => Err(self.error_at(start, "malformed character constant")),
        }
    }

    pub(super) fn number(&mut self) -> Result<Number> {
        let start = self.at;
        let first = self.numeral();
        let number = if matches!(self.peek(), Some(b'+' | b'-')) {
            let imaginary = self.numeral().strip_suffix('i').and_then(parse_float);
            parse_float(&first).zip(imaginary).map(|(real, imaginary)| Number::Complex(real, imaginary))
        } else if let Some(imaginary) = first.strip_suffix('i') {
            parse_float(imaginary).map(|imaginary| Number::Complex(0.0, imaginary))
        } else if let Some(whole) = parse_int(&first) {
            i64::try_from(whole).map(Number::Int).ok().or(u64::try_from(whole).ok().map(|_| Number::TooLarge))
        } else {
            parse_float(&first)
                .filter(|number| number.is_finite() && first.contains(['.', 'e', 'E', 'p', 'P']))
                .map(Number::Float)
        };
        let written = String::from_utf8_lossy(self.since(start));
        number.ok_or_else(|| self.error_at(start, format_args!("bad number syntax: {written:?}")))
    }

    /// Passes what could be one number.
    fn numeral(&mut self) -> String {
        let start = self.at;
        let is_sign = |byte| matches!(byte, b'+' | b'-');
        self.eat_if(is_sign);
        let exponent = if matches!(self.rest(), [b'0', b'x' | b'X', ..]) { b'p' } else { b'e' };
        self.letters();
        if self.eat(b'.') {
            self.letters();
        }
        if self.since(start).last().is_some_and(|last| last.to_ascii_lowercase() == exponent) && self.eat_if(is_sign) {
            self.letters();
        }
        String::from_utf8_lossy(self.since(start)).into_owned()
    }
}

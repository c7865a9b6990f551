//! Go's literals: strings, characters and numbers.

use super::ast::Number;
use super::cursor::Cursor;
use crate::Str;
use crate::error::Result;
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

fn split_sign(text: &str) -> (bool, &str) {
    (text.starts_with('-'), text.strip_prefix(['+', '-']).unwrap_or(text))
}

/// `text` without its underscores, each of which must stand between digits or after a base's prefix.
fn without_underscores(text: &str) -> Option<String> {
    let bytes = text.as_bytes();
    let prefix = if let [b'0', letter, ..] = bytes { letter.to_ascii_lowercase() } else { 0 };
    let is_digit = |at: usize| {
        bytes.get(at).is_some_and(|byte| byte.is_ascii_digit() || prefix == b'x' && byte.is_ascii_hexdigit())
            || at == 1 && b"box".contains(&prefix)
    };
    let valid = text.match_indices('_').all(|(at, _)| at > 0 && is_digit(at - 1) && is_digit(at + 1));
    valid.then(|| text.replace('_', "").to_ascii_lowercase())
}

/// Go's `strconv.ParseInt` with base 0: a prefix chooses the base, and a leading zero means octal.
pub(crate) fn parse_int(text: &str) -> Option<i128> {
    let (negative, unsigned) = split_sign(text);
    let plain = without_underscores(unsigned)?;
    let (radix, digits) = match plain.as_bytes() {
        [b'0', b'x', ..] => (16, &plain[2..]),
        [b'0', b'o', ..] => (8, &plain[2..]),
        [b'0', b'b', ..] => (2, &plain[2..]),
        [b'0', _, ..] => (8, &plain[1..]),
        _ => (10, &plain[..]),
    };
    let magnitude = i128::from(u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?);
    Some(if negative { -magnitude } else { magnitude })
}

/// Go's `strconv.ParseFloat`, for which a number that is too large is an error.
pub(crate) fn parse_float(text: &str) -> Option<f64> {
    let (negative, unsigned) = split_sign(text);
    let plain = without_underscores(unsigned)?;
    let magnitude = match plain.as_str() {
        "inf" | "infinity" => f64::INFINITY,
        "nan" if unsigned.len() == text.len() => f64::NAN,
        _ if plain.starts_with(['+', '-']) => return None,
        _ => plain.strip_prefix("0x").map_or_else(|| plain.parse().ok(), parse_hex_float).filter(|n| n.is_finite())?,
    };
    Some(if negative { -magnitude } else { magnitude })
}

fn parse_hex_float(text: &str) -> Option<f64> {
    let (mantissa, exponent) = text.split_once('p')?;
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = u128::from_str_radix(&[whole, fraction].concat(), 16).ok().filter(|_| !whole.starts_with('+'))?;
    Some(digits as f64 * (f64::from(exponent.parse::<i32>().ok()?) - 4.0 * fraction.len() as f64).exp2())
}

//! The lexical rules: delimiters, trim markers, words.

use std::fmt;

use super::ast::{Source, Span};
use crate::error::Result;
use crate::value::runes;
use crate::{Error, ErrorKind};

pub(super) fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r' | b'\n')
}

pub(super) struct Cursor<'s> {
    source: &'s Source,
    text: &'s [u8],
    left: memchr::memmem::Finder<'static>,
    right: &'static [u8],
    pub(super) at: usize,
}

impl<'s> Cursor<'s> {
    pub(super) fn new(source: &'s Source) -> Self {
        let (left, right) = source.syntax.delimiters;
        Self { source, text: &source.text, left: memchr::memmem::Finder::new(left), right: right.as_bytes(), at: 0 }
    }

    pub(super) fn rest(&self) -> &'s [u8] {
        &self.text[self.at..]
    }

    pub(super) fn since(&self, start: usize) -> &'s [u8] {
        &self.text[start..self.at]
    }

    pub(super) fn peek(&self) -> Option<u8> {
        self.text.get(self.at).copied()
    }

    pub(super) fn eat(&mut self, byte: u8) -> bool {
        self.eat_if(|next| next == byte)
    }

    pub(super) fn eat_if(&mut self, accept: impl Fn(u8) -> bool) -> bool {
        let found = self.peek().is_some_and(accept);
        self.at += usize::from(found);
        found
    }

    #[cold]
    pub(super) fn error_at(&self, at: usize, message: impl fmt::Display) -> Error {
        Error::of(ErrorKind::Syntax, message).at(|| self.source.place(Span::new(at, at), None))
    }

    #[cold]
    pub(super) fn unexpected(&self, context: &str) -> Error {
        match runes(self.rest()).next() {
            None => self.error_at(self.at, "unclosed action"),
            Some(_) if self.at_close() => self.error_at(self.at, format_args!("unexpected end of action in {context}")),
            Some((rune, _)) => self.error_at(self.at, format_args!("unexpected {rune:?} in {context}")),
        }
    }

    /// Passes the text up to the next action and that action's opening. Also says whether there is one.
    pub(super) fn text(&mut self) -> (Span, bool) {
        let start = self.at;
        let Some(length) = self.left.find(self.rest()) else {
            self.at = self.text.len();
            return (Span::new(start, self.at), false);
        };
        let mut end = start + length;
        self.at = end + self.left.needle().len();
        if matches!(self.rest(), [b'-', next, ..] if is_space(*next)) {
            self.at += 2;
            end -= self.text[start..end].iter().rev().take_while(|&&byte| is_space(byte)).count();
        }
        (Span::new(start, end), true)
    }

    /// Passes a comment with its closing delimiter, if one starts here.
    pub(super) fn comment(&mut self) -> Result<bool> {
        let Some(inside) = self.rest().strip_prefix(b"/*") else { return Ok(false) };
        let length = memchr::memmem::find(inside, b"*/").ok_or_else(|| self.error_at(self.at, "unclosed comment"))?;
        self.at += length + 4;
        if !self.eat_close() {
            return Err(self.error_at(self.at, "comment ends before closing delimiter"));
        }
        Ok(true)
    }

    fn starts_with_right(&self, text: &[u8]) -> bool {
        text.first() == self.right.first() && text.starts_with(self.right)
    }

    fn at_trimming_close(&self) -> bool {
        matches!(self.rest(), [space, b'-', rest @ ..] if is_space(*space) && self.starts_with_right(rest))
    }

    pub(super) fn at_close(&self) -> bool {
        self.starts_with_right(self.rest()) || self.at_trimming_close()
    }

    /// Passes the end of an action, if it is here, and the white space that it trims.
    pub(super) fn eat_close(&mut self) -> bool {
        if self.at_trimming_close() {
            self.at += 2 + self.right.len();
            while self.eat_if(is_space) {}
        } else if self.starts_with_right(self.rest()) {
            self.at += self.right.len();
        } else {
            return false;
        }
        true
    }

    pub(super) fn close(&mut self, context: &str) -> Result<()> {
        self.skip_space();
        if self.eat_close() { Ok(()) } else { Err(self.unexpected(context)) }
    }

    /// Passes white space inside an action, and says whether there was any.
    pub(super) fn skip_space(&mut self) -> bool {
        let start = self.at;
        while self.peek().is_some_and(is_space) && !self.at_trimming_close() {
            self.at += 1;
        }
        self.at > start
    }

    /// Passes letters, digits and `_`.
    pub(super) fn letters(&mut self) -> &'s [u8] {
        let start = self.at;
        loop {
            while self.eat_if(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {}
            if self.peek().is_none_or(|byte| byte.is_ascii()) {
                return self.since(start);
            }
            match runes(&self.rest()[..self.rest().len().min(4)]).next() {
                Some((rune, bytes)) if rune.is_alphanumeric() => self.at += bytes.len(),
                _ => return self.since(start),
            }
        }
    }

    /// Passes a name, which may be empty, and which only certain characters may follow.
    pub(super) fn word(&mut self) -> Result<&'s str> {
        let word = std::str::from_utf8(self.letters()).unwrap_or_default();
        match self.peek() {
            None | Some(b' ' | b'\t' | b'\r' | b'\n' | b'.' | b',' | b'|' | b':' | b')' | b'(') => Ok(word),
            _ if self.at_close() => Ok(word),
            Some(b'-') => Err(self.error_at(self.at, "bad character '-' in a name: use `index` for a key with a dash")),
            _ => Err(self.unexpected("a name")),
        }
    }

    /// Passes `keyword`, if it is the next word.
    pub(super) fn eat_keyword(&mut self, keyword: &str) -> bool {
        let start = self.at;
        let found = self.rest().starts_with(keyword.as_bytes()) && self.word().is_ok_and(|word| word == keyword);
        if !found {
            self.at = start;
        }
        found
    }
}

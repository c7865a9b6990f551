//! The format string of `printf`.

use super::append;
use super::printer::{Printer, Spec};
use crate::Value;
use crate::budget::Budget;
use crate::error::Result;
use crate::value::runes;

/// The largest width or precision that Go takes.
const MAX_WIDTH: usize = 1_000_000;

/// `fmt.Sprintf`. A mistake in the format shows in the output, as `%!…`.
pub(crate) fn sprintf(format: &[u8], arguments: &[Value], budget: &Budget) -> Result<Vec<u8>> {
    let out = Vec::with_capacity(format.len() + 32);
    let mut formatter = Formatter { rest: format, arguments, out, next: 0, reordered: false, bad_index: false };
    while let Some(length) = memchr::memchr(b'%', formatter.rest) {
        formatter.out.extend_from_slice(&formatter.rest[..length]);
        formatter.rest = &formatter.rest[length + 1..];
        formatter.directive(budget)?;
    }
    let Formatter { rest, mut out, next, reordered, .. } = formatter;
    out.extend_from_slice(rest);
    if !reordered && next < arguments.len() {
        for (index, extra) in arguments[next..].iter().enumerate() {
            out.extend_from_slice(if index == 0 { b"%!(EXTRA " } else { b", " });
            if !extra.is_nil() {
                append!(&mut out, "{}=", extra.type_name());
            }
            super::write(&mut out, extra, budget)?;
        }
        out.push(b')');
    }
    Ok(out)
}

struct Formatter<'a> {
    rest: &'a [u8],
    arguments: &'a [Value],
    out: Vec<u8>,
    next: usize,
    /// Whether any `[n]` was used, after which unused arguments are no mistake.
    reordered: bool,
    bad_index: bool,
}

impl Formatter<'_> {
    fn eat(&mut self, byte: u8) -> bool {
        self.rest.strip_prefix(&[byte]).map(|rest| self.rest = rest).is_some()
    }

    fn directive(&mut self, budget: &Budget) -> Result<()> {
        self.bad_index = false;
        let mut spec = self.flags();
        self.width_and_precision(&mut spec);
        let Some((verb, bytes)) = runes(&self.rest[..self.rest.len().min(4)]).next() else {
            self.out.extend_from_slice(b"%!(NOVERB)");
            return Ok(());
        };
        self.rest = &self.rest[bytes.len()..];
        match self.arguments.get(self.next) {
            _ if verb == '%' => self.out.push(b'%'),
            _ if self.bad_index => append!(&mut self.out, "%!{verb}(BADINDEX)"),
            None => append!(&mut self.out, "%!{verb}(MISSING)"),
            Some(argument) => {
                if let 'v' | 'w' = verb {
                    spec.go_syntax = std::mem::take(&mut spec.sharp);
                    spec.field_names = std::mem::take(&mut spec.plus);
                }
                self.next += 1;
                Printer { out: &mut self.out, spec }.argument(argument, verb, budget.walk())?;
            }
        }
        budget.check_size(self.out.len())
    }

    fn flags(&mut self) -> Spec {
        let mut spec = Spec::default();
        loop {
            *match self.rest.first() {
                Some(b'#') => &mut spec.sharp,
                Some(b'0') => &mut spec.zero,
                Some(b'+') => &mut spec.plus,
                Some(b'-') => &mut spec.minus,
                Some(b' ') => &mut spec.space,
                _ => return spec,
            } = true;
            self.rest = &self.rest[1..];
        }
    }

    fn width_and_precision(&mut self, spec: &mut Spec) {
        let mut indexed = self.index();
        if self.eat(b'*') {
            match self.starred() {
                Some(width) => (spec.width, spec.minus) = (width.unsigned_abs() as usize, spec.minus || width < 0),
                None => self.out.extend_from_slice(b"%!(BADWIDTH)"),
            }
            indexed = false;
        } else if let Some(width) = self.number() {
            spec.width = width;
            self.bad_index |= indexed;
        }
        if self.rest.len() > 1 && self.eat(b'.') {
            self.bad_index |= indexed;
            indexed = self.index();
            if self.eat(b'*') {
                spec.precision = self.starred().and_then(|precision| precision.try_into().ok());
                if spec.precision.is_none() {
                    self.out.extend_from_slice(b"%!(BADPREC)");
                }
                indexed = false;
            } else {
                spec.precision = self.number().or(Some(0));
            }
        }
        if !indexed {
            self.index();
        }
    }

    fn number(&mut self) -> Option<usize> {
        let mut number = None;
        while let [digit @ b'0'..=b'9', rest @ ..] = self.rest {
            if number > Some(MAX_WIDTH) {
                self.rest = &[];
                return None;
            }
            number = Some(number.unwrap_or(0) * 10 + usize::from(digit - b'0'));
            self.rest = rest;
        }
        number
    }

    /// Takes the argument that a `*` stands for.
    fn starred(&mut self) -> Option<i64> {
        let argument = self.arguments.get(self.next)?;
        self.next += 1;
        if let Value::Int(number, _) = argument {
            Some(*number).filter(|n| n.unsigned_abs() <= MAX_WIDTH as u64)
        } else {
            None
        }
    }

    /// Reads `[n]`, and says whether it was well formed.
    fn index(&mut self) -> bool {
        if !self.eat(b'[') {
            return false;
        }
        self.reordered = true;
        let close = memchr::memchr(b']', self.rest).filter(|_| self.rest.len() > 1);
        let position = close.and_then(|close| {
            let (digits, rest) = self.rest.split_at(close);
            self.rest = &rest[1..];
            std::str::from_utf8(digits).ok().filter(|digits| !digits.starts_with('+'))?.parse::<usize>().ok()
        });
        match position {
            Some(position) if (1..=self.arguments.len()).contains(&position) => self.next = position - 1,
            _ => self.bad_index = true,
        }
        position.is_some()
    }
}

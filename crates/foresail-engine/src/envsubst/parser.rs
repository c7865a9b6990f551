use std::borrow::Cow;

use super::operation::{Extent, Operation, Place};
use super::{SOURCE_PREFIXES, Syntax, SyntaxError};

pub(super) const MAX_DEPTH: usize = 64;

const BAD_SUBSTITUTION: &str = "bad substitution";

pub(super) enum Part<'a> {
    Text(Cow<'a, str>),
    Expression(Expression<'a>),
}

pub(super) struct Expression<'a> {
    pub offset: usize,
    /// The offset after its `}`.
    pub end: usize,
    pub name: &'a str,
    pub operation: Operation,
    pub arguments: Vec<Vec<Part<'a>>>,
}

pub(super) fn parse(text: &str, syntax: Syntax) -> Result<Vec<Part<'_>>, SyntaxError> {
    let mut parser = Parser { length: text.len(), rest: text, syntax, depth: 0 };
    let mut parts = Vec::new();
    while let Some(dollar) = parser.rest.find('$') {
        parts.push(Part::Text(parser.take(dollar).into()));
        let offset = parser.offset();
        if parser.rest.starts_with("${") {
            parts.push(parser.expression().map_err(|cause| SyntaxError { offset, cause })?);
        } else {
            parts.push(Part::Text(parser.take(1).into()));
            if syntax != Syntax::Chart || parser.rest.starts_with("${") {
                parser.eat("$");
            }
        }
    }
    parts.push(Part::Text(parser.rest.into()));
    Ok(parts)
}

struct Parser<'a> {
    length: usize,
    rest: &'a str,
    syntax: Syntax,
    depth: usize,
}

type Parsed<T> = Result<T, &'static str>;

impl<'a> Parser<'a> {
    fn offset(&self) -> usize {
        self.length - self.rest.len()
    }

    fn take(&mut self, length: usize) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(length);
        taken
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn eat_all(&mut self, repeated: char) {
        self.rest = self.rest.trim_start_matches(repeated);
    }

    fn expression(&mut self) -> Parsed<Part<'a>> {
        let offset = self.offset();
        let whole = self.rest;
        self.eat("${");
        let is_source = self.syntax != Syntax::Flux && SOURCE_PREFIXES.iter().any(|start| self.rest.starts_with(start));
        let is_length = self.eat("#");
        let in_name = |c: char| c.is_alphanumeric() || c == '_' || (is_source && c == '.');
        let name = self.take(self.rest.find(|c| !in_name(c)).unwrap_or(self.rest.len()));
        if name.is_empty() {
            return Err(if is_length { BAD_SUBSTITUTION } else { "unable to parse variable name" });
        }
        if self.depth == MAX_DEPTH {
            return Err(super::TOO_DEEP);
        }
        self.depth += 1;
        let (operation, arguments) = if is_length { (Operation::Length, Vec::new()) } else { self.operation()? };
        self.depth -= 1;
        if !self.eat("}") {
            return Err(if operation == Operation::None { "missing closing brace" } else { BAD_SUBSTITUTION });
        }
        Ok(if is_source && self.syntax == Syntax::KeepSourceVariables {
            Part::Text(whole[..self.offset() - offset].into())
        } else {
            Part::Expression(Expression { offset, end: self.offset(), name, operation, arguments })
        })
    }

    fn operation(&mut self) -> Parsed<(Operation, Vec<Vec<Part<'a>>>)> {
        if [":=", ":-", ":?", ":+", "="].iter().any(|mark| self.eat(mark)) {
            let mut default = Vec::new();
            while !self.rest.starts_with('}') {
                default.push(self.argument("}", false)?);
            }
            return Ok((Operation::Default, vec![default]));
        }
        if self.eat(":") {
            let mut bounds = vec![vec![self.argument(":}", false)?]];
            if self.rest.starts_with(':') {
                self.eat_all(':');
                bounds.push(vec![self.argument("}", false)?]);
            }
            return Ok((Operation::Substring, bounds));
        }
        if self.eat("/") {
            let marks = [("/", Place::Everywhere), ("#", Place::Start), ("%", Place::End)];
            let place = marks.iter().find(|(mark, _)| self.eat(mark)).map_or(Place::First, |&(_, place)| place);
            let mut texts = vec![vec![self.argument("/", true)?]];
            if !self.rest.starts_with('/') {
                return Err(BAD_SUBSTITUTION);
            }
            self.eat_all('/');
            if !self.rest.starts_with('}') {
                texts.push(vec![self.argument("}", true)?]);
            }
            return Ok((Operation::Replace(place), texts));
        }
        let trims = [
            ("##", Operation::TrimStart(Extent::Longest)),
            ("#", Operation::TrimStart(Extent::Shortest)),
            ("%%", Operation::TrimEnd(Extent::Longest)),
            ("%", Operation::TrimEnd(Extent::Shortest)),
        ];
        if let Some(&(_, trim)) = trims.iter().find(|(mark, _)| self.eat(mark)) {
            return Ok((trim, vec![vec![self.argument("}", false)?]]));
        }
        // Flux accepts a mixed pair, and does nothing for it.
        let cases = [
            ("^^", Operation::Upper),
            (",,", Operation::Lower),
            ("^,", Operation::None),
            (",^", Operation::None),
            ("^", Operation::UpperFirst),
            (",", Operation::LowerFirst),
        ];
        Ok((cases.iter().find(|(mark, _)| self.eat(mark)).map_or(Operation::None, |&(_, case)| case), Vec::new()))
    }

    /// One expression, or one run of text up to any of `stops`. Only a replacement's texts have escapes.
    fn argument(&mut self, stops: &str, escapes: bool) -> Parsed<Part<'a>> {
        if self.rest.starts_with("${") {
            return self.expression();
        }
        let mut text = String::new();
        while let Some(next) = self.rest.chars().next().filter(|&next| !stops.contains(next)) {
            if escapes && ["$$", r"\\", r"\/"].iter().any(|pair| self.rest.starts_with(pair)) {
                text.push_str(&self.take(2)[1..]);
            } else if self.rest.starts_with("${") {
                break;
            } else {
                text.push_str(self.take(next.len_utf8()));
            }
        }
        if text.is_empty() { Err("unable to parse substitution within function") } else { Ok(Part::Text(text.into())) }
    }
}

//! Pipelines, commands and operands.

use super::ast::{Chain, Command, Operand, Pipeline, Span};
use super::parser::Parser;
use crate::Function;
use crate::error::Result;
use crate::value::Key;

const KEYWORDS: [&str; 10] = ["block", "break", "continue", "define", "else", "end", "if", "range", "template", "with"];

impl<'s> Parser<'s> {
    /// Reads up to the end of the action or a closing parenthesis.
    pub(super) fn pipeline(&mut self, context: &str) -> Result<Pipeline> {
        self.cursor.skip_space();
        let start = self.cursor.at;
        let (names, declares) = self.targets(context)?;
        let announced: Vec<_> = names.iter().map(|name| self.scope.announce(name)).collect();
        let mut commands = Vec::with_capacity(1);
        let mut end = start;
        loop {
            self.cursor.skip_space();
            if self.at_pipeline_end() {
                break;
            }
            let command = self.command()?;
            if !commands.is_empty() && command.head.is_constant() {
                let message = format_args!("non executable command in pipeline stage {}", commands.len() + 1);
                return Err(self.cursor.error_at(command.span.range().start, message));
            }
            end = command.span.range().end;
            commands.push(command);
        }
        if commands.is_empty() {
            return Err(self.cursor.error_at(start, format_args!("missing value for {context}")));
        }
        let slot = |(name, index): (&&str, usize)| {
            if declares { self.scope.bound(index) } else { self.scope.resolve(name).flatten() }
        };
        let targets = names.iter().zip(announced).map(slot).collect();
        Ok(Pipeline { targets, commands: commands.into(), span: Span::new(start, end) })
    }

    fn at_pipeline_end(&self) -> bool {
        self.cursor.at_close() || self.cursor.peek() == Some(b')')
    }

    /// Reads `$a :=`, `$a =` or `$a, $b :=`, and says whether that declares them.
    fn targets(&mut self, context: &str) -> Result<(Vec<&'s str>, bool)> {
        let mut names = Vec::new();
        loop {
            let start = self.cursor.at;
            if !self.cursor.eat(b'$') {
                if names.is_empty() {
                    return Ok((names, false));
                }
                return Err(self.cursor.error_at(start, "range can only initialize variables"));
            }
            let name = self.cursor.word()?;
            self.cursor.skip_space();
            let declares = self.cursor.rest().starts_with(b":=");
            if declares || self.cursor.peek() == Some(b'=') {
                self.cursor.at += 1 + usize::from(declares);
                names.push(name);
                return Ok((names, declares));
            }
            if !self.cursor.eat(b',') {
                self.cursor.at = start;
                return Ok((names, true));
            }
            if context != "range" || !names.is_empty() {
                return Err(self.cursor.error_at(start, format_args!("too many declarations in {context}")));
            }
            names.push(name);
            self.cursor.skip_space();
        }
    }

    /// Reads a command, and the `|` after it.
    fn command(&mut self) -> Result<Command> {
        let start = self.cursor.at;
        let first = self.operands.len();
        let head = self.operand()?;
        loop {
            let span = Span::new(start, self.cursor.at);
            let spaced = self.cursor.skip_space();
            if self.at_pipeline_end() || self.cursor.eat(b'|') {
                return Ok(Command { head, arguments: self.operands.drain(first..).collect(), span });
            }
            if !spaced {
                return Err(self.cursor.unexpected("operand"));
            }
            let argument = self.operand()?;
            self.operands.push(argument);
        }
    }

    fn at_field(&self) -> bool {
        matches!(self.cursor.rest(), [b'.', next, ..] if next.is_ascii_alphabetic() || *next == b'_' || !next.is_ascii())
    }

    fn operand(&mut self) -> Result<Operand> {
        let start = self.cursor.at;
        let base = if self.at_field() {
            Operand::Dot
        } else {
            let term = self.term()?;
            if !self.at_field() {
                return Ok(term);
            }
            if term.is_constant() {
                return Err(self.cursor.unexpected("operand"));
            }
            term
        };
        while self.at_field() {
            self.cursor.at += 1;
            let name = self.cursor.word()?;
            self.fields.push(Key::new(name.into()));
        }
        let fields = self.fields.drain(..).collect();
        let span = Span::new(start, self.cursor.at);
        Ok(Operand::Fields(Box::new(Chain { base, fields, span })))
    }

    fn term(&mut self) -> Result<Operand> {
        let start = self.cursor.at;
        match self.cursor.rest() {
            [b'"' | b'`', ..] => self.cursor.string().map(Operand::String),
            [b'\'', ..] => self.cursor.character().map(Operand::Number),
            [b'0'..=b'9' | b'+' | b'-', ..] | [b'.', b'0'..=b'9', ..] => self.cursor.number().map(Operand::Number),
            [b'.', ..] => {
                self.cursor.at += 1;
                self.cursor.word().map(|_| Operand::Dot)
            }
            [b'$', ..] => {
                self.cursor.at += 1;
                let name = self.cursor.word()?;
                let unknown = || self.cursor.error_at(start, format_args!("undefined variable \"${name}\""));
                self.scope.resolve(name).map(Operand::Variable).ok_or_else(unknown)
            }
            [b'(', ..] => {
                self.cursor.at += 1;
                let pipeline = self.nested(|parser| parser.pipeline("parenthesized pipeline"))?;
                if !self.cursor.eat(b')') {
                    return Err(self.cursor.error_at(start, "unclosed left paren"));
                }
                Ok(Operand::Group(Box::new(pipeline)))
            }
            _ => self.identifier(),
        }
    }

    fn identifier(&mut self) -> Result<Operand> {
        let start = self.cursor.at;
        match self.cursor.word()? {
            "" => Err(self.cursor.unexpected("operand")),
            "true" => Ok(Operand::Bool(true)),
            "false" => Ok(Operand::Bool(false)),
            "nil" => Ok(Operand::Nil),
            name => {
                let added = self.source.syntax.functions.iter().find(|function| function.name() == name);
                added.or_else(|| Function::find(name)).map(Operand::Function).ok_or_else(|| {
                    if KEYWORDS.contains(&name) {
                        self.cursor.error_at(start, format_args!("unexpected <{name}> in command"))
                    } else {
                        self.cursor.error_at(start, format_args!("function {name:?} not defined"))
                    }
                })
            }
        }
    }
}

impl Operand {
    /// Whether it can neither take a piped value nor have fields.
    fn is_constant(&self) -> bool {
        matches!(self, Self::Dot | Self::Nil | Self::Bool(_) | Self::Number(_) | Self::String(_))
    }
}

//! Text, actions and blocks.

use std::sync::Arc;

use foresail_yaml::Text;

use super::Parsed;
use super::ast::{Body, Branch, Invocation, Node, Operand, Slot, Source, Span};
use super::cursor::Cursor;
use crate::error::Result;
use crate::value::Key;
use crate::{Error, ErrorKind};

/// How deep blocks and parentheses may nest in one file. Each `else if` is a level.
const MAX_NESTING: usize = 1000;

/// How many variables may be in scope at once.
const MAX_VARIABLES: usize = 10_000;

pub(super) fn parse(source: &Arc<Source>) -> Result<Parsed> {
    if u32::try_from(source.text.len()).is_err() {
        return Err(Error::of(ErrorKind::Limit, "a template is larger than 4 GiB"));
    }
    let mut parser = Parser {
        source,
        cursor: Cursor::new(source),
        scope: Scope::new(),
        nesting: 0,
        defined: foldhash::HashMap::default(),
        nodes: Vec::new(),
        operands: Vec::new(),
        fields: Vec::new(),
    };
    let main = parser.body(None)?;
    Ok(Parsed { main, defined: parser.defined.into_iter().collect() })
}

/// The variables of the template that is being parsed. A variable's slot is its place in the list.
pub(super) struct Scope<'s> {
    /// Each name, and whether it has a value at this point when the template runs.
    variables: Vec<(&'s str, bool)>,
    slots: usize,
    loops: usize,
}

impl<'s> Scope<'s> {
    fn new() -> Self {
        Self { variables: vec![("", true)], slots: 1, loops: 0 }
    }

    /// Makes `name` known to the parser. It has no value until it is [`Scope::bound`].
    pub(super) fn announce(&mut self, name: &'s str) -> usize {
        self.variables.push((name, false));
        self.slots = self.slots.max(self.variables.len());
        self.variables.len() - 1
    }

    pub(super) fn bound(&mut self, index: usize) -> Slot {
        self.variables[index].1 = true;
        Some(index as u32)
    }

    /// `None` if the parser doesn't know the name.
    pub(super) fn resolve(&self, name: &str) -> Option<Slot> {
        match self.variables.iter().rposition(|&variable| variable == (name, true)) {
            Some(index) => Some(Some(index as u32)),
            None => self.variables.contains(&(name, false)).then_some(None),
        }
    }
}

/// What ended a list of nodes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Stop {
    End,
    /// The rest of the action is still to be read.
    Else,
    EndOfText,
}

pub(super) struct Parser<'s> {
    pub(super) source: &'s Arc<Source>,
    pub(super) cursor: Cursor<'s>,
    pub(super) scope: Scope<'s>,
    nesting: usize,
    defined: foldhash::HashMap<Text, Arc<Body>>,
    // Stacks of unfinished lists, so that each list is allocated once, at its final size.
    nodes: Vec<Node>,
    pub(super) operands: Vec<Operand>,
    pub(super) fields: Vec<Key>,
}

impl Parser<'_> {
    pub(super) fn nested<T>(&mut self, inner: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.nesting == MAX_NESTING {
            let message = format_args!("blocks and parentheses nest past the limit of {MAX_NESTING} levels");
            return Err(self.cursor.error_at(self.cursor.at, message));
        }
        self.nesting += 1;
        let result = inner(self);
        self.nesting -= 1;
        result
    }

    fn body(&mut self, name: Option<Text>) -> Result<Body> {
        let start = self.cursor.at;
        let outer = std::mem::replace(&mut self.scope, Scope::new());
        let (nodes, stop) = self.list()?;
        self.expect_stop(stop, if name.is_some() { Stop::End } else { Stop::EndOfText }, start)?;
        let slots = std::mem::replace(&mut self.scope, outer).slots;
        let is_blank = nodes.iter().all(|node| match node {
            Node::Text(span) => self.source.text[span.range()].trim_ascii().is_empty(),
            _ => false,
        });
        Ok(Body { source: self.source.clone(), name, nodes, slots, is_blank })
    }

    fn expect_stop(&mut self, found: Stop, wanted: Stop, opened_at: usize) -> Result<()> {
        match found {
            Stop::End if wanted == found => self.cursor.close("end"),
            _ if wanted == found => Ok(()),
            Stop::End => Err(self.cursor.error_at(self.cursor.at, "unexpected {{end}}")),
            Stop::Else => Err(self.cursor.error_at(self.cursor.at, "unexpected {{else}}")),
            Stop::EndOfText => Err(self.cursor.error_at(opened_at, "unexpected EOF: this block has no {{end}}")),
        }
    }

    fn list(&mut self) -> Result<(Box<[Node]>, Stop)> {
        let first = self.nodes.len();
        let stop = loop {
            let (text, more) = self.cursor.text();
            if !text.range().is_empty() {
                self.nodes.push(Node::Text(text));
            }
            if !more {
                break Stop::EndOfText;
            }
            if !self.cursor.comment()?
                && let Some(stop) = self.action()?
            {
                break stop;
            }
        };
        Ok((self.nodes.drain(first..).collect(), stop))
    }

    fn action(&mut self) -> Result<Option<Stop>> {
        self.cursor.skip_space();
        let start = self.cursor.at;
        if self.scope.variables.len() > MAX_VARIABLES {
            let message = format_args!("more than the limit of {MAX_VARIABLES} variables are in scope");
            return Err(self.cursor.error_at(start, message));
        }
        let word =
            if self.cursor.peek().is_some_and(|byte| byte.is_ascii_lowercase()) { self.cursor.word()? } else { "" };
        let node = match word {
            "end" => return Ok(Some(Stop::End)),
            "else" => return Ok(Some(Stop::Else)),
            "if" | "with" | "range" => self.block(word, start)?,
            "break" | "continue" if self.scope.loops == 0 => {
                return Err(self.cursor.error_at(start, format_args!("{{{{{word}}}}} outside {{{{range}}}}")));
            }
            "break" => self.cursor.close(word).map(|()| Node::Break)?,
            "continue" => self.cursor.close(word).map(|()| Node::Continue)?,
            "define" if self.nesting == 0 => {
                let name = self.template_name(word)?;
                self.cursor.close(word)?;
                return self.define(name, start).map(|()| None);
            }
            "template" | "block" => self.invocation(word, start)?,
            _ => {
                self.cursor.at = start;
                let pipeline = self.pipeline("command")?;
                self.cursor.close("command")?;
                Node::Action(pipeline)
            }
        };
        self.nodes.push(node);
        Ok(None)
    }

    fn block(&mut self, keyword: &str, start: usize) -> Result<Node> {
        let outer = self.scope.variables.len();
        let branch = Box::new(self.nested(|parser| parser.branch(keyword, start))?);
        self.scope.variables.truncate(outer);
        Ok(match keyword {
            "if" => Node::If(branch),
            "with" => Node::With(branch),
            _ => Node::Range(branch),
        })
    }

    fn branch(&mut self, keyword: &str, start: usize) -> Result<Branch> {
        let pipeline = self.pipeline(keyword)?;
        self.cursor.close(keyword)?;
        let declared = self.scope.variables.len();
        let loops = usize::from(keyword == "range");
        self.scope.loops += loops;
        let (then, mut stop) = self.list()?;
        self.scope.loops -= loops;
        let mut otherwise = Box::default();
        if stop == Stop::Else {
            self.scope.variables[declared..].iter_mut().for_each(|(_, has_value)| *has_value = false);
            self.cursor.skip_space();
            if loops == 0 && self.cursor.eat_keyword(keyword) {
                return Ok(Branch { pipeline, then, otherwise: [self.block(keyword, start)?].into() });
            }
            self.cursor.close("else")?;
            (otherwise, stop) = self.list()?;
        }
        self.expect_stop(stop, Stop::End, start)?;
        Ok(Branch { pipeline, then, otherwise })
    }

    fn template_name(&mut self, context: &str) -> Result<Text> {
        self.cursor.skip_space();
        match self.cursor.peek() {
            Some(b'"' | b'`') => Ok(self.cursor.string()?.to_text()),
            _ => Err(self.cursor.unexpected(&format!("{context}, which needs a quoted name"))),
        }
    }

    fn invocation(&mut self, keyword: &str, start: usize) -> Result<Node> {
        let name = self.template_name(keyword)?;
        self.cursor.skip_space();
        let data = if keyword == "template" && self.cursor.at_close() { None } else { Some(self.pipeline(keyword)?) };
        let span = Span::new(start, self.cursor.at);
        self.cursor.close(keyword)?;
        if keyword == "block" {
            self.define(name.clone(), start)?;
        }
        Ok(Node::Template(Box::new(Invocation { name, data, span })))
    }

    fn define(&mut self, name: Text, start: usize) -> Result<()> {
        let body = self.nested(|parser| parser.body(Some(name.clone())))?;
        if self.defined.get(&name).is_none_or(|earlier| earlier.is_blank) {
            self.defined.insert(name, body.into());
        } else if !body.is_blank {
            return Err(self.cursor.error_at(start, format_args!("multiple definition of template {name:?}")));
        }
        Ok(())
    }
}

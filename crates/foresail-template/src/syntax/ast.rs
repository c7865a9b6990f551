use std::ops::Range;
use std::sync::Arc;

use foresail_yaml::{Origin, Text};

use crate::value::Key;
use crate::{Function, Place, Str, Syntax};

/// The text that trees point into.
pub(crate) struct Source {
    pub(crate) origin: Option<Origin>,
    pub(crate) text: Arc<[u8]>,
    pub(crate) syntax: Syntax,
}

impl Source {
    pub(crate) fn place(&self, span: Span, template: Option<&str>) -> Place {
        const MAX_EXCERPT: usize = 72;
        let before = &self.text[..span.range().start];
        let line_start = memchr::memrchr(b'\n', before).map_or(0, |at| at + 1);
        let origin = self.origin.as_ref().map(|start| Origin {
            file: start.file.clone(),
            line: start.line + memchr::memchr_iter(b'\n', before).count() as u32,
            column: String::from_utf8_lossy(&before[line_start..]).chars().count() as u32
                + if line_start == 0 { start.column } else { 1 },
        });
        let written = String::from_utf8_lossy(&self.text[span.range()]);
        let mut excerpt: String = written.lines().next().unwrap_or_default().chars().take(MAX_EXCERPT).collect();
        if excerpt.len() < written.len() {
            excerpt.push('…');
        }
        Place { origin, template: template.map(Into::into), excerpt }
    }
}

/// A range of the source's bytes.
#[derive(Clone, Copy)]
pub(crate) struct Span {
    start: u32,
    end: u32,
}

impl Span {
    /// The parser refuses a source whose offsets don't fit.
    pub(crate) fn new(start: usize, end: usize) -> Self {
        Self { start: start as u32, end: end as u32 }
    }

    pub(crate) fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// A file's top level, or one `define`.
pub(crate) struct Body {
    pub(crate) source: Arc<Source>,
    pub(crate) name: Option<Text>,
    pub(crate) nodes: Box<[Node]>,
    /// How many variables it needs at once, `$` included.
    pub(crate) slots: usize,
    /// Whether it is only white space and comments, and so replaces no other definition.
    pub(crate) is_blank: bool,
}

impl Body {
    pub(crate) fn place(&self, span: Span) -> Place {
        self.source.place(span, self.name.as_deref())
    }
}

pub(crate) enum Node {
    Text(Span),
    Action(Pipeline),
    If(Box<Branch>),
    With(Box<Branch>),
    Range(Box<Branch>),
    Template(Box<Invocation>),
    Break,
    Continue,
}

impl Node {
    /// Whether it could do more than print, in any of its branches.
    pub(crate) fn has_lasting_effect(&self) -> bool {
        match self {
            Self::Text(_) | Self::Template(_) => false,
            Self::Action(pipeline) => !pipeline.targets.is_empty(),
            Self::If(branch) | Self::With(branch) | Self::Range(branch) => {
                branch.then.iter().chain(&branch.otherwise).any(Self::has_lasting_effect)
            }
            Self::Break | Self::Continue => true,
        }
    }
}

pub(crate) struct Branch {
    pub(crate) pipeline: Pipeline,
    pub(crate) then: Box<[Node]>,
    pub(crate) otherwise: Box<[Node]>,
}

pub(crate) struct Invocation {
    pub(crate) name: Text,
    pub(crate) data: Option<Pipeline>,
    pub(crate) span: Span,
}

/// Where a variable lives in its template's frame. `None` is a name that Go's parser accepts and its evaluator
/// doesn't know: one that was never declared but is assigned, or that is declared in the other branch.
pub(crate) type Slot = Option<u32>;

pub(crate) struct Pipeline {
    /// The variables that it declares or assigns.
    pub(crate) targets: Box<[Slot]>,
    pub(crate) commands: Box<[Command]>,
    pub(crate) span: Span,
}

pub(crate) struct Command {
    pub(crate) head: Operand,
    pub(crate) arguments: Box<[Operand]>,
    pub(crate) span: Span,
}

pub(crate) enum Operand {
    Dot,
    Nil,
    Bool(bool),
    Number(Number),
    String(Str),
    Variable(Slot),
    Function(&'static Function),
    Group(Box<Pipeline>),
    Fields(Box<Chain>),
}

/// `.a.b`, `$x.a.b` or `(pipeline).a.b`.
pub(crate) struct Chain {
    pub(crate) base: Operand,
    pub(crate) fields: Box<[Key]>,
    pub(crate) span: Span,
}

#[derive(Clone, Copy)]
pub(crate) enum Number {
    Int(i64),
    Float(f64),
    Complex(f64, f64),
    /// It fits only a `uint64`: an error when it is used.
    TooLarge,
}

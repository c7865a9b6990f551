//! From text to a tree in which functions and variables are already resolved.

pub(crate) mod ast;
mod cursor;
mod expression;
mod literal;
mod parser;

use std::sync::Arc;

use foresail_yaml::{Origin, SourceFile, Text};

use self::ast::{Body, Source};
use crate::Function;
use crate::error::Result;

/// The delimiters of actions, and the functions that a [`Host`](crate::Host) adds to Helm's.
#[derive(Debug, Clone, Copy)]
pub struct Syntax {
    delimiters: (&'static str, &'static str),
    functions: &'static [Function],
}

impl Syntax {
    /// `{{`, `}}` and Helm's functions.
    pub const HELM: Self = Self { delimiters: ("{{", "}}"), functions: &[] };

    /// This syntax with other delimiters. An empty one leaves the delimiters as they are.
    #[must_use]
    pub const fn with_delimiters(self, left: &'static str, right: &'static str) -> Self {
        if left.is_empty() || right.is_empty() { self } else { Self { delimiters: (left, right), ..self } }
    }

    /// This syntax with more functions, which hide those of the same name.
    #[must_use]
    pub const fn with_functions(self, functions: &'static [Function]) -> Self {
        Self { functions, ..self }
    }

    /// Whether `text` holds an action, and so would be more than its own output.
    pub fn has_actions(&self, text: &[u8]) -> bool {
        memchr::memmem::find(text, self.delimiters.0.as_bytes()).is_some()
    }
}

/// A parsed file, with the templates that it defines. Cheap to clone and to share between threads.
#[derive(Clone)]
pub struct Template(Arc<Parsed>);

struct Parsed {
    main: Body,
    defined: Vec<(Text, Arc<Body>)>,
}

impl Template {
    /// Parses the file that diagnostics call `label`.
    pub fn parse(label: &str, text: impl Into<Arc<[u8]>>, syntax: &Syntax) -> Result<Self> {
        Self::parse_at(Some(Origin { file: SourceFile::new(label), line: 1, column: 1 }), text, syntax)
    }

    /// Parses text that starts at `origin`, or that is in no file.
    pub fn parse_at(origin: Option<Origin>, text: impl Into<Arc<[u8]>>, syntax: &Syntax) -> Result<Self> {
        let source = Arc::new(Source { origin, text: text.into(), syntax: *syntax });
        Ok(Self(Arc::new(parser::parse(&source)?)))
    }

    /// If the template is exactly one call of the function `name`, without a pipe.
    pub fn is_single_call_of(&self, name: &str) -> bool {
        let [ast::Node::Action(pipeline)] = &*self.main().nodes else { return false };
        let [command] = &*pipeline.commands else { return false };
        pipeline.targets.is_empty()
            && matches!(command.head, ast::Operand::Function(function) if function.name() == name)
    }

    pub(crate) fn main(&self) -> &Body {
        &self.0.main
    }

    pub(crate) fn defined(&self) -> &[(Text, Arc<Body>)] {
        &self.0.defined
    }
}

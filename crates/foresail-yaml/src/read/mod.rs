//! The YAML reader: one pass over the bytes that builds nodes directly, and accepts what go-yaml accepts.
//!
//! [`Reader`] is the cursor. Its grammar is in `block`, `flow`, `scalar` and `properties`; `meaning` and `collect`
//! turn what they find into nodes.

mod block;
mod block_scalar;
mod collect;
mod document;
mod flow;
mod meaning;
mod properties;
mod scalar;
mod source;

use std::borrow::Cow;
use std::collections::HashMap;

pub(crate) use self::document::Cut;
pub(crate) use self::source::Source;
use crate::{Error, ErrorKind, Node, Origin, Style};

type Result<T> = std::result::Result<T, Error>;

/// Whose reading of the text is wanted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Dialect {
    /// `sigs.k8s.io/yaml` into untyped values, where every number is a float.
    Helm,
    /// `sigs.k8s.io/yaml` as far as JSON text, which keeps integers.
    Json,
    /// kyaml, and then JSON.
    Kustomize,
}

/// A place in the text. The line counts from 0.
#[derive(Debug, Clone, Copy)]
struct Mark {
    offset: usize,
    line: usize,
    line_start: usize,
}

impl Mark {
    /// In bytes, which is exact wherever indentation matters, since only ASCII can stand before such a place.
    fn column(self) -> usize {
        self.offset - self.line_start
    }
}

/// What was read before it is known whether it is a key or a value.
enum Item<'a> {
    Scalar(Cow<'a, str>, Style),
    Alias(Node),
    Collection(Node),
}

impl Item<'_> {
    const EMPTY: Self = Self::Scalar(Cow::Borrowed(""), Style::Empty);
}

pub(crate) struct Reader<'a> {
    source: &'a Source<'a>,
    /// The source up to the end of the current document.
    text: &'a str,
    start: Option<&'a Origin>,
    dialect: Dialect,
    at: Mark,
    /// Whether a block map or list may start here: at the start of a line, or after `- `.
    block_may_start: bool,
    /// An offset and its column in characters, so that a long line is counted once.
    counted: (usize, usize),
    depth: usize,
    expansion: usize,
    /// The count towards [`MAX_VALUES`](crate::MAX_VALUES).
    pub(crate) values: usize,
    anchors: HashMap<&'a str, properties::Anchor>,
    tag_handles: HashMap<&'a str, &'a str>,
    /// The entries and items of all open collections.
    entries: Vec<collect::Entry>,
    items: Vec<Node>,
    /// The first fault that kustomize refuses but Helm passes over.
    pub(crate) refusal: Option<Error>,
}

impl<'a> Reader<'a> {
    pub(crate) fn new(source: &'a Source<'a>, start: Option<&'a Origin>, dialect: Dialect) -> Self {
        Self {
            source,
            text: &source.text,
            start,
            dialect,
            at: Mark { offset: 0, line: 0, line_start: 0 },
            block_may_start: true,
            counted: (0, 0),
            depth: 0,
            expansion: 0,
            values: 0,
            anchors: HashMap::new(),
            tag_handles: HashMap::new(),
            entries: Vec::new(),
            items: Vec::new(),
            refusal: None,
        }
    }

    /// The byte at `offset`, or 0 past the end. A source holds no 0 of its own.
    #[inline]
    fn byte(&self, offset: usize) -> u8 {
        self.text.as_bytes().get(offset).copied().unwrap_or(0)
    }

    #[inline]
    fn peek(&self) -> u8 {
        self.byte(self.at.offset)
    }

    #[inline]
    fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.at.offset..]
    }

    #[inline]
    fn is_space_at(&self, offset: usize) -> bool {
        self.byte(offset) <= b' '
    }

    /// Whether `indicator` is next, with white space after it.
    #[inline]
    fn at_indicator(&self, indicator: u8) -> bool {
        self.peek() == indicator && self.is_space_at(self.at.offset + 1)
    }

    #[inline]
    fn at_document_end(&self) -> bool {
        self.peek() == 0 || (self.at.column() == 0 && (self.at_marker(b"---") || self.at_marker(b"...")))
    }

    fn at_marker(&self, marker: &[u8; 3]) -> bool {
        self.at.column() == 0 && self.rest().starts_with(marker) && self.is_space_at(self.at.offset + 3)
    }

    #[inline]
    fn take_while(&mut self, wanted: impl Fn(u8) -> bool) -> &'a str {
        let from = self.at.offset;
        self.at.offset += self.rest().iter().take_while(|&&byte| wanted(byte)).count();
        &self.text[from..self.at.offset]
    }

    #[inline]
    fn skip_spaces(&mut self) {
        // Indentation is much of a manifest, so it is passed eight bytes at a time.
        while let Some(chunk) = self.rest().first_chunk() {
            let spaces = (u64::from_le_bytes(*chunk) ^ u64::from_le_bytes([b' '; 8])).trailing_zeros() / 8;
            self.at.offset += spaces as usize;
            if spaces < 8 {
                return;
            }
        }
        self.take_while(|byte| byte == b' ');
    }

    #[inline]
    fn skip_blanks(&mut self) {
        while matches!(self.peek(), b' ' | b'\t') {
            self.at.offset += 1;
        }
    }

    fn skip_to_line_end(&mut self) {
        self.at.offset += memchr::memchr(b'\n', self.rest()).unwrap_or(self.rest().len());
    }

    #[inline]
    fn skip_break(&mut self) {
        let offset = self.at.offset + 1;
        self.at = Mark { offset, line: self.at.line + 1, line_start: offset };
    }

    /// Passes white space and comments outside brackets. It stops at a tab that would be indentation.
    #[inline]
    fn skip_to_token(&mut self) {
        loop {
            match self.peek() {
                b' ' => self.skip_spaces(),
                b'\t' if !self.block_may_start => self.at.offset += 1,
                b'#' => self.skip_comment(),
                b'\n' => {
                    self.skip_break();
                    self.block_may_start = true;
                }
                _ => return,
            }
        }
    }

    fn skip_comment(&mut self) {
        let on_own_line = self.block_may_start;
        self.skip_to_line_end();
        // go-yaml v3 gathers a run of comment lines in one go, and so lets tabs indent all but the first.
        while on_own_line && self.dialect == Dialect::Kustomize {
            let gap = self.rest().iter().take_while(|&&byte| byte <= b' ').count();
            if self.byte(self.at.offset + gap) != b'#' {
                return;
            }
            while self.peek() == b'\n' {
                self.skip_break();
                self.skip_blanks();
            }
            self.skip_to_line_end();
        }
    }

    #[inline]
    fn origin(&mut self, mark: Mark) -> Option<Origin> {
        let start = self.start?;
        if self.source.is_ascii {
            return Some(start.offset(mark.line, mark.column()));
        }
        let characters = |from: usize, to: usize| self.text[from..to].chars().count();
        let column = match self.counted {
            (offset, column) if (mark.line_start..=mark.offset).contains(&offset) => {
                column + characters(offset, mark.offset)
            }
            _ => characters(mark.line_start, mark.offset),
        };
        self.counted = (mark.offset, column);
        Some(start.offset(mark.line, column))
    }

    #[cold]
    fn error_at(&self, mark: Mark, kind: impl Into<ErrorKind>) -> Error {
        Error::new(kind, self.start, mark.line, self.text[mark.line_start..mark.offset].chars().count())
    }

    /// An error at the cursor. Whatever was expected there, a tab is the likelier cause.
    #[cold]
    fn error(&self, expected: crate::Syntax) -> Error {
        self.error_at(self.at, if self.peek() == b'\t' { crate::Syntax::Tab } else { expected })
    }
}

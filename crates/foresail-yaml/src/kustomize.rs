//! Resources as kustomize reads them. It writes them as [`crate::helm::to_yaml`] does.
//!
//! `yes` and `on` are text, integers and floats are distinct, and a bare date becomes a time in RFC 3339. Keys beside
//! `<<` win wherever they stand. A repeated key is an error, and so is a number or a boolean as a key.

use crate::read::{Cut, Dialect, Reader, Source};
use crate::{Error, Node, Origin, Style};

/// The documents of `text`, without those that are empty or null.
pub fn parse_all(text: &str, start: Option<&Origin>) -> Result<Vec<Node>, Error> {
    parse_lenient(text, start)?.strict()
}

/// What `text` means as a scalar without quotes. Text that JSON can't hold as a number (`.inf`) stays text.
pub fn plain_scalar(text: &str) -> Node {
    let style = if text.is_empty() { Style::Empty } else { Style::Plain };
    let mut node = Dialect::Kustomize.scalar(text, style, None).unwrap_or_else(|_| text.into());
    node.style = style;
    node
}

/// What [`parse_lenient`] read.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Lenient {
    /// The documents. Of repeated keys the last won, and keys that aren't text are as they were typed.
    pub documents: Vec<Node>,
    /// The error that [`parse_all`] gives, if any.
    pub refusal: Option<Error>,
    /// How much the text counts towards [`MAX_VALUES`](crate::MAX_VALUES).
    pub values: usize,
}

impl Lenient {
    /// What [`parse_all`] gives for the same text.
    pub fn strict(self) -> Result<Vec<Node>, Error> {
        self.refusal.map_or(Ok(self.documents), Err)
    }
}

/// As [`parse_all`], but it fails only where Helm's reader fails too.
///
/// Helm checks each rendered document, and Flux then reads it with kustomize. This does for both in one pass: an
/// `Err` fails `helm template` as well, and a [`Lenient::refusal`] fails only under Flux.
pub fn parse_lenient(text: &str, start: Option<&Origin>) -> Result<Lenient, Error> {
    let source = Source::new(text, start)?;
    let mut reader = Reader::new(&source, start, Dialect::Kustomize);
    let documents = reader.documents(Cut::Resources)?;
    Ok(Lenient { documents, refusal: reader.refusal, values: reader.values })
}

use std::fmt;

use crate::{Origin, Text};

/// How deeply lists and maps may nest.
pub const MAX_DEPTH: usize = 256;

/// How many bytes of text the aliases of one file may stand for.
pub const MAX_ALIAS_EXPANSION: usize = 8 << 20;

/// How many values one text may hold, with its aliases expanded.
///
/// Written out, a value is indented anew on each of its lines, so it counts once more for each 64 bytes of that.
pub const MAX_VALUES: usize = 4_000_000;

/// Why text could not be read. It prints as its cause alone: the place is for the caller to show.
///
/// A message may name a key or an anchor, but never quotes a value.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Debug, Clone, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    origin: Option<Origin>,
    line: u32,
    /// What the reader tripped over, where `kind` is the cause behind that.
    symptom: Option<Error>,
}

impl Error {
    /// An error at a line and a column, both from 0, of a text that begins at `start`.
    pub(crate) fn new(kind: impl Into<ErrorKind>, start: Option<&Origin>, line: usize, column: usize) -> Self {
        let origin = start.map(|start| start.offset(line, column));
        Self(Box::new(Details { kind: kind.into(), origin, line: crate::origin::advance(1, line), symptom: None }))
    }

    /// An error just after `before`, which is the beginning of the text.
    pub(crate) fn after(kind: impl Into<ErrorKind>, start: Option<&Origin>, before: &str) -> Self {
        let last_line = before.rsplit('\n').next().unwrap_or_default();
        Self::new(kind, start, before.matches('\n').count(), last_line.chars().count())
    }

    /// This error, or what explains it in `text`: a merge conflict, or a space that only looks like one.
    #[cold]
    pub(crate) fn or_cause(self, text: &str, start: Option<&Origin>) -> Self {
        let marker = |marker: &str| text.lines().position(|line| line.starts_with(marker));
        let conflict = marker("<<<<<<< ").filter(|_| marker(">>>>>>> ").is_some());
        // The reader notices it on its own line or on the next.
        let near = text.lines().enumerate().take(self.line() as usize).skip((self.line() as usize).saturating_sub(2));
        let mut false_spaces = near.filter_map(|(number, line)| Some((number, false_space(line)?)));
        let mut cause = match (self.kind(), conflict, false_spaces.next()) {
            (ErrorKind::Syntax(_) | ErrorKind::Json(_), Some(line), _) => {
                Self::new(ErrorKind::MergeConflict, start, line, 0)
            }
            (ErrorKind::Syntax(_), _, Some((line, column))) => Self::new(ErrorKind::NoBreakSpace, start, line, column),
            _ => return self,
        };
        cause.0.symptom = Some(self);
        cause
    }

    /// Whether the text passes a limit of ours, and may well be valid.
    pub fn is_limit(&self) -> bool {
        matches!(self.kind(), ErrorKind::TooDeep | ErrorKind::TooManyAliases | ErrorKind::TooManyValues)
    }

    /// What is wrong.
    pub fn kind(&self) -> &ErrorKind {
        &self.0.kind
    }

    /// Where, if the reader was told where its text starts.
    pub fn origin(&self) -> Option<&Origin> {
        self.0.origin.as_ref()
    }

    /// The line within the text that was read, from 1.
    pub fn line(&self) -> u32 {
        self.0.line
    }

    /// The message in Go's words, which a template sees from `fromYaml` or `fromJson`. Rare faults keep ours.
    pub fn in_go_words(&self) -> String {
        if let Some(symptom) = &self.0.symptom {
            return symptom.in_go_words();
        }
        // Go counts the lines of its parser's errors from 0 and of its scanner's from 1, and never names the first.
        let (words, from) = match self.kind() {
            ErrorKind::Syntax(Syntax::ExpectedKey) => ("did not find expected key".into(), 0),
            ErrorKind::Syntax(Syntax::ExpectedItem) => ("did not find expected '-' indicator".into(), 0),
            ErrorKind::Syntax(Syntax::ExpectedComma(close)) => (format!("did not find expected ',' or '{close}'"), 1),
            ErrorKind::Syntax(Syntax::ExpectedColon) => ("could not find expected ':'".into(), 2),
            ErrorKind::Syntax(Syntax::MisplacedColon) => ("mapping values are not allowed in this context".into(), 1),
            ErrorKind::Syntax(Syntax::MisplacedItem) => {
                ("block sequence entries are not allowed in this context".into(), 1)
            }
            ErrorKind::Syntax(Syntax::Tab | Syntax::ExpectedValue) => {
                ("found character that cannot start any token".into(), 1)
            }
            ErrorKind::Syntax(Syntax::UnclosedQuote) => ("found unexpected end of stream".into(), 1),
            ErrorKind::Syntax(Syntax::InvalidEscape) => ("found unknown escape character".into(), 1),
            ErrorKind::Json(words) => return words.clone(),
            ErrorKind::UnknownAnchor(name) => return format!("yaml: unknown anchor '{name}' referenced"),
            ErrorKind::ControlCharacter => return "yaml: control characters are not allowed".into(),
            other => (other.to_string(), 1),
        };
        match self.line() {
            1 if !matches!(self.kind(), ErrorKind::Syntax(Syntax::ExpectedComma(_))) => format!("yaml: {words}"),
            line => format!("yaml: line {}: {words}", (line - 1).saturating_add(from)),
        }
    }
}

/// The column of a no-break space that stands in a line's indentation, or just after its `-` or its key.
fn false_space(line: &str) -> Option<usize> {
    let (before, _) = line.split_once('\u{a0}')?;
    let lead = before.trim_start_matches([' ', '-']);
    (lead.is_empty() || lead.strip_suffix(':').is_some_and(|key| !key.contains([':', '#'])))
        .then(|| before.chars().count())
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.kind.fmt(f)
    }
}

impl std::error::Error for Error {}

/// An error about no place in particular.
impl From<ErrorKind> for Error {
    fn from(kind: ErrorKind) -> Self {
        Self::new(kind, None, 0, 0)
    }
}

/// What is wrong with a text.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ErrorKind {
    /// It is not YAML.
    #[error(transparent)]
    Syntax(#[from] Syntax),
    /// It is not JSON; this holds Go's words for why, which templates can see.
    #[error("{0}")]
    Json(String),
    /// The bytes are not text.
    #[error("the text is neither UTF-8 nor UTF-16 with a byte order mark; save the file as UTF-8")]
    Encoding,
    /// A values file is UTF-16.
    #[error("the text is UTF-16, which Helm can't read in a values file; save the file as UTF-8")]
    ValuesInUtf16,
    /// The text has the markers that git leaves.
    #[error("a merge conflict starts here; resolve it, and remove the lines with `<<<<<<<`, `=======` and `>>>>>>>`")]
    MergeConflict,
    /// U+00A0 stands where a space must.
    #[error("this is a no-break space (U+00A0), as text from a web page has; type a plain space instead")]
    NoBreakSpace,
    /// A character that YAML forbids.
    #[error("control characters are not allowed; remove this one, or write it as an escape in double quotes")]
    ControlCharacter,
    /// A key stands twice in one map, which kustomize refuses.
    #[error("the key `{key}` is on line {first} and again on line {second}; remove one, or check the indentation")]
    RepeatedKey {
        /// The key.
        key: Text,
        /// The line where it first stands.
        first: u32,
        /// The line where it stands again.
        second: u32,
    },
    /// A key reads as something that JSON can't have as a key.
    #[error("the key `{0}` does not read as text; put it in quotes")]
    KeyNotText(Text),
    /// A key is a list or a map.
    #[error("a list or a map can't be a key; if this is a template such as `{{{{ x }}}}`, put it in quotes")]
    CollectionAsKey,
    /// An alias names no finished anchor.
    #[error(
        "no anchor of that name ends before this alias in its document; if the `*` is text, put the value in quotes"
    )]
    UnknownAnchor(Text),
    /// `<<` holds something else than maps.
    #[error("`<<` takes a map, an alias of a map, or a list of those")]
    InvalidMerge,
    /// A scalar does not fit its tag.
    #[error("the value is not a valid `!!{0}`; correct it or remove the tag")]
    TagMismatch(&'static str),
    /// `.inf` or `.nan`.
    #[error("JSON has no infinity and no NaN; put the value in quotes")]
    NotFinite,
    /// A values file holds something else than a map.
    #[error("expected `key: value` lines, but the document is {0}")]
    NotAMap(&'static str),
    /// Nesting beyond [`MAX_DEPTH`].
    #[error("lists and maps nest deeper than the limit of {MAX_DEPTH} levels")]
    TooDeep,
    /// Aliases beyond [`MAX_ALIAS_EXPANSION`].
    #[error("aliases expand to more than the limit of {} MiB", MAX_ALIAS_EXPANSION >> 20)]
    TooManyAliases,
    /// Values beyond [`MAX_VALUES`].
    #[error("there are more than the limit of {MAX_VALUES} values")]
    TooManyValues,
}

/// A breach of YAML's grammar. The messages document the variants.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs)]
pub enum Syntax {
    #[error("a tab can't indent YAML; use spaces")]
    Tab,
    #[error("expected a key in line with the keys above; check the indentation, and the quotes of the value before")]
    ExpectedKey,
    #[error("expected `- ` in line with the items above; check the indentation")]
    ExpectedItem,
    #[error("expected `key: value`, with a space after the colon; if this continues the line above, indent it")]
    ExpectedColon,
    #[error("a key can't start here; check the indentation, or put a value that contains `: ` in quotes")]
    MisplacedColon,
    #[error("a list item or `?` can't start here; move it to a line of its own, or put the value in quotes")]
    MisplacedItem,
    #[error("a value can't be missing here or start with this character; put it in quotes")]
    ExpectedValue,
    #[error("expected `,` or `{0}`; close the bracket, or put an item with any of `?[]{{}}` in quotes")]
    ExpectedComma(char),
    #[error("this quote is never closed")]
    UnclosedQuote,
    #[error("invalid escape; write `\\\\` for a backslash, or use single quotes")]
    InvalidEscape,
    #[error("only `+`, `-`, a digit and a comment may follow `|` or `>`; start the text on the next line")]
    InvalidBlockHeader,
    #[error("an anchor or alias is one name of letters, digits, `-` and `_`; if this is text, put it in quotes")]
    InvalidAnchor,
    #[error("invalid tag; if the `!` is text, put the value in quotes")]
    InvalidTag,
    #[error("a line that starts with `%` must be `%YAML 1.1` or `%TAG`, with `---` after it")]
    InvalidDirective,
    #[error("Helm and kustomize cut this file at each `---`, which leaves a `%` line without a document; remove it")]
    StrandedDirective,
    #[error("only a comment may follow `---` on its line")]
    InvalidSeparator,
}

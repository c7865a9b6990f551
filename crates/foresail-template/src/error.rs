use std::fmt;

use foresail_yaml::Origin;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// How many places of a long chain of calls are kept.
const MAX_TRACE: usize = 12;

/// What went wrong.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The text is no template.
    Syntax,
    /// Go would fail here too: a nil pointer, a wrong type, a function's own error.
    Execution,
    /// The template's author called `fail`, or `required` on nothing.
    Refused,
    /// One of the [`Limits`](crate::Limits) was passed.
    Limit,
}

/// A place in a template.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Place {
    /// The file, line and column. Text given to `tpl` has none.
    pub origin: Option<Origin>,
    /// The `define` that holds the place, if one does.
    pub template: Option<String>,
    /// The start of what is written there.
    pub excerpt: String,
}

#[derive(Debug, Clone)]
struct Details {
    kind: ErrorKind,
    message: String,
    trace: Vec<Place>,
    /// Whether the template that is being left has already added its place.
    placed: bool,
}

/// Why a template could not be parsed or run.
#[derive(Debug, Clone)]
pub struct Error(Box<Details>);

impl Error {
    /// A failure of a function, for a [`Host`](crate::Host) to return.
    #[cold]
    pub fn new(message: impl fmt::Display) -> Self {
        Self::of(ErrorKind::Execution, message)
    }

    #[cold]
    pub(crate) fn of(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self(Box::new(Details { kind, message: message.to_string(), trace: Vec::new(), placed: false }))
    }

    /// What kind of failure it is.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The cause, without its place.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// Where it happened, then the calls that led there. Of a long chain, the middle is left out.
    pub fn trace(&self) -> &[Place] {
        &self.0.trace
    }

    /// The innermost place that is in a file.
    pub fn origin(&self) -> Option<&Origin> {
        self.trace().iter().find_map(|place| place.origin.as_ref())
    }

    #[cold]
    pub(crate) fn at(mut self, place: impl FnOnce() -> Place) -> Self {
        if !std::mem::replace(&mut self.0.placed, true) {
            self.0.trace.truncate(MAX_TRACE - 1);
            self.0.trace.push(place());
        }
        self
    }

    /// Lets the caller of the failed template add its own place.
    #[cold]
    pub(crate) fn leaving_template(mut self) -> Self {
        self.0.placed = false;
        self
    }

    #[cold]
    pub(crate) fn in_function(mut self, name: &str) -> Self {
        if self.0.kind == ErrorKind::Execution && self.0.trace.is_empty() {
            self.0.message = format!("error calling {name}: {}", self.0.message);
        }
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message())?;
        let mut places = self.trace().iter();
        let Some(first) = places.next() else { return Ok(()) };
        if self.kind() != ErrorKind::Refused && !first.excerpt.is_empty() {
            write!(f, ", at `{}`", first.excerpt)?;
        }
        write!(f, " ({first}")?;
        let mut previous = first;
        for place in places {
            if std::mem::replace(&mut previous, place) != place {
                write!(f, ", called from {place}")?;
            }
        }
        f.write_str(")")
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.origin {
            Some(origin) => write!(f, "{origin}:{}", origin.column)?,
            None => f.write_str("text given to tpl")?,
        }
        self.template.as_ref().map_or(Ok(()), |name| write!(f, " in \"{name}\""))
    }
}

impl std::error::Error for Error {}

/// Returns an [`ErrorKind::Execution`] error with a formatted message.
macro_rules! bail {
    ($($message:tt)*) => {
        return Err($crate::Error::new(format_args!($($message)*)))
    };
}
pub(crate) use bail;

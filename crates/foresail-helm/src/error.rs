use std::fmt;

use foresail_yaml::Origin;

use crate::Violation;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// It is no valid chart.
    Chart,
    /// A file of the chart can't be read.
    File(foresail_tree::Error),
    /// The chart declares these dependencies, and `charts/` doesn't have them.
    MissingDependencies(Vec<String>),
    /// The chart can't be installed here: it is a library, or wants another Kubernetes, or the release's name is bad.
    Incompatible,
    /// The values have the wrong shape, or `--set` can't read its argument.
    Values,
    /// The values break the charts' schemas.
    Schema(Vec<Violation>),
    /// A template doesn't parse, or fails as it runs.
    Template,
    /// A template called `fail`, or `required` on nothing.
    Refused,
    /// A template's output is no YAML document that Helm takes.
    Manifest,
    /// `map.yaml` or an expanded value failed, or their result can't be had from Helm itself.
    Extension,
    /// A stated limit was passed.
    Limit,
}

#[derive(Debug, Clone)]
struct Details {
    kind: ErrorKind,
    message: String,
    origin: Option<Origin>,
}

/// Why a chart could not be loaded or rendered. It prints as one paragraph.
#[derive(Debug, Clone)]
pub struct Error(Box<Details>);

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self(Box::new(Details { kind, message: message.to_string(), origin: None }))
    }

    pub(crate) fn chart(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Chart, message)
    }

    /// A chart's own YAML file is broken.
    pub(crate) fn in_file(name: &str, error: &foresail_yaml::Error) -> Self {
        let kind = if error.is_limit() { ErrorKind::Limit } else { ErrorKind::Chart };
        Self::new(kind, format_args!("cannot load {name}: {error}")).at(error.origin())
    }

    /// Gives the error a place, unless it has one.
    pub(crate) fn at(mut self, origin: Option<&Origin>) -> Self {
        self.0.origin = self.0.origin.or_else(|| origin.cloned());
        self
    }

    /// Says what the extension was doing when this happened.
    pub(crate) fn during(mut self, activity: impl fmt::Display) -> Self {
        self.0.message = format!("{activity}: {}", self.0.message);
        if self.0.kind == ErrorKind::Template {
            self.0.kind = ErrorKind::Extension;
        }
        self
    }

    /// What kind of failure it is.
    pub fn kind(&self) -> &ErrorKind {
        &self.0.kind
    }

    /// Where to look: the innermost place in a template, the first value that breaks a schema, or a chart's file.
    pub fn origin(&self) -> Option<&Origin> {
        self.0.origin.as_ref()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl std::error::Error for Error {}

impl From<foresail_template::Error> for Error {
    fn from(error: foresail_template::Error) -> Self {
        let kind = match error.kind() {
            foresail_template::ErrorKind::Refused => ErrorKind::Refused,
            foresail_template::ErrorKind::Limit => ErrorKind::Limit,
            _ => ErrorKind::Template,
        };
        Self::new(kind, &error).at(error.origin())
    }
}

impl From<foresail_tree::Error> for Error {
    fn from(error: foresail_tree::Error) -> Self {
        Self::new(ErrorKind::File(error.clone()), error)
    }
}

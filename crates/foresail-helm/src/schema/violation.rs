use std::fmt;

use foresail_yaml::{Origin, Path, Text};

/// One way in which the values break a schema.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Violation {
    /// The chart whose schema it is.
    pub chart: Text,
    /// The value, from the top of the release's values.
    pub path: Path,
    /// What is wrong with it. This never quotes a secret.
    pub message: String,
    /// Where the value was set.
    pub origin: Option<Origin>,
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.path.segments() {
            [] => write!(f, "{}: {}", self.chart, self.message),
            _ => write!(f, "{}: at `{}`: {}", self.chart, self.path, self.message),
        }
    }
}

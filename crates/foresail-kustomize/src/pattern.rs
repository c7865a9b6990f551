use foresail_compat::Regex;
use foresail_yaml::Text;

use crate::error::{ErrorKind, Result};

/// A regular expression that must match a whole text. Nearly all are plain names, which need no compiling.
pub(crate) enum Pattern {
    Any,
    /// Only `.` is special.
    Name(Text),
    Regex(Regex),
}

impl Pattern {
    pub(crate) fn new(pattern: Text) -> Result<Self> {
        Ok(match pattern.as_str() {
            "" => Self::Any,
            name if is_name(name) => Self::Name(pattern),
            other => Self::Regex(compile(&format!("^(?:{other})$"), other)?),
        })
    }

    /// The only text that matches, if that is plain to see.
    pub(crate) fn literal(&self) -> Option<&str> {
        match self {
            Self::Name(name) if !name.contains('.') => Some(name),
            _ => None,
        }
    }

    pub(crate) fn matches(&self, text: &str) -> bool {
        match self {
            Self::Any => true,
            Self::Name(name) => strip_name(text, name) == Some(""),
            Self::Regex(regex) => regex.is_match(text),
        }
    }
}

/// Whether `pattern` has no special character but `.`.
pub(crate) fn is_name(pattern: &str) -> bool {
    !pattern.contains(['\\', '+', '*', '?', '(', ')', '|', '[', ']', '{', '}', '^', '$'])
}

/// What follows `name` at the start of `text`.
pub(crate) fn strip_name<'t>(text: &'t str, name: &str) -> Option<&'t str> {
    let mut rest = text.chars();
    let fits = |wanted: char, found: char| wanted == found || (wanted == '.' && found != '\n');
    name.chars().all(|wanted| rest.next().is_some_and(|found| fits(wanted, found))).then_some(rest.as_str())
}

/// Compiles `expression`, which the user wrote as `written`.
pub(crate) fn compile(expression: &str, written: &str) -> Result<Regex> {
    Regex::new(expression)
        .map_err(|error| ErrorKind::InvalidSelector { selector: written.into(), cause: error.to_string() }.into())
}

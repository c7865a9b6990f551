//! The notation of `fields.yaml`.

use std::collections::BTreeMap;
use std::sync::{LazyLock, OnceLock};

use foresail_compat::{Duration, Regex};
use foresail_yaml::{Node, Value, helm};

use crate::Kind;

pub(super) enum Shape {
    Any,
    Bool,
    Int,
    Duration,
    Text { max_length: usize },
    OneOf(Vec<String>),
    Matching(String, OnceLock<Option<Regex>>),
    List(Box<Shape>),
    Map(Box<Shape>),
    Fields(BTreeMap<String, (Presence, Shape)>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Presence {
    Optional,
    Required,
    RequiredButUnused,
    Since2_9,
    BetaOnly,
}

pub(super) static SPECS: LazyLock<BTreeMap<Kind, Shape>> = LazyLock::new(|| {
    let table = helm::parse(include_str!("fields.yaml"), None).expect("the table is part of the source");
    table.entries().filter_map(|(kind, spec)| Some((Kind::named(kind)?, Shape::read(spec)))).collect()
});

impl Shape {
    fn read(node: &Node) -> Self {
        match (node.as_str(), node.items().first(), node.get("*")) {
            (Some("any"), ..) => Self::Any,
            (Some("bool"), ..) => Self::Bool,
            (Some("int"), ..) => Self::Int,
            (Some("duration"), ..) => Self::Duration,
            (Some(word), ..) if word.starts_with('/') => {
                Self::Matching(word[1..word.len() - 1].to_owned(), OnceLock::new())
            }
            (Some(word), ..) if word.contains('|') => Self::OneOf(word.split('|').map(str::to_owned).collect()),
            (Some(word), ..) => Self::Text { max_length: word.trim_start_matches("<=").parse().unwrap_or(usize::MAX) },
            (_, Some(item), _) => Self::List(Box::new(Self::read(item))),
            (.., Some(value)) => Self::Map(Box::new(Self::read(value))),
            _ => Self::Fields(node.entries().map(|(name, shape)| Self::read_field(name, shape)).collect()),
        }
    }

    fn read_field(written: &str, shape: &Node) -> (String, (Presence, Self)) {
        use Presence::*;
        let marks = [('!', Required), ('~', RequiredButUnused), ('+', Since2_9), ('-', BetaOnly)];
        let marked = marks.into_iter().find_map(|(mark, presence)| Some((written.strip_suffix(mark)?, presence)));
        let (name, presence) = marked.unwrap_or((written, Optional));
        (name.to_owned(), (presence, Self::read(shape)))
    }

    pub(super) fn fits(&self, node: &Node) -> bool {
        match (self, &node.value) {
            (Self::Any, _) | (Self::Bool, Value::Bool(_)) | (Self::List(_), Value::List(_)) => true,
            (Self::Map(_) | Self::Fields(_), Value::Map(_)) => true,
            (Self::Int, _) => node.as_i64().is_some(),
            (Self::Duration, Value::String(text)) => Duration::parse(text).is_ok(),
            (Self::Text { max_length }, Value::String(text)) => text.len() <= *max_length,
            (Self::OneOf(words), Value::String(text)) => words.iter().any(|word| word == text.as_str()),
            (Self::Matching(pattern, compiled), Value::String(text)) => compiled
                .get_or_init(|| Regex::new(pattern).ok())
                .as_ref()
                .is_some_and(|regex| regex.is_match(text.as_str())),
            _ => false,
        }
    }

    /// What a `node` that doesn't fit would have to be.
    pub(super) fn expectation(&self, node: &Node) -> String {
        match self {
            Self::Bool => "`true` or `false`".into(),
            Self::Int => "a whole number".into(),
            Self::Duration => "a duration such as `10m` or `1h30m`".into(),
            Self::OneOf(words) => format!("one of {}", words.join(", ")),
            Self::Text { .. } | Self::Matching(..) if node.as_str().is_none() => {
                format!("text in quotes, not {}", node.type_name())
            }
            Self::Text { max_length } => format!("at most {max_length} characters long"),
            Self::Matching(pattern, _) => format!("of the form `{pattern}`"),
            Self::List(_) => "a list".into(),
            Self::Any | Self::Map(_) | Self::Fields(_) => "a map".into(),
        }
    }
}

use std::fmt;
use std::str::FromStr;

use crate::{Node, Text, Value, json};

/// The way to a node: `spec.containers[name=app].image`, `args[0]`, `labels["a.b/c"]`. The root is the empty text.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Path(Vec<Segment>);

/// One step of a [`Path`].
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Segment {
    /// A key of a map.
    Key(Text),
    /// An item of a list, from 0.
    Index(usize),
    /// The first item of a list that has this scalar under this key.
    Select {
        /// The key within the item.
        key: Text,
        /// The scalar, as text.
        value: Text,
    },
}

/// Text that isn't a [`Path`].
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is not a path such as `spec.containers[name=app].args[0]` or `labels[\"a.b/c\"]`")]
pub struct InvalidPath(String);

impl Path {
    /// The path of the root.
    pub const fn new() -> Self {
        Self(Vec::new())
    }

    /// The steps.
    pub fn segments(&self) -> &[Segment] {
        &self.0
    }

    /// Goes one step down.
    pub fn push(&mut self, segment: impl Into<Segment>) {
        self.0.push(segment.into());
    }

    /// Goes one step up.
    pub fn pop(&mut self) -> Option<Segment> {
        self.0.pop()
    }

    /// This path with one more step.
    #[must_use]
    pub fn join(&self, segment: impl Into<Segment>) -> Self {
        self.0.iter().cloned().chain([segment.into()]).collect()
    }

    /// Whether it leads to `other` or below it.
    pub fn starts_with(&self, other: &Self) -> bool {
        self.0.starts_with(&other.0)
    }
}

impl<S: Into<Segment>> FromIterator<S> for Path {
    fn from_iter<I: IntoIterator<Item = S>>(segments: I) -> Self {
        Self(segments.into_iter().map(Into::into).collect())
    }
}

impl From<&str> for Segment {
    fn from(key: &str) -> Self {
        Self::Key(key.into())
    }
}

impl From<&Text> for Segment {
    fn from(key: &Text) -> Self {
        Self::Key(key.clone())
    }
}

impl From<usize> for Segment {
    fn from(index: usize) -> Self {
        Self::Index(index)
    }
}

fn is_bare_key(key: &str) -> bool {
    !key.is_empty() && key.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '-' | '$'))
}

/// Either side of a selector, in quotes if it needs them.
fn selector_part(text: &str) -> String {
    let is_bare = !text.is_empty() && !text.contains(|c: char| c.is_control() || matches!(c, '[' | ']' | '=' | '"'));
    if is_bare { text.into() } else { json::to_string_raw(&text.into()) }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().enumerate().try_for_each(|(position, segment)| match segment {
            Segment::Key(key) if is_bare_key(key) => write!(f, "{}{key}", if position == 0 { "" } else { "." }),
            Segment::Key(key) => write!(f, "[{}]", json::to_string_raw(&key.clone().into())),
            Segment::Index(index) => write!(f, "[{index}]"),
            Segment::Select { key, value } => write!(f, "[{}={}]", selector_part(key), selector_part(value)),
        })
    }
}

impl FromStr for Path {
    type Err = InvalidPath;

    fn from_str(text: &str) -> Result<Self, InvalidPath> {
        let mut path = Self::new();
        let mut rest = text;
        while !rest.is_empty() {
            let step = match rest.strip_prefix('[') {
                Some(inside) => bracketed(inside),
                None if path.0.is_empty() => dotted(rest),
                None => rest.strip_prefix('.').and_then(dotted),
            };
            let (segment, after) = step.ok_or_else(|| InvalidPath(text.into()))?;
            path.push(segment);
            rest = after;
        }
        Ok(path)
    }
}

fn dotted(text: &str) -> Option<(Segment, &str)> {
    let (key, rest) = text.split_at(text.find(['.', '[', ']']).unwrap_or(text.len()));
    (!key.is_empty()).then(|| (key.into(), rest))
}

fn bracketed(text: &str) -> Option<(Segment, &str)> {
    let (first, rest) = part(text)?;
    let (segment, rest) = match rest.strip_prefix('=') {
        Some(rest) => part(rest).map(|(value, rest)| (Segment::Select { key: first, value }, rest))?,
        None if text.starts_with('"') => (Segment::Key(first), rest),
        None => (Segment::Index(first.parse().ok()?), rest),
    };
    Some((segment, rest.strip_prefix(']')?))
}

fn part(text: &str) -> Option<(Text, &str)> {
    if !text.starts_with('"') {
        let (part, rest) = text.split_at(text.find(['=', ']'])?);
        return Some((part.into(), rest));
    }
    let mut escaped = false;
    let is_closing = |byte: u8| {
        let closes = byte == b'"' && !escaped;
        escaped = byte == b'\\' && !escaped;
        closes
    };
    let (quoted, rest) = text.split_at(text.bytes().skip(1).position(is_closing)? + 2);
    Some((json::parse(quoted, None).ok()?.as_str()?.into(), rest))
}

impl Segment {
    fn position_in(&self, items: &[Node]) -> Option<usize> {
        match self {
            Self::Key(_) => None,
            Self::Index(index) => (*index < items.len()).then_some(*index),
            Self::Select { key, value } => items
                .iter()
                .position(|item| item.get(key).and_then(Node::scalar_text).is_some_and(|text| text == value.as_str())),
        }
    }
}

impl Node {
    /// The node at `path` below this one.
    pub fn at(&self, path: &Path) -> Option<&Node> {
        path.0.iter().try_fold(self, |node, segment| match segment {
            Segment::Key(key) => node.get(key),
            _ => node.items().get(segment.position_in(node.items())?),
        })
    }

    /// The node at `path` below this one, to change.
    pub fn at_mut(&mut self, path: &Path) -> Option<&mut Node> {
        path.0.iter().try_fold(self, |node, segment| match segment {
            Segment::Key(key) => node.get_mut(key),
            _ => {
                let position = segment.position_in(node.items())?;
                node.as_list_mut()?.make_mut().get_mut(position)
            }
        })
    }

    /// Calls `visit` for each scalar, empty list, empty map and masked node, in order. List items go by index.
    pub fn for_each_leaf<'a>(&'a self, mut visit: impl FnMut(&Path, &'a Node)) {
        self.leaves(&mut Path::new(), &mut visit);
    }

    fn leaves<'a>(&'a self, path: &mut Path, visit: &mut dyn FnMut(&Path, &'a Node)) {
        let mut descend = |segment: Segment, child: &'a Node| {
            path.push(segment);
            child.leaves(path, visit);
            path.pop();
        };
        match &self.value {
            _ if self.mask().is_some() => visit(path, self),
            Value::List(items) if !items.is_empty() => {
                items.iter().enumerate().for_each(|(index, item)| descend(index.into(), item));
            }
            Value::Map(map) if !map.is_empty() => map.iter().for_each(|(key, value)| descend(key.into(), value)),
            _ => visit(path, self),
        }
    }
}

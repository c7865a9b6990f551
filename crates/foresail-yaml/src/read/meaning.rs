//! From scalars as written to values and keys, which is where the dialects differ.

use base64::Engine;

use super::properties::{Properties, Tag};
use super::{Dialect, Item, Mark, Reader, Result};
use crate::resolve::{Meaning, Version, resolve};
use crate::write::{MAX_SIMPLE_KEY, most_indentation};
use crate::{ErrorKind, Node, Style, Text, Value, float, timestamp};

pub(super) enum Key {
    Text(Text),
    /// A number, a boolean or a null, as typed.
    Other(Text),
    /// `<<`.
    Merge,
}

impl<'a> Reader<'a> {
    /// Makes a value of an item that starts at `mark`, under the key at `key`.
    #[inline]
    pub(super) fn node(
        &mut self,
        item: Item,
        properties: Properties<'a>,
        mark: Mark,
        key: Option<Mark>,
    ) -> Result<Node> {
        let further = if let Item::Scalar(text, _) = &item { most_indentation(text, self.depth) } else { 0 };
        self.count(1, 2 * self.depth + further, mark)?;
        let node = match item {
            Item::Scalar(text, style) => {
                let mut node =
                    self.dialect.scalar(&text, style, properties.tag).map_err(|kind| self.error_at(mark, kind))?;
                node.style = style;
                node.with_origin(self.origin(key.filter(|_| style == Style::Empty).unwrap_or(mark)))
            }
            Item::Collection(node) => node.with_origin(self.origin(key.unwrap_or(mark))),
            Item::Alias(_) if !properties.is_empty() => return Err(self.error_at(mark, crate::Syntax::InvalidAnchor)),
            Item::Alias(node) => {
                self.note_alias_value(key);
                node
            }
        };
        self.remember(properties, &node);
        Ok(node)
    }

    #[inline]
    pub(super) fn key(&mut self, item: Item, properties: Properties<'a>, mark: Mark) -> Result<Key> {
        if let Item::Scalar(text, style) = &item
            && properties.is_empty()
        {
            if *style == Style::Plain && text == "<<" {
                return Ok(Key::Merge);
            }
            if text.len() > MAX_SIMPLE_KEY {
                self.count(0, most_indentation(text, self.depth), mark)?;
            }
            let meaning = self.dialect.meaning(text, *style, None).map_err(|kind| self.error_at(mark, kind))?;
            if meaning == Meaning::Text && self.dialect.time(text, *style, None).is_some() {
                return Ok(Key::Other(text.as_ref().into()));
            }
            return self.key_from_meaning(text, meaning, mark);
        }
        let node = self.node(item, properties, mark, None)?;
        if properties.tag == Some(Tag::Merge) { Ok(Key::Merge) } else { self.key_from_node(&node, mark) }
    }

    pub(super) fn key_from_node(&self, node: &Node, mark: Mark) -> Result<Key> {
        if let Value::String(text) = &node.value {
            return Ok(Key::Text(text.clone()));
        }
        let text = node.scalar_text().ok_or_else(|| self.error_at(mark, ErrorKind::CollectionAsKey))?;
        self.key_from_meaning(&text, resolve(&text, self.dialect.version()), mark)
    }

    #[inline]
    fn key_from_meaning(&self, text: &str, meaning: Meaning, mark: Mark) -> Result<Key> {
        Ok(Key::Text(match meaning {
            Meaning::Text => text.into(),
            Meaning::Null => return Err(self.error_at(mark, ErrorKind::KeyNotText(text.into()))),
            _ if self.dialect == Dialect::Kustomize => return Ok(Key::Other(text.into())),
            Meaning::Unsigned(_) => return Err(self.error_at(mark, ErrorKind::KeyNotText(text.into()))),
            Meaning::Bool(value) => value.to_string().into(),
            Meaning::Int(number) => number.to_string().into(),
            // sigs.k8s.io/yaml prints a key with a 32-bit float's digits.
            Meaning::Float(number) => float::to_yaml(number as f32).into(),
        }))
    }
}

impl Dialect {
    fn version(self) -> Version {
        if self == Dialect::Kustomize { Version::V3 } else { Version::V2 }
    }

    #[inline]
    fn meaning(self, text: &str, style: Style, tag: Option<Tag>) -> std::result::Result<Meaning, ErrorKind> {
        let is_plain = matches!(style, Style::Plain | Style::Empty);
        let name = match tag {
            None if is_plain => return Ok(resolve(text, self.version())),
            Some(Tag::Unspecific) if is_plain && self == Dialect::Kustomize => {
                return Ok(resolve(text, Version::V3));
            }
            Some(Tag::Null) => "null",
            Some(Tag::Bool) => "bool",
            Some(Tag::Int) => "int",
            Some(Tag::Float) => "float",
            Some(Tag::Timestamp) if timestamp::to_rfc3339(text).is_none() => "timestamp",
            _ => return Ok(Meaning::Text),
        };
        match (tag, resolve(text, self.version())) {
            (Some(Tag::Float), Meaning::Int(number)) => Ok(Meaning::Float(number as f64)),
            (Some(Tag::Null), meaning @ Meaning::Null)
            | (Some(Tag::Bool), meaning @ Meaning::Bool(_))
            | (Some(Tag::Int), meaning @ (Meaning::Int(_) | Meaning::Unsigned(_)))
            | (Some(Tag::Float), meaning @ Meaning::Float(_)) => Ok(meaning),
            _ => Err(ErrorKind::TagMismatch(name)),
        }
    }

    #[inline]
    pub(crate) fn scalar(self, text: &str, style: Style, tag: Option<Tag>) -> std::result::Result<Node, ErrorKind> {
        let (value, prints_as_typed) = match self.meaning(text, style, tag)? {
            Meaning::Text if tag == Some(Tag::Binary) => return binary(text),
            Meaning::Text => match self.time(text, style, tag) {
                Some(time) => (Value::String(time.as_str().into()), time == text),
                None => return Ok(text.into()),
            },
            Meaning::Null => (Value::Null, matches!(text, "" | "null")),
            Meaning::Bool(value) => (Value::Bool(value), matches!(text, "true" | "false")),
            Meaning::Int(number) if self == Dialect::Helm => (Value::Float(number as f64), is_decimal(text)),
            Meaning::Int(number) => (Value::Int(number), is_decimal(text)),
            Meaning::Unsigned(number) => (Value::Float(number as f64), false),
            Meaning::Float(number) if !number.is_finite() => return Err(ErrorKind::NotFinite),
            Meaning::Float(number) => (Value::Float(number), float::to_json(number) == text),
        };
        let mut node = Node::from(value);
        if !prints_as_typed {
            node.set_spelling(text);
        }
        Ok(node)
    }

    /// Only kustomize reads a bare date as a time.
    #[inline]
    fn time(self, text: &str, style: Style, tag: Option<Tag>) -> Option<String> {
        let may_be_time = tag.map_or(style == Style::Plain, |tag| tag == Tag::Timestamp);
        let is_candidate = self == Dialect::Kustomize && may_be_time && text.as_bytes().get(4) == Some(&b'-');
        if is_candidate { timestamp::to_rfc3339(text) } else { None }
    }
}

/// Whether an integer is written as it prints, in few enough digits for a float to hold.
fn is_decimal(text: &str) -> bool {
    let digits = text.strip_prefix('-').unwrap_or(text);
    text == "0" || (digits.len() <= 15 && !digits.starts_with('0') && digits.bytes().all(|byte| byte.is_ascii_digit()))
}

fn binary(text: &str) -> std::result::Result<Node, ErrorKind> {
    let bytes = base64::engine::general_purpose::STANDARD.decode(text.replace('\n', ""));
    let mut decoded = String::new();
    // Go's JSON writer replaces each invalid byte, where Rust would replace each run.
    for chunk in bytes.map_err(|_| ErrorKind::TagMismatch("binary"))?.utf8_chunks() {
        decoded.push_str(chunk.valid());
        decoded.extend(chunk.invalid().iter().map(|_| char::REPLACEMENT_CHARACTER));
    }
    Ok(decoded.into())
}

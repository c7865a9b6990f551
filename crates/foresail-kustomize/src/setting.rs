//! Reads a kustomization's fields with their types checked and their origins at hand.

use foresail_yaml::{Map, Node, Text, Value, helm};

use crate::error::{Error, ErrorKind, Result, invalid};

/// A field of a kustomization or of a transformer's configuration. As in Go, null reads as absent, and the case of
/// a key doesn't matter.
#[derive(Clone, Copy)]
pub(crate) struct Setting<'a> {
    pub(crate) node: &'a Node,
    name: &'a str,
    /// Whether unknown fields, and numbers or booleans in the place of text, are refused.
    is_strict: bool,
}

impl<'a> Setting<'a> {
    pub(crate) fn strict(node: &'a Node) -> Self {
        Self { node, name: "the document", is_strict: true }
    }

    pub(crate) fn lenient(node: &'a Node) -> Self {
        Self { is_strict: false, ..Self::strict(node) }
    }

    pub(crate) fn is_set(self) -> bool {
        !self.node.is_null()
    }

    pub(crate) fn invalid(self, message: impl Into<String>) -> Error {
        invalid(message).at(self.node)
    }

    fn wrong_type(self, expected: &'static str) -> Error {
        Error::from(ErrorKind::WrongType { field: self.name.into(), expected, found: self.node.type_name() })
            .at(self.node)
    }

    /// Checks that this is a map of `known` fields.
    pub(crate) fn with_fields(self, known: &[&'static str]) -> Result<Self> {
        if self.is_set() && self.node.as_map().is_none() {
            return Err(self.wrong_type("a map"));
        }
        let is_known = |key: &str| known.iter().any(|name| name.eq_ignore_ascii_case(key));
        match self.node.entries().find(|(key, _)| self.is_strict && !is_known(key)) {
            None => Ok(self),
            Some((key, value)) => {
                let nearest = foresail_compat::nearest(key, known.iter().copied());
                Err(Error::from(ErrorKind::UnknownField { field: key.to_string(), nearest }).at(value))
            }
        }
    }

    pub(crate) fn get(self, name: &'a str) -> Self {
        let other_case = || self.node.entries().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, node)| node);
        Self { node: self.node.get(name).or_else(other_case).unwrap_or(&self.node[name]), name, ..self }
    }

    pub(crate) fn text(self) -> Result<Text> {
        if self.is_strict && matches!(self.node.value, Value::Bool(_) | Value::Int(_) | Value::Float(_)) {
            return Err(self.wrong_type("text in quotes"));
        }
        helm::field_text(self.node).ok_or_else(|| self.wrong_type("text"))
    }

    /// The text, which must not be empty, under `name`.
    pub(crate) fn required(self, name: &'a str) -> Result<Text> {
        let text = self.get(name).text()?;
        if text.is_empty() { Err(self.invalid(format!("`{name}` is missing"))) } else { Ok(text) }
    }

    /// The text as a node that keeps its origin.
    pub(crate) fn text_node(self) -> Result<Node> {
        Ok(match self.node.value {
            Value::String(_) => self.node.clone(),
            _ => Node::from(self.text()?).with_origin(self.node.origin.clone()),
        })
    }

    pub(crate) fn flag(self) -> Result<bool> {
        if self.is_set() { self.node.as_bool().ok_or_else(|| self.wrong_type("true or false")) } else { Ok(false) }
    }

    pub(crate) fn integer(self) -> Result<i64> {
        if self.is_set() { self.node.as_i64().ok_or_else(|| self.wrong_type("a whole number")) } else { Ok(0) }
    }

    pub(crate) fn items(self) -> Result<Vec<Self>> {
        if self.is_set() && self.node.as_list().is_none() {
            return Err(self.wrong_type("a list"));
        }
        Ok(self.node.items().iter().map(|node| Self { node, ..self }).collect())
    }

    pub(crate) fn texts(self) -> Result<Vec<Text>> {
        self.items()?.into_iter().map(Self::text).collect()
    }

    /// A map whose values are all text.
    pub(crate) fn pairs(self) -> Result<Map> {
        if self.is_set() && self.node.as_map().is_none() {
            return Err(self.wrong_type("a map"));
        }
        self.node.entries().map(|(name, node)| Ok((name.clone(), Self { node, name, ..self }.text_node()?))).collect()
    }
}

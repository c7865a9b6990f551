//! Lets the validator read nodes where they are, without a copy as JSON.

use std::borrow::Cow;

use foresail_yaml::{Map, Node, Value};
use jsonschema::JsonType;
use jsonschema::json::{self, NodeIdentity};

use super::fuel;

pub(super) struct Nodes;

impl json::Json for Nodes {
    type Node<'a> = &'a Node;
    type PreparedKey = String;
    type StringBuffer = Node;

    fn prepare_key(key: &str) -> String {
        key.to_owned()
    }

    fn with_string_node<T>(buffer: &mut Node, string: &str, then: impl FnOnce(&Node) -> T) -> T {
        *buffer = string.into();
        then(buffer)
    }
}

pub(super) struct Number(serde_json::Number);

impl json::JsonNumber for Number {
    fn as_u64(&self) -> Option<u64> {
        self.0.as_u64()
    }

    fn as_i64(&self) -> Option<i64> {
        self.0.as_i64()
    }

    fn as_f64(&self) -> Option<f64> {
        self.0.as_f64()
    }

    fn as_str(&self) -> Cow<'_, str> {
        self.0.to_string().into()
    }

    fn to_number(&self) -> Cow<'_, serde_json::Number> {
        Cow::Borrowed(&self.0)
    }
}

/// A whole float counts as an integer, since every number in a values file is a float.
fn number(node: &Node) -> Option<serde_json::Number> {
    match (node.as_i64(), &node.value) {
        (Some(whole), _) => Some(whole.into()),
        (None, Value::Float(number)) => serde_json::Number::from_f64(*number),
        _ => None,
    }
}

fn to_json(node: &Node) -> serde_json::Value {
    match &node.value {
        Value::Null => serde_json::Value::Null,
        Value::Bool(value) => (*value).into(),
        Value::Int(_) | Value::Float(_) => number(node).into(),
        Value::String(text) => text.as_str().into(),
        Value::List(items) => items.iter().map(to_json).collect(),
        Value::Map(map) => map.iter().map(|(key, item)| (key.as_str(), to_json(item))).collect(),
    }
}

impl<'a> json::Node<'a, Nodes> for &'a Node {
    type Object = &'a Map;
    type Array = &'a [Node];
    type Number = Number;

    fn as_object(&self) -> Option<&'a Map> {
        fuel::spend();
        Node::as_map(self)
    }

    fn as_array(&self) -> Option<&'a [Node]> {
        Node::as_list(self)
    }

    fn as_string(&self) -> Option<Cow<'a, str>> {
        Node::as_str(self).map(Cow::Borrowed)
    }

    fn as_number(&self) -> Option<Number> {
        number(self).map(Number)
    }

    fn as_boolean(&self) -> Option<bool> {
        Node::as_bool(self)
    }

    fn is_null(&self) -> bool {
        Node::is_null(self)
    }

    fn json_type(&self) -> JsonType {
        fuel::spend();
        match self.value {
            Value::Null => JsonType::Null,
            Value::Bool(_) => JsonType::Boolean,
            Value::Int(_) | Value::Float(_) => JsonType::Number,
            Value::String(_) => JsonType::String,
            Value::List(_) => JsonType::Array,
            Value::Map(_) => JsonType::Object,
        }
    }

    fn to_value(&self) -> Cow<'a, serde_json::Value> {
        Cow::Owned(to_json(self))
    }

    fn identity(&self) -> Option<NodeIdentity> {
        fuel::spend();
        Some(NodeIdentity::new(std::ptr::from_ref::<Node>(self).addr()))
    }
}

impl<'a> json::Object<'a, Nodes> for &'a Map {
    type Node = &'a Node;
    type MemberName = &'a str;
    type MembersIter = Box<dyn Iterator<Item = (&'a str, &'a Node)> + 'a>;

    fn len(&self) -> usize {
        Map::len(self)
    }

    fn get(&self, key: &String) -> Option<&'a Node> {
        Map::get(self, key)
    }

    fn members(&self) -> Self::MembersIter {
        Box::new(Map::iter(self).map(|(key, node)| (key.as_str(), node)))
    }
}

impl<'a> json::Array<'a, Nodes> for &'a [Node] {
    type Node = &'a Node;
    type ElementsIter = std::slice::Iter<'a, Node>;

    fn len(&self) -> usize {
        <[Node]>::len(self)
    }

    fn elements(&self) -> Self::ElementsIter {
        self.iter()
    }
}

//! Reading the API's JSON, and passing between it and [`Node`]s.

use foresail_yaml::{Map, Node};
use serde_json::Value;

/// A string field; empty if it is absent.
pub(crate) fn text(field: &Value) -> &str {
    field.as_str().unwrap_or_default()
}

/// A list field; empty if it is absent.
pub(crate) fn items(field: &Value) -> &[Value] {
    field.as_array().map_or(&[], Vec::as_slice)
}

pub(crate) fn annotation<'a>(object: &'a Value, key: &str) -> &'a str {
    text(&object["metadata"]["annotations"][key])
}

pub(crate) fn label<'a>(object: &'a Value, key: &str) -> &'a str {
    text(&object["metadata"]["labels"][key])
}

/// The map at `key`, which takes the place of whatever else is there.
pub(crate) fn map_at<'a>(parent: &'a mut Value, key: &str) -> &'a mut Value {
    let child = &mut parent[key];
    if !child.is_object() {
        *child = Value::Object(serde_json::Map::new());
    }
    child
}

pub(crate) fn from_node(node: &Node) -> Value {
    serde_json::to_value(node).unwrap_or_default()
}

/// Integers stay integers, as they do in what Helm's `lookup` returns.
pub(crate) fn to_node(value: &Value) -> Node {
    match value {
        Value::Null => Node::null(),
        Value::Bool(switch) => (*switch).into(),
        Value::Number(number) => number.as_i64().map_or_else(|| number.as_f64().unwrap_or_default().into(), Node::from),
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => items.iter().map(to_node).collect(),
        Value::Object(map) => map.iter().map(|(key, value)| (key.as_str(), to_node(value))).collect::<Map>().into(),
    }
}

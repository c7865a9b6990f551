//! Between template values and YAML nodes.

use std::rc::Rc;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use foresail_compat::Duration;
use foresail_yaml::{self as yaml, Node};

use super::{List, Map, Reads, Shape, Value};
use crate::Limits;
use crate::budget::{Budget, Walk};
use crate::error::{Result, bail};

/// Which of Go's encoders a value is prepared for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Dialect {
    /// `encoding/json`, which `toYaml` goes through.
    Json,
    /// go-yaml v3, for `toYamlPretty`.
    Yaml,
}

impl From<&Node> for Value {
    fn from(node: &Node) -> Self {
        Self::from_watched_node(node, None)
    }
}

impl Value {
    pub(super) fn from_watched_node(node: &Node, reads: Option<Rc<Reads>>) -> Self {
        match &node.value {
            yaml::Value::Null => Self::Nil,
            yaml::Value::Bool(value) => Self::Bool(*value),
            yaml::Value::Int(number) => Self::int64(*number),
            yaml::Value::Float(number) => Self::Float(*number),
            yaml::Value::String(text) => text.clone().into(),
            yaml::Value::List(items) => List::from_iter(items).into(),
            yaml::Value::Map(map) => Map::from_yaml(map, reads).into(),
        }
    }

    /// The value as JSON would hold it.
    pub fn to_node(&self) -> Result<Node> {
        self.encoded(Dialect::Json, Budget::new(Limits::default()).walk())
    }

    /// The value as a node whose text will be of a bounded size.
    pub(crate) fn encoded(&self, dialect: Dialect, walk: Walk<'_>) -> Result<Node> {
        let node = self.node(dialect, walk)?;
        measure(&node, walk, &mut 0)?;
        Ok(node)
    }

    fn node(&self, dialect: Dialect, walk: Walk<'_>) -> Result<Node> {
        let json = dialect == Dialect::Json;
        Ok(match self {
            Self::Missing | Self::Nil => Node::null(),
            Self::List(list) if json && list.is_nil() => Node::null(),
            Self::Map(map) if json && map.is_nil() => Node::null(),
            Self::Bool(value) => (*value).into(),
            Self::Int(number, super::IntKind::Duration) if !json => Duration(*number).to_string().into(),
            Self::Int(number, kind) if kind.widen(*number) > i64::MAX.into() => (*number as u64 as f64).into(),
            Self::Int(number, _) => (*number).into(),
            Self::Float(number) => (*number).into(),
            Self::Complex(..) => bail!("unsupported type: complex128"),
            Self::String(text) => text.to_text().into(),
            Self::Bytes(bytes) => {
                walk.budget.allocate(bytes.len())?;
                if json {
                    BASE64_STANDARD.encode(bytes).into()
                } else {
                    bytes.iter().map(|&byte| Node::from(i64::from(byte))).collect()
                }
            }
            Self::List(list) => {
                let walk = enter_copying(walk, list.len())?;
                list.items().iter().map(|item| item.node(dialect, walk)).collect::<Result<_>>()?
            }
            Self::Map(map) => {
                map.note_whole();
                if let Some(source) = map.source() {
                    return Ok(source.clone().into());
                }
                let walk = enter_copying(walk, map.size())?;
                let entries = map.entries();
                let nodes = entries.iter().map(|(key, value)| Ok((key.text.clone(), value.node(dialect, walk)?)));
                nodes.collect::<Result<yaml::Map>>()?.into()
            }
            Self::Object(object) => match &object.0 {
                Shape::Time(time) => time.rfc3339().into(),
                Shape::Version { version, .. } => version.to_string().into(),
                Shape::Struct(fields) if json => {
                    let nodes = fields.exported().map(|field| Ok((field.json_name, field.value.node(dialect, walk)?)));
                    nodes.collect::<Result<yaml::Map>>()?.into()
                }
                Shape::Struct(fields) => {
                    let entries = fields.exported().map(|field| {
                        let entry = (field.name.to_lowercase(), field.value.node(dialect, walk)?);
                        Ok(Node::from(yaml::Map::from_iter([entry])))
                    });
                    let mut ordered: Node = entries.collect::<Result<_>>()?;
                    ordered.add_note(yaml::Note::Ordered);
                    ordered
                }
            },
        })
    }
}

fn enter_copying(walk: Walk<'_>, items: usize) -> Result<Walk<'_>> {
    walk.budget.allocate(items * size_of::<Node>())?;
    walk.enter(items)
}

/// Adds about the size of `node` as indented text to `total`. Parts that are shared count each time.
fn measure(node: &Node, walk: Walk<'_>, total: &mut usize) -> Result<()> {
    let size = |text: &str, depth| text.len() + yaml::helm::most_indentation(text, depth);
    *total += 2 * walk.depth;
    match &node.value {
        yaml::Value::String(text) => *total += size(text, walk.depth),
        yaml::Value::List(items) => {
            let walk = walk.enter(items.len())?;
            items.iter().try_for_each(|item| measure(item, walk, total))?;
        }
        yaml::Value::Map(map) => {
            let walk = walk.enter(map.len())?;
            for (key, item) in map.iter() {
                *total += size(key, walk.depth);
                measure(item, walk, total)?;
            }
        }
        _ => {}
    }
    walk.budget.check_size(*total)
}

//! An object's values as CEL sees them.

use std::collections::HashMap;

use cel::ExecutionError;
use cel::common::traits::{Adder, Container, Indexer, Iterable, Sizer, Zeroer};
use cel::common::types::{
    CelBool, CelBytes, CelDouble, CelDuration, CelInt, CelList, CelMap, CelMapKey, CelNull, CelString, CelTimestamp,
    Type,
};
use cel::common::value::{BuiltinRef, CowVal, Val};
use foresail_yaml::{Node, Value};

use super::budget;
use super::unknown::Unknown;
use crate::form;
use crate::request::Unknowns;
use crate::schema::{self, ANY, ListType, Schema};

const KEYWORDS: [&str; 21] = [
    "as",
    "break",
    "const",
    "continue",
    "else",
    "false",
    "for",
    "function",
    "if",
    "import",
    "in",
    "let",
    "loop",
    "namespace",
    "null",
    "package",
    "return",
    "true",
    "var",
    "void",
    "while",
];

pub(super) fn of(node: &Node, schema: &Schema, unknowns: &dyn Unknowns) -> Box<dyn Val> {
    if unknowns.hide(node) || node.entries().any(|(key, _)| unknowns.hide_key(key)) {
        return Box::new(Unknown);
    }
    match &node.value {
        Value::Null => Box::new(CelNull),
        Value::Bool(value) => Box::new(CelBool::from(*value)),
        Value::Int(number) if schema.of == schema::Type::Number => Box::new(CelDouble::from(*number as f64)),
        Value::Int(number) => Box::new(CelInt::from(*number)),
        Value::Float(number) => match node.as_i64().filter(|_| schema.of != schema::Type::Number) {
            Some(whole) => Box::new(CelInt::from(whole)),
            None => Box::new(CelDouble::from(*number)),
        },
        Value::String(text) => formatted(text, schema.format()).unwrap_or(Box::new(Unknown)),
        Value::List(items) => {
            let items = CelList::from(items.iter().map(|item| of(item, schema.item(), unknowns)).collect::<Vec<_>>());
            match schema.list_type {
                ListType::Atomic => Box::new(items),
                _ => Box::new(Unordered { items, is_set: schema.list_type == ListType::Set }),
            }
        }
        Value::Map(map) => {
            let mut entries: HashMap<CelMapKey, Box<dyn Val>> = HashMap::new();
            for (key, child) in map.iter() {
                let value = || of(child, schema.below(key).unwrap_or(&ANY), unknowns);
                if !schema.properties.contains_key(key) {
                    entries.insert(key.to_string().into(), value());
                } else if !child.is_null() {
                    // A keyword can be written both ways. Only what is small is kept twice, or it would double on each level.
                    if KEYWORDS.contains(&key.as_str()) && child.count() <= 64 {
                        entries.insert(key.to_string().into(), value());
                    } else if KEYWORDS.contains(&key.as_str()) {
                        entries.insert(key.to_string().into(), Box::new(Unknown));
                    }
                    entries.insert(escaped(key).into(), value());
                }
            }
            Box::new(CelMap::from(entries))
        }
    }
}

/// `None` for a form that the server reads and we don't.
fn formatted(text: &str, format: &str) -> Option<Box<dyn Val>> {
    let timestamp = |text: &str| Some(CelTimestamp::from(chrono::DateTime::parse_from_rfc3339(text).ok()?));
    Some(match format {
        "byte" => Box::new(CelBytes::from(form::base64(text)?)),
        "date" => Box::new(timestamp(&format!("{text}T00:00:00Z"))?),
        "date-time" => Box::new(timestamp(text)?),
        "duration" => {
            Box::new(CelDuration::from(chrono::Duration::nanoseconds(foresail_compat::Duration::parse(text).ok()?.0)))
        }
        _ => Box::new(CelString::from(text.to_owned())),
    })
}

/// A property's name as a rule writes it.
fn escaped(name: &str) -> String {
    if KEYWORDS.contains(&name) {
        return format!("__{name}__");
    }
    name.replace("__", "__underscores__").replace('.', "__dot__").replace('-', "__dash__").replace('/', "__slash__")
}

/// A set or a map list, which equals a list with the same items in any order.
#[derive(Debug, Clone)]
struct Unordered {
    items: CelList<'static>,
    is_set: bool,
}

impl Val for Unordered {
    fn get_type(&self) -> &Type {
        Self::cel_type()
    }

    fn cel_type() -> &'static Type {
        CelList::cel_type()
    }

    fn as_adder<'b, 'v>(&'b self) -> Option<&'b (dyn Adder + 'v)> {
        // Adding to a map list merges by key, which is left undecided.
        if self.is_set { Some(self) } else { None }
    }

    fn as_container(&self) -> Option<&dyn Container> {
        self.items.as_container()
    }

    fn as_indexer<'b, 'v>(&'b self) -> Option<&'b (dyn Indexer + 'v)> {
        self.items.as_indexer()
    }

    fn into_indexer<'v>(self: Box<Self>) -> Option<Box<dyn Indexer + 'v>> {
        Box::new(self.items).into_indexer()
    }

    fn as_iterable<'b, 'v>(&'b self) -> Option<&'b (dyn Iterable + 'v)> {
        self.items.as_iterable()
    }

    fn as_sizer(&self) -> Option<&dyn Sizer> {
        self.items.as_sizer()
    }

    fn as_zeroer(&self) -> Option<&dyn Zeroer> {
        self.items.as_zeroer()
    }

    fn equals(&self, other: &dyn Val) -> bool {
        let Some(other) = other.downcast_ref::<CelList>().filter(|other| other.len() == self.items.len()) else {
            return false;
        };
        budget::pay((other.len() * other.len()) as u64).is_ok()
            && self.items.inner().iter().all(|item| other.inner().iter().any(|each| item.equals(each.as_ref())))
    }

    fn clone_as_boxed<'v>(&self) -> Box<dyn Val + 'v> {
        Box::new(self.clone())
    }

    fn as_builtin<'b, 'v>(&'b self) -> BuiltinRef<'b, 'v> {
        self.items.as_builtin()
    }
}

impl Adder for Unordered {
    fn add<'b, 'v>(&'b self, other: &(dyn Val + 'v)) -> Result<CowVal<'b, 'v>, ExecutionError>
    where
        Self: 'v,
    {
        let other = other.downcast_ref::<CelList>().ok_or_else(|| ExecutionError::function_error("+", "not a list"))?;
        budget::pay(((self.items.len() + other.len()) * other.len()) as u64)?;
        let mut union: Vec<Box<dyn Val + 'v>> = self.items.inner().iter().map(|item| item.clone_as_boxed()).collect();
        for item in other.inner() {
            if !union.iter().any(|known| known.equals(item.as_ref())) {
                union.push(item.clone());
            }
        }
        Ok(CowVal::owned(CelList::from(union)))
    }
}

/// Makes a Rust type one of CEL's, with equality and nothing else.
macro_rules! opaque {
    ($type:ty, $name:literal) => {
        impl cel::common::value::Val for $type {
            fn get_type(&self) -> &cel::common::types::Type {
                Self::cel_type()
            }

            fn cel_type() -> &'static cel::common::types::Type {
                use cel::common::types::{Kind, Type};
                static TYPE: Type = Type::simple_type(Kind::Opaque, $name);
                &TYPE
            }

            fn equals(&self, other: &dyn cel::common::value::Val) -> bool {
                other.downcast_ref::<Self>() == Some(self)
            }

            fn clone_as_boxed<'v>(&self) -> Box<dyn cel::common::value::Val + 'v> {
                Box::new(self.clone())
            }

            fn as_any(&self) -> Option<&dyn std::any::Any> {
                Some(self)
            }
        }

        impl cel::common::value::StaticVal for $type {}
    };
}

pub(super) use opaque;

pub(super) fn strings<'v>(texts: impl IntoIterator<Item = impl Into<String>>) -> CelList<'v> {
    texts.into_iter().map(|text| Box::new(CelString::from(text.into())) as Box<dyn Val>).collect::<Vec<_>>().into()
}

//! Go's values, as far as templates can tell them apart.

mod compare;
mod list;
mod map;
mod node;
mod object;
mod reads;
mod string;

use std::rc::Rc;
use std::sync::Arc;

pub(crate) use compare::{deep_equal, equal, less};
pub use list::{List, ListKind};
pub(crate) use map::{CycleBreaker, Key};
pub use map::{Map, MapKind};
pub(crate) use node::Dialect;
pub use object::{KubeVersion, Object};
pub(crate) use object::{Shape, Struct};
pub use reads::Reads;
pub use string::Str;
pub(crate) use string::{push_char, runes};

use foresail_yaml::Text;

/// Which of Go's integer types a number has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum IntKind {
    /// `int`: literals and lengths.
    Int,
    /// `int64`: `--set` and arithmetic.
    Int64,
    /// `uint64`, held as its bits: the parts of a version.
    Uint64,
    /// `uint8`: a byte of a string.
    Uint8,
    /// `time.Duration`.
    Duration,
    /// `time.Month`.
    Month,
    /// `time.Weekday`.
    Weekday,
}

impl IntKind {
    /// The number that `bits` stand for in this type.
    pub(crate) fn widen(self, bits: i64) -> i128 {
        if self == Self::Uint64 { (bits as u64).into() } else { bits.into() }
    }
}

/// A Go value. Clones are cheap, and share lists and maps.
#[derive(Clone, Default)]
#[non_exhaustive]
pub enum Value {
    /// What a pipeline makes of nil. A field of it is `Missing` again, and it passes for a nil map.
    #[default]
    Missing,
    /// A nil interface: an absent key, or a null item. A field of it is an error.
    Nil,
    /// `bool`.
    Bool(bool),
    /// An integer.
    Int(i64, IntKind),
    /// `float64`.
    Float(f64),
    /// `complex128`, which only a literal makes.
    Complex(f64, f64),
    /// `string`.
    String(Str),
    /// `[]byte`: a file's content.
    Bytes(Arc<[u8]>),
    /// A slice.
    List(List),
    /// A map.
    Map(Map),
    /// A struct, or a pointer to one.
    Object(Rc<Object>),
}

impl Value {
    /// Go's `int`.
    pub fn int(number: i64) -> Self {
        Self::Int(number, IntKind::Int)
    }

    pub(crate) fn int64(number: i64) -> Self {
        Self::Int(number, IntKind::Int64)
    }

    /// Whether it is either kind of nothing.
    pub(crate) fn is_nil(&self) -> bool {
        matches!(self, Self::Missing | Self::Nil)
    }

    /// Whether it is nothing, a nil slice or a nil map.
    pub(crate) fn is_any_nil(&self) -> bool {
        match self {
            Self::List(list) => list.is_nil(),
            Self::Map(map) => map.is_nil(),
            _ => self.is_nil(),
        }
    }

    /// The text, if it is a string of valid UTF-8.
    pub fn as_str(&self) -> Option<&str> {
        if let Self::String(text) = self { text.as_str() } else { None }
    }

    /// The map, if it is one.
    pub fn as_map(&self) -> Option<&Map> {
        if let Self::Map(map) = self { Some(map) } else { None }
    }

    /// The items, if it is any kind of slice.
    pub(crate) fn to_list(&self) -> Option<List> {
        match self {
            Self::List(list) => Some(list.clone()),
            Self::Bytes(bytes) => Some(bytes.iter().map(|&byte| Self::Int(byte.into(), IntKind::Uint8)).collect()),
            _ => None,
        }
    }

    /// What `if` makes of it.
    pub(crate) fn is_true(&self) -> bool {
        match self {
            Self::Missing | Self::Nil => false,
            Self::Bool(value) => *value,
            Self::Int(number, _) => *number != 0,
            Self::Float(number) => *number != 0.0,
            Self::Complex(real, imaginary) => *real != 0.0 || *imaginary != 0.0,
            Self::String(text) => !text.is_empty(),
            Self::Bytes(bytes) => !bytes.is_empty(),
            Self::List(list) => !list.is_empty(),
            Self::Map(map) => !map.is_empty(),
            Self::Object(_) => true,
        }
    }

    /// What `%T` prints.
    pub(crate) fn type_name(&self) -> &'static str {
        match self {
            Self::Missing | Self::Nil => "<nil>",
            Self::Int(_, IntKind::Duration) => "time.Duration",
            Self::Int(_, IntKind::Month) => "time.Month",
            Self::Int(_, IntKind::Weekday) => "time.Weekday",
            Self::Bytes(_) => "[]uint8",
            Self::List(list) => list.kind().type_name(),
            Self::Map(map) => map.kind().type_name(),
            Self::Object(object) => object.type_name(),
            _ => self.kind_name(),
        }
    }

    /// What `kindOf` prints.
    pub(crate) fn kind_name(&self) -> &'static str {
        match self {
            Self::Missing | Self::Nil => "invalid",
            Self::Bool(_) => "bool",
            Self::Int(_, IntKind::Int | IntKind::Month | IntKind::Weekday) => "int",
            Self::Int(_, IntKind::Int64 | IntKind::Duration) => "int64",
            Self::Int(_, IntKind::Uint64) => "uint64",
            Self::Int(_, IntKind::Uint8) => "uint8",
            Self::Float(_) => "float64",
            Self::Complex(..) => "complex128",
            Self::String(_) => "string",
            Self::Bytes(_) | Self::List(_) => "slice",
            Self::Map(_) => "map",
            Self::Object(object) if object.is_pointer() => "ptr",
            Self::Object(_) => "struct",
        }
    }

    /// The memory that a function took to make this its result.
    pub(crate) fn fresh_bytes(&self) -> usize {
        match self {
            Self::String(text) => text.len(),
            Self::List(list) if list.is_unique() => (list.len() + 2) * size_of::<Self>(),
            Self::Map(map) if map.is_unique() => map.bytes(),
            _ => 0,
        }
    }
}

/// Drops values without recursion, since a loop can nest lists a million deep.
fn release(values: impl Iterator<Item = Value>) {
    let owns_more = |value: &Value| match value {
        Value::List(list) => list.is_unique(),
        Value::Map(map) => map.is_unique(),
        _ => false,
    };
    let mut pending: Vec<Value> = values.filter(owns_more).collect();
    while let Some(value) = pending.pop() {
        match &value {
            Value::List(list) => pending.extend(list.take().into_iter().filter(owns_more)),
            Value::Map(map) => pending.extend(map.take().filter(owns_more)),
            _ => {}
        }
    }
}

macro_rules! value_from {
    ($($source:ty => $variant:ident),*) => {$(
        impl From<$source> for Value {
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

value_from!(bool => Bool, f64 => Float, List => List, Map => Map);
value_from!(Str => String, Text => String, &str => String, String => String, &[u8] => String, Vec<u8> => String);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_and_a_result_are_three_words() {
        assert_eq!(size_of::<crate::error::Result<Value>>(), 3 * size_of::<u64>());
    }

    #[test]
    fn deep_nesting_is_dropped_without_recursion() {
        let innermost = Map::new();
        let mut value = Value::from(innermost.clone());
        for _ in 0..100_000 {
            value = Map::from_iter([("k", List::from_iter([value]))]).into();
        }
        drop(value);
        assert!(innermost.is_unique());
    }
}

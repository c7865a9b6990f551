//! How arguments are checked, and how a function gets at them.

use std::borrow::Cow;

use rand::rngs::StdRng;

use crate::budget::{Budget, Walk};
use crate::context::Context;
use crate::error::{Result, bail};
use crate::value::Struct;
use crate::{Error, Function, Host, IntKind, List, ListKind, Map, MapKind, Str, Value, format};

/// The Go type of a parameter.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Param {
    /// `any`.
    Any,
    /// `string`.
    String,
    /// `int`.
    Int,
    /// `uint32`, which only a literal can be.
    Uint32,
    /// `float64`.
    Float,
    /// `bool`.
    Bool,
    /// `map[string]any`.
    Map,
    /// `[]any`.
    List,
    /// `time.Time`.
    Time,
    /// `time.Duration`.
    Duration,
    /// What `semver` gives.
    Version,
    /// What `genCA` gives.
    Certificate,
}

impl Param {
    fn type_name(self) -> &'static str {
        match self {
            Self::Any => "interface {}",
            Self::String => "string",
            Self::Int => "int",
            Self::Uint32 => "uint32",
            Self::Float => "float64",
            Self::Bool => "bool",
            Self::Map => MapKind::Any.type_name(),
            Self::List => ListKind::Any.type_name(),
            Self::Time => "time.Time",
            Self::Duration => "time.Duration",
            Self::Version => "*semver.Version",
            Self::Certificate => Struct::CERTIFICATE,
        }
    }

    /// `value` as `function` will see it.
    #[inline]
    pub(crate) fn accept(self, value: Value, function: &Function) -> Result<Value> {
        match (self, value) {
            (Self::Any, Value::Missing) => Ok(Value::Nil),
            (Self::Any, value) | (Self::String, value @ Value::String(_)) => Ok(value),
            (Self::Int, value @ Value::Int(_, IntKind::Int)) => Ok(value),
            (Self::Map, Value::Map(map)) if matches!(map.kind(), MapKind::Any | MapKind::Values) => {
                Ok(map.with_kind(MapKind::Any).into())
            }
            (_, value) => self.accept_rarely(value, function),
        }
    }

    #[inline(never)]
    fn accept_rarely(self, value: Value, function: &Function) -> Result<Value> {
        let wanted = self.type_name();
        match (self, &value) {
            (Self::Map, Value::Missing) => Ok(Map::nil().into()),
            (Self::List, Value::Missing) => Ok(List::nil(ListKind::Any).into()),
            _ if value.type_name() == wanted => Ok(value),
            _ if value.is_nil() => {
                bail!("invalid value; {} expected {wanted}, but the value is not set", function.name())
            }
            _ => bail!("wrong type for value; {} expected {wanted}; got {}", function.name(), value.type_name()),
        }
    }
}

/// One call of a function. Its arguments have the types of the function's parameters.
pub(crate) struct Call<'c> {
    pub(crate) function: &'c Function,
    pub(crate) arguments: &'c [Value],
    pub(crate) receiver: Option<&'c Value>,
    /// What the template has written so far.
    pub(crate) output: &'c [u8],
    pub(crate) context: &'c Context,
    pub(crate) host: &'c dyn Host,
}

macro_rules! typed_argument {
    ($name:ident -> $type:ty, $pattern:pat => $result:expr) => {
        #[inline]
        pub(super) fn $name(&self, index: usize) -> $type {
            let $pattern = &self.arguments[index] else {
                unreachable!("the argument was checked against its parameter")
            };
            $result
        }
    };
}

impl<'c> Call<'c> {
    typed_argument!(string -> &'c Str, Value::String(text) => text);
    typed_argument!(int -> i64, Value::Int(number, _) => *number);
    typed_argument!(map -> &'c Map, Value::Map(map) => map);

    pub(super) fn any(&self, index: usize) -> &'c Value {
        &self.arguments[index]
    }

    /// The arguments from `first` on.
    pub(super) fn rest(&self, first: usize) -> &'c [Value] {
        &self.arguments[first..]
    }

    pub(super) fn text(&self, index: usize) -> Cow<'c, str> {
        self.string(index).lossy()
    }

    /// An `int` that counts something.
    pub(super) fn count(&self, index: usize) -> Result<usize> {
        self.int(index).try_into().map_err(|_| Error::new("negative count"))
    }

    /// An argument of any type that must be some slice. Going through it is paid for.
    pub(super) fn list(&self, index: usize) -> Result<List> {
        let value = self.any(index);
        let Some(list) = value.to_list() else { bail!("expected a list; got {}", value.type_name()) };
        self.budget().spend(list.len() / 16)?;
        Ok(list)
    }

    /// The value whose method is called.
    pub(super) fn this(&self) -> &'c Value {
        self.receiver.unwrap_or(&Value::Nil)
    }

    pub(super) fn budget(&self) -> &'c Budget {
        &self.context.budget
    }

    pub(super) fn random(&self) -> Result<StdRng> {
        self.context.random(self.function.name(), self.output)
    }

    pub(super) fn walk(&self) -> Walk<'c> {
        self.budget().walk()
    }

    /// Sprig's `toString`.
    pub(super) fn to_string(&self, value: &Value) -> Result<Str> {
        format::to_string(value, self.budget())
    }

    /// A list of at most the allowed size.
    pub(super) fn collect<V: Into<Value>>(&self, kind: ListKind, items: impl IntoIterator<Item = V>) -> Result<Value> {
        let mut list = Vec::new();
        for item in items {
            list.push(item.into());
            self.budget().check_items(list.len())?;
        }
        Ok(List::of(kind, list).into())
    }
}

/// The result of a function that can't fail.
pub(super) fn ok(value: impl Into<Value>) -> Result<Value> {
    Ok(value.into())
}

/// For the functions that hide their failures: `fallback` makes the result. A limit is never hidden.
pub(super) fn or_else(result: Result<Value>, fallback: impl FnOnce(&Error) -> Value) -> Result<Value> {
    result.or_else(|error| if error.kind() == crate::ErrorKind::Limit { Err(error) } else { Ok(fallback(&error)) })
}

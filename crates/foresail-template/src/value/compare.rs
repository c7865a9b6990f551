//! The three ways in which Go compares values.

use std::rc::Rc;

use super::{Object, Shape, Value};
use crate::Error;
use crate::budget::Walk;
use crate::error::{Result, bail};

fn incompatible(a: &Value, b: &Value) -> Error {
    let hint = match (a, b) {
        (Value::Int(..), Value::Float(_)) | (Value::Float(_), Value::Int(..)) => {
            " (a number from a values file is a float64: convert it with `int`)"
        }
        _ => "",
    };
    Error::new(format_args!("incompatible types for comparison: {} and {}{hint}", a.type_name(), b.type_name()))
}

/// The built-in `eq`.
pub(crate) fn equal(a: &Value, b: &Value, walk: Walk<'_>) -> Result<bool> {
    Ok(match (a, b) {
        (Value::String(a), Value::String(b)) => a[..] == b[..],
        (Value::Int(a, a_kind), Value::Int(b, b_kind)) => a_kind.widen(*a) == b_kind.widen(*b),
        (Value::Bool(_), Value::Bool(_))
        | (Value::Float(_), Value::Float(_))
        | (Value::Complex(..), Value::Complex(..)) => deep_equal(a, b, walk)?,
        _ if a.is_nil() || b.is_nil() => a.is_any_nil() == b.is_any_nil(),
        _ if a.kind_name() != b.kind_name() => return Err(incompatible(a, b)),
        _ if a.is_any_nil() || b.is_any_nil() => a.is_any_nil() == b.is_any_nil(),
        (Value::Object(a), Value::Object(b)) if a.is_pointer() => Rc::ptr_eq(a, b),
        (Value::Object(_), Value::Object(_)) => deep_equal(a, b, walk)?,
        _ => bail!("non-comparable type {}", b.type_name()),
    })
}

/// The built-in `lt`.
pub(crate) fn less(a: &Value, b: &Value) -> Result<bool> {
    let is_ordered = |value: &Value| matches!(value, Value::String(_) | Value::Int(..) | Value::Float(_));
    Ok(match (a, b) {
        (Value::String(a), Value::String(b)) => a[..] < b[..],
        (Value::Int(a, a_kind), Value::Int(b, b_kind)) => a_kind.widen(*a) < b_kind.widen(*b),
        (Value::Float(a), Value::Float(b)) => a < b,
        _ if is_ordered(a) && is_ordered(b) => return Err(incompatible(a, b)),
        _ => bail!("invalid type for comparison: {} and {}", a.type_name(), b.type_name()),
    })
}

/// `reflect.DeepEqual`, for which the types must be the very same.
pub(crate) fn deep_equal(a: &Value, b: &Value, walk: Walk<'_>) -> Result<bool> {
    Ok(match (a, b) {
        (Value::String(a), Value::String(b)) => {
            walk.budget.spend(a.len().min(b.len()) / 1024)?;
            a[..] == b[..]
        }
        (Value::Bool(a), Value::Bool(b)) => a == b,
        (Value::Int(a, a_kind), Value::Int(b, b_kind)) => a == b && a_kind == b_kind,
        (Value::Float(a), Value::Float(b)) => a == b,
        (Value::Complex(a, b), Value::Complex(c, d)) => a == c && b == d,
        (Value::Bytes(a), Value::Bytes(b)) => a == b,
        (Value::List(a), Value::List(b)) => {
            (a.kind(), a.is_nil(), a.len()) == (b.kind(), b.is_nil(), b.len())
                && all_equal(a.items().iter().zip(b.items().iter()), walk.enter(a.len())?)?
        }
        (Value::Map(a), Value::Map(b)) => {
            let left = a.entries();
            let right = b.entries();
            let pairs = left.iter().zip(right.iter());
            let walk = walk.enter(left.len().min(right.len()))?;
            (a.kind(), a.is_nil(), left.len()) == (b.kind(), b.is_nil(), right.len())
                && pairs.clone().all(|(a, b)| a.0.text == b.0.text)
                && (a.is_same(b) || all_equal(pairs.map(|(a, b)| (&a.1, &b.1)), walk)?)
        }
        (Value::Object(a), Value::Object(b)) => a.type_name() == b.type_name() && objects_equal(a, b, walk)?,
        _ => a.is_nil() && b.is_nil(),
    })
}

fn all_equal<'v>(pairs: impl Iterator<Item = (&'v Value, &'v Value)>, walk: Walk<'_>) -> Result<bool> {
    for (a, b) in pairs {
        if !deep_equal(a, b, walk)? {
            return Ok(false);
        }
    }
    Ok(true)
}

fn objects_equal(a: &Object, b: &Object, walk: Walk<'_>) -> Result<bool> {
    Ok(match (&a.0, &b.0) {
        (Shape::Time(a), Shape::Time(b)) => a.to_string() == b.to_string(),
        (Shape::Version { version: a, .. }, Shape::Version { version: b, .. }) => a.original() == b.original(),
        (Shape::Struct(a), Shape::Struct(b)) => {
            all_equal(a.fields.iter().zip(&b.fields).map(|(a, b)| (&a.value, &b.value)), walk)?
        }
        _ => false,
    })
}

//! Go's `fmt`: how values print.

mod directive;
mod float;
mod printer;
mod quote;

use self::printer::{Printer, Spec};
use crate::budget::Budget;
use crate::error::Result;
use crate::{Str, Value};

pub(crate) use directive::sprintf;
pub(crate) use float::general;

pub(crate) use quote::{is_printable, quote};

/// Appends `value` as `%v` prints it.
pub(crate) fn write(out: &mut Vec<u8>, value: &Value, budget: &Budget) -> Result<()> {
    Printer { out, spec: Spec::default() }.argument(value, 'v', budget.walk())
}

/// Sprig's `toString`: `%v`, except that bytes are text.
pub(crate) fn to_string(value: &Value, budget: &Budget) -> Result<Str> {
    match value {
        Value::String(text) => Ok(text.clone()),
        Value::Bytes(bytes) => Ok(bytes[..].into()),
        _ => sprint(std::slice::from_ref(value), budget).map(Str::from),
    }
}

/// `fmt.Sprint`, which puts a space between two operands when neither is a string.
pub(crate) fn sprint(values: &[Value], budget: &Budget) -> Result<Vec<u8>> {
    let mut out = Vec::new();
    let mut after_string = true;
    for value in values {
        let is_string = matches!(value, Value::String(_));
        if !std::mem::replace(&mut after_string, is_string) && !is_string {
            out.push(b' ');
        }
        write(&mut out, value, budget)?;
    }
    Ok(out)
}

/// Appends formatted text to bytes, which can't fail.
macro_rules! append {
    ($out:expr, $($format:tt)*) => {{
        let _ = std::io::Write::write_fmt(&mut *$out, format_args!($($format)*));
    }};
}
pub(crate) use append;

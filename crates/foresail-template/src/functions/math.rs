//! Conversions to numbers, integer arithmetic and sequences. What can't be read as a number is 0.

use std::num::IntErrorKind;

use super::Param::{Any, Float, Int, String};
use super::call::ok;
use super::{Call, Function, function, variadic};
use crate::error::{Result, bail};
use crate::format::{self, append};
use crate::strconv::{parse_float, parse_int};
use crate::{IntKind, ListKind, Value};

pub(super) const FUNCTIONS: &[Function] = &[
    function("int", &[Any], |c| Ok(Value::int(to_int(c.any(0))))),
    function("int64", &[Any], |c| Ok(Value::int64(to_int(c.any(0))))),
    function("float64", &[Any], |c| ok(to_float(c.any(0)))),
    function("atoi", &[String], |c| Ok(Value::int(saturating_decimal(&c.text(0))))),
    function("toDecimal", &[Any], |c| {
        let text = format::sprint(c.rest(0), c.budget())?;
        Ok(Value::int64(
            std::str::from_utf8(&text).ok().and_then(|text| i64::from_str_radix(text, 8).ok()).unwrap_or(0),
        ))
    }),
    function("add1", &[Any], |c| Ok(Value::int64(to_int(c.any(0)).wrapping_add(1)))),
    variadic("add", &[], Any, |c| fold(c, i64::wrapping_add)),
    function("sub", &[Any, Any], |c| fold(c, i64::wrapping_sub)),
    variadic("mul", &[Any], Any, |c| fold(c, i64::wrapping_mul)),
    function("div", &[Any, Any], |c| divide(c, i64::wrapping_div)),
    function("mod", &[Any, Any], |c| divide(c, i64::wrapping_rem)),
    variadic("max biggest", &[Any], Any, |c| fold(c, i64::max)),
    variadic("min", &[Any], Any, |c| fold(c, i64::min)),
    variadic("maxf", &[Any], Any, |c| extreme(c, f64::INFINITY)),
    variadic("minf", &[Any], Any, |c| extreme(c, f64::NEG_INFINITY)),
    function("ceil", &[Any], |c| ok(to_float(c.any(0)).ceil())),
    function("floor", &[Any], |c| ok(to_float(c.any(0)).floor())),
    variadic("round", &[Any, Int], Float, |c| {
        let scale = 10f64.powi(c.int(1).clamp(-400, 400) as i32);
        let scaled = to_float(c.any(0)) * scale;
        let threshold = c.arguments.get(2).map_or(0.5, to_float);
        ok(if scaled.fract() >= threshold { scaled.ceil() } else { scaled.floor() } / scale)
    }),
    function("until", &[Int], |c| c.collect(ListKind::Ints, steps(0, c.int(0), c.int(0).signum()).map(Value::int))),
    function("untilStep", &[Int, Int, Int], |c| {
        c.collect(ListKind::Ints, steps(c.int(0), c.int(1), c.int(2)).map(Value::int))
    }),
    variadic("seq", &[], Int, sequence),
];

pub(super) fn to_int(value: &Value) -> i64 {
    match value {
        Value::Int(number, kind) if *kind != IntKind::Duration => *number,
        Value::Float(number) if number.abs() < i64::MAX as f64 => *number as i64,
        // What Go gives on x86-64.
        Value::Float(_) => i64::MIN,
        Value::Bool(value) => (*value).into(),
        Value::String(text) => {
            let text = text.lossy();
            let without_zeros = Some(text.trim_end_matches('0')).filter(|cut| cut.len() < text.len());
            let whole = without_zeros.and_then(|cut| cut.strip_suffix('.')).unwrap_or(&text);
            parse_int(whole).and_then(|number| number.try_into().ok()).unwrap_or(0)
        }
        _ => 0,
    }
}

pub(super) fn to_float(value: &Value) -> f64 {
    match value {
        Value::Float(number) => *number,
        Value::String(text) => parse_float(&text.lossy()).unwrap_or(0.0),
        Value::Int(number, IntKind::Uint64) => *number as u64 as f64,
        _ => to_int(value) as f64,
    }
}

/// Go's `strconv.Atoi` with its error ignored.
pub(super) fn saturating_decimal(text: &str) -> i64 {
    text.parse().unwrap_or_else(|error: std::num::ParseIntError| match error.kind() {
        IntErrorKind::PosOverflow => i64::MAX,
        IntErrorKind::NegOverflow => i64::MIN,
        _ => 0,
    })
}

fn fold(call: &Call<'_>, combine: fn(i64, i64) -> i64) -> Result<Value> {
    Ok(Value::int64(call.rest(0).iter().map(to_int).reduce(combine).unwrap_or(0)))
}

fn divide(call: &Call<'_>, combine: fn(i64, i64) -> i64) -> Result<Value> {
    if to_int(call.any(1)) == 0 {
        bail!("integer divide by zero");
    }
    fold(call, combine)
}

/// The argument that lies furthest towards `end`. Only `end` itself beats a NaN.
fn extreme(call: &Call<'_>, end: f64) -> Result<Value> {
    let further = |a: f64, b: f64| match () {
        () if a == end || b == end => end,
        () if a.is_nan() || b.is_nan() => f64::NAN,
        () if a.total_cmp(&b).is_gt() == end.is_sign_positive() => a,
        () => b,
    };
    ok(call.rest(0).iter().map(to_float).reduce(further).unwrap_or(0.0))
}

/// From `start` up to, but without, `stop`. Nothing if `step` leads elsewhere.
fn steps(start: i64, stop: i64, step: i64) -> impl Iterator<Item = i64> {
    let numbers = std::iter::successors(Some(start), move |number| number.checked_add(step));
    numbers.take_while(move |&number| if step > 0 { number < stop } else { step < 0 && number > stop })
}

fn sequence(call: &Call<'_>) -> Result<Value> {
    let (start, step, end) = match call.arguments.len() {
        1 => (1, None, call.int(0)),
        2 => (call.int(0), None, call.int(1)),
        3 => (call.int(0), Some(call.int(1)), call.int(2)),
        _ => return ok(""),
    };
    let direction = if end < start { -1 } else { 1 };
    let mut out = Vec::new();
    for (index, number) in steps(start, end.wrapping_add(direction), step.unwrap_or(direction)).enumerate() {
        call.budget().check_items(index + 1)?;
        append!(&mut out, "{}{number}", if index > 0 { " " } else { "" });
    }
    ok(out)
}

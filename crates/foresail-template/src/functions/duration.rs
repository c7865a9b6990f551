//! The functions for durations that came with Helm 4.3.

use foresail_compat::Duration;

use super::Param::Any;
use super::call::ok;
use super::date::round;
use super::{Call, Function, function};
use crate::error::{Result, bail};
use crate::strconv::parse_float;
use crate::time::{HOUR, SECOND};
use crate::{IntKind, Value};

pub(super) const FUNCTIONS: &[Function] = &[
    function("mustToDuration", &[Any], |c| match argument(c, 0)? {
        Some(nanos) => Ok(Value::Int(nanos, IntKind::Duration)),
        None => bail!("the argument is no duration, nor a number of seconds"),
    }),
    function("durationNanoseconds", &[Any], |c| whole(c, 1)),
    function("durationMicroseconds", &[Any], |c| whole(c, 1000)),
    function("durationMilliseconds", &[Any], |c| whole(c, 1_000_000)),
    function("durationSeconds", &[Any], |c| ok(in_units(c, SECOND)?)),
    function("durationMinutes", &[Any], |c| ok(in_units(c, 60 * SECOND)?)),
    function("durationHours", &[Any], |c| ok(in_units(c, HOUR)?)),
    function("durationDays", &[Any], |c| ok(in_units(c, HOUR)? / 24.0)),
    function("durationWeeks", &[Any], |c| ok(in_units(c, HOUR)? / 24.0 / 7.0)),
    function("durationRoundTo", &[Any, Any], |c| to_multiple(c, round)),
    function("durationTruncateTo", &[Any, Any], |c| to_multiple(c, |nanos, unit| nanos - nanos % unit.max(1))),
];

/// In nanoseconds; a bare number counts seconds. A chart is parsed once for all clusters, so it is only here that an
/// older Helm is found to lack the function.
fn argument(call: &Call<'_>, index: usize) -> Result<Option<i64>> {
    if !call.context.options.helm_4_3_functions {
        bail!("function {:?} not defined: it came with Helm 4.3, which Flux has from 2.10", call.function.name());
    }
    let of_seconds = |seconds: f64| {
        let nanos = (seconds * SECOND as f64).trunc();
        (nanos.abs() < i64::MAX as f64).then_some(nanos as i64)
    };
    Ok(match call.any(index) {
        Value::Int(nanos, IntKind::Duration) => Some(*nanos),
        Value::Int(seconds, _) => seconds.checked_mul(SECOND),
        Value::Float(seconds) => of_seconds(*seconds),
        Value::String(text) => {
            let text = text.lossy();
            let written = Duration::parse(text.trim()).ok().map(|duration| duration.0);
            written.or_else(|| of_seconds(parse_float(text.trim())?))
        }
        _ => None,
    })
}

fn whole(call: &Call<'_>, unit: i64) -> Result<Value> {
    Ok(Value::int64(argument(call, 0)?.unwrap_or(0) / unit))
}

fn in_units(call: &Call<'_>, unit: i64) -> Result<f64> {
    let nanos = argument(call, 0)?.unwrap_or(0);
    Ok((nanos / unit) as f64 + (nanos % unit) as f64 / unit as f64)
}

fn to_multiple(call: &Call<'_>, adjust: fn(i64, i64) -> i64) -> Result<Value> {
    let nanos = argument(call, 0)?.unwrap_or(0);
    Ok(Value::Int(adjust(nanos, argument(call, 1)?.unwrap_or(0)), IntKind::Duration))
}

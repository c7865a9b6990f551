//! Dates and durations, and the methods of their types.

use foresail_compat::Duration;

use super::Param::{self, Any, Int, String};
use super::call::{ok, or_else};
use super::math::saturating_decimal;
use super::{Call, Function, function};
use crate::error::Result;
use crate::time::{Civil, HOUR, SECOND, Time, Zone};
use crate::value::Shape;
use crate::{Error, IntKind, Value};

const TIME: Param = Param::Time;
const DURATION: &[Param] = &[Param::Duration];
const MINUTE: i64 = 60 * SECOND;
const DAY: i64 = 24 * HOUR;

pub(super) const FUNCTIONS: &[Function] = &[
    function("now", &[], |c| ok(c.context.now())),
    function("date", &[String, Any], |c| show(c, &c.text(0), c.any(1), "Local")),
    function("dateInZone date_in_zone", &[String, Any, String], |c| show(c, &c.text(0), c.any(1), &c.text(2))),
    function("htmlDate", &[Any], |c| show(c, "2006-01-02", c.any(0), "Local")),
    function("htmlDateInZone", &[Any, String], |c| show(c, "2006-01-02", c.any(0), &c.text(1))),
    function("unixEpoch", &[TIME], |c| ok(time(c.any(0)).unix.to_string())),
    function("toDate", &[String, String], |c| or_else(parse(c), |_| Time::ZERO.into())),
    function("mustToDate", &[String, String], parse),
    function("dateModify date_modify", &[String, TIME], |c| or_else(modify(c), |_| c.any(1).clone())),
    function("mustDateModify must_date_modify", &[String, TIME], modify),
    function("ago", &[Any], |c| {
        let then = instant(c, c.any(0));
        ok(Duration(round(c.context.now().since(&then), SECOND)).to_string())
    }),
    function("duration", &[Any], |c| {
        let seconds = match c.any(0) {
            Value::String(text) => saturating_decimal(&text.lossy()),
            Value::Int(seconds, IntKind::Int64) => *seconds,
            _ => 0,
        };
        ok(Duration(seconds.wrapping_mul(SECOND)).to_string())
    }),
    function("durationRound", &[Any], largest_unit),
];

pub(super) const TIME_METHODS: &[Function] = &[
    function("Year", &[], |c| Ok(Value::int(this(c).civil().year))),
    function("Month", &[], |c| Ok(Value::Int(this(c).civil().month, IntKind::Month))),
    function("Day", &[], |c| Ok(Value::int(this(c).civil().day))),
    function("Hour", &[], |c| Ok(Value::int(this(c).civil().hour))),
    function("Minute", &[], |c| Ok(Value::int(this(c).civil().minute))),
    function("Second", &[], |c| Ok(Value::int(this(c).civil().second))),
    function("Nanosecond", &[], |c| Ok(Value::int(this(c).nanos))),
    function("Weekday", &[], |c| Ok(Value::Int(this(c).civil().weekday(), IntKind::Weekday))),
    function("YearDay", &[], |c| Ok(Value::int(this(c).civil().year_day()))),
    function("Unix", &[], |c| Ok(Value::int64(this(c).unix))),
    function("UnixMilli", &[], |c| Ok(Value::int64(this(c).unix_nanos().div_euclid(1_000_000) as i64))),
    function("UnixMicro", &[], |c| Ok(Value::int64(this(c).unix_nanos().div_euclid(1000) as i64))),
    function("UnixNano", &[], |c| Ok(Value::int64(this(c).unix_nanos() as i64))),
    function("UTC", &[], |c| ok(this(c).in_zone(Zone::UTC))),
    function("Local", &[], |c| ok(this(c).in_zone(c.context.local_zone()))),
    function("Format", &[String], |c| ok(this(c).format(&c.text(0)))),
    function("String", &[], |c| ok(this(c).to_string())),
    function("IsZero", &[], |c| ok(this(c).since(&Time::ZERO) == 0)),
    function("Before", &[TIME], |c| ok(since_argument(c) < 0)),
    function("After", &[TIME], |c| ok(since_argument(c) > 0)),
    function("Equal", &[TIME], |c| ok(since_argument(c) == 0)),
    function("Compare", &[TIME], |c| Ok(Value::int(since_argument(c).signum()))),
    function("Sub", &[TIME], |c| duration(since_argument(c))),
    function("Add", DURATION, |c| ok(this(c).add(c.int(0)))),
    function("AddDate", &[Int, Int, Int], |c| {
        let civil = this(c).civil();
        let by = |index| c.int(index).clamp(-(1 << 40), 1 << 40);
        let moved = Civil { year: civil.year + by(0), month: civil.month + by(1), day: civil.day + by(2), ..civil };
        ok(Time::from_civil(&moved, this(c).nanos, this(c).zone.clone()))
    }),
    function("Truncate", DURATION, |c| ok(this(c).add(-past_multiple(c)))),
    function("Round", DURATION, |c| {
        let past = past_multiple(c);
        ok(this(c).add(if past == 0 || past < c.int(0) - past { -past } else { c.int(0) - past }))
    }),
];

pub(super) const DURATION_METHODS: &[Function] = &[
    function("String", &[], |c| ok(c.to_string(c.this())?)),
    function("Hours", &[], |c| in_units(c, HOUR)),
    function("Minutes", &[], |c| in_units(c, MINUTE)),
    function("Seconds", &[], |c| in_units(c, SECOND)),
    function("Milliseconds", &[], |c| Ok(Value::int64(nanos(c) / 1_000_000))),
    function("Microseconds", &[], |c| Ok(Value::int64(nanos(c) / 1000))),
    function("Nanoseconds", &[], |c| Ok(Value::int64(nanos(c)))),
    function("Abs", &[], |c| duration(nanos(c).saturating_abs())),
    function("Round", DURATION, |c| duration(round(nanos(c), c.int(0)))),
    function("Truncate", DURATION, |c| duration(nanos(c) - nanos(c) % c.int(0).max(1))),
];

/// Of months and weekdays.
pub(super) const NAME_METHODS: &[Function] = &[function("String", &[], |c| ok(c.to_string(c.this())?))];

fn time(value: &Value) -> &Time {
    let Some(Shape::Time(time)) = value.shape() else { unreachable!("its type was checked") };
    time
}

fn this<'c>(call: &Call<'c>) -> &'c Time {
    time(call.this())
}

fn since_argument(call: &Call<'_>) -> i64 {
    this(call).since(time(call.any(0)))
}

/// How far the time is past a multiple of the given duration, counted from the zero time.
fn past_multiple(call: &Call<'_>) -> i64 {
    (this(call).unix_nanos() - Time::ZERO.unix_nanos()).rem_euclid(call.int(0).max(1).into()) as i64
}

fn nanos(call: &Call<'_>) -> i64 {
    if let Value::Int(nanos, _) = call.this() { *nanos } else { 0 }
}

fn duration(nanos: i64) -> Result<Value> {
    Ok(Value::Int(nanos, IntKind::Duration))
}

fn in_units(call: &Call<'_>, unit: i64) -> Result<Value> {
    ok((nanos(call) / unit) as f64 + (nanos(call) % unit) as f64 / unit as f64)
}

/// To the nearest multiple of `unit`, half away from zero.
pub(super) fn round(nanos: i64, unit: i64) -> i64 {
    let rest = nanos % unit.max(1);
    if rest.abs() < unit.max(1) - rest.abs() {
        nanos - rest
    } else {
        (nanos - rest).saturating_add(unit * rest.signum())
    }
}

/// A time, or seconds since 1970. Anything else, a float too, means now.
fn instant(call: &Call<'_>, value: &Value) -> Time {
    match (value, value.shape()) {
        (_, Some(Shape::Time(time))) => time.clone(),
        (Value::Int(seconds, IntKind::Int | IntKind::Int64), _) => Time::from_unix(*seconds, 0, Zone::UTC),
        _ => call.context.now(),
    }
}

fn show(call: &Call<'_>, layout: &str, value: &Value, zone: &str) -> Result<Value> {
    let zone = if zone == "Local" { call.context.local_zone() } else { Zone::named(zone) };
    ok(instant(call, value).in_zone(zone).format(layout))
}

fn parse(call: &Call<'_>) -> Result<Value> {
    let parsed = Time::parse(&call.text(0), &call.text(1), &call.context.local_zone());
    parsed
        .map(Value::from)
        .ok_or_else(|| Error::new(format_args!("cannot parse {:?} as {:?}", call.text(1), call.text(0))))
}

fn modify(call: &Call<'_>) -> Result<Value> {
    ok(time(call.any(1)).add(Duration::parse(&call.text(0)).map_err(Error::new)?.0))
}

fn largest_unit(call: &Call<'_>) -> Result<Value> {
    let nanos = match (call.any(0), call.any(0).shape()) {
        (Value::String(text), _) => Duration::parse(&text.lossy()).map_or(0, |duration| duration.0),
        (Value::Int(nanos, IntKind::Int64), _) => *nanos,
        (_, Some(Shape::Time(time))) => call.context.now().since(time),
        _ => 0,
    };
    let units = [(365 * DAY, "y"), (30 * DAY, "mo"), (DAY, "d"), (HOUR, "h"), (MINUTE, "m"), (SECOND, "s")];
    let largest = units.into_iter().find(|(unit, _)| nanos.saturating_abs() > *unit);
    ok(largest.map_or_else(|| "0s".to_owned(), |(unit, name)| format!("{}{name}", nanos.saturating_abs() / unit)))
}

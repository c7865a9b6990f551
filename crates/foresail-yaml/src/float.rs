//! Floats as Go prints them.

use std::fmt::{Display, LowerExp};

/// As `%v` and `%g` do: the shortest digits, with an exponent from 1e6 up and below 1e-4.
///
/// ```
/// assert_eq!(foresail_yaml::float::to_go(2097152.0), "2.097152e+06");
/// ```
pub fn to_go(number: f64) -> String {
    match number {
        f64::INFINITY => "+Inf".into(),
        f64::NEG_INFINITY => "-Inf".into(),
        _ => shortest(number),
    }
}

/// As `encoding/json` does: with an exponent from 1e21 up and below 1e-6.
pub fn to_json(number: f64) -> String {
    if number.abs() >= 1e21 {
        format!("{number:e}").replace('e', "e+")
    } else if number != 0.0 && number.abs() < 1e-6 {
        format!("{number:e}")
    } else {
        number.to_string()
    }
}

/// As go-yaml does, for a float of either width.
pub(crate) fn to_yaml(number: impl Display + LowerExp) -> String {
    let text = shortest(number);
    match text.as_str() {
        "inf" => ".inf".into(),
        "-inf" => "-.inf".into(),
        "NaN" => ".nan".into(),
        _ => text,
    }
}

fn shortest(number: impl Display + LowerExp) -> String {
    let scientific = format!("{number:e}");
    let parts = scientific.split_once('e').and_then(|(digits, power)| Some((digits, power.parse::<i32>().ok()?)));
    match parts {
        Some((digits, power)) if !(-4..6).contains(&power) => format!("{digits}e{power:+03}"),
        _ => number.to_string(),
    }
}

//! What an unquoted scalar means.

/// Which of go-yaml's major versions gives the meaning.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Version {
    /// YAML 1.1, where `yes` and `off` are booleans.
    V2,
    /// Only `true` and `false` are booleans; numbers are as in version 2.
    V3,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Meaning {
    Null,
    Bool(bool),
    Int(i64),
    /// An integer that only Go's `uint64` holds.
    Unsigned(u64),
    Float(f64),
    Text,
}

#[inline]
pub(crate) fn resolve(text: &str, version: Version) -> Meaning {
    match text.as_bytes().first() {
        None => Meaning::Null,
        Some(b'0'..=b'9' | b'+' | b'-' | b'.') => number(text).unwrap_or(Meaning::Text),
        _ if text.len() > "false".len() => Meaning::Text,
        _ => word(text, version),
    }
}

fn word(text: &str, version: Version) -> Meaning {
    match text {
        "~" | "null" | "Null" | "NULL" => Meaning::Null,
        "true" | "True" | "TRUE" => Meaning::Bool(true),
        "false" | "False" | "FALSE" => Meaning::Bool(false),
        _ if version == Version::V3 => Meaning::Text,
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => Meaning::Bool(true),
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => Meaning::Bool(false),
        _ => Meaning::Text,
    }
}

fn number(text: &str) -> Option<Meaning> {
    match text {
        ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => Some(Meaning::Float(f64::INFINITY)),
        "-.inf" | "-.Inf" | "-.INF" => Some(Meaning::Float(f64::NEG_INFINITY)),
        ".nan" | ".NaN" | ".NAN" => Some(Meaning::Float(f64::NAN)),
        _ if !text.contains('_') => integer(text).or_else(|| float(text)),
        _ if text.starts_with('.') && !underscores_part_digits(text) => None,
        _ => {
            let text = text.replace('_', "");
            integer(&text).or_else(|| float(&text))
        }
    }
}

fn underscores_part_digits(text: &str) -> bool {
    let digit_at = |index: usize| text.as_bytes().get(index).is_some_and(u8::is_ascii_digit);
    text.match_indices('_').all(|(index, _)| digit_at(index.wrapping_sub(1)) && digit_at(index + 1))
}

fn integer(text: &str) -> Option<Meaning> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', _, ..] => (8, &unsigned[1..]),
        _ => (10, unsigned),
    };
    if digits.starts_with('+') {
        return None;
    }
    let magnitude = u64::from_str_radix(digits, radix).ok()?;
    let signed = if text.starts_with('-') { -i128::from(magnitude) } else { i128::from(magnitude) };
    match i64::try_from(signed) {
        Ok(number) => Some(Meaning::Int(number)),
        Err(_) => (unsigned.len() == text.len()).then_some(Meaning::Unsigned(magnitude)),
    }
}

/// Rust also reads `+inf` and `-nan`, and rounds `1e999` up to infinity. For Go, all three are text.
fn float(text: &str) -> Option<Meaning> {
    text.parse().ok().filter(|number: &f64| number.is_finite()).map(Meaning::Float)
}

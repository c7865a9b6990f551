//! Numbers as Go's `strconv` reads them, in literals and in functions' arguments.

fn split_sign(text: &str) -> (bool, &str) {
    (text.starts_with('-'), text.strip_prefix(['+', '-']).unwrap_or(text))
}

/// `text` without its underscores, each of which must stand between digits or after a base's prefix.
fn without_underscores(text: &str) -> Option<String> {
    let bytes = text.as_bytes();
    let prefix = if let [b'0', letter, ..] = bytes { letter.to_ascii_lowercase() } else { 0 };
    let is_digit = |at: usize| {
        bytes.get(at).is_some_and(|byte| byte.is_ascii_digit() || prefix == b'x' && byte.is_ascii_hexdigit())
            || at == 1 && b"box".contains(&prefix)
    };
    let valid = text.match_indices('_').all(|(at, _)| at > 0 && is_digit(at - 1) && is_digit(at + 1));
    valid.then(|| text.replace('_', "").to_ascii_lowercase())
}

/// Go's `strconv.ParseInt` with base 0: a prefix chooses the base, and a leading zero means octal.
pub(crate) fn parse_int(text: &str) -> Option<i128> {
    let (negative, unsigned) = split_sign(text);
    let plain = without_underscores(unsigned)?;
    let (radix, digits) = match plain.as_bytes() {
        [b'0', b'x', ..] => (16, &plain[2..]),
        [b'0', b'o', ..] => (8, &plain[2..]),
        [b'0', b'b', ..] => (2, &plain[2..]),
        [b'0', _, ..] => (8, &plain[1..]),
        _ => (10, &plain[..]),
    };
    let magnitude = i128::from(u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?);
    Some(if negative { -magnitude } else { magnitude })
}

/// Go's `strconv.ParseFloat`, for which a number that is too large is an error.
pub(crate) fn parse_float(text: &str) -> Option<f64> {
    let (negative, unsigned) = split_sign(text);
    let plain = without_underscores(unsigned)?;
    let magnitude = match plain.as_str() {
        "inf" | "infinity" => f64::INFINITY,
        "nan" if unsigned.len() == text.len() => f64::NAN,
        _ if plain.starts_with(['+', '-']) => return None,
        _ => plain.strip_prefix("0x").map_or_else(|| plain.parse().ok(), parse_hex_float).filter(|n| n.is_finite())?,
    };
    Some(if negative { -magnitude } else { magnitude })
}

fn parse_hex_float(text: &str) -> Option<f64> {
    let (mantissa, exponent) = text.split_once('p')?;
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = u128::from_str_radix(&[whole, fraction].concat(), 16).ok().filter(|_| !whole.starts_with('+'))?;
    Some(digits as f64 * (f64::from(exponent.parse::<i32>().ok()?) - 4.0 * fraction.len() as f64).exp2())
}

//! Go's `strconv.FormatFloat`, for finite numbers. No precision means the fewest digits that read back the same.

/// The mantissa as text, and the decimal exponent.
fn scientific(number: f64, precision: Option<usize>) -> (String, i32) {
    // Rust refuses more than 65535 digits, and a float has fewer than 800 that aren't zero.
    let exact = precision.map(|precision| precision.min(800));
    let text = exact.map_or_else(|| format!("{number:e}"), |precision| format!("{number:.precision$e}"));
    let (mantissa, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    let zeros = "0".repeat(precision.unwrap_or(0) - exact.unwrap_or(0));
    ([mantissa, &zeros].concat(), exponent.parse().unwrap_or(0))
}

/// `%e`.
pub(super) fn exponential(number: f64, precision: Option<usize>) -> String {
    let (mantissa, exponent) = scientific(number, precision);
    format!("{mantissa}e{exponent:+03}")
}

/// `%f`.
pub(super) fn fixed(number: f64, precision: usize) -> String {
    let exact = precision.min(1100);
    format!("{number:.exact$}{}", "0".repeat(precision - exact))
}

/// `%g`, and so `%v`.
pub(crate) fn general(number: f64, precision: Option<usize>) -> String {
    if precision.is_none() && (number == 0.0 || (1e-4..1e6).contains(&number.abs())) {
        return number.to_string();
    }
    let precision = precision.map(|precision| precision.max(1));
    let (mantissa, exponent) = scientific(number, precision.map(|precision| precision - 1));
    let mantissa =
        if mantissa.contains('.') { mantissa.trim_end_matches('0').trim_end_matches('.') } else { &mantissa };
    if exponent < -4 || i64::from(exponent) >= precision.unwrap_or(6) as i64 {
        return format!("{mantissa}e{exponent:+03}");
    }
    let digits = mantissa.bytes().filter(u8::is_ascii_digit).count() as i32;
    fixed(number, (digits - 1 - exponent).max(0) as usize)
}

/// A non-negative number as `mantissa × 2^exponent`.
fn binary_parts(number: f64) -> (u64, i32) {
    let bits = number.to_bits();
    let hidden = 1 << 52;
    match (bits >> 52) as i32 {
        0 => (bits, -1074),
        biased => (bits % hidden + hidden, biased - 1075),
    }
}

/// `%b` of a non-negative number.
pub(super) fn binary(number: f64) -> String {
    let (mantissa, exponent) = binary_parts(number);
    format!("{mantissa}p{exponent:+}")
}

/// `%x` of a non-negative number.
pub(super) fn hexadecimal(number: f64, precision: Option<usize>) -> String {
    let (mut mantissa, mut exponent) = binary_parts(number);
    if mantissa == 0 {
        exponent = 0;
    } else {
        let shift = mantissa.leading_zeros() - 11;
        mantissa <<= shift;
        exponent = exponent + 52 - shift as i32;
    }
    if let Some(precision @ ..13) = precision {
        let unit = 1u64 << (52 - 4 * precision);
        mantissa = (mantissa + unit / 2 - 1 + (mantissa / unit) % 2) / unit * unit;
        if mantissa >> 53 != 0 {
            mantissa /= 2;
            exponent += 1;
        }
    }
    let fraction = format!("{:013x}", mantissa % (1 << 52));
    let fraction = fraction.trim_end_matches('0');
    let zeros = "0".repeat(precision.unwrap_or(0).saturating_sub(fraction.len()));
    let point = if fraction.is_empty() && zeros.is_empty() { "" } else { "." };
    format!("0x{}{point}{fraction}{zeros}p{exponent:+03}", mantissa >> 52)
}

/// What the `#` flag does: it keeps the point, and fills up with zeros to `significant` digits.
pub(super) fn with_point(text: &str, significant: usize) -> String {
    let markers: &[char] = if text.starts_with("0x") { &['p'] } else { &['e'] };
    let (mantissa, exponent) = text.split_at(text.find(markers).unwrap_or(text.len()));
    let present = mantissa.chars().filter(|&digit| digit != '.').skip_while(|&digit| digit == '0').count();
    let present = if mantissa == "0" { 1 } else { present };
    let point = if mantissa.contains('.') { "" } else { "." };
    format!("{mantissa}{point}{}{exponent}", "0".repeat(significant.saturating_sub(present)))
}

use std::fmt;

const SECOND: u64 = 1_000_000_000;

/// A signed span of time, in nanoseconds, as Go's `time.Duration`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Duration(pub i64);

/// A text that is no duration.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("invalid duration {0:?}: write numbers with the units h, m, s, ms, us or ns, as in \"1h30m\"")]
pub struct DurationError(String);

impl Duration {
    /// Reads `1h30m`, `-1.5s` and the like.
    pub fn parse(text: &str) -> Result<Self, DurationError> {
        let magnitude = nanoseconds(text.strip_prefix(['-', '+']).unwrap_or(text)).map(i128::from);
        let signed = magnitude.map(|magnitude| if text.starts_with('-') { -magnitude } else { magnitude });
        signed.and_then(|signed| signed.try_into().ok()).map(Self).ok_or_else(|| DurationError(text.to_owned()))
    }

    /// The same span for the standard library; zero if it is negative.
    pub fn to_std(self) -> std::time::Duration {
        std::time::Duration::from_nanos(self.0.try_into().unwrap_or(0))
    }
}

fn nanoseconds(mut rest: &str) -> Option<u64> {
    if rest == "0" {
        return Some(0);
    }
    let is_numeric = |c: char| c.is_ascii_digit() || c == '.';
    let mut total = 0u64;
    loop {
        let (number, after) = rest.split_at(rest.find(|c| !is_numeric(c))?);
        let (unit, after) = after.split_at(after.find(is_numeric).unwrap_or(after.len()));
        let unit = match unit {
            "ns" => 1,
            "us" | "\u{b5}s" | "\u{3bc}s" => 1_000,
            "ms" => 1_000_000,
            "s" => SECOND,
            "m" => 60 * SECOND,
            "h" => 3600 * SECOND,
            _ => return None,
        };
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        if whole.len() + fraction.len() == 0 || fraction.contains('.') {
            return None;
        }
        let value = |digits: &str| if digits.is_empty() { Some(0) } else { digits.parse::<u64>().ok() };
        let fraction = &fraction[..fraction.len().min(18)];
        let part = value(fraction)? as f64 * (unit as f64 / 10f64.powi(fraction.len() as i32));
        total = total.checked_add(value(whole)?.checked_mul(unit)?)?.checked_add(part as u64)?;
        if after.is_empty() {
            return Some(total);
        }
        rest = after;
    }
}

/// As Go prints it: `1h0m0s`, `1.5ms`, `0s`.
impl fmt::Display for Duration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let nanoseconds = self.0.unsigned_abs();
        if self.0 < 0 {
            f.write_str("-")?;
        }
        let minutes = nanoseconds / (60 * SECOND);
        match minutes {
            0 => {}
            1..60 => write!(f, "{minutes}m")?,
            _ => write!(f, "{}h{}m", minutes / 60, minutes % 60)?,
        }
        let (places, unit) = match nanoseconds {
            1..1_000 => (0, "ns"),
            1_000..1_000_000 => (3, "\u{b5}s"),
            1_000_000..SECOND => (6, "ms"),
            _ => (9, "s"),
        };
        let rest = nanoseconds % (60 * SECOND);
        let scale = 10u64.pow(places as u32);
        let number = format!("{}.{:0places$}", rest / scale, rest % scale);
        write!(f, "{}{unit}", number.trim_end_matches('0').trim_end_matches('.'))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_are_read_and_printed() {
        for (text, printed) in [
            ("0", "0s"),
            ("1.5h", "1h30m0s"),
            ("-90s", "-1m30s"),
            ("+.5ms", "500\u{b5}s"),
            ("1s100ms10ns", "1.10000001s"),
            ("100ns", "100ns"),
            ("10.s", "10s"),
            ("-9223372036854775808ns", "-2562047h47m16.854775808s"),
        ] {
            assert_eq!(Duration::parse(text).unwrap().to_string(), printed);
        }
        for text in ["", "5", "s", ".s", "1d", "1h 2m", "1.2.3s", "--1s", "1h5", "9223372036854775808ns"] {
            assert!(Duration::parse(text).is_err(), "{text}");
        }
    }
}

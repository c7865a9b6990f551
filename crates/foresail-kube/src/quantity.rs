//! Amounts of memory, storage and CPU.

use foresail_yaml::Node;

/// The amount that `10Gi`, `500m` or `1e3` stands for. Like Kubernetes, it is exact to a billionth and rounds up.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Quantity {
    billionths: i128,
}

impl Quantity {
    /// Reads a quantity. None if it is malformed, or far larger than anything that Kubernetes can count.
    pub fn parse(text: &str) -> Option<Self> {
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        let end = unsigned.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(unsigned.len());
        let (number, suffix) = unsigned.split_at(end);
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let digits: i128 = format!("{whole}{fraction}").parse().ok()?;
        let (factor, exponent) = scale(suffix)?;
        let digits = digits.checked_mul(factor)?;
        let exponent = exponent.checked_add(9)?.checked_sub(fraction.len().try_into().ok()?)?;
        let power = 10_i128.checked_pow(exponent.unsigned_abs())?;
        let size = if exponent < 0 { digits.checked_add(power - 1)? / power } else { digits.checked_mul(power)? };
        Some(Self { billionths: if text.starts_with('-') { -size } else { size } })
    }

    /// How many billionths it is.
    pub fn billionths(self) -> i128 {
        self.billionths
    }

    /// The quantity in a field, which may be text or a number.
    pub fn of(field: &Node) -> Option<Self> {
        Self::parse(&field.scalar_text()?)
    }
}

/// What a suffix multiplies by: a factor, and a power of ten.
fn scale(suffix: &str) -> Option<(i128, i32)> {
    if let Some(step) = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"].iter().position(|known| *known == suffix) {
        return Some((1024 << (10 * step), 0));
    }
    let decimal = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"].into_iter().zip((-9..).step_by(3));
    match decimal.into_iter().find(|(known, _)| *known == suffix) {
        Some((_, exponent)) => Some((1, exponent)),
        None => Some((1, suffix.strip_prefix(['e', 'E'])?.parse().ok()?)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_amount_are_equal() {
        let pairs = [
            ("1Gi", "1073741824"),
            ("1.5Gi", "1536Mi"),
            ("0.1", "100m"),
            ("1e3", "1k"),
            ("1E", "1E18"),
            ("1u", "1000n"),
            ("0.1n", "1n"),
            ("+.5", "5e-1"),
        ];
        for (a, b) in pairs {
            assert_eq!(Quantity::parse(a).unwrap(), Quantity::parse(b).unwrap(), "{a}");
        }
        assert!(Quantity::parse("9007199254740993") > Quantity::parse("8Pi"));
        assert!(Quantity::parse("-1") < Quantity::parse("0"));
    }

    #[test]
    fn what_is_malformed_or_vast_is_none() {
        for text in ["", ".", "Gi", "1K", "1 Gi", "1.2.3", "1e", "--1", "1e2147483647", "1e-2147483648"] {
            assert_eq!(Quantity::parse(text), None, "{text}");
        }
    }
}

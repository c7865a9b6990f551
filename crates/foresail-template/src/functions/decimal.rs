//! `addf` and its kin, which reckon in decimal, so that 0.1 and 0.2 make 0.3.

use num_bigint::{BigInt, Sign};

use super::Param::Any;
use super::call::ok;
use super::math::to_float;
use super::{Call, Function, function, variadic};
use crate::Value;
use crate::error::{Result, bail};

/// The decimal places of a quotient.
const DIVISION_PLACES: i32 = 16;

pub(super) const FUNCTIONS: &[Function] = &[
    function("add1f", &[Any], |c| fold(c, &Value::int(1), c.rest(0), Decimal::add)),
    variadic("addf", &[], Any, |c| fold(c, &Value::int(0), c.rest(0), Decimal::add)),
    variadic("subf", &[Any], Any, |c| fold(c, c.any(0), c.rest(1), |a, b| a.add(Decimal { digits: -b.digits, ..b }))),
    variadic("mulf", &[Any], Any, |c| fold(c, c.any(0), c.rest(1), Decimal::multiply)),
    variadic("divf", &[Any], Any, |c| fold(c, c.any(0), c.rest(1), Decimal::divide)),
];

fn fold(
    call: &Call<'_>,
    first: &Value,
    rest: &[Value],
    combine: fn(Decimal, Decimal) -> Result<Decimal>,
) -> Result<Value> {
    let mut result = Decimal::of(first)?;
    for value in rest {
        call.budget().spend(result.digits.bits() as usize / 8 + result.exponent.unsigned_abs() as usize)?;
        result = combine(result, Decimal::of(value)?)?;
    }
    ok(format!("{}e{}", result.digits, result.exponent).parse().unwrap_or(f64::NAN))
}

/// `digits × 10^exponent`.
struct Decimal {
    digits: BigInt,
    exponent: i32,
}

impl Decimal {
    fn of(value: &Value) -> Result<Self> {
        let text = format!("{:e}", to_float(value));
        let Some((mantissa, exponent)) = text.split_once('e') else { bail!("cannot create a decimal from {text}") };
        let places = mantissa.split_once('.').map_or(0, |(_, fraction)| fraction.len() as i32);
        let digits = mantissa.replace('.', "").parse().unwrap_or_default();
        Ok(Self { digits, exponent: exponent.parse().unwrap_or(0) - places })
    }

    /// The digits at a smaller exponent.
    fn digits_at(self, exponent: i32) -> BigInt {
        self.digits * BigInt::from(10).pow(self.exponent.abs_diff(exponent))
    }

    fn add(self, other: Self) -> Result<Self> {
        let exponent = self.exponent.min(other.exponent);
        Ok(Self { digits: self.digits_at(exponent) + other.digits_at(exponent), exponent })
    }

    fn multiply(self, other: Self) -> Result<Self> {
        Ok(Self { digits: self.digits * other.digits, exponent: self.exponent + other.exponent })
    }

    /// Rounds half away from zero.
    fn divide(mut self, other: Self) -> Result<Self> {
        if other.digits.sign() == Sign::NoSign {
            bail!("decimal division by 0");
        }
        self.exponent += DIVISION_PLACES;
        let exponent = self.exponent.min(other.exponent);
        let sign = self.digits.sign() * other.digits.sign();
        let dividend = self.digits_at(exponent).into_parts().1;
        let divisor = other.digits_at(exponent).into_parts().1;
        let rounded = (dividend * 2u8 + &divisor) / (divisor * 2u8);
        Ok(Self { digits: BigInt::from_biguint(sign, rounded), exponent: -DIVISION_PLACES })
    }
}

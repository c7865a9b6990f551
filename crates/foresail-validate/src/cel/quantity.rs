//! Kubernetes' functions of quantities and of versions.

use cel::common::types::{CelBool, CelDouble, CelInt, CelString};
use cel::{DeclarationError, Env, ExecutionError, add_member_overload, add_overload};
use foresail_kube::Quantity;

use super::value::opaque;

const BILLION: i128 = 1_000_000_000;

/// In billionths.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Amount(i128);
opaque!(Amount, "kubernetes.Quantity");

/// Without its build, which has no part in the order.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Semver(semver::Version);
opaque!(Semver, "kubernetes.Semver");

pub(super) fn declare(env: &mut Env) -> Result<(), DeclarationError> {
    add_overload!(env, fn quantity: (CelString) -> Result<Amount>)?;
    add_overload!(env, fn is_quantity: (CelString) -> CelBool)?;
    add_overload!(env, fn sign: (Amount) -> CelInt)?;
    add_member_overload!(env, fn sign: (Amount) -> CelInt, id = "quantity.sign()")?;
    add_member_overload!(env, fn is_integer: (Amount) -> CelBool)?;
    add_member_overload!(env, fn as_integer: (Amount) -> Result<CelInt>)?;
    add_member_overload!(env, fn as_approximate_float: (Amount) -> CelDouble)?;
    add_member_overload!(env, fn add: (Amount, Amount) -> Amount)?;
    add_member_overload!(env, fn sub: (Amount, Amount) -> Amount)?;
    add_member_overload!(env, fn add_int: (Amount, CelInt) -> Amount, name = "add")?;
    add_member_overload!(env, fn sub_int: (Amount, CelInt) -> Amount, name = "sub")?;
    add_member_overload!(env, fn is_greater_than: (Amount, Amount) -> CelBool)?;
    add_member_overload!(env, fn is_less_than: (Amount, Amount) -> CelBool)?;
    add_member_overload!(env, fn compare_to: (Amount, Amount) -> CelInt)?;

    add_overload!(env, fn strict_semver: (CelString) -> Result<Semver>, name = "semver")?;
    add_overload!(env, fn semver: (CelString, CelBool) -> Result<Semver>)?;
    add_overload!(env, fn is_strict_semver: (CelString) -> CelBool, name = "isSemver")?;
    add_overload!(env, fn is_semver: (CelString, CelBool) -> CelBool)?;
    add_member_overload!(env, fn major: (Semver) -> CelInt)?;
    add_member_overload!(env, fn minor: (Semver) -> CelInt)?;
    add_member_overload!(env, fn patch: (Semver) -> CelInt)?;
    add_member_overload!(env, fn is_greater_than: (Semver, Semver) -> CelBool)?;
    add_member_overload!(env, fn is_less_than: (Semver, Semver) -> CelBool)?;
    add_member_overload!(env, fn compare_to: (Semver, Semver) -> CelInt)?;
    Ok(())
}

fn is_greater_than<T: Ord>(left: &T, right: &T) -> CelBool {
    (left > right).into()
}

fn is_less_than<T: Ord>(left: &T, right: &T) -> CelBool {
    (left < right).into()
}

fn compare_to<T: Ord>(left: &T, right: &T) -> CelInt {
    (left.cmp(right) as i64).into()
}

fn quantity(text: &CelString) -> Result<Amount, ExecutionError> {
    let quantity = Quantity::parse(text).ok_or_else(|| ExecutionError::function_error("quantity", "not a quantity"))?;
    Ok(Amount(quantity.billionths()))
}

fn is_quantity(text: &CelString) -> CelBool {
    (text.trim() == text.inner() && crate::form::is_quantity(text)).into()
}

fn sign(amount: &Amount) -> CelInt {
    (amount.0.signum() as i64).into()
}

fn is_integer(amount: &Amount) -> CelBool {
    as_integer(amount).is_ok().into()
}

fn as_integer(amount: &Amount) -> Result<CelInt, ExecutionError> {
    let whole = i64::try_from(amount.0 / BILLION).ok().filter(|_| amount.0 % BILLION == 0);
    whole.map(CelInt::from).ok_or_else(|| ExecutionError::function_error("asInteger", "not an integer"))
}

fn as_approximate_float(amount: &Amount) -> CelDouble {
    (amount.0 as f64 / BILLION as f64).into()
}

fn add(left: &Amount, right: &Amount) -> Amount {
    Amount(left.0.saturating_add(right.0))
}

fn sub(left: &Amount, right: &Amount) -> Amount {
    Amount(left.0.saturating_sub(right.0))
}

fn add_int(left: &Amount, right: &CelInt) -> Amount {
    add(left, &Amount(i128::from(**right) * BILLION))
}

fn sub_int(left: &Amount, right: &CelInt) -> Amount {
    sub(left, &Amount(i128::from(**right) * BILLION))
}

fn strict_semver(text: &CelString) -> Result<Semver, ExecutionError> {
    semver(text, &false.into())
}

fn semver(text: &CelString, normalize: &CelBool) -> Result<Semver, ExecutionError> {
    let text = if **normalize { normalized(text) } else { text.to_string() };
    let version = semver::Version::parse(&text).map_err(|error| ExecutionError::function_error("semver", error))?;
    Ok(Semver(semver::Version { build: semver::BuildMetadata::EMPTY, ..version }))
}

/// Without a `v` or leading zeros, and with all three parts.
fn normalized(text: &str) -> String {
    let bare = |part: &str| match part.trim_start_matches('0') {
        rest if rest.len() < part.len() && !rest.starts_with(|c: char| c.is_ascii_digit()) => format!("0{rest}"),
        rest => rest.to_owned(),
    };
    let mut parts: Vec<String> = text.strip_prefix('v').unwrap_or(text).splitn(3, '.').map(bare).collect();
    if parts.iter().all(|part| !part.contains(['-', '+'])) {
        parts.resize(3, "0".to_owned());
    }
    parts.join(".")
}

fn is_strict_semver(text: &CelString) -> CelBool {
    strict_semver(text).is_ok().into()
}

fn is_semver(text: &CelString, normalize: &CelBool) -> CelBool {
    semver(text, normalize).is_ok().into()
}

fn major(version: &Semver) -> CelInt {
    version.0.major.cast_signed().into()
}

fn minor(version: &Semver) -> CelInt {
    version.0.minor.cast_signed().into()
}

fn patch(version: &Semver) -> CelInt {
    version.0.patch.cast_signed().into()
}

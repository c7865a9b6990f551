//! Custom resources, by the schemas and rules of their CRDs.

mod constraints;
mod definition;
mod flux;
mod rules;

pub(crate) use self::constraints::check as check_constraints;
pub(crate) use self::definition::{Definition, Served};
pub(crate) use self::flux::FluxApis;
pub(crate) use self::rules::check as check_rules;

//! Versions and constraints, as Masterminds' library reads them.

use std::cmp::Ordering;

use foresail_compat::{Constraint, Version};

use super::Param::{self, String};
use super::call::ok;
use super::{Call, Function, function};
use crate::error::Result;
use crate::value::Shape;
use crate::{Error, IntKind, Value};

const OTHER: &[Param] = &[Param::Version];

pub(super) const FUNCTIONS: &[Function] = &[
    function("semver", &[String], |c| ok(Shape::Version { version: parse(c, 0)?, pointer: true })),
    function("semverCompare", &[String, String], |c| {
        ok(Constraint::parse(&c.text(0)).map_err(Error::new)?.matches(&parse(c, 1)?))
    }),
];

pub(super) const METHODS: &[Function] = &[
    function("Major", &[], |c| part(this(c).major())),
    function("Minor", &[], |c| part(this(c).minor())),
    function("Patch", &[], |c| part(this(c).patch())),
    function("Prerelease", &[], |c| ok(this(c).prerelease())),
    function("Metadata", &[], |c| ok(this(c).metadata())),
    function("Original", &[], |c| ok(this(c).original())),
    function("String", &[], |c| ok(this(c).to_string())),
    function("IncMajor", &[], |c| derived(this(c).inc_major())),
    function("IncMinor", &[], |c| derived(this(c).inc_minor())),
    function("IncPatch", &[], |c| derived(this(c).inc_patch())),
    function("SetPrerelease", &[String], |c| derived(this(c).with_prerelease(&c.text(0)).map_err(Error::new)?)),
    function("SetMetadata", &[String], |c| derived(this(c).with_metadata(&c.text(0)).map_err(Error::new)?)),
    function("Compare", OTHER, |c| Ok(Value::int(compare(c) as i64))),
    function("Equal", OTHER, |c| ok(compare(c).is_eq())),
    function("LessThan", OTHER, |c| ok(compare(c).is_lt())),
    function("LessThanEqual", OTHER, |c| ok(compare(c).is_le())),
    function("GreaterThan", OTHER, |c| ok(compare(c).is_gt())),
    function("GreaterThanEqual", OTHER, |c| ok(compare(c).is_ge())),
];

fn parse(call: &Call<'_>, index: usize) -> Result<Version> {
    Version::parse(&call.text(index)).map_err(Error::new)
}

fn version(value: &Value) -> &Version {
    let Some(Shape::Version { version, .. }) = value.shape() else { unreachable!("its type was checked") };
    version
}

fn this<'c>(call: &Call<'c>) -> &'c Version {
    version(call.this())
}

fn compare(call: &Call<'_>) -> Ordering {
    this(call).cmp(version(call.any(0)))
}

fn part(number: u64) -> Result<Value> {
    Ok(Value::Int(number as i64, IntKind::Uint64))
}

fn derived(version: Version) -> Result<Value> {
    ok(Shape::Version { version, pointer: false })
}

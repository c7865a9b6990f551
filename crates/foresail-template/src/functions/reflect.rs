//! Defaults, choices and questions about types.

use super::Param::{Any, Bool, String};
use super::call::ok;
use super::{Function, function, variadic};
use crate::Value;
use crate::value::deep_equal;

pub(super) const FUNCTIONS: &[Function] = &[
    variadic("default", &[Any], Any, |c| {
        Ok(c.arguments.get(1).filter(|given| given.is_true()).unwrap_or(c.any(0)).clone())
    }),
    function("empty", &[Any], |c| ok(!c.any(0).is_true())),
    variadic("coalesce", &[], Any, |c| {
        Ok(c.rest(0).iter().find(|value| value.is_true()).cloned().unwrap_or(Value::Nil))
    }),
    variadic("all", &[], Any, |c| ok(c.rest(0).iter().all(Value::is_true))),
    variadic("any", &[], Any, |c| ok(c.rest(0).iter().any(Value::is_true))),
    function("ternary", &[Any, Any, Bool], |c| Ok(c.any(usize::from(!c.any(2).is_true())).clone())),
    function("typeOf", &[Any], |c| ok(c.any(0).type_name())),
    function("typeIs", &[String, Any], |c| ok(c.text(0) == c.any(1).type_name())),
    function("typeIsLike", &[String, Any], |c| {
        let wanted = c.text(0);
        let name = c.any(1).type_name();
        ok(wanted == name || name.strip_prefix('*') == Some(&wanted))
    }),
    function("kindOf", &[Any], |c| ok(c.any(0).kind_name())),
    function("kindIs", &[String, Any], |c| ok(c.text(0) == c.any(1).kind_name())),
    function("deepEqual", &[Any, Any], |c| ok(deep_equal(c.any(0), c.any(1), c.walk())?)),
];

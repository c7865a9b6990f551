//! Sprig's functions on lists. They take any slice and give a new `[]any`.

use super::Param::{Any, Int};
use super::call::ok;
use super::math::to_int;
use super::{Call, Function, function, variadic};
use crate::error::{Result, bail};
use crate::value::deep_equal;
use crate::{List, ListKind, Value};

pub(super) const FUNCTIONS: &[Function] = &[
    variadic("list tuple", &[], Any, |c| copied(c.rest(0))),
    function("append push mustAppend mustPush", &[Any, Any], |c| copied(c.list(0)?.items().iter().chain(c.rest(1)))),
    function("prepend mustPrepend", &[Any, Any], |c| copied(c.rest(1).iter().chain(c.list(0)?.items().iter()))),
    function("first mustFirst", &[Any], |c| Ok(c.list(0)?.get(0).unwrap_or(Value::Nil))),
    function("last mustLast", &[Any], |c| Ok(c.list(0)?.items().last().cloned().unwrap_or(Value::Nil))),
    function("rest mustRest", &[Any], |c| copied_or_nil(c.list(0)?.items().split_first().map(|(_, rest)| rest))),
    function("initial mustInitial", &[Any], |c| copied_or_nil(c.list(0)?.items().split_last().map(|(_, rest)| rest))),
    function("reverse mustReverse", &[Any], |c| copied(c.list(0)?.items().iter().rev())),
    function("compact mustCompact", &[Any], |c| copied(c.list(0)?.items().iter().filter(|item| item.is_true()))),
    function("has mustHas", &[Any, Any], |c| ok(!c.any(1).is_nil() && holds(c, &c.list(1)?.items(), c.any(0))?)),
    function("uniq mustUniq", &[Any], |c| keep(c, |kept, item| Ok(!holds(c, kept, item)?))),
    variadic("without mustWithout", &[Any], Any, |c| keep(c, |_, item| Ok(!holds(c, c.rest(1), item)?))),
    variadic("concat", &[], Any, concat),
    variadic("slice mustSlice", &[Any], Any, slice),
    function("chunk mustChunk", &[Int, Any], chunk),
];

fn copied<'v>(items: impl IntoIterator<Item = &'v Value>) -> Result<Value> {
    ok(items.into_iter().cloned().collect::<List>())
}

fn copied_or_nil(items: Option<&[Value]>) -> Result<Value> {
    items.map_or_else(|| ok(List::nil(ListKind::Any)), copied)
}

pub(super) fn holds(call: &Call<'_>, items: &[Value], wanted: &Value) -> Result<bool> {
    call.budget().spend(items.len() / 4)?;
    for item in items {
        if deep_equal(item, wanted, call.walk())? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The items for which `wanted` holds, given those that were kept before.
fn keep(call: &Call<'_>, wanted: impl Fn(&[Value], &Value) -> Result<bool>) -> Result<Value> {
    let mut kept = Vec::new();
    for item in call.list(0)?.items().iter() {
        if wanted(&kept, item)? {
            kept.push(item.clone());
        }
    }
    ok(List::of(ListKind::Any, kept))
}

fn concat(call: &Call<'_>) -> Result<Value> {
    let mut items = Vec::new();
    for index in 0..call.arguments.len() {
        items.extend_from_slice(&call.list(index)?.items());
        call.budget().check_items(items.len())?;
    }
    ok(if items.is_empty() { List::nil(ListKind::Any) } else { List::of(ListKind::Any, items) })
}

fn slice(call: &Call<'_>) -> Result<Value> {
    let list = call.list(0)?;
    if list.is_empty() {
        return Ok(Value::Nil);
    }
    let bound = |index: usize| call.arguments.get(index).map(|bound| to_int(bound).try_into().unwrap_or(usize::MAX));
    let range = bound(1).unwrap_or(0)..bound(2).unwrap_or(list.len());
    match (call.any(0), list.items().get(range.clone())) {
        (_, None) => bail!("slice index out of bounds"),
        (Value::Bytes(bytes), _) => Ok(Value::Bytes(bytes[range].into())),
        (_, Some(items)) => ok(List::of(list.kind(), items.to_vec())),
    }
}

fn chunk(call: &Call<'_>) -> Result<Value> {
    let size = call.count(0)?;
    let list = call.list(1)?;
    if size == 0 {
        bail!("the size of a chunk can't be 0");
    }
    call.budget().allocate(list.len() * size_of::<Value>())?;
    call.collect(ListKind::Lists, list.items().chunks(size).map(|chunk| chunk.iter().cloned().collect::<List>()))
}

//! Sprig's functions on maps.

use super::Param::{self, Any, String};
use super::call::ok;
use super::{Call, Function, function, variadic};
use crate::budget::Walk;
use crate::error::{Result, bail};
use crate::{List, ListKind, Map, MapKind, Value};

const MAP: Param = Param::Map;

pub(super) const FUNCTIONS: &[Function] = &[
    variadic("dict", &[], Any, dict),
    function("get", &[MAP, String], |c| Ok(c.map(0).get(&c.text(1)).unwrap_or_else(|| "".into()))),
    function("hasKey", &[MAP, String], |c| ok(c.map(0).get(&c.text(1)).is_some())),
    function("set", &[MAP, String, Any], |c| {
        if c.map(0).is_nil() {
            bail!("assignment to entry in nil map: the map is not set");
        }
        c.context.store(c.map(0), c.string(1).to_text(), c.any(2).clone())?;
        ok(c.map(0).clone())
    }),
    function("unset", &[MAP, String], |c| {
        c.budget().spend(c.map(0).size() / 256)?;
        c.map(0).remove(&c.text(1));
        ok(c.map(0).clone())
    }),
    variadic("pluck", &[String], MAP, |c| ok(maps(c.rest(1)).filter_map(|map| map.get(&c.text(0))).collect::<List>())),
    variadic("keys", &[], MAP, |c| {
        let keys = |map: &Map| map.entries().iter().map(|(key, _)| key.text.clone()).collect::<Vec<_>>();
        c.collect(ListKind::Strings, maps(c.rest(0)).flat_map(keys))
    }),
    function("values", &[MAP], |c| ok(c.map(0).entries().iter().map(|(_, value)| value.clone()).collect::<List>())),
    variadic("pick", &[MAP], String, |c| {
        let keys = (1..c.arguments.len()).map(|index| c.string(index).to_text());
        ok(keys.filter_map(|key| c.map(0).get(&key).map(|value| (key, value))).collect::<Map>())
    }),
    variadic("omit", &[MAP], String, |c| {
        c.budget().spend(c.map(0).size() * c.arguments.len() / 16)?;
        ok(c.map(0).filtered(|key| !c.rest(1).iter().any(|omitted| omitted.as_str() == Some(key))))
    }),
    variadic("dig", &[], Any, dig),
    variadic("merge mustMerge", &[MAP], MAP, |c| merge_all(c, Conflict::KeepUnlessEmpty)),
    variadic("mergeOverwrite mustMergeOverwrite", &[MAP], MAP, |c| merge_all(c, Conflict::Overwrite)),
    function("deepCopy mustDeepCopy", &[Any], |c| {
        if c.any(0).is_nil() {
            bail!("can't copy a value that is not set");
        }
        deep_copy(c.any(0), c.walk())
    }),
];

fn maps(values: &[Value]) -> impl Iterator<Item = &Map> {
    values.iter().filter_map(Value::as_map)
}

fn dict(call: &Call<'_>) -> Result<Value> {
    let mut entries = Vec::with_capacity(call.arguments.len().div_ceil(2));
    for pair in call.arguments.chunks(2) {
        entries.push((call.to_string(&pair[0])?.to_text(), pair.get(1).cloned().unwrap_or_else(|| "".into())));
    }
    ok(Map::from_iter(entries))
}

fn dig(call: &Call<'_>) -> Result<Value> {
    let [keys @ .., fallback, start] = call.arguments else { bail!("dig needs at least three arguments") };
    if keys.is_empty() {
        bail!("dig needs at least three arguments");
    }
    if let Some(key) = keys.iter().find(|key| !matches!(key, Value::String(_))) {
        bail!("a key is {}, not string", key.type_name());
    }
    let mut found = start.clone();
    for index in 0..keys.len() {
        let Some(map) = found.as_map().filter(|map| map.kind() == MapKind::Any) else {
            bail!("interface conversion: interface {{}} is {}, not map[string]interface {{}}", found.type_name());
        };
        match map.get(&call.text(index)) {
            Some(value) => found = value,
            None => return Ok(fallback.clone()),
        }
    }
    Ok(found)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Conflict {
    KeepUnlessEmpty,
    Overwrite,
}

fn merge_all(call: &Call<'_>, conflict: Conflict) -> Result<Value> {
    let is_made_here = call.map(0).is_nil() && maps(call.rest(1)).any(|source| !source.is_nil());
    let target = if is_made_here { Map::new() } else { call.map(0).clone() };
    for source in maps(call.rest(1)) {
        merge(call, &target, source, conflict, call.walk())?;
    }
    ok(target)
}

/// Nested maps of `source` that `target` lacks are linked into it, not copied.
fn merge(call: &Call<'_>, target: &Map, source: &Map, conflict: Conflict, walk: Walk<'_>) -> Result<()> {
    if target.is_same(source) {
        return Ok(());
    }
    let walk = walk.enter(source.size())?;
    let entries = source.entries().to_vec();
    for (key, value) in entries {
        let present = target.field(&key);
        let replaces = match (&present, &value) {
            (Some(Value::Map(inner)), Value::Map(from)) if !inner.is_nil() => {
                merge(call, inner, from, conflict, walk)?;
                inner.size() == 0
            }
            _ if conflict == Conflict::Overwrite => true,
            _ => !value.is_nil() && !present.as_ref().is_some_and(Value::is_true),
        };
        if replaces {
            call.context.store(target, key.text, value)?;
        }
    }
    Ok(())
}

fn deep_copy(value: &Value, walk: Walk<'_>) -> Result<Value> {
    match value {
        Value::List(list) if !list.is_nil() && list.kind() != ListKind::ApiVersions => {
            let walk = walk.enter(list.len())?;
            walk.budget.allocate(list.len() * size_of::<Value>())?;
            let items = list.items().iter().map(|item| deep_copy(item, walk)).collect::<Result<_>>()?;
            ok(List::of(list.kind(), items))
        }
        Value::Map(map) => {
            let walk = walk.enter(map.size())?;
            walk.budget.allocate(map.bytes())?;
            ok(map.copy_with(|item| deep_copy(item, walk))?)
        }
        _ => Ok(value.clone()),
    }
}

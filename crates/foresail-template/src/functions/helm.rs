//! What Helm adds around a chart: calls of templates, failures, the cluster, and the methods of its objects.

use super::Param::{Any, String};
use super::call::ok;
use super::{Call, Function, Implementation, function, list, yaml};
use crate::error::{Result, bail};
use crate::value::Shape;
use crate::{Error, ErrorKind, Map, MapKind, Value};

const fn calling(names: &'static str, implementation: Implementation) -> Function {
    Function { names, params: &[String, Any], rest: None, implementation }
}

pub(super) const FUNCTIONS: &[Function] = &[
    calling("include", Implementation::Include),
    calling("tpl", Implementation::Tpl),
    function("fail", &[String], refuse),
    function("required", &[String, Any], |c| {
        if c.any(1).is_nil() || c.any(1).as_str() == Some("") { refuse(c) } else { Ok(c.any(1).clone()) }
    }),
    function("lookup", &[String, String, String, String], |c| {
        Ok(c.host.lookup(&c.text(0), &c.text(1), &c.text(2), &c.text(3))?.unwrap_or_else(|| Map::new().into()))
    }),
    // As in Helm without `--enable-dns`.
    function("getHostByName", &[String], |_| ok("")),
];

pub(super) const VALUES_METHODS: &[Function] = &[
    function("AsMap", &[], |c| {
        ok(c.this().as_map().filter(|map| map.size() > 0).cloned().unwrap_or_default().with_kind(MapKind::Any))
    }),
    function("YAML", &[], |c| ok(yaml::encode(c, c.this())?)),
    function("Table", &[String], |c| match descend(c) {
        Some(Value::Map(map)) => ok(map.with_kind(MapKind::Values)),
        _ => bail!("{:?} is not a table", c.text(0)),
    }),
    function("PathValue", &[String], |c| match descend(c) {
        None | Some(Value::Map(_)) => bail!("{:?} is not a value", c.text(0)),
        Some(value) => Ok(value),
    }),
];

pub(super) const API_VERSIONS_METHODS: &[Function] = &[function("Has", &[String], |c| {
    c.this().to_list().map_or(ok(false), |versions| ok(list::holds(c, &versions.items(), c.any(0))?))
})];

pub(super) const KUBE_VERSION_METHODS: &[Function] = &[
    function("String", &[], |c| part(c, |version| version.plain_kube_version())),
    function("GitVersion", &[], |c| part(c, |version| version.get("Version"))),
];

pub(super) const CAPABILITIES_METHODS: &[Function] = &[function("Copy", &[], |c| Ok(c.this().clone()))];

fn refuse(call: &Call<'_>) -> Result<Value> {
    Err(Error::of(ErrorKind::Refused, call.text(0)))
}

fn descend(call: &Call<'_>) -> Option<Value> {
    call.text(0).split('.').try_fold(call.this().clone(), |table, key| table.as_map()?.get(key))
}

fn part(call: &Call<'_>, pick: fn(&crate::value::Struct) -> Option<&Value>) -> Result<Value> {
    let found = if let Some(Shape::Struct(fields)) = call.this().shape() { pick(fields) } else { None };
    Ok(found.cloned().unwrap_or_default())
}

//! The methods of `.Files`.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine as _};

use super::Param::String;
use super::call::ok;
use super::glob::Glob;
use super::{Call, Function, function, path, yaml};
use crate::error::{Result, bail};
use crate::{ListKind, Map, MapKind, Value};

pub(super) const METHODS: &[Function] = &[
    function("Get", &[String], |c| ok(&content(c).unwrap_or_default()[..])),
    function("GetBytes", &[String], |c| Ok(Value::Bytes(content(c).unwrap_or_default()))),
    function("Lines", &[String], |c| match content(c).as_deref() {
        None => c.collect::<Value>(ListKind::Strings, []),
        Some([]) if c.context.options.helm_4_3_functions => c.collect::<Value>(ListKind::Strings, []),
        Some([]) => bail!("the file is empty"),
        Some(text) => {
            c.collect(ListKind::Strings, text.strip_suffix(b"\n").unwrap_or(text).split(|&byte| byte == b'\n'))
        }
    }),
    function("Glob", &[String], |c| {
        let glob = Glob::for_files(&c.text(0))?;
        let files = files(c);
        c.budget().spend(files.size() * (1 + c.string(0).len()))?;
        ok(files.filtered(|name| glob.as_ref().is_none_or(|glob| glob.matches(name))).with_kind(MapKind::Files))
    }),
    function("AsConfig", &[], |c| by_base_name(c, |content| content.into())),
    function("AsSecrets", &[], |c| by_base_name(c, |content| BASE64_STANDARD.encode(content).into())),
];

fn files(call: &Call<'_>) -> Map {
    call.this().as_map().cloned().unwrap_or_default()
}

fn content(call: &Call<'_>) -> Option<Arc<[u8]>> {
    if let Value::Bytes(bytes) = files(call).get(&call.text(0))? { Some(bytes) } else { None }
}

fn by_base_name(call: &Call<'_>, encode: fn(&[u8]) -> Value) -> Result<Value> {
    let files = files(call);
    let entries = files.entries();
    let named = entries.iter().filter_map(|(name, content)| match content {
        Value::Bytes(bytes) => Some((path::base(&name.text), encode(bytes))),
        _ => None,
    });
    yaml::to_yaml(call, &named.collect::<Map>().into())
}

//! YAML in and out.

use foresail_yaml::helm;

use super::Param::{Any, String};
use super::call::{ok, or_else};
use super::parsing::{Wanted, parsed};
use super::{Call, Function, function};
use crate::error::Result;
use crate::value::Dialect;
use crate::{Error, Value};

pub(super) const FUNCTIONS: &[Function] = &[
    function("toYaml", &[Any], |c| to_yaml(c, c.any(0))),
    function("mustToYaml", &[Any], |c| encode(c, c.any(0)).map(without_last_newline)),
    function("toYamlPretty", &[Any], |c| {
        let text = c.any(0).encoded(Dialect::Yaml, c.walk()).map(|node| helm::to_yaml_pretty(&node));
        or_else(text.map(without_last_newline), |_| "".into())
    }),
    function("fromYaml", &[String], |c| decode(c, Wanted::Map)),
    function("fromYamlArray", &[String], |c| decode(c, Wanted::List)),
];

pub(super) fn encode(call: &Call<'_>, value: &Value) -> Result<std::string::String> {
    helm::try_to_yaml(&value.encoded(Dialect::Json, call.walk())?)
        .ok_or_else(|| Error::new("unsupported value: NaN, an infinity or a control character"))
}

pub(super) fn to_yaml(call: &Call<'_>, value: &Value) -> Result<Value> {
    or_else(encode(call, value).map(without_last_newline), |_| "".into())
}

fn without_last_newline(text: std::string::String) -> Value {
    text.strip_suffix('\n').unwrap_or(&text).into()
}

fn decode(call: &Call<'_>, wanted: Wanted) -> Result<Value> {
    ok(match parsed(call, || helm::parse(&foresail_yaml::decode(call.string(0), None)?, None))? {
        Ok(node) if node.is_null() => wanted.empty(),
        Ok(node) => wanted.take(&node, "error unmarshaling JSON: while decoding JSON: "),
        Err(error) => wanted.failure(format!("error converting YAML to JSON: {}", error.in_go_words())),
    })
}

//! The server's first step: it reads an object by its schema, refuses what doesn't fit, and fills in defaults.

mod defaults;
mod misplaced;

use std::collections::HashSet;

use foresail_kube::field::text;
use foresail_yaml::{Map, Node, Text, Value, json};

use crate::answer::{Cause, Hint, Outcome};
use crate::field::Field;
use crate::form;
use crate::request::Method;
use crate::schema::{ANY, ListType, Schema, Type};
use crate::versions::Versions;

/// Whose schema it is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Family {
    /// Read into a Go type, in which a null is the zero value.
    BuiltIn,
    /// Kept as JSON, in which a null is a value.
    Custom,
}

/// How the part of the object at hand is read.
#[derive(Clone, Copy)]
pub(crate) struct Reading<'s> {
    pub(crate) family: Family,
    pub(crate) method: Method,
    /// What becomes of an object with a field that its schema lacks.
    pub(crate) unknown_field: Outcome,
    /// The versions of the program that the schema comes with, and its name up to the minor version.
    pub(crate) versions: Versions,
    pub(crate) program: &'s str,
}

/// The object as the server holds it when it starts to validate.
pub(crate) fn decode<'a>(object: Field<'a>, schema: &'a Schema, reading: Reading) -> Node {
    Decoder { above: Vec::new() }.value(object, schema, reading)
}

struct Decoder<'a> {
    /// The maps on the way to the value at hand, to say where a misplaced field belongs.
    above: Vec<(Field<'a>, &'a Schema)>,
}

impl<'a> Decoder<'a> {
    fn value(&mut self, field: Field<'a>, schema: &'a Schema, reading: Reading) -> Node {
        let schema = schema.resolved();
        if !field.is_set() || !has_type(field, schema, reading.family) {
            return field.node.clone();
        }
        let mut decoded = field.node.clone();
        match schema.of {
            Type::Object => decoded.value = Value::Map(self.map(field, schema, reading)),
            Type::Any if field.node.as_map().is_some() && !schema.properties.is_empty() => {
                decoded.value = Value::Map(self.map(field, schema, reading));
            }
            Type::Array => decoded.value = self.list(field, schema, reading),
            _ => {}
        }
        defaults::fill(schema.name, &mut decoded);
        decoded
    }

    fn map(&mut self, field: Field<'a>, schema: &'a Schema, mut reading: Reading) -> Map {
        let is_resource = reading.family == Family::Custom && (schema.is_resource || self.above.is_empty());
        let metadata_reading = Reading { family: Family::BuiltIn, ..reading };
        // An apply takes any field below one that keeps unknown ones, and in an object that declares none.
        if schema.keeps_unknown_fields || (schema.properties.is_empty() && schema.values.is_none()) {
            reading.unknown_field = Outcome::Dropped;
        }
        self.above.push((field, schema));
        let mut entries: Vec<(Text, Node)> = Vec::new();
        for (key, child) in field.entries() {
            let decoded = match (key.as_str(), schema.below(key)) {
                ("metadata", _) if is_resource => Some(self.value(child, Schema::metadata(), metadata_reading)),
                ("apiVersion" | "kind", _) if is_resource => Some(child.node.clone()),
                (_, Some(below)) if reading.versions.overlap(&below.versions) => {
                    self.entry(child, below, schema.values.is_some(), reading)
                }
                _ if schema.keeps_unknown_fields || field.review.unknowns.hide_key(key) => Some(child.node.clone()),
                (_, Some(below)) => {
                    of_other_version(child, below, reading);
                    None
                }
                (_, None) => {
                    child.report(reading.unknown_field, Cause::UnknownField, || {
                        (format!("there is no field {}", child.name()), misplaced::hint(key, child, &self.above))
                    });
                    None
                }
            };
            entries.extend(decoded.map(|node| (key.clone(), node)));
        }
        self.above.pop();
        let mut map = Map::from_iter(entries);
        fill_in(&mut map, schema);
        map
    }

    fn entry(&mut self, child: Field<'a>, schema: &'a Schema, is_in_map: bool, reading: Reading) -> Option<Node> {
        if !child.node.is_null() {
            return Some(self.value(child, schema, reading));
        }
        match reading.family {
            Family::BuiltIn => is_in_map.then(|| zero(schema, child.node)),
            Family::Custom if schema.is_nullable => Some(child.node.clone()),
            Family::Custom if schema.default.is_some() => default_of(schema),
            // Only a plain create drops a null. After an apply it is still there, and has the wrong type.
            Family::Custom => (reading.method != Method::Create).then(|| child.node.clone()),
        }
    }

    fn list(&mut self, field: Field<'a>, schema: &'a Schema, reading: Reading) -> Value {
        if reading.method != Method::Create || reading.family == Family::Custom {
            distinct_items(field, schema, reading);
        }
        let item_schema = schema.item();
        let decoded = field.items().map(|item| match reading.family {
            _ if !item.node.is_null() => self.value(item, item_schema, reading),
            Family::BuiltIn => zero(item_schema, item.node),
            Family::Custom => default_of(item_schema).filter(|_| !item_schema.is_nullable).unwrap_or(item.node.clone()),
        });
        Value::List(decoded.collect())
    }
}

/// Adds the defaults that the schema itself states.
fn fill_in(map: &mut Map, schema: &Schema) {
    for (name, property) in schema.properties.iter().filter(|(_, property)| property.default.is_some()) {
        if let Some(default) = map.get(name).is_none().then(|| default_of(property)).flatten() {
            map.insert(name.clone(), default);
        }
    }
}

/// A default, with the defaults of what it holds.
fn default_of(schema: &Schema) -> Option<Node> {
    fn complete(node: &mut Node, schema: &Schema) {
        if let Some(map) = node.as_map_mut() {
            map.iter_mut().for_each(|(key, child)| complete(child, schema.below(key).unwrap_or(&ANY).resolved()));
            fill_in(map, schema);
        } else if let Some(items) = node.as_list_mut() {
            items.make_mut().iter_mut().for_each(|item| complete(item, schema.item().resolved()));
        }
        defaults::fill(schema.name, node);
    }
    let mut default = schema.default.clone()?;
    complete(&mut default, schema.resolved());
    Some(default)
}

/// What Go reads a null as, where it can't be left out.
fn zero(schema: &Schema, null: &Node) -> Node {
    let schema = schema.resolved();
    let mut zero = null.clone();
    zero.forget_spelling();
    match schema.of {
        Type::Object => fill_in(zero.make_map(), schema),
        Type::String => zero.value = Value::String(Text::new()),
        Type::Integer | Type::IntOrString | Type::Quantity => zero.value = Value::Int(0),
        _ => {}
    }
    defaults::fill(schema.name, &mut zero);
    zero
}

fn of_other_version(field: Field, schema: &Schema, reading: Reading) {
    let program = reading.program;
    let when = if reading.versions.before(*schema.versions.start()) {
        format!("came with {program}{}", schema.versions.start())
    } else {
        format!("was last in {program}{}", schema.versions.end())
    };
    field.report(reading.unknown_field, Cause::OtherVersion, || {
        (format!("{} {when}, and this is {program}{}", field.name(), reading.versions.oldest()), None)
    });
}

/// Whether the value has the schema's type. If not, that is reported.
pub(crate) fn has_type(field: Field, schema: &Schema, family: Family) -> bool {
    let node = field.node;
    let is_text = node.as_str().is_some();
    let is_number = matches!(node.value, Value::Int(_) | Value::Float(_));
    let (fits, wanted) = match schema.of {
        Type::Any => return true,
        Type::Object => (node.as_map().is_some(), "be a map"),
        Type::Array => (node.as_list().is_some(), "be a list"),
        Type::String => (is_text, "be text"),
        Type::Integer => (node.as_i64().is_some() || is_vast(node), "be a whole number"),
        Type::Number => (is_number, "be a number"),
        Type::Boolean => (node.as_bool().is_some(), "be `true` or `false`"),
        Type::IntOrString => (is_text || node.as_i64().is_some(), "be a whole number or text"),
        Type::Quantity => {
            (is_number || text(node).is_some_and(form::is_quantity), "be a quantity such as `500m` or `1Gi`")
        }
    };
    if !fits {
        field.must_with(wanted, type_hint(field, schema));
    }
    fits && (family == Family::Custom || fits_go_type(field, schema))
}

/// A whole number that is too large for `as_i64`.
fn is_vast(node: &Node) -> bool {
    matches!(node.value, Value::Float(number) if number.abs() >= i64::MAX as f64)
}

fn fits_go_type(field: Field, schema: &Schema) -> bool {
    let is_narrow = schema.format() == "int32" || schema.of == Type::IntOrString;
    let broken = match (schema.format(), field.text()) {
        _ if is_narrow && field.int().is_some_and(|number| i32::try_from(number).is_err()) => "fit in 32 bits",
        ("byte", Some(text)) if !(form::BASE64.fits)(text) => form::BASE64.rule,
        ("date-time", Some(text)) if !(form::DATE_TIME.fits)(text) => form::DATE_TIME.rule,
        _ => return true,
    };
    // What should be base64 is, as a rule, a Secret's data.
    field.refuse(format!("must {broken}"));
    false
}

fn type_hint(field: Field, schema: &Schema) -> Option<Hint> {
    let advice = |text: &str| Some(Hint::Advice(text.to_owned()));
    let unquoted = field.text().filter(|_| !field.has_secrets()).map(foresail_yaml::kustomize::plain_scalar);
    match (schema.of, &field.node.value) {
        (_, Value::Null) => advice("give it a value, or leave it out"),
        (Type::String, Value::Bool(_) | Value::Int(_) | Value::Float(_)) => advice("quote it"),
        (Type::Integer | Type::Number, _) if unquoted.as_ref()?.as_i64().is_some() => advice("leave out the quotes"),
        (Type::Boolean, _) if unquoted.as_ref()?.as_bool().is_some() => advice("leave out the quotes"),
        (Type::Array, Value::Map(_)) => advice("start each item with `- `"),
        _ => None,
    }
}

/// An apply merges a list by its keys, so each item must have a key of its own.
fn distinct_items(list: Field, schema: &Schema, reading: Reading) {
    let keys = match &schema.list_type {
        ListType::Atomic => return,
        ListType::Set => &[][..],
        ListType::Map(keys) => keys,
    };
    let item_schema = schema.item().resolved();
    let mut seen = HashSet::new();
    for item in list.items().filter(|item| !item.is_unknown()) {
        if item.node.is_null() {
            // A client that reads the list into a Go type sends the zero value.
            if reading.method == Method::Apply || reading.family == Family::Custom {
                item.refuse("is null, which an item of this list can't be");
            }
            continue;
        }
        let parts: Vec<Field> =
            if keys.is_empty() { vec![item] } else { keys.iter().map(|key| item.key(key)).collect() };
        if parts.iter().any(|part| part.has_unknowns()) || (!keys.is_empty() && item.node.as_map().is_none()) {
            continue;
        }
        let default = |key: &Text| match reading.family {
            Family::BuiltIn => (key == "protocol").then(|| "TCP".into()),
            Family::Custom => item_schema.below(key)?.default.clone(),
        };
        let part = |key: &Text| item.node.get(key).cloned().or_else(|| default(key)).unwrap_or_default();
        let identity: Node = if keys.is_empty() { item.node.clone() } else { keys.iter().map(part).collect() };
        let has_no_key = !keys.is_empty() && identity.items().iter().all(Node::is_null);
        let is_keyless_refused = reading.family == Family::Custom || item_schema.name == "core.v1.ObjectReference";
        if has_no_key && is_keyless_refused {
            parts[0].lacks("is required");
        } else if !seen.insert(json::to_string(&identity)) && !has_no_key {
            let set = keys.iter().zip(&parts).filter(|(_, part)| part.is_set());
            let shown: Vec<String> = set.map(|(key, part)| format!("the `{key}` {}", part.quoted())).collect();
            let repeated = if keys.is_empty() { item.quoted() } else { shown.join(" and ") };
            item.report(Outcome::Refused, Cause::Invalid, || (format!("{} has {repeated} twice", list.name()), None));
        }
    }
}

//! The keywords of a CRD's schema that say more than a type.

use std::net::IpAddr;

use foresail_yaml::{Node, Value};

use crate::answer::{Hint, Outcome};
use crate::decode::{Family, has_type};
use crate::field::{Field, either, quote};
use crate::form::{self, Form};
use crate::schema::{Schema, Type};
use crate::{compiled, rules};

/// The formats that are judged. The server has a few more, and passes over any that it doesn't know.
const FORMATS: [(&str, Form); 8] = [
    ("byte", form::BASE64),
    ("cidr", form::CIDR),
    ("date", form::DATE),
    ("date-time", form::DATE_TIME),
    // Besides Go's, it takes many forms such as `3 weeks`.
    ("duration", Form { fits: |text| text.contains(|c: char| c.is_ascii_digit()), rule: "be a duration such as `5m`" }),
    ("ipv4", Form { fits: |text| form::ip(text).is_some() && text.contains('.'), rule: "be an IPv4 address" }),
    ("ipv6", Form { fits: |text| text.parse::<IpAddr>().is_ok_and(|ip| ip.is_ipv6()), rule: "be an IPv6 address" }),
    ("uuid", form::UUID),
];

/// Judges a decoded value, and all that it holds.
pub(crate) fn check(field: Field, schema: &Schema) {
    if field.is_unknown() {
        return;
    }
    if field.node.is_null() {
        if !schema.is_nullable {
            has_type(field, schema, Family::Custom);
        }
        return;
    }
    if !has_type(field, schema, Family::Custom) {
        return;
    }
    listed(field, &schema.source["enum"]);
    match &field.node.value {
        Value::String(text) => string(field, text, schema),
        Value::Int(_) | Value::Float(_) => number(field, &schema.source),
        Value::List(items) => {
            count(field, items.len(), ["minItems", "maxItems"], "items", &schema.source);
            if let Some(item_schema) = &schema.items {
                field.items().for_each(|item| check(item, item_schema));
            }
        }
        Value::Map(_) => map(field, schema),
        Value::Null | Value::Bool(_) => {}
    }
    alternatives(field, schema);
}

fn as_number(node: &Node) -> Option<f64> {
    match node.value {
        Value::Int(number) => Some(number as f64),
        Value::Float(number) => Some(number),
        _ => None,
    }
}

fn listed(field: Field, allowed: &Node) {
    let is_same = |value: &Node| {
        value == field.node
            || field.review.unknowns.hide(value)
            || as_number(value).is_some_and(|n| Some(n) == as_number(field.node))
    };
    let is_scalar = field.node.scalar_text().is_some();
    if is_scalar && !allowed.items().is_empty() && !allowed.items().iter().any(is_same) {
        let words = either(allowed.items().iter().map(|value| value.maskable().to_string()));
        field.must_with(format!("be {words}"), field.meant(allowed.items().iter().filter_map(Node::as_str)));
    }
}

fn count(field: Field, found: usize, [least, most]: [&str; 2], unit: &str, source: &Node) {
    let bound = |key: &str| source[key].as_i64().and_then(|bound| usize::try_from(bound).ok());
    match (bound(least), bound(most)) {
        (Some(1), _) if found == 0 => field.lacks("can't be empty"),
        (Some(least), _) if found < least => field.lacks(format!("must have at least {least} {unit}")),
        (_, Some(most)) if found > most => field.refuse(format!("must have at most {most} {unit}")),
        _ => {}
    }
}

fn string(field: Field, text: &str, schema: &Schema) {
    count(field, text.chars().count(), ["minLength", "maxLength"], "characters", &schema.source);
    let pattern = &schema.source["pattern"];
    if let Some(regex) = pattern.as_str().filter(|_| !field.review.unknowns.hide(pattern)).and_then(compiled::regex)
        && !regex.is_match(text)
    {
        // Kubebuilder's pattern for a duration, which says little to most.
        let is_duration = pattern.as_str().is_some_and(|pattern| pattern.starts_with(r"^([0-9]+(\.[0-9]+)?(ms|s|m"));
        let hint = is_duration.then(|| Hint::Advice("write a duration such as `30s` or `10m`".to_owned()));
        field.must_with(format!("match {}", quote(pattern.maskable().shown())), hint);
    }
    if let Some((_, form)) = FORMATS.iter().find(|(name, _)| *name == schema.format())
        && !(form.fits)(text)
    {
        field.must(form.rule);
    }
}

fn number(field: Field, source: &Node) {
    let Some(number) = as_number(field.node) else { return };
    let bounds = [
        ("minimum", "exclusiveMinimum", -1.0, "at least", "more than"),
        ("maximum", "exclusiveMaximum", 1.0, "at most", "less than"),
    ];
    for (key, exclusive, direction, within, strictly) in bounds {
        let Some(bound) = as_number(&source[key]) else { continue };
        let is_exclusive = source[exclusive].as_bool() == Some(true);
        if (number - bound) * direction > 0.0 || (is_exclusive && number == bound) {
            field.must(format!("be {} {}", if is_exclusive { strictly } else { within }, source[key].maskable()));
        }
    }
    if let Some((number, step)) = field.int().zip(source["multipleOf"].as_i64())
        && number.checked_rem(step).is_some_and(|rest| rest != 0)
    {
        field.must(format!("be a multiple of {step}"));
    }
}

fn map(field: Field, schema: &Schema) {
    if !field.has_unknown_key() {
        count(field, field.node.entries().count(), ["minProperties", "maxProperties"], "entries", &schema.source);
        for name in schema.source["required"].items().iter().filter_map(Node::as_str) {
            if field.node.get(name).is_none() {
                field.key(name).lacks("is required");
            }
        }
    }
    if schema.is_resource && schema.of == Type::Object {
        for name in ["apiVersion", "kind"].into_iter().filter(|name| field.get(name).is_zero()) {
            field.get(name).lacks("is required");
        }
        rules::metadata::template(field.get("metadata"));
    }
    for (key, child) in field.known_entries() {
        if let Some(below) = schema.below(key) {
            check(child, below);
        }
    }
}

fn alternatives(field: Field, schema: &Schema) {
    schema.all_of.iter().for_each(|part| check(field, part));
    let has_none = schema.any_of.is_empty() && schema.one_of.is_empty() && schema.not.is_none();
    if has_none || field.has_unknowns() {
        return;
    }
    let fits = |alternative: &&Schema| {
        let trial = field.review.trial();
        check(field.in_trial(&trial), alternative);
        trial.count(Outcome::Refused) == 0
    };
    let fitting = schema.one_of.iter().filter(fits).count();
    let choices = |alternatives: &[Schema]| {
        let names: Option<Vec<&str>> =
            alternatives.iter().map(|each| each.source["required"].items().first()?.as_str()).collect();
        names.map(either)
    };
    for (alternatives, is_met) in
        [(&schema.any_of, schema.any_of.iter().any(|each| fits(&each))), (&schema.one_of, fitting > 0)]
    {
        match choices(alternatives) {
            _ if is_met || alternatives.is_empty() => {}
            Some(names) => field.lacks(format!("fits none of the forms that its CRD allows, which have {names}")),
            None => field.must("have one of the forms that its CRD allows"),
        }
    }
    let is_decided = schema.one_of.iter().chain(schema.not.as_deref()).all(is_exact);
    if is_decided && fitting > 1 {
        field.refuse(format!(
            "may have only one of {}",
            choices(&schema.one_of).unwrap_or("the forms that its CRD allows".into())
        ));
    }
    if is_decided && schema.not.as_deref().is_some_and(|forbidden| fits(&forbidden)) {
        field.refuse("has a form that its CRD forbids");
    }
}

/// Whether what fits the schema here is sure to fit it on the server too.
fn is_exact(schema: &Schema) -> bool {
    let parts = [&schema.all_of, &schema.any_of, &schema.one_of].into_iter().flatten();
    let mut below = parts
        .chain(schema.properties.values())
        .chain([&schema.items, &schema.values, &schema.not].into_iter().flatten().map(Box::as_ref));
    let is_judged = |format: &str| format != "duration" && FORMATS.iter().any(|(name, _)| *name == format);
    (schema.format().is_empty() || is_judged(schema.format()))
        && schema.source["pattern"].as_str().is_none_or(|pattern| compiled::regex(pattern).is_some())
        && below.all(is_exact)
}

//! Finding the value that a user set, from a fault in what a chart made of it.
//!
//! A template's output keeps no trace of its inputs. But charts pass most values on as they are, so the one value that
//! equals the faulty field is its cause.

use foresail_validate::{Cause, Fault};
use foresail_yaml::{Node, Segment, Value};

pub(super) fn to_values<'a>(fault: &Fault, object: &Node, values: &'a Node) -> Option<&'a Node> {
    let places = fault.places(object);
    let depth = places.len() - 1;
    let key_of = |depth: usize| match fault.path.segments().get(depth.checked_sub(1)?) {
        Some(Segment::Key(key)) => Some(key.as_str()),
        _ => None,
    };
    let [node, holder, ..] = places[..] else { return None };
    // What a post-renderer's patch has set knows its own line.
    if node.origin.as_ref().zip(object.origin.as_ref()).is_some_and(|(own, template)| own.file != template.file) {
        return None;
    }
    let in_same_holder = || only(values, holder, None).and_then(|holder| holder.get(key_of(depth)?));
    let by_value = || {
        let is_telling = node.as_bool().is_none() && node.scalar_text().is_none_or(|text| text.len() > 1);
        only(values, node, None).filter(|_| is_telling && fault.cause != Cause::UnknownField)
    };
    key_of(depth).and_then(|key| only(values, node, Some(key))).or_else(in_same_holder).or_else(by_value)
}

/// Whether `value` is somewhere in `values`, written on the same line.
pub(super) fn holds(values: &Node, value: &Node) -> bool {
    let mut is_found = false;
    visit(values, None, &mut |_, node| is_found |= node.origin.is_some() && node.origin == value.origin);
    is_found
}

/// The one node of `values` that equals `wanted`, under `key` if that is given.
fn only<'a>(values: &'a Node, wanted: &Node, key: Option<&str>) -> Option<&'a Node> {
    let mut found = Vec::new();
    visit(values, None, &mut |own_key, node| {
        if key.is_none_or(|key| own_key == Some(key)) && is_same(node, wanted) {
            found.push(node);
        }
    });
    found.pop().filter(|_| found.is_empty())
}

fn visit<'a>(node: &'a Node, key: Option<&str>, see: &mut dyn FnMut(Option<&str>, &'a Node)) {
    see(key, node);
    node.entries().for_each(|(key, child)| visit(child, Some(key), see));
    node.items().iter().for_each(|item| visit(item, None, see));
}

/// Helm reads every number as a float, and a template may add or drop quotes.
fn is_same(a: &Node, b: &Node) -> bool {
    match (&a.value, &b.value) {
        (Value::Map(a), Value::Map(b)) => {
            a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| a.0 == b.0 && is_same(a.1, b.1))
        }
        (Value::List(a), Value::List(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_same(a, b)),
        _ => a.scalar_text().is_some_and(|text| Some(text) == b.scalar_text()),
    }
}

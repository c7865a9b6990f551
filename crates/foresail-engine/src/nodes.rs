//! Walks over nodes that several stages share.

use foresail_yaml::{Node, Origin, Style, Value};

/// Whether any key or string in `node` passes `test`.
pub(crate) fn any_text(node: &Node, test: &impl Fn(&str) -> bool) -> bool {
    match &node.value {
        Value::String(text) => test(text),
        Value::List(items) => items.iter().any(|item| any_text(item, test)),
        Value::Map(map) => map.iter().any(|(key, child)| test(key) || any_text(child, test)),
        _ => false,
    }
}

/// Calls `visit` with every key and string, and the node that tells where it stands.
pub(crate) fn each_text<'a>(node: &'a Node, visit: &mut impl FnMut(&'a str, &'a Node)) {
    match &node.value {
        Value::String(text) => visit(text, node),
        Value::List(items) => items.iter().for_each(|item| each_text(item, visit)),
        Value::Map(map) => {
            for (key, child) in map.iter() {
                visit(key, child);
                each_text(child, visit);
            }
        }
        _ => {}
    }
}

/// Calls `change` with every scalar, stopping at the first error.
pub(crate) fn try_each_scalar<E>(
    node: &mut Node,
    change: &mut impl FnMut(&mut Node) -> Result<(), E>,
) -> Result<(), E> {
    match &mut node.value {
        Value::List(items) => items.make_mut().iter_mut().try_for_each(|item| try_each_scalar(item, change)),
        Value::Map(map) => map.iter_mut().try_for_each(|(_, child)| try_each_scalar(child, change)),
        _ => change(node),
    }
}

pub(crate) fn each_scalar(node: &mut Node, mut change: impl FnMut(&mut Node)) {
    let Ok(()) = try_each_scalar::<std::convert::Infallible>(node, &mut |scalar| {
        change(scalar);
        Ok(())
    });
}

/// Makes every number a float, as Helm receives `spec.values`.
pub(crate) fn floats_for_helm(node: &mut Node) {
    each_scalar(node, |scalar| {
        if let Value::Int(number) = scalar.value {
            scalar.value = Value::Float(number as f64);
        }
    });
}

/// Makes whole floats integers, as they are in an object that was read from JSON.
pub(crate) fn integers_for_kubernetes(node: &mut Node) {
    each_scalar(node, |scalar| {
        if let Some(number) = scalar.as_i64() {
            scalar.value = Value::Int(number);
        }
    });
}

/// The line of the byte at `offset` of a node's string, where its lines are the file's; else the node's own place.
pub(crate) fn origin_within(node: &Node, offset: usize) -> Option<Origin> {
    let (Style::Literal | Style::File, Some(before)) = (node.style, node.as_str().and_then(|text| text.get(..offset)))
    else {
        return node.origin.clone();
    };
    let mut origin = node.embedded_origin()?;
    origin.line += before.matches('\n').count() as u32;
    origin.column += before.rsplit('\n').next().map_or(0, |line| line.chars().count()) as u32;
    Some(origin)
}

/// Gives `fresh`, which was made from `original` by way of text, the positions that it lost on the way.
pub(crate) fn restore_history(fresh: &mut Node, original: &Node, changed: &mut impl FnMut(&mut Node, &Node)) {
    if fresh == original {
        *fresh = original.clone();
        return;
    }
    fresh.origin.clone_from(&original.origin);
    match (&mut fresh.value, &original.value) {
        (Value::Map(map), Value::Map(before)) => {
            // A key that is new was made from one that is gone.
            let renamed: Vec<&Node> = before.iter().filter(|(key, _)| !map.contains_key(key)).map(|(_, n)| n).collect();
            for (key, child) in map.iter_mut() {
                restore_history(child, before.get(key).or(renamed.first().copied()).unwrap_or(original), changed);
            }
        }
        (Value::List(items), Value::List(before)) => {
            for (index, item) in items.make_mut().iter_mut().enumerate() {
                restore_history(item, before.get(index).unwrap_or(original), changed);
            }
        }
        _ => {
            fresh.style = original.style;
            if let Some(earlier) = original.replaced() {
                fresh.set_replaced(earlier.clone());
            }
            original.notes().iter().for_each(|note| fresh.add_note(note.clone()));
            each_scalar(fresh, |scalar| {
                scalar.origin.clone_from(&original.origin);
                changed(scalar, original);
            });
        }
    }
}

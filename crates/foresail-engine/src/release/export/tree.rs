//! Places in values, by the keys that lead to them. Helm merges maps and replaces lists, so no place is inside a list.

use foresail_yaml::{Map, Node, Path, Text};

/// Where `wanted` has something else than `found`, sorted. A list counts as one value.
pub(super) fn differences(wanted: &Node, found: &Node) -> Vec<Vec<Text>> {
    let mut all = Vec::new();
    let nothing = Node::from(Map::new());
    let mut pending = vec![(Vec::new(), wanted, found)];
    while let Some((keys, wanted, found)) = pending.pop() {
        for (key, value) in wanted.entries().filter(|(key, value)| found.get(key) != Some(value)) {
            let other = found.get(key).unwrap_or(&nothing);
            if value.entries().next().is_some() && other.as_map().is_some() {
                pending.push((below(&keys, key), value, other));
            } else {
                all.push(below(&keys, key));
            }
        }
    }
    all.sort();
    all
}

pub(super) fn below(keys: &[Text], key: &Text) -> Vec<Text> {
    keys.iter().chain([key]).cloned().collect()
}

pub(super) fn at<'a>(values: &'a Node, keys: &[Text]) -> Option<&'a Node> {
    keys.iter().try_fold(values, |inner, key| inner.get(key))
}

/// As [`at`], unless the value is secret, or a map above it, and so its key.
pub(super) fn open_at<'a>(values: &'a Node, keys: &[Text]) -> Option<&'a Node> {
    let found = keys.iter().try_fold(values, |inner, key| inner.get(key).filter(|_| inner.mask().is_none()));
    found.filter(|value| !value.has_secrets())
}

pub(super) fn entry<'a>(values: &'a mut Node, keys: &[Text]) -> &'a mut Node {
    keys.iter().fold(values, |inner, key| inner.entry(key))
}

pub(super) fn path(keys: &[Text]) -> Path {
    keys.iter().collect()
}

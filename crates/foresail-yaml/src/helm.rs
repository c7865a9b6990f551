//! YAML as Helm reads and writes it, which is through `sigs.k8s.io/yaml`.
//!
//! Reading is YAML 1.1 and then JSON: `yes` and `off` are booleans, `0644` is octal, every number is a float, and
//! every key becomes text. A repeated key wins silently, and `<<` overwrites the keys above it.

use crate::read::{Cut, Dialect, Reader, Source};
use crate::resolve::{Meaning, Version, resolve};
pub use crate::write::most_indentation;
use crate::{Error, ErrorKind, Map, Node, Origin, Text, Value, decode, float, write};

/// The first document of `text`; null if there is none.
pub fn parse(text: &str, start: Option<&Origin>) -> Result<Node, Error> {
    Reader::new(&Source::new(text, start)?, start, Dialect::Helm).document()
}

/// As [`parse`], but integers stay integers: what Kubernetes and kustomize get from `YAMLToJSON`.
pub fn parse_keeping_integers(text: &str, start: Option<&Origin>) -> Result<Node, Error> {
    Reader::new(&Source::new(text, start)?, start, Dialect::Json).document()
}

/// A values file: always a map, with its documents merged deeply and its nulls kept.
pub fn parse_values(text: &str, start: Option<&Origin>) -> Result<Node, Error> {
    // Helm reads the file line by line and ends each line, which shows in a block scalar at the end.
    let ended = (!text.ends_with('\n')).then(|| format!("{text}\n"));
    let source = Source::new(ended.as_deref().unwrap_or(text), start)?;
    let mut documents = Reader::new(&source, start, Dialect::Helm).documents(Cut::Values)?.into_iter();
    let mut values = documents.next().unwrap_or_else(|| Node::from(Map::new()).with_origin(start.cloned()));
    documents.for_each(|document| merge_values(&mut values, &document));
    Ok(values)
}

/// As [`parse_values`], from a file's bytes.
pub fn read_values(bytes: &[u8], start: Option<&Origin>) -> Result<Node, Error> {
    // Helm cuts the bytes into lines and ends each with one byte, which only big-endian UTF-16 can come through.
    match bytes {
        [0xfe, 0xff, .., b'\n'] => {
            let text = decode(bytes, start)?;
            parse_values(text.split_once("\n---").map_or(&*text, |(first, _)| first), start)
        }
        [0xfe, 0xff, ..] | [0xff, 0xfe, ..] => Err(Error::new(ErrorKind::ValuesInUtf16, start, 0, 0)),
        _ => parse_values(&decode(bytes, start)?, start),
    }
}

/// What a field of type `string` in a Go struct gets from a scalar; `None` for a list or a map.
pub fn field_text(node: &Node) -> Option<Text> {
    Some(match &node.value {
        Value::Null => Text::new(),
        Value::String(text) => text.clone(),
        Value::Bool(value) => value.to_string().into(),
        Value::Int(number) => number.to_string().into(),
        Value::Float(number) => match node.spelling().map(|typed| resolve(typed, Version::V2)) {
            Some(Meaning::Unsigned(whole)) => whole.to_string().into(),
            // So `1.10` becomes "1.1". Only the digits of a 32-bit float are kept.
            _ => float::to_go((*number as f32).to_string().parse().unwrap_or(*number)).into(),
        },
        Value::List(_) | Value::Map(_) => return None,
    })
}

/// Lays `over` on `base` as Helm does with values files: maps merge, and anything else, null too, replaces.
/// What is replaced is kept in [`Node::replaced`].
pub fn merge_values(base: &mut Node, over: &Node) {
    let (Some(map), Some(entries)) = (base.as_map_mut(), over.as_map()) else {
        let earlier = std::mem::replace(base, over.clone());
        return base.set_replaced(earlier);
    };
    for (key, value) in entries.iter() {
        match map.get_mut(key) {
            Some(earlier) => merge_values(earlier, value),
            None => drop(map.insert(key.clone(), value.clone())),
        }
    }
    if let Some(mask) = over.mask() {
        base.set_mask(mask);
    }
}

/// The bytes that `sigs.k8s.io/yaml` writes, with the final newline. kustomize and Flux write the same.
pub fn to_yaml(node: &Node) -> String {
    let mut text = String::new();
    write_yaml(node, &mut text);
    text
}

/// Appends what [`to_yaml`] gives.
pub fn write_yaml(node: &Node, out: &mut String) {
    write::write(node, Version::V2, out);
}

/// As [`to_yaml`], but `None` where Go fails: on NaN, an infinity, and the control characters from U+007F up.
pub fn try_to_yaml(node: &Node) -> Option<String> {
    let mut text = String::new();
    write::write(node, Version::V2, &mut text).then_some(text)
}

/// The bytes that go-yaml v3 writes with an indentation of two, with the final newline.
pub fn to_yaml_pretty(node: &Node) -> String {
    let mut text = String::new();
    write::write(node, Version::V3, &mut text);
    text
}

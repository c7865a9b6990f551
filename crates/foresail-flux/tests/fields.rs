//! No field of Flux is accepted and then ignored: each is honoured, has no bearing on the result, or is refused.
#![allow(clippy::unwrap_used)]

use std::collections::BTreeMap;

use foresail_flux::Kind;
use foresail_yaml::{Node, json};

const SCHEMAS: &str = include_str!("../../foresail-validate/src/custom/flux.tsv");

/// The kind, the verdict and the path of each entry of `fields.txt`.
fn verdicts() -> Vec<(Kind, &'static str, &'static str)> {
    let lines = include_str!("fields.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    let entries = |line: &'static str| {
        let mut words = line.split(' ');
        let kind = Kind::named(words.next().unwrap()).unwrap();
        let verdict = words.next().unwrap();
        words.map(move |path| (kind, verdict, path))
    };
    lines.flat_map(entries).collect()
}

fn leaves(schema: &Node, path: &str) -> Vec<String> {
    let fields = &schema.get("items").unwrap_or(schema)["properties"];
    let below = |(name, field): (_, &Node)| leaves(field, &format!("{path}.{name}"));
    if fields.is_null() { vec![path[1..].to_owned()] } else { fields.entries().flat_map(below).collect() }
}

/// Those of each kind that the newest Flux serves.
fn fields() -> BTreeMap<Kind, Vec<String>> {
    let of_line = |line: &str| {
        let (name, version) = line.split_once('\t')?;
        let version = json::parse(version, None).ok().filter(|version| version["x-until"].is_null())?;
        Some((
            Kind::named(name.split_once(' ')?.1)?,
            leaves(&version["schema"]["openAPIV3Schema"]["properties"]["spec"], ""),
        ))
    };
    SCHEMAS.lines().filter_map(of_line).collect()
}

fn is_below(field: &str, path: &str) -> bool {
    field.strip_prefix(path).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

#[test]
fn each_field_has_one_verdict_and_each_verdict_a_field() {
    let fields = fields();
    assert_eq!(fields.len(), 11);
    for (kind, fields) in fields {
        let mut verdicts: Vec<_> = verdicts().into_iter().filter(|(own, ..)| *own == kind).collect();
        verdicts.extend(kind.unsupported_fields().iter().map(|(path, _)| (kind, "unsupported", *path)));
        let covers =
            |field: &str, verdict: &str, path: &str| field == path || (verdict != "honoured" && is_below(field, path));
        for field in &fields {
            let found: Vec<_> = verdicts.iter().filter(|(_, verdict, path)| covers(field, verdict, path)).collect();
            assert_eq!(found.len(), 1, "`{field}` of {kind} needs one entry in fields.txt, and has {found:?}");
        }
        for (_, verdict, path) in verdicts {
            assert!(fields.iter().any(|field| covers(field, verdict, path)), "{kind} has no `{path}`");
        }
    }
}

/// Only this crate reads Flux's fields, so one whose name it doesn't spell is not honoured.
#[test]
fn what_is_called_honoured_is_read() {
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src")).unwrap();
    let product = |text: String| text.split("#[cfg(test)]").next().unwrap().to_owned();
    let source: String = files.map(|file| product(std::fs::read_to_string(file.unwrap().path()).unwrap())).collect();
    let is_unread = |(_, verdict, path): &(Kind, &str, &str)| {
        matches!(*verdict, "honoured" | "handed-on")
            && path.split('.').any(|key| !source.contains(&format!("\"{key}\"")))
    };
    assert_eq!(verdicts().into_iter().filter(is_unread).collect::<Vec<_>>(), []);
}

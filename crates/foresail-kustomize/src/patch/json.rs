//! JSON patches (RFC 6902), with the liberties that kustomize takes: `replace` adds a missing key, an index may be
//! negative, and whatever stands before a pointer's first `/` is ignored.

use foresail_yaml::{Node, Style, Value, helm, json};

use super::{Source, mask_scalars};
use crate::error::{At, Error, ErrorKind, Result, invalid, mismatch};
use crate::limits::{self, Budget};
use crate::resource::Resource;
use crate::scalar::{is_scalar, replace};
use crate::setting::Setting;

pub(super) struct JsonPatch(Vec<Node>);

impl JsonPatch {
    pub(super) fn parse(source: &Source) -> Result<Self> {
        let parse = if source.text.starts_with('[') { json::parse } else { helm::parse_keeping_integers };
        let document = parse(&source.text, source.start.as_ref())?;
        let read = |operation: Setting| {
            let mut operation = operation.with_fields(&[])?.node.clone();
            if let Some(value) = operation.get_mut("value") {
                as_json(value);
                if source.is_secret {
                    mask_scalars(value);
                }
            }
            Ok(operation)
        };
        Setting::lenient(&document).items()?.into_iter().map(read).collect::<Result<_>>().map(Self)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn apply(&self, resource: &mut Resource, budget: &Budget) -> Result<()> {
        resource.check_generated_keys()?;
        self.0.iter().try_for_each(|operation| budget.write(&operation["value"]))?;
        // kustomize keeps its notes in the annotations, so a patch can add to them even if the resource has none.
        if !resource.history.is_empty() {
            resource.annotations_mut();
        }
        as_json(&mut resource.node);
        resource.was_json = true;
        resource.shared.clear();
        for operation in &self.0 {
            run(operation, &mut resource.node).at(operation)?;
            if operation.get("from").is_some() || !is_scalar(&operation["value"]) {
                limits::check_size(&resource.node).at(operation)?;
            }
        }
        if self.0.iter().any(|operation| operation["op"].as_str() == Some("copy")) {
            budget.write(&resource.node)?;
        }
        if resource.node.as_map().is_none() {
            return Err(mismatch("/", "a map", &resource.node));
        }
        resource.rewrite_annotations();
        Ok(())
    }
}

/// Forgets how scalars were spelt, bare nulls too, and whether a whole number was a float.
fn as_json(node: &mut Node) {
    match &mut node.value {
        Value::List(items) => items.make_mut().iter_mut().for_each(as_json),
        Value::Map(map) => map.iter_mut().for_each(|(_, value)| as_json(value)),
        _ => {
            if let Some(whole) = node.as_i64() {
                node.value = Value::Int(whole);
            }
            if node.style == Style::Empty {
                node.style = Style::Plain;
            }
            node.forget_spelling();
        }
    }
}

fn run(operation: &Node, document: &mut Node) -> Result<()> {
    let pointer =
        |key| operation[key].as_str().map(Pointer).ok_or_else(|| invalid(format!("the operation needs a `{key}`")));
    let value = || operation["value"].clone();
    match operation["op"].as_str().unwrap_or_default() {
        "add" => pointer("path")?.add(document, value()),
        "remove" => pointer("path")?.remove(document).map(drop),
        "replace" => pointer("path")?.get(document, true).map(|slot| replace(slot, value())),
        "move" => {
            let moved = pointer("from")?.remove(document)?;
            pointer("path")?.add(document, moved)
        }
        "copy" => {
            let copied = pointer("from")?.read(document)?;
            pointer("path")?.add(document, copied)
        }
        "test" => {
            let path = pointer("path")?;
            if path.read(document)? == value() { Ok(()) } else { Err(ErrorKind::TestFailed(path.0.into()).into()) }
        }
        _ => Err(invalid("`op` must be `add`, `remove`, `replace`, `move`, `copy` or `test`")),
    }
}

#[derive(Clone, Copy)]
struct Pointer<'a>(&'a str);

impl Pointer<'_> {
    fn missing(self) -> Error {
        ErrorKind::NoSuchPath(self.0.into()).into()
    }

    /// The list or map that holds the place, and the place's key in it.
    fn parent(self, document: &mut Node) -> Result<(&mut Node, String)> {
        let (parent, key) =
            self.0.rsplit_once('/').ok_or_else(|| invalid(format!("the path `{}` must start with `/`", self.0)))?;
        let unescape = |key: &str| key.replace("~1", "/").replace("~0", "~");
        let found = parent.split('/').skip(1).try_fold(document, |node, key| child(node, &unescape(key)));
        Ok((found.filter(|node| !is_scalar(node)).ok_or_else(|| Pointer(parent).missing())?, unescape(key)))
    }

    fn get(self, document: &mut Node, creates: bool) -> Result<&mut Node> {
        if self.0.is_empty() {
            return Ok(document);
        }
        let (parent, key) = self.parent(document)?;
        if creates && parent.as_map().is_some() {
            Ok(parent.entry(&key))
        } else {
            child(parent, &key).ok_or_else(|| self.missing())
        }
    }

    /// A missing key reads as null.
    fn read(self, document: &mut Node) -> Result<Node> {
        match self.parent(document) {
            Ok((parent, key)) if parent.as_map().is_some() => Ok(parent[&key].clone()),
            _ => self.get(document, false).cloned(),
        }
    }

    fn add(self, document: &mut Node, value: Node) -> Result<()> {
        let (parent, key) = self.parent(document)?;
        match parent.as_list_mut() {
            Some(items) if key == "-" => items.push(value),
            Some(items) => items.insert(index(&key, items.len() + 1).ok_or_else(|| self.missing())?, value),
            None => replace(parent.entry(&key), value),
        }
        Ok(())
    }

    fn remove(self, document: &mut Node) -> Result<Node> {
        let (parent, key) = self.parent(document)?;
        let removed = match parent.as_list_mut() {
            Some(items) => index(&key, items.len()).map(|index| items.remove(index)),
            None => parent.make_map().remove(&key),
        };
        removed.ok_or_else(|| self.missing())
    }
}

fn child<'n>(node: &'n mut Node, key: &str) -> Option<&'n mut Node> {
    match &mut node.value {
        Value::List(items) => index(key, items.len()).map(|index| &mut items.make_mut()[index]),
        Value::Map(map) => map.get_mut(key),
        _ => None,
    }
}

/// One of `count` positions; a negative one counts from the end.
fn index(key: &str, count: usize) -> Option<usize> {
    let index: isize = key.parse().ok()?;
    if index < 0 { count.checked_add_signed(index) } else { Some(index.unsigned_abs()).filter(|&index| index < count) }
}

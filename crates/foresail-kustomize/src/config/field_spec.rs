use std::sync::Arc;

use foresail_yaml::{List, Map, Node, Text, Value};

use crate::error::{Result, invalid, mismatch};
use crate::gvk::{Gvk, gvk_key};
use crate::limits;
use crate::setting::Setting;

/// A field in the resources of some kind. Its path passes through every item of a list on its way.
#[derive(Clone)]
pub(crate) struct FieldSpec {
    pub(crate) gvk: Gvk,
    pub(crate) path: Text,
    steps: Arc<[Text]>,
    create: bool,
}

/// What a transformer makes of a missing field, where the spec says `create`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Missing {
    Skip,
    Scalar,
    Map,
}

pub(crate) type Visitor<'a> = dyn FnMut(&mut Node) -> Result<()> + 'a;

impl FieldSpec {
    pub(crate) fn new(gvk: Gvk, path: &str, create: bool) -> Self {
        Self { gvk, path: path.into(), steps: split_escaped(path, '/').into(), create }
    }

    /// Calls `visit` for each such field of `node`, whatever its kind.
    pub(crate) fn visit_node(&self, node: &mut Node, missing: Missing, visit: &mut Visitor) -> Result<()> {
        limits::check_depth(self.steps.len())?;
        self.walk(node, 0, if self.create { missing } else { Missing::Skip }, visit)
    }

    fn walk(&self, node: &mut Node, depth: usize, missing: Missing, visit: &mut Visitor) -> Result<()> {
        let Some(step) = self.steps.get(depth) else { return visit(node) };
        let map = match &mut node.value {
            Value::Null => return Ok(()),
            Value::List(items) => {
                return items.make_mut().iter_mut().try_for_each(|item| self.walk(item, depth, missing, visit));
            }
            Value::Map(map) => map,
            _ => return Err(mismatch(self.steps[..depth].join("/"), "a map or a list", node).at(node)),
        };
        let (key, is_list) = step.strip_suffix("[]").map_or((step.as_str(), false), |key| (key, true));
        if key.is_empty() {
            return Err(invalid(format!("the field path `{}` has an empty part", self.path)));
        }
        let creates = missing != Missing::Skip && !is_list;
        let Some(field) = (if creates { Some(map.entry(key)) } else { map.get_mut(key) }) else { return Ok(()) };
        if field.is_null() && is_list {
            *field = Node::from(List::new()).with_origin(field.origin.take());
        } else if field.is_null() && creates && (missing == Missing::Map || depth + 1 < self.steps.len()) {
            *field = Node::from(Map::new()).with_origin(field.origin.take());
        }
        self.walk(field, depth + 1, missing, visit)
    }
}

#[derive(Clone, Default)]
pub(crate) struct FieldSpecs(pub(crate) Vec<FieldSpec>);

impl FieldSpecs {
    pub(crate) fn read(setting: Setting) -> Result<Self> {
        let read = |spec: Setting| {
            spec.with_fields(&["group", "version", "kind", "path", "create"])?;
            Ok(FieldSpec::new(Gvk::read(spec)?, &spec.get("path").text()?, spec.get("create").flag()?))
        };
        setting.items()?.into_iter().map(read).collect::<Result<_>>().map(Self)
    }

    /// One field of every kind, which is made if it is missing.
    pub(crate) fn everywhere(path: &str) -> Self {
        Self(vec![FieldSpec::new(Gvk::default(), path, true)])
    }

    pub(super) fn sorted(mut self) -> Self {
        self.0.sort_by_cached_key(|spec| gvk_key(&spec.gvk));
        self
    }

    /// Adds what is new. As in kustomize, a spec isn't new if a narrower one has the same path.
    pub(crate) fn merge(&mut self, more: &Self) -> Result<()> {
        for spec in &more.0 {
            match self.0.iter().find(|known| known.path == spec.path && known.gvk.fits(&spec.gvk)) {
                None => self.0.push(spec.clone()),
                Some(known) if known.create == spec.create => {}
                Some(_) => return Err(invalid(format!("two field specs for `{}` disagree on `create`", spec.path))),
            }
        }
        Ok(())
    }
}

/// Cuts `path` at each `separator` that has no backslash before it. One at the very start is passed over.
pub(crate) fn split_escaped(path: &str, separator: char) -> Vec<Text> {
    let mut parts: Vec<Text> = Vec::new();
    for piece in path.strip_prefix(separator).unwrap_or(path).split(separator) {
        match parts.last_mut().filter(|last| last.ends_with('\\')) {
            Some(last) => {
                last.pop();
                last.push(separator);
                last.push_str(piece);
            }
            None => parts.push(piece.into()),
        }
    }
    parts
}

//! Strategic merge, as kustomize does it, which differs from Kubernetes' own in many details.

use foresail_yaml::{Map, Node, Style, Value};

use crate::error::{At, Result, invalid, mismatch};
use crate::scalar::{is_quoted, is_scalar, is_text, needs_quotes, replace, text_of, with_text};
use crate::schema::{Schema, Schemas};

pub(super) const DIRECTIVE: &str = "$patch";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Directive {
    Merge,
    Replace,
    Delete,
}

impl Directive {
    pub(super) fn of(patch: Option<&Node>) -> Result<Self> {
        let Some(directive) = patch.and_then(|patch| patch.get(DIRECTIVE)) else { return Ok(Self::Merge) };
        match directive.as_str() {
            Some("merge") => Ok(Self::Merge),
            Some("replace") => Ok(Self::Replace),
            Some("delete") => Ok(Self::Delete),
            _ => Err(invalid("`$patch` must be `merge`, `replace` or `delete`").at(directive)),
        }
    }
}

/// What a merge knows of the field that it is at.
#[derive(Clone, Copy, Default)]
pub(super) struct Field<'a> {
    pub(super) name: &'a str,
    pub(super) schema: Option<Schema<'a>>,
    /// Whether the map that holds it comes from the patch alone.
    pub(super) is_in_new_map: bool,
}

pub(super) struct Merger<'a> {
    pub(super) schemas: &'a Schemas,
    /// See [`Resource::was_json`](crate::resource::Resource::was_json).
    pub(super) was_json: bool,
}

impl Merger<'_> {
    /// The field after the patch; `None` if it is gone.
    ///
    /// Fields that the patch doesn't name are visited too, since kustomize drops their bare keys and repeated items.
    pub(super) fn merge(&self, base: Option<Node>, patch: Option<&Node>, field: Field) -> Result<Option<Node>> {
        if patch.is_some_and(Node::is_null) {
            return Ok(None);
        }
        let base = base.filter(|base| !base.is_null() || (patch.is_none() && base.style != Style::Empty));
        let Some(model) = base.as_ref().or(patch) else { return Ok(None) };
        if let Some(patch) = patch
            && !(is_scalar(model) && is_scalar(patch))
            && model.type_name() != patch.type_name()
        {
            return Err(mismatch(field.name, patch.type_name(), model).at(patch));
        }
        let keys = field.schema.filter(|_| model.as_list().is_some()).and_then(Schema::merge_keys);
        match (&model.value, keys) {
            (Value::Map(_), _) => {
                // A resource within a resource has its own schema.
                let schema = field.schema.or_else(|| base.iter().chain(patch).find_map(|node| self.schemas.of(node)));
                self.map(base, patch, schema)
            }
            (_, Some(keys)) => self.keyed_list(base, patch, &keys, field),
            _ => Ok(match (base, patch) {
                (Some(base), Some(patch)) => Some(self.overwrite(base, patch)),
                (base, patch) => base.or_else(|| patch.cloned()),
            }),
        }
    }

    fn overwrite(&self, mut base: Node, patch: &Node) -> Node {
        // The new value takes over the old one's quotes, and so becomes text.
        let becomes_text = is_scalar(patch)
            && !is_text(patch)
            && if self.was_json { base.as_str().is_some_and(needs_quotes) } else { is_quoted(&base) };
        replace(&mut base, if becomes_text { with_text(patch, text_of(patch)) } else { patch.clone() });
        base
    }

    fn map(&self, base: Option<Node>, patch: Option<&Node>, schema: Option<Schema>) -> Result<Option<Node>> {
        let is_in_new_map = base.is_none() || Directive::of(patch)? == Directive::Replace;
        let mut node = match (Directive::of(patch)?, base) {
            (Directive::Delete, _) => return Ok(None),
            (Directive::Merge, Some(base)) => base,
            _ => Node::from(Map::new()).with_origin(patch.and_then(|patch| patch.origin.clone())),
        };
        let mut added = Vec::new();
        for (key, value) in patch.into_iter().flat_map(Node::entries) {
            if key != DIRECTIVE && node.get(key).is_none() {
                added.extend(
                    self.merge(None, Some(value), field(key, schema, is_in_new_map))?.map(|value| (key.clone(), value)),
                );
            }
        }
        let map = node.make_map();
        let mut gone = Vec::new();
        for (key, value) in map.iter_mut() {
            let change = patch.and_then(|patch| patch.get(key));
            match self
                .merge(Some(std::mem::take(value)), change, field(key, schema, is_in_new_map))
                .at(change.unwrap_or(value))?
            {
                Some(merged) => *value = merged,
                None => gone.push(key.clone()),
            }
        }
        if !gone.is_empty() {
            map.retain(|key, _| gone.binary_search(key).is_err());
        }
        if !added.is_empty() {
            *map = map.iter().map(|(key, value)| (key.clone(), value.clone())).chain(added).collect();
        }
        if let Some(mask) = patch.and_then(Node::mask) {
            node.set_mask(mask);
        }
        Ok(Some(node))
    }
}

fn field<'a>(name: &'a str, parent: Option<Schema<'a>>, is_in_new_map: bool) -> Field<'a> {
    Field { name, schema: parent.and_then(|parent| parent.field(name)), is_in_new_map }
}

//! Lists whose items a patch pairs by key.

use foresail_yaml::{List, Node, Text};

use super::merge::{DIRECTIVE, Directive, Field, Merger};
use crate::error::Result;
use crate::limits::{self, MAX_MERGED_ITEMS};
use crate::resource::is_nothing;
use crate::scalar::text_of;
use crate::schema::Schema;

/// An item's value for each merge key, empty where it has none. A scalar is its own key.
type Identity = Vec<Text>;

fn identity(item: &Node, keys: &[&str]) -> Identity {
    let part = |node: &Node| if node.is_null() { Text::new() } else { text_of(node) };
    if keys.is_empty() { vec![part(item)] } else { keys.iter().map(|&key| part(&item[key])).collect() }
}

/// Whether `item` has every value that `wanted` has.
fn satisfies(item: &Identity, wanted: &Identity) -> bool {
    item.iter().zip(wanted).all(|(part, wanted)| wanted.is_empty() || part == wanted)
}

fn is_blank(identity: &Identity) -> bool {
    identity.iter().all(Text::is_empty)
}

impl Merger<'_> {
    pub(super) fn keyed_list(
        &self,
        base: Option<Node>,
        patch: Option<&Node>,
        keys: &[&str],
        field: Field,
    ) -> Result<Option<Node>> {
        let base_length = base.as_ref().map_or(0, |base| base.items().len());
        let mut changes: Vec<&Node> = patch.map_or(&[][..], Node::items).iter().collect();
        limits::check("items in a list that a patch merges", base_length.max(changes.len()), MAX_MERGED_ITEMS)?;
        // kustomize takes a directive for an item if it comes after another, or if the resource lacks just this list.
        let stands_alone =
            |&position: &usize| changes[position].entries().count() == 1 && (base.is_some() || field.is_in_new_map);
        let position = changes.iter().position(|item| item.get(DIRECTIVE).is_some()).filter(stands_alone);
        let directive = position.map(|position| changes.remove(position));
        let base = match Directive::of(directive)? {
            Directive::Delete => return Ok(None),
            Directive::Replace => None,
            Directive::Merge => base,
        };
        let changes: Vec<_> = changes.into_iter().map(|item| (identity(item, keys), item)).collect();
        let item_field = Field { schema: field.schema.and_then(Schema::items), ..field };
        let is_new = base.is_none();
        let mut node = base.unwrap_or_else(|| {
            let items = changes.iter().map(|&(_, item)| item.clone());
            Node::from_iter(items).with_origin(patch.and_then(|patch| patch.origin.clone()))
        });
        let list = node.as_list_mut().expect("only lists are merged as lists");
        let items =
            std::mem::take(list).into_iter().filter(|item| !is_nothing(item)).map(|item| (identity(&item, keys), item));
        let merge = |item: Option<&Node>, change: Option<&Node>| {
            self.merge(item.filter(|_| !is_new).cloned(), change, item_field)
        };
        *list = pair_up(items.collect(), &changes, is_new, merge)?;
        Ok(Some(node))
    }
}

/// The `items` after the `changes`. If the list `is_new`, its items are the changes themselves.
fn pair_up(
    mut items: Vec<(Identity, Node)>,
    changes: &[(Identity, &Node)],
    is_new: bool,
    merge: impl Fn(Option<&Node>, Option<&Node>) -> Result<Option<Node>>,
) -> Result<List> {
    let identities = distinct(changes.iter().map(|(id, _)| id).chain(items.iter().map(|(id, _)| id)));
    let is_used = |key: usize| identities.iter().any(|id| !id[key].is_empty());
    let used: Vec<usize> = (0..identities.first().map_or(0, Vec::len)).filter(|&key| is_used(key)).collect();

    let mut merged: Vec<(Identity, Node)> = Vec::new();
    for wanted in identities {
        // An item without its key pairs with nothing, and makes kustomize lose the items that it hasn't yet paired.
        if is_blank(&wanted) {
            items.retain(|(id, _)| is_blank(id));
            continue;
        }
        let item = items.iter_mut().find(|(id, _)| satisfies(id, &wanted)).map(|(_, item)| item);
        let change = changes.iter().find(|(id, _)| satisfies(id, &wanted)).map(|&(_, change)| change);
        match (merge(item.as_deref(), change)?, item) {
            (Some(result), item) => {
                // kustomize puts the base's item back at the end, so `$patch: replace` on an item does nothing.
                if let Some(item) = item
                    && (is_new || Directive::of(change)? == Directive::Merge)
                {
                    *item = result.clone();
                }
                merged.push((wanted, result));
            }
            // An item that lacks a key that others have survives its deletion.
            (None, item) => {
                item.and_then(Node::as_map_mut).and_then(|item| item.remove(DIRECTIVE));
                items.retain(|(id, _)| !satisfies(id, &wanted) || used.iter().any(|&key| id[key].is_empty()));
            }
        }
    }

    // By one key, the patch's order leads. By several, new items come first and the others keep their order.
    for (id, item) in items {
        match merged.iter().position(|(other, _)| *other == id) {
            Some(position) if used.len() == 1 => merged[position].1 = item,
            _ => {
                merged.retain(|(other, _)| !satisfies(other, &id));
                merged.push((id, item));
            }
        }
    }
    Ok(merged.into_iter().map(|(_, item)| item).collect())
}

/// Each identity once, in order. One that lacks a key counts as the fuller one that it agrees with.
fn distinct<'i>(identities: impl Iterator<Item = &'i Identity> + Clone) -> Vec<Identity> {
    let mut distinct: Vec<Identity> = Vec::new();
    for id in identities.clone() {
        let fuller = || identities.clone().find(|other| *other != id && satisfies(other, id));
        let id = if id.len() > 1 && id.iter().any(Text::is_empty) { fuller().unwrap_or(id) } else { id };
        if !distinct.contains(id) {
            distinct.push(id.clone());
        }
    }
    distinct
}

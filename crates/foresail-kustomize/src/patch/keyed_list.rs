//! Lists whose items a patch pairs by key.

use foresail_yaml::{List, Node, Text};

use super::merge::{DIRECTIVE, Directive, Merger};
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

impl<'a> Merger<'a> {
    pub(super) fn keyed_list(
        &self,
        base: Option<Node>,
        patch: Option<&Node>,
        keys: &[&str],
        schema: Option<Schema<'a>>,
        name: &str,
    ) -> Result<Option<Node>> {
        let is_directive = |item: &&Node| item.get(DIRECTIVE).is_some() && item.entries().count() == 1;
        let changes = patch.map_or(&[][..], Node::items);
        let mut node = match (Directive::of(changes.iter().find(is_directive))?, base) {
            (Directive::Delete, _) => return Ok(None),
            (Directive::Merge, Some(base)) => base,
            _ => Node::from(List::new()).with_origin(patch.and_then(|patch| patch.origin.clone())),
        };
        limits::check("items in a list that a patch merges", node.items().len().max(changes.len()), MAX_MERGED_ITEMS)?;
        let changes =
            changes.iter().filter(|item| !is_directive(item)).map(|item| (identity(item, keys), item)).collect();
        let list = node.as_list_mut().expect("only lists are merged as lists");
        let items =
            std::mem::take(list).into_iter().filter(|item| !is_nothing(item)).map(|item| (identity(&item, keys), item));
        *list = self.items(items.collect(), changes, schema, name)?;
        Ok(Some(node))
    }

    fn items(
        &self,
        mut items: Vec<(Identity, Node)>,
        changes: Vec<(Identity, &Node)>,
        schema: Option<Schema<'a>>,
        name: &str,
    ) -> Result<List> {
        let identities = distinct(changes.iter().map(|(id, _)| id).chain(items.iter().map(|(id, _)| id)));
        let is_used = |key: usize| identities.iter().any(|id| !id[key].is_empty());
        let used: Vec<usize> = (0..identities.first().map_or(0, Vec::len)).filter(|&key| is_used(key)).collect();

        let mut merged: Vec<(Identity, Node)> = Vec::new();
        for wanted in identities {
            let position = items.iter().position(|(id, _)| satisfies(id, &wanted));
            let change = changes.iter().find(|(id, _)| satisfies(id, &wanted)).map(|&(_, change)| change);
            match self.merge(position.map(|position| items[position].1.clone()), change, schema, name)? {
                None => items.retain(|(id, _)| !satisfies(id, &wanted) || used.iter().any(|&key| id[key].is_empty())),
                Some(item) => {
                    // kustomize puts the base's item back at the end, so `$patch: replace` on an item does nothing.
                    if let Some(position) = position
                        && Directive::of(change)? == Directive::Merge
                    {
                        items[position].1 = item.clone();
                    }
                    merged.push((wanted, item));
                }
            }
        }

        // By one key, the patch's order leads. By several, new items come first and the others keep their order.
        for (id, item) in items {
            match merged.iter().position(|(other, _)| *other == id) {
                _ if is_blank(&id) => merged.push((id, item)),
                Some(position) if used.len() == 1 => merged[position].1 = item,
                _ => {
                    merged.retain(|(other, _)| !satisfies(other, &id));
                    merged.push((id, item));
                }
            }
        }
        Ok(merged.into_iter().map(|(_, item)| item).collect())
    }
}

/// Each identity once, in order. One that lacks a key counts as the fuller one that it agrees with.
fn distinct<'i>(identities: impl Iterator<Item = &'i Identity> + Clone) -> Vec<Identity> {
    let mut distinct: Vec<Identity> = Vec::new();
    for id in identities.clone().filter(|id| !is_blank(id)) {
        let fuller = || identities.clone().find(|other| *other != id && satisfies(other, id));
        let id = if id.iter().any(Text::is_empty) { fuller().unwrap_or(id) } else { id };
        if !distinct.contains(id) {
            distinct.push(id.clone());
        }
    }
    distinct
}

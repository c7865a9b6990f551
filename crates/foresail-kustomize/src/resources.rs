use std::collections::HashMap;

use foresail_compat::nearest;
use foresail_yaml::{Node, Text};

use crate::error::{At, ErrorKind, Result, in_resource};
use crate::id::Id;
use crate::limits::Budget;
use crate::resource::{Resource, is_nothing};
use crate::schema::Schemas;

/// A position in [`Resources`], which stays valid when others are deleted.
pub(crate) type Slot = usize;

/// The resources of a kustomization, in order, and indexed so that a patch needn't look at them all.
#[derive(Clone)]
pub(crate) struct Resources<'a> {
    pub(crate) schemas: &'a Schemas,
    pub(crate) budget: &'a Budget,
    slots: Vec<Option<Resource>>,
    /// By each name that a resource has had, once with its scope and once with none. Entries may be stale.
    index: HashMap<(Text, Text), Vec<Slot>>,
}

impl<'a> Resources<'a> {
    pub(crate) fn new(schemas: &'a Schemas, budget: &'a Budget) -> Self {
        Self { schemas, budget, slots: Vec::new(), index: HashMap::new() }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (Slot, &Resource)> {
        self.slots.iter().enumerate().filter_map(|(slot, resource)| Some((slot, resource.as_ref()?)))
    }

    pub(crate) fn into_vec(self) -> Vec<Resource> {
        self.slots.into_iter().flatten().collect()
    }

    /// The resources that have, or may have had, this name; in any namespace if `scope` is empty.
    pub(crate) fn named(&self, name: &str, scope: &str) -> impl Iterator<Item = (Slot, &Resource)> + use<'_> {
        let slots = self.index.get(&(name.into(), scope.into())).into_iter().flatten();
        slots.filter_map(|&slot| Some((slot, self.slots[slot].as_ref()?)))
    }

    /// The resources that have or had this id.
    pub(crate) fn known_as<'s>(&'s self, id: &'s Id) -> impl Iterator<Item = (Slot, &'s Resource)> {
        self.named(&id.name, id.scope()).filter(move |(_, resource)| resource.ids().any(|other| other == id))
    }

    fn note(index: &mut HashMap<(Text, Text), Vec<Slot>>, id: &Id, slot: Slot) {
        for scope in [id.scope(), ""] {
            let slots = index.entry((id.name.clone(), scope.into())).or_default();
            if let Err(position) = slots.binary_search(&slot) {
                slots.insert(position, slot);
            }
        }
    }

    pub(crate) fn push(&mut self, resource: Resource) -> Result<()> {
        let slot = self.slots.len();
        resource.ids().for_each(|id| Self::note(&mut self.index, id, slot));
        self.slots.push(Some(resource));
        self.check_unique(slot)
    }

    pub(crate) fn push_nodes(&mut self, nodes: Vec<Node>) -> Result<()> {
        nodes.into_iter().try_for_each(|node| self.push(Resource::new(node, self.schemas)))
    }

    /// Fails if another resource has the id of the one in `slot`.
    pub(crate) fn check_unique(&self, slot: Slot) -> Result<()> {
        let Some(Resource { id, node, .. }) = &self.slots[slot] else { return Ok(()) };
        match self.named(&id.name, id.scope()).find(|(other, resource)| *other != slot && resource.id == *id) {
            Some((_, first)) => {
                Err(ErrorKind::Duplicate { resource: id.to_string(), first: first.node.origin.clone() }).at(node)
            }
            None => Ok(()),
        }
    }

    /// The error that `id` is not here. It suggests a resource whose kind and name are the same or nearly so.
    pub(crate) fn no_match(&self, purpose: &'static str, id: &Id) -> crate::Error {
        let ids = || self.iter().map(|(_, resource)| &resource.id);
        let kind = nearest(&id.gvk.kind, ids().map(|other| other.gvk.kind.as_str()));
        let of_kind = || ids().filter(|other| Some(other.gvk.kind.as_str()) == kind);
        let name = nearest(&id.name, of_kind().map(|other| other.name.as_str()));
        let meant = of_kind().find(|other| Some(other.name.as_str()) == name);
        let nearest = meant.map(|meant| format!("{meant} of `{}`", meant.gvk.api_version()));
        ErrorKind::NoMatch { purpose, resource: id.to_string(), nearest }.into()
    }

    pub(crate) fn check_all_unique(&self) -> Result<()> {
        (0..self.slots.len()).rev().try_for_each(|slot| self.check_unique(slot))
    }

    /// Changes one resource, which is deleted if nothing is left of it.
    pub(crate) fn edit(&mut self, slot: Slot, change: impl FnOnce(&mut Resource) -> Result<()>) -> Result<()> {
        let Some(resource) = &mut self.slots[slot] else { return Ok(()) };
        change(resource).map_err(|error| in_resource(error, &resource.id))?;
        if is_nothing(&resource.node) {
            self.slots[slot] = None;
            return Ok(());
        }
        resource.shared.iter_mut().for_each(|shared| shared.spread(&mut resource.node));
        let id = Id::of(&resource.node, self.schemas);
        if id != resource.id {
            Self::note(&mut self.index, &id, slot);
            // kustomize remembers earlier kinds, but not earlier groups and versions.
            for earlier in &mut resource.history.earlier {
                earlier.gvk.group = id.gvk.group.clone();
                earlier.gvk.version = id.gvk.version.clone();
            }
        }
        resource.id = id;
        Ok(())
    }

    pub(crate) fn edit_all(&mut self, mut change: impl FnMut(&mut Resource) -> Result<()>) -> Result<()> {
        (0..self.slots.len()).try_for_each(|slot| self.edit(slot, &mut change))
    }
}

/// The one of `matches`, if there is any.
pub(crate) fn at_most_one<'r>(
    purpose: &'static str,
    mut matches: impl Iterator<Item = (Slot, &'r Resource)>,
) -> Result<Option<(Slot, &'r Resource)>> {
    match (matches.next(), matches.next()) {
        (Some((_, first)), Some((_, second))) => {
            Err(ErrorKind::SeveralMatches { purpose, resources: vec![first.id.to_string(), second.id.to_string()] }
                .into())
        }
        (only, _) => Ok(only),
    }
}

//! Removing what a Kustomization's inventory has, and git no longer does.

use std::collections::HashSet;

use foresail_engine::ObjectKey;
use serde_json::Value;

use crate::api::Reference;
use crate::error::Result;
use crate::json::text;
use crate::kustomization::{self, Inventory};
use crate::run::Run;
use crate::{ObjectChange, objects};

/// An inventory with the objects that git no longer has taken out.
pub(super) struct Sweep {
    pub key: ObjectKey,
    pub remaining: Inventory,
    pub doomed: Vec<Value>,
    /// What the entries of the doomed say for the limit.
    pub gone_among: Vec<Option<usize>>,
}

impl Sweep {
    /// Whether other objects would go with those that it deletes.
    pub(super) fn takes_others(&self) -> bool {
        self.doomed.iter().map(Reference::of).any(|doomed| doomed.is("", "Namespace") || doomed.is_definition())
    }
}

impl Run<'_> {
    /// Whether what has left the inventory of `key` is to be deleted.
    pub(super) fn is_swept(&self, key: &ObjectKey, inventory: &Inventory) -> bool {
        let is_restrained = self.walk.has(key) && self.flux.restraint(self.walk, key).is_some();
        !is_restrained && self.lets_go(&inventory.owners)
    }

    pub(super) fn sweeps(&self) -> Result<Vec<Sweep>> {
        if !self.settings.all {
            return Ok(Vec::new());
        }
        let (mut wanted, mut sweeps) = (HashSet::new(), Vec::new());
        for built in self.walk.built.values() {
            wanted
                .extend(kustomization::all_objects(self.api, built)?.iter().map(|object| object.reference.identity()));
        }
        for (key, mut remaining) in self.inventories.all()? {
            if !self.is_swept(&key, &remaining) {
                continue;
            }
            let (kept, gone): (Vec<_>, Vec<_>) =
                remaining.objects.into_iter().partition(|entry| wanted.contains(&entry.reference.identity()));
            remaining.objects = kept;
            let (mut doomed, mut gone_among) = (Vec::new(), Vec::new());
            for entry in gone.iter().filter(|entry| !entry.is_kept) {
                entry.secret_names.iter().for_each(|name| self.api.secret_names().add(name));
                // An entry may name a namespace that its kind, unknown at the time, turned out not to have.
                doomed.extend(self.api.get_in_any_version(&entry.reference)?.filter(|live| {
                    kustomization::may_delete(&key, live)
                        && !wanted.contains(&Reference::of(live).identity())
                        && self.wanted_by(live, &key).is_none()
                }));
                gone_among.resize(doomed.len(), entry.gone_among);
            }
            doomed.sort_by_key(|live| std::cmp::Reverse(foresail_helm::install_rank(text(&live["kind"]))));
            if !gone.is_empty() || !self.walk.has(&key) {
                sweeps.push(Sweep { key, remaining, doomed, gone_among });
            }
        }
        Ok(sweeps)
    }

    /// A dry run returns what would go. Nothing says which of its fields came from secrets.
    pub(super) fn sweep(&self, Sweep { key, remaining, doomed, .. }: &Sweep) -> Result<Vec<ObjectChange>> {
        if self.settings.dry_run {
            return Ok(doomed.iter().map(|live| ObjectChange::deletion(self.api, live, true)).collect());
        }
        let account = match self.walk.has(key) {
            true => self.service_account(key),
            false => remaining.service_account.clone().or(self.settings.default_service_account.clone()),
        };
        let api = self.api_as(&key.id.namespace, account.as_deref());
        doomed.iter().try_for_each(|live| objects::delete(&api, live, "Background"))?;
        let stored =
            if self.walk.has(key) { self.inventories.set(key, remaining) } else { self.inventories.delete(key) };
        stored.map(|()| Vec::new())
    }
}

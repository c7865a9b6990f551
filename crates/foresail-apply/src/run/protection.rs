//! What keeps something from being pruned. It is stored at the start of every run, whatever becomes of the release or
//! the Kustomization, since git may not have it any more when it is needed.

use std::collections::HashMap;

use foresail_engine::{Kind, ObjectKey, Status};
use serde_json::json;

use super::Run;
use super::flux::Restraint;
use crate::Outcome;
use crate::api::Identity;
use crate::error::Result;
use crate::guard::lock;
use crate::json::from_node;
use crate::kustomization::{self, Inventory};
use crate::lineage::{self, Link};
use crate::release::{self, Address, History, Policy, Provenance, Storage};

/// The objects that the Kustomizations in git hold, and whether each asks to be kept.
pub(super) type Held = HashMap<Identity, bool>;

impl Run<'_> {
    pub(super) fn provenance(&self, key: &ObjectKey) -> Provenance {
        let target_namespace = self.walk.mark(&key.id).namespace;
        Provenance {
            secret_names: self.secret_names(key, &self.walk.address(&key.id), &target_namespace),
            installation: self.inventories.installation.to_owned(),
            namespace: key.id.namespace.to_string(),
            name: key.id.name.to_string(),
            target_namespace,
            owners: self.walk.cluster.owners(key).map(|owner| self.link(owner)).collect(),
            is_kept: self.is_marked(key),
            service_account: self.service_account(key),
            removal: Policy(&self.walk.object(key)["spec"]).removal(),
            gone_among: None,
        }
    }

    /// `key`, what applies it, and so on up to the root.
    pub(super) fn links(&self, key: &ObjectKey) -> Vec<Link> {
        self.walk.lineage(key).map(|member| self.link(member)).collect()
    }

    /// Whether what `owners` held, and git no longer has, is to be deleted.
    pub(super) fn lets_go(&self, owners: &[Link]) -> bool {
        let hides = |owner: ObjectKey| match self.walk.has(&owner) {
            true => self.is_paused(&owner) || (owner.kind == Kind::HelmRelease && self.is_obscure(&owner)),
            false => self.flux.has(&owner),
        };
        let owners = self.refreshed(owners);
        lineage::deletion_reaches(&owners, |key| self.walk.has(key)) && !owners.iter().filter_map(Link::key).any(hides)
    }

    /// The nearest of `owners` that git still has: the one whose turn it is to delete.
    pub(super) fn survivor(&self, owners: &[Link]) -> Option<ObjectKey> {
        owners[lineage::survivor(owners, |key| self.walk.has(key))?].key()
    }

    /// Whether the walk has seen all that is left of `owners`, so that what it lacks of theirs is really gone.
    pub(super) fn is_in_sight(&self, owners: &[Link]) -> bool {
        self.survivor(owners).is_some_and(|key| match self.walk.built.get(&key) {
            Some(built) => built.status == Status::Rendered,
            None => self.walk.cluster.has_seen_into(&key.id),
        })
    }

    /// Whether `owners` leave behind what has gone from git. That is stored with the orphan itself, since an owner
    /// may change its mind, and its name may be used again.
    fn orphans(&self, owners: &[Link]) -> bool {
        self.is_in_sight(owners) && !lineage::deletion_reaches(owners, |key| self.walk.has(key))
    }

    fn held(&self) -> Held {
        // A Kustomization whose objects can't be read fails in its turn.
        let built = self.walk.built.values().filter(|_| !self.stored.inventories.is_empty());
        let objects = built.flat_map(|built| kustomization::all_objects(self.api, built).unwrap_or_default());
        objects.map(|object| (object.reference.identity(), kustomization::is_kept(&object.body))).collect()
    }

    pub(super) fn note_protection(&mut self) {
        let held = self.held();
        let (mut histories, mut inventories) =
            (self.stored.histories.take(), std::mem::take(&mut self.stored.inventories));
        let of_releases =
            histories.iter_mut().flatten().filter_map(|(address, history)| self.note_release(address, history).err());
        let of_inventories = inventories.iter_mut().filter_map(|(key, inventory)| {
            self.note_inventory(key, inventory, &held).err().map(|error| Box::new(Outcome::of_error(key, error)))
        });
        // What has left git may have lost its account too, and must not fail every run for that.
        of_releases
            .chain(of_inventories)
            .filter(|failure| self.walk.has(&failure.key))
            .for_each(|failure| self.conclude(*failure));
        (self.stored.histories, self.stored.inventories) = (histories, inventories);
        self.note_excess(&held);
    }

    pub(super) fn note_release(
        &self,
        address: &Address,
        history: &mut History,
    ) -> std::result::Result<(), Box<Outcome>> {
        let Some(made) = self.made(address, history) else { return Ok(()) };
        let renamed =
            self.walk.addresses.get(address).and_then(|ids| ids.first()).filter(|_| !self.walk.has(&made.key));
        let key = renamed.map_or(made.key.clone(), |id| ObjectKey::new(Kind::HelmRelease, id.clone()));
        if !self.notes(&key) || (!self.walk.has(&key) && self.may_be_newer(&made)) {
            return Ok(());
        }
        let (api, noted) = (self.api_for(&key, &made), self.noted(&key, address, made.provenance.clone()));
        let stored = noted.and_then(|noted| Storage { api: &api, address }.restamp(history, noted));
        stored.map_err(|error| Outcome::of_error(&key, error).into())
    }

    fn noted(&self, key: &ObjectKey, address: &Address, mut stored: Provenance) -> Result<Provenance> {
        if !self.walk.has(key) {
            let owners = self.refreshed(&stored.owners);
            return Ok(Provenance { is_kept: stored.is_kept || self.orphans(&owners), owners, ..stored });
        }
        for name in self.secret_names(key, address, &stored.target_namespace) {
            if !stored.secret_names.contains(&name) {
                stored.secret_names.push(name);
            }
        }
        let Provenance { owners, is_kept, removal, .. } = self.provenance(key);
        Ok(match self.restraint(key)? {
            Some(Restraint::Managed(_)) => stored,
            // Flux doesn't uninstall what is deleted while suspended.
            restraint => Provenance { owners, is_kept: is_kept || restraint.is_some(), removal, ..stored },
        })
    }

    fn note_inventory(&self, key: &ObjectKey, inventory: &mut Inventory, held: &Held) -> Result<()> {
        if !self.notes(key) {
            return Ok(());
        }
        let before = inventory.clone();
        inventory.owners = self.refreshed(&before.owners);
        let is_orphaned = !self.walk.has(key) && self.orphans(&inventory.owners);
        for entry in &mut inventory.objects {
            entry.is_kept |= is_orphaned || held.get(&entry.reference.identity()) == Some(&true);
        }
        if *inventory == before { Ok(()) } else { self.inventories.set(key, inventory) }
    }

    fn notes(&self, key: &ObjectKey) -> bool {
        !self.settings.dry_run && if self.walk.has(key) { self.share(key) == super::Share::Own } else { self.leads() }
    }

    /// With those that git still has as they are now. What has left while its owner didn't prune stays for good.
    fn refreshed(&self, owners: &[Link]) -> Vec<Link> {
        let at = lineage::survivor(owners, |key| self.walk.has(key));
        let Some((at, survivor)) = at.and_then(|at| Some((at, owners[at].key()?))) else { return owners.to_vec() };
        let mut refreshed = [&owners[..at], &self.links(&survivor)].concat();
        refreshed[at].prunes &= owners[at].prunes;
        refreshed
    }

    fn link(&self, key: &ObjectKey) -> Link {
        let spec = &self.walk.object(key)["spec"];
        let prunes = spec["prune"].as_bool() != Some(false);
        let cascades = match spec["deletionPolicy"].as_str() {
            Some("Orphan") => false,
            Some("Delete" | "WaitForTermination") => true,
            _ => prunes,
        };
        Link {
            kind: key.kind.to_string(),
            namespace: key.id.namespace.to_string(),
            name: key.id.name.to_string(),
            prunes,
            cascades: cascades && !self.is_paused(key),
            is_marked: self.is_marked(key),
        }
    }

    fn is_marked(&self, key: &ObjectKey) -> bool {
        let object = json!({"metadata": from_node(&self.walk.object(key)["metadata"])});
        kustomization::is_kept(&object) || release::is_kept(&object)
    }

    fn is_paused(&self, key: &ObjectKey) -> bool {
        self.flux.is_held(self.walk, key) || !matches!(self.suspended_source(key), Ok(None))
    }

    /// Whether its chart may still hold what seems to be gone.
    fn is_obscure(&self, release: &ObjectKey) -> bool {
        let has_failed = lock(&self.outcomes).get(release).is_some_and(|outcome| outcome.effect.is_failure());
        has_failed || !self.walk.cluster.has_seen_into(&release.id)
    }
}

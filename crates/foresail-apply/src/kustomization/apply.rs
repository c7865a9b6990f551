//! Applying a Kustomization's own objects.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use foresail_flux::{HealthCheck, Kind, Mark, ObjectKey, is_flux_group};
use serde_json::Value;

use super::inventory::{Inventories, Inventory, InventoryEntry};
use super::resources::{all_objects, is_kept, unknown_flux_object};
use crate::api::{Api, Identity, Reference};
use crate::digest::digest;
use crate::error::{Error, Result};
use crate::json::items;
use crate::leave::Leave;
use crate::objects::difference::ObjectChange;
use crate::objects::readiness;
use crate::objects::{self, Manager, Object, secret_names, wait};
use crate::outcome::{Effect, Outcome};
use crate::release::{Handovers, check_unowned, disown};

type Entries = BTreeMap<Identity, InventoryEntry>;

pub(crate) struct Kustomization<'a> {
    pub built: &'a foresail_engine::Kustomization,
    /// With the Kustomization's own account.
    pub api: Api,
    pub inventories: &'a Inventories<'a>,
    /// All of the installation's inventories, as the run found them.
    pub stored: &'a BTreeMap<ObjectKey, Inventory>,
    pub leave: Leave,
    pub handovers: &'a dyn Handovers,
}

impl Kustomization<'_> {
    /// `heading` is what its inventory should say apart from the objects, and `to_prune` what this run would delete of
    /// it afterwards.
    pub(crate) fn apply(&self, heading: Inventory, to_prune: &[Value]) -> Result<Outcome> {
        let key = &self.built.key;
        let objects = self.objects()?;
        if let Some(fault) = unknown_flux_object(self.built) {
            return Err(Error::Invalid(fault));
        }
        let earlier = self.stored.get(key).into_iter().flat_map(|stored| &stored.objects);
        let earlier: Entries = earlier.map(|entry| (entry.reference.identity(), entry.clone())).collect();
        let is_changed = |object: &&Object| earlier.get(&object.reference.identity()) != Some(&self.entry_of(object));
        let changed: Vec<&Object> = objects.iter().filter(is_changed).collect();
        self.check_installation(changed.iter().filter(|new| !earlier.contains_key(&new.reference.identity())))?;
        let allowed = self.check_leave(&changed, to_prune);
        if !self.inventories.settings.dry_run {
            allowed?;
            return self.write(heading, earlier.clone(), &objects);
        }
        let mut changes = self.preview(&earlier, &objects)?;
        let outcome = match allowed {
            Ok(()) => Outcome::new(key, if changes.is_empty() { Effect::Unchanged } else { Effect::Applied }, ""),
            Err(error) => {
                changes.extend(to_prune.iter().map(|live| ObjectChange::deletion(&self.api, live, true)));
                Outcome::of_error(key, error)
            }
        };
        Ok(Outcome { changes, ..outcome })
    }

    /// Whether another process has applied all of it.
    pub(crate) fn is_applied(&self) -> Result<bool> {
        let stored = self.inventories.get(&self.built.key)?.unwrap_or_default().objects;
        Ok(self.objects()?.iter().all(|object| stored.contains(&self.entry_of(object))))
    }

    /// Waits as `wait` and `healthChecks` say. Flux's own objects are the run's other tasks.
    pub(crate) fn await_health(&self) -> Result<()> {
        let named = |check: HealthCheck| {
            for (field, name) in [("name", check.name), ("namespace", check.namespace)] {
                if check.node[field].mask().is_some() {
                    self.api.secret_names().add(name);
                }
            }
            Reference::new(check.api_version, check.kind, check.namespace, check.name)
        };
        let objects = self.objects()?;
        let mut awaited: Vec<Reference> = if self.spec().wait() {
            objects.iter().map(|object| object.reference.clone()).collect()
        } else {
            self.spec().health_checks().map(named).collect()
        };
        awaited.retain(|reference| {
            !is_flux_group(reference.group()) && Kind::named(&reference.kind) != Some(Kind::HelmRelease)
        });
        wait::until_healthy(
            &self.api,
            awaited,
            objects.iter().map(|object| &object.body),
            |live| objects::health::judged_by(self.spec().object(), live),
            self.timeout(),
        )
    }

    pub(crate) fn timeout(&self) -> Duration {
        self.spec().timeout()
    }

    fn spec(&self) -> foresail_flux::Kustomization<'_> {
        foresail_flux::Kustomization(&self.built.object)
    }

    /// What it applies, CRDs and namespaces first.
    fn objects(&self) -> Result<Vec<Object>> {
        let mut objects = all_objects(&self.api, self.built)?;
        objects.retain(|object| Mark::excluding(&object.body).is_none());
        objects.sort_by_key(|object| match object.reference.kind.as_str() {
            "CustomResourceDefinition" | "Namespace" => (0, 0),
            // A webhook whose server doesn't run yet would refuse what follows it.
            "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration" => (2, 0),
            kind => (1, foresail_helm::install_rank(kind)),
        });
        Ok(objects)
    }

    /// Fails if one of the objects that are `new` to it was applied by another installation. Anyone can write an
    /// inventory somewhere, so the object must bear that out by having foresail among its field managers.
    fn check_installation<'o>(&self, new: impl Iterator<Item = &'o &'o Object>) -> Result<()> {
        let mut new = new.peekable();
        if self.inventories.settings.take_ownership || new.peek().is_none() {
            return Ok(());
        }
        let others = self.inventories.of_others()?;
        for object in new {
            let identity = object.reference.identity();
            let Some(maker) = others.get(&identity) else { continue };
            let mut own = self.stored.values().flat_map(|inventory| &inventory.objects);
            if own.any(|entry| entry.reference.identity() == identity) {
                continue;
            }
            let live = object.live(&self.api)?.unwrap_or_default();
            if items(&live["metadata"]["managedFields"]).iter().any(|entry| entry["manager"] == Manager::FORESAIL.name)
            {
                return Err(Error::Invalid(self.inventories.installation.refusal(&object.describe(), maker)));
            }
        }
        Ok(())
    }

    /// Fails if the change takes data with it. Half of a change does harm, as when a Deployment moves to a new claim
    /// and the old one stays, so nothing is applied then. With nothing to apply, it is for pruning to refuse.
    fn check_leave(&self, changed: &[&Object], to_prune: &[Value]) -> Result<()> {
        if changed.is_empty() {
            return Ok(());
        }
        let mut lost = to_prune.to_vec();
        for object in changed.iter().filter(|own| self.spec().forces(&own.body) && Mark::freezing(&own.body).is_none())
        {
            let Some(live) = object.live(&self.api)?.filter(|live| !self.leave.covers(live)) else { continue };
            if object.try_apply(&self.api, Manager::FORESAIL).is_err_and(|error| self.recreates(object, &live, &error))
            {
                lost.push(live);
            }
        }
        let applied = changed.iter().copied().filter(|object| Mark::freezing(&object.body).is_none());
        let mut sets = objects::scaled_down(&self.api, Manager::FORESAIL, applied)?;
        sets.retain(|live| Mark::excluding(live).is_none());
        self.leave.require_all(&lost, &sets)
    }

    /// An object that git has not changed can lose data too: correcting drift scales down what was scaled up by hand.
    fn check_scaling(&self, object: &Object) -> Result<()> {
        self.leave.require_all([], &objects::scaled_down(&self.api, Manager::FORESAIL, [object])?)
    }

    fn write(&self, heading: Inventory, mut entries: Entries, objects: &[Object]) -> Result<Outcome> {
        let key = &self.built.key;
        // What leaves while it doesn't prune is forgotten, as by Flux, so that `prune: true` later doesn't reach it.
        if !heading.prunes() {
            let present: BTreeSet<Identity> = objects.iter().map(|object| object.reference.identity()).collect();
            entries.retain(|identity, _| present.contains(identity));
        }
        let mut stored = self.stored.get(key).cloned();
        let mut store = |entries: &Entries| {
            let inventory = Inventory { objects: entries.values().cloned().collect(), ..heading.clone() };
            let is_stored = stored.as_ref().map_or(entries.is_empty(), |stored| *stored == inventory);
            if is_stored { Ok(()) } else { self.inventories.set(key, stored.insert(inventory)) }
        };
        // An object is on record before it exists, so that a crash can't orphan it.
        for object in objects {
            let wanted = self.entry_of(object);
            let entry = entries.entry(object.reference.identity());
            let entry = entry.or_insert_with(|| InventoryEntry { digest: String::new(), ..wanted.clone() });
            if *entry != wanted {
                entry.digest.clear();
            }
        }
        store(&entries)?;

        let mut applied = Vec::new();
        for object in objects {
            let earlier = entries.insert(object.reference.identity(), self.entry_of(object));
            let live = object.live(&self.api)?;
            let is_changed = match self.need(object, live.as_ref(), earlier.as_ref())? {
                Need::Nothing => false,
                Need::Apply => self.apply_one(object, live.as_ref())?,
                Need::TakeFromRelease => {
                    live.iter().try_for_each(|live| disown(&self.api, live))?;
                    self.apply_one(object, live.as_ref())?
                }
            };
            if is_changed {
                applied.push(object.describe());
            }
        }
        store(&entries)?;
        let effect = if applied.is_empty() { Effect::Unchanged } else { Effect::Applied };
        let message = if applied.len() > 3 { format!("{} objects", applied.len()) } else { applied.join(", ") };
        Ok(Outcome::new(key, effect, message))
    }

    fn preview(&self, earlier: &Entries, objects: &[Object]) -> Result<Vec<ObjectChange>> {
        let mut changes = Vec::new();
        for object in objects {
            let earlier = earlier.get(&object.reference.identity());
            let live = object.live(&self.api)?;
            if self.need(object, live.as_ref(), earlier)? == Need::Nothing {
                continue;
            }
            if earlier == Some(&self.entry_of(object)) {
                self.check_scaling(object)?;
            }
            let had_secrets = object.source.has_secrets() || earlier.is_none_or(|entry| entry.has_secrets);
            changes.extend(match object.change(&self.api, Manager::FORESAIL, live.as_ref(), had_secrets) {
                Err(error) if live.as_ref().is_some_and(|live| self.recreates(object, live, &error)) => {
                    Some(ObjectChange::update(object, live.as_ref(), &object.body, had_secrets))
                }
                change => change?,
            });
        }
        Ok(changes)
    }

    /// `earlier` is what the inventory said of it.
    fn need(&self, object: &Object, live: Option<&Value>, earlier: Option<&InventoryEntry>) -> Result<Need> {
        self.api.guard().check()?;
        let Some(live) = live else { return Ok(Need::Apply) };
        if Mark::excluding(live).is_some() || Mark::freezing(&object.body).is_some() {
            return Ok(Need::Nothing);
        }
        match check_unowned(object, live) {
            Err(_) if self.handovers.is_given_up(live) => return Ok(Need::TakeFromRelease),
            Err(error) if !self.inventories.settings.take_ownership => return Err(error),
            _ => {}
        }
        // What the server refuses to try, it will refuse to apply, and that is where `force` comes in.
        let is_as_applied = || matches!(object.drift_from(&self.api, Manager::FORESAIL, live), Ok(None));
        Ok(if earlier == Some(&self.entry_of(object)) && is_as_applied() { Need::Nothing } else { Need::Apply })
    }

    fn recreates(&self, object: &Object, live: &Value, refusal: &Error) -> bool {
        self.spec().forces(&object.body) && object.needs_recreation(&self.api, refusal, std::slice::from_ref(live))
    }

    /// Whether that changed it.
    fn apply_one(&self, object: &Object, live: Option<&Value>) -> Result<bool> {
        let Reference { api_version, kind, namespace, .. } = &object.reference;
        if namespace.is_empty() && self.api.served(api_version, kind)?.is_namespaced {
            return Err(Error::Invalid(format!(
                "{} has no namespace; set one, or `targetNamespace`",
                object.describe()
            )));
        }
        self.check_scaling(object)?;
        let applied = match (object.apply(&self.api, Manager::FORESAIL, live), live) {
            (Err(error), Some(live)) if self.recreates(object, live, &error) => {
                self.leave.require([live])?;
                objects::delete(&self.api, live, "Background")?;
                wait::until_gone(&self.api, std::slice::from_ref(live), self.timeout())?;
                object.apply(&self.api, Manager::FORESAIL, None)?
            }
            (applied, _) => applied?,
        };
        let version = |object: &Value| object["metadata"]["resourceVersion"].clone();
        let is_changed = live.map(version) != Some(version(&applied));
        if object.reference.is_definition() {
            wait::until_ready(&self.api, std::slice::from_ref(&applied), readiness::of, self.timeout())?;
            wait::until_served(&self.api, &applied)?;
        }
        Ok(is_changed)
    }

    fn entry_of(&self, object: &Object) -> InventoryEntry {
        InventoryEntry {
            reference: object.reference.clone(),
            digest: digest(&object.body.to_string()),
            has_secrets: object.source.has_secrets(),
            secret_names: secret_names(&object.source).into_iter().map(str::to_owned).collect(),
            is_kept: is_kept(&self.built.key, &object.body),
            total_when_removed: None,
        }
    }
}

/// What one object needs.
#[derive(PartialEq, Eq)]
enum Need {
    Nothing,
    Apply,
    /// A release gives it up. It is taken here, since that release may be waiting for this Kustomization.
    TakeFromRelease,
}

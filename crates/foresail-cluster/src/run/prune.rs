//! Deleting what this installation made and git no longer has. It judges by the whole walk.

use std::collections::HashSet;

use foresail_engine::{Kind, ObjectId, ObjectKey, Severity, Status};
use serde_json::Value;

use super::{Run, schedule};
use crate::api::Reference;
use crate::error::{Error, Result};
use crate::guard::lock;
use crate::kustomization::{self, Inventory};
use crate::release::{self, Address, History, Provenance, Release, Storage};
use crate::{Effect, ObjectChange, Outcome, Progress, objects};

/// A release of ours that no HelmRelease in git stands for any more.
struct Stray<'a> {
    key: ObjectKey,
    address: &'a Address,
    provenance: &'a Provenance,
}

/// An inventory with the objects that git no longer has taken out.
struct Sweep {
    key: ObjectKey,
    remaining: Inventory,
    doomed: Vec<Value>,
}

impl Run<'_> {
    /// An error is the reason why nothing was pruned.
    pub(super) fn prune(&self) -> Result<()> {
        if self.histories.is_none() {
            return Err(Error::Invalid("its account may not list Secrets in all namespaces".into()));
        }
        let (mut strays, sweeps) = (self.strays(), self.sweeps()?);
        strays.retain(|stray| !self.walk.has(&stray.key));
        if strays.is_empty() && sweeps.is_empty() {
            return Ok(());
        }
        self.check_prunable()?;
        let known = self.stored_inventories.values().map(|inventory| inventory.objects.len()).sum();
        self.check_share(sweeps.iter().map(|sweep| sweep.doomed.len()).sum(), known, "objects of Kustomizations")?;

        let verdicts = schedule::run(&vec![Vec::new(); strays.len()], self.settings.concurrency, |turn| {
            let (key, result) = (&strays[turn.task].key, self.uninstall(&strays[turn.task]));
            let verdict = result.as_ref().map(drop).map_err(Error::to_string);
            self.conclude(pruned(key, "it is gone from git", result));
            Some(verdict)
        });
        // A namespace or a CRD would take what is left of a release with it, before its hooks have run.
        for sweep in sweeps.iter().filter(|_| verdicts.iter().all(|verdict| *verdict == Some(Ok(())))) {
            let (message, result) = (format!("objects gone from git: {}", sweep.doomed.len()), self.sweep(sweep));
            if !sweep.doomed.is_empty() || result.is_err() {
                self.conclude(pruned(&sweep.key, &message, result));
            }
        }
        Ok(())
    }

    /// Uninstalls what a HelmRelease stood for under another name or namespace, as Flux does before it installs anew.
    /// A dry run returns what would go.
    pub(super) fn make_way(
        &self,
        key: &ObjectKey,
        release: &Release,
        history: &mut History,
    ) -> Result<Vec<ObjectChange>> {
        let mut changes = Vec::new();
        for stray in self.ours().filter(|ours| ours.key == *key && self.is_stray(ours)) {
            if !self.settings.prune {
                let (address, namespace) = (stray.address, &stray.provenance.target_namespace);
                let advice = "which must be uninstalled first: by `helm`, or by `--prune`";
                return Err(Error::Invalid(format!("it was the release {address} in `{namespace}`, {advice}")));
            }
            self.check_prunable()?;
            release.check_renders()?;
            changes.extend(self.uninstall(&stray)?);
            *history = release.storage.history()?;
        }
        Ok(changes)
    }

    /// The releases that this installation made, strays or not.
    fn ours(&self) -> impl Iterator<Item = Stray<'_>> {
        self.histories.iter().flatten().filter_map(|(address, history)| {
            let provenance =
                history.provenance().filter(|known| known.installation == self.inventories.installation)?;
            let key = ObjectKey::new(Kind::HelmRelease, ObjectId::new(&provenance.namespace, &provenance.name));
            Some(Stray { key, address, provenance })
        })
    }

    fn strays(&self) -> Vec<Stray<'_>> {
        self.ours().filter(|ours| self.is_stray(ours)).collect()
    }

    fn is_stray(&self, Stray { key, address, provenance }: &Stray) -> bool {
        let is_as_before =
            |id: &ObjectId| *id != key.id || self.walk.target_namespace(id) == provenance.target_namespace;
        let is_spared = || match self.walk.has(key) {
            true => self.flux.restraint(self.walk, key).is_some(),
            false => {
                provenance.is_kept
                    || self.flux.has(key)
                    || self.flux.has_record(address)
                    || self.hides(&provenance.owners)
            }
        };
        !self.walk.addresses.get(*address).is_some_and(|ids| ids.iter().any(is_as_before)) && !is_spared()
    }

    /// Whether one of `owners` is suspended, or is a chart that may still hold what seems to be gone.
    fn hides(&self, owners: &[String]) -> bool {
        let parse = |owner: &String| {
            let (kind, id) = owner.split_once(' ')?;
            let (namespace, name) = id.split_once('/')?;
            Some(ObjectKey::new(Kind::named(kind)?, ObjectId::new(namespace, name)))
        };
        let owners: Vec<ObjectKey> = owners.iter().filter_map(parse).collect();
        owners.first().is_some_and(|owner| !self.prunes(owner))
            || owners.iter().any(|owner| {
                let is_obscure = owner.kind == Kind::HelmRelease
                    && self.walk.has(owner)
                    && !self.walk.cluster.has_seen_into(&owner.id);
                is_obscure || self.flux.is_held(self.walk, owner) || !matches!(self.suspended_source(owner), Ok(None))
            })
    }

    fn check_prunable(&self) -> Result<()> {
        let has_failed =
            |key: &ObjectKey| lock(&self.outcomes).get(key).is_some_and(|outcome| outcome.effect == Effect::Failed);
        let is_unsound = |built: &&&foresail_engine::Kustomization| {
            built.status != Status::Rendered || has_failed(&built.key) || self.admit(&built.key).is_err()
        };
        if let Some(built) = self.walk.built.values().find(is_unsound) {
            return Err(Error::Invalid(format!("{} has failed, so nothing is pruned", built.key)));
        }
        if let Some(fault) = self.diagnostics.iter().find(|found| found.severity == Severity::Error) {
            return Err(Error::Invalid(format!("the walk is not whole, so nothing is pruned: {}", fault.message)));
        }
        self.check_share(self.strays().len(), self.ours().count(), "releases")
    }

    fn check_share(&self, doomed: usize, all: usize, what: &str) -> Result<()> {
        let limit = usize::from(self.settings.prune_limit);
        if doomed * 100 <= all * limit || (doomed == 1 && limit > 0) {
            return Ok(());
        }
        Err(Error::Invalid(format!(
            "{doomed} of {all} {what} would go, more than the `--prune-limit` of {limit}%, so nothing is pruned"
        )))
    }

    fn uninstall(&self, stray: &Stray) -> Result<Vec<ObjectChange>> {
        let api = self.api_as(&stray.provenance.namespace, stray.provenance.service_account.as_deref());
        let storage = Storage { api: &api, address: stray.address };
        let history = storage.history()?;
        if history.provenance() != Some(stray.provenance) {
            return Err(Error::Invalid(format!("the release {} was changed during the run", stray.address)));
        }
        if !self.settings.dry_run {
            (self.context.progress)(Progress::Step(&stray.key, "uninstall"));
        }
        release::prune(&storage, &history, &stray.provenance.removal, self.settings.dry_run)
    }

    fn sweeps(&self) -> Result<Vec<Sweep>> {
        if !self.settings.all {
            return Ok(Vec::new());
        }
        let (mut wanted, mut sweeps) = (HashSet::new(), Vec::new());
        for built in self.walk.built.values() {
            wanted
                .extend(kustomization::all_objects(self.api, built)?.iter().map(|object| object.reference.identity()));
        }
        for (key, mut remaining) in self.inventories.all()? {
            let (owners, is_in_git) = ([vec![key.to_string()], remaining.owners.clone()].concat(), self.walk.has(&key));
            let is_left_alone =
                if is_in_git { self.flux.restraint(self.walk, &key).is_some() } else { self.flux.has(&key) };
            if remaining.is_kept || is_left_alone || self.hides(&owners) {
                continue;
            }
            let (kept, gone) = remaining
                .objects
                .into_iter()
                .partition::<Vec<_>, _>(|entry| wanted.contains(&entry.reference.identity()));
            remaining.objects = kept;
            let mut doomed = Vec::new();
            for entry in &gone {
                let live =
                    self.api.still_served(&entry.reference)?.map(|served| self.api.get(&served)).transpose()?.flatten();
                // An entry may name a namespace that its kind, unknown at the time, turned out not to have.
                doomed.extend(live.filter(|live| {
                    kustomization::may_delete(&key, live) && !wanted.contains(&Reference::of(live).identity())
                }));
            }
            doomed.sort_by_key(|live| std::cmp::Reverse(foresail_helm::install_rank(crate::json::text(&live["kind"]))));
            if !gone.is_empty() || !is_in_git {
                sweeps.push(Sweep { key, remaining, doomed });
            }
        }
        Ok(sweeps)
    }

    fn sweep(&self, Sweep { key, remaining, doomed }: &Sweep) -> Result<Vec<ObjectChange>> {
        if self.settings.dry_run {
            return Ok(doomed.iter().map(kustomization::deletion).collect());
        }
        let api = self.api_as(&remaining.namespace, remaining.service_account.as_deref());
        doomed.iter().try_for_each(|live| objects::delete(&api, live, "Background"))?;
        let stored =
            if self.walk.has(key) { self.inventories.set(key, remaining) } else { self.inventories.delete(key) };
        stored.map(|()| Vec::new())
    }
}

fn pruned(key: &ObjectKey, message: &str, result: Result<Vec<ObjectChange>>) -> Outcome {
    match result {
        Ok(changes) => Outcome { changes, ..Outcome::new(key, Effect::Pruned, message) },
        Err(error) => Outcome::new(key, Effect::Failed, format!("pruning failed: {error}")),
    }
}

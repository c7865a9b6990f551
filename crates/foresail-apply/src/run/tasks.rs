//! One turn of a release or a Kustomization: is it ours, may it be applied, and is the way clear?

use std::time::Duration;

use foresail_engine::{Kind, ObjectKey, Status};
use serde_json::Value;

use super::flux::Restraint;
use super::order::{Phase, dependencies};
use super::schedule::Turn;
use super::{Run, Share};
use crate::error::{Error, Result};
use crate::kustomization::{Inventory, Kustomization};
use crate::release::{Action, Release, Storage};
use crate::{Effect, Outcome};

/// How much longer than its own timeout another shard's work is waited for: that pod may start later.
const SHARD_GRACE: Duration = Duration::from_secs(120);

pub(super) enum End {
    /// With whether what waits for it may go on.
    Done(Outcome, bool),
    /// There is nothing to report, and what waits for it may go on.
    Passed,
    /// Another shard is still at it.
    Later,
}

impl End {
    fn of(outcome: Outcome) -> Self {
        let is_ready = !outcome.effect.is_failure();
        Self::Done(outcome, is_ready)
    }
}

impl Run<'_> {
    pub(super) fn take_turn(&self, key: &ObjectKey, phase: Phase, turn: &Turn) -> End {
        let end = self.api.guard().check().and_then(|()| match (key.kind, phase) {
            (Kind::HelmRelease, _) => self.release(key, turn),
            (_, Phase::Apply) => self.kustomization(key, turn),
            (_, Phase::Check) => self.health(key, turn),
        });
        end.unwrap_or_else(|error| End::of(Outcome::of_error(key, error)))
    }

    fn release(&self, key: &ObjectKey, turn: &Turn) -> Result<End> {
        let address = self.walk.address(&key.id);
        let api = self.api_as(&key.id.namespace, self.service_account(key).as_deref());
        let storage = Storage { api: &api, address: &address };
        let mut history = self.stored.history(&storage)?;
        if self.stored.histories.is_none()
            && let Err(failure) = self.note_release(&address, &mut history)
        {
            return Ok(End::of(Outcome { key: key.clone(), ..*failure }));
        }
        let restraint = self.restraint(key)?;
        if restraint.is_some() || self.share(key) == Share::Nobody {
            let reason = match restraint {
                Some(Restraint::Suspended(reason) | Restraint::Managed(reason)) => reason,
                None => "`--only` leaves it out".to_owned(),
            };
            let outcome = Outcome {
                revision: history.latest().map(|latest| latest.number),
                ..Outcome::new(key, Effect::Skipped, reason)
            };
            return Ok(End::Done(outcome, self.flux.is_ready(key).unwrap_or(history.is_deployed())));
        }
        self.admit(key)?;
        self.check_unique(key)?;
        if let Some(blocked) = self.obstacle(key, turn) {
            return Ok(blocked);
        }

        let resolved = self.walk.cluster.resolve_live(&key.id)?;
        let (context, provenance) = (&self.context, self.provenance(key));
        let is_wanted_elsewhere = &|live: &Value| self.wanted_by(live, key).is_some();
        let is_given_up = &|live: &Value| self.is_given_up(live);
        let release =
            Release { context, key, resolved: &resolved, storage, provenance, is_wanted_elsewhere, is_given_up };
        if self.share(key) == Share::OtherShard {
            let timeout =
                release.policy().manner(Action::Install).timeout.max(release.policy().manner(Action::Upgrade).timeout);
            return self.await_shard(key, turn, timeout, || Ok(release.verdict(&release.storage.history()?)));
        }
        let mut outcome = self.settle(release, &mut history).unwrap_or_else(|error| Outcome::of_error(key, error));
        outcome.revision = outcome.revision.or(history.latest().map(|latest| latest.number));
        outcome.chart = Some((resolved.summary().name.clone(), resolved.summary().version.clone()));
        Ok(End::of(outcome))
    }

    /// Two that share a record, or the mark on their objects, would delete each other's objects.
    fn check_unique(&self, key: &ObjectKey) -> Result<()> {
        let (address, mark) = (self.walk.address(&key.id), self.walk.mark(&key.id));
        let alike =
            [(self.walk.addresses.get(&address), &address.namespace), (self.walk.marks.get(&mark), &mark.namespace)];
        for (ids, namespace) in alike {
            if let Some([first, second, ..]) = ids.map(Vec::as_slice) {
                let name = &mark.name;
                return Err(Error::Invalid(format!(
                    "{first} and {second} are both the release {namespace}/{name}; rename one"
                )));
            }
        }
        Ok(())
    }

    fn kustomization(&self, key: &ObjectKey, turn: &Turn) -> Result<End> {
        let Some(kustomization) = self.applier(key) else { return Ok(End::Passed) };
        if let Status::Failed(reason) | Status::Skipped(reason) = &kustomization.built.status {
            let origin = kustomization.built.diagnostics.last().and_then(|last| last.origin.as_ref());
            let place = origin.map(|origin| format!(" ({origin})")).unwrap_or_default();
            return Ok(End::of(Outcome::new(key, Effect::Failed, format!("{reason}{place}"))));
        }
        if !self.settings.all || self.share(key) == Share::Nobody {
            return Ok(self.obstacle(key, turn).unwrap_or(End::Passed));
        }
        if let Some(Restraint::Suspended(reason) | Restraint::Managed(reason)) = self.restraint(key)? {
            return Ok(End::of(Outcome::new(key, Effect::Skipped, reason)));
        }
        self.admit(key)?;
        if let Some(blocked) = self.obstacle(key, turn) {
            return Ok(blocked);
        }
        if self.share(key) == Share::OtherShard {
            return self
                .await_shard(key, turn, kustomization.timeout(), || Ok(kustomization.is_applied()?.then_some(true)));
        }
        let heading = Inventory {
            installation: self.inventories.installation.to_owned(),
            owners: self.links(key),
            service_account: self.service_account(key),
            objects: Vec::new(),
        };
        kustomization.apply(self.stored.inventories.get(key), heading, &|live| self.is_given_up(live)).map(End::of)
    }

    fn health(&self, key: &ObjectKey, turn: &Turn) -> Result<End> {
        if let Some(obstacle) = &turn.obstacle {
            return Ok(End::of(Outcome::new(key, Effect::Blocked, obstacle)));
        }
        let is_applied = self.settings.all && !self.settings.dry_run && self.restraint(key)?.is_none();
        self.applier(key).filter(|_| is_applied).map_or(Ok(()), |applier| applier.await_health()).map(|()| End::Passed)
    }

    fn applier(&self, key: &ObjectKey) -> Option<Kustomization<'_>> {
        let api = self.api_as(&key.id.namespace, self.service_account(key).as_deref());
        Some(Kustomization { built: self.walk.built.get(key)?, api, inventories: self.inventories })
    }

    pub(super) fn restraint(&self, key: &ObjectKey) -> Result<Option<Restraint>> {
        match self.flux.restraint(self.walk, key) {
            None => {
                Ok(self.suspended_source(key)?.map(|source| Restraint::Suspended(format!("{source} is suspended"))))
            }
            restraint => Ok(restraint),
        }
    }

    fn obstacle(&self, key: &ObjectKey, turn: &Turn) -> Option<End> {
        let is_missing = |other: &ObjectKey| !self.walk.has(other) && self.flux.is_ready(other) != Some(true);
        let missing = dependencies(key, self.walk.object(key)).into_iter().find(is_missing);
        let missing =
            missing.map(|other| format!("it waits for {other}, which is neither in git nor ready in the cluster"));
        turn.obstacle.clone().or(missing).map(|reason| End::of(Outcome::new(key, Effect::Blocked, reason)))
    }

    /// `verdict` is whether the other shard has succeeded, once that is known.
    fn await_shard(
        &self,
        key: &ObjectKey,
        turn: &Turn,
        timeout: Duration,
        verdict: impl Fn() -> Result<Option<bool>>,
    ) -> Result<End> {
        let blocked = |reason| Ok(End::of(Outcome::new(key, Effect::Blocked, reason)));
        match if self.settings.dry_run { Some(true) } else { verdict()? } {
            Some(true) => {
                self.api.forget_discovery();
                Ok(End::Passed)
            }
            Some(false) => blocked("it has failed in another shard"),
            None if turn.since.elapsed() > timeout + SHARD_GRACE => blocked("its shard has not applied it in time"),
            None => Ok(End::Later),
        }
    }
}

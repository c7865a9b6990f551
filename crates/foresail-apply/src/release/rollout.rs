//! Taking one revision from pending to deployed. A run that dies at any point leaves what the next can finish.

use foresail_helm::HookEvent;
use serde_json::Value;

use super::Context;
use super::history::{History, Status};
use super::hooks::{Run, runs_at};
use super::leftovers::{IsWantedElsewhere, Leftovers};
use super::manifest::Manifest;
use super::ownership::{IsGivenUp, Owner};
use super::policy::{Action, Policy};
use super::record::Record;
use super::storage::Storage;
use crate::api::Reference;
use crate::error::{Error, Result};
use crate::json::items;
use crate::objects::{self, Manager, readiness, wait};

pub(super) struct Rollout<'a> {
    pub context: &'a Context<'a>,
    pub storage: &'a Storage<'a>,
    pub policy: Policy<'a>,
    pub is_wanted_elsewhere: IsWantedElsewhere<'a>,
    /// As it was before this revision was begun or taken up again.
    pub history: &'a History,
    pub action: Action,
    pub record: Record,
    pub manifest: Manifest,
    /// Each object of the manifest as it was in the cluster, once [`Self::inspect`] has looked.
    pub live: Vec<Option<Value>>,
}

impl Rollout<'_> {
    /// Fails for what can be known before anything is written: an unknown kind, or another release's object.
    pub(super) fn inspect(&mut self, is_given_up: IsGivenUp) -> Result<()> {
        if self.action == Action::Rollback && !self.context.settings.take_ownership {
            self.leave_out_adopted()?;
        }
        let (api, Manifest { owner, objects, hooks }) = (self.storage.api, &self.manifest);
        let runs_hooks = self.policy.manner(self.action).runs_hooks;
        let is_due = |entry: &Value| runs_hooks && events(self.action).iter().any(|event| runs_at(entry, *event));
        let due = items(&self.record.content["hooks"]).iter().enumerate().filter(|(_, entry)| is_due(entry));
        let hooks = due.map(|(index, _)| hooks.objects(api, index)).collect::<Result<Vec<_>>>()?.concat();
        let all = || objects.iter().chain(&hooks);
        // A hook may install a CRD by any means, so a hook's own kind is left to be found when its turn comes.
        for Reference { api_version, kind, .. } in objects.iter().map(|object| &object.reference) {
            if !self.context.settings.dry_run && !all().any(|other| other.defines(kind)) {
                api.served(api_version, kind)?;
            }
        }
        self.live = objects.iter().map(|object| object.live(api)).collect::<Result<_>>()?;
        if self.context.settings.take_ownership {
            return Ok(());
        }
        for (object, live) in objects.iter().zip(&self.live) {
            live.iter().try_for_each(|live| owner.check(object, live, self.policy.adopts(self.action), is_given_up))?;
        }
        for hook in &hooks {
            hook.live(api)?.iter().try_for_each(|live| owner.check(hook, live, true, is_given_up))?;
        }
        self.context.claims.claim(owner, objects)
    }

    /// What the failed revision gave up may be another release's by now, which must not keep the rest from going back.
    fn leave_out_adopted(&mut self) -> Result<()> {
        for object in std::mem::take(&mut self.manifest.objects) {
            let holder = object.live(self.storage.api)?.as_ref().and_then(Owner::of);
            if holder.is_none_or(|holder| holder == self.manifest.owner) {
                self.manifest.objects.push(object);
            }
        }
        Ok(())
    }

    /// Stores the revision as pending.
    pub(super) fn begin(&mut self) -> Result<()> {
        self.storage.api.guard().check()?;
        if self.history.latest().is_none_or(|latest| latest.number < self.number()) {
            return self.storage.create(&self.record);
        }
        // A pending one stays as it is: most likely, the run that is killed here was killed before.
        if matches!(self.record.revision.status, Status::Pending(_)) {
            return Ok(());
        }
        if let Some(stamp) = &mut self.record.revision.stamp {
            (stamp.is_interrupted, stamp.is_refused) = (false, false);
        }
        self.record.set_status(Status::Pending(self.action), None);
        self.storage.update(&self.record)
    }

    pub(super) fn carry_out(&mut self, description: &str) -> Result<()> {
        let is_stuck = |status| matches!(status, Status::Pending(_) | Status::Uninstalling);
        self.restate_older(is_stuck, Status::Failed, Some("Interrupted, and followed by a new revision"))?;
        let ([before, after], manner) = (events(self.action), self.policy.manner(self.action));
        self.run_hooks(before)?;
        let applied = self.apply()?;
        if manner.waits {
            let awaited: Vec<Value> = applied.into_iter().filter(|object| self.awaits(object)).collect();
            wait::until_ready(self.storage.api, &awaited, readiness::of, manner.timeout)?;
        }
        self.run_hooks(after)?;
        self.test()?;

        // The last write is the one that counts: until it is made, the next run does all this again.
        self.restate_older(|status| status == Status::Deployed, Status::Superseded, None)?;
        self.trim()?;
        self.record.set_status(Status::Deployed, Some(description));
        self.storage.update(&self.record)
    }

    /// Marks the revision as failed. One that is interrupted is taken up again by the next run.
    pub(super) fn abandon(&mut self, error: &Error, is_interrupted: bool) -> Result<()> {
        let (name, action) = (&self.storage.address.name, self.action.as_str());
        let description = format!("{} of {name} failed: {error}", action[..1].to_uppercase() + &action[1..]);
        if let Some(stamp) = &mut self.record.revision.stamp {
            (stamp.is_interrupted, stamp.is_refused) = (is_interrupted, is_interrupted && !error.is_passing());
        }
        self.record.set_status(Status::Failed, Some(&description));
        self.storage.update(&self.record)?;
        if is_interrupted {
            return Ok(());
        }
        if self.policy.cleans_up(self.action) {
            let objects = self.manifest.objects.iter().zip(&self.live);
            for (created, _) in objects.filter(|(_, before)| before.is_none()).rev() {
                let live = created.live(self.storage.api)?.filter(|live| self.manifest.owner.may_delete(live));
                live.iter().try_for_each(|live| objects::delete(self.storage.api, live, "Background"))?;
            }
        }
        self.trim()
    }

    /// Whether all that it would wait for is ready at this moment.
    pub(super) fn is_ready(&self) -> bool {
        let is_ready = |live: &Value| !self.awaits(live) || readiness::of(live) == readiness::Readiness::Ready;
        self.live.iter().all(|live| live.as_ref().is_some_and(is_ready))
    }

    pub(super) fn number(&self) -> u32 {
        self.record.revision.number
    }

    fn awaits(&self, object: &Value) -> bool {
        self.policy.waits_for_jobs(self.action) || !Reference::of(object).is("batch", "Job")
    }

    fn apply(&self) -> Result<Vec<Value>> {
        let (api, objects) = (self.storage.api, &self.manifest.objects);
        let applied =
            objects.iter().zip(&self.live).map(|(object, live)| object.apply(api, Manager::HELM, live.as_ref()));
        let applied = applied.collect::<Result<Vec<_>>>()?;
        let mut leftovers = self.leftovers()?;
        leftovers.spare(&applied);
        leftovers.remove(api, "Background").map(|_| applied)
    }

    pub(super) fn leftovers(&self) -> Result<Leftovers> {
        Leftovers::find(self.storage, self.history, &self.manifest.objects, self.is_wanted_elsewhere)
    }

    fn run_hooks(&mut self, event: HookEvent) -> Result<()> {
        let manner = self.policy.manner(self.action);
        let run = Run { storage: self.storage, hooks: &self.manifest.hooks, event, timeout: manner.timeout };
        run.all(&mut self.record, |_| manner.runs_hooks)
    }

    fn test(&mut self) -> Result<()> {
        let Some(timeout) = self.policy.test_timeout(self.action) else { return Ok(()) };
        let run = Run { storage: self.storage, hooks: &self.manifest.hooks, event: HookEvent::Test, timeout };
        match run.all(&mut self.record, |name| self.policy.runs_test(name)) {
            Err(Error::Hook(_)) if self.policy.ignores_test_failures(self.action) => Ok(()),
            other => other,
        }
    }

    fn restate_older(
        &self,
        is_meant: impl Fn(Status) -> bool,
        status: Status,
        description: Option<&str>,
    ) -> Result<()> {
        let older = self.history.revisions.iter().filter(|revision| revision.number < self.number());
        for revision in older.filter(|revision| is_meant(revision.status)) {
            let mut record = self.storage.read(revision.number)?;
            record.set_status(status, description);
            self.storage.update(&record)?;
        }
        Ok(())
    }

    fn trim(&self) -> Result<()> {
        let excess = self.policy.max_history().map(|limit| self.history.excess(self.number(), limit));
        excess.into_iter().flatten().try_for_each(|number| self.storage.delete(number))
    }
}

fn events(action: Action) -> [HookEvent; 2] {
    match action {
        Action::Install => [HookEvent::PreInstall, HookEvent::PostInstall],
        Action::Upgrade => [HookEvent::PreUpgrade, HookEvent::PostUpgrade],
        Action::Rollback => [HookEvent::PreRollback, HookEvent::PostRollback],
    }
}

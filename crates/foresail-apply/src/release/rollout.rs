//! Taking one revision from pending to deployed. A run that dies at any point leaves what the next can finish.

use foresail_flux::HelmRelease;
use foresail_helm::{DeletePolicy, HookEvent};
use serde_json::Value;

use super::context::Context;
use super::entry::Receipt;
use super::handle::Release;
use super::history::{History, Status};
use super::hooks::{HookRunner, has_policy, runs_at};
use super::leftovers::Leftovers;
use super::manifest::Manifest;
use super::ownership::Owner;
use super::policy::Action;
use super::record::Record;
use super::state::State;
use crate::api::Reference;
use crate::error::{Error, Result};
use crate::json::items;
use crate::objects::{self, Manager, Object, readiness, wait};

pub(super) struct Rollout<'a> {
    pub context: &'a Context<'a>,
    pub release: &'a Release<'a>,
    pub spec: HelmRelease<'a>,
    /// As it was before this revision was begun or taken up again.
    pub history: History,
    pub action: Action,
    pub receipt: Receipt,
    pub record: Record,
    pub manifest: Manifest,
    /// Each object of the manifest as it was in the cluster, once [`Self::inspected`] has looked.
    pub live: Vec<Option<Value>>,
}

impl Rollout<'_> {
    /// Fails for what can be known before anything is written: an unknown kind, or another release's object.
    pub(super) fn inspected(mut self) -> Result<Self> {
        if self.action == Action::Rollback && !self.context.settings.take_ownership {
            self.leave_out_adopted()?;
        }
        let api = self.release.storage.api;
        let Manifest { owner, objects, .. } = &self.manifest;
        let hooks = self.due_hooks(|_| true)?;
        let all = || objects.iter().chain(&hooks);
        // A hook may install a CRD by any means, so a hook's own kind is left to be found when its turn comes.
        for Reference { api_version, kind, .. } in objects.iter().map(|object| &object.reference) {
            if !self.context.settings.dry_run && !all().any(|other| other.defines(kind)) {
                api.served(api_version, kind)?;
            }
        }
        self.live = objects.iter().map(|object| object.live(api)).collect::<Result<_>>()?;
        let leave = &self.release.leave;
        let is_adopted_data = |live: &Value| Owner::of(live).as_ref() != Some(owner) && leave.is_needed_for(live);
        self.receipt.has_adopted_data |= self.live.iter().flatten().any(is_adopted_data);
        if self.context.settings.take_ownership {
            return Ok(self);
        }
        let is_given_up = &|live: &Value| self.release.handovers.is_given_up(live);
        for (object, live) in objects.iter().zip(&self.live) {
            live.iter().try_for_each(|live| {
                owner.check(object, live, self.action.settings(self.spec).takes_ownership(), is_given_up)
            })?;
        }
        for hook in &hooks {
            hook.live(api)?.iter().try_for_each(|live| owner.check(hook, live, true, is_given_up))?;
        }
        self.context.claims.claim(owner, objects)?;
        Ok(self)
    }

    /// Fails if the revision would delete data without leave: by dropping its holder, by making a hook anew, or by
    /// scaling down.
    pub(super) fn check_leave(&self) -> Result<()> {
        let mut data = self.leftovers()?.data;
        let has_yet_to_run = |entry: &Value| items(&entry["last_run"]["events"]).is_empty();
        let replaced =
            self.due_hooks(|entry| has_policy(entry, DeletePolicy::BeforeHookCreation) && has_yet_to_run(entry))?;
        // What an install finds may be left of an attempt that was undone. Like a CRD, it is used as it is.
        let replaced = replaced.iter().filter(|hook| self.action != Action::Install && !hook.reference.is_definition());
        for hook in replaced.filter(|hook| self.release.leave.is_needed_for(&hook.body)) {
            data.extend(hook.live(self.release.storage.api)?);
        }
        self.release.leave.require_all(&data, &self.scaled_down()?)
    }

    pub(super) fn scaled_down(&self) -> Result<Vec<Value>> {
        objects::scaled_down(self.release.storage.api, Manager::HELM, &self.manifest.objects)
    }

    /// The objects of the hooks that the action runs, as far as their entries in the record are `meant`.
    fn due_hooks(&self, is_meant: impl Fn(&Value) -> bool) -> Result<Vec<Object>> {
        let mut objects = Vec::new();
        if !self.action.settings(self.spec).runs_hooks() {
            return Ok(objects);
        }
        for (index, entry) in items(&self.record.content["hooks"]).iter().enumerate() {
            if events(self.action).iter().any(|event| runs_at(entry, *event)) && is_meant(entry) {
                objects.extend(self.manifest.hooks.objects(self.release.storage.api, index)?);
            }
        }
        Ok(objects)
    }

    /// What the failed revision gave up may be another release's by now, which must not keep the rest from going back.
    fn leave_out_adopted(&mut self) -> Result<()> {
        for object in std::mem::take(&mut self.manifest.objects) {
            let holder = object.live(self.release.storage.api)?.as_ref().and_then(Owner::of);
            if holder.is_none_or(|holder| holder == self.manifest.owner) {
                self.manifest.objects.push(object);
            }
        }
        Ok(())
    }

    /// Enters the revision in the ledger, and then stores it as pending.
    pub(super) fn begin(&mut self, state: &mut State) -> Result<()> {
        let storage = &self.release.storage;
        storage.api.guard().check()?;
        state.entry.begin(self.receipt.clone(), &self.history);
        state.save(self.context.ledger)?;
        if self.history.latest().is_none_or(|latest| latest.number < self.number()) {
            return storage.create(&self.record);
        }
        // The revision is being resumed. If a kill left its record pending, that already says what is to be said.
        if matches!(self.record.revision.status, Status::Pending(_)) {
            return Ok(());
        }
        if let Some(stamp) = &mut self.record.revision.stamp {
            stamp.is_interrupted = false;
            stamp.is_refused = false;
        }
        self.record.set_status(Status::Pending(self.action), None);
        storage.update(&self.record)
    }

    pub(super) fn carry_out(&mut self, description: &str) -> Result<()> {
        let is_stuck = |status| matches!(status, Status::Pending(_) | Status::Uninstalling);
        self.restate_older(is_stuck, Status::Failed, Some("Interrupted, and followed by a new revision"))?;
        let [before, after] = events(self.action);
        let options = self.action.settings(self.spec);
        self.run_hooks(before)?;
        let applied = self.apply()?;
        if options.waits() {
            let awaited: Vec<Value> = applied.into_iter().filter(|object| self.awaits(object)).collect();
            wait::until_ready(self.release.storage.api, &awaited, |live| self.readiness(live), options.timeout())?;
        }
        self.run_hooks(after)?;
        self.test()?;

        // A run may die at any write, and the next resumes a revision until it is deployed. So that write comes last.
        self.restate_older(|status| status == Status::Deployed, Status::Superseded, None)?;
        self.trim()?;
        self.record.set_status(Status::Deployed, Some(description));
        self.release.storage.update(&self.record)
    }

    /// Marks the revision as failed through no fault of its own, for the next run to take it up again.
    pub(super) fn interrupt(&mut self, error: &Error) -> Result<()> {
        if let Some(stamp) = &mut self.record.revision.stamp {
            stamp.is_interrupted = true;
            stamp.is_refused = !error.is_transient();
        }
        self.mark_failed(error)
    }

    /// Marks the revision as failed for good.
    pub(super) fn fail(&mut self, error: &Error) -> Result<()> {
        self.mark_failed(error)?;
        if self.action.settings(self.spec).cleanup_on_fail() {
            let Release { storage, mark, leave, .. } = self.release;
            let objects = self.manifest.objects.iter().zip(&self.live);
            for (created, _) in objects.filter(|(_, before)| before.is_none()).rev() {
                let live = created.live(storage.api)?.filter(|live| mark.may_delete(live) && leave.covers(live));
                live.iter().try_for_each(|live| objects::delete(storage.api, live, "Background"))?;
            }
        }
        self.trim()
    }

    fn mark_failed(&mut self, error: &Error) -> Result<()> {
        let action = self.action.as_str();
        let action = action[..1].to_uppercase() + &action[1..];
        let description = format!("{action} of {} failed: {error}", self.release.mark.name);
        self.record.set_status(Status::Failed, Some(&description));
        self.release.storage.update(&self.record)
    }

    /// Whether all that it would wait for is ready at this moment.
    pub(super) fn is_ready(&self) -> bool {
        let is_ready = |live: &Value| !self.awaits(live) || self.readiness(live) == readiness::Readiness::Ready;
        let mut objects = self.manifest.objects.iter().zip(&self.live);
        objects.all(|(object, live)| live.as_ref().map_or_else(|| readiness::has_ttl(&object.body), is_ready))
    }

    pub(super) fn number(&self) -> u32 {
        self.record.revision.number
    }

    fn readiness(&self, live: &Value) -> readiness::Readiness {
        objects::health::judged_by(self.spec.object(), live)
    }

    fn awaits(&self, object: &Value) -> bool {
        !readiness::is_paused(object)
            && (self.action.settings(self.spec).waits_for_jobs() || !Reference::of(object).is("batch", "Job"))
    }

    fn apply(&self) -> Result<Vec<Value>> {
        let api = self.release.storage.api;
        let objects = &self.manifest.objects;
        let applied =
            objects.iter().zip(&self.live).map(|(object, live)| object.apply(api, Manager::HELM, live.as_ref()));
        let applied = applied.collect::<Result<Vec<_>>>()?;
        let mut leftovers = self.leftovers()?;
        leftovers.spare(&applied);
        leftovers.remove(api, "Background").map(|()| applied)
    }

    pub(super) fn leftovers(&self) -> Result<Leftovers> {
        Leftovers::find(self.release, &self.history, &self.manifest.objects)
    }

    fn run_hooks(&mut self, event: HookEvent) -> Result<()> {
        let options = self.action.settings(self.spec);
        let runner = HookRunner {
            storage: &self.release.storage,
            leave: &self.release.leave,
            hooks: &self.manifest.hooks,
            event,
            timeout: options.timeout(),
        };
        runner.all(&mut self.record, |_| options.runs_hooks())
    }

    fn test(&mut self) -> Result<()> {
        let test = self.spec.test();
        if !test.is_enabled() || self.action == Action::Rollback {
            return Ok(());
        }
        let timeout = test.timeout();
        let runner = HookRunner {
            storage: &self.release.storage,
            leave: &self.release.leave,
            hooks: &self.manifest.hooks,
            event: HookEvent::Test,
            timeout,
        };
        match runner.all(&mut self.record, |name| test.runs(name)) {
            Err(Error::Hook(_)) if self.action.settings(self.spec).ignores_test_failures() => Ok(()),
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
            let mut record = self.release.storage.read(revision.number)?;
            record.set_status(status, description);
            self.release.storage.update(&record)?;
        }
        Ok(())
    }

    fn trim(&self) -> Result<()> {
        let excess = self.spec.max_history().map(|limit| self.history.excess(self.number(), limit));
        excess.into_iter().flatten().try_for_each(|number| self.release.storage.delete(number))
    }
}

fn events(action: Action) -> [HookEvent; 2] {
    match action {
        Action::Install => [HookEvent::PreInstall, HookEvent::PostInstall],
        Action::Upgrade => [HookEvent::PreUpgrade, HookEvent::PostUpgrade],
        Action::Rollback => [HookEvent::PreRollback, HookEvent::PostRollback],
    }
}

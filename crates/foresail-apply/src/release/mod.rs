//! What helm-controller does with one resolved HelmRelease: take [`step::next`] until it is deployed or has failed.

mod drift;
mod history;
mod hooks;
mod leftovers;
mod manifest;
mod ownership;
mod policy;
mod prerequisites;
mod record;
mod rehearsal;
mod revise;
mod rollout;
mod step;
mod storage;
mod uninstall;

use foresail_engine::ObjectKey;
use foresail_engine::live::Resolved;
#[cfg(test)]
pub(crate) use history::Stamp;
pub(crate) use history::{Address, Failures, History, Provenance};
use leftovers::IsWantedElsewhere;
pub(crate) use leftovers::Leftovers;
use manifest::Manifest;
pub(crate) use ownership::{Claims, IsGivenUp, Owner, check_unowned, disown, is_kept};
pub(crate) use policy::{Action, Policy, duration};
use policy::{Remedy, Retries};
use rollout::Rollout;
use step::Step;
pub(crate) use storage::{Storage, histories};
pub(crate) use uninstall::prune;

use crate::error::{Error, Result};
use crate::objects::Manager;
use crate::{Effect, ObjectChange, Outcome, Progress, Settings};

/// Failures are kept in an annotation.
const MAX_MESSAGE: usize = 4000;

/// What the releases of one run share.
pub(crate) struct Context<'a> {
    pub settings: &'a Settings,
    pub kube_version: String,
    pub claims: Claims,
    pub progress: &'a (dyn Fn(Progress) + Sync),
}

pub(crate) struct Release<'a> {
    pub context: &'a Context<'a>,
    pub key: &'a ObjectKey,
    pub resolved: &'a Resolved<'a>,
    pub storage: Storage<'a>,
    pub provenance: Provenance,
    pub is_wanted_elsewhere: IsWantedElsewhere<'a>,
    pub is_given_up: IsGivenUp<'a>,
}

impl Release<'_> {
    /// `history` is as the run found it at its start.
    pub(crate) fn reconcile(&self, history: &mut History) -> Result<Outcome> {
        if self.next(history) != Step::Keep {
            *history = self.storage.history()?;
        }
        let retries = self.context.settings.retry;
        if retries {
            history.failures.iter_mut().for_each(|failures| failures.attempt.clear());
        }
        let mut has_tried = false;
        loop {
            let step = self.next(history);
            let step = if retries && !has_tried { step::retried(step, history) } else { step };
            let mut rollout = match step {
                Step::Keep => return self.keep(history),
                Step::Remediate(_) if self.context.settings.dry_run => return Ok(self.failed(history, false)),
                Step::Remediate(remedy) => {
                    has_tried = true;
                    self.remediate(history, remedy)?;
                    *history = self.storage.history()?;
                    continue;
                }
                Step::Stall if has_tried => return Ok(self.failed(history, false)),
                Step::Stall => match self.recovered(history)? {
                    Some(rollout) => rollout,
                    None => return Ok(self.failed(history, true)),
                },
                Step::Deploy(_) if has_tried && self.waits_for_next_run(history) => {
                    return Ok(self.failed(history, false));
                }
                Step::Deploy(action) if self.context.settings.dry_run => return self.preview_new(history, action),
                Step::Deploy(action) => self.new_revision(history, action)?,
                Step::Resume(action) => self.resumed(history, action)?,
            };
            if self.context.settings.dry_run {
                return self.preview(&rollout, Vec::new());
            }
            let outcome = self.attempt(&mut rollout);
            has_tried = true;
            match outcome {
                Ok(Some(outcome)) => return Ok(outcome),
                Ok(None) => *history = self.storage.history()?,
                Err(error) => return Err(error),
            }
        }
    }

    /// Whether another process has deployed it from these inputs, or has failed to; none while that is open.
    pub(crate) fn verdict(&self, history: &History) -> Option<bool> {
        match self.next(history) {
            Step::Keep => Some(true),
            Step::Stall => Some(false),
            _ => None,
        }
    }

    pub(crate) fn policy(&self) -> Policy<'_> {
        Policy(&self.resolved.object()["spec"])
    }

    fn next(&self, history: &History) -> Step {
        step::next(history, self.resolved.digest(), self.failures(history), self.policy())
    }

    fn attempt_digest(&self) -> String {
        crate::digest(&format!("{}{}", self.resolved.digest(), foresail_yaml::json::to_string(self.policy().0)))
    }

    fn failures<'h>(&self, history: &'h History) -> Option<&'h Failures> {
        history.failures.as_ref().filter(|failures| failures.attempt == self.attempt_digest())
    }

    fn waits_for_next_run(&self, history: &History) -> bool {
        self.failures(history).is_none_or(|failures| self.policy().retries(failures.action) == Retries::Unlimited)
    }

    fn tell(&self, step: &str) {
        (self.context.progress)(Progress::Step(self.key, step));
    }

    /// None if it failed and that has been counted. An error leaves the revision to be resumed.
    fn attempt(&self, rollout: &mut Rollout) -> Result<Option<Outcome>> {
        let (action, history) = (rollout.action, rollout.history);
        self.tell(&format!("{} to revision {}", action.as_str(), rollout.number()));
        if history.last_good().is_none() && self.policy().creates_namespace() {
            prerequisites::create_namespace(self.storage.api, &self.provenance.target_namespace)?;
        }
        rollout.begin()?;
        let description = if action == Action::Install { "Install complete" } else { "Upgrade complete" };
        let Err(error) = rollout.carry_out(description) else {
            if history.failures.is_some() {
                // The next run does this if it fails.
                drop(self.storage.set_failures(None));
            }
            return Ok(Some(self.deployed(rollout)));
        };
        let count = self.failures(history).map_or(0, |failures| failures.count) + 1;
        let owes_remedy = self.policy().remedy(action, count).is_some();
        // What the server refuses is often mended outside git: a right, a namespace, a quota.
        let is_refusal = matches!(error, Error::Refused { .. } | Error::UnknownKind { .. } | Error::Invalid(_));
        if error.is_passing() || (is_refusal && !owes_remedy && !self.policy().cleans_up(action)) {
            drop(rollout.abandon(&error, true));
            return Err(error);
        }
        let message = format!("{} failed: {error}", action.as_str());
        self.storage.set_failures(Some(&Failures {
            attempt: self.attempt_digest(),
            count,
            action,
            revision: rollout.number(),
            message: message[..message.floor_char_boundary(MAX_MESSAGE)].to_owned(),
            is_unready: matches!(error, Error::TimedOut { .. } | Error::Unhealthy(_)),
            owes_remedy,
            provenance: Some(self.provenance.clone()),
        }))?;
        rollout.abandon(&error, false).map(|()| None)
    }

    fn remediate(&self, history: &History, remedy: Remedy) -> Result<()> {
        let Some(mut failures) = self.failures(history).cloned() else { return Ok(()) };
        let (result, done) = match remedy {
            Remedy::Rollback => (self.roll_back(history), "rolled back"),
            Remedy::Uninstall if history.is_deployed() => (Ok(()), "mended by hand"),
            Remedy::Uninstall => {
                self.tell("uninstall");
                let removal = &self.provenance.removal;
                (uninstall::uninstall(&self.storage, history, removal, self.is_wanted_elsewhere), "uninstalled")
            }
        };
        failures.message = match result {
            Ok(()) => format!("{}; it was {done}", failures.message),
            Err(error) if error.is_passing() => return Err(error),
            Err(error) => format!("{}; it could not be {done}: {error}", failures.message),
        };
        self.storage.set_failures(Some(&Failures { owes_remedy: false, ..failures }))
    }

    fn roll_back(&self, history: &History) -> Result<()> {
        if history.is_deployed() {
            return Ok(());
        }
        let target = history.last_good().ok_or_else(|| Error::Invalid("no earlier revision worked".into()))?.number;
        let is_begun = history
            .latest()
            .is_some_and(|latest| latest.stamp.is_some() && latest.unfinished() == Some(Action::Rollback));
        let mut rollout =
            if is_begun { self.resumed(history, Action::Rollback)? } else { self.copy_of(history, target)? };
        self.tell(&format!("rollback to revision {target}"));
        rollout.begin()?;
        let result = rollout.carry_out(&format!("Rollback to {target}"));
        result.inspect_err(|error| drop(rollout.abandon(error, error.is_passing())))
    }

    /// The revision that ran out of time, if its objects have become ready since.
    fn recovered<'h>(&'h self, history: &'h History) -> Result<Option<Rollout<'h>>> {
        let is_latest = |failures: &&Failures| {
            let latest = history.current().filter(|latest| latest.is_made_from(self.resolved.digest()));
            failures.is_unready && latest.is_some_and(|latest| latest.number == failures.revision)
        };
        let Some(failures) = self.failures(history).filter(is_latest) else { return Ok(None) };
        Ok(Some(self.resumed(history, failures.action)?).filter(Rollout::is_ready))
    }

    fn keep(&self, history: &mut History) -> Result<Outcome> {
        let Some(latest) = history.latest().map(|latest| latest.number) else {
            return Ok(Outcome::new(self.key, Effect::Unchanged, ""));
        };
        let (api, dry_run) = (self.storage.api, self.context.settings.dry_run);
        if !dry_run {
            self.storage.restamp(history, self.provenance.clone())?;
        }
        if history.failures.is_some() && !dry_run {
            self.storage.set_failures(None)?;
        }
        let detection = &self.policy().0["driftDetection"];
        let effect = match detection["mode"].as_str() {
            Some("enabled") => Effect::Repaired,
            Some("warn") => Effect::Drifted,
            _ => return Ok(Outcome::new(self.key, Effect::Unchanged, "")),
        };
        let manifest = Manifest::stored(api, &self.storage.read(latest)?)?;
        let drifts = drift::detect(api, manifest, detection["ignore"].items())?;
        if drifts.is_empty() {
            return Ok(Outcome::new(self.key, Effect::Unchanged, ""));
        }
        let names: Vec<String> = drifts.iter().map(|drift| drift.object.describe()).collect();
        let mut outcome = Outcome::new(self.key, effect, format!("differed from the manifest: {}", names.join(", ")));
        match effect {
            Effect::Repaired if dry_run => outcome.changes = drifts.iter().map(drift::Drift::change).collect(),
            Effect::Repaired => drifts.iter().try_for_each(|drift| drift.repair(api))?,
            _ => {}
        }
        Ok(outcome)
    }

    /// What a dry run shows for a new revision.
    pub(crate) fn preview_new(&self, history: &History, action: Action) -> Result<Outcome> {
        let package = self.render(history, action)?;
        let crds = prerequisites::crd_changes(self.storage.api, &package.crds, self.policy().crds(action))?;
        self.preview(&self.rollout_of(history, action, &package)?, crds)
    }

    fn preview(&self, rollout: &Rollout, mut changes: Vec<ObjectChange>) -> Result<Outcome> {
        let (api, Manifest { owner, objects, .. }) = (self.storage.api, &rollout.manifest);
        let had_secrets = rollout.history.had_secrets() || rollout.record.revision.may_hold_secrets();
        for (object, live) in objects.iter().zip(&rollout.live) {
            let is_adopted = live.as_ref().and_then(Owner::of).as_ref() != Some(owner);
            changes.extend(object.change(api, Manager::HELM, live.as_ref(), had_secrets || is_adopted)?);
        }
        changes.extend(rollout.leftovers()?.changes(api, had_secrets));
        Ok(Outcome { changes, ..self.deployed(rollout) })
    }

    fn deployed(&self, rollout: &Rollout) -> Outcome {
        let effect = if rollout.action == Action::Install { Effect::Installed } else { Effect::Upgraded };
        Outcome { revision: Some(rollout.number()), ..Outcome::new(self.key, effect, "") }
    }

    fn failed(&self, history: &History, is_old_news: bool) -> Outcome {
        let cause = self.failures(history).map_or("it failed", |failures| &failures.message);
        let advice = if is_old_news { "; its retries are used up, so change it or pass `--retry`" } else { "" };
        Outcome { is_old_news, ..Outcome::new(self.key, Effect::Failed, format!("{cause}{advice}")) }
    }
}

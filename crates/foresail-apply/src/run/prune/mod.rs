//! Deleting what this installation made and git no longer has. What is gone is judged by the whole walk.

mod limit;
mod releases;
mod sweeps;

use foresail_engine::{Code, Diagnostic, Kustomization, ObjectKey, Severity, Status};

use super::stored::Made;
use super::{Run, Share, schedule};
use crate::error::{Error, Result};
use crate::guard::lock;
use crate::kustomization::unknown_flux_object;
use crate::lineage::Link;
use crate::{Effect, ObjectChange, Outcome};

impl Run<'_> {
    /// An error is the reason why nothing was pruned.
    pub(super) fn prune(&self) -> Result<()> {
        if self.stored.histories.is_none() {
            return Err(Error::Invalid("its account may not list Secrets in all namespaces".into()));
        }
        self.forget_failures();
        let (mut strays, mut moved, mut sweeps) = (Vec::new(), Vec::new(), self.sweeps()?);
        for stray in self.all_made().filter(|made| self.is_stray(made)) {
            match self.heir(&stray) {
                Some(heir) => moved.push((stray, heir)),
                None => strays.extend((!self.walk.has(&stray.key)).then_some(stray)),
            }
        }
        let is_named = |owners: &[Link]| self.survivor(owners).is_some_and(|key| self.share(&key) != Share::Nobody);
        let has_strays = strays.iter().any(|stray| is_named(&stray.provenance.owners));
        if !has_strays && moved.is_empty() && !sweeps.iter().any(|sweep| is_named(&sweep.remaining.owners)) {
            return Ok(());
        }
        self.check_prunable()?;
        self.check_object_limit(&sweeps.iter().flat_map(|sweep| sweep.gone_among.clone()).collect::<Vec<_>>())?;

        let (strays, waiting): (Vec<_>, Vec<_>) =
            strays.into_iter().partition(|stray| self.is_applied(&stray.provenance.owners));
        waiting.iter().for_each(|stray| self.tell_waiting(stray));
        sweeps
            .retain(|sweep| self.is_applied(&sweep.remaining.owners) && (waiting.is_empty() || !sweep.takes_others()));
        for (stray, heir) in &moved {
            if let Err(error) = self.forget(stray, heir) {
                self.conclude(pruned(&stray.key, "", Err(error)));
            }
        }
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

    pub(super) fn check_prunable(&self) -> Result<()> {
        let has_failed =
            |key: &ObjectKey| lock(&self.outcomes).get(key).is_some_and(|outcome| outcome.effect == Effect::Failed);
        let is_unsound = |built: &&&Kustomization| {
            built.status != Status::Rendered || has_failed(&built.key) || self.admit(&built.key).is_err()
        };
        if let Some(built) = self.walk.built.values().find(is_unsound) {
            return Err(Error::Invalid(format!("{} has failed, so nothing is pruned", built.key)));
        }
        let between = self.diagnostics.iter().find(|found| found.severity == Severity::Error);
        let gap = between.map(|fault| fault.message.clone());
        if let Some(gap) = gap.or_else(|| self.walk.built.values().find_map(|built| lost_object(built))) {
            return Err(Error::Invalid(format!("the walk is not whole, so nothing is pruned: {gap}")));
        }
        self.check_release_limit()
    }

    /// Whether the one of `owners` that would delete has been applied. Until then, what replaces the doomed is not.
    fn is_applied(&self, owners: &[Link]) -> bool {
        self.survivor(owners).is_some_and(|key| match self.share(&key) {
            Share::OtherShard => self
                .ask_release(&key, |release| Ok(release.verdict(&release.storage.history()?)))
                .is_ok_and(|verdict| verdict == Some(true)),
            _ => self.applied.contains(&key),
        })
    }

    fn tell_waiting(&self, stray: &Made) {
        if let Some(owner) = self.survivor(&stray.provenance.owners).filter(|key| self.share(key) == Share::Own) {
            let message = format!("it is gone from git, and stays until {owner} can be applied");
            self.conclude(Outcome::new(&stray.key, Effect::Blocked, message));
        }
    }
}

/// A slip that leaves the build standing, and makes something look as if it had been removed.
fn lost_object(built: &Kustomization) -> Option<String> {
    let warning =
        built.diagnostics.iter().find(|found| matches!(found.code, Code::UnknownKind | Code::KustomizeFailed));
    warning.map(Diagnostic::full_message).or_else(|| unknown_flux_object(built))
}

fn pruned(key: &ObjectKey, message: &str, result: Result<Vec<ObjectChange>>) -> Outcome {
    match result {
        Ok(changes) => Outcome { changes, ..Outcome::new(key, Effect::Pruned, message) },
        Err(error @ Error::Halted(_)) => Outcome::of_error(key, error),
        Err(error) => Outcome::new(key, Effect::Failed, format!("pruning failed: {error}")),
    }
}

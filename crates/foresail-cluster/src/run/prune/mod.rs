//! Deleting what this installation made and git no longer has. It judges by the whole walk.

mod releases;
mod sweeps;

use foresail_engine::{Code, Diagnostic, Kustomization, ObjectKey, Severity, Status};

use super::{Run, schedule};
use crate::error::{Error, Result};
use crate::guard::lock;
use crate::kustomization::unknown_flux_object;
use crate::{Effect, ObjectChange, Outcome};

impl Run<'_> {
    /// An error is the reason why nothing was pruned.
    pub(super) fn prune(&self) -> Result<()> {
        if self.stored.histories.is_none() {
            return Err(Error::Invalid("its account may not list Secrets in all namespaces".into()));
        }
        let (mut strays, mut moved, sweeps) = (Vec::new(), Vec::new(), self.sweeps()?);
        for stray in self.all_made().filter(|made| self.is_stray(made)) {
            match self.heir(&stray) {
                Some(heir) => moved.push((stray, heir)),
                None => strays.extend((!self.walk.has(&stray.key)).then_some(stray)),
            }
        }
        if strays.is_empty() && moved.is_empty() && sweeps.is_empty() {
            return Ok(());
        }
        self.check_prunable()?;
        let known = self.stored.inventories.values().map(|inventory| inventory.objects.len()).sum();
        self.check_share(sweeps.iter().map(|sweep| sweep.doomed.len()).sum(), known, "objects of Kustomizations")?;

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
        let doomed = self.all_made().filter(|made| self.is_stray(made) && self.heir(made).is_none());
        self.check_share(doomed.count(), self.all_made().count(), "releases")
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

//! A release whose name or namespaces have changed.

use super::Run;
use super::stored::Made;
use crate::error::{Error, Result};
use crate::release::{Action, History, Leftovers, Release, Storage};
use crate::{Effect, ObjectChange, Outcome, Progress};

impl Run<'_> {
    /// Reconciles `release`, once what it was before is out of its way.
    pub(super) fn settle(&self, release: Release, history: &mut History) -> Result<Outcome> {
        let changes = self.make_way(&release, history)?;
        if !changes.is_empty() {
            let outcome = Outcome::new(release.key, Effect::Installed, "its name or its target namespace has changed");
            return Ok(Outcome { changes, ..outcome });
        }
        let Some(earlier) = history.revisions.is_empty().then(|| self.predecessor(&release)).flatten() else {
            return release.reconcile(history);
        };
        let storage = Storage { api: release.storage.api, address: earlier.address };
        if self.settings.dry_run {
            let outcome = Release { storage, ..release }.preview_new(earlier.history, Action::Upgrade)?;
            return Ok(Outcome { message: format!("its records move from {}", earlier.address), ..outcome });
        }
        (self.context.progress)(Progress::Step(release.key, &format!("move the records of {}", earlier.address)));
        release.storage.take_over(&storage)?;
        release.reconcile(history)
    }

    /// The same release, as it is stored in another namespace. Among tenants, only that of the HelmRelease or of its
    /// objects is trusted: a record says what a rollback applies.
    fn predecessor(&self, Release { key, .. }: &Release) -> Option<Made<'_>> {
        let mark = self.walk.mark(&key.id);
        self.all_made().find(|made| {
            let is_trusted = self.settings.default_service_account.is_none()
                || [key.id.namespace.as_str(), &mark.namespace].contains(&made.address.namespace.as_str());
            let is_taken = self.walk.addresses.contains_key(made.address) || self.flux.has_record(made.address);
            made.mark() == mark && is_trusted && !is_taken
        })
    }

    /// Uninstalls what a HelmRelease stood for under another name or target namespace, as Flux does before it installs
    /// anew. A dry run returns what would go.
    fn make_way(&self, release: &Release, history: &mut History) -> Result<Vec<ObjectChange>> {
        let (mut changes, wanted) = (Vec::new(), &release.provenance);
        let is_in_the_way = |made: &Made| made.key == *release.key && self.is_stray(made) && self.heir(made).is_none();
        for stray in self.all_made().filter(is_in_the_way) {
            let refusal = |why: &str| {
                let (address, namespace) = (stray.address, &stray.provenance.target_namespace);
                Error::Invalid(format!("it was the release {address} in `{namespace}`, which {why}"))
            };
            if wanted.is_kept || wanted.owners.first().is_some_and(|owner| !owner.prunes) {
                return Err(refusal("is exempt from pruning; uninstall it with `helm` first"));
            }
            if !self.settings.prune {
                return Err(refusal("must be uninstalled first: by `helm`, or by `--prune`"));
            }
            self.check_prunable()?;
            let old = Storage { api: &self.api_for(&stray.key, &stray), address: stray.address };
            let going = Leftovers::find(&old, stray.history, &[], &|_| false)?.doomed;
            release.check_installable(&stray.mark(), &going).map_err(|error| match error {
                Error::Halted(_) => error,
                _ => refusal(&format!("stays, since the new one can't be installed: {error}")),
            })?;
            changes.extend(self.uninstall(&stray)?);
            *history = release.storage.history()?;
        }
        Ok(changes)
    }
}

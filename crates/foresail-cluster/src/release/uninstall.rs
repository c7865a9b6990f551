//! Removing a release. Its latest record goes last, so an interrupted removal can be done again.

use foresail_helm::HookEvent;

use super::history::{History, Status};
use super::hooks::Run;
use super::manifest::{Manifest, leftovers};
use super::policy::Removal;
use super::storage::Storage;
use crate::ObjectChange;
use crate::api::Reference;
use crate::error::Result;
use crate::objects::{self, wait};

pub(super) fn uninstall(storage: &Storage, history: &History, removal: &Removal) -> Result<()> {
    let (api, manner) = (storage.api, &removal.manner);
    let Some(current) = history.current() else { return Ok(()) };
    let mut record = storage.read(current.number)?;
    let hooks = Manifest::stored(api, &record)?.hooks;
    let run = |event| Run { storage, hooks: &hooks, event, timeout: manner.timeout };

    api.guard().check()?;
    record.set_status(Status::Uninstalling, Some("Deletion in progress"));
    storage.update(&record)?;
    run(HookEvent::PreDelete).all(&mut record, |_| manner.runs_hooks)?;
    let doomed = leftovers(storage, history, &[])?;
    doomed.iter().try_for_each(|live| objects::delete(api, live, &removal.propagation))?;
    if manner.waits {
        wait::until_gone(api, doomed.iter().map(Reference::of).collect(), manner.timeout)?;
    }
    run(HookEvent::PostDelete).all(&mut record, |_| manner.runs_hooks)?;

    if !removal.keeps_history {
        return history.revisions.iter().try_for_each(|revision| storage.delete(revision.number));
    }
    for older in history.revisions.iter().filter(|older| older.status == Status::Deployed && *older != current) {
        let mut older = storage.read(older.number)?;
        older.set_status(Status::Superseded, None);
        storage.update(&older)?;
    }
    record.set_status(Status::Uninstalled, Some("Uninstallation complete"));
    storage.update(&record)
}

/// Removes a release that git no longer has. A dry run only returns what would go.
pub(crate) fn prune(
    storage: &Storage,
    history: &History,
    removal: &Removal,
    dry_run: bool,
) -> Result<Vec<ObjectChange>> {
    if dry_run {
        let doomed = leftovers(storage, history, &[])?;
        return Ok(doomed.iter().map(|live| ObjectChange::deletion(live, history.had_secrets())).collect());
    }
    if history.failures.is_some() {
        storage.set_failures(None)?;
    }
    uninstall(storage, history, removal).map(|()| Vec::new())
}

impl History {
    /// Whether a revision in effect is known to have put secrets in objects other than Secrets.
    pub(super) fn had_secrets(&self) -> bool {
        self.in_effect().filter_map(|revision| revision.stamp.as_ref()).any(|stamp| stamp.has_secrets)
    }
}

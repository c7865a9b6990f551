//! Removing a release. Its latest record goes last, so an interrupted removal can be done again.

use foresail_helm::HookEvent;

use super::history::{History, Status};
use super::hooks::Run;
use super::leftovers::{IsWantedElsewhere, Leftovers};
use super::manifest::Manifest;
use super::policy::Removal;
use super::storage::Storage;
use crate::ObjectChange;
use crate::error::Result;
use crate::objects::wait;

pub(super) fn uninstall(
    storage: &Storage,
    history: &History,
    removal: &Removal,
    is_wanted_elsewhere: IsWantedElsewhere,
) -> Result<()> {
    let (api, manner) = (storage.api, &removal.manner);
    let Some(current) = history.current() else { return Ok(()) };
    let mut record = storage.read(current.number)?;
    let hooks = Manifest::stored(api, &record)?.hooks;
    let run = |event| Run { storage, hooks: &hooks, event, timeout: manner.timeout };

    api.guard().check()?;
    record.set_status(Status::Uninstalling, Some("Deletion in progress"));
    storage.update(&record)?;
    run(HookEvent::PreDelete).all(&mut record, |_| manner.runs_hooks)?;
    let deleted = Leftovers::find(storage, history, &[], is_wanted_elsewhere)?.remove(api, &removal.propagation)?;
    if manner.waits {
        wait::until_gone(api, deleted, manner.timeout)?;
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
    is_wanted_elsewhere: IsWantedElsewhere,
    dry_run: bool,
) -> Result<Vec<ObjectChange>> {
    if dry_run {
        let leftovers = Leftovers::find(storage, history, &[], is_wanted_elsewhere)?;
        return Ok(leftovers.changes(storage.api, history.had_secrets()));
    }
    if history.failures.is_some() {
        storage.set_failures(None)?;
    }
    uninstall(storage, history, removal, is_wanted_elsewhere).map(|()| Vec::new())
}

//! Removing a release. Its latest record goes last, so an interrupted removal can be done again.

use foresail_helm::HookEvent;

use super::entry::Entry;
use super::handle::Release;
use super::history::{History, Status};
use super::hooks::HookRunner;
use super::leftovers::Leftovers;
use super::seal::Part;
use crate::error::{Error, Result};
use crate::objects::wait;

/// Holders of data for which there is no leave stay. Whether they should stop it is for the caller to ask first.
pub(crate) fn uninstall(release: &Release, history: &History, entry: &Entry) -> Result<()> {
    let storage = &release.storage;
    let removal = &entry.provenance.removal;
    let options = &removal.options;
    let Some(current) = history.current() else { return Ok(()) };
    let mut record = storage.read(current.number)?;
    let seal = entry.numbered(current.number).and_then(|receipt| receipt.seal.clone());
    if options.runs_hooks && !seal.unwrap_or_default().covers(&record.content, &[Part::DeleteHooks]) {
        return Err(Error::Invalid(format!(
            "the ledger doesn't vouch for the delete hooks in revision {}; `--force` stores a revision from git, \
             while git has the HelmRelease",
            current.number
        )));
    }
    let hooks = release.manifest_of(&record)?.hooks;
    let runner = |event| HookRunner { storage, leave: &release.leave, hooks: &hooks, event, timeout: options.timeout };

    storage.api.guard().check()?;
    record.set_status(Status::Uninstalling, Some("Deletion in progress"));
    storage.update(&record)?;
    runner(HookEvent::PreDelete).all(&mut record, |_| options.runs_hooks)?;
    let leftovers = Leftovers::find(release, history, &[])?;
    leftovers.remove(storage.api, &removal.propagation)?;
    if options.waits {
        wait::until_gone(storage.api, &leftovers.to_delete, options.timeout)?;
    }
    runner(HookEvent::PostDelete).all(&mut record, |_| options.runs_hooks)?;

    if !removal.keeps_history {
        return storage.delete_all(history);
    }
    for older in history.revisions.iter().filter(|older| older.status == Status::Deployed && *older != current) {
        let mut older = storage.read(older.number)?;
        older.set_status(Status::Superseded, None);
        storage.update(&older)?;
    }
    record.set_status(Status::Uninstalled, Some("Uninstallation complete"));
    storage.update(&record)
}

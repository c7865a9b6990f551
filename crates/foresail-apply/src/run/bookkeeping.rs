//! The writes to the ledger that begin and end a run.

use std::collections::BTreeSet;

use super::pass::Pass;
use super::redactor::Redactor;
use super::schedule;
use crate::condition::Condition;
use crate::error::Result;
use crate::outcome::{Effect, Outcome};
use crate::plan::{self, Share, Write};
use crate::release::Storage;

/// A release or a Kustomization whose books can't be written has failed. Any other write is made by the next run.
pub(super) fn write(pass: &Pass, writes: &[Write]) {
    if pass.settings.dry_run {
        return;
    }
    let (last, first): (Vec<_>, Vec<_>) = writes.iter().partition(|write| matches!(write, Write::DeleteFailures(_)));
    for stage in [first, last] {
        schedule::map(&stage, pass.settings.concurrency, |write| match (execute(pass, write), write) {
            (Err(error), Write::Entry(key, _) | Write::Inventory(key, _)) if pass.desired.has(key) => {
                pass.results.add(Outcome::of_error(key, error));
            }
            _ => {}
        });
    }
}

fn execute(pass: &Pass, write: &Write) -> Result<()> {
    let ledger = pass.context.ledger;
    match write {
        Write::Entry(_, entry) => ledger.put(entry),
        Write::RemovedEntry(entry, resource_version) => ledger.put_if_unchanged(entry, resource_version),
        Write::DeleteEntry(entry) => ledger.delete(entry),
        Write::Inventory(key, inventory) => pass.inventories.set(key, inventory),
        Write::DeleteFailures(key) => match pass.desired.release(key) {
            // Its entry has been written unless it has a result by now.
            Some(release) if !pass.results.has(key) => {
                Storage { api: &pass.walk.api_for(key), address: &release.address }.delete_failures()
            }
            _ => Ok(()),
        },
    }
}

/// Writes what has changed in how the releases and Kustomizations stand. This is for people, so it can't fail a run.
pub(super) fn record_conditions(pass: &Pass, redactor: &Redactor, outcomes: &[Outcome]) {
    let before = &pass.observed.conditions;
    let is_halted = pass.api.guard().check().is_err();
    let mut changes: Vec<(Option<&Condition>, Option<Condition>)> = Vec::new();
    // A halt blocks all that has not had its turn, which says nothing new about those.
    for outcome in outcomes.iter().filter(|outcome| !(is_halted && outcome.effect == Effect::Blocked)) {
        let earlier = before.get(&outcome.key);
        changes.push((
            earlier,
            Condition::after(&pass.desired.installation, earlier, outcome, &redactor.key(&outcome.key)),
        ));
    }
    let sees_all =
        pass.desired.declared.iter().all(|(key, own)| {
            own.share != Share::Nobody && (own.are_contents_known || !pass.walk.built.contains_key(key))
        });
    if pass.settings.leads() && sees_all && !is_halted {
        let reported: BTreeSet<_> = outcomes.iter().map(|outcome| &outcome.key).collect();
        let left: BTreeSet<_> = plan::left_behind(pass.desired, pass.observed).collect();
        let removed: BTreeSet<_> = before.keys().filter(|key| !pass.desired.has(key)).chain(&left).collect();
        for key in removed.difference(&reported) {
            let note = Outcome::new(key, Effect::Skipped, "it is gone from git, and stays in the cluster");
            let later = Condition::after(&pass.desired.installation, before.get(key), &note, &redactor.key(key));
            changes.push((before.get(key), later.filter(|_| left.contains(key))));
        }
    }
    changes.retain(|(earlier, later)| *earlier != later.as_ref());
    schedule::map(&changes, pass.settings.concurrency, |change| match change {
        (_, Some(later)) => drop(pass.context.ledger.put(later)),
        (Some(earlier), None) => drop(pass.context.ledger.delete(*earlier)),
        (None, None) => {}
    });
}

//! Collecting outcomes. Each is masked, logged and made an Event as it comes in.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

use foresail_flux::ObjectKey;

use super::events;
use crate::api::Api;
use crate::condition::Condition;
use crate::guard::lock;
use crate::outcome::{Effect, Outcome, Progress};
use crate::settings::Settings;

pub(super) struct Results<'a> {
    api: &'a Api,
    settings: &'a Settings,
    progress: &'a (dyn Fn(Progress) + Sync),
    /// As the ledger had them before the run.
    conditions: BTreeMap<ObjectKey, Condition>,
    outcomes: Mutex<BTreeMap<ObjectKey, Outcome>>,
}

impl<'a> Results<'a> {
    pub(super) fn new(
        api: &'a Api,
        settings: &'a Settings,
        progress: &'a (dyn Fn(Progress) + Sync),
        conditions: BTreeMap<ObjectKey, Condition>,
    ) -> Self {
        Self { api, settings, progress, conditions, outcomes: Mutex::default() }
    }

    pub(super) fn add(&self, mut outcome: Outcome) {
        let names = self.api.secret_names();
        outcome.message = names.hide(&outcome.message);
        let sides = outcome.changes.iter_mut().flat_map(|change| [&mut change.live, &mut change.wanted]);
        sides.flatten().for_each(|object| names.mask(object));
        outcome.previous = self.conditions.get(&outcome.key).map(Condition::as_previous);
        (self.progress)(Progress::Finished(&outcome));
        if !self.settings.dry_run {
            events::record(self.api, &outcome);
        }
        let mut outcomes = lock(&self.outcomes);
        // A Kustomization is applied, checked and pruned, and the last of those to do something names the result.
        if let Some(earlier) = outcomes.remove(&outcome.key) {
            outcome.changes.splice(0..0, earlier.changes);
            outcome.elapsed += earlier.elapsed;
            if earlier.effect.is_failure() {
                outcome.effect = earlier.effect;
                outcome.message = earlier.message;
                outcome.is_ready = earlier.is_ready;
            }
        }
        outcomes.insert(outcome.key.clone(), outcome);
    }

    pub(super) fn so_far(&self) -> BTreeMap<ObjectKey, Outcome> {
        lock(&self.outcomes).clone()
    }

    pub(super) fn has(&self, key: &ObjectKey) -> bool {
        lock(&self.outcomes).contains_key(key)
    }

    pub(super) fn keys_with(&self, is_meant: impl Fn(Effect) -> bool) -> BTreeSet<ObjectKey> {
        lock(&self.outcomes).values().filter(|outcome| is_meant(outcome.effect)).map(|own| own.key.clone()).collect()
    }

    /// Before another walk: forgets what was not tried, and the Kustomizations that lacked something.
    pub(super) fn reopen(&self, lacking: &[ObjectKey]) {
        lock(&self.outcomes).retain(|key, outcome| {
            !matches!(outcome.effect, Effect::Blocked | Effect::Skipped) && !lacking.contains(key)
        });
    }

    pub(super) fn take(&self) -> Vec<Outcome> {
        std::mem::take(&mut *lock(&self.outcomes)).into_values().collect()
    }
}

//! Collecting outcomes. Each is masked, logged and made an Event as it comes in.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

use foresail_flux::ObjectKey;
use foresail_runtime::lock;

use super::events;
use super::redactor::Redactor;
use crate::api::Api;
use crate::outcome::{Effect, Outcome, Progress};
use crate::settings::Settings;

pub(super) struct Results<'a> {
    api: &'a Api,
    settings: &'a Settings,
    progress: &'a (dyn Fn(Progress) + Sync),
    redactor: &'a Redactor<'a>,
    outcomes: Mutex<BTreeMap<ObjectKey, Outcome>>,
}

impl<'a> Results<'a> {
    pub(super) fn new(
        api: &'a Api,
        settings: &'a Settings,
        redactor: &'a Redactor<'a>,
        progress: &'a (dyn Fn(Progress) + Sync),
    ) -> Self {
        Self { api, settings, progress, redactor, outcomes: Mutex::default() }
    }

    pub(super) fn add(&self, mut outcome: Outcome) {
        outcome.message = self.redactor.text(&outcome.message);
        let sides = outcome.changes.iter_mut().flat_map(|change| [&mut change.live, &mut change.wanted]);
        sides.flatten().for_each(|object| self.redactor.mask(object));
        // Later steps look results up by their real keys, so only a copy is masked.
        let shown = Outcome { key: self.redactor.key(&outcome.key), ..outcome.clone() };
        let colon = if shown.message.is_empty() { "" } else { ": " };
        tracing::debug!("{} is {}{colon}{}", shown.key, shown.effect.as_str(), shown.message);
        (self.progress)(Progress::Finished(&shown));
        if !self.settings.dry_run {
            events::record(self.api, &shown);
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

//! `--prune-limit`. What replaces the doomed would soon make their share look small, so when too many leave at once,
//! each is stored with how many there were.

use std::collections::BTreeSet;

use crate::error::{Error, Result};
use crate::kustomization::Entry;
use crate::release::{Provenance, Storage};
use crate::run::Run;
use crate::run::protection::Held;
use crate::run::stored::Made;

impl Run<'_> {
    pub(super) fn check_release_limit(&self) -> Result<()> {
        let doomed: Vec<_> = self.doomed_releases().map(|made| made.provenance.gone_among).collect();
        check(&doomed, self.all_made().count(), self.settings.prune_limit, "releases")
    }

    /// `doomed` has the [`Entry::gone_among`] of each.
    pub(super) fn check_object_limit(&self, doomed: &[Option<usize>]) -> Result<()> {
        check(doomed, self.object_count(), self.settings.prune_limit, "objects of Kustomizations")
    }

    /// It comes before anything is installed, in any shard, with or without `--prune`. What has left git may have lost
    /// its account too, so a write that fails doesn't fail the run.
    pub(in crate::run) fn note_excess(&mut self, held: &Held) {
        if !self.settings.dry_run {
            self.note_excess_of_releases();
            if self.leads() {
                self.note_excess_of_objects(held);
            }
        }
    }

    fn note_excess_of_releases(&mut self) {
        let all = self.all_made().count();
        let doomed: Vec<Made> =
            self.doomed_releases().filter(|made| self.is_in_sight(&made.provenance.owners)).collect();
        if !exceeds(doomed.len(), all, self.settings.prune_limit) {
            return;
        }
        let mut noted = Vec::new();
        for made in doomed.into_iter().filter(|made| made.provenance.gone_among.is_none()) {
            let (api, mut history) = (self.api_for(&made.key, &made), made.history.clone());
            let provenance = Provenance { gone_among: Some(all), ..made.provenance.clone() };
            let stored = Storage { api: &api, address: made.address }.restamp(&mut history, provenance);
            noted.extend(stored.map(|()| (made.address.clone(), history)));
        }
        if let Some(histories) = &mut self.stored.histories {
            histories.extend(noted);
        }
    }

    fn note_excess_of_objects(&mut self, held: &Held) {
        let all = self.object_count();
        let is_doomed = |entry: &Entry| !entry.is_kept && !held.contains_key(&entry.reference.identity());
        let mut inventories = std::mem::take(&mut self.stored.inventories);
        let mut shrinking: Vec<_> = inventories.iter_mut().collect();
        shrinking.retain(|(key, inventory)| self.is_swept(key, inventory) && self.is_in_sight(&inventory.owners));
        let doomed = shrinking.iter().flat_map(|(_, inventory)| &inventory.objects).filter(|entry| is_doomed(entry));
        if exceeds(doomed.count(), all, self.settings.prune_limit) {
            for (key, inventory) in shrinking {
                let unnoted =
                    inventory.objects.iter_mut().filter(|entry| is_doomed(entry) && entry.gone_among.is_none());
                let unnoted: Vec<&mut Entry> = unnoted.collect();
                if !unnoted.is_empty() {
                    unnoted.into_iter().for_each(|entry| entry.gone_among = Some(all));
                    drop(self.inventories.set(key, inventory));
                }
            }
        }
        self.stored.inventories = inventories;
    }

    fn doomed_releases(&self) -> impl Iterator<Item = Made<'_>> {
        self.all_made().filter(|made| self.is_stray(made) && self.heir(made).is_none())
    }

    fn object_count(&self) -> usize {
        self.stored.inventories.values().map(|inventory| inventory.objects.len()).sum()
    }
}

fn exceeds(doomed: usize, all: usize, limit: u8) -> bool {
    doomed.min(all) * 100 > all * usize::from(limit) && (doomed > 1 || limit == 0)
}

/// Judges the share as it is now, and as it was at each time that is on record.
fn check(doomed: &[Option<usize>], all: usize, limit: u8, what: &str) -> Result<()> {
    let totals = || doomed.iter().map(|then| then.map_or(all, |then| then.min(all)));
    for total in totals().collect::<BTreeSet<_>>() {
        let count = totals().filter(|other| *other <= total).count();
        if exceeds(count, total, limit) {
            return Err(Error::Invalid(format!(
                "{count} of {total} {what} would go, more than the `--prune-limit` of {limit}%, so nothing is pruned"
            )));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn newcomers_do_not_dilute_a_share() {
        let cases: [(&[Option<usize>], _, _, _); 8] = [
            (&[None, None], 4, 50, true),
            (&[None, None], 3, 50, false),
            (&[Some(2), Some(2)], 100, 50, false),
            (&[Some(2), Some(2), None], 100, 100, true),
            (&[Some(2), None, None], 100, 50, true),
            (&[Some(9), Some(9)], 3, 50, false),
            (&[None], 1, 1, true),
            (&[None], 100, 0, false),
        ];
        for (doomed, all, limit, expected) in cases {
            assert_eq!(check(doomed, all, limit, "").is_ok(), expected, "{doomed:?} of {all} at {limit}");
        }
    }
}

//! Which edit did what. Each change finds its own [`edits`], and the diff gathers those that are the same.

pub(crate) mod edits;

use std::collections::{BTreeMap, BTreeSet};

use crate::model::{Cause, Change, Edit, Location, Severity};

/// The edits of `changes`, each once, worst first.
pub(crate) fn gather(changes: &[Change]) -> Vec<Cause> {
    let all = || changes.iter().enumerate().flat_map(|(at, change)| change.edits.iter().map(move |edit| (at, edit)));
    // One line may change a source and a release. The release has the better words for it.
    let mut told: BTreeMap<&Location, (bool, bool, &str)> = BTreeMap::new();
    for (at, edit) in all() {
        let rank = (edit.traced, !changes[at].is_release(), edit.message.as_str());
        told.entry(&edit.location).and_modify(|best| *best = rank.min(*best)).or_insert(rank);
    }
    let mut direct: BTreeMap<&Option<String>, Vec<&Location>> = BTreeMap::new();
    for (location, _) in told.iter().filter(|(_, (traced, ..))| !traced) {
        direct.entry(&location.file).or_default().push(location);
    }
    let place_of = |edit: &'_ Edit| -> Location {
        let neighbours = direct.get(&edit.location.file).filter(|_| edit.traced).into_iter().flatten();
        let distance =
            |other: &&&Location| other.line.unwrap_or_default().abs_diff(edit.location.line.unwrap_or_default());
        neighbours.min_by_key(distance).map_or(&edit.location, |nearest| nearest).clone()
    };
    let mut by_message: BTreeMap<&str, (BTreeSet<Location>, BTreeSet<usize>)> = BTreeMap::new();
    for (at, edit) in all() {
        let place = place_of(edit);
        let message = if place.file.is_some() { told[&place].2 } else { &edit.message };
        let (places, reached) = by_message.entry(message).or_default();
        places.insert(place);
        reached.insert(at);
    }
    let is_blameless = |change: &Change, places: &BTreeSet<Location>| {
        let mut errors = change.risks.iter().filter(|risk| risk.severity == Severity::Error).peekable();
        let is_of_another = |place: &Location| {
            !places.contains(place) && change.edits.iter().any(|edit| !edit.traced && edit.location == *place)
        };
        errors.peek().is_some() && errors.all(|risk| is_of_another(&risk.location))
    };
    let cause = |(message, (places, reached)): (&str, (BTreeSet<Location>, BTreeSet<usize>))| Cause {
        message: message.to_owned(),
        blameless: reached.iter().copied().filter(|&at| is_blameless(&changes[at], &places)).collect(),
        places: places.len(),
        location: places.into_iter().min_by_key(|place| place.file.is_none()).unwrap_or_default(),
        owners: Vec::from_iter(reached.iter().map(|&at| changes[at].owner()).collect::<BTreeSet<_>>()),
        changes: reached.into_iter().collect(),
    };
    let mut causes: Vec<Cause> = by_message.into_iter().map(cause).collect();
    let harm = |change: &Change| {
        let failure = (change.status.new == Some(crate::Status::Failed)).then_some(Severity::Error);
        change.risks.iter().map(|risk| risk.severity).chain(failure).min().unwrap_or(Severity::Info)
    };
    causes.sort_by_cached_key(|cause| {
        (
            cause.blamed().map(|at| harm(&changes[at])).min().unwrap_or(Severity::Info),
            std::cmp::Reverse(cause.owners.len()),
        )
    });
    causes
}

impl Cause {
    /// The positions of the changes whose risks it may be to blame for.
    pub fn blamed(&self) -> impl Iterator<Item = usize> {
        self.changes.iter().copied().filter(|at| self.blameless.binary_search(at).is_err())
    }
}

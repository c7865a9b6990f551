//! What a run has to tell that hasn't been told before.

use std::collections::BTreeSet;

use foresail_flux::ObjectKey;

use super::summary::Ending;
use crate::digest::digest;
use crate::outcome::Effect;
use crate::run_log::Notified;

/// A subject is stored as the start of a digest, since all must fit in one annotation.
const SUBJECT_LENGTH: usize = 12;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Change {
    Failed,
    Blocked,
    Recovered,
}

#[derive(Debug)]
pub(super) struct Event<'a> {
    pub change: Change,
    /// None for the run as a whole.
    pub key: Option<&'a ObjectKey>,
    pub message: String,
}

pub(super) struct News<'a> {
    /// Worst first.
    pub events: Vec<Event<'a>>,
    /// What people know to be wrong once they have read them.
    pub notified: Notified,
}

impl Change {
    pub(super) fn as_str(self) -> &'static str {
        match self {
            Self::Failed => "failed",
            Self::Blocked => "blocked",
            Self::Recovered => "recovered",
        }
    }
}

/// `sees_all` is whether the run has an outcome for all that is in git.
pub(super) fn since<'a>(notified: Notified, ending: Ending<'a>, sees_all: bool) -> News<'a> {
    let mut news = News { events: Vec::new(), notified };
    match ending.fault() {
        Some(fault) => news.note(None, Effect::Failed, &fault),
        None => news.note(None, Effect::Unchanged, ""),
    }
    let is_halted = matches!(ending, Ending::Reported(report) if report.halt.is_some());
    // A halt blocks all that it cuts short, and is told once for all.
    for outcome in ending.outcomes().into_iter().filter(|outcome| !(is_halted && outcome.effect == Effect::Blocked)) {
        news.note(Some(&outcome.key), outcome.effect, &outcome.message);
    }
    // What has left git is forgotten, so that it is told of again if it comes back.
    if sees_all && ending.is_success() {
        let present: BTreeSet<String> = ending.outcomes().iter().map(|outcome| subject(Some(&outcome.key))).collect();
        news.notified.retain(|subject, _| present.contains(subject));
    }
    news.events.sort_by_key(|event| event.change);
    news
}

impl<'a> News<'a> {
    fn note(&mut self, key: Option<&'a ObjectKey>, effect: Effect, message: &str) {
        let subject = subject(key);
        let change = match (self.notified.get(&subject), effect) {
            (None | Some(Effect::Blocked), Effect::Failed) => Change::Failed,
            (None, Effect::Blocked) => Change::Blocked,
            // To be held back or suspended after a failure is no recovery.
            (None, _) | (_, Effect::Failed | Effect::Blocked | Effect::Skipped) => return,
            (Some(_), _) => Change::Recovered,
        };
        if change == Change::Recovered {
            self.notified.remove(&subject);
        } else {
            self.notified.insert(subject, effect);
        }
        self.events.push(Event { change, key, message: message.to_owned() });
    }
}

fn subject(key: Option<&ObjectKey>) -> String {
    digest(&key.map(ToString::to_string).unwrap_or_default()).chars().take(SUBJECT_LENGTH).collect()
}

#[cfg(test)]
mod tests {
    use Effect::*;
    use foresail_flux::Kind;
    use foresail_kube::ObjectId;

    use super::*;
    use crate::outcome::{Outcome, Report};

    /// Each run has that result for one release, or with none doesn't have the release.
    #[test]
    fn a_failure_and_its_recovery_are_told_once_each() {
        let key = ObjectKey::new(Kind::HelmRelease, ObjectId::new("shop", "cart"));
        let cases: [(&[Option<Effect>], &str); 6] = [
            (&[Some(Installed), Some(Skipped), Some(Drifted)], ""),
            (&[Some(Failed), Some(Failed), Some(Upgraded), Some(Unchanged)], "failed recovered"),
            (&[Some(Failed), Some(Blocked), Some(Skipped), Some(Failed)], "failed"),
            (&[Some(Blocked), Some(Blocked), Some(Failed), Some(Pruned)], "blocked failed recovered"),
            (&[Some(Failed), Some(Unchanged), Some(Failed)], "failed recovered failed"),
            (&[Some(Failed), None, Some(Failed)], "failed failed"),
        ];
        for (results, expected) in cases {
            let mut notified = Notified::new();
            let mut told = Vec::new();
            for result in results {
                // A namesake that is well, as another release with a masked name may be, changes nothing.
                let outcomes = result
                    .iter()
                    .flat_map(|effect| [Unchanged, *effect])
                    .map(|effect| Outcome::new(&key, effect, ""))
                    .collect();
                let report = Report { outcomes, ..Report::default() };
                let news = since(notified, Ending::Reported(&report), true);
                told.extend(news.events.iter().map(|event| event.change.as_str()));
                notified = news.notified;
            }
            assert_eq!(told.join(" "), expected, "{results:?}");
        }
    }
}

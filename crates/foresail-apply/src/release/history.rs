//! What the labels and annotations of a release's Secrets say. A run that has nothing to do reads no more.

use std::collections::BTreeMap;
use std::fmt;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::policy::Action;
use super::provenance::Provenance;
use crate::installation::Installation;
use crate::json::{annotation, label, text};

/// An annotation, since `helm upgrade` and `helm rollback` would copy a label to revisions that we didn't make.
pub(super) const STAMP: &str = "foresail/stamp";
const FAILURES: &str = "foresail/failures";
/// How far ahead the clock of the machine that runs `helm` may be.
const CLOCK_SKEW: SignedDuration = SignedDuration::from_secs(60);

/// Where Helm keeps a release.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Address {
    pub namespace: String,
    pub name: String,
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.namespace, self.name)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Status {
    Pending(Action),
    Deployed,
    Superseded,
    Failed,
    Uninstalling,
    Uninstalled,
}

impl Status {
    const NAMES: [(Self, &str); 8] = [
        (Self::Pending(Action::Install), "pending-install"),
        (Self::Pending(Action::Upgrade), "pending-upgrade"),
        (Self::Pending(Action::Rollback), "pending-rollback"),
        (Self::Deployed, "deployed"),
        (Self::Superseded, "superseded"),
        (Self::Failed, "failed"),
        (Self::Uninstalling, "uninstalling"),
        (Self::Uninstalled, "uninstalled"),
    ];

    /// Helm's `unknown` counts as failed.
    fn parse(name: &str) -> Self {
        Self::NAMES.iter().find(|(_, known)| *known == name).map_or(Self::Failed, |(status, _)| *status)
    }

    pub(crate) fn as_str(self) -> &'static str {
        Self::NAMES.iter().find(|(known, _)| *known == self).map_or("unknown", |(_, name)| name)
    }
}

/// What foresail notes on a revision that it makes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Stamp {
    /// The digest of what was rendered.
    pub inputs: String,
    pub action: Action,
    /// Whether it is marked as failed through no fault of its own, and is to be taken up again.
    pub is_interrupted: bool,
    /// Whether what interrupted it was a refusal by the API server.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_refused: bool,
    /// Whether objects other than Secrets may hold secrets.
    pub has_secrets: bool,
    pub provenance: Provenance,
}

impl Default for Stamp {
    fn default() -> Self {
        Self {
            inputs: String::new(),
            action: Action::default(),
            is_interrupted: false,
            is_refused: false,
            has_secrets: true,
            provenance: Provenance::default(),
        }
    }
}

/// The attempts that have failed. They are counted in the ledger.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Failures {
    /// The digest of the inputs and the spec: a change to either starts the count anew.
    pub attempt: String,
    pub count: u32,
    /// The rest is about the last of them.
    pub action: Action,
    pub revision: u32,
    pub message: String,
    /// Whether its objects were applied, and only did not become ready.
    pub is_unready: bool,
    #[serde(rename = "owesRemedy")]
    pub needs_remediation: bool,
    /// Whose they are, in a count that lies beside the records.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provenance: Option<Provenance>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Revision {
    pub number: u32,
    pub status: Status,
    pub stamp: Option<Stamp>,
    /// When its record was created, or last changed if the record says so.
    pub written: Option<Timestamp>,
}

impl Revision {
    pub(super) fn of(secret: &Value) -> Option<Self> {
        let created = text(&secret["metadata"]["creationTimestamp"]).parse().ok();
        let modified = label(secret, "modifiedAt").parse().ok().and_then(|time| Timestamp::from_second(time).ok());
        Some(Self {
            number: label(secret, "version").parse().ok()?,
            status: Status::parse(label(secret, "status")),
            stamp: serde_json::from_str(annotation(secret, STAMP)).ok(),
            written: created.max(modified.filter(|time| time.duration_since(Timestamp::now()) < CLOCK_SKEW)),
        })
    }

    /// Whether objects other than Secrets may hold secrets. Of a revision that another program made, nothing is known.
    pub(super) fn may_hold_secrets(&self) -> bool {
        self.stamp.as_ref().is_none_or(|stamp| stamp.has_secrets)
    }

    pub(crate) fn is_made_from(&self, inputs: &str) -> bool {
        self.stamp.as_ref().is_some_and(|stamp| stamp.inputs == inputs)
    }

    /// Whether it was begun, and neither succeeded nor failed by itself.
    pub(crate) fn is_unfinished(&self) -> bool {
        match self.status {
            Status::Pending(_) => true,
            Status::Failed => self.stamp.as_ref().is_some_and(|stamp| stamp.is_interrupted),
            _ => false,
        }
    }
}

#[derive(Debug, Clone, Default)]
pub(crate) struct History {
    /// Oldest first.
    pub revisions: Vec<Revision>,
    /// A count in the Secret `foresail.failures.<release>`, which has yet to move into the ledger.
    pub failures: Option<Failures>,
}

impl History {
    pub(crate) fn of_all(secrets: &[Value]) -> BTreeMap<Address, Self> {
        let mut all: BTreeMap<Address, Self> = BTreeMap::new();
        for secret in secrets {
            let namespace = text(&secret["metadata"]["namespace"]).to_owned();
            let history = all.entry(Address { namespace, name: label(secret, "name").to_owned() }).or_default();
            match label(secret, "owner") {
                "helm" => history.revisions.extend(Revision::of(secret)),
                _ => history.failures = serde_json::from_str(annotation(secret, FAILURES)).ok(),
            }
        }
        all.values_mut().for_each(|history| history.revisions.sort_by_key(|revision| revision.number));
        all
    }

    pub(crate) fn latest(&self) -> Option<&Revision> {
        self.revisions.last()
    }

    /// The latest revision, unless the release is uninstalled.
    pub(crate) fn current(&self) -> Option<&Revision> {
        self.latest().filter(|latest| latest.status != Status::Uninstalled)
    }

    pub(crate) fn is_deployed(&self) -> bool {
        self.latest().is_some_and(|latest| latest.status == Status::Deployed)
    }

    pub(super) fn next_number(&self) -> u32 {
        self.latest().map_or(1, |latest| latest.number.saturating_add(1))
    }

    /// What the newest stamp since the last uninstall says.
    pub(crate) fn stamped(&self) -> Option<&Provenance> {
        self.since_uninstall().iter().rev().find_map(|revision| Some(&revision.stamp.as_ref()?.provenance))
    }

    /// The installation that the stamps name.
    pub(crate) fn maker(&self) -> Option<&Installation> {
        self.stamped().map(|provenance| &provenance.installation)
    }

    /// The names that any of its records knows to be made from secrets.
    pub(crate) fn secret_names(&self) -> impl Iterator<Item = &String> {
        let stamped = self.revisions.iter().flat_map(|revision| &revision.stamp).map(|stamp| &stamp.provenance);
        let counted = self.failures.iter().flat_map(|failures| &failures.provenance);
        stamped.chain(counted).flat_map(|provenance| &provenance.secret_names)
    }

    fn since_uninstall(&self) -> &[Revision] {
        self.revisions.rsplit(|revision| revision.status == Status::Uninstalled).next().unwrap_or_default()
    }

    /// The last revision that worked. None is `deployed` for a moment before the next one is.
    pub(crate) fn last_good(&self) -> Option<&Revision> {
        let last = |status| self.since_uninstall().iter().rfind(|revision| revision.status == status);
        last(Status::Deployed).or_else(|| last(Status::Superseded))
    }

    /// The revisions whose objects may be in the cluster: the last that worked, and every attempt since.
    pub(crate) fn in_effect(&self) -> impl DoubleEndedIterator<Item = &Revision> {
        let first = self.last_good().map_or(0, |revision| revision.number);
        self.since_uninstall().iter().filter(move |revision| revision.number >= first)
    }

    pub(crate) fn had_secrets(&self) -> bool {
        self.in_effect().any(Revision::may_hold_secrets)
    }

    /// The oldest revisions, which must go for `limit` to remain with one more. The last that worked stays.
    pub(crate) fn excess(&self, newest: u32, limit: usize) -> Vec<u32> {
        let older = || self.revisions.iter().map(|revision| revision.number).filter(|number| *number < newest);
        let spared = self.last_good().map(|revision| revision.number);
        older().filter(|number| Some(*number) != spared).take((older().count() + 1).saturating_sub(limit)).collect()
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    /// Words such as `deployed:a`: a status and, for one of ours, its inputs. `!` marks an interrupted upgrade.
    pub(crate) fn history(words: &str) -> History {
        let revision = |(word, number): (&str, u32)| {
            let (status, inputs) = word.split_once(':').map_or((word, None), |(status, inputs)| (status, Some(inputs)));
            let stamp = inputs.map(|inputs| Stamp {
                inputs: inputs.trim_end_matches('!').into(),
                action: match Status::parse(status) {
                    Status::Pending(action) => action,
                    _ => Action::Upgrade,
                },
                is_interrupted: inputs.ends_with('!'),
                has_secrets: false,
                ..Stamp::default()
            });
            Revision { number, status: Status::parse(status), stamp, written: Some(Timestamp::UNIX_EPOCH) }
        };
        History { revisions: words.split_whitespace().zip(1..).map(revision).collect(), failures: None }
    }

    #[test]
    fn every_attempt_since_the_last_success_is_in_effect() {
        let in_effect = |words| history(words).in_effect().map(|revision| revision.number).collect::<Vec<_>>();
        assert_eq!(in_effect("superseded deployed failed failed"), [2, 3, 4]);
        assert_eq!(in_effect("superseded superseded pending-upgrade"), [2, 3]);
        assert_eq!(in_effect("superseded uninstalled failed"), [3]);
    }

    #[test]
    fn another_programs_revision_may_have_held_secrets() {
        assert!(history("deployed failed:a").had_secrets());
        assert!(!history("superseded deployed:a").had_secrets());
    }

    #[test]
    fn trimming_spares_what_a_rollback_needs() {
        assert_eq!(history("superseded superseded deployed").excess(4, 3), [1]);
        assert_eq!(history("deployed failed failed failed").excess(4, 2), [2, 3]);
        assert_eq!(history("deployed").excess(2, 1), [0; 0]);
    }
}

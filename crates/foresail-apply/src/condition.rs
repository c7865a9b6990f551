//! The ledger's two small documents: a result that needs attention, and a suspension.

use foresail_flux::{Kind, ObjectKey};
use foresail_kube::ObjectId;
use serde::{Deserialize, Serialize};

use crate::installation::Installation;
use crate::ledger::{self, Document};
use crate::outcome::{Effect, Outcome};

const MAX_MESSAGE: usize = 4000;

/// A release or a Kustomization that is failed, blocked, skipped or drifted. It is deleted when that is over.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Condition {
    pub installation: Installation,
    pub kind: String,
    pub namespace: String,
    pub name: String,
    pub result: Effect,
    pub message: String,
    pub revision: Option<u32>,
    /// When it first had this result.
    pub since: String,
    /// Whether it has failed since it was last well. To be blocked or skipped after a failure is no recovery.
    pub has_failed: bool,
}

impl Condition {
    /// What the ledger is to hold after `outcome`.
    pub(crate) fn after(installation: &Installation, earlier: Option<&Self>, outcome: &Outcome) -> Option<Self> {
        if !matches!(outcome.effect, Effect::Failed | Effect::Blocked | Effect::Skipped | Effect::Drifted) {
            return None;
        }
        let alike = earlier.filter(|earlier| earlier.result == outcome.effect);
        if alike.is_some() && outcome.already_reported {
            return alike.cloned();
        }
        let had_failed = earlier.is_some_and(|earlier| earlier.has_failed);
        Some(Self {
            installation: installation.clone(),
            kind: outcome.key.kind.to_string(),
            namespace: outcome.key.id.namespace.to_string(),
            name: outcome.key.id.name.to_string(),
            result: outcome.effect,
            message: shortened(&outcome.message).to_owned(),
            revision: outcome.revision,
            since: alike.map_or_else(ledger::now, |alike| alike.since.clone()),
            has_failed: outcome.effect == Effect::Failed || (had_failed && outcome.effect != Effect::Drifted),
        })
    }

    pub(crate) fn key(&self) -> Option<ObjectKey> {
        Some(ObjectKey::new(Kind::named(&self.kind)?, ObjectId::new(&self.namespace, &self.name)))
    }

    /// What the next outcome has as its [`Outcome::previous`].
    pub(crate) fn as_previous(&self) -> Effect {
        if self.has_failed { Effect::Failed } else { self.result }
    }
}

impl Document for Condition {
    const KIND: &'static str = "condition";

    fn subject(&self) -> String {
        format!("{} {} {}/{}", self.installation.as_str(), self.kind, self.namespace, self.name)
    }
}

/// A HelmRelease that `foresail suspend` holds. No run writes these, so none can undo one.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Suspension {
    pub installation: Installation,
    pub namespace: String,
    pub name: String,
    pub since: String,
}

impl Suspension {
    pub(crate) const REASON: &str = "it is suspended until `foresail resume`";

    pub(crate) fn id(&self) -> ObjectId {
        ObjectId::new(&self.namespace, &self.name)
    }
}

impl Document for Suspension {
    const KIND: &'static str = "suspension";

    fn subject(&self) -> String {
        format!("{} {}", self.installation.as_str(), self.id())
    }
}

/// As much of a message as the ledger keeps.
pub(crate) fn shortened(message: &str) -> &str {
    &message[..message.floor_char_boundary(MAX_MESSAGE)]
}

#[cfg(test)]
mod tests {
    use Effect::*;

    use super::*;

    #[test]
    fn a_failure_is_remembered_until_it_is_over() {
        let key = ObjectKey::new(Kind::HelmRelease, ObjectId::new("shop", "cart"));
        let cases: [(&[Effect], _); 6] = [
            (&[Installed], None),
            (&[Failed, Unchanged], None),
            (&[Blocked], Some(Blocked)),
            (&[Failed, Blocked, Skipped], Some(Failed)),
            (&[Failed, Drifted], Some(Drifted)),
            (&[Failed, Upgraded, Blocked], Some(Blocked)),
        ];
        for (results, expected) in cases {
            let last = results.iter().fold(None, |earlier: Option<Condition>, effect| {
                Condition::after(&Installation::default(), earlier.as_ref(), &Outcome::new(&key, *effect, ""))
            });
            assert_eq!(last.as_ref().map(Condition::as_previous), expected, "{results:?}");
        }
    }
}

//! How the last run ended. It is an annotation of the Lease, so a run with nothing to do writes no more than that.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::installation::Installation;
use crate::json::{annotation, map_at};
use crate::ledger;
use crate::outcome::Effect;

const LAST_RUN: &str = "foresail/last-run";

/// What a notification has said to be failed or blocked, and none has yet said to have recovered.
pub(crate) type Notified = BTreeMap<String, Effect>;

/// A run that held the Lease to its end.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct LastRun {
    /// None if it ended before it had read the repository.
    pub(crate) installation: Option<Installation>,
    /// Empty if it read none.
    pub commit: String,
    /// When it ended, in RFC 3339.
    pub time: String,
    /// Whether all that was asked for was done.
    pub is_success: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) notified: Option<Notified>,
}

impl LastRun {
    /// Those on a Lease: one for each installation that uses it.
    pub(crate) fn all_on(lease: &Value) -> Vec<Self> {
        serde_json::from_str(annotation(lease, LAST_RUN)).unwrap_or_default()
    }

    /// Whether it may have been a run of `installation`.
    pub(crate) fn is_of(&self, installation: &Installation) -> bool {
        self.installation.as_ref().is_none_or(|own| own == installation)
    }
}

/// The run that holds the Lease, and those before it. It counts as failed until [`reconcile`](crate::reconcile) says
/// otherwise.
#[derive(Debug, Default)]
pub struct RunLog {
    earlier: Vec<LastRun>,
    pub(crate) current: LastRun,
}

impl RunLog {
    pub(crate) fn of(lease: &Value) -> Self {
        Self { earlier: LastRun::all_on(lease), current: LastRun::default() }
    }

    /// The installation's run before this one. A dry run knows of none.
    pub fn previous(&self) -> Option<&LastRun> {
        self.earlier.iter().rfind(|run| self.current.installation.as_ref().is_none_or(|own| run.is_of(own)))
    }

    /// A run that sends no notification hands on what those before it have told.
    pub(crate) fn notified(&self) -> Notified {
        self.current.notified.clone().or_else(|| self.previous()?.notified.clone()).unwrap_or_default()
    }

    pub(crate) fn write_to(&self, lease: &mut Value) {
        let mut runs = self.earlier.clone();
        runs.retain(|run| run.installation.is_some() && run.installation != self.current.installation);
        let notified = Some(self.notified()).filter(|notified| !notified.is_empty());
        runs.push(LastRun { time: ledger::now(), notified, ..self.current.clone() });
        map_at(map_at(lease, "metadata"), "annotations")[LAST_RUN] = json!(json!(runs).to_string());
    }
}

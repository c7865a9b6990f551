//! What a HelmRelease's spec says about applying it, with helm-controller's defaults.

use std::time::Duration;

use foresail_yaml::Node;
use serde::{Deserialize, Serialize};

use crate::json::{given, is_true};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(300);
const DEFAULT_HISTORY: i64 = 5;

/// How a revision comes about.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Action {
    Install,
    #[default]
    Upgrade,
    Rollback,
}

impl Action {
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Install => "install",
            Self::Upgrade => "upgrade",
            Self::Rollback => "rollback",
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum CrdPolicy {
    Skip,
    Create,
    CreateReplace,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Remedy {
    Rollback,
    Uninstall,
}

/// How often an action is tried again after it has failed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Retries {
    AtMost(u32),
    /// Once a run, for ever.
    Unlimited,
}

/// The settings that `install`, `upgrade`, `rollback` and `uninstall` have in common.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Manner {
    #[serde(rename = "timeoutMilliseconds", with = "milliseconds")]
    pub timeout: Duration,
    pub runs_hooks: bool,
    pub waits: bool,
}

/// It is stored with each revision, since the HelmRelease is gone by the time it is needed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Removal {
    pub manner: Manner,
    pub keeps_history: bool,
    pub propagation: String,
}

impl Default for Manner {
    fn default() -> Self {
        Removal::default().manner
    }
}

impl Default for Removal {
    fn default() -> Self {
        Policy(&Node::null()).removal()
    }
}

mod milliseconds {
    use super::{Deserialize, Duration};

    pub(super) fn serialize<S: serde::Serializer>(time: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_u64(time.as_millis().try_into().unwrap_or(u64::MAX))
    }

    pub(super) fn deserialize<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
        u64::deserialize(deserializer).map(Duration::from_millis)
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Policy<'a>(pub &'a Node);

impl<'a> Policy<'a> {
    fn of(self, action: Action) -> &'a Node {
        &self.0[action.as_str()]
    }

    pub(crate) fn manner(self, action: Action) -> Manner {
        self.manner_of(self.of(action))
    }

    fn manner_of(self, section: &Node) -> Manner {
        Manner {
            timeout: self.timeout_of(section),
            runs_hooks: !is_true(&section["disableHooks"]),
            waits: !is_true(&section["disableWait"]),
        }
    }

    fn timeout_of(self, section: &Node) -> Duration {
        let timeout = duration(&section["timeout"]).or(duration(&self.0["timeout"])).unwrap_or(DEFAULT_TIMEOUT);
        // Whole milliseconds, so that it equals its stored form.
        Duration::new(timeout.as_secs(), timeout.subsec_millis() * 1_000_000)
    }

    pub(crate) fn waits_for_jobs(self, action: Action) -> bool {
        !is_true(&self.of(action)["disableWaitForJobs"])
    }

    pub(crate) fn cleans_up(self, action: Action) -> bool {
        is_true(&self.of(action)["cleanupOnFail"])
    }

    /// Whether objects that belong to no release are adopted.
    pub(crate) fn adopts(self, action: Action) -> bool {
        !is_true(&self.of(action)["disableTakeOwnership"])
    }

    pub(crate) fn creates_namespace(self) -> bool {
        is_true(&self.0["install"]["createNamespace"]) && given(&self.0["targetNamespace"]).is_some()
    }

    pub(crate) fn crds(self, action: Action) -> CrdPolicy {
        match given(&self.of(action)["crds"]) {
            Some("Skip") => CrdPolicy::Skip,
            Some("CreateReplace") => CrdPolicy::CreateReplace,
            None if is_true(&self.of(action)["skipCRDs"]) => CrdPolicy::Skip,
            _ => CrdPolicy::Create,
        }
    }

    /// None if there is no limit.
    pub(crate) fn max_history(self) -> Option<usize> {
        usize::try_from(self.0["maxHistory"].as_i64().unwrap_or(DEFAULT_HISTORY)).ok().filter(|limit| *limit > 0)
    }

    pub(crate) fn retries(self, action: Action) -> Retries {
        let written = u32::try_from(self.of(action)["remediation"]["retries"].as_i64().unwrap_or_default());
        written.ok().filter(|_| !self.only_retries(action)).map_or(Retries::Unlimited, Retries::AtMost)
    }

    fn only_retries(self, action: Action) -> bool {
        self.of(action)["strategy"]["name"].as_str() == Some("RetryOnFailure")
    }

    /// What is done once `action` has failed for the `count`th time.
    pub(crate) fn remedy(self, action: Action, count: u32) -> Option<Remedy> {
        let remediation = &self.of(action)["remediation"];
        let is_due = match self.retries(action) {
            Retries::Unlimited => !self.only_retries(action),
            Retries::AtMost(retries) => {
                let after_last = remediation["remediateLastFailure"].as_bool();
                count <= retries || after_last.unwrap_or(action == Action::Upgrade && retries > 0)
            }
        };
        let uninstalls = action == Action::Install || remediation["strategy"].as_str() == Some("uninstall");
        is_due.then_some(if uninstalls { Remedy::Uninstall } else { Remedy::Rollback })
    }

    /// The time that each test gets, if they are run after `action`.
    pub(crate) fn test_timeout(self, action: Action) -> Option<Duration> {
        (is_true(&self.0["test"]["enable"]) && action != Action::Rollback).then(|| self.timeout_of(&self.0["test"]))
    }

    pub(crate) fn runs_test(self, name: &str) -> bool {
        let filters = self.0["test"]["filters"].items().iter();
        let (excluded, included): (Vec<_>, Vec<_>) = filters.partition(|filter| is_true(&filter["exclude"]));
        let names = |filters: &[&Node]| filters.iter().any(|filter| filter["name"].as_str() == Some(name));
        !names(&excluded) && (included.is_empty() || names(&included))
    }

    pub(crate) fn ignores_test_failures(self, action: Action) -> bool {
        let own = self.of(action)["remediation"]["ignoreTestFailures"].as_bool();
        own.unwrap_or(is_true(&self.0["test"]["ignoreFailures"]))
    }

    pub(crate) fn removal(self) -> Removal {
        let section = &self.0["uninstall"];
        let propagation = match given(&section["deletionPropagation"]) {
            Some("foreground") => "Foreground",
            Some("orphan") => "Orphan",
            _ => "Background",
        };
        let keeps_history = is_true(&section["keepHistory"]);
        Removal { manner: self.manner_of(section), keeps_history, propagation: propagation.into() }
    }
}

pub(crate) fn duration(field: &Node) -> Option<Duration> {
    foresail_compat::Duration::parse(given(field)?).ok().map(foresail_compat::Duration::to_std)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn remedies_follow_fluxs_defaults() {
        use Action::{Install, Upgrade};
        use Remedy::{Rollback, Uninstall};
        let cases = [
            ("{}", Install, [None, None]),
            ("{}", Upgrade, [None, None]),
            ("{install: {remediation: {retries: 1}}}", Install, [Some(Uninstall), None]),
            ("{install: {remediation: {remediateLastFailure: true}}}", Install, [Some(Uninstall); 2]),
            ("{upgrade: {remediation: {retries: 1}}}", Upgrade, [Some(Rollback); 2]),
            ("{upgrade: {remediation: {retries: 1, remediateLastFailure: false}}}", Upgrade, [Some(Rollback), None]),
            ("{upgrade: {remediation: {retries: -1, strategy: uninstall}}}", Upgrade, [Some(Uninstall); 2]),
            ("{upgrade: {strategy: {name: RetryOnFailure}, remediation: {retries: 3}}}", Upgrade, [None, None]),
        ];
        for (spec, action, expected) in cases {
            let node = foresail_yaml::helm::parse(spec, None).unwrap();
            assert_eq!([1, 2].map(|count| Policy(&node).remedy(action, count)), expected, "{spec}");
        }
    }
}

//! How a HelmRelease is installed, upgraded, tested, rolled back and uninstalled.

use std::time::Duration;

use foresail_kube::field::{is_true, text};
use foresail_yaml::Node;

use crate::view::duration;

/// What Helm does to a release. Each has a section of that name in the HelmRelease.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[expect(missing_docs, reason = "each variant is Helm's command of that name")]
pub enum Action {
    Install,
    Upgrade,
    Rollback,
    Uninstall,
}

impl Action {
    /// Its name, in lower case.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Install => "install",
            Self::Upgrade => "upgrade",
            Self::Rollback => "rollback",
            Self::Uninstall => "uninstall",
        }
    }
}

/// What an action does with a chart's `crds/`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CrdPolicy {
    /// Nothing.
    Skip,
    /// Makes those that don't exist.
    Create,
    /// Also updates those that do.
    CreateReplace,
}

/// What is done after an action has failed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Remediation {
    /// The last good revision is put back.
    Rollback,
    /// The release is uninstalled.
    Uninstall,
}

/// How often an action is tried again after it has failed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Retries {
    /// This often.
    AtMost(u32),
    /// For ever.
    Unlimited,
}

/// What becomes of the dependents of the objects that an uninstall deletes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[expect(missing_docs, reason = "each variant is Kubernetes' propagation policy of that name")]
pub enum DeletionPropagation {
    Background,
    Foreground,
    Orphan,
}

impl DeletionPropagation {
    /// As the API server spells it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Background => "Background",
            Self::Foreground => "Foreground",
            Self::Orphan => "Orphan",
        }
    }
}

/// The settings of one [`Action`].
#[derive(Debug, Clone, Copy)]
pub struct ActionSpec<'a> {
    action: Action,
    /// The HelmRelease's.
    spec: &'a Node,
    default_timeout: Duration,
}

impl<'a> ActionSpec<'a> {
    pub(crate) fn new(action: Action, spec: &'a Node, default_timeout: Duration) -> Self {
        Self { action, spec, default_timeout }
    }

    /// The node that it views.
    pub fn node(self) -> &'a Node {
        &self.spec[self.action.as_str()]
    }

    /// How long it may take.
    pub fn timeout(self) -> Duration {
        duration(&self.node()["timeout"]).unwrap_or(self.default_timeout)
    }

    /// Whether it runs the chart's hooks.
    pub fn runs_hooks(self) -> bool {
        !is_true(&self.node()["disableHooks"])
    }

    /// Whether it waits for the objects to be ready, or gone.
    pub fn waits(self) -> bool {
        !is_true(&self.node()["disableWait"])
    }

    /// Whether that wait includes Jobs.
    pub fn waits_for_jobs(self) -> bool {
        !is_true(&self.node()["disableWaitForJobs"])
    }

    /// Whether the values are checked against the chart's schema.
    pub fn validates_schema(self) -> bool {
        !is_true(&self.node()["disableSchemaValidation"])
    }

    /// Whether objects that belong to no release are adopted.
    pub fn takes_ownership(self) -> bool {
        !is_true(&self.node()["disableTakeOwnership"])
    }

    /// Whether the objects that it made are deleted if it fails.
    pub fn cleanup_on_fail(self) -> bool {
        is_true(&self.node()["cleanupOnFail"])
    }

    /// Whether an uninstall keeps Helm's records.
    pub fn keep_history(self) -> bool {
        is_true(&self.node()["keepHistory"])
    }

    /// How an uninstall deletes.
    pub fn deletion_propagation(self) -> DeletionPropagation {
        match text(&self.node()["deletionPropagation"]) {
            Some("foreground") => DeletionPropagation::Foreground,
            Some("orphan") => DeletionPropagation::Orphan,
            _ => DeletionPropagation::Background,
        }
    }

    /// What it does with `crds/`. Flux's code makes missing ones on an upgrade too, whatever its manual says.
    pub fn crds(self) -> CrdPolicy {
        let is_skipped = is_true(&self.node()["skipCRDs"]);
        match text(&self.node()["crds"]) {
            Some("Skip") => CrdPolicy::Skip,
            Some("CreateReplace") => CrdPolicy::CreateReplace,
            None if is_skipped => CrdPolicy::Skip,
            _ => CrdPolicy::Create,
        }
    }

    /// As [`Self::crds`], as far as Flux promises it: its manual and its CRD give `Skip` for an upgrade that names none.
    pub fn promised_crds(self) -> CrdPolicy {
        if self.action == Action::Upgrade && self.node()["crds"].is_null() { CrdPolicy::Skip } else { self.crds() }
    }

    /// Whether an upgrade starts from the values, and the chart's defaults, of the revision before.
    pub fn preserves_values(self) -> bool {
        is_true(&self.node()["preserveValues"])
    }

    /// How often it is tried again.
    pub fn retries(self) -> Retries {
        match u32::try_from(self.node()["remediation"]["retries"].as_i64().unwrap_or_default()) {
            Ok(retries) if !self.only_retries() => Retries::AtMost(retries),
            _ => Retries::Unlimited,
        }
    }

    /// What is done once it has failed for the `count`th time.
    pub fn remediation(self, count: u32) -> Option<Remediation> {
        let remediation = &self.node()["remediation"];
        let is_due = match self.retries() {
            Retries::Unlimited => !self.only_retries(),
            Retries::AtMost(retries) => {
                let after_last = remediation["remediateLastFailure"].as_bool();
                count <= retries || after_last.unwrap_or(self.action == Action::Upgrade && retries > 0)
            }
        };
        let uninstalls = self.action == Action::Install || text(&remediation["strategy"]) == Some("uninstall");
        is_due.then_some(if uninstalls { Remediation::Uninstall } else { Remediation::Rollback })
    }

    /// Whether it counts as a success although the tests that follow it fail.
    pub fn ignores_test_failures(self) -> bool {
        let own = self.node()["remediation"]["ignoreTestFailures"].as_bool();
        own.unwrap_or(is_true(&self.spec["test"]["ignoreFailures"]))
    }

    fn only_retries(self) -> bool {
        text(&self.node()["strategy"]["name"]) == Some("RetryOnFailure")
    }
}

/// A HelmRelease's `test`.
#[derive(Debug, Clone, Copy)]
pub struct TestSpec<'a> {
    node: &'a Node,
    default_timeout: Duration,
}

impl<'a> TestSpec<'a> {
    pub(crate) fn new(node: &'a Node, default_timeout: Duration) -> Self {
        Self { node, default_timeout }
    }

    /// Whether tests are run after an install or an upgrade.
    pub fn is_enabled(self) -> bool {
        is_true(&self.node["enable"])
    }

    /// The time that each test gets.
    pub fn timeout(self) -> Duration {
        duration(&self.node["timeout"]).unwrap_or(self.default_timeout)
    }

    /// Whether `filters` let the test of this name run.
    pub fn runs(self, name: &str) -> bool {
        let filters = self.node["filters"].items().iter();
        let (excluded, included): (Vec<_>, Vec<_>) = filters.partition(|filter| is_true(&filter["exclude"]));
        let names = |filters: &[&Node]| filters.iter().any(|filter| filter["name"].as_str() == Some(name));
        !names(&excluded) && (included.is_empty() || names(&included))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn remediation_follows_fluxs_defaults() {
        use Action::{Install, Upgrade};
        use Remediation::{Rollback, Uninstall};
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
            let settings = ActionSpec::new(action, &node, Duration::ZERO);
            assert_eq!([1, 2].map(|count| settings.remediation(count)), expected, "{spec}");
        }
    }
}

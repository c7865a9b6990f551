//! The parts of a HelmRelease's settings that are stored.

use std::time::Duration;

use foresail_flux::{ActionSpec, HelmRelease};
use foresail_yaml::Node;
use serde::{Deserialize, Serialize};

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
        self.in_flux().as_str()
    }

    /// What `release` says about it.
    pub(crate) fn settings(self, release: HelmRelease) -> ActionSpec {
        release.action(self.in_flux())
    }

    /// A rollback copies a revision, so to render in its place is to upgrade.
    pub(super) fn rendered_anew(self) -> Self {
        if self == Self::Rollback { Self::Upgrade } else { self }
    }

    fn in_flux(self) -> foresail_flux::Action {
        match self {
            Self::Install => foresail_flux::Action::Install,
            Self::Upgrade => foresail_flux::Action::Upgrade,
            Self::Rollback => foresail_flux::Action::Rollback,
        }
    }
}

/// A HelmRelease's `uninstall`. It is stored, since the HelmRelease is gone by the time it is needed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Removal {
    #[serde(rename = "manner")]
    pub options: ActionOptions,
    pub keeps_history: bool,
    pub propagation: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct ActionOptions {
    #[serde(rename = "timeoutMilliseconds", with = "milliseconds")]
    pub timeout: Duration,
    pub runs_hooks: bool,
    pub waits: bool,
}

impl Removal {
    pub(crate) fn of(release: HelmRelease) -> Self {
        let uninstall = release.action(foresail_flux::Action::Uninstall);
        // Whole milliseconds, so that it equals its stored form.
        let timeout = Duration::new(uninstall.timeout().as_secs(), uninstall.timeout().subsec_millis() * 1_000_000);
        Self {
            options: ActionOptions { timeout, runs_hooks: uninstall.runs_hooks(), waits: uninstall.waits() },
            keeps_history: uninstall.keep_history(),
            propagation: uninstall.deletion_propagation().as_str().to_owned(),
        }
    }
}

impl Default for Removal {
    fn default() -> Self {
        Self::of(HelmRelease(&Node::null()))
    }
}

impl Default for ActionOptions {
    fn default() -> Self {
        Removal::default().options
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

//! Who applies: one name, one namespace for its Lease, one repository and one entry folder.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The label that says under which `--name` a Lease, an inventory or a part of the ledger was written.
pub(crate) const INSTALLATION: &str = "foresail/installation";

/// As clusters store it: `<Lease namespace>/<name> <host>/<path> <entry folder>`.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Installation(String);

impl Installation {
    pub(crate) fn new(namespace: &str, name: &str, repository: &str, entry: &str) -> Self {
        Self(format!("{namespace}/{name} {repository} {entry}"))
    }

    /// Where its Lease and its ledger are.
    pub(crate) fn namespace(&self) -> &str {
        self.part(0).split_once('/').unwrap_or_default().0
    }

    pub(crate) fn name(&self) -> &str {
        self.part(0).split_once('/').unwrap_or_default().1
    }

    /// Empty for a folder that has no git remote.
    pub(crate) fn repository(&self) -> &str {
        self.part(1)
    }

    pub(crate) fn entry(&self) -> &str {
        self.part(2)
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }

    /// Why this installation leaves alone `what`, which `maker` made, and what to do about it.
    pub(crate) fn refusal(&self, what: &str, maker: &Self) -> String {
        let advice = if (self.repository(), self.entry()) == (maker.repository(), maker.entry()) {
            format!("to run as that one, pass `--lease-namespace {} --name {}`", maker.namespace(), maker.name())
        } else {
            "check that this is the right cluster".to_owned()
        };
        format!(
            "{what} was made by another installation, {maker}; {advice}. To take it over, stop the other and pass \
             `--take-ownership` once"
        )
    }

    fn part(&self, index: usize) -> &str {
        self.0.splitn(3, ' ').nth(index).unwrap_or_default()
    }
}

impl fmt::Display for Installation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}, which applies `{}`", self.namespace(), self.name(), self.entry())?;
        match self.repository() {
            "" => Ok(()),
            repository => write!(f, " of {repository}"),
        }
    }
}

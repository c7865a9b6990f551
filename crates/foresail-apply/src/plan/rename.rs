//! What HelmReleases stood for before their releases' names or namespaces changed.

use std::collections::BTreeMap;

use foresail_flux::ObjectKey;

use super::candidates::{Turns, is_let_go, successor};
use super::desired::Desired;
use super::observed::Observed;
use crate::release::{Entry, Owner};

#[derive(Debug, Default)]
pub(crate) struct Renames<'a> {
    /// The releases that a HelmRelease had under another name or target namespace. They must be uninstalled first.
    pub to_uninstall: BTreeMap<ObjectKey, Vec<&'a Entry>>,
    /// By their marks, the releases that are stored where nothing stands for them. Their records can move.
    pub movable: BTreeMap<Owner, &'a Entry>,
}

impl<'a> Renames<'a> {
    pub(crate) fn of(desired: &'a Desired, observed: &'a Observed) -> Self {
        let turns = &Turns::default();
        let mut renames = Self::default();
        for entry in observed.managed(&desired.installation) {
            let key = entry.provenance.key();
            if desired.has(&key)
                && is_let_go(desired, observed, turns, entry)
                && successor(desired, observed, turns, entry).is_none()
            {
                renames.to_uninstall.entry(key).or_default().push(entry);
            }
            if !desired.addresses.contains_key(&entry.address) && observed.flux.holder_of(&entry.address).is_none() {
                renames.movable.insert(entry.mark(), entry);
            }
        }
        renames
    }
}

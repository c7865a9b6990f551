//! The revision of a release that is rendered for a cluster, real or foretold, and its `lookup`.

use std::collections::HashMap;
use std::sync::Mutex;

use foresail_helm::Lookup;
use foresail_runtime::lock;
use foresail_yaml::Node;

use crate::secrets::decoy::Decoy;

/// The revision that a job renders.
pub(crate) struct Target<'a> {
    pub(super) revision: u32,
    pub(super) is_upgrade: bool,
    /// What a forecast draws its random values from; none for a real cluster.
    pub(super) seed: Option<u64>,
    pub(super) preserved: Option<Preserved>,
    lookup: &'a (dyn Lookup + Sync),
    /// A decoy's job must see the objects that the real one saw.
    found: Mutex<HashMap<[String; 4], Option<Node>>>,
}

/// What an upgrade with `preserveValues` takes from the revision before.
#[derive(Debug, Clone)]
pub struct Preserved {
    /// Its chart's defaults, which take the place of the new chart's.
    pub defaults: Node,
    /// The values that it was given, over which the new ones are merged.
    pub values: Node,
}

/// `lookup` for one job.
pub(super) struct Lookups<'a>(pub &'a Target<'a>, pub Option<Decoy>);

impl<'a> Target<'a> {
    pub(crate) fn new(revision: u32, is_upgrade: bool, lookup: &'a (dyn Lookup + Sync)) -> Self {
        Self { revision, is_upgrade, seed: None, preserved: None, lookup, found: Mutex::default() }
    }

    pub(crate) fn foretold(self, seed: u64) -> Self {
        Self { seed: Some(seed), ..self }
    }

    pub(crate) fn preserving(self, preserved: Option<Preserved>) -> Self {
        Self { preserved, ..self }
    }

    pub(super) fn has_read_secrets(&self) -> bool {
        lock(&self.found).values().flatten().any(Node::has_secrets)
    }
}

impl Lookup for Lookups<'_> {
    fn lookup(&self, api_version: &str, kind: &str, namespace: &str, name: &str) -> Result<Option<Node>, String> {
        let Self(target, decoy) = self;
        let question = [api_version, kind, namespace, name].map(str::to_owned);
        let known = lock(&target.found).get(&question).cloned();
        if let Some(decoy) = decoy {
            return Ok(known.flatten().map(|object| decoy.of_object(&object)));
        }
        let found = known.map_or_else(|| target.lookup.lookup(api_version, kind, namespace, name), Ok)?;
        lock(&target.found).insert(question, found.clone());
        Ok(found)
    }
}

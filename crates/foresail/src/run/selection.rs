//! `--only` and `--shard`.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::str::FromStr;
use std::sync::{Mutex, PoisonError};

use anyhow::{Result, bail};
use foresail_compat::fits_wildcard;
use foresail_engine::{ClusterGraph, Shard};
use foresail_kube::ObjectId;

/// `NAMESPACE/NAME`, where `*` stands for any text. A name alone is in any namespace.
#[derive(Debug, Clone)]
pub(crate) struct Pattern {
    namespace: String,
    name: String,
}

impl FromStr for Pattern {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (namespace, name) = text.split_once('/').unwrap_or(("*", text));
        if namespace.is_empty() || name.is_empty() || name.contains('/') {
            return Err("write it as NAMESPACE/NAME");
        }
        Ok(Self { namespace: namespace.to_owned(), name: name.to_owned() })
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.namespace, self.name)
    }
}

impl Pattern {
    pub(crate) fn matches(&self, id: &ObjectId) -> bool {
        fits_wildcard(&self.namespace, &id.namespace) && fits_wildcard(&self.name, &id.name)
    }

    /// What to say when it matches none of `known`.
    pub(crate) fn suggestion(&self, known: &BTreeSet<ObjectId>) -> String {
        let names: Vec<String> = known.iter().map(ObjectId::to_string).collect();
        let elsewhere = known.iter().find(|id| id.name == self.name.as_str()).map(ObjectId::to_string);
        let nearest = elsewhere.or_else(|| {
            foresail_compat::nearest(&self.to_string(), names.iter().map(String::as_str)).map(str::to_owned)
        });
        nearest.map_or("`foresail list` shows what there is".to_owned(), |name| format!("did you mean `{name}`?"))
    }
}

pub(crate) struct Selection {
    only: Vec<Pattern>,
    shard: Option<Shard>,
    /// Each id that there is, with the form in which it may be suggested.
    seen: Mutex<BTreeMap<ObjectId, ObjectId>>,
}

impl Selection {
    pub(super) fn new(only: Vec<Pattern>, shard: Option<Shard>) -> Self {
        Self { only, shard, seen: Mutex::default() }
    }

    pub(crate) fn wants(&self, id: &ObjectId) -> bool {
        (self.only.is_empty() || self.only.iter().any(|pattern| pattern.matches(id)))
            && self.shard.is_none_or(|shard| shard.holds(id))
    }

    pub(super) fn note(&self, cluster: &ClusterGraph) {
        if !self.only.is_empty() {
            let ids = cluster
                .kustomizations()
                .map(|built| built.key.id.clone())
                .chain(cluster.planned().map(|release| release.id));
            self.seen
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .extend(ids.map(|id| (id.clone(), cluster.gate().id(&id).into_inner())));
        }
    }

    /// A slip in a name must not pass for a clean result.
    pub(super) fn check_matched(&self) -> Result<()> {
        let seen = self.seen.lock().unwrap_or_else(PoisonError::into_inner);
        match self.only.iter().find(|pattern| !seen.keys().any(|id| pattern.matches(id))) {
            Some(pattern) => {
                bail!("`--only {pattern}` matches nothing; {}", pattern.suggestion(&seen.values().cloned().collect()))
            }
            None => Ok(()),
        }
    }
}

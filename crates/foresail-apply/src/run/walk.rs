//! The engine's walk, looked up by key.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

use foresail_engine::{ClusterGraph, Kustomization};
use foresail_flux::{ArtifactGenerator, HelmRelease, Kind, Object, ObjectKey, v1};
use foresail_runtime::lock;
use foresail_yaml::Node;

use crate::api::Api;
use crate::error::Result;
use crate::json::to_node;
use crate::live;
use crate::release::Entry;

static NOTHING: Node = Node::null();

pub(super) struct Walk<'a> {
    pub cluster: &'a ClusterGraph,
    api: &'a Api,
    /// Kustomizations, `ResourceSet`s and HelmReleases.
    objects: BTreeMap<ObjectKey, Node>,
    /// The HelmReleases that git has in Flux v1's API. `objects` has them in today's.
    pub flux_v1: BTreeSet<ObjectKey>,
    /// Each HelmRelease's values, with those of `valuesFrom`.
    values: BTreeMap<ObjectKey, Node>,
    pub built: BTreeMap<&'a ObjectKey, &'a Kustomization>,
    sources: BTreeMap<ObjectKey, &'a Node>,
    /// The sources that git lacks, as the cluster has them.
    live_sources: Mutex<BTreeMap<ObjectKey, Option<Node>>>,
}

impl<'a> Walk<'a> {
    pub(super) fn of(api: &'a Api, cluster: &'a ClusterGraph) -> Self {
        let built: BTreeMap<_, _> = cluster.kustomizations().map(|built| (&built.key, built)).collect();
        let mut objects: BTreeMap<_, _> =
            built.values().map(|built| (built.key.clone(), built.object.clone())).collect();
        let mut values = BTreeMap::new();
        let mut flux_v1 = BTreeSet::new();
        for release in cluster.planned() {
            let key = ObjectKey::new(Kind::HelmRelease, release.id);
            if v1::Release::of(&release.object).is_some() {
                flux_v1.insert(key.clone());
            }
            objects.insert(key.clone(), v1::as_v2(&release.object));
            values.insert(key, release.values);
        }
        let sources = Kind::all().filter(|kind| kind.is_source()).flat_map(|kind| cluster.objects(kind));
        let sources = sources.filter_map(|source| Some((ObjectKey::of(source)?, source))).collect();
        Self { cluster, api, objects, flux_v1, values, built, sources, live_sources: Mutex::default() }
    }

    pub(super) fn keys(&self) -> impl Iterator<Item = &ObjectKey> {
        self.objects.keys()
    }

    pub(super) fn has(&self, key: &ObjectKey) -> bool {
        self.objects.contains_key(key)
    }

    pub(super) fn object(&self, key: &ObjectKey) -> Object<'_> {
        Object(self.objects.get(key).unwrap_or(&NOTHING))
    }

    pub(super) fn values(&self, key: &ObjectKey) -> &Node {
        self.values.get(key).unwrap_or(&NOTHING)
    }

    /// `key`, what applies it, and so on up to the root.
    pub(super) fn lineage<'k>(&'k self, key: &'k ObjectKey) -> impl Iterator<Item = &'k ObjectKey> {
        std::iter::once(key).chain(self.cluster.owners(key))
    }

    /// The connection with the account that `key` is applied with.
    pub(super) fn api_for(&self, key: &ObjectKey) -> Api {
        self.api_as(key, self.cluster.service_account(key))
    }

    /// The same for what git no longer has, and was applied with `account`.
    pub(super) fn api_for_removed(&self, key: &ObjectKey, account: Option<&str>) -> Api {
        self.api_as(key, account.or(self.cluster.default_service_account(key.kind)))
    }

    /// The same for a release of the ledger. The account in git may have no rights where the records used to be.
    pub(super) fn api_for_entry(&self, entry: &Entry) -> Api {
        let key = entry.provenance.key();
        if self.has(&key) && HelmRelease(self.object(&key).node()).storage_namespace() == entry.address.namespace {
            return self.api_for(&key);
        }
        self.api_for_removed(&key, entry.provenance.service_account.as_deref())
    }

    fn api_as(&self, key: &ObjectKey, account: Option<&str>) -> Api {
        account.map_or_else(|| self.api.clone(), |name| self.api.as_service_account(&key.id.namespace, name))
    }

    /// The sources that `key` names, and those that they name in turn.
    pub(super) fn sources_of(&self, key: &ObjectKey) -> Result<BTreeMap<ObjectKey, Node>> {
        let mut found = BTreeMap::new();
        let mut pending = self.object(key).sources();
        while let Some(key) = pending.pop() {
            if key.kind == Kind::ExternalArtifact {
                pending.extend(self.generators_of(&key).cloned());
            }
            if !found.contains_key(&key)
                && let Some(source) = self.source(&key)?
            {
                pending.extend(Object(&source).sources());
                found.insert(key, source);
            }
        }
        Ok(found)
    }

    fn generators_of(&self, artifact: &ObjectKey) -> impl Iterator<Item = &ObjectKey> {
        let generators = self.sources.iter().filter(|(key, _)| key.kind == Kind::ArtifactGenerator);
        generators.filter(|(_, generator)| ArtifactGenerator(generator).may_make(&artifact.id)).map(|(key, _)| key)
    }

    fn source(&self, key: &ObjectKey) -> Result<Option<Node>> {
        if let Some(source) = self.sources.get(key) {
            return Ok(Some((*source).clone()));
        }
        let mut known = lock(&self.live_sources);
        if !known.contains_key(key) {
            known.insert(key.clone(), live::get(self.api, key)?.as_ref().map(to_node));
        }
        Ok(known[key].clone())
    }
}

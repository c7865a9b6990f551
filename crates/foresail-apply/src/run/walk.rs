//! What git has, looked up by key.

use std::collections::BTreeMap;

use foresail_engine::{Cluster, Kind, Kustomization, ObjectId, ObjectKey};
use foresail_yaml::Node;

use crate::release::{Address, Owner};

const SOURCES: [Kind; 7] = [
    Kind::GitRepository,
    Kind::OCIRepository,
    Kind::HelmRepository,
    Kind::HelmChart,
    Kind::Bucket,
    Kind::ExternalArtifact,
    Kind::ArtifactGenerator,
];

static NOTHING: Node = Node::null();

pub(super) struct Walk<'a> {
    pub cluster: &'a Cluster<'a>,
    /// Kustomizations, `ResourceSet`s and HelmReleases.
    objects: BTreeMap<ObjectKey, Node>,
    pub built: BTreeMap<&'a ObjectKey, &'a Kustomization>,
    pub sources: BTreeMap<ObjectKey, &'a Node>,
    /// The HelmReleases that are stored at each address. More than one is a fault.
    pub addresses: BTreeMap<Address, Vec<ObjectId>>,
    /// The HelmReleases that mark their objects alike. More than one is a fault.
    pub marks: BTreeMap<Owner, Vec<ObjectId>>,
}

impl<'a> Walk<'a> {
    pub(super) fn of(cluster: &'a Cluster<'a>) -> Self {
        let built: BTreeMap<_, _> = cluster.kustomizations().map(|built| (&built.key, built)).collect();
        let releases = cluster.planned().map(|release| (ObjectKey::new(Kind::HelmRelease, release.id), release.object));
        let objects = built.values().map(|built| (built.key.clone(), built.object.clone())).chain(releases).collect();
        let sources = SOURCES.into_iter().flat_map(|kind| cluster.objects(kind));
        let sources = sources.filter_map(|source| Some((ObjectKey::of(source)?, source))).collect();
        let mut walk = Self { cluster, objects, built, sources, addresses: BTreeMap::new(), marks: BTreeMap::new() };
        for (key, object) in &walk.objects {
            // A release for another cluster keeps its record there.
            if key.kind == Kind::HelmRelease && object["spec"]["kubeConfig"].is_null() {
                let (address, mark) = (walk.address(&key.id), walk.mark(&key.id));
                walk.marks.entry(mark).or_default().push(key.id.clone());
                walk.addresses.entry(address).or_default().push(key.id.clone());
            }
        }
        walk
    }

    pub(super) fn keys(&self) -> impl Iterator<Item = &ObjectKey> {
        self.objects.keys()
    }

    pub(super) fn has(&self, key: &ObjectKey) -> bool {
        self.objects.contains_key(key)
    }

    pub(super) fn object(&self, key: &ObjectKey) -> &Node {
        self.objects.get(key).unwrap_or(&NOTHING)
    }

    /// `key`, what applies it, and so on up to the root.
    pub(super) fn lineage<'k>(&'k self, key: &'k ObjectKey) -> impl Iterator<Item = &'k ObjectKey> {
        std::iter::once(key).chain(self.cluster.owners(key))
    }

    pub(super) fn address(&self, release: &ObjectId) -> Address {
        let names = self.cluster.names(release).unwrap_or_default();
        Address { namespace: names.storage_namespace.into(), name: names.release.into() }
    }

    /// What the objects of `release` name as their owner.
    pub(super) fn mark(&self, release: &ObjectId) -> Owner {
        let names = self.cluster.names(release).unwrap_or_default();
        Owner { namespace: names.target_namespace.into(), name: names.release.into() }
    }
}

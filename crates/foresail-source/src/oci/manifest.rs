use std::collections::HashMap;

use serde::Deserialize;

use crate::digest::Digest;

pub(super) const ACCEPT: &str = "application/vnd.oci.image.manifest.v1+json, application/vnd.oci.image.index.v1+json, \
    application/vnd.docker.distribution.manifest.v2+json, application/vnd.docker.distribution.manifest.list.v2+json";

/// A manifest, or an index of them.
#[derive(Deserialize)]
pub(super) struct Manifest {
    pub(super) config: Option<Descriptor>,
    layers: Option<Vec<Descriptor>>,
    manifests: Option<Vec<Descriptor>>,
    pub(super) annotations: Option<HashMap<String, String>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Descriptor {
    #[serde(default)]
    pub(super) media_type: String,
    pub(super) digest: Digest,
    platform: Option<Platform>,
    annotations: Option<HashMap<String, String>>,
}

impl Descriptor {
    pub(super) fn annotation(&self, key: &str) -> Option<&str> {
        self.annotations.as_ref()?.get(key).map(String::as_str)
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Platform {
    os: String,
    architecture: String,
}

impl Manifest {
    pub(super) fn layers(&self) -> &[Descriptor] {
        self.layers.as_deref().unwrap_or_default()
    }

    /// The manifests that an index lists.
    pub(super) fn entries(&self) -> impl Iterator<Item = Digest> {
        self.manifests.iter().flatten().map(|entry| entry.digest.clone())
    }

    /// In an index, the manifest for linux/amd64, else the first that is no attestation.
    pub(super) fn main_entry(&self) -> Option<&Digest> {
        let rank = |entry: &&Descriptor| match entry.platform.as_ref().map(|it| (&*it.os, &*it.architecture)) {
            Some(("linux", "amd64")) => 0,
            Some(("unknown", _)) => 2,
            _ => 1,
        };
        self.manifests.iter().flatten().min_by_key(rank).map(|entry| &entry.digest)
    }
}

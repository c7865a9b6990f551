//! The kinds of Flux, and the key of an object of one.

use std::fmt;

use foresail_kube::{ObjectId, api_group};
use foresail_yaml::Node;

/// The kinds that bear on what is applied: Flux's own, and the two that it reads values from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[expect(missing_docs, reason = "each variant is the Kubernetes kind of that name")]
pub enum Kind {
    ConfigMap,
    Secret,
    Kustomization,
    HelmRelease,
    GitRepository,
    OCIRepository,
    HelmRepository,
    HelmChart,
    Bucket,
    ExternalArtifact,
    ArtifactGenerator,
    FluxInstance,
    ResourceSet,
    ResourceSetInputProvider,
    ImagePolicy,
    ImageRepository,
}

const SOURCE_GROUP: &str = "source.toolkit.fluxcd.io";
const OPERATOR_GROUP: &str = "fluxcd.controlplane.io";
const IMAGE_GROUP: &str = "image.toolkit.fluxcd.io";

/// In the order of the variants.
const KINDS: [(Kind, &str, &str); 16] = [
    (Kind::ConfigMap, "ConfigMap", ""),
    (Kind::Secret, "Secret", ""),
    (Kind::Kustomization, "Kustomization", "kustomize.toolkit.fluxcd.io"),
    (Kind::HelmRelease, "HelmRelease", "helm.toolkit.fluxcd.io"),
    (Kind::GitRepository, "GitRepository", SOURCE_GROUP),
    (Kind::OCIRepository, "OCIRepository", SOURCE_GROUP),
    (Kind::HelmRepository, "HelmRepository", SOURCE_GROUP),
    (Kind::HelmChart, "HelmChart", SOURCE_GROUP),
    (Kind::Bucket, "Bucket", SOURCE_GROUP),
    (Kind::ExternalArtifact, "ExternalArtifact", SOURCE_GROUP),
    (Kind::ArtifactGenerator, "ArtifactGenerator", "source.extensions.fluxcd.io"),
    (Kind::FluxInstance, "FluxInstance", OPERATOR_GROUP),
    (Kind::ResourceSet, "ResourceSet", OPERATOR_GROUP),
    (Kind::ResourceSetInputProvider, "ResourceSetInputProvider", OPERATOR_GROUP),
    (Kind::ImagePolicy, "ImagePolicy", IMAGE_GROUP),
    (Kind::ImageRepository, "ImageRepository", IMAGE_GROUP),
];

impl Kind {
    /// The kind of `object`, if its API group is the right one. Flux v1's releases count as `HelmRelease`.
    pub fn of(object: &Node) -> Option<Self> {
        if is_flux_v1_release(object) {
            return Some(Self::HelmRelease);
        }
        Self::named(object["kind"].as_str()?).filter(|kind| kind.group() == api_group(object))
    }

    /// The kind that a reference calls `name`.
    pub fn named(name: &str) -> Option<Self> {
        KINDS.iter().find(|(_, known, _)| *known == name).map(|&(kind, ..)| kind)
    }

    /// Its name.
    pub fn as_str(self) -> &'static str {
        KINDS[self as usize].1
    }

    /// Its resource in the API, as RBAC names it: `gitrepositories`.
    pub fn plural(self) -> String {
        let singular = self.as_str().to_lowercase();
        singular.strip_suffix('y').map_or_else(|| format!("{singular}s"), |stem| format!("{stem}ies"))
    }

    /// Its API group; empty for the core group.
    pub fn group(self) -> &'static str {
        KINDS[self as usize].2
    }

    /// Every kind.
    pub fn all() -> impl Iterator<Item = Self> {
        KINDS.iter().map(|&(kind, ..)| kind)
    }

    /// The newest version of its API.
    pub fn current_version(self) -> &'static str {
        match self {
            Self::HelmRelease => "v2",
            Self::ArtifactGenerator => "v1beta1",
            _ => "v1",
        }
    }

    /// Whether it is Flux's, and not Kubernetes' own.
    pub fn is_flux(self) -> bool {
        !self.group().is_empty()
    }

    /// Whether its objects say where files are, or make an artifact of others.
    pub fn is_source(self) -> bool {
        self.group() == SOURCE_GROUP || self == Self::ArtifactGenerator
    }

    /// Whether its objects apply other objects, and so own them.
    pub fn is_owner(self) -> bool {
        matches!(self, Self::Kustomization | Self::HelmRelease | Self::ResourceSet)
    }

    /// The prefix of the labels `name` and `namespace`, which an owner of this kind sets on what it applies.
    pub fn owner_label_prefix(self) -> &'static str {
        match self {
            Self::ResourceSet => "resourceset.fluxcd.controlplane.io",
            _ => self.group(),
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

/// An object of a [`Kind`]. It displays as `Kind namespace/name`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectKey {
    /// Its kind.
    pub kind: Kind,
    /// Its namespace and name.
    pub id: ObjectId,
}

impl ObjectKey {
    /// The object `id` of `kind`.
    pub fn new(kind: Kind, id: ObjectId) -> Self {
        Self { kind, id }
    }

    /// The key of `object`, if it is of a [`Kind`].
    pub fn of(object: &Node) -> Option<Self> {
        Some(Self::new(Kind::of(object)?, ObjectId::of(object)))
    }

    /// What `{kind, name, namespace}` refers to, from an object in `namespace`.
    pub fn referenced(reference: &Node, namespace: &str) -> Option<Self> {
        Some(Self::new(Kind::named(reference["kind"].as_str()?)?, ObjectId::referenced(reference, namespace)))
    }
}

impl fmt::Display for ObjectKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind, self.id)
    }
}

/// Whether it is a release of Flux v1's Helm operator.
pub(crate) fn is_flux_v1_release(object: &Node) -> bool {
    match object["kind"].as_str() {
        Some("HelmRelease") => matches!(api_group(object), "helm.fluxcd.io" | "flux.weave.works"),
        Some("FluxHelmRelease") => api_group(object) == "helm.integrations.flux.weave.works",
        _ => false,
    }
}

/// Whether an API group is that of Flux, of any version, or of its operator.
pub fn is_flux_group(group: &str) -> bool {
    let ends =
        [".toolkit.fluxcd.io", ".extensions.fluxcd.io", "helm.fluxcd.io", "fluxcd.controlplane.io", "flux.weave.works"];
    ends.iter().any(|end| group.ends_with(end))
}

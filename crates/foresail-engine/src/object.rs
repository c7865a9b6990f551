//! Naming and classifying Kubernetes objects.

use std::fmt;

use foresail_yaml::{Node, Text};

/// An object's namespace and name.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectId {
    /// Its namespace.
    pub namespace: Text,
    /// Its name.
    pub name: Text,
}

impl ObjectId {
    /// The object `name` in `namespace`.
    pub fn new(namespace: &str, name: &str) -> Self {
        Self { namespace: namespace.into(), name: name.into() }
    }

    /// The id of a namespaced object. With no namespace it is in `default`.
    pub fn of(object: &Node) -> Self {
        Self::referenced(&object["metadata"], "default")
    }

    /// What `{name, namespace}` refers to, from an object in `namespace`.
    pub fn referenced(reference: &Node, namespace: &str) -> Self {
        Self::new(text(&reference["namespace"]).unwrap_or(namespace), reference["name"].as_str().unwrap_or_default())
    }
}

impl fmt::Display for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.namespace, self.name)
    }
}

/// The kinds that the engine looks into.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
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

    /// Its API group; empty for the core group.
    pub fn group(self) -> &'static str {
        KINDS[self as usize].2
    }

    pub(crate) fn all() -> impl Iterator<Item = Self> {
        KINDS.iter().map(|&(kind, ..)| kind)
    }

    pub(crate) fn current_version(self) -> &'static str {
        match self {
            Self::HelmRelease => "v2",
            Self::ArtifactGenerator => "v1beta1",
            _ => "v1",
        }
    }

    pub(crate) fn is_flux(self) -> bool {
        !self.group().is_empty()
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

/// The group of an object's `apiVersion`; empty for the core group.
pub fn api_group(object: &Node) -> &str {
    object["apiVersion"].as_str().and_then(|api| api.split_once('/')).map_or("", |(group, _)| group)
}

pub(crate) fn is_flux_v1_release(object: &Node) -> bool {
    match object["kind"].as_str() {
        Some("HelmRelease") => matches!(api_group(object), "helm.fluxcd.io" | "flux.weave.works"),
        Some("FluxHelmRelease") => api_group(object) == "helm.integrations.flux.weave.works",
        _ => false,
    }
}

/// A string field that is set. Go can't tell an empty one from an absent one.
pub(crate) fn text(field: &Node) -> Option<&str> {
    field.as_str().filter(|text| !text.is_empty())
}

pub(crate) fn is_true(field: &Node) -> bool {
    field.as_bool() == Some(true)
}

/// Whether a label or an annotation `key` has `value`.
pub(crate) fn is_marked(object: &Node, key: &str, value: &str) -> bool {
    ["labels", "annotations"].iter().any(|field| object["metadata"][*field][key].as_str() == Some(value))
}

/// A resource as messages name it: `Deployment shop/cart`, with nothing secret in it.
pub(crate) fn describe(object: &Node) -> String {
    let shown = |node: &Node| node.mask().or(node.as_str()).unwrap_or_default().to_owned();
    let metadata = &object["metadata"];
    match shown(&metadata["namespace"]) {
        namespace if namespace.is_empty() => format!("{} {}", shown(&object["kind"]), shown(&metadata["name"])),
        namespace => format!("{} {namespace}/{}", shown(&object["kind"]), shown(&metadata["name"])),
    }
}

/// Sets `commonMetadata` on an object's own metadata.
pub(crate) fn set_common_metadata(object: &mut Node, common: &Node) {
    for field in ["labels", "annotations"] {
        for (key, value) in common[field].entries() {
            object.entry("metadata").entry(field).make_map().insert(key.clone(), value.clone());
        }
    }
}

/// Sets the two labels by which a Flux controller marks what it applies.
pub(crate) fn set_owner_labels(object: &mut Node, labels: &[(Text, Node); 2]) {
    let target = object.entry("metadata").entry("labels").make_map();
    for (key, value) in labels {
        target.insert(key.clone(), value.clone());
    }
}

pub(crate) fn owner_labels(group: &str, owner: &Node) -> [(Text, Node); 2] {
    let id = ObjectId::of(owner);
    [("name", id.name), ("namespace", id.namespace)].map(|(field, value)| {
        let written = owner["metadata"].get(field).filter(|node| text(node).is_some());
        (format!("{group}/{field}").into(), written.cloned().unwrap_or_else(|| value.into()))
    })
}

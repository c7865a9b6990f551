//! What is applied of a release.

use foresail_yaml::{Node, Text};

/// One revision of a release, rendered and post-rendered. Namespaces are as the chart wrote them.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Package {
    /// The CRDs under `crds/`.
    pub crds: Vec<Node>,
    /// In the order of installation.
    pub manifests: Vec<Template>,
    /// Hooks and tests.
    pub hooks: Vec<Template>,
    /// The chart's `NOTES.txt`.
    pub notes: String,
    /// Whether anything but the data of Secrets depends on a secret.
    pub has_secrets: bool,
    /// What it has taken from the revision before.
    pub preserved: Option<crate::release::Preserved>,
}

/// An object, and the template that made it.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Template {
    /// Helm's name for the template: `parent/charts/sub/templates/a.yaml`.
    pub name: Text,
    /// The object.
    pub object: Node,
    /// Whether it is a Flux object that the walk has followed.
    pub is_followed: bool,
}

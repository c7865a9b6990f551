//! A Kustomization or a release with its resources, as a build hands it out.

use foresail_engine::{Kustomization, Redacted, Release, Status};
use foresail_flux::{Kind, ObjectKey};
use foresail_yaml::Node;

use super::writer::{Pieces, Writer};

/// What applies resources. Its nodes hold real values; [`Built`] gives them as they may be shown.
#[derive(Clone, Copy)]
pub enum Owner<'a> {
    /// A Kustomization or a `ResourceSet`.
    Kustomization(&'a Kustomization),
    /// A HelmRelease.
    Release(&'a Release),
}

/// One owner, resolved.
pub struct Built<'a> {
    /// Its cluster's entry folder.
    pub cluster: &'a foresail_tree::TreePath,
    /// The owner itself.
    pub owner: Owner<'a>,
    pub(super) writer: &'a Writer,
}

impl Built<'_> {
    /// Its kind, and its namespace and name with any secret in them masked.
    pub fn key(&self) -> ObjectKey {
        let (kind, object) = match self.owner {
            Owner::Kustomization(built) => (built.key.kind, &built.object),
            Owner::Release(release) => (Kind::HelmRelease, &release.object),
        };
        ObjectKey::new(kind, foresail_kube::ObjectId::referenced(&self.shown(&object["metadata"]), "default"))
    }

    /// How far it got.
    pub fn status(&self) -> &Status {
        match self.owner {
            Owner::Kustomization(built) => &built.status,
            Owner::Release(release) => &release.status,
        }
    }

    /// One of its nodes, as it may be shown.
    pub fn shown(&self, node: &Node) -> Redacted<Node> {
        self.writer.gate().node(node)
    }

    /// Adds its resources to `out`, redacted. `lead` gives what goes before the one with each index.
    pub fn write_resources<'t>(&self, out: &mut Pieces, lead: impl Fn(usize) -> &'t str) {
        match self.owner {
            Owner::Kustomization(built) => {
                for (index, object) in built.resources.iter().enumerate() {
                    out.push(lead(index));
                    self.writer.object(object, out);
                }
            }
            Owner::Release(release) => {
                for (index, resource) in release.resources.iter().enumerate() {
                    out.push(lead(index));
                    self.writer.resource(resource, out);
                }
            }
        }
    }

    pub(super) fn objects(&self) -> Vec<&Node> {
        match self.owner {
            Owner::Kustomization(built) => built.resources.iter().collect(),
            Owner::Release(release) => release.resources.iter().map(|resource| &resource.object).collect(),
        }
    }
}

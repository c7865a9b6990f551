//! What a release holds, by name alone.
//!
//! A summary is small, and is kept under the digest of the release's inputs, also on disk. It tells which unchanged
//! releases a question is about, so that only those are rendered.

use foresail_flux::{Kind, Mark, ObjectKey, is_flux_group};
use foresail_kube::{ObjectId, ResourceId, describe};
use foresail_yaml::{Node, Origin, SourceFile};
use serde::{Deserialize, Serialize};

use crate::apis::Apis;
use crate::cache::Weigh;
use crate::{Code, Release, Role, Status};

#[derive(Serialize, Deserialize)]
pub(crate) struct Summary {
    pub outcome: Outcome,
    /// Whether other APIs in the cluster might give another result.
    pub reads_apis: bool,
    /// What its CRDs add.
    pub provides: Apis,
    pub objects: Vec<Provided>,
}

/// How the render went, which had no `lookup`.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Outcome {
    Complete,
    UsedLookup,
    Failed,
}

/// An object that a release or a Kustomization applies.
#[derive(Clone, Serialize, Deserialize)]
#[serde(from = "Written", into = "Written")]
pub(crate) struct Provided {
    pub id: ResourceId,
    /// Whether its owner keeps it as it has it, so that a second owner would be in the way.
    pub is_claimed: bool,
    pub origin: Option<Origin>,
    /// How it is shown, if any part of `id` is secret.
    masked: Option<String>,
}

impl Summary {
    pub(crate) fn of(release: &Release, reads_apis: bool) -> Self {
        let outcome = match release.status {
            Status::Rendered if release.diagnostics.iter().any(|note| note.code == Code::Lookup) => Outcome::UsedLookup,
            Status::Rendered => Outcome::Complete,
            _ => Outcome::Failed,
        };
        let mut provides = Apis::default();
        release.resources.iter().for_each(|resource| provides.add_definition(&resource.object));
        let objects = release.resources.iter().map(|resource| Provided::of(&resource.object, resource.role)).collect();
        Self { outcome, reads_apis, provides, objects }
    }

    pub(crate) fn has_flux_objects(&self) -> bool {
        self.objects.iter().any(|object| is_flux_group(&object.id.group))
    }

    /// Its ConfigMaps and Secrets.
    pub(crate) fn data_keys(&self) -> impl Iterator<Item = ObjectKey> {
        self.objects.iter().filter(|object| object.id.group.is_empty()).filter_map(|Provided { id, .. }| {
            Some(ObjectKey::new(Kind::named(&id.kind)?, ObjectId::new(&id.namespace, &id.name)))
        })
    }
}

impl Weigh for Summary {
    fn weight(&self) -> usize {
        self.objects.len() * 2 * size_of::<Provided>()
    }
}

impl Provided {
    pub(crate) fn of(object: &Node, role: Role) -> Self {
        let metadata = &object["metadata"];
        let is_masked = [&object["kind"], &metadata["namespace"], &metadata["name"]].into_iter().any(Node::has_secrets);
        Self {
            id: ResourceId::of(object),
            is_claimed: role == Role::Manifest && Mark::freezing(object).is_none(),
            origin: object.origin.clone(),
            masked: is_masked.then(|| describe(object)),
        }
    }

    /// Its kind, namespace and name, as they may be shown.
    pub(crate) fn description(&self) -> String {
        self.masked.clone().unwrap_or_else(|| self.id.to_string())
    }
}

/// A [`Provided`] on disk.
#[derive(Serialize, Deserialize)]
struct Written([String; 4], bool, Option<(String, u32, u32)>, Option<String>);

impl From<Provided> for Written {
    fn from(Provided { id, is_claimed, origin, masked }: Provided) -> Self {
        let id = [id.group, id.kind, id.namespace, id.name].map(|part| part.to_string());
        Self(id, is_claimed, origin.map(|at| (at.file.name().to_owned(), at.line, at.column)), masked)
    }
}

impl From<Written> for Provided {
    fn from(Written(id, is_claimed, origin, masked): Written) -> Self {
        let [group, kind, namespace, name] = id.map(Into::into);
        let origin = origin.map(|(file, line, column)| Origin { file: SourceFile::new(file), line, column });
        Self { id: ResourceId { kind, namespace, name, group }, is_claimed, origin, masked }
    }
}

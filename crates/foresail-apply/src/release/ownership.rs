//! Which release an object belongs to.

use std::collections::HashMap;
use std::sync::Mutex;

use foresail_flux::{Kind, prune};
use foresail_runtime::lock;
use serde_json::{Value, json};

use crate::api::{Api, Identity, Reference};
use crate::error::{Error, Result};
use crate::json::{annotation, label};
use crate::objects::{Manager, Object};

const MANAGED_BY: &str = "app.kubernetes.io/managed-by";
const NAME: &str = "meta.helm.sh/release-name";
const NAMESPACE: &str = "meta.helm.sh/release-namespace";

/// Whether git takes an object of the cluster away from the release that has it.
type IsGivenUp<'a> = &'a dyn Fn(&Value) -> bool;

/// A release as its objects name it: by its target namespace.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Owner {
    pub namespace: String,
    pub name: String,
}

impl Owner {
    pub(crate) fn of(live: &Value) -> Option<Self> {
        let name = annotation(live, NAME);
        (!name.is_empty()).then(|| Self { namespace: annotation(live, NAMESPACE).to_owned(), name: name.to_owned() })
    }

    pub(super) fn mark(&self, object: &mut Object) {
        object.mark("labels", MANAGED_BY, "Helm");
        object.mark("annotations", NAME, &self.name);
        object.mark("annotations", NAMESPACE, &self.namespace);
    }

    /// Whether the release may delete `live`.
    pub(super) fn may_delete(&self, live: &Value) -> bool {
        Self::of(live).as_ref() == Some(self) && !is_kept(live)
    }

    /// Fails if `live` stays another release's, or is free and not to be adopted.
    pub(super) fn check(&self, object: &Object, live: &Value, adopts: bool, is_given_up: IsGivenUp) -> Result<()> {
        match Self::of(live) {
            Some(other) if other != *self && !is_given_up(live) => Err(other.has(object)),
            Some(owner) if owner == *self && label(live, MANAGED_BY) == "Helm" => Ok(()),
            _ if adopts => Ok(()),
            _ => Err(Error::Invalid(format!("{} exists, and `disableTakeOwnership` is set", object.describe()))),
        }
    }

    fn has(&self, object: &Object) -> Error {
        let object = object.describe();
        let Self { namespace, name } = self;
        Error::Invalid(format!("{object} belongs to the release {namespace}/{name}; `--take-ownership` would adopt it"))
    }
}

/// Fails if `live` is a release's, unless `object` says so itself.
pub(crate) fn check_unowned(object: &Object, live: &Value) -> Result<()> {
    Owner::of(live)
        .filter(|owner| Owner::of(&object.body).as_ref() != Some(owner))
        .map_or(Ok(()), |owner| Err(owner.has(object)))
}

/// Makes an object nobody's, if it still belongs to the release that it did when it was `seen`.
pub(crate) fn disown(api: &Api, seen: &Value) -> Result<()> {
    api.guard().check()?;
    let reference = Reference::of(seen);
    let Some(live) = api.get(&reference)?.filter(|live| Owner::of(live) == Owner::of(seen)) else { return Ok(()) };
    let version = &live["metadata"]["resourceVersion"];
    let annotations = json!({NAME: null, NAMESPACE: null});
    let patch = json!({"metadata": {"resourceVersion": version, "annotations": annotations}});
    match api.merge(&reference, &patch, Manager::HELM.name) {
        // Its next owner may have been quicker.
        Err(error) if error.code() == Some(409) => {
            api.get(&reference)?.filter(|live| Owner::of(live) == Owner::of(seen)).map_or(Ok(()), |_| Err(error))
        }
        other => other.map(drop),
    }
}

pub(super) fn is_kept(object: &Value) -> bool {
    prune::keep_mark(Kind::HelmRelease, object).is_some()
}

/// The objects that this run's releases are about to apply. Two that run at once can't tell from the cluster.
#[derive(Default)]
pub(crate) struct Claims(Mutex<HashMap<Identity, Owner>>);

impl Claims {
    pub(super) fn claim(&self, owner: &Owner, objects: &[Object]) -> Result<()> {
        let mut claims = lock(&self.0);
        for object in objects {
            if let Some(other) = claims.get(&object.reference.identity()).filter(|other| *other != owner) {
                return Err(other.has(object));
            }
        }
        claims.extend(objects.iter().map(|object| (object.reference.identity(), owner.clone())));
        Ok(())
    }
}

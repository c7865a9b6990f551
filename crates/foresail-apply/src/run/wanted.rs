//! The objects that git gives to a new owner. The old one must not delete them, whichever of the two comes first, in
//! whichever shard, and the new one must not wait for the old. So this is worked out from git, and not from what the
//! run has applied.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Mutex;

use foresail_engine::{Kind, ObjectKey};
use serde_json::Value;

use super::flux::Restraint;
use super::{Run, Share};
use crate::api::{Identity, Reference};
use crate::error::Result;
use crate::guard::lock;
use crate::kustomization;
use crate::objects::Object;
use crate::release::{Owner, Release, Storage};

/// It takes rendering every release that is due, so only a run that is about to delete something finds out.
#[derive(Default)]
pub(super) struct Wanted {
    objects: HashMap<Identity, Vec<ObjectKey>>,
    /// The releases that can't be rendered, and so may want anything.
    unknown: Vec<ObjectKey>,
}

/// What the next revision of a release holds, for those that have been asked to give something up.
pub(super) type Retained = Mutex<BTreeMap<ObjectKey, HashSet<Identity>>>;

impl Run<'_> {
    /// Whether the release that has `live` is due for a revision without it.
    pub(super) fn is_given_up(&self, live: &Value) -> bool {
        let holders = Owner::of(live).and_then(|owner| self.walk.marks.get(&owner));
        let Some([holder]) = holders.map(Vec::as_slice) else { return false };
        let key = ObjectKey::new(Kind::HelmRelease, holder.clone());
        if self.share(&key) == Share::Nobody || !matches!(self.restraint(&key), Ok(None)) {
            return false;
        }
        if !lock(&self.retained).contains_key(&key) {
            let Ok(Some(objects)) = self.coming_objects(&key) else { return false };
            lock(&self.retained).insert(key.clone(), objects.iter().map(|own| own.reference.identity()).collect());
        }
        lock(&self.retained).get(&key).is_some_and(|objects| !objects.contains(&Reference::of(live).identity()))
    }

    /// A Kustomization that holds `live`, or a release that is about to, other than `leaving`.
    pub(super) fn wanted_by(&self, live: &Value, leaving: &ObjectKey) -> Option<&ObjectKey> {
        self.wanted().objects.get(&Reference::of(live).identity())?.iter().find(|key| *key != leaving)
    }

    /// A release for `namespace` that is to be installed and can't be rendered, as after a rename with a slip.
    pub(super) fn unknown_newcomer(&self, namespace: &str) -> Option<&ObjectKey> {
        let is_new = |key: &ObjectKey| {
            let history = self.stored.histories.as_ref().and_then(|all| all.get(&self.walk.address(&key.id)));
            history.is_none_or(|history| history.current().is_none()) && !matches!(self.restraint(key), Ok(Some(_)))
        };
        self.wanted().unknown.iter().find(|key| self.walk.mark(&key.id).namespace == namespace && is_new(key))
    }

    fn wanted(&self) -> &Wanted {
        self.wanted.get_or_init(|| self.find_wanted())
    }

    fn find_wanted(&self) -> Wanted {
        let is_ours = |key: &ObjectKey| {
            let is_local = self.walk.object(key)["spec"]["kubeConfig"].is_null();
            is_local && !matches!(self.flux.restraint(self.walk, key), Some(Restraint::Managed(_)))
        };
        self.walk.cluster.prefetch(|id| {
            let key = ObjectKey::new(Kind::HelmRelease, id.clone());
            is_ours(&key) && self.admit(&key).is_ok()
        });
        let mut wanted = Wanted::default();
        for key in self.walk.keys() {
            let objects = match self.walk.built.get(key) {
                Some(built) => kustomization::all_objects(self.api, built),
                None if is_ours(key) => self.coming_objects(key).map(Option::unwrap_or_default),
                None => continue,
            };
            wanted.unknown.extend((objects.is_err() && key.kind == Kind::HelmRelease).then(|| key.clone()));
            for object in objects.unwrap_or_default() {
                wanted.objects.entry(object.reference.identity()).or_default().push(key.clone());
            }
        }
        wanted
    }

    fn coming_objects(&self, key: &ObjectKey) -> Result<Option<Vec<Object>>> {
        self.ask_release(key, |release| release.coming_objects(&self.stored.history(&release.storage)?))
    }

    /// Resolves a release out of its turn, for a question that writes nothing.
    pub(super) fn ask_release<T>(&self, key: &ObjectKey, question: impl FnOnce(&Release) -> Result<T>) -> Result<T> {
        self.api.guard().check()?;
        self.admit(key)?;
        let (address, provenance) = (self.walk.address(&key.id), self.provenance(key));
        let api = self.api_as(&key.id.namespace, provenance.service_account.as_deref());
        let (storage, resolved) = (Storage { api: &api, address: &address }, &self.walk.cluster.resolve_live(&key.id)?);
        let (context, never) = (&self.context, &|_: &Value| false);
        question(&Release {
            context,
            key,
            resolved,
            storage,
            provenance,
            is_wanted_elsewhere: never,
            is_given_up: never,
        })
    }
}

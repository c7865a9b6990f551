//! The objects that git gives to a new owner. The old one must not delete them, whichever of the two comes first, in
//! whichever shard, and the new one must not wait for the old. So this is worked out from git, and not from what the
//! run has applied.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::{Mutex, OnceLock};

use foresail_flux::{Kind, ObjectKey};
use foresail_runtime::lock;
use serde_json::Value;

use super::admission::Admission;
use super::walk::Walk;
use crate::api::{Api, Identity, Reference};
use crate::error::Result;
use crate::kustomization;
use crate::objects::Object;
use crate::plan::{DeclaredRelease, Desired, Observed, Share, SkipReason};
use crate::release::{Handovers, Owner, Renderer, State};

/// Renders releases, in their turn or out of it. It writes nothing.
pub(super) struct Renders<'a> {
    api: &'a Api,
    kube_version: &'a str,
    walk: &'a Walk<'a>,
    desired: &'a Desired,
    observed: &'a Observed,
    admission: &'a Admission<'a>,
    /// It takes rendering every release that is due, so only a run that is about to delete something finds out.
    wanted: OnceLock<Wanted>,
    /// What the next revision of a release holds, for those that have been asked to give something up.
    retained: Mutex<BTreeMap<ObjectKey, HashSet<Identity>>>,
}

#[derive(Default)]
struct Wanted {
    objects: HashMap<Identity, Vec<ObjectKey>>,
    /// The releases that can't be rendered, and so may want anything.
    unknown: Vec<ObjectKey>,
}

impl<'a> Renders<'a> {
    pub(super) fn new(
        api: &'a Api,
        kube_version: &'a str,
        walk: &'a Walk<'a>,
        desired: &'a Desired,
        observed: &'a Observed,
        admission: &'a Admission<'a>,
    ) -> Self {
        Self {
            api,
            kube_version,
            walk,
            desired,
            observed,
            admission,
            wanted: OnceLock::new(),
            retained: Mutex::default(),
        }
    }

    /// Reads its values and its chart as they are now.
    pub(super) fn renderer(&self, key: &ObjectKey, release: &DeclaredRelease) -> Result<Renderer<'a>> {
        let resolved = self.walk.cluster.resolve_live(&key.id)?;
        Ok(Renderer { api: self.walk.api_for(key), kube_version: self.kube_version, resolved, mark: release.mark() })
    }

    /// As the run found it at its start.
    pub(super) fn state(&self, DeclaredRelease { address, provenance, .. }: &DeclaredRelease) -> Result<State> {
        if let Some(error) = self.observed.unreadable.get(address) {
            return Err(error.clone());
        }
        let history = self.observed.histories.get(address).cloned().unwrap_or_default();
        let entry = self.observed.entries.get(address).map(|stored| stored.document.clone());
        Ok(State::new(address, provenance, history, entry))
    }

    /// The releases that are to be installed and can't be rendered, as after a rename with a typo.
    pub(super) fn unrendered_newcomers(&self) -> Vec<ObjectKey> {
        let is_new = |key: &&ObjectKey| {
            let is_installed = self.desired.release(key).is_some_and(|own| self.observed.is_installed(&own.address));
            !is_installed && self.desired.skip_reason(key).is_none()
        };
        self.wanted().unknown.iter().filter(is_new).cloned().collect()
    }

    fn wanted(&self) -> &Wanted {
        self.wanted.get_or_init(|| self.find_wanted())
    }

    fn find_wanted(&self) -> Wanted {
        let is_ours = |key: &ObjectKey| {
            let is_managed = matches!(self.desired.skip_reason(key), Some(SkipReason::Managed(_)));
            self.walk.object(key).kube_config().is_none() && !is_managed
        };
        self.walk.cluster.prefetch(|id| {
            let key = ObjectKey::new(Kind::HelmRelease, id.clone());
            is_ours(&key) && self.admission.check(&key).is_ok()
        });
        let mut wanted = Wanted::default();
        for key in self.walk.keys() {
            let objects = match self.walk.built.get(key) {
                Some(built) => kustomization::all_objects(self.api, built),
                None if is_ours(key) => self.next_objects(key).map(Option::unwrap_or_default),
                None => continue,
            };
            if objects.is_err() && key.kind == Kind::HelmRelease {
                wanted.unknown.push(key.clone());
            }
            for object in objects.unwrap_or_default() {
                wanted.objects.entry(object.reference.identity()).or_default().push(key.clone());
            }
        }
        wanted
    }

    /// The objects of the revision that a release is due for; none if it is as git says.
    fn next_objects(&self, key: &ObjectKey) -> Result<Option<Vec<Object>>> {
        let Some(release) = self.desired.release(key) else { return Ok(None) };
        self.api.guard().check()?;
        self.admission.check(key)?;
        let state = self.state(release)?;
        let renderer = self.renderer(key, release)?;
        if state.deployed().is_some_and(|deployed| deployed.inputs == renderer.inputs()) {
            return Ok(None);
        }
        renderer.next_objects(&state.history).map(Some)
    }
}

impl Handovers for Renders<'_> {
    fn next_owner(&self, live: &Value, leaving: &ObjectKey) -> Option<&ObjectKey> {
        self.wanted().objects.get(&Reference::of(live).identity())?.iter().find(|key| *key != leaving)
    }

    fn is_given_up(&self, live: &Value) -> bool {
        let holders = Owner::of(live).and_then(|owner| self.desired.marks.get(&owner));
        let Some([key]) = holders.map(Vec::as_slice) else { return false };
        if self.desired.share(key) == Share::Nobody || self.desired.skip_reason(key).is_some() {
            return false;
        }
        // Git speaks only for this installation's releases.
        let state = self.desired.release(key).and_then(|release| self.state(release).ok());
        if state.is_none_or(|state| state.other_maker(&self.desired.installation).is_some()) {
            return false;
        }
        if !lock(&self.retained).contains_key(key) {
            let Ok(Some(objects)) = self.next_objects(key) else { return false };
            lock(&self.retained).insert(key.clone(), objects.iter().map(|own| own.reference.identity()).collect());
        }
        lock(&self.retained).get(key).is_some_and(|objects| !objects.contains(&Reference::of(live).identity()))
    }
}

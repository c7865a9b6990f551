//! What Flux's controllers have in the cluster.

use std::collections::BTreeMap;

use foresail_flux::{HelmRelease, Kind, Mark, Object, ObjectKey};
use serde_json::Value;

use crate::json::to_node;
use crate::objects::readiness::condition;
use crate::release::Address;

/// The cluster's own Kustomizations, `ResourceSet`s and HelmReleases. Without Flux there are none.
#[derive(Debug, Clone, Default)]
pub(crate) struct Flux {
    objects: BTreeMap<ObjectKey, FluxObject>,
    /// The HelmRelease that each stored release is known to belong to.
    records: BTreeMap<Address, ObjectKey>,
    pub serves_releases: bool,
}

#[derive(Debug, Clone)]
struct FluxObject {
    is_suspended: bool,
    has_handover_mark: bool,
    is_ready: Option<bool>,
}

impl Flux {
    pub(crate) fn add(&mut self, kind: Kind, live: &Value) {
        let node = to_node(live);
        let object = Object(&node);
        let key = ObjectKey::new(kind, object.id());
        if kind == Kind::HelmRelease && object.kube_config().is_none() {
            let release = HelmRelease(&node);
            let namespace = release.observed_storage_namespace().unwrap_or(release.storage_namespace()).to_owned();
            let name = release.observed_release_name().map_or_else(|| release.release_name(), str::to_owned);
            self.records.insert(Address { namespace, name }, key.clone());
        }
        let state = ["True", "False"].into_iter().find(|state| condition(live, "Ready", state).is_some());
        let summary = FluxObject {
            is_suspended: object.is_suspended(),
            has_handover_mark: Mark::HandedOver.is_on(&node),
            is_ready: state.map(|state| state == "True"),
        };
        self.objects.insert(key, summary);
    }

    pub(crate) fn has(&self, key: &ObjectKey) -> bool {
        self.objects.contains_key(key)
    }

    /// Whether Flux has it, and acts on it.
    pub(crate) fn is_active(&self, key: &ObjectKey) -> bool {
        self.objects.get(key).is_some_and(|live| !live.is_suspended)
    }

    /// What Flux says of an object that it acts on, if it says anything.
    pub(crate) fn is_ready(&self, key: &ObjectKey) -> Option<bool> {
        self.objects.get(key).filter(|live| !live.is_suspended)?.is_ready
    }

    pub(crate) fn holder_of(&self, address: &Address) -> Option<&ObjectKey> {
        self.records.get(address)
    }

    /// Whether `in_git` is suspended, there or in the cluster, and not in order to hand it over.
    pub(crate) fn is_suspended(&self, key: &ObjectKey, in_git: Object) -> bool {
        let live = self.objects.get(key);
        let is_handed_over = Mark::HandedOver.is_on(in_git.node()) || live.is_some_and(|live| live.has_handover_mark);
        !is_handed_over && (in_git.is_suspended() || live.is_some_and(|live| live.is_suspended))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_release_with_a_long_name_is_fluxs_before_it_has_a_history() {
        let spec = json!({"targetNamespace": "a".repeat(49)});
        let mut flux = Flux::default();
        flux.add(Kind::HelmRelease, &json!({"metadata": {"namespace": "apps", "name": "cart"}, "spec": spec}));
        let address = Address { namespace: "apps".into(), name: format!("{}-a98ced3c33b6", "a".repeat(40)) };
        assert_eq!(flux.holder_of(&address).unwrap().to_string(), "HelmRelease apps/cart");
    }
}

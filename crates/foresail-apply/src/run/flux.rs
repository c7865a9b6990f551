//! Living beside Flux: what its controllers look after, and what is suspended.

use std::collections::BTreeMap;

use foresail_engine::{Kind, ObjectId, ObjectKey};
use serde_json::{Value, json};

use super::walk::Walk;
use crate::api::Api;
use crate::error::Result;
use crate::json::{annotation, from_node, is_true, text};
use crate::kustomization::is_exempt;
use crate::live::served;
use crate::objects::readiness::condition;
use crate::release::Address;

const OPT_IN: &str = "foresail/reconcile";

/// The cluster's own Kustomizations, `ResourceSet`s and HelmReleases. Without Flux there are none.
pub(super) struct Flux {
    objects: BTreeMap<ObjectKey, Value>,
    /// The HelmRelease that each stored release is known to belong to.
    records: BTreeMap<Address, ObjectKey>,
    serves_releases: bool,
}

/// Why something is left alone.
pub(super) enum Restraint {
    Suspended(String),
    Managed(String),
}

impl Flux {
    pub(super) fn read(api: &Api) -> Result<Self> {
        let mut objects = BTreeMap::new();
        for kind in [Kind::HelmRelease, Kind::Kustomization, Kind::ResourceSet] {
            for object in served(api, kind)?.map(|served| api.list(&served, "")).transpose()?.unwrap_or_default() {
                let id = ObjectId::new(text(&object["metadata"]["namespace"]), text(&object["metadata"]["name"]));
                objects.insert(ObjectKey::new(kind, id), object);
            }
        }
        let releases = objects
            .iter()
            .filter(|(key, object)| key.kind == Kind::HelmRelease && object["spec"]["kubeConfig"].is_null());
        let records = releases.map(|(key, object)| (address(key, object), key.clone())).collect();
        Ok(Self { objects, records, serves_releases: served(api, Kind::HelmRelease)?.is_some() })
    }

    /// What Flux says of an object that it has, if it says anything.
    pub(super) fn is_ready(&self, key: &ObjectKey) -> Option<bool> {
        let live = self.objects.get(key).filter(|live| !is_suspended(live))?;
        ["True", "False"]
            .into_iter()
            .find(|state| condition(live, "Ready", state).is_some())
            .map(|state| state == "True")
    }

    pub(super) fn has(&self, key: &ObjectKey) -> bool {
        self.objects.contains_key(key)
    }

    pub(super) fn has_record(&self, address: &Address) -> bool {
        self.records.contains_key(address)
    }

    pub(super) fn restraint(&self, walk: &Walk, key: &ObjectKey) -> Option<Restraint> {
        if let Some(held) = walk.lineage(key).find(|member| self.is_held(walk, member)) {
            let who = if held == key { "it".to_owned() } else { held.to_string() };
            return Some(Restraint::Suspended(format!("{who} is suspended")));
        }
        let controller = if key.kind == Kind::HelmRelease { "helm-controller" } else { "Flux" };
        let managed = |how: &str| {
            let advice = format!("to hand it over, suspend it and annotate it `{OPT_IN}: enabled`");
            Some(Restraint::Managed(format!("{controller} {how}; {advice}")))
        };
        let address = (key.kind == Kind::HelmRelease).then(|| walk.address(&key.id));
        let holder = address.and_then(|address| self.records.get(&address)).filter(|holder| *holder != key);
        if let Some(other) = holder.filter(|holder| !is_suspended(&self.objects[*holder])) {
            return managed(&format!("manages its release as {other}"));
        }
        let is_on_its_way = || {
            let is_active = |owner: &ObjectKey| self.objects.get(owner).is_some_and(|live| !is_suspended(live));
            let is_followed = self.serves_releases || key.kind != Kind::HelmRelease;
            is_followed && walk.cluster.owners(key).any(is_active) && !is_true(&walk.object(key)["spec"]["suspend"])
        };
        match self.objects.get(key) {
            Some(live) if !is_suspended(live) => managed("manages it"),
            None if is_on_its_way() => managed("is about to manage it"),
            _ => None,
        }
    }

    /// Whether it is suspended, in git or in the cluster, and not in order to hand it over.
    pub(super) fn is_held(&self, walk: &Walk, key: &ObjectKey) -> bool {
        let object = walk.object(key);
        let in_git =
            json!({"metadata": from_node(&object["metadata"]), "spec": {"suspend": object["spec"]["suspend"]}});
        let mut forms = [Some(&in_git), self.objects.get(key)].into_iter().flatten();
        let is_handed_over = forms.clone().any(|form| annotation(form, OPT_IN) == "enabled");
        is_exempt(&in_git) || (!is_handed_over && forms.any(is_suspended))
    }
}

fn is_suspended(object: &Value) -> bool {
    object["spec"]["suspend"] == true || annotation(object, "fluxcd.controlplane.io/reconcile") == "disabled"
}

fn address(key: &ObjectKey, release: &Value) -> Address {
    let (spec, status) = (&release["spec"], &release["status"]);
    let first = |fields: [&Value; 2]| fields.into_iter().map(text).find(|text| !text.is_empty()).map(str::to_owned);
    let name = first([&status["history"][0]["name"], &spec["releaseName"]]).unwrap_or_else(|| {
        match text(&spec["targetNamespace"]) {
            "" => key.id.name.to_string(),
            target => format!("{target}-{}", key.id.name),
        }
    });
    let namespace = first([&status["storageNamespace"], &spec["storageNamespace"]]);
    Address { namespace: namespace.unwrap_or_else(|| key.id.namespace.to_string()), name }
}

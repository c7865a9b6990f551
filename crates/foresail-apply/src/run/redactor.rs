//! Taking secrets out of all that leaves a run. The walk's gate knows the names that git makes from secrets, and the
//! connection knows those that only the cluster still does.

use std::collections::BTreeSet;
use std::sync::Mutex;

use foresail_engine::Gate;
use foresail_flux::ObjectKey;
use foresail_kube::ObjectId;
use foresail_runtime::lock;
use foresail_yaml::{MASK, Node};

use crate::api::Api;

pub(super) struct Redactor<'a> {
    api: &'a Api,
    known: Mutex<Known>,
}

#[derive(Default)]
struct Known {
    gate: Gate,
    /// The releases that the ledger has and git lacks.
    removed: BTreeSet<ObjectKey>,
}

impl<'a> Redactor<'a> {
    pub(super) fn new(api: &'a Api) -> Self {
        Self { api, known: Mutex::default() }
    }

    /// After each walk.
    pub(super) fn learn(&self, gate: Gate, removed: BTreeSet<ObjectKey>) {
        *lock(&self.known) = Known { gate, removed };
    }

    pub(super) fn text(&self, text: &str) -> String {
        self.api.secret_names().hide(&lock(&self.known).gate.text(text))
    }

    pub(super) fn key(&self, key: &ObjectKey) -> ObjectKey {
        let known = lock(&self.known);
        if !known.removed.contains(key) {
            return known.gate.key(key).into_inner();
        }
        let [namespace, name] = [&key.id.namespace, &key.id.name]
            .map(|name| if self.api.secret_names().has(name) { MASK } else { name.as_str() });
        ObjectKey::new(key.kind, ObjectId::new(namespace, name))
    }

    /// Its values stay real.
    pub(super) fn mask(&self, object: &mut Node) {
        let gate = lock(&self.known).gate.clone();
        // What was read from the cluster stays masked under `--show-secrets`, which the gate would undo.
        if !gate.shows_secrets() {
            gate.settle_masks(object);
        }
        self.api.secret_names().mask(object);
    }
}

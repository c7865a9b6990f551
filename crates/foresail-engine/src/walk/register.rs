//! Taking the objects that Kustomizations and releases apply into the graph.

use foresail_flux::{self as flux, FluxVersion, Kind, ObjectKey};
use foresail_kube::ObjectId;
use foresail_kube::field::text;
use foresail_tree::TreePath;
use foresail_yaml::Node;

use super::Walker;
use crate::batch::Objects;
use crate::graph::{KustomizationEntry, ReleaseEntry, release_key};
use crate::index::credential_keys;
use crate::operator::instance;
use crate::{Code, Diagnostic};

/// How deeply Kustomizations and releases may create each other.
const MAX_NESTING: usize = 32;

/// How many Kustomizations and releases one cluster may have.
const MAX_OBJECTS: usize = 100_000;

impl Walker<'_> {
    /// Takes in what the chart of release `id` holds, unless that has been done.
    pub(crate) fn register_rendered(&mut self, id: &ObjectId, objects: Objects) {
        let objects = match objects {
            Objects::Whole(objects) => objects,
            Objects::Names(objects) => return objects.iter().for_each(|object| self.graph.gate.note_names(object)),
        };
        let Some(entry) = self.graph.releases.get_mut(id).filter(|entry| !entry.is_indexed) else { return };
        entry.is_indexed = true;
        if let Some(plan) = &entry.plan {
            self.graph.placeholders.extend(&plan.placeholders().within(&objects));
        }
        let owner = release_key(id);
        for object in &objects {
            let fault = self.register(object, &owner);
            self.graph.diagnostics.extend(fault);
        }
    }

    /// Takes in an object that `owner` applies. Of two with one key the first stays, and the checks name both owners.
    pub(super) fn register(&mut self, object: &Node, owner: &ObjectKey) -> Option<Diagnostic> {
        self.learned.flux_version = self.learned.flux_version.or_else(|| FluxVersion::shown_by(object));
        self.note_controllers(object, owner);
        let key = ObjectKey::of(object)?;
        self.graph.gate.note_names(object);
        if let Some(refusal) = self.withhold(&key, owner) {
            return Some(refusal.at(object));
        }
        if key.kind.is_owner() {
            if let Some(fault) = self.cycle(&key, object, owner).or_else(|| self.excess(&key, owner)) {
                return Some(fault.at(object));
            }
            self.has_grown = true;
        }
        self.graph.index.insert(key.clone(), object.clone());
        match key.kind {
            Kind::Kustomization | Kind::ResourceSet => {
                let entry = || KustomizationEntry::new(object.clone(), Some(owner.clone()));
                self.graph.kustomizations.entry(key).or_insert_with(entry);
            }
            Kind::HelmRelease => {
                if let Some(source) = flux::HelmRelease(object).inline_source()
                    && let Some(key) = ObjectKey::of(&source)
                {
                    self.graph.index.insert(key, source);
                }
                self.graph.releases.entry(key.id).or_insert_with(|| ReleaseEntry::new(object.clone(), owner.clone()));
            }
            Kind::HelmRepository => credential_keys(object).for_each(|secret| self.graph.index.ask(&secret)),
            Kind::FluxInstance => self.register_instance(object, owner),
            _ => {}
        }
        None
    }

    /// The Kustomization that an instance makes may be the root, which is there already.
    fn register_instance(&mut self, instance: &Node, owner: &ObjectKey) {
        for made in instance::sync_objects(instance) {
            let is_kustomization = Kind::of(&made) == Some(Kind::Kustomization);
            let is_root_implicit = self.graph.object(&self.graph.root).is_some_and(|root| root.origin.is_none());
            if is_kustomization && self.names_entry(&made) {
                if is_root_implicit {
                    self.learned.root = Some(made);
                }
            } else if !is_kustomization || ObjectId::of(&made) != self.graph.root.id {
                let fault = self.register(&made, owner);
                self.graph.diagnostics.extend(fault);
            }
        }
    }

    fn cycle(&self, key: &ObjectKey, object: &Node, owner: &ObjectKey) -> Option<Diagnostic> {
        let lineage: Vec<&ObjectKey> = self.graph.lineage(owner).collect();
        let length = lineage.iter().position(|ancestor| *ancestor == key)?;
        if length == 0 && (*key == self.graph.root || self.only_repeats_itself(key, object)) {
            return None;
        }
        let ring: Vec<String> =
            lineage[..=length].iter().rev().chain([&key]).map(|member| member.id.to_string()).collect();
        let message = format!("{key} applies itself, in a cycle: {}", ring.join(" → "));
        let hint = "point each `path` at a folder that doesn't hold what leads to it";
        Some(Diagnostic::error(Code::Cycle, message).with_hint(hint))
    }

    /// A Kustomization that its parent and it both apply alike has two owners, but leads nowhere new.
    fn only_repeats_itself(&self, key: &ObjectKey, object: &Node) -> bool {
        let path = |object: &Node| text(flux::Kustomization(object).path_node()).map(TreePath::new);
        let source = |object| flux::Kustomization(object).source_ref().node();
        let Some(known) = self.graph.object(key).filter(|_| key.kind == Kind::Kustomization) else { return false };
        let mut above = self.graph.owners(key).filter_map(|ancestor| self.graph.object(ancestor));
        path(known) == path(object) && source(known) == source(object) && above.all(|other| path(other) != path(object))
    }

    fn excess(&self, key: &ObjectKey, owner: &ObjectKey) -> Option<Diagnostic> {
        let limit = if self.graph.owners(owner).count() >= MAX_NESTING {
            format!("is nested deeper than the limit of {MAX_NESTING}")
        } else if self.graph.kustomizations.len() + self.graph.releases.len() >= MAX_OBJECTS {
            format!("passes the limit of {MAX_OBJECTS} Kustomizations and releases in a cluster")
        } else {
            return None;
        };
        Some(Diagnostic::error(Code::Limit, format!("{key} {limit}")))
    }
}

//! Tenants on a real cluster: the lockdown that the repository gives Flux, and whose objects in git count.
//!
//! Under Flux, an object in git reaches others only once an account has written it to the cluster. The walk takes
//! ConfigMaps, Secrets and sources straight from git, so it must ask whether that account could have.

use std::collections::BTreeMap;

use foresail_flux::{Lockdown, Object};
use foresail_yaml::{Node, Text};

use super::Cluster;
use crate::operator::instance;
use crate::stop::Step;
use crate::{Code, Diagnostic, Kind, ObjectId, ObjectKey, Severity};

/// What the cluster has answered, by account, verb, kind and namespace.
pub(super) type Permissions = BTreeMap<(ObjectId, &'static str, Kind, Text), Result<bool, String>>;

/// Why an object in git doesn't count.
enum Obstacle {
    Forbidden(String),
    Unanswered(String),
}

/// The lockdown that a controller's Deployment or a `FluxInstance` sets.
fn lockdown_of(object: &Node) -> Option<Lockdown> {
    match Kind::of(object) {
        Some(Kind::FluxInstance) => Some(instance::lockdown(object)),
        _ => Lockdown::of_deployment(object),
    }
}

impl Cluster<'_> {
    /// The account, in its own namespace, that the Kustomization or release `key` is applied with; none for the run's
    /// own. The root has the run's own unless it names one.
    pub fn service_account(&self, key: &ObjectKey) -> Option<&str> {
        let object = match key.kind {
            Kind::HelmRelease => &self.releases.get(&key.id)?.object,
            _ => &self.appliers.get(key)?.object,
        };
        // The controllers' flags don't bind flux-operator, whose sets beside the root are the platform's own. A set
        // elsewhere may be a tenant's, and must be no way round the lockdown.
        let is_platforms = key.kind == Kind::ResourceSet && key.id.namespace == self.root.id.namespace;
        let default = if is_platforms {
            self.settings.default_service_account.as_deref()
        } else {
            self.default_service_account(key.kind)
        };
        Object(object).service_account_name().or(default.filter(|_| *key != self.root))
    }

    /// The account of an object of `kind` that names none: the caller's choice, or else the repository's.
    pub fn default_service_account(&self, kind: Kind) -> Option<&str> {
        let own = self.settings.default_service_account.as_deref();
        own.or(self.lockdown.of(kind).default_service_account.as_deref())
    }

    /// Takes the lockdown from the root's first build, so that it holds from the start.
    pub(super) fn lock_down(&mut self, root_objects: &[Node], found_deeper: &Lockdown) {
        if self.index.live.is_some() {
            let all = root_objects.iter().filter_map(lockdown_of).chain([found_deeper.clone()]);
            self.lockdown = all.fold(Lockdown::default(), Lockdown::or);
        }
    }

    /// Notes a lockdown that `owner` sets, for the next pass. One that a tenant could have planted doesn't count.
    pub(super) fn note_lockdown(&mut self, object: &Node, owner: &ObjectKey) {
        if self.index.live.is_none() {
            return;
        }
        let Some(lockdown) = lockdown_of(object) else { return };
        let counts = if *owner == self.root {
            // All but what a variable brings is known from its first build.
            self.lockdown.clone().or(lockdown.clone()) != self.lockdown
        } else {
            let key = ObjectKey::new(Kind::FluxInstance, ObjectId::of(object));
            key.id.namespace == self.root.id.namespace
                && !matches!(self.may_have_written(&key, owner), Err(Obstacle::Forbidden(_)))
        };
        if counts {
            self.found.lockdown = std::mem::take(&mut self.found.lockdown).or(lockdown);
        }
    }

    /// Fails a Kustomization or a release that uses a source of another namespace, where Flux would.
    pub(super) fn check_references(&self, object: &Node) -> Step<()> {
        let is_confined = |key: &ObjectKey| self.lockdown.of(key.kind).no_cross_namespace_refs;
        let Some(key) = ObjectKey::of(object).filter(is_confined) else { return Ok(()) };
        let Some(source) = Object(object).sources().into_iter().find(|source| source.id.namespace != key.id.namespace)
        else {
            return Ok(());
        };
        let message = format!("{key} refers to {source}, and the repository gives Flux `--no-cross-namespace-refs`");
        let hint = format!("define the source in `{}` too", key.id.namespace);
        Err(Diagnostic::error(Code::NotPermitted, message).with_hint(hint).into())
    }

    /// Keeps `key` out of the walk if `owner` could not have written it, and says so. Kustomizations and releases
    /// stay, to be refused when their turn comes.
    pub(super) fn withhold(&mut self, key: &ObjectKey, owner: &ObjectKey) -> Option<Diagnostic> {
        if self.index.live.is_none() || key.kind.is_owner() {
            return None;
        }
        let reason = match self.may_have_written(key, owner).err()? {
            Obstacle::Forbidden(reason) => reason,
            Obstacle::Unanswered(cause) => {
                self.index.note_unanswered(key.clone(), cause.clone());
                cause
            }
        };
        self.index.withhold(key.clone(), reason.clone());
        // Nothing names these two, so nothing would fail without them: what they lead to would just seem gone.
        let leads_to_others = matches!(key.kind, Kind::FluxInstance | Kind::ResourceSetInputProvider);
        let severity = if leads_to_others { Severity::Error } else { Severity::Warning };
        Some(Diagnostic::new(severity, Code::NotPermitted, format!("{key} in git doesn't count: {reason}")))
    }

    fn may_have_written(&mut self, key: &ObjectKey, owner: &ObjectKey) -> Result<(), Obstacle> {
        // With `create` alone, a tenant could put its own text in the place of an object that exists.
        self.require_permission(owner, "create", key)?;
        self.require_permission(owner, "patch", key)?;
        // Nor may it borrow a stronger account, through a Kustomization in that account's namespace.
        let lineage: Vec<ObjectKey> = std::iter::once(owner).chain(self.owners(owner)).cloned().collect();
        for (child, parent) in lineage.iter().zip(&lineage[1..]) {
            if child.id.namespace != parent.id.namespace {
                self.require_permission(parent, "create", child)?;
            }
        }
        Ok(())
    }

    /// The root is no tenant: it is what the run was told to apply.
    fn require_permission(&mut self, owner: &ObjectKey, verb: &'static str, key: &ObjectKey) -> Result<(), Obstacle> {
        let Some(live) = self.index.live.clone().filter(|_| *owner != self.root) else { return Ok(()) };
        let Some(name) = self.service_account(owner) else { return Ok(()) };
        let account = ObjectId::new(&owner.id.namespace, name);
        let answer = self
            .permissions
            .entry((account.clone(), verb, key.kind, key.id.namespace.clone()))
            .or_insert_with(|| live.may(&account, verb, key.kind, &key.id.namespace));
        if answer.clone().map_err(Obstacle::Unanswered)? {
            return Ok(());
        }
        Err(Obstacle::Forbidden(format!("{owner} applies as `{}`, which may not {verb} {key}", account.name)))
    }
}

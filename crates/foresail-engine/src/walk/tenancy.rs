//! Tenants on a real cluster: whose objects in git count.
//!
//! Under Flux, an object in git reaches others only once an account has written it to the cluster. The walk takes
//! ConfigMaps, Secrets and sources straight from git, so it must ask whether that account could have.

use std::collections::BTreeMap;

use foresail_flux::{Kind, ObjectKey};
use foresail_kube::ObjectId;
use foresail_yaml::Text;

use super::Walker;
use crate::{Code, Diagnostic, Severity};

/// What the cluster has answered, by account, verb, kind and namespace.
pub(super) type Permissions = BTreeMap<(ObjectId, &'static str, Kind, Text), Result<bool, String>>;

/// Why an object in git doesn't count.
enum Obstacle {
    Forbidden(String),
    Unanswered(String),
}

impl Walker<'_> {
    /// Keeps `key` out of the walk if `owner` could not have written it, and says so. Kustomizations and releases
    /// stay, to be refused when their turn comes.
    pub(super) fn withhold(&mut self, key: &ObjectKey, owner: &ObjectKey) -> Option<Diagnostic> {
        if !self.is_live() || key.kind.is_owner() {
            return None;
        }
        let reason = match self.may_have_written(key, owner).err()? {
            Obstacle::Forbidden(reason) => reason,
            Obstacle::Unanswered(cause) => {
                self.graph.index.note_unanswered(key.clone(), cause.clone());
                cause
            }
        };
        self.graph.index.withhold(key.clone(), reason.clone());
        // Nothing names these two, so nothing would fail without them: what they lead to would just seem gone.
        let leads_to_others = matches!(key.kind, Kind::FluxInstance | Kind::ResourceSetInputProvider);
        let severity = if leads_to_others { Severity::Error } else { Severity::Warning };
        Some(Diagnostic::new(severity, Code::NotPermitted, format!("{key} in git doesn't count: {reason}")))
    }

    /// Whether the cluster has said that `owner` could not have written `key`.
    pub(super) fn is_forbidden(&mut self, key: &ObjectKey, owner: &ObjectKey) -> bool {
        matches!(self.may_have_written(key, owner), Err(Obstacle::Forbidden(_)))
    }

    fn may_have_written(&mut self, key: &ObjectKey, owner: &ObjectKey) -> Result<(), Obstacle> {
        // With `create` alone, a tenant could put its own text in the place of an object that exists.
        self.require_permission(owner, "create", key)?;
        self.require_permission(owner, "patch", key)?;
        // Nor may it borrow a stronger account, through a Kustomization in that account's namespace.
        let lineage: Vec<ObjectKey> = self.graph.lineage(owner).cloned().collect();
        for (child, parent) in lineage.iter().zip(&lineage[1..]) {
            if child.id.namespace != parent.id.namespace {
                self.require_permission(parent, "create", child)?;
            }
        }
        Ok(())
    }

    /// The root is no tenant: it is what the run was told to apply.
    fn require_permission(&mut self, owner: &ObjectKey, verb: &'static str, key: &ObjectKey) -> Result<(), Obstacle> {
        let Some(name) = self.graph.service_account(owner).filter(|_| *owner != self.graph.root) else { return Ok(()) };
        let account = ObjectId::new(&owner.id.namespace, name);
        let answer = self
            .permissions
            .entry((account.clone(), verb, key.kind, key.id.namespace.clone()))
            .or_insert_with(|| self.graph.inputs.environment.may(&account, verb, key.kind, &key.id.namespace));
        if answer.clone().map_err(Obstacle::Unanswered)? {
            return Ok(());
        }
        Err(Obstacle::Forbidden(format!("{owner} applies as `{}`, which may not {verb} {key}", account.name)))
    }
}

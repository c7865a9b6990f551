//! What must not be applied: a field that foresail doesn't honour, or a reach beyond a tenant's namespace.

use std::collections::BTreeSet;
use std::sync::Mutex;

use foresail_flux::{Kind, Object, ObjectKey};

use foresail_runtime::lock;
use foresail_validate::Condition;
use foresail_yaml::Text;

use super::walk::Walk;
use crate::error::{Error, Result};
use crate::settings::Settings;

pub(super) struct Admission<'a> {
    settings: &'a Settings,
    walk: &'a Walk<'a>,
    /// Who may create which kind in which namespace. A refusal is not kept, since the run may yet apply the right.
    allowed: Mutex<BTreeSet<(ObjectKey, Kind, Text)>>,
}

impl<'a> Admission<'a> {
    pub(super) fn new(settings: &'a Settings, walk: &'a Walk<'a>) -> Self {
        Self { settings, walk, allowed: Mutex::default() }
    }

    /// Checks `key`, what applies it, and all their sources.
    pub(super) fn check(&self, key: &ObjectKey) -> Result<()> {
        for member in self.walk.lineage(key) {
            let object = self.walk.object(member);
            honoured(member, object)?;
            if self.walk.flux_v1.contains(member) {
                return Err(Error::Invalid(format!("{member} is Flux v1's, which can be previewed but not applied")));
            }
            self.stays_home(member, object)?;
            self.may_be_created(member)?;
            for (source, node) in self.walk.sources_of(member)? {
                honoured(&source, Object(&node))?;
                self.stays_home(&source, Object(&node))?;
            }
        }
        Ok(())
    }

    fn stays_home(&self, key: &ObjectKey, object: Object) -> Result<()> {
        if !self.settings.no_cross_namespace_refs {
            return Ok(());
        }
        let dependencies = object.depends_on().into_iter().map(|dependency| dependency.key);
        match object.sources().into_iter().chain(dependencies).find(|other| other.id.namespace != key.id.namespace) {
            Some(other) => {
                Err(Error::Invalid(format!("{key} refers to {other}, and `--no-cross-namespace-refs` is set")))
            }
            None => Ok(()),
        }
    }

    /// Under Flux, a tenant can't escape by writing an object into another namespace: its account couldn't create it.
    fn may_be_created(&self, key: &ObjectKey) -> Result<()> {
        let cluster = self.walk.cluster;
        let owner = cluster.owners(key).next().filter(|owner| owner.id.namespace != key.id.namespace);
        let Some((owner, account)) = owner.and_then(|owner| Some((owner, cluster.service_account(owner)?))) else {
            return Ok(());
        };
        let right = (owner.clone(), key.kind, key.id.namespace.clone());
        if lock(&self.allowed).contains(&right) {
            return Ok(());
        }
        if !self.walk.api_for(owner).may("create", key.kind.group(), &key.kind.plural(), &key.id.namespace)? {
            return Err(Error::Invalid(format!("{owner} applies as `{account}`, which may not create {key}")));
        }
        lock(&self.allowed).insert(right);
        Ok(())
    }
}

fn honoured(key: &ObjectKey, object: Object) -> Result<()> {
    let place =
        |node: &foresail_yaml::Node| node.origin.as_ref().map(|origin| format!(" ({origin})")).unwrap_or_default();
    if let Some((path, node)) = object.unsupported_field(key.kind) {
        return Err(Error::Invalid(format!("{key} sets `{path}`{}, which foresail doesn't honour", place(node))));
    }
    let mut expressions = object.expressions().into_iter();
    match expressions.find(|node| Condition::parse(node.as_str().unwrap_or_default()).is_none()) {
        Some(node) => Err(Error::Invalid(format!("{key} has an expression{} that is not CEL", place(node)))),
        None => Ok(()),
    }
}

//! What must not be applied: a field that foresail doesn't honour, or a reach beyond a tenant's namespace.

use std::collections::BTreeSet;
use std::sync::Mutex;

use foresail_flux::{Kind, Object, ObjectKey};

use foresail_runtime::lock;
use foresail_yaml::{Node, Text};

use super::walk::Walk;
use crate::error::{Error, Result};
use crate::settings::Settings;

/// A path under `spec`, and the values that ask for nothing more than foresail does.
type Field = (&'static str, &'static [&'static str]);

const OF_ALL: &[Field] = &[("kubeConfig", &[]), ("healthCheckExprs", &[]), ("dependsOn.readyExpr", &[])];
const OF_RELEASES: &[Field] = &[
    ("chart.spec.verify", &[]),
    ("install.serverSideApply", &["true"]),
    ("upgrade.serverSideApply", &["enabled", "auto"]),
    ("rollback.serverSideApply", &["enabled", "auto"]),
    ("upgrade.preserveValues", &["false"]),
];
const OF_KUSTOMIZATIONS: &[Field] = &[("decryption.serviceAccountName", &[]), ("buildMetadata", &[]), ("ignore", &[])];
const OF_SOURCES: &[Field] =
    &[("verify", &[]), ("provider", &["generic"]), ("proxySecretRef", &[]), ("serviceAccountName", &[])];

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
            let own = if member.kind == Kind::HelmRelease { OF_RELEASES } else { OF_KUSTOMIZATIONS };
            honoured(member, object, OF_ALL)?;
            honoured(member, object, own)?;
            if self.walk.flux_v1.contains(member) {
                return Err(Error::Invalid(format!("{member} is Flux v1's, which can be previewed but not applied")));
            }
            self.stays_home(member, object)?;
            self.may_be_created(member)?;
            for (source, node) in self.walk.sources_of(member)? {
                honoured(&source, Object(&node), OF_SOURCES)?;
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

fn honoured(key: &ObjectKey, object: Object, fields: &[Field]) -> Result<()> {
    for (path, harmless) in fields {
        let asks = |node: &&Node| match node.scalar_text() {
            _ if node.is_null() || node.as_list().is_some_and(<[Node]>::is_empty) => false,
            Some(text) => !text.is_empty() && !harmless.contains(&text.as_ref()),
            None => true,
        };
        if let Some(node) = object.nodes_at(path).into_iter().find(asks) {
            let place = node.origin.as_ref().map(|origin| format!(" ({origin})")).unwrap_or_default();
            return Err(Error::Invalid(format!("{key} sets `{path}`{place}, which foresail doesn't honour")));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use foresail_kube::ObjectId;

    use super::*;

    #[test]
    fn a_field_is_refused_only_if_it_asks_for_something() {
        let key = ObjectKey::new(Kind::HelmRelease, ObjectId::new("a", "b"));
        let cases = [
            ("kubeConfig: {secretRef: {name: a}}", false),
            ("dependsOn: [{name: a}, {name: b, readyExpr: x}]", false),
            ("chart: {spec: {verify: {}}}", false),
            ("install: {serverSideApply: false}", false),
            ("provider: aws", false),
            ("dependsOn: [{name: a}], healthCheckExprs: [], kubeConfig: null", true),
            ("upgrade: {serverSideApply: auto, preserveValues: false}, provider: generic", true),
        ];
        for (spec, expected) in cases {
            let object = foresail_yaml::helm::parse(&format!("spec: {{{spec}}}"), None).unwrap();
            assert_eq!(
                honoured(&key, Object(&object), &[OF_ALL, OF_RELEASES, OF_SOURCES].concat()).is_ok(),
                expected,
                "{spec}"
            );
        }
    }
}

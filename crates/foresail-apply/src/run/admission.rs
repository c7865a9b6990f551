//! What must not be applied: a field that foresail doesn't honour, or a reach beyond a tenant's namespace.

use std::collections::BTreeMap;
use std::sync::Mutex;

use foresail_engine::{Kind, ObjectId, ObjectKey};
use foresail_yaml::Node;

use super::Run;
use super::order::dependencies;
use crate::api::Api;
use crate::error::{Error, Result};
use crate::guard::lock;
use crate::json::{is_true, to_node};

/// Sources that only the cluster has.
pub(super) type LiveSources = Mutex<BTreeMap<ObjectKey, Option<Node>>>;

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

impl Run<'_> {
    /// Checks `key`, what applies it, and all their sources.
    pub(super) fn admit(&self, key: &ObjectKey) -> Result<()> {
        for member in self.walk.lineage(key) {
            let object = self.walk.object(member);
            let own = if member.kind == Kind::HelmRelease { OF_RELEASES } else { OF_KUSTOMIZATIONS };
            honoured(member, object, OF_ALL).and_then(|()| honoured(member, object, own))?;
            if foresail_engine::api_group(object) != member.kind.group() {
                return Err(Error::Invalid(format!("{member} is Flux v1's, which can be previewed but not applied")));
            }
            self.stays_home(member, object)?;
            self.may_be_created(member)?;
            for (source, object) in self.sources_of(member)? {
                honoured(&source, &object, OF_SOURCES)?;
                self.stays_home(&source, &object)?;
            }
        }
        Ok(())
    }

    /// Flux would keep what it last fetched from such a source, which a run can't know.
    pub(super) fn suspended_source(&self, key: &ObjectKey) -> Result<Option<ObjectKey>> {
        let sources = self.walk.lineage(key).map(|member| self.sources_of(member)).collect::<Result<Vec<_>>>()?;
        Ok(sources.into_iter().flatten().find(|(_, source)| is_true(&source["spec"]["suspend"])).map(|(key, _)| key))
    }

    /// The account that `key` is applied with. The root has the run's own, unless it names one.
    pub(super) fn service_account(&self, key: &ObjectKey) -> Option<String> {
        self.walk.cluster.service_account(key).map(str::to_owned)
    }

    pub(super) fn api_as(&self, namespace: &str, account: Option<&str>) -> Api {
        account.map_or_else(|| self.api.clone(), |name| self.api.as_service_account(namespace, name))
    }

    fn stays_home(&self, key: &ObjectKey, object: &Node) -> Result<()> {
        let mut all = references(key, object).into_iter().chain(dependencies(key, object));
        match all.find(|other| self.settings.no_cross_namespace_refs && other.id.namespace != key.id.namespace) {
            Some(other) => {
                Err(Error::Invalid(format!("{key} refers to {other}, and `--no-cross-namespace-refs` is set")))
            }
            None => Ok(()),
        }
    }

    /// Under Flux, a tenant can't escape by writing an object into another namespace: its account couldn't create it.
    fn may_be_created(&self, key: &ObjectKey) -> Result<()> {
        let owner = self.walk.cluster.owners(key).next().filter(|owner| owner.id.namespace != key.id.namespace);
        let Some((owner, account)) = owner.and_then(|owner| Some((owner, self.service_account(owner)?))) else {
            return Ok(());
        };
        let plural = format!("{}s", key.kind.as_str().to_lowercase());
        match self.api_as(&owner.id.namespace, Some(&account)).may_create(
            key.kind.group(),
            &plural,
            &key.id.namespace,
        )? {
            true => Ok(()),
            false => Err(Error::Invalid(format!("{owner} applies as `{account}`, which may not create {key}"))),
        }
    }

    fn sources_of(&self, key: &ObjectKey) -> Result<BTreeMap<ObjectKey, Node>> {
        let (mut found, mut pending) = (BTreeMap::new(), references(key, self.walk.object(key)));
        while let Some(key) = pending.pop() {
            if key.kind == Kind::ExternalArtifact {
                let makes = |generator: &Node| {
                    generator["spec"]["artifacts"]
                        .items()
                        .iter()
                        .any(|made| made["name"].as_str() == Some(&key.id.name))
                };
                let generators = self
                    .walk
                    .sources
                    .iter()
                    .filter(|(other, source)| other.id.namespace == key.id.namespace && makes(source));
                pending.extend(generators.map(|(generator, _)| generator.clone()));
            }
            if !found.contains_key(&key)
                && let Some(source) = self.source(&key)?
            {
                pending.extend(references(&key, &source));
                found.insert(key, source);
            }
        }
        Ok(found)
    }

    fn source(&self, key: &ObjectKey) -> Result<Option<Node>> {
        if let Some(source) = self.walk.sources.get(key) {
            return Ok(Some((*source).clone()));
        }
        let mut known = lock(&self.live_sources);
        if !known.contains_key(key) {
            known.insert(key.clone(), crate::live::get(self.api, key)?.as_ref().map(to_node));
        }
        Ok(known[key].clone())
    }
}

/// The sources that an object names.
fn references(key: &ObjectKey, object: &Node) -> Vec<ObjectKey> {
    let (spec, namespace) = (&object["spec"], &key.id.namespace);
    let typed = [&spec["sourceRef"], &spec["chartRef"], &spec["chart"]["spec"]["sourceRef"]]
        .into_iter()
        .chain(spec["sources"].items());
    let included =
        spec["include"].items().iter().map(|include| ObjectId::referenced(&include["repository"], namespace));
    let included = included.map(|id| ObjectKey::new(Kind::GitRepository, id));
    typed.filter_map(|reference| ObjectKey::referenced(reference, namespace)).chain(included).collect()
}

fn honoured(key: &ObjectKey, object: &Node, fields: &[Field]) -> Result<()> {
    for (path, harmless) in fields {
        let found = path.split('.').fold(vec![&object["spec"]], |nodes, step| {
            let each = nodes.into_iter().flat_map(|node| node.as_list().unwrap_or(std::slice::from_ref(node)));
            each.filter_map(|node| node.get(step)).collect()
        });
        let asks = |node: &&Node| match node.scalar_text() {
            _ if node.is_null() || node.as_list().is_some_and(<[Node]>::is_empty) => false,
            Some(text) => !text.is_empty() && !harmless.contains(&text.as_ref()),
            None => true,
        };
        if let Some(node) = found.into_iter().find(asks) {
            let place = node.origin.as_ref().map(|origin| format!(" ({origin})")).unwrap_or_default();
            return Err(Error::Invalid(format!("{key} sets `{path}`{place}, which foresail doesn't honour")));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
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
                honoured(&key, &object, &[OF_ALL, OF_RELEASES, OF_SOURCES].concat()).is_ok(),
                expected,
                "{spec}"
            );
        }
    }
}

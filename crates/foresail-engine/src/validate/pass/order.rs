//! Objects that are applied before their CRD can be there.

use std::collections::{BTreeSet, HashMap};

use foresail_flux::{Object, ObjectKey};
use foresail_kube::apis::Definition;
use foresail_kube::{api_group, describe};

use super::Finding;
use super::owner::{Owner, Site};
use crate::{ClusterGraph, Code, Diagnostic, Role};

/// An applier tries all its objects before it applies any, apart from its own CRDs. So a CRD that comes only once the
/// applier has succeeded never comes. The cluster may have it from earlier, so this is no error.
pub(super) fn findings(site: &Site) -> Vec<Finding> {
    let mut providers: HashMap<(&str, &str), Vec<(&Owner, Role)>> = HashMap::new();
    for owner in &site.owners {
        for (definition, role) in
            owner.resources.iter().filter_map(|(object, role)| Some((Definition::of(object)?, *role)))
        {
            providers.entry((definition.group, definition.kind)).or_default().push((owner, role));
        }
    }
    for definition in site.stand_ins.iter().filter_map(Definition::of) {
        providers.remove(&(definition.group, definition.kind));
    }
    let mut findings = Vec::new();
    for owner in site.owners.iter().filter(|_| !providers.is_empty()) {
        let mut seen = BTreeSet::new();
        for (object, _) in owner.resources.iter().filter(|(_, role)| *role == Role::Manifest) {
            let kind = (api_group(object), object["kind"].as_str().unwrap_or_default());
            // Flux is running, so its own kinds are there.
            let Some(providers) = providers.get(&kind).filter(|_| !kind.0.contains("fluxcd.") && seen.insert(kind))
            else {
                continue;
            };
            let is_late = |(provider, role): &(&Owner, Role)| match owner.release {
                Some(_) if provider.key == owner.key => *role == Role::Manifest,
                _ => provider.key != owner.key && comes_after(site.graph, &provider.key, &owner.key),
            };
            if providers.iter().all(is_late) {
                let diagnostic = diagnostic(&describe(object), &owner.key, &providers[0].0.key).at(object);
                findings.push(Finding::new(&owner.key, object, diagnostic));
            }
        }
    }
    findings
}

fn diagnostic(object: &str, owner: &ObjectKey, provider: &ObjectKey) -> Diagnostic {
    let (when, hint) = if provider == owner {
        ("is one of the same chart's templates".to_owned(), "move the CRD to `crds/`, or the object to a later release")
    } else {
        (
            format!("comes from {provider}, which is applied only afterwards"),
            "move the object to a Kustomization that has a `dependsOn` on the CRD's",
        )
    };
    let message =
        format!("the CRD of {object} {when}, so all of {owner} fails unless the cluster has that CRD already");
    Diagnostic::warning(Code::CrdTooLate, message).with_hint(hint)
}

/// Whether `later` is applied by `earlier` or waits for it, directly or not.
fn comes_after(graph: &ClusterGraph, later: &ObjectKey, earlier: &ObjectKey) -> bool {
    let mut seen = BTreeSet::new();
    let mut pending = vec![later.clone()];
    while let Some(key) = pending.pop() {
        let awaited = graph
            .object(&key)
            .into_iter()
            .flat_map(|object| Object(object).depends_on())
            .map(|dependency| dependency.key);
        pending.extend(awaited.chain(graph.owners(&key).next().cloned()).filter(|before| seen.insert(before.clone())));
    }
    seen.contains(earlier)
}

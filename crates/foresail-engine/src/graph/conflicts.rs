//! Objects that get in each other's way.

use std::collections::BTreeMap;

use foresail_flux::{Kind, KubeConfig, Object, ObjectKey, is_flux_group};
use foresail_kube::ResourceId;

use super::{ClusterGraph, ReleaseEntry, release_key};
use crate::summary::Provided;
use crate::{Code, Diagnostic, Role};

type Claims<'a> = [(ObjectKey, &'a Provided)];

/// What sends the objects of `owner` to another cluster, if anything does.
fn destination<'a>(graph: &'a ClusterGraph, owner: &ObjectKey) -> Option<KubeConfig<'a>> {
    graph.lineage(owner).find_map(|key| Object(graph.object(key)?).kube_config())
}

pub(super) fn contested_resources(
    graph: &ClusterGraph,
    is_counted: impl Fn(&ReleaseEntry, &ResourceId) -> bool,
) -> Vec<Diagnostic> {
    let of_kustomizations: Vec<(&ObjectKey, Provided)> = graph
        .kustomizations()
        .flat_map(|built| built.resources.iter().map(|object| (&built.key, Provided::of(object, Role::Manifest))))
        .collect();
    let of_kustomizations = of_kustomizations.iter().map(|(owner, claim)| ((*owner).clone(), claim));
    let of_releases = graph.releases.iter().flat_map(|(id, entry)| {
        let objects = entry.summary.iter().flat_map(|summary| &summary.objects);
        objects.filter(|claim| is_counted(entry, &claim.id)).map(|claim| (release_key(id), claim))
    });
    let mut owners: BTreeMap<&ResourceId, Vec<(ObjectKey, &Provided)>> = BTreeMap::new();
    for (owner, claim) in of_kustomizations.chain(of_releases).filter(|(_, claim)| claim.is_claimed) {
        owners.entry(&claim.id).or_default().push((owner, claim));
    }
    let destination = |owner: &ObjectKey| destination(graph, owner);
    let mut faults = Vec::new();
    for mut claims in owners.into_values().filter(|claims| claims.len() > 1) {
        let first = destination(&claims[0].0);
        let elsewhere = claims.iter().filter(|(owner, claim)| is_followed(&claim.id) && destination(owner) != first);
        faults.extend(elsewhere.map(|(owner, claim)| unfollowed(owner, claim, &claims[0].0)));
        claims.sort_by_cached_key(|(owner, _)| destination(owner));
        faults.extend(claims.chunk_by(|a, b| destination(&a.0) == destination(&b.0)).filter_map(contested));
    }
    faults
}

pub(super) fn shared_records(graph: &ClusterGraph) -> Vec<Diagnostic> {
    let mut records = BTreeMap::new();
    let mut faults = Vec::new();
    for plan in graph.plans() {
        let key = release_key(&plan.id);
        let name = plan.release().release_name();
        let namespace = plan.release().storage_namespace();
        let first = *records.entry((destination(graph, &key), namespace, name.clone())).or_insert(plan);
        if first.id == plan.id {
            continue;
        }
        let place = first.object.origin.as_ref().map(|origin| format!(" (at {origin})")).unwrap_or_default();
        let message = format!(
            "{key} shares the Helm record `{}` in `{}` with {}{place}, so each upgrade deletes the other's resources",
            plan.maskable_name(&name),
            plan.maskable_name(namespace),
            first.id
        );
        let fault = Diagnostic::warning(Code::SharedRelease, message)
            .at(plan.release().release_name_node())
            .with_hint("give one another `releaseName` or `storageNamespace`");
        faults.push(graph.add_context(fault, &key));
    }
    faults
}

/// Whether the walk follows it, which it can do only once.
fn is_followed(id: &ResourceId) -> bool {
    is_flux_group(&id.group) && Kind::named(&id.kind).is_some_and(Kind::is_owner)
}

fn contested(claims: &Claims) -> Option<Diagnostic> {
    let [(first, earlier), (second, later), rest @ ..] = claims else { return None };
    let place = earlier.origin.as_ref().map(|origin| format!(" (at {origin})")).unwrap_or_default();
    let more = if rest.is_empty() { String::new() } else { format!(", and by {} more", rest.len()) };
    let message = format!("{} is applied by {first}{place} and by {second}{more}", later.description());
    let hint = "they will overwrite each other, and either can delete it: keep it in one";
    let fault = Diagnostic::warning(Code::TwoOwners, message).at_origin(later.origin.clone()).with_hint(hint);
    Some(fault.sensitive(later.id.kind == "Secret"))
}

fn unfollowed(owner: &ObjectKey, claim: &Provided, other: &ObjectKey) -> Diagnostic {
    let message = format!(
        "{owner} and {other} each apply a {} to a cluster of their own, and only one of these is followed",
        claim.description()
    );
    let hint = "add each spoke's folder to `entries` in foresail.yaml";
    Diagnostic::warning(Code::Unsupported, message).at_origin(claim.origin.clone()).with_hint(hint)
}

//! Objects that get in each other's way.

use std::collections::BTreeMap;

use foresail_kube::ResourceId;
use foresail_yaml::{Node, Origin};

use super::Cluster;
use crate::index::is_left_to_cluster;
use crate::object::{describe, text};
use crate::{Code, Diagnostic, Kind, ObjectId, ObjectKey};

/// That someone applies a resource.
pub(super) struct Claim {
    id: ResourceId,
    /// Its kind, namespace and name, as they may be shown.
    description: String,
    origin: Option<Origin>,
    /// Whether the walk follows it, which it can do only once.
    is_followed: bool,
}

impl Claim {
    pub(super) fn of(resource: &Node) -> Option<Self> {
        (!is_left_to_cluster(resource)).then(|| Self {
            id: ResourceId::of(resource),
            description: describe(resource),
            origin: resource.origin.clone(),
            is_followed: matches!(
                Kind::of(resource),
                Some(Kind::Kustomization | Kind::HelmRelease | Kind::ResourceSet)
            ),
        })
    }
}

type Claims<'a> = [(ObjectKey, &'a Claim)];

impl Cluster<'_> {
    /// The `kubeConfig` and its key that send what `owner` applies to another cluster, if one does.
    fn target(&self, owner: &ObjectKey) -> Option<(ObjectId, &str)> {
        std::iter::once(owner).chain(self.owners(owner)).find_map(|key| {
            let object = match key.kind {
                Kind::HelmRelease => &self.releases.get(&key.id)?.object,
                _ => &self.appliers.get(key)?.object,
            };
            let config = &object["spec"]["kubeConfig"];
            let name = text(&config["secretRef"]["name"]).or(text(&config["configMapRef"]["name"]))?;
            Some((ObjectId::new(&key.id.namespace, name), text(&config["secretRef"]["key"]).unwrap_or("value")))
        })
    }

    pub(super) fn contested_resources(&self) -> Vec<Diagnostic> {
        let of_kustomizations: Vec<(&ObjectKey, Claim)> = self
            .kustomizations()
            .flat_map(|kustomization| {
                kustomization.resources.iter().filter_map(Claim::of).map(|claim| (&kustomization.key, claim))
            })
            .collect();
        let of_releases = self.releases.iter().flat_map(|(id, entry)| {
            entry.claims.iter().map(|claim| (ObjectKey::new(Kind::HelmRelease, id.clone()), claim))
        });
        let mut owners: BTreeMap<&ResourceId, Vec<(ObjectKey, &Claim)>> = BTreeMap::new();
        for (owner, claim) in
            of_kustomizations.iter().map(|(owner, claim)| ((*owner).clone(), claim)).chain(of_releases)
        {
            owners.entry(&claim.id).or_default().push((owner, claim));
        }
        let mut faults = Vec::new();
        for mut claims in owners.into_values().filter(|claims| claims.len() > 1) {
            let first_target = self.target(&claims[0].0);
            let elsewhere =
                claims.iter().filter(|(owner, claim)| claim.is_followed && self.target(owner) != first_target);
            faults.extend(elsewhere.map(|(owner, claim)| unfollowed(owner, claim, &claims[0].0)));
            claims.sort_by_cached_key(|(owner, _)| self.target(owner));
            faults.extend(claims.chunk_by(|a, b| self.target(&a.0) == self.target(&b.0)).filter_map(contested));
        }
        faults
    }

    pub(super) fn shared_records(&self) -> Vec<Diagnostic> {
        let mut records = BTreeMap::new();
        let mut faults = Vec::new();
        for plan in self.plans() {
            let target = self.target(&ObjectKey::new(Kind::HelmRelease, plan.id.clone()));
            let first = *records.entry((target, &plan.names.storage_namespace, &plan.names.release)).or_insert(plan);
            if first.id != plan.id {
                let place = first.object.origin.as_ref().map(|origin| format!(" (at {origin})")).unwrap_or_default();
                let message = format!(
                    "HelmRelease {} shares the Helm record `{}` in `{}` with {}{place}, so each upgrade deletes the other's resources",
                    plan.id,
                    plan.maskable_name(&plan.names.release),
                    plan.maskable_name(&plan.names.storage_namespace),
                    first.id
                );
                let fault = Diagnostic::warning(Code::SharedRelease, message).at(&plan.object["spec"]["releaseName"]);
                let fault = fault.with_hint("give one another `releaseName` or `storageNamespace`");
                faults.extend(self.situate(
                    vec![fault],
                    &ObjectKey::new(Kind::HelmRelease, plan.id.clone()),
                    &plan.object,
                ));
            }
        }
        faults
    }
}

fn contested(claims: &Claims) -> Option<Diagnostic> {
    let [(first, earlier), (second, later), rest @ ..] = claims else { return None };
    let place = earlier.origin.as_ref().map(|origin| format!(" (at {origin})")).unwrap_or_default();
    let more = if rest.is_empty() { String::new() } else { format!(", and by {} more", rest.len()) };
    let message = format!("{} is applied by {first}{place} and by {second}{more}", later.description);
    let hint = "they will overwrite each other, and either can delete it: keep it in one";
    let fault = Diagnostic::warning(Code::TwoOwners, message).at_origin(later.origin.clone()).with_hint(hint);
    Some(fault.sensitive(later.id.kind == "Secret"))
}

fn unfollowed(owner: &ObjectKey, claim: &Claim, other: &ObjectKey) -> Diagnostic {
    let message = format!(
        "{owner} and {other} each apply a {} to a cluster of their own, and only one of these is followed",
        claim.description
    );
    let hint = "add each spoke's folder to `entries` in foresail.yaml";
    Diagnostic::warning(Code::Unsupported, message).at_origin(claim.origin.clone()).with_hint(hint)
}

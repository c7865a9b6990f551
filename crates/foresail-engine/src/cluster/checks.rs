//! Objects that get in each other's way.

use std::collections::BTreeMap;

use foresail_yaml::{Node, Origin, Text};

use super::Cluster;
use crate::index::is_left_to_cluster;
use crate::object::{api_group, describe};
use crate::{Code, Diagnostic, Kind, ObjectKey};

/// That someone applies a resource.
pub(super) struct Claim {
    group: Text,
    /// Kind, namespace and name.
    description: String,
    origin: Option<Origin>,
}

impl Claim {
    pub(super) fn of(resource: &Node) -> Option<Self> {
        // Two masked names would look alike.
        let is_nameless = ["name", "namespace"].iter().any(|field| resource["metadata"][*field].mask().is_some());
        (!is_left_to_cluster(resource) && !is_nameless).then(|| Self {
            group: api_group(resource).into(),
            description: describe(resource),
            origin: resource.origin.clone(),
        })
    }
}

impl Cluster<'_> {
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
        let mut owners: BTreeMap<(&str, &str), Vec<(ObjectKey, &Claim)>> = BTreeMap::new();
        for (owner, claim) in
            of_kustomizations.iter().map(|(owner, claim)| ((*owner).clone(), claim)).chain(of_releases)
        {
            owners.entry((&claim.description, &claim.group)).or_default().push((owner, claim));
        }
        let contested = |claims: &Vec<(ObjectKey, &Claim)>| {
            let [(first, earlier), (second, later), rest @ ..] = claims.as_slice() else { return None };
            let place = earlier.origin.as_ref().map(|origin| format!(" (at {origin})")).unwrap_or_default();
            let more = if rest.is_empty() { String::new() } else { format!(", and by {} more", rest.len()) };
            let message = format!("{} is applied by {first}{place} and by {second}{more}", later.description);
            let hint = "they will overwrite each other, and either can delete it: keep it in one";
            Some(
                Diagnostic::warning(Code::TwoOwners, message)
                    .at_origin(later.origin.clone())
                    .with_hint(hint)
                    .sensitive(later.description.starts_with("Secret ")),
            )
        };
        owners.values().filter_map(contested).collect()
    }

    pub(super) fn shared_records(&self) -> Vec<Diagnostic> {
        let mut records = BTreeMap::new();
        let mut faults = Vec::new();
        // A release for another cluster keeps its record there.
        for plan in self.plans().filter(|plan| plan.object["spec"]["kubeConfig"].is_null()) {
            let first = *records.entry((&plan.names.storage_namespace, &plan.names.release)).or_insert(plan);
            if first.id != plan.id {
                let place = first.object.origin.as_ref().map(|origin| format!(" (at {origin})")).unwrap_or_default();
                let message = format!(
                    "HelmRelease {} shares the Helm record `{}` in `{}` with {}{place}, so each upgrade deletes the other's resources",
                    plan.id, plan.names.release, plan.names.storage_namespace, first.id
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

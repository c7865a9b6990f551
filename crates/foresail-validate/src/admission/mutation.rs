//! What in git may change an object before it is validated.

use std::collections::HashSet;

use foresail_kube::{ObjectId, api_group};
use foresail_yaml::{Node, Text};

use super::matching::{Attributes, Match};

#[derive(Debug, Default)]
pub(crate) struct Mutators {
    webhooks: Vec<Node>,
    /// The Services that git has. A webhook that calls any other is not known to run.
    services: HashSet<ObjectId>,
    /// The `matchConstraints` of mutating policies.
    constraints: Vec<Node>,
    /// The kinds that Kyverno's older policies mutate.
    kinds: HashSet<Text>,
    /// The namespaces with a LimitRange, which gives pods their default resources.
    limited: HashSet<Text>,
}

impl Mutators {
    pub(crate) fn learn(&mut self, object: &Node, namespace: &str) {
        match (api_group(object), object["kind"].as_str().unwrap_or_default()) {
            ("", "Service") => _ = self.services.insert(ObjectId::referenced(&object["metadata"], namespace)),
            ("", "LimitRange") => _ = self.limited.insert(namespace.into()),
            ("admissionregistration.k8s.io", "MutatingWebhookConfiguration") => {
                self.webhooks.extend(
                    object["webhooks"].items().iter().filter(|webhook| !webhook["rules"].items().is_empty()).cloned(),
                );
            }
            ("admissionregistration.k8s.io", "MutatingAdmissionPolicy") | ("policies.kyverno.io", "MutatingPolicy") => {
                self.constraints.push(object["spec"]["matchConstraints"].clone());
            }
            ("kyverno.io", "ClusterPolicy" | "Policy") => {
                for rule in object["spec"]["rules"].items().iter().filter(|rule| !rule["mutate"].is_null()) {
                    let filters = [&rule["match"]]
                        .into_iter()
                        .chain(rule["match"]["any"].items())
                        .chain(rule["match"]["all"].items());
                    let kinds =
                        filters.flat_map(|filter| filter["resources"]["kinds"].items()).filter_map(Node::as_str);
                    self.kinds.extend(kinds.filter_map(|kind| kind.rsplit('/').next()).map(Text::from));
                }
            }
            _ => {}
        }
    }

    pub(crate) fn may_change(&self, request: &Attributes) -> bool {
        let runs = |webhook: &&Node| {
            let service = &webhook["clientConfig"]["service"];
            !webhook["clientConfig"]["url"].is_null() || self.services.contains(&ObjectId::referenced(service, ""))
        };
        // Kyverno applies a rule for pods to the templates of workloads too.
        let has_pods = foresail_kube::pods::templates(request.object).next().is_some();
        self.webhooks.iter().filter(runs).any(|webhook| request.matched_by(webhook, "rules") != Match::No)
            || self.constraints.iter().any(|constraints| request.matched_by(constraints, "resourceRules") != Match::No)
            || [request.kind, "*"].into_iter().any(|kind| self.kinds.contains(kind))
            || (has_pods && self.kinds.contains("Pod"))
    }

    pub(crate) fn limits(&self, namespace: &str) -> bool {
        self.limited.contains(namespace)
    }
}

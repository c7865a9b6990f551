//! Requests and limits, quotas and limit ranges.

use foresail_kube::Quantity;
use foresail_kube::names::is_label_key;

use super::metadata::values_for;
use crate::field::Field;

pub(super) fn is_container_resource(name: &str) -> bool {
    matches!(name, "cpu" | "memory" | "ephemeral-storage") || name.starts_with("hugepages-")
}

/// One that a device plugin or an operator offers. It comes in whole units, and is never overcommitted.
fn is_extended(name: &str) -> bool {
    name.contains('/') && !name.contains("kubernetes.io/")
}

/// The server rounds an amount up to these.
fn thousandths(quantity: Quantity) -> i128 {
    quantity.billionths().saturating_add(999_999).div_euclid(1_000_000)
}

/// A map from resources to amounts. `is_plain` says which names need no domain.
pub(super) fn amounts(amounts: Field, is_plain: fn(&str) -> bool) {
    for (name, amount) in amounts.known_entries() {
        if !is_label_key(name) || (!name.contains('/') && !is_plain(name)) {
            amount.refuse_key("a resource is one of Kubernetes' own, such as `cpu` or `memory`, or has a domain");
        }
        let is_counted = is_extended(name) && !name.starts_with("requests.");
        if amount.not_negative().quantity().is_some_and(|quantity| is_counted && thousandths(quantity) % 1000 != 0) {
            amount.must("be a whole number");
        }
    }
}

pub(super) fn container_amounts(list: Field) {
    amounts(list, is_container_resource);
}

/// No amount in `lesser` may be above that of the same resource in `greater`.
fn not_above(lesser: Field, greater: Field) {
    for (name, amount) in lesser.known_entries() {
        let bound = greater.key(name);
        if bound.is_set()
            && amount
                .quantity()
                .zip(bound.quantity())
                .is_some_and(|(amount, bound)| thousandths(amount) > thousandths(bound))
        {
            amount.must(format!("be at most {}, which is {}", bound.name(), bound.quoted()));
        }
    }
}

pub(super) fn of_container(resources: Field, pod: Field) {
    let limits = resources.get("limits");
    let requests = resources.get("requests");
    container_amounts(limits);
    container_amounts(requests);
    not_above(requests, limits);
    for (name, request) in
        requests.known_entries().filter(|(name, _)| is_extended(name) || name.starts_with("hugepages-"))
    {
        let limit = limits.key(name);
        if limit.is_unset() && !limits.has_unknown_key() {
            limit.lacks("is required, since this resource can't be overcommitted");
        } else if request.quantity().zip(limit.quantity()).is_some_and(|(request, limit)| request < limit) {
            request.must("equal its limit, since this resource can't be overcommitted");
        }
    }
    let names = || limits.node.entries().chain(requests.node.entries()).map(|(name, _)| name.as_str());
    if names().any(|name| name.starts_with("hugepages-"))
        && !names().any(|name| matches!(name, "cpu" | "memory"))
        && !resources.has_unknowns()
    {
        resources.lacks("needs `cpu` or `memory` beside huge pages");
    }
    let claims = pod.get("resourceClaims");
    if resources.versions().since(34) && !claims.has_unknowns() {
        resources.each("claims", |claim| {
            let name = claim.get("name").required();
            if name.is_filled() && !claims.node.items().iter().any(|known| known["name"] == *name.node) {
                name.must("name one of the pod's `resourceClaims`");
            }
        });
    }
}

pub(super) fn of_pod(resources: Field) {
    for list in ["limits", "requests"] {
        container_amounts(resources.get(list));
        let is_of_pods = |name: &str| matches!(name, "cpu" | "memory") || name.starts_with("hugepages-");
        for (_, amount) in resources.get(list).known_entries().filter(|(name, _)| !is_of_pods(name)) {
            amount.refuse_key("a whole pod has only `cpu`, `memory` and huge pages");
        }
    }
    not_above(resources.get("requests"), resources.get("limits"));
    resources.get("claims").forbidden("for a whole pod");
}

fn is_quota_resource(name: &str) -> bool {
    const COUNTS: [&str; 10] = [
        "pods",
        "services",
        "services.nodeports",
        "services.loadbalancers",
        "replicationcontrollers",
        "resourcequotas",
        "secrets",
        "configmaps",
        "persistentvolumeclaims",
        "requests.storage",
    ];
    let bare = name.strip_prefix("requests.").or(name.strip_prefix("limits.")).unwrap_or(name);
    COUNTS.contains(&name) || is_container_resource(bare)
}

pub(super) fn quota(quota: Field) {
    const SCOPES: &[&str] = &[
        "Terminating",
        "NotTerminating",
        "BestEffort",
        "NotBestEffort",
        "PriorityClass",
        "CrossNamespacePodAffinity",
        "VolumeAttributesClass",
    ];
    let spec = quota.get("spec");
    amounts(spec.get("hard"), is_quota_resource);
    spec.get("scopes").all_of(SCOPES);
    spec.get("scopeSelector").each("matchExpressions", |expression| {
        expression.get("scopeName").required().one_of(SCOPES);
        let operator = expression.get("operator").required().one_of(&["In", "NotIn", "Exists", "DoesNotExist"]);
        values_for(operator, expression.get("values"));
    });
}

pub(super) fn limit_range(range: Field) {
    // From the least to the most.
    const BOUNDS: [&str; 4] = ["min", "defaultRequest", "default", "max"];
    range.at("spec.limits").distinct_by("type");
    range.get("spec").each("limits", |limit| {
        let of_type = limit.get("type").required();
        if of_type.text().is_some_and(|text| !text.contains('/')) {
            of_type.one_of(&["Container", "Pod", "PersistentVolumeClaim"]);
        }
        for (position, bound) in BOUNDS.into_iter().enumerate() {
            BOUNDS[position + 1..].iter().for_each(|greater| not_above(limit.get(bound), limit.get(greater)));
        }
        match of_type.text() {
            Some("Pod") => {
                ["default", "defaultRequest"].into_iter().for_each(|field| limit.get(field).forbidden("for a `Pod`"))
            }
            Some("PersistentVolumeClaim")
                if limit.at("min.storage").is_unset() && limit.at("max.storage").is_unset() =>
            {
                limit.lacks("needs `min.storage` or `max.storage`");
            }
            _ => {}
        }
        if matches!(of_type.text(), Some("Pod" | "Container")) {
            let entries =
                BOUNDS.into_iter().chain(["maxLimitRequestRatio"]).flat_map(|bound| limit.get(bound).known_entries());
            for (_, amount) in entries.filter(|(name, _)| !name.contains('/') && !is_container_resource(name)) {
                amount.refuse_key("a resource is one of Kubernetes' own, such as `cpu` or `memory`, or has a domain");
            }
        }
        for (_, ratio) in limit.get("maxLimitRequestRatio").entries() {
            if ratio.quantity().is_some_and(|ratio| Some(ratio) < Quantity::parse("1")) {
                ratio.must("be at least 1");
            }
        }
    });
}

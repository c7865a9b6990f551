//! Where pods may run: selectors, affinity, tolerations and spreading, and the classes that bear on it.

use super::{metadata, resources};
use crate::field::Field;
use crate::form;

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

pub(super) fn pod(spec: Field) {
    metadata::labels(spec.get("nodeSelector"));
    spec.each("tolerations", toleration);
    spec.each("topologySpreadConstraints", spread);
    let affinity = spec.get("affinity");
    affinity.with("nodeAffinity", |affinity| {
        affinity.with(REQUIRED, node_selector);
        affinity.each(PREFERRED, |preference| {
            preference.get("weight").present().between(1, 100);
            node_term(preference.get("preference"));
        });
    });
    for kind in ["podAffinity", "podAntiAffinity"] {
        affinity.with(kind, |affinity| {
            affinity.each(REQUIRED, pod_term);
            affinity.each(PREFERRED, |preference| {
                preference.get("weight").present().between(1, 100);
                pod_term(preference.get("podAffinityTerm"));
            });
        });
    }
}

pub(super) fn node_selector(selector: Field) {
    selector.get("nodeSelectorTerms").required();
    selector.each("nodeSelectorTerms", |term| {
        node_term(term);
        if term.versions().since(33) {
            term.each("matchExpressions", |expression| {
                expression.each("values", |value| _ = value.is(form::LABEL_VALUE))
            });
        }
    });
}

fn node_term(term: Field) {
    let one_value = |values: Field| _ = values.required().max_items(1);
    term.each("matchExpressions", |expression| {
        expression.get("key").required().is(form::LABEL_KEY);
        let operator =
            expression.get("operator").required().one_of(&["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"]);
        metadata::values_for(operator, expression.get("values"));
        if matches!(operator.text(), Some("Gt" | "Lt")) {
            one_value(expression.get("values"));
        }
    });
    term.each("matchFields", |expression| {
        expression.get("key").required().one_of(&["metadata.name"]);
        expression.get("operator").required().one_of(&["In", "NotIn"]);
        one_value(expression.get("values").all_are(form::SUBDOMAIN));
    });
}

fn pod_term(term: Field) {
    term.with("labelSelector", metadata::selector);
    term.with("namespaceSelector", metadata::selector);
    term.get("namespaces").all_are(form::DNS_LABEL);
    term.get("topologyKey").required().is(form::LABEL_KEY);
    if term.versions().since(31) {
        ["matchLabelKeys", "mismatchLabelKeys"].into_iter().for_each(|keys| label_keys(term, keys));
    }
}

fn label_keys(holder: Field, name: &'static str) {
    let keys = holder.get(name).all_are(form::LABEL_KEY);
    if holder.get("labelSelector").is_unset() {
        keys.forbidden("without a `labelSelector`");
    }
}

fn toleration(toleration: Field) {
    let operators: &[&str] =
        if toleration.versions().before(35) { &["", "Equal", "Exists"] } else { &["", "Equal", "Exists", "Lt", "Gt"] };
    let operator = toleration.get("operator").one_of(operators);
    let effect = toleration.get("effect").one_of(&["", "NoSchedule", "PreferNoSchedule", "NoExecute"]);
    if toleration.get("key").is(form::LABEL_KEY).is_zero() && operator.differs("Exists") {
        operator.refuse("must be `Exists` when there is no `key`");
    }
    if operator.equals("Exists") {
        toleration.get("value").forbidden("with the operator `Exists`");
    } else if operator.is_zero() || operator.equals("Equal") {
        toleration.get("value").is(form::LABEL_VALUE);
    }
    if effect.differs("NoExecute") {
        toleration.get("tolerationSeconds").absent("unless `effect` is `NoExecute`");
    }
}

fn spread(constraint: Field) {
    constraint.get("maxSkew").present().at_least(1);
    constraint.get("topologyKey").required();
    let otherwise = constraint.get("whenUnsatisfiable").required().one_of(&["DoNotSchedule", "ScheduleAnyway"]);
    let domains = constraint.get("minDomains").at_least(1);
    if otherwise.equals("ScheduleAnyway") {
        domains.absent("with `ScheduleAnyway`");
    }
    for policy in ["nodeAffinityPolicy", "nodeTaintsPolicy"] {
        constraint.get(policy).one_of(&["Honor", "Ignore"]);
    }
    constraint.with("labelSelector", metadata::selector);
    label_keys(constraint, "matchLabelKeys");
}

pub(super) fn priority_class(class: Field) {
    let name = class.at("metadata.name");
    match name.text() {
        Some("system-cluster-critical" | "system-node-critical") | None => {}
        Some(text) if text.starts_with("system-") => name.must("not start with `system-`"),
        Some(_) => _ = class.get("value").between(i32::MIN.into(), 1_000_000_000),
    }
    class.get("preemptionPolicy").one_of(&["PreemptLowerPriority", "Never"]);
}

pub(super) fn runtime_class(class: Field) {
    class.get("handler").required().is(form::DNS_LABEL);
    resources::container_amounts(class.at("overhead.podFixed"));
    class.with("scheduling", |scheduling| {
        metadata::labels(scheduling.get("nodeSelector"));
        scheduling.get("tolerations").distinct();
        scheduling.each("tolerations", toleration);
    });
}

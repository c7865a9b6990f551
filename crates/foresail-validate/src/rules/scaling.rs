//! Autoscalers and disruption budgets.

use super::{metadata, resources};
use crate::field::Field;
use crate::form;

/// Each type of metric, and the field that describes it.
const SOURCES: [(&str, &str); 5] = [
    ("Resource", "resource"),
    ("ContainerResource", "containerResource"),
    ("Pods", "pods"),
    ("Object", "object"),
    ("External", "external"),
];

pub(super) fn autoscaler(autoscaler: Field) {
    let spec = autoscaler.get("spec");
    let target = spec.get("scaleTargetRef");
    reference(target);
    let api_version = target.get("apiVersion");
    let has_no_group =
        api_version.is_unset() || api_version.text().is_some_and(|text| !text.contains('/') || text.starts_with('/'));
    if spec.versions().since(34) && has_no_group && target.get("kind").differs("ReplicationController") {
        api_version.lacks("needs a group, as in `apps/v1`");
    }
    // A feature gate allows zero, for a metric that can be read with no pods.
    let metrics = spec.get("metrics");
    let may_reach_zero = metrics.has_unknowns()
        || metrics.items().any(|metric| matches!(metric.get("type").text(), Some("Object" | "External")));
    let least = spec.get("minReplicas").at_least(i64::from(!may_reach_zero));
    let most = spec.get("maxReplicas").present().at_least(1);
    if most.int().zip(least.int()).is_some_and(|(most, least)| most < least) {
        most.must(format!("be at least `minReplicas`, which is {}", least.quoted()));
    }
    spec.get("targetCPUUtilizationPercentage").at_least(1);
    spec.each("metrics", metric);
    for direction in ["scaleUp", "scaleDown"] {
        spec.get("behavior").with(direction, |rules| {
            rules.get("stabilizationWindowSeconds").between(0, 3600);
            rules.get("selectPolicy").one_of(&["Max", "Min", "Disabled"]);
            rules.get("policies").required();
            rules.each("policies", |policy| {
                policy.get("type").present().one_of(&["Pods", "Percent"]);
                policy.get("value").present().at_least(1);
                policy.get("periodSeconds").present().between(1, 1800);
            });
        });
    }
}

fn reference(reference: Field) {
    reference.get("kind").required().is(form::PATH_SEGMENT);
    reference.get("name").required().is(form::PATH_SEGMENT);
}

fn metric(metric: Field) {
    let of_type = metric.get("type").present().one_of(&SOURCES.map(|(name, _)| name));
    metric.at_most_one(&SOURCES.map(|(_, field)| field));
    let Some((name, field)) = SOURCES.into_iter().find(|(name, _)| of_type.equals(name)) else { return };
    let source = metric.get(field).present();
    if !source.is_set() {
        return;
    }
    let target = source.get("target");
    target.get("type").present().one_of(&["Utilization", "Value", "AverageValue"]);
    target.get("averageUtilization").at_least(1);
    for amount in ["value", "averageValue"] {
        target.with(amount, |amount| _ = amount.positive());
    }
    if name.ends_with("Resource") {
        source.get("name").required();
        target.exactly_one(&["averageUtilization", "averageValue"]);
    } else {
        source.at("metric.name").required().is(form::PATH_SEGMENT);
    }
    match name {
        "ContainerResource" => {
            const RESOURCE: form::Form = form::Form {
                fits: |name| name.contains('/') || resources::is_container_resource(name),
                rule: "be a resource such as `cpu` or `memory`",
            };
            source.get("container").required().is(form::DNS_LABEL);
            source.get("name").is(RESOURCE);
        }
        "Pods" => _ = target.get("averageValue").present(),
        "External" => target.exactly_one(&["value", "averageValue"]),
        "Object" => {
            reference(source.get("describedObject"));
            if target.get("value").is_unset() && target.get("averageValue").is_unset() {
                target.lacks("needs `value` or `averageValue`");
            }
        }
        _ => {}
    }
}

pub(super) fn disruption_budget(budget: Field) {
    let spec = budget.get("spec");
    let bounds = ["minAvailable", "maxUnavailable"];
    spec.at_most_one(&bounds);
    bounds.into_iter().for_each(|bound| _ = spec.get(bound).count_or_percent().at_most_all());
    spec.with("selector", metadata::selector);
    spec.get("unhealthyPodEvictionPolicy").one_of(&["IfHealthyBudget", "AlwaysAllow"]);
}

//! The kinds that keep pods running.

use super::{claim, metadata, pod};
use crate::field::Field;
use crate::form;

/// What they all have.
fn shared(spec: Field) {
    for field in ["replicas", "minReadySeconds"] {
        spec.get(field).at_least(0);
    }
    let template = spec.get("template");

    restarts_always(template);
    let selector = spec.get("selector").present();
    if selector.is_set() {
        metadata::selector(selector);
        if selector.get("matchLabels").is_zero() && selector.get("matchExpressions").is_zero() {
            selector.lacks("needs `matchLabels` or `matchExpressions`");
        }
        metadata::selects_template(selector, template.at("metadata.labels"));
    }
}

fn restarts_always(template: Field) {
    let policy = template.at("spec.restartPolicy");
    if matches!(policy.text(), Some("OnFailure" | "Never")) {
        policy.must("be `Always`, except in a Job");
    }
    template.at("spec.activeDeadlineSeconds").absent("except in a Job");
}

/// Whether a count or a percentage is nothing. `None` if that isn't known.
fn is_none(amount: Field) -> Option<bool> {
    amount.int().or(amount.text().and_then(form::percent)).map(|amount| amount == 0)
}

pub(super) fn replica_set(set: Field) {
    shared(set.get("spec"));
    pod::template(set.at("spec.template"));
}

pub(super) fn replication_controller(controller: Field) {
    let spec = controller.get("spec");
    spec.get("replicas").at_least(0);
    spec.get("minReadySeconds").at_least(0);
    spec.get("selector").required();
    spec.get("template").present();
    spec.with("template", |template| {
        pod::template(template);
        restarts_always(template);
        metadata::equal_labels(spec.get("selector"), template.at("metadata.labels"));
    });
}

pub(super) fn deployment(deployment: Field) {
    let spec = deployment.get("spec");
    shared(spec);
    pod::template(spec.get("template"));
    spec.get("revisionHistoryLimit").at_least(0);
    let deadline = spec.get("progressDeadlineSeconds");
    if deadline.int().is_some_and(|seconds| seconds <= spec.get("minReadySeconds").int().unwrap_or(0)) {
        deadline.must("be more than `minReadySeconds`");
    }
    let rolling = spec.at("strategy.rollingUpdate");
    match spec.at("strategy.type").one_of(&["RollingUpdate", "Recreate"]).text() {
        Some("Recreate") => rolling.absent("when `type` is `Recreate`"),
        Some("RollingUpdate") => {
            let unavailable = rolling.get("maxUnavailable").count_or_percent().at_most_all();
            if is_none(unavailable) == Some(true) && is_none(rolling.get("maxSurge").count_or_percent()) == Some(true) {
                unavailable.refuse("can't be 0 when `maxSurge` is 0");
            }
            rolling.get("maxSurge").count_or_percent();
        }
        _ => {}
    }
}

pub(super) fn daemon_set(set: Field) {
    let spec = set.get("spec");
    shared(spec);
    pod::template(spec.get("template"));
    spec.get("revisionHistoryLimit").at_least(0);
    if spec.at("updateStrategy.type").one_of(&["RollingUpdate", "OnDelete"]).equals("RollingUpdate") {
        let rolling = spec.at("updateStrategy.rollingUpdate");
        let [unavailable, surge] =
            ["maxUnavailable", "maxSurge"].map(|field| rolling.get(field).count_or_percent().at_most_all());
        if is_none(unavailable).is_some() && is_none(unavailable) == is_none(surge) {
            rolling.refuse("must have exactly one of `maxUnavailable` and `maxSurge` above 0, and `maxUnavailable` is 1 by default");
        }
    }
}

pub(super) fn stateful_set(set: Field) {
    let spec = set.get("spec");
    let templates = spec.get("volumeClaimTemplates");
    let claims: Vec<Field> = if templates.is_unknown() { vec![templates] } else { templates.items().collect() };
    shared(spec);
    metadata::template(spec.at("template.metadata"));
    // Its controller sets each pod's host name. Older servers take any pod, and leave the refusal to that controller.
    let pod_rules = || pod::template_spec(spec.get("template"), &claims);
    if spec.versions().since(34) {
        pod_rules()
    } else {
        spec.review.of_pods(pod_rules)
    }
    spec.get("podManagementPolicy").one_of(&["OrderedReady", "Parallel"]);
    spec.at("ordinals.start").at_least(0);
    for when in ["whenDeleted", "whenScaled"] {
        spec.get("persistentVolumeClaimRetentionPolicy").get(when).one_of(&["Retain", "Delete"]);
    }
    let types: &[&str] = if spec.versions().before(37) {
        &["RollingUpdate", "OnDelete"]
    } else {
        &["RollingUpdate", "OnDelete", "Recreate"]
    };
    let rolling = spec.at("updateStrategy.rollingUpdate");
    if spec.at("updateStrategy.type").one_of(types).equals("OnDelete") {
        rolling.absent("when `type` is `OnDelete`");
    }
    rolling.get("partition").at_least(0);
    if spec.versions().since(33) {
        spec.get("serviceName").is(form::DNS_LABEL);
    }
    if spec.versions().since(34) {
        spec.each("volumeClaimTemplates", |claim| claim::spec(claim.get("spec")));
    }
}

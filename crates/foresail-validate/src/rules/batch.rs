//! Jobs and CronJobs.

use super::{metadata, pod, schedule};
use crate::field::Field;
use crate::form;

pub(super) fn job(job: Field) {
    let spec = job.get("spec");
    self::spec(spec);
    let selector = spec.get("selector");
    if spec.get("manualSelector").is_true() {
        metadata::selector(selector.present());
        metadata::selects_template(selector, spec.at("template.metadata.labels"));
    }
}

pub(super) fn cron_job(cron_job: Field) {
    let spec = cron_job.get("spec");
    let schedule = spec.get("schedule").required();
    if let Some(Err(rule)) = schedule.filled_text().map(schedule::check) {
        schedule.must(rule);
    }
    let zone = spec.get("timeZone").not_empty();
    if zone.filled_text().is_some_and(|name| !schedule::is_time_zone(name)) {
        zone.must("be a time zone such as `Europe/Berlin`");
    }
    spec.get("concurrencyPolicy").one_of(&["Allow", "Forbid", "Replace"]);
    for field in ["startingDeadlineSeconds", "successfulJobsHistoryLimit", "failedJobsHistoryLimit"] {
        spec.get(field).at_least(0);
    }
    let job = spec.at("jobTemplate.spec");
    self::spec(job);
    job.get("selector").absent("in a CronJob");
    job.get("manualSelector").forbidden("in a CronJob");
}

fn spec(spec: Field) {
    const COUNTS: [&str; 7] = [
        "parallelism",
        "completions",
        "activeDeadlineSeconds",
        "backoffLimit",
        "ttlSecondsAfterFinished",
        "backoffLimitPerIndex",
        "maxFailedIndexes",
    ];
    COUNTS.into_iter().for_each(|field| _ = spec.get(field).at_least(0));
    pod::template(spec.get("template"));
    let restart = spec.at("template.spec.restartPolicy");
    if restart.equals("Always") {
        restart.refuse("must be `OnFailure` or `Never` in a Job, and is `Always` by default");
    }
    let mode = spec.get("completionMode").one_of(&["NonIndexed", "Indexed"]);
    if mode.equals("Indexed") {
        let completions = spec.get("completions").present();
        spec.get("maxFailedIndexes").up_to(completions);
        spec.get("parallelism").between(0, 100_000);
    } else if !mode.is_unknown() {
        for field in ["backoffLimitPerIndex", "maxFailedIndexes"] {
            spec.get(field).absent("unless `completionMode` is `Indexed`");
        }
    }
    if spec.get("backoffLimitPerIndex").is_unset() {
        spec.get("maxFailedIndexes").absent("without `backoffLimitPerIndex`");
    }
    let replacement = spec.get("podReplacementPolicy").one_of(&["TerminatingOrFailed", "Failed"]);
    spec.with("podFailurePolicy", |policy| {
        if restart.equals("OnFailure") {
            restart.must("be `Never` with a `podFailurePolicy`");
        }
        replacement.one_of(&["Failed"]);
        policy.get("rules").max_items(20);
        policy.each("rules", |rule| failure_rule(rule, spec));
    });
}

fn failure_rule(rule: Field, job: Field) {
    let action = rule.get("action").required().one_of(&["FailJob", "FailIndex", "Ignore", "Count"]);
    if action.equals("FailIndex") && job.get("backoffLimitPerIndex").is_unset() {
        action.refuse("can be `FailIndex` only with `backoffLimitPerIndex`");
    }
    let conditions = rule.get("onPodConditions");
    if rule.get("onExitCodes").is_set() {
        conditions.forbidden("together with `onExitCodes`");
    } else if rule.get("onExitCodes").is_unset() && conditions.is_zero() {
        rule.lacks("needs `onExitCodes` or `onPodConditions`");
    }
    rule.each("onPodConditions", |condition| {
        condition.get("type").required().is(form::LABEL_KEY);
        condition.get("status").one_of(&["True", "False", "Unknown"]);
    });
    rule.with("onExitCodes", |codes| {
        let operator = codes.get("operator").required().one_of(&["In", "NotIn"]);
        let values = codes.get("values").required().max_items(255);
        if !values.has_unknowns() && !values.items().map(Field::int).is_sorted() {
            values.refuse("must be in ascending order");
        }
        for value in values.items().filter(|value| operator.equals("In") && value.int() == Some(0)) {
            value.refuse("can't be 0 with the operator `In`");
        }
        let name = codes.get("containerName");
        let pod = job.at("template.spec");
        let mut containers = pod.get("containers").items().chain(pod.get("initContainers").items());
        if !pod.has_unknowns()
            && name.text().is_some_and(|name| containers.all(|container| container.get("name").differs(name)))
        {
            name.must("name one of the pod's containers");
        }
    });
}

use serde_json::json;

use super::fleet::{Fleet, NOTHING};
use super::records::ledger;

#[test]
fn a_failing_hook_is_retried_rolled_back_and_then_left_alone() {
    let fleet = Fleet::new();
    let release = |values| {
        fleet.release("a", &format!("maxHistory: 9, upgrade: {{remediation: {{retries: 1}}}}, values: {{{values}}}"))
    };
    release("data: {k: good}");
    fleet.expect("", "a=installed");
    release("data: {k: bad}, hook: failure");
    fleet.expect("", "a=failed").says("pre-upgrade hook").says("rolled back");
    assert_eq!(fleet.history("a"), "1:superseded 2:failed 3:superseded 4:failed 5:deployed");
    assert_eq!(fleet.get("configmaps/a")["data"]["k"], "good");
    assert_eq!(fleet.writes("", "a=failed"), NOTHING);

    fleet.expect("--retry", "a=failed");
    assert!(fleet.history("a").ends_with("8:failed 9:deployed"));
    release("data: {k: good}");
    fleet.expect("", "a=unchanged");
    assert!(ledger(&fleet, "release")[0].1["failures"].is_null());
}

#[test]
fn a_rollback_takes_away_what_the_failed_upgrade_made() {
    let fleet = Fleet::new();
    fleet.release("a", "values: {extra: [old]}");
    fleet.expect("", "a=installed");
    fleet.release(
        "a",
        "values: {extra: [new], web: failure}, timeout: 200ms, upgrade: {remediation: {remediateLastFailure: true}}",
    );
    fleet.expect("", "a=failed").says("timed out");
    assert_eq!(
        ["configmaps/old", "configmaps/new", "deployments/a"].map(|object| fleet.has(object)),
        [true, false, false]
    );
}

#[test]
fn a_failed_install_is_uninstalled_and_stays_so() {
    let fleet = Fleet::new();
    fleet.release(
        "a",
        "values: {web: failure}, timeout: 500ms, install: {remediation: {retries: 1, remediateLastFailure: true}}",
    );
    let writes = fleet.writes("", "a=failed");
    assert_eq!(writes.iter().filter(|write| *write == "POST secrets").count(), 2);
    assert_eq!((fleet.history("a").as_str(), fleet.has("configmaps/a")), ("", false));
    assert_eq!(fleet.writes("", "a=failed"), NOTHING);
}

#[test]
fn what_becomes_ready_late_is_deployed_after_all() {
    let fleet = Fleet::new();
    fleet.release("a", "values: {web: late}, timeout: 200ms");
    fleet.expect("", "a=failed");
    assert_eq!(fleet.writes("", "a=failed"), NOTHING);
    fleet.api.patch(&fleet.path("deployments/a"), json!({"metadata": {"labels": {"test-outcome": "success"}}}));
    crate::rig::kube::eventually("the rollout", || fleet.get("deployments/a")["status"]["readyReplicas"] == 1);
    fleet.expect("", "a=installed");
    assert_eq!(fleet.history("a"), "1:deployed");
}

#[test]
fn a_failing_test_fails_the_release_unless_it_is_ignored() {
    let fleet = Fleet::new();
    let metadata =
        "{name: '{{ .Release.Name }}-test', labels: {test-outcome: failure}, annotations: {helm.sh/hook: test}}";
    let spec = "{template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}";
    fleet.write(
        "charts/app/templates/test.yaml",
        &format!("{{apiVersion: batch/v1, kind: Job, metadata: {metadata}, spec: {spec}}}"),
    );
    fleet.release("a", "test: {enable: true}");
    fleet.release("b", "test: {enable: true, ignoreFailures: true}");
    fleet.release("c", "test: {enable: true, filters: [{name: c-test, exclude: true}]}");
    fleet.expect("", "a=failed b=installed c=installed");
    assert_eq!(["jobs/b-test", "jobs/c-test"].map(|job| fleet.has(job)), [true, false]);
}

#[test]
fn the_mending_of_a_refused_install_is_an_upgrade() {
    let fleet = Fleet::new();
    let metadata = "{name: password, annotations: {helm.sh/hook: pre-install}}";
    fleet.write("charts/app/templates/hook.yaml", &format!("{{apiVersion: v1, kind: Secret, metadata: {metadata}}}"));
    fleet.release("a", "values: {extra: [Not_A_Name]}");
    fleet.expect("", "a=failed");
    let uid = fleet.uid("secrets/password");
    fleet.release("a", "");
    fleet.expect("", "a=upgraded");
    assert_eq!(fleet.uid("secrets/password"), uid);
}

#[test]
fn create_namespace_mends_an_install_that_lacked_one() {
    let fleet = Fleet::new();
    fleet.release("a", "targetNamespace: NS-new");
    fleet.expect("", "a=failed");
    fleet.release("a", "targetNamespace: NS-new, install: {createNamespace: true}");
    fleet.expect("", "a=installed");
}

#[test]
fn retry_renders_a_refused_install_anew_and_runs_the_hooks_that_are_left() {
    let fleet = Fleet::new();
    let templates = r#"
{apiVersion: v1, kind: Secret, metadata: {name: before, annotations: {helm.sh/hook: pre-install}}}
---
{apiVersion: v1, kind: Secret, metadata: {name: after, annotations: {helm.sh/hook: post-install}}}
---
{apiVersion: v1, kind: Secret, metadata: {name: {{ if lookup "v1" "ConfigMap" "NS" "mended" }}fine{{ else }}Not_A_Name{{ end }}}}
"#;
    fleet.write("charts/app/templates/more.yaml", templates);
    fleet.release("a", "");
    fleet.expect("", "a=failed");
    let uid = fleet.uid("secrets/before");
    fleet.api.create(&fleet.path("configmaps"), json!({"metadata": {"name": "mended"}}));
    fleet.expect("", "a=failed");
    fleet.expect("--retry", "a=installed");
    assert_eq!((fleet.uid("secrets/before"), fleet.has("secrets/after")), (uid, true));
}

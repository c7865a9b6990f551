//! Data goes only by leave, by every route.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::json;

use super::fleet::{Fleet, SOURCE, claim, config_map, helm_release, kustomization};
use crate::rig::server::{Response, Server};

const PRUNE: &str = "--all --prune --prune-limit 100";
const ADVICE: &str = "`foresail/allow-data-loss: PersistentVolumeClaim/data`";
/// No claim is bound in a cluster without nodes.
const NO_WAIT: &str = "install: {disableWait: true}, upgrade: {disableWait: true}";

/// A fleet whose chart makes a claim of each of `claims`.
fn fleet() -> Fleet {
    let fleet = Fleet::new();
    let template = ["{{- range .Values.claims }}\n", &claim("'{{ . }}'"), "{{- end }}"].concat();
    fleet.write("charts/app/templates/claims.yaml", &template);
    fleet
}

fn allowing(object: &str, list: &str) -> String {
    object.replacen("metadata: {", &format!("metadata: {{annotations: {{foresail/allow-data-loss: '{list}'}}, "), 1)
}

#[test]
fn a_removed_release_with_a_claim_waits_for_leave() {
    let fleet = fleet();
    fleet.kustomization("apps", "");
    fleet.write("apps/a.yaml", &helm_release("a", "app", &format!("{NO_WAIT}, values: {{claims: [data]}}")));
    fleet.release("b", "");
    fleet.expect(PRUNE, "a=installed b=installed");
    fleet.write("apps/a.yaml", "");
    fleet.remove("cluster/b.yaml");
    let dry = fleet.expect(&format!("{PRUNE} --dry-run"), "a=blocked b=pruned");
    assert_eq!(dry.json["diff"]["changes"][0]["risks"][0]["code"], "data-loss", "{}", dry.text);
    fleet
        .expect(PRUNE, "a=blocked b=pruned")
        .says(&format!("annotate Kustomization {}/apps {ADVICE}", fleet.namespace));
    assert!(fleet.keeps("data") && fleet.has("configmaps/a"));
    fleet.write("cluster/apps.yaml", &allowing(&kustomization("apps", ""), "PersistentVolumeClaim/data"));
    fleet.expect(PRUNE, "a=pruned");
    assert!(!fleet.keeps("data"));
}

#[test]
fn an_upgrade_that_renames_a_claim_and_a_reinstall_wait_for_leave() {
    let changes =
        [("values: {claims: [other]}", "a=upgraded"), ("releaseName: b, values: {claims: [other]}", "a=installed")];
    for (change, allowed) in changes {
        let fleet = fleet();
        fleet.release("a", &format!("{NO_WAIT}, values: {{claims: [data]}}"));
        fleet.expect("", "a=installed");
        let changed = helm_release("a", "app", &format!("{NO_WAIT}, {change}"));
        fleet.write("cluster/a.yaml", &changed);
        fleet.expect("--prune --dry-run", "a=blocked").says("data-loss");
        fleet.expect("--prune", "a=blocked").says(ADVICE);
        assert!(fleet.keeps("data") && !fleet.keeps("other"));
        assert_eq!(fleet.history("a"), "1:deployed");
        fleet.write("cluster/a.yaml", &allowing(&changed, "*"));
        fleet.expect("--prune", allowed);
        assert!(!fleet.keeps("data") && fleet.keeps("other"));
    }
}

#[test]
fn a_kustomization_that_drops_or_forces_a_claim_stays_untouched() {
    for change in [String::new(), claim("data").replace("ReadWriteOnce", "ReadWriteMany")] {
        let fleet = fleet();
        fleet.kustomization("apps", "force: true");
        fleet.write("apps/a.yaml", &(claim("data") + &config_map("a", "k: old")));
        fleet.expect(PRUNE, "");
        let uid = fleet.uid("persistentvolumeclaims/data");
        fleet.write("apps/a.yaml", &(change + &config_map("a", "k: new")));
        for flags in ["--dry-run", ""] {
            let ended = fleet.run(&format!("{PRUNE} {flags}"));
            assert_eq!(ended.says(ADVICE).statuses("kustomizations"), "flux-system=unchanged apps=blocked");
        }
        assert!(fleet.keeps("data"));
        assert_eq!(fleet.get("configmaps/a")["data"]["k"], "old");
        fleet.expect(&format!("{PRUNE} --allow-data-loss"), "");
        assert!(!fleet.keeps("data") || fleet.uid("persistentvolumeclaims/data") != uid);
    }
}

#[test]
fn a_namespace_that_leaves_git_waits_for_leave() {
    let fleet = fleet();
    fleet.write("cluster/home.yaml", "{apiVersion: v1, kind: Namespace, metadata: {name: NS-home}}");
    fleet.expect(PRUNE, "");
    fleet.remove("cluster/home.yaml");
    fleet.release("a", "");
    let ended = fleet.run(PRUNE);
    assert_eq!([ended.statuses("releases"), ended.statuses("kustomizations")], ["a=installed", "flux-system=blocked"]);
    assert_eq!(fleet.api.get(&format!("/api/v1/namespaces/{}-home", fleet.namespace))["status"]["phase"], "Active");
}

#[test]
fn a_remedy_deletes_no_claim() {
    let fleet = fleet();
    let failing = |name: &str| format!("values: {{claims: [{name}], web: failure}}, timeout: 100ms");
    let uninstalls = "install: {remediation: {retries: 1, remediateLastFailure: true}}";
    fleet.write("claim.yaml", &claim("data"));
    fleet.tool("kubectl apply -f repo/claim.yaml");
    fleet.release("rolled", "");
    fleet.expect("", "rolled=installed");
    fleet.release("adopter", &format!("{}, {uninstalls}", failing("data")));
    fleet.release("maker", &format!("{}, {uninstalls}", failing("made")));
    let rolls_back = "upgrade: {cleanupOnFail: true, remediation: {remediateLastFailure: true}}";
    fleet.release("rolled", &format!("{}, {rolls_back}", failing("added")));
    let ended = fleet.expect("", "adopter=blocked maker=failed rolled=failed");
    ended.says(ADVICE).says("it was uninstalled").says("it was rolled back");
    fleet.expect("", "adopter=blocked maker=failed rolled=failed");
    assert_eq!(["data", "made", "added"].map(|name| fleet.keeps(name)), [true; 3]);
    assert_eq!(["adopter", "maker"].map(|name| fleet.has(&format!("deployments/{name}"))), [true, false]);
}

#[test]
fn a_hook_that_is_a_claim_is_made_anew_only_by_leave() {
    let fleet = fleet();
    let annotations = "metadata: {annotations: {helm.sh/hook: 'pre-install,pre-upgrade', helm.sh/hook-delete-policy: 'before-hook-creation,hook-succeeded'}, ";
    fleet.write("charts/app/templates/hook.yaml", &claim("data").replacen("metadata: {", annotations, 1));
    fleet.release("a", NO_WAIT);
    fleet.expect("", "a=installed");
    fleet.release("a", &format!("{NO_WAIT}, values: {{extra: [new]}}"));
    fleet.expect("", "a=blocked").says(ADVICE);
    assert!(fleet.keeps("data"));
    fleet.expect("--allow-data-loss", "a=upgraded");
    assert!(!fleet.keeps("data"));
}

/// With no `replicas`, the count is left to others.
fn stateful_set(replicas: &str) -> String {
    let pods = "selector: {matchLabels: {app: db}}, template: {metadata: {labels: {app: db}}, spec: {containers: [{name: db, image: db}]}}";
    let claims = "volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]";
    let spec = format!("{pods}, {claims}, persistentVolumeClaimRetentionPolicy: {{whenScaled: Delete}}, {replicas}");
    format!(
        "---\n{{apiVersion: apps/v1, kind: StatefulSet, metadata: {{name: db, namespace: NS}}, spec: {{{spec}}}}}\n"
    )
}

#[test]
fn a_scale_down_that_deletes_claims_waits_for_leave() {
    for file in ["charts/app/templates/db.yaml", "cluster/db.yaml"] {
        let fleet = Fleet::new();
        let replicas = || fleet.get("statefulsets/db")["spec"]["replicas"].clone();
        let is_blocked = |flags: &str| {
            let ended = fleet.run(&format!("--all {flags}"));
            assert_eq!(ended.says("`foresail/allow-data-loss: StatefulSet/db`").code, Some(1), "{file}");
        };
        fleet.release("a", &format!("{NO_WAIT}, driftDetection: {{mode: enabled}}"));
        fleet.write(file, &stateful_set("replicas: 3"));
        fleet.expect("--all", "a=installed");
        for fewer in ["replicas: 2", ""] {
            fleet.write(file, &stateful_set(fewer));
            is_blocked("--dry-run");
            is_blocked("");
            assert_eq!(replicas(), 3);
        }

        fleet.write(file, &stateful_set("replicas: 3"));
        fleet.tool("kubectl scale statefulset db --replicas 5");
        is_blocked("--dry-run");
        is_blocked("");
        fleet.write(file, &stateful_set(""));
        assert_eq!(fleet.run("--all").code, Some(0));
        assert_eq!(replicas(), 5);

        fleet.write(file, &stateful_set("replicas: 2"));
        assert_eq!(fleet.run("--all --allow-data-loss").code, Some(0));
        assert_eq!(replicas(), 2);
    }
}

#[test]
fn a_rollback_that_scales_down_waits_for_leave() {
    let fleet = Fleet::new();
    fleet.write("charts/app/templates/db.yaml", &stateful_set("replicas: 1"));
    let spec = "install: {disableWait: true}, timeout: 100ms, upgrade: {remediation: {remediateLastFailure: true}}";
    fleet.release("a", spec);
    fleet.expect("", "a=installed");
    fleet.write("charts/app/templates/db.yaml", &stateful_set("replicas: 2"));
    fleet.expect("", "a=blocked").says("it is not rolled back");
    assert_eq!(fleet.get("statefulsets/db")["spec"]["replicas"], 2);
    fleet.write("cluster/a.yaml", &allowing(&helm_release("a", "app", spec), "StatefulSet/db"));
    fleet.expect("", "a=failed");
    assert_eq!(fleet.get("statefulsets/db")["spec"]["replicas"], 1);
}

#[test]
fn a_kustomization_with_no_prune_field_deletes_nothing() {
    let fleet = fleet();
    fleet.write("cluster/apps.yaml", &kustomization("apps", "").replace("prune: true, ", ""));
    fleet.write("apps/a.yaml", &(helm_release("a", "app", "") + &claim("data")));
    fleet.expect(PRUNE, "a=installed");
    fleet.write("apps/a.yaml", "");
    fleet.expect(&format!("{PRUNE} --allow-data-loss"), "");
    assert!(fleet.keeps("data") && fleet.has("configmaps/a"));
}

#[test]
fn an_urgent_fix_gets_through_the_outage_of_anothers_chart() {
    let fleet = Fleet::new();
    fleet.tool("helm package repo/charts/app -d served");
    fleet.tool("helm repo index served");
    let folder = fleet.sandbox.path("served");
    let is_down = Arc::new(AtomicBool::new(false));
    let switch = is_down.clone();
    let host = Server::start(move |request| match std::fs::read(folder.join(&request.path[1..])) {
        Ok(file) if !switch.load(Ordering::SeqCst) => Response::ok(file),
        _ => Response::status(503).header("retry-after", 0),
    });
    let head = "apiVersion: source.toolkit.fluxcd.io/v1, kind: HelmRepository, metadata: {name: charts, namespace: NS}";
    fleet.write("cluster/charts.yaml", &format!("{{{head}, spec: {{interval: 1m, url: '{}'}}}}", host.url()));
    let base = helm_release(
        "base",
        "app",
        "valuesFrom: [{kind: ConfigMap, name: settings, valuesKey: k, targetPath: data.k}]",
    );
    let base = base.replace("charts/", "").replace(SOURCE, "sourceRef: {kind: HelmRepository, name: charts}");
    fleet.write("cluster/base.yaml", &base);
    fleet.api.create(&fleet.path("configmaps"), json!({"metadata": {"name": "settings"}, "data": {"k": "one"}}));
    fleet.release("shop", "dependsOn: [{name: base}]");
    fleet.expect("--cache-dir first", "base=installed shop=installed");

    is_down.store(true, Ordering::SeqCst);
    fleet.release("shop", "dependsOn: [{name: base}], values: {data: {k: fix}}");
    fleet.expect("--cache-dir empty", "base=failed shop=upgraded").says("what depends on it goes on");
    fleet.api.patch(&fleet.path("configmaps/settings"), json!({"data": {"k": "two"}}));
    fleet.expect("--cache-dir empty", "base=failed shop=blocked");
}

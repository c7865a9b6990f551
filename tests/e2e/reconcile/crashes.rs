//! Every write of an install, an upgrade, a move and a pruning, the ledger's included, in turn is
//! the last of a run or is refused.

use std::process::Child;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::fleet::{Ended, Fleet, config_map, is_lease, is_write};
use super::records::ledger;
use crate::rig::kube::eventually;
use crate::rig::server::Response;

#[derive(Debug, Clone, Copy)]
enum Fault {
    /// The write is made, and the run dies before it learns so.
    Kill,
    /// This write and all that follow get 409, 429 and 500 in turn, however often they are tried.
    Refuse,
    /// This write alone is forbidden, so the run goes on with the others.
    Forbid,
    /// The write is made, but the answer is an error.
    LoseAnswer,
}

#[derive(Clone, Copy, PartialEq)]
enum Work {
    Install,
    Upgrade,
    /// One release is renamed, another and an object are removed, and a third is new to the ledger.
    Prune,
    /// A release's records move to another namespace, and a Kustomization gains an object.
    Move,
}

const FLAGS: &str = "--all --prune --prune-limit 100";

/// A fleet that is about to do `work`.
fn prepared(work: Work) -> Fleet {
    let fleet = Fleet::new();
    if work == Work::Prune {
        fleet.release("unentered", "");
        fleet.expect("", "unentered=installed");
        fleet.release("renamed", "");
        fleet.release("removed", "");
        fleet.write("cluster/own.yaml", &config_map("own", ""));
        fleet.expect("--all", "removed=installed renamed=installed unentered=unchanged");
        let (name, _) =
            ledger(&fleet, "release").into_iter().find(|(_, own)| own["address"]["name"] == "unentered").unwrap();
        fleet.api.delete(&fleet.path(&format!("secrets/{name}")));
        fleet.release("renamed", "releaseName: anew");
        ["removed", "own"].iter().for_each(|name| fleet.remove(&format!("cluster/{name}.yaml")));
        return fleet;
    }
    if work == Work::Move {
        fleet.release("a", "");
        fleet.expect("", "a=installed");
        fleet.release("a", &format!("storageNamespace: {}", fleet.other_namespace()));
        fleet.write("cluster/own.yaml", &config_map("own", ""));
        return fleet;
    }
    let annotations = "{helm.sh/hook: 'post-install,post-upgrade', helm.sh/hook-delete-policy: hook-succeeded}";
    fleet.write(
        "charts/app/templates/after.yaml",
        &format!("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: after, annotations: {annotations}}}}}"),
    );
    let release = |values| {
        fleet.release("a", &format!("upgrade: {{remediation: {{retries: 1}}}}, values: {{hook: success, {values}}}"))
    };
    release("data: {old: x}, extra: [gone]");
    if work == Work::Upgrade {
        fleet.expect("", "a=installed");
        release("data: {new: z}, extra: [added], web: success");
    }
    fleet
}

/// All that a user could tell two namespaces apart by.
fn state(fleet: &Fleet) -> String {
    let mut objects = Vec::new();
    for plural in ["configmaps", "deployments", "jobs", "secrets"] {
        for object in fleet.get(plural)["items"].as_array().unwrap() {
            let metadata = &object["metadata"];
            let is_record = plural == "secrets";
            // The names of foresail's own Secrets are digests over the namespace.
            if metadata["name"].as_str().unwrap().starts_with("foresail.") {
                continue;
            }
            let content = if is_record { &Value::Null } else { &object["data"] };
            let labels =
                if plural == "jobs" || is_record { &metadata["labels"]["status"] } else { &metadata["labels"] };
            objects.push(json!([plural, metadata["name"], labels, content, object["spec"]["template"]["spec"]]));
        }
    }
    let mut entries: Vec<Value> = ledger(fleet, "release").into_iter().map(|(_, entry)| entry).collect();
    entries.sort_by_key(|entry| entry["address"].to_string());
    for entry in entries {
        let receipt =
            |own: &Value| json!([own["number"], own["isDeployed"], own["seal"].as_object().map(|seal| seal.len())]);
        objects.push(json!([
            entry["address"],
            entry["revisions"].as_array().unwrap().iter().map(receipt).collect::<Value>()
        ]));
    }
    objects.push(json!(ledger(fleet, "condition").len()));
    format!("{:#}", json!(objects)).replace(&fleet.namespace, "NS")
}

/// Runs with `fault` at write number `at`. Returns whether there were that many.
fn disturb(fleet: &Fleet, fault: Fault, at: usize) -> bool {
    let count = Arc::new(AtomicUsize::new(0));
    let child = Arc::new(Mutex::new(None::<Child>));
    let counter = count.clone();
    let victim = child.clone();
    let proxy = fleet.proxy(move |request, api| {
        if !is_write(request) {
            return api.forward(request);
        }
        let number = counter.fetch_add(1, Ordering::SeqCst) + 1;
        let refusal = |status| Response::status(status).header("retry-after", 0);
        match fault {
            Fault::Refuse if number == at || (number > at && !is_lease(request)) => {
                return refusal([409, 429, 500][number % 3]);
            }
            Fault::Forbid if number == at => return refusal(403),
            Fault::LoseAnswer if number == at => return (api.forward(request), refusal(500)).1,
            _ => {}
        }
        let answer = api.forward(request);
        if matches!(fault, Fault::Kill) && number == at {
            victim.lock().unwrap().as_mut().unwrap().kill().unwrap();
        }
        answer
    });
    let mut slot = child.lock().unwrap();
    *slot = Some(fleet.spawn_through(&proxy, &format!("{FLAGS} --lease-duration 10m")));
    drop(slot);
    eventually("the run to end", || child.lock().unwrap().as_mut().unwrap().try_wait().unwrap().is_some());
    let ended = Ended::of(child.lock().unwrap().take().unwrap());
    if matches!(fault, Fault::LoseAnswer) {
        assert_eq!(ended.code, Some(0), "at {at}: {}", ended.text);
    }
    count.load(Ordering::SeqCst) >= at
}

fn converges(work: Work, fault: Fault) {
    let undisturbed = prepared(work);
    assert_eq!(undisturbed.run(FLAGS).code, Some(0));
    let expected = state(&undisturbed);
    for at in 1.. {
        let fleet = prepared(work);
        if !disturb(&fleet, fault, at) {
            return assert!(at > 10, "only {at} writes");
        }
        if fleet.has("leases/foresail") {
            // As if the time had passed.
            fleet
                .api
                .patch(&fleet.path("leases/foresail"), json!({"spec": {"renewTime": "2001-01-01T00:00:00.000000Z"}}));
        }
        let next = fleet.run(FLAGS);
        assert_eq!(next.code, Some(0), "{fault:?} at write {at}: {}", next.text);
        assert_eq!(state(&fleet), expected, "{fault:?} at write {at}");
    }
}

#[test]
fn a_killed_install_converges() {
    converges(Work::Install, Fault::Kill);
}

#[test]
fn a_killed_upgrade_converges() {
    converges(Work::Upgrade, Fault::Kill);
}

#[test]
fn a_refused_install_converges() {
    converges(Work::Install, Fault::Refuse);
}

#[test]
fn a_refused_upgrade_converges() {
    converges(Work::Upgrade, Fault::Refuse);
}

#[test]
fn a_killed_pruning_converges() {
    converges(Work::Prune, Fault::Kill);
}

#[test]
fn a_refused_pruning_converges() {
    converges(Work::Prune, Fault::Refuse);
}

#[test]
fn a_killed_move_converges() {
    converges(Work::Move, Fault::Kill);
}

#[test]
fn one_forbidden_write_is_made_up_for() {
    for work in [Work::Install, Work::Prune, Work::Move] {
        converges(work, Fault::Forbid);
    }
}

#[test]
fn a_lost_answer_is_no_failure() {
    converges(Work::Upgrade, Fault::LoseAnswer);
}

#[test]
fn a_killed_rollback_ends_at_the_revision_that_worked() {
    for at in 1.. {
        let fleet = Fleet::new();
        fleet.release("a", "values: {data: {k: good}}");
        fleet.expect("", "a=installed");
        fleet.release("a", "values: {data: {k: bad}, web: failure}, timeout: 50ms, upgrade: {remediation: {remediateLastFailure: true}}");
        if !disturb(&fleet, Fault::Kill, at) {
            return assert!(at > 10, "only {at} writes");
        }
        fleet.api.delete(&fleet.path("leases/foresail"));
        fleet.expect("", "a=failed");
        assert_eq!(fleet.history("a"), "1:superseded 2:failed 3:deployed", "at write {at}");
        assert_eq!((&fleet.get("configmaps/a")["data"]["k"], fleet.has("deployments/a")), (&json!("good"), false));
    }
}

//! What clusters hold. These texts may gain fields, but must always be read as they are now.

use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::condition::{Condition, Suspension};
use crate::kustomization::Inventory;
use crate::release::{Entry, Failures, Stamp};
use crate::run_log::LastRun;

const OWNER: &str = r#"{"kind": "Kustomization", "namespace": "flux-system", "name": "apps",
    "prunes": true, "cascades": true, "isMarked": true}"#;
const STAMP: &str = r#"{"inputs": "0a1b", "action": "install", "isInterrupted": true, "hasSecrets": false,
    "provenance": {"installation": "foresail/foresail git.example/fleet clusters/prod",
        "namespace": "shop", "name": "cart", "targetNamespace": "web", "owners": [OWNER], "isKept": true,
        "serviceAccount": "robot", "removal": {"keepsHistory": true, "propagation": "Orphan",
            "manner": {"timeoutMilliseconds": 1500, "runsHooks": false, "waits": false}}}}"#;
const FAILURES: &str = r#"{"attempt": "2c3d", "count": 2, "action": "rollback", "revision": 7, "message": "no",
    "isUnready": true, "owesRemedy": true}"#;
const INVENTORY: &str = r#"{"installation": "foresail/foresail git.example/fleet clusters/prod", "owners": [OWNER],
    "serviceAccount": "robot", "objects": [{"apiVersion": "v1", "kind": "ConfigMap", "namespace": "shop", "name": "a",
        "digest": "4e5f", "hasSecrets": false, "secretNames": ["a"]}]}"#;

#[track_caller]
fn read_and_written<T: Serialize + DeserializeOwned>(text: &str) -> T {
    let mut stored: Value = serde_json::from_str(&text.replace("OWNER", OWNER)).unwrap();
    let read: T = serde_json::from_value(stored.clone()).unwrap();
    assert_eq!(json!(read), stored);
    stored["ofALaterVersion"] = json!(1);
    serde_json::from_value(stored).unwrap()
}

#[test]
fn each_is_written_as_it_was_read() {
    assert_eq!(read_and_written::<Stamp>(STAMP).provenance.removal.options.timeout, Duration::from_millis(1500));
    read_and_written::<Failures>(FAILURES);
    read_and_written::<Inventory>(INVENTORY);
}

#[test]
fn so_are_the_optional_fields() {
    let provenance = r#""secretNames": ["web"], "goneAmong": 4, "isKept""#;
    let stamp = STAMP.replace(r#""isKept""#, provenance).replace(r#""inputs""#, r#""isRefused": true, "inputs""#);
    let stamp: Stamp = read_and_written(&stamp);
    let provenance = format!(r#""provenance": {}, "count""#, json!(stamp.provenance));
    read_and_written::<Failures>(&FAILURES.replace(r#""count""#, &provenance));
    read_and_written::<Inventory>(&INVENTORY.replace(r#""digest""#, r#""isKept": true, "goneAmong": 4, "digest""#));
}

#[test]
fn so_is_the_ledger() {
    let provenance = json!(read_and_written::<Stamp>(STAMP).provenance).to_string();
    let provenance = provenance.replace(r#""isKept""#, r#""allowDataLoss": "*", "isKept""#);
    let provenance = provenance.replace(r#""isMarked""#, r#""allowDataLoss": "Namespace/shop", "isMarked""#);
    let receipt = r#"{"number": 3, "action": "upgrade", "inputs": "0a1b", "request": "6a7b", "commit": "8c9d",
        "time": "2030-01-01T00:00:00.000Z", "isDeployed": true, "hasAdoptedData": true,
        "seal": {"manifest": "aa", "hooks": "bb", "rollbackHooks": "", "deleteHooks": "cc"}}"#;
    read_and_written::<Entry>(&format!(
        r#"{{"address": {{"namespace": "shop", "name": "cart"}}, "provenance": {provenance}, "revisions": [{receipt}],
            "failures": {FAILURES}}}"#
    ));
    let about = r#""installation": "foresail/foresail  .", "namespace": "shop", "name": "cart", "since": "2030-01-01T00:00:00.000Z""#;
    read_and_written::<Suspension>(&format!("{{{about}}}"));
    read_and_written::<Condition>(&format!(
        r#"{{{about}, "kind": "HelmRelease", "result": "blocked", "message": "no", "revision": 3, "secretNames": ["cart"]}}"#
    ));
    let run: LastRun =
        serde_json::from_str(r#"{"commit": "8c9d", "time": "2030-01-01T00:00:00.000Z", "isSuccess": true}"#).unwrap();
    assert!(run.is_success && run.commit == "8c9d");
}

#[test]
fn an_absent_field_deletes_nothing_and_shows_nothing() {
    let stamp: Stamp =
        serde_json::from_value(json!({"provenance": {"owners": [{}], "removal": {"manner": {}}}})).unwrap();
    let owner = &stamp.provenance.owners[0];
    assert!(stamp.has_secrets && !owner.prunes && !owner.cascades);
    assert!(serde_json::from_value::<Inventory>(json!({"objects": [{}]})).unwrap().objects[0].has_secrets);
    assert!(!serde_json::from_value::<Failures>(json!({})).unwrap().needs_remediation);
}

//! Reports of saved diffs.
#![cfg(test)]

mod escaping;
mod layout;
mod limits;

use foresail_diff::Diff;
use serde_json::{Value, json};

fn diff(changes: Vec<Value>, diagnostics: Value) -> Diff {
    Diff::from_json(
        &json!({"schema": 1, "verdict": "none", "changes": changes, "diagnostics": diagnostics}).to_string(),
    )
    .unwrap()
}

/// A changed release in `shop`, with `fields` laid over it.
fn change(cluster: &str, name: &str, fields: Value) -> Value {
    let mut change = json!({
        "cluster": cluster, "kind": "HelmRelease", "namespace": "shop", "name": name, "change": "changed",
        "values": [], "images": [], "resources": [], "risks": [],
    });
    change.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    change
}

fn resource(name: &str, change: &str, fields: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "namespace": "shop", "name": name, "change": change, "fields": fields})
}

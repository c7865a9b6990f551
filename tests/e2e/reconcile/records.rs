//! Reading and editing Helm's records, as anyone can who may write Secrets in their namespace.

use std::io::Read;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use super::fleet::Fleet;

pub(super) struct Record {
    pub labels: Value,
    pub stamp: Value,
    pub content: Value,
}

impl Record {
    pub(super) fn read(fleet: &Fleet, release: &str, number: u32) -> Self {
        let secret = fleet.get(&format!("secrets/sh.helm.release.v1.{release}.v{number}"));
        let packed = STANDARD.decode(STANDARD.decode(secret["data"]["release"].as_str().unwrap()).unwrap()).unwrap();
        let mut text = String::new();
        flate2::read::GzDecoder::new(&packed[..]).read_to_string(&mut text).unwrap();
        let stamp = secret["metadata"]["annotations"]["foresail/stamp"].as_str().unwrap_or("null");
        Self {
            labels: secret["metadata"]["labels"].clone(),
            stamp: serde_json::from_str(stamp).unwrap(),
            content: serde_json::from_str(&text).unwrap(),
        }
    }

    /// Stores it as revision `number` of `release`, in the place of what is there.
    pub(super) fn write(&self, fleet: &Fleet, release: &str, number: u32) {
        let name = format!("sh.helm.release.v1.{release}.v{number}");
        let mut labels = self.labels.clone();
        labels["name"] = json!(release);
        labels["version"] = json!(number.to_string());
        let stamp = (!self.stamp.is_null()).then(|| json!({"foresail/stamp": self.stamp.to_string()}));
        let metadata = json!({"name": name, "labels": labels, "annotations": stamp});
        let data = json!({"release": STANDARD.encode(STANDARD.encode(self.content.to_string()))});
        if fleet.has(&format!("secrets/{name}")) {
            fleet.api.delete(&fleet.path(&format!("secrets/{name}")));
        }
        fleet
            .api
            .create(&fleet.path("secrets"), json!({"metadata": metadata, "type": "helm.sh/release.v1", "data": data}));
    }

    pub(super) fn set_status(&mut self, status: &str) {
        self.labels["status"] = json!(status);
        self.content["info"]["status"] = json!(status);
    }

    pub(super) fn add_object(&mut self, object: &Value) {
        self.content["manifest"] = json!(format!("{}\n---\n{object}\n", self.content["manifest"].as_str().unwrap()));
    }

    pub(super) fn add_hook(&mut self, object: &Value, events: &[&str]) {
        let hook = json!({"name": "extra", "kind": object["kind"], "manifest": object.to_string(), "events": events});
        let earlier = self.content["hooks"].as_array().cloned().unwrap_or_default();
        self.content["hooks"] = json!([earlier, vec![hook]].concat());
    }
}

/// The ledger's Secrets of one kind, such as `release`, by name.
pub(super) fn ledger(fleet: &Fleet, kind: &str) -> Vec<(String, Value)> {
    let list = fleet.api.get(&format!("{}?labelSelector=foresail/ledger={kind}", fleet.path("secrets")));
    let read = |secret: &Value| {
        let document = STANDARD.decode(secret["data"][kind].as_str().unwrap()).unwrap();
        (secret["metadata"]["name"].as_str().unwrap().to_owned(), serde_json::from_slice(&document).unwrap())
    };
    list["items"].as_array().unwrap().iter().map(read).collect()
}

/// Leaves the namespace as a version of foresail that kept no ledger did: with records, stamps and inventories.
pub(super) fn delete_ledger(fleet: &Fleet) {
    for (name, _) in ["release", "condition"].iter().flat_map(|kind| ledger(fleet, kind)) {
        fleet.api.delete(&fleet.path(&format!("secrets/{name}")));
    }
}

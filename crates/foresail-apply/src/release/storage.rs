//! A release's Secrets. Every write can be repeated without harm.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::history::{Address, History, Revision, STAMP, Stamp};
use super::provenance::Provenance;
use super::record::Record;
use crate::api::{Api, Reference};
use crate::error::{Error, Result};
use crate::json::map_at;
use crate::objects::Manager;

const SELECTOR: &str = "owner in (helm,foresail)";
const MANAGER: &str = Manager::HELM.name;

pub(crate) struct Storage<'a> {
    pub api: &'a Api,
    pub address: &'a Address,
}

/// The releases in a namespace, or with none in the whole cluster.
pub(crate) fn histories(api: &Api, namespace: &str) -> Result<BTreeMap<Address, History>> {
    Ok(History::of_all(&api.list_metadata(&Reference::new("v1", "Secret", namespace, ""), SELECTOR)?))
}

impl Storage<'_> {
    pub(crate) fn history(&self) -> Result<History> {
        let secrets = self.api.list_metadata(&self.secret(""), &format!("{SELECTOR},name={}", self.address.name))?;
        Ok(History::of_all(&secrets).remove(self.address).unwrap_or_default())
    }

    pub(super) fn read(&self, number: u32) -> Result<Record> {
        let missing = || Error::Invalid(format!("revision {number} was deleted while the run was using it"));
        Record::decode(&self.api.get(&self.revision(number))?.ok_or_else(missing)?)
    }

    /// Only one of two programs that make the same revision gets past this.
    pub(super) fn create(&self, record: &Record) -> Result<()> {
        let secret = self.secret_of(record, "createdAt");
        match self.api.create(&secret, MANAGER) {
            // It may be our own first try, whose answer was lost.
            Err(error) if error.code() == Some(409) => match self.api.get(&Reference::of(&secret))? {
                Some(found) if found["data"] == secret["data"] => Ok(()),
                _ => Err(error),
            },
            other => other.map(drop).map_err(|error| self.explain(error)),
        }
    }

    /// Fails if no revision could be created.
    pub(super) fn check_writable(&self) -> Result<()> {
        let metadata = json!({"namespace": self.address.namespace, "name": self.revision(1).name});
        match self.api.try_create(&json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata})) {
            Err(error) if error.code() != Some(409) => Err(self.explain(error)),
            _ => Ok(()),
        }
    }

    fn explain(&self, error: Error) -> Error {
        if error.code() != Some(404) {
            return error;
        }
        let namespace = &self.address.namespace;
        Error::Invalid(format!(
            "the namespace `{namespace}` doesn't exist; create it, or let `--all` apply it from git"
        ))
    }

    /// Copies the records of the same release from another namespace, as due for an upgrade.
    pub(crate) fn copy_from(&self, old: &Storage, history: &History) -> Result<()> {
        // Once any record is here, the next run takes the move for done. So the revisions in effect are copied first.
        let first = history.in_effect().next().map_or(0, |revision| revision.number);
        let (later, earlier): (Vec<_>, Vec<_>) =
            history.revisions.iter().partition(|revision| revision.number >= first);
        for revision in later.into_iter().chain(earlier) {
            let mut record = old.read(revision.number)?;
            record.revision.stamp.iter_mut().for_each(|stamp| stamp.inputs.clear());
            self.create(&record)?;
        }
        Ok(())
    }

    /// Deletes the records, and none of the release's objects.
    pub(crate) fn delete_all(&self, history: &History) -> Result<()> {
        history.revisions.iter().try_for_each(|revision| self.delete(revision.number))
    }

    pub(super) fn update(&self, record: &Record) -> Result<()> {
        self.api.replace(&self.secret_of(record, "modifiedAt"), MANAGER).map(drop)
    }

    pub(super) fn delete(&self, number: u32) -> Result<()> {
        self.api.delete(&self.revision(number), None, "Background")
    }

    /// Has the latest revision's stamp name `provenance`, once the release has changed hands.
    pub(super) fn restamp(&self, history: &History, provenance: &Provenance) -> Result<()> {
        let Some(Revision { number, stamp: Some(stamp), .. }) = history.latest() else { return Ok(()) };
        let stamp = Stamp { provenance: provenance.clone(), ..stamp.clone() };
        let patch = json!({"metadata": {"annotations": {STAMP: json!(stamp).to_string()}}});
        self.api.merge(&self.revision(*number), &patch, MANAGER).map(drop)
    }

    /// Deletes what [`History::failures`] was read from.
    pub(crate) fn delete_failures(&self) -> Result<()> {
        self.api.delete(&self.secret(&format!("foresail.failures.{}", self.address.name)), None, "Background")
    }

    fn secret_of(&self, record: &Record, time_label: &str) -> Value {
        let revision = &record.revision;
        let mut metadata = record.metadata.clone();
        metadata["namespace"] = json!(self.address.namespace);
        metadata["name"] = json!(self.revision(revision.number).name);
        let labels = map_at(&mut metadata, "labels");
        if let Some(labels) = labels.as_object_mut() {
            labels.retain(|key, _| key != "createdAt" && key != "modifiedAt");
        }
        labels["owner"] = json!("helm");
        labels["name"] = json!(self.address.name);
        labels["status"] = json!(revision.status.as_str());
        labels["version"] = json!(revision.number.to_string());
        labels[time_label] = json!(jiff::Timestamp::now().as_second().to_string());
        if let Some(stamp) = &revision.stamp {
            map_at(&mut metadata, "annotations")[STAMP] = json!(json!(stamp).to_string());
        }
        let data = json!({"release": record.encode()});
        json!({"apiVersion": "v1", "kind": "Secret", "type": "helm.sh/release.v1", "metadata": metadata, "data": data})
    }

    fn revision(&self, number: u32) -> Reference {
        self.secret(&format!("sh.helm.release.v1.{}.v{number}", self.address.name))
    }

    fn secret(&self, name: &str) -> Reference {
        Reference::new("v1", "Secret", &self.address.namespace, name)
    }
}

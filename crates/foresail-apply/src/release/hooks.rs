//! Running a revision's hooks. Each success is stored, so that a resumed revision doesn't repeat it.

use std::time::Duration;

use foresail_helm::{DeletePolicy, HookEvent};
use foresail_yaml::Node;
use serde_json::{Value, json};

use super::record::{Record, now};
use super::storage::Storage;
use crate::api::{Api, Reference};
use crate::error::{Error, Result};
use crate::json::{items, text};
use crate::leave::Leave;
use crate::objects::{self, Manager, Object, readiness, wait};

/// The entries of a record's `hooks`. Each is read only when it is due, so a fault in one that never runs is none.
pub(super) struct Hooks {
    pub documents: Vec<Result<Vec<Node>>>,
    pub namespace: String,
    pub is_opaque: bool,
}

impl Hooks {
    pub(super) fn objects(&self, api: &Api, index: usize) -> Result<Vec<Object>> {
        let documents = self.documents[index].as_ref().map_err(Error::clone)?;
        let lists =
            documents.iter().map(|document| Object::named_or_not(api, document, &self.namespace, self.is_opaque));
        Ok(lists.collect::<Result<Vec<_>>>()?.concat())
    }
}

/// Makes the hooks of a copied record look as if they had never run.
pub(super) fn forget_runs(content: &mut Value) {
    let entries = content.get_mut("hooks").and_then(Value::as_array_mut).into_iter().flatten();
    entries.filter(|entry| entry.is_object()).for_each(|entry| entry["last_run"] = json!({"phase": ""}));
}

/// Makes the hooks that have run for the record `earlier` count as having run for `content`.
pub(super) fn inherit_runs(content: &mut Value, earlier: &Value) {
    let mut unmatched: Vec<&Value> = items(&earlier["hooks"]).iter().collect();
    for entry in content.get_mut("hooks").and_then(Value::as_array_mut).into_iter().flatten() {
        let is_same = |other: &&Value| {
            name(other) == name(entry) && ["path", "kind"].iter().all(|field| other[field] == entry[field])
        };
        if let Some(at) = unmatched.iter().position(is_same) {
            entry["last_run"] = unmatched.remove(at)["last_run"].clone();
        }
    }
}

/// Empty for a hook that the server names, which foresail 0.1.0 stored as `null`.
pub(super) fn name(entry: &Value) -> &str {
    Some(text(&entry["name"])).filter(|name| *name != "null").unwrap_or_default()
}

pub(super) fn runs_at(entry: &Value, event: HookEvent) -> bool {
    items(&entry["events"]).iter().any(|name| name == event.as_str())
}

pub(super) fn has_policy(entry: &Value, policy: DeletePolicy) -> bool {
    match items(&entry["delete_policies"]) {
        [] => policy == DeletePolicy::BeforeHookCreation,
        // foresail 0.1.0 stored a hook with no policy so.
        [only] if only == "null" => policy == DeletePolicy::BeforeHookCreation,
        policies => policies.iter().any(|name| name == policy.as_str()),
    }
}

/// One event's hooks.
pub(super) struct HookRunner<'a> {
    pub storage: &'a Storage<'a>,
    pub leave: &'a Leave,
    pub hooks: &'a Hooks,
    pub event: HookEvent,
    pub timeout: Duration,
}

impl HookRunner<'_> {
    /// Runs those whose names are `wanted`, one at a time. The first failure ends the event.
    pub(super) fn all(&self, record: &mut Record, wanted: impl Fn(&str) -> bool) -> Result<()> {
        let entries = items(&record.content["hooks"]);
        let is_due = |index: &usize| runs_at(&entries[*index], self.event) && wanted(text(&entries[*index]["name"]));
        let mut due: Vec<usize> = (0..entries.len()).filter(is_due).collect();
        due.sort_by_key(|&index| {
            (entries[index]["weight"].as_i64().unwrap_or_default(), text(&entries[index]["name"]))
        });
        for (position, &index) in due.iter().enumerate() {
            // Helm passes over the keys that say for which events a hook has succeeded, and what names it was given.
            let mut done = items(&record.content["hooks"][index]["last_run"]["events"]).to_vec();
            if done.iter().any(|event| event == self.event.as_str()) {
                continue;
            }
            let started = now();
            let mut generated = Vec::new();
            let result = self.one(record, index, &mut generated);
            if result.is_ok() {
                done.push(json!(self.event.as_str()));
            }
            let phase = if result.is_ok() { "Succeeded" } else { "Failed" };
            record.content["hooks"][index]["last_run"] = json!({
                "started_at": started, "completed_at": now(), "phase": phase, "events": done, "generated": generated,
            });
            match result {
                Ok(()) => self.storage.update(record)?,
                Err(error @ (Error::Unhealthy(_) | Error::TimedOut { .. })) => {
                    // What earlier hooks made may be deleted now, so none counts as done any more.
                    due.iter().for_each(|index| record.content["hooks"][*index]["last_run"]["events"] = json!([]));
                    let failure = Error::Hook(format!("{} hook: {error}", self.event.as_str()));
                    let cleaned = self.delete(record, &[index], DeletePolicy::HookFailed);
                    let cleaned =
                        cleaned.and_then(|()| self.delete(record, &due[..position], DeletePolicy::HookSucceeded));
                    return Err(cleaned.err().filter(|error| matches!(error, Error::Halted(_))).unwrap_or(failure));
                }
                Err(error) => return Err(error),
            }
        }
        self.delete(record, &due, DeletePolicy::HookSucceeded)
    }

    /// `generated` gets the objects that were named by the server.
    fn one(&self, record: &Record, index: usize, generated: &mut Vec<Reference>) -> Result<()> {
        let api = self.storage.api;
        let mut applied = Vec::new();
        self.delete(record, &[index], DeletePolicy::BeforeHookCreation)?;
        for object in self.hooks.objects(api, index)? {
            // One that a killed run was deleting would pass for this run's.
            let dying = object.live(api)?.filter(|live| !live["metadata"]["deletionTimestamp"].is_null());
            wait::until_gone(api, dying.as_slice(), self.timeout)?;
            let made = object.apply(api, Manager::HELM, None)?;
            if !object.is_named() {
                generated.push(Reference::of(&made));
            }
            applied.push(made);
        }
        wait::until_ready(api, &applied, readiness::of_hook, self.timeout)
    }

    /// Deletes those of `hooks` that have `policy`, last first. A CRD would take its objects with it, and stays.
    /// So does any other holder of data, unless there is leave.
    fn delete(&self, record: &Record, hooks: &[usize], policy: DeletePolicy) -> Result<()> {
        let api = self.storage.api;
        let entries = &record.content["hooks"];
        for &index in hooks.iter().rev().filter(|index| has_policy(&entries[**index], policy)) {
            for live in self.made_by(&entries[index], &self.hooks.objects(api, index)?)? {
                if !Reference::of(&live).is_definition() && self.leave.covers(&live) {
                    objects::delete(api, &live, "Background")?;
                    wait::until_gone(api, &[live], self.timeout)?;
                }
            }
        }
        Ok(())
    }

    /// What the cluster has of a hook, whose `entry` in the record has the manifests `objects`.
    fn made_by(&self, entry: &Value, objects: &[Object]) -> Result<Vec<Value>> {
        let api = self.storage.api;
        let mut found = Vec::new();
        for object in objects {
            found.extend(object.live(api)?);
        }
        // A tenant may have written these names into the record, so each object must bear out that this hook made it.
        for name in items(&entry["last_run"]["generated"]) {
            let Ok(made) = serde_json::from_value::<Reference>(name.clone()) else { continue };
            if objects.iter().any(|object| object.could_become(&made)) {
                let live = api.get_in_any_version(&made)?;
                found.extend(live.filter(|live| objects.iter().any(|object| object.has_become(live))));
            }
        }
        Ok(found)
    }
}

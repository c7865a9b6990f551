//! Running a revision's hooks. Each success is stored, so that a resumed revision doesn't repeat it.

use std::time::Duration;

use foresail_engine::live::Template;
use foresail_helm::{DeletePolicy, HookEvent};
use foresail_yaml::helm;
use serde_json::{Value, json};

use super::record::{Record, now};
use super::storage::Storage;
use crate::error::{Error, Result};
use crate::json::{items, text};
use crate::objects::{self, Manager, Object, readiness, wait};

/// The objects of each entry of a record's `hooks`.
pub(super) struct Hooks(pub Vec<Vec<Object>>);

/// A hook as Helm stores it.
pub(super) fn entry(hook: &Template) -> Value {
    let metadata = &hook.object["metadata"];
    let annotation = |key: &str| metadata["annotations"][key].scalar_text().unwrap_or_default().into_owned();
    let words = |key| annotation(key).split(',').map(|word| word.trim().to_lowercase()).collect::<Vec<_>>();
    let event = |word: &String| if word == "test-success" { Some(HookEvent::Test) } else { HookEvent::parse(word) };
    let mut policies = words("helm.sh/hook-delete-policy");
    policies.retain(|word| !word.is_empty());
    json!({
        "name": metadata["name"].scalar_text(),
        "kind": hook.object["kind"],
        "path": hook.name.as_str(),
        "manifest": helm::to_yaml(&hook.object),
        "events": words("helm.sh/hook").iter().filter_map(event).map(HookEvent::as_str).collect::<Vec<_>>(),
        "weight": annotation("helm.sh/hook-weight").parse::<i64>().unwrap_or_default(),
        "delete_policies": policies,
        "last_run": {"phase": ""},
    })
}

/// Makes the hooks of a copied record look as if they had never run.
pub(super) fn forget_runs(content: &mut Value) {
    let entries = content.get_mut("hooks").and_then(Value::as_array_mut).into_iter().flatten();
    entries.filter(|entry| entry.is_object()).for_each(|entry| entry["last_run"] = json!({"phase": ""}));
}

pub(super) fn runs_at(entry: &Value, event: HookEvent) -> bool {
    items(&entry["events"]).iter().any(|name| name == event.as_str())
}

fn has_policy(entry: &Value, policy: DeletePolicy) -> bool {
    match items(&entry["delete_policies"]) {
        [] => policy == DeletePolicy::BeforeHookCreation,
        policies => policies.iter().any(|name| name == policy.as_str()),
    }
}

/// One event's hooks.
pub(super) struct Run<'a> {
    pub storage: &'a Storage<'a>,
    pub hooks: &'a Hooks,
    pub event: HookEvent,
    pub timeout: Duration,
}

impl Run<'_> {
    /// Runs those whose names are `wanted`, one at a time. The first failure ends the event.
    pub(super) fn all(&self, record: &mut Record, wanted: impl Fn(&str) -> bool) -> Result<()> {
        let entries = items(&record.content["hooks"]).iter().cloned().enumerate();
        let mut due: Vec<_> =
            entries.filter(|(_, entry)| runs_at(entry, self.event) && wanted(text(&entry["name"]))).collect();
        due.sort_by_key(|(_, entry)| (entry["weight"].as_i64().unwrap_or_default(), text(&entry["name"]).to_owned()));
        for (position, (index, entry)) in due.iter().enumerate() {
            // Helm passes over the key that says for which events a hook has succeeded.
            let mut done = items(&entry["last_run"]["events"]).to_vec();
            if done.iter().any(|event| event == self.event.as_str()) {
                continue;
            }
            let started = now();
            let result = self.one(*index, entry);
            done.extend(result.is_ok().then(|| json!(self.event.as_str())));
            let phase = if result.is_ok() { "Succeeded" } else { "Failed" };
            record.content["hooks"][*index]["last_run"] =
                json!({"started_at": started, "completed_at": now(), "phase": phase, "events": done});
            match result {
                Ok(()) => self.storage.update(record)?,
                Err(error @ (Error::Unhealthy(_) | Error::TimedOut { .. })) => {
                    // What earlier hooks made may be deleted now, so none counts as done any more.
                    due.iter().for_each(|(index, _)| record.content["hooks"][*index]["last_run"]["events"] = json!([]));
                    let failure = Error::Hook(format!("{} hook: {error}", self.event.as_str()));
                    let cleaned = self.delete(&due[position..=position], DeletePolicy::HookFailed);
                    let cleaned = cleaned.and_then(|()| self.delete(&due[..position], DeletePolicy::HookSucceeded));
                    return Err(cleaned.err().filter(|error| matches!(error, Error::Halted(_))).unwrap_or(failure));
                }
                Err(error) => return Err(error),
            }
        }
        self.delete(&due, DeletePolicy::HookSucceeded)
    }

    fn one(&self, index: usize, entry: &Value) -> Result<()> {
        let api = self.storage.api;
        self.delete(&[(index, entry.clone())], DeletePolicy::BeforeHookCreation)?;
        let apply = |object: &Object| {
            // One that a killed run was deleting would pass for this run's.
            let dying = object.live(api)?.filter(|live| !live["metadata"]["deletionTimestamp"].is_null());
            wait::until_gone(api, dying.iter().map(crate::api::Reference::of).collect(), self.timeout)?;
            object.apply(api, Manager::HELM, None)
        };
        let applied = self.hooks.0[index].iter().map(apply).collect::<Result<Vec<_>>>()?;
        wait::until_ready(api, &applied, readiness::of_hook, self.timeout)
    }

    /// Deletes those of `hooks` that have `policy`, last first. A CRD would take its objects with it, and stays.
    fn delete(&self, hooks: &[(usize, Value)], policy: DeletePolicy) -> Result<()> {
        let api = self.storage.api;
        let chosen = hooks.iter().rev().filter(|(_, entry)| has_policy(entry, policy));
        for object in chosen.flat_map(|(index, _)| &self.hooks.0[*index]) {
            if let Some(live) = object.live(api)?.filter(|_| !object.reference.is_definition()) {
                objects::delete(api, &live, "Background")?;
                wait::until_gone(api, vec![object.reference.clone()], self.timeout)?;
            }
        }
        Ok(())
    }
}

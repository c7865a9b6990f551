//! Digests of the parts of a record that get applied or run. They are kept in the ledger, so an edit shows.
//!
//! Helm writes a record anew when it marks it superseded, in its own spelling. So the digests cover what the record
//! means, and not its bytes.

use std::collections::{BTreeMap, HashMap};

use foresail_helm::{DeletePolicy, HookEvent};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::handle::Release;
use super::hooks::{has_policy, runs_at};
use super::manifest::Manifest;
use super::ownership::Owner;
use super::policy::Action;
use super::record::Record;
use crate::digest::digest;
use crate::error::Result;
use crate::json::{items, text};
use crate::objects::Manager;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Part {
    Manifest,
    /// Those of an install or an upgrade, and the tests.
    Hooks,
    RollbackHooks,
    DeleteHooks,
}

impl Part {
    const ALL: [Self; 4] = [Self::Manifest, Self::Hooks, Self::RollbackHooks, Self::DeleteHooks];

    /// What `action` takes from a record.
    pub(super) fn used_by(action: Action) -> [Self; 2] {
        match action {
            Action::Install | Action::Upgrade => [Self::Manifest, Self::Hooks],
            Action::Rollback => [Self::Manifest, Self::RollbackHooks],
        }
    }

    fn events(self) -> &'static [HookEvent] {
        use HookEvent::*;
        match self {
            Self::Manifest => &[],
            Self::Hooks => &[PreInstall, PostInstall, PreUpgrade, PostUpgrade, Test],
            Self::RollbackHooks => &[PreRollback, PostRollback],
            Self::DeleteHooks => &[PreDelete, PostDelete],
        }
    }

    /// Empty for hooks of which the record has none.
    fn digest(self, content: &Value) -> String {
        if self == Self::Manifest {
            return digest(text(&content["manifest"]));
        }
        let meaning = |hook: &Value| {
            let events: Vec<bool> = self.events().iter().map(|event| runs_at(hook, *event)).collect();
            let policies = [DeletePolicy::BeforeHookCreation, DeletePolicy::HookSucceeded, DeletePolicy::HookFailed];
            let policies = policies.map(|policy| has_policy(hook, policy));
            let weight = hook["weight"].as_i64().unwrap_or_default();
            events
                .contains(&true)
                .then(|| json!([super::hooks::name(hook), hook["manifest"], events, weight, policies]))
        };
        let hooks: Vec<Value> = items(&content["hooks"]).iter().filter_map(meaning).collect();
        if hooks.is_empty() { String::new() } else { digest(&json!(hooks).to_string()) }
    }
}

/// The parts of a record that are vouched for.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Seal(BTreeMap<Part, String>);

impl Seal {
    /// Of a record that was just rendered from git.
    pub(super) fn of(content: &Value) -> Self {
        Self(Part::ALL.into_iter().map(|part| (part, part.digest(content))).collect())
    }

    /// Of a record that the ledger doesn't know, as far as others bear it out. `rendered` and `manifest` are what git
    /// gives now. Hooks must be git's. Each field of an object must be git's, or else be so in the cluster already, as a
    /// random password is.
    pub(super) fn corroborated(
        release: &Release,
        record: &Record,
        rendered: &Value,
        manifest: &Manifest,
    ) -> Result<Self> {
        let mut seal = Self::of(&record.content);
        let is_manifest_true = match is_corroborated(release, record, manifest) {
            Err(error) if error.is_transient() => return Err(error),
            answer => answer.unwrap_or(false),
        };
        seal.0.retain(|part, digest| *digest == part.digest(rendered) || (*part == Part::Manifest && is_manifest_true));
        Ok(seal)
    }

    /// Whether `parts` of `content` may be acted on. Where nothing is known of some hooks, there must be none.
    pub(super) fn covers(&self, content: &Value, parts: &[Part]) -> bool {
        parts.iter().all(|part| self.0.get(part).map_or("", String::as_str) == part.digest(content))
    }
}

fn is_corroborated(release: &Release, record: &Record, rendered: &Manifest) -> Result<bool> {
    let api = release.storage.api;
    let is_own = |live: &Value| Owner::of(live).as_ref() == Some(&release.mark);
    let mut unmatched: HashMap<_, _> = rendered.objects.iter().map(|own| (own.reference.identity(), own)).collect();
    for object in release.manifest_of(record)?.objects {
        let in_git = unmatched.remove(&object.reference.identity()).map(|own| &own.body);
        if in_git == Some(&object.body) {
            continue;
        }
        let Some(live) = object.live(api)?.filter(is_own) else { return Ok(false) };
        let is_of_both = in_git.is_some_and(|in_git| is_made_of(&object.body, in_git, &live));
        if !is_of_both && object.change(api, Manager::HELM, Some(&live), true)?.is_some() {
            return Ok(false);
        }
    }
    // A rollback deletes what the manifest lacks, so nothing of the release's may have been cut out of it.
    for object in unmatched.into_values() {
        if object.live(api)?.is_some_and(|live| is_own(&live)) {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Whether `stored` has exactly the fields of `in_git`, each with the value that it has there or in `live`.
fn is_made_of(stored: &Value, in_git: &Value, live: &Value) -> bool {
    match (stored, in_git) {
        (Value::Object(fields), Value::Object(others)) => {
            let is_shared = |(key, field): (&String, &Value)| {
                others.get(key).is_some_and(|other| is_made_of(field, other, &live[key]))
            };
            fields.len() == others.len() && fields.iter().all(is_shared)
        }
        (Value::Array(items), Value::Array(others)) => {
            let mut pairs = items.iter().zip(others).enumerate();
            items.len() == others.len() && pairs.all(|(index, (item, other))| is_made_of(item, other, &live[index]))
        }
        _ => stored == in_git || (stored == live && !stored.is_null()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_random_value_is_borne_out_by_an_object_that_has_drifted_elsewhere() {
        let in_git = json!({"replicas": 1, "pod": [{"checksum": "new", "user": 7}]});
        let live = json!({"replicas": 3, "pod": [{"checksum": "old", "user": 7}]});
        let cases = [
            (json!({"replicas": 1, "pod": [{"checksum": "old", "user": 7}]}), true),
            (json!({"replicas": 1, "pod": [{"checksum": "old", "user": 0}]}), false),
            (json!({"replicas": 1, "pod": [{"checksum": "old"}]}), false),
            (json!({"replicas": 1, "pod": [{"checksum": "old", "user": 7, "privileged": true}]}), false),
            (json!({"replicas": 1, "pod": []}), false),
        ];
        for (stored, expected) in cases {
            assert_eq!(is_made_of(&stored, &in_git, &live), expected, "{stored}");
        }
    }

    fn content() -> Value {
        let hook = |event: &str| json!({"name": event, "manifest": "kind: Job", "events": [event], "weight": 0, "delete_policies": []});
        json!({"manifest": "kind: Pod", "hooks": [hook("pre-install"), hook("pre-rollback"), hook("post-delete")]})
    }

    #[test]
    fn an_edit_breaks_the_part_that_it_is_in() {
        let cases: [(&str, Value, &[Part]); 7] = [
            ("/manifest", json!("kind: Role"), &[Part::Manifest]),
            ("/hooks/0/manifest", json!("kind: Role"), &[Part::Hooks]),
            ("/hooks/0/events", json!(["pre-install", "pre-delete"]), &[Part::DeleteHooks]),
            ("/hooks/1/weight", json!(5), &[Part::RollbackHooks]),
            ("/hooks/2/delete_policies", json!(["hook-succeeded"]), &[Part::DeleteHooks]),
            ("/hooks/2", json!({}), &[Part::DeleteHooks]),
            // Helm leaves out a weight of 0.
            ("/hooks/2/weight", Value::Null, &[]),
        ];
        let seal = Seal::of(&content());
        for (pointer, value, expected) in cases {
            let mut edited = content();
            *edited.pointer_mut(pointer).unwrap() = value;
            let broken: Vec<Part> = Part::ALL.into_iter().filter(|part| !seal.covers(&edited, &[*part])).collect();
            assert_eq!(broken, expected, "{pointer}");
        }
    }

    #[test]
    fn an_empty_seal_covers_only_hooks_that_are_not_there() {
        assert!(Part::ALL.iter().all(|part| !Seal::default().covers(&content(), &[*part])));
        assert!(Seal::default().covers(&json!({}), &[Part::DeleteHooks]));
        assert!(!Seal::default().covers(&json!({}), &[Part::Manifest]));
    }
}

//! `status`, `suspend` and `resume`. They use the ledger and the Leases alone: no git, no render, no Helm record.

use std::collections::{BTreeMap, BTreeSet};

use foresail_flux::{Kind, ObjectKey};
use foresail_kube::ObjectId;
use serde_json::Value;

use crate::api::Api;
use crate::condition::{Condition, Suspension};
use crate::error::{Error, Result, RunResult};
use crate::installation::Installation;
use crate::lease;
use crate::ledger::{self, Contents, Ledger};
use crate::outcome::Effect;
use crate::release::{Action, Entry};
use crate::run_log::LastRun;
use crate::settings::Settings;

/// What an installation has deployed. Its texts hold no secret.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Status {
    /// With shards, the latest of theirs, which is a success only if all of them are.
    pub last_run: Option<LastRun>,
    /// Every release, and each Kustomization that is failed, blocked or skipped. Sorted by kind, namespace and name.
    pub items: Vec<StatusItem>,
}

/// How one release or Kustomization stands.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct StatusItem {
    /// The HelmRelease or the Kustomization.
    pub key: ObjectKey,
    /// What is the matter with it, or else what made its deployed revision. None while a revision is pending.
    pub result: Option<Effect>,
    /// Its latest revision.
    pub revision: Option<u32>,
    /// The commit of the revision that is deployed.
    pub commit: Option<String>,
    /// Since when it has had that result, in RFC 3339.
    pub since: String,
    /// Why, or in what way.
    pub message: String,
    /// Whether [`suspend`] holds it.
    pub is_suspended: bool,
}

/// What [`suspend`] or [`resume`] found.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Switched {
    /// Whether the release was as asked already.
    pub was_so: bool,
    /// Whether a run is under way, which has read the ledger as it was before.
    pub is_run_at_work: bool,
}

/// `entry` is the installation's entry folder, which is needed only if several share a name and a namespace.
pub fn status(api: &Api, settings: &Settings, entry: Option<&str>) -> RunResult<Status> {
    Ok(Snapshot::read(api, settings, entry)?.status())
}

/// Has every run from now on skip the HelmRelease `id`, and not prune it.
pub fn suspend(api: &Api, settings: &Settings, entry: Option<&str>, id: &ObjectId) -> RunResult<Switched> {
    let snapshot = Snapshot::read(api, settings, entry)?;
    let switched = snapshot.switched(snapshot.find(id)?.is_suspended);
    if !switched.was_so {
        let suspension = Suspension {
            installation: snapshot.installation,
            namespace: id.namespace.to_string(),
            name: id.name.to_string(),
            since: ledger::now(),
        };
        api.guard().write_without_lease(|| Ledger::new(api, settings).put(&suspension))?;
    }
    Ok(switched)
}

/// Undoes [`suspend`]. It doesn't touch a `suspend` in git.
pub fn resume(api: &Api, settings: &Settings, entry: Option<&str>, id: &ObjectId) -> RunResult<Switched> {
    let snapshot = Snapshot::read(api, settings, entry)?;
    let item = snapshot.find(id)?;
    let Some(suspension) = snapshot.suspensions().find(|suspension| suspension.id() == *id) else {
        return Ok(snapshot.switched(true));
    };
    let is_outdated = |condition: &Condition| condition.result == Effect::Skipped;
    let outdated = snapshot.conditions().find(|condition| condition.key().as_ref() == Some(&item.key));
    let ledger = Ledger::new(api, settings);
    api.guard().write_without_lease(|| {
        ledger.delete(&suspension)?;
        outdated.filter(is_outdated).map_or(Ok(()), |condition| ledger.delete(&condition))
    })?;
    Ok(snapshot.switched(false))
}

/// One installation's part of the ledger, and its Leases.
struct Snapshot {
    installation: Installation,
    place: String,
    contents: Contents,
    leases: Vec<Value>,
}

impl Snapshot {
    fn read(api: &Api, settings: &Settings, entry: Option<&str>) -> Result<Self> {
        let contents = Ledger::new(api, settings).read()?;
        let leases = lease::all(api, settings)?;
        let place = format!("{}/{}", settings.namespace(api), settings.name);
        let makers = contents.all::<Entry>().map(|stored| stored.document.provenance.installation).collect();
        let mut runs: Vec<LastRun> = leases.iter().flat_map(LastRun::all_on).collect();
        runs.sort_by(|a, b| a.time.cmp(&b.time));
        let runners: Vec<Installation> = runs.into_iter().filter_map(|run| run.installation).collect();
        let installation = choose(&makers, &runners, entry).map_err(|why| Error::Invalid(format!("{place} {why}")))?;
        Ok(Self { installation, place, contents, leases })
    }

    fn conditions(&self) -> impl Iterator<Item = Condition> {
        let all = self.contents.all::<Condition>().map(|stored| stored.document);
        all.filter(|condition| condition.installation == self.installation)
    }

    fn suspensions(&self) -> impl Iterator<Item = Suspension> {
        let all = self.contents.all::<Suspension>().map(|stored| stored.document);
        all.filter(|suspension| suspension.installation == self.installation)
    }

    fn status(&self) -> Status {
        let mut secret = BTreeSet::new();
        secret.extend(self.contents.all::<Entry>().flat_map(|stored| stored.document.provenance.secret_names));
        secret.extend(self.conditions().flat_map(|condition| condition.secret_names));
        let mut items = self.items();
        for ObjectId { namespace, name } in items.iter_mut().map(|item| &mut item.key.id) {
            for part in [namespace, name].into_iter().filter(|part| secret.contains(part.as_str())) {
                *part = foresail_yaml::MASK.into();
            }
        }
        Status { last_run: self.last_run(), items }
    }

    /// With their real names.
    fn items(&self) -> Vec<StatusItem> {
        let mut items: BTreeMap<ObjectKey, StatusItem> = BTreeMap::new();
        let entries = self.contents.all::<Entry>().map(|stored| stored.document);
        for item in entries.filter(|entry| entry.provenance.installation == self.installation).map(item_of) {
            // A HelmRelease that has changed its release's name has two entries for a while.
            if items.get(&item.key).is_none_or(|other| other.since < item.since) {
                items.insert(item.key.clone(), item);
            }
        }
        for condition in self.conditions() {
            let Some(key) = condition.key() else { continue };
            let item = items.entry(key.clone()).or_insert_with(|| blank(key));
            item.result = Some(condition.result);
            item.revision = condition.revision.or(item.revision);
            item.since = condition.since;
            item.message = condition.message;
        }
        for suspension in self.suspensions() {
            let key = ObjectKey::new(Kind::HelmRelease, suspension.id());
            let item = items.entry(key.clone()).or_insert_with(|| blank(key));
            item.result = Some(Effect::Skipped);
            item.since = suspension.since;
            item.message = Suspension::REASON.to_owned();
            item.is_suspended = true;
        }
        items.into_values().collect()
    }

    fn last_run(&self) -> Option<LastRun> {
        let last_on = |lease| LastRun::all_on(lease).into_iter().rfind(|run| run.is_of(&self.installation));
        let runs: Vec<_> = self.leases.iter().filter_map(|on| Some((lease::shard_count(on), last_on(on)?))).collect();
        let (shard_count, latest) = runs.iter().max_by_key(|(_, run)| &run.time)?;
        let is_success = runs.iter().filter(|(count, _)| count == shard_count).all(|(_, run)| run.is_success);
        Some(LastRun { is_success, ..latest.clone() })
    }

    fn find(&self, id: &ObjectId) -> Result<StatusItem> {
        let key = ObjectKey::new(Kind::HelmRelease, id.clone());
        self.items().into_iter().find(|item| item.key == key).ok_or_else(|| {
            Error::Invalid(format!(
                "the ledger of {} has no {key}; `foresail status` lists what it has, and `--lease-namespace` and \
                 `--name` must be those of the CronJob",
                self.place
            ))
        })
    }

    fn switched(&self, was_so: bool) -> Switched {
        Switched { was_so, is_run_at_work: self.leases.iter().any(lease::is_held_now) }
    }
}

/// The installation that is meant, of those that have made releases and those that have run, the latest last.
fn choose(
    makers: &BTreeSet<Installation>,
    runners: &[Installation],
    entry: Option<&str>,
) -> std::result::Result<Installation, String> {
    let all = || makers.iter().chain(runners);
    let mut candidates: Vec<&Installation> =
        all().filter(|known| entry.is_none_or(|entry| known.entry() == entry)).collect();
    // A run with the wrong kubeconfig has made nothing, and must not hide the cluster's own installation.
    if candidates.iter().any(|known| makers.contains(known)) {
        candidates.retain(|known| makers.contains(known));
    }
    let folders = |installations: &mut dyn Iterator<Item = &Installation>| {
        let folders: BTreeSet<String> = installations.map(|known| format!("`{}`", known.entry())).collect();
        Vec::from_iter(folders).join(", ")
    };
    match candidates.last() {
        Some(last) if candidates.iter().all(|other| other.entry() == last.entry()) => Ok((*last).clone()),
        Some(_) => Err(format!("applies several folders; name one of {}", folders(&mut candidates.into_iter()))),
        None if all().next().is_none() => Ok(Installation::default()),
        None => Err(format!("doesn't apply `{}`, but {}", entry.unwrap_or_default(), folders(&mut all()))),
    }
}

fn item_of(entry: Entry) -> StatusItem {
    let mut item = blank(entry.provenance.key());
    item.commit = entry.last_deployed().map(|deployed| deployed.commit.clone()).filter(|commit| !commit.is_empty());
    if let Some(latest) = entry.revisions.last() {
        let effect = if latest.action == Action::Install { Effect::Installed } else { Effect::Upgraded };
        item.result = latest.is_deployed.then_some(effect);
        item.revision = Some(latest.number);
        item.since.clone_from(&latest.time);
    }
    item
}

fn blank(key: ObjectKey) -> StatusItem {
    StatusItem {
        key,
        result: None,
        revision: None,
        commit: None,
        since: String::new(),
        message: String::new(),
        is_suspended: false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_entry_is_needed_only_between_installations_that_have_made_something() {
        let of = |entries: &str| -> Vec<Installation> {
            entries.split_whitespace().map(|entry| Installation::new("ops", "foresail", "host/fleet", entry)).collect()
        };
        let cases = [
            ("", "", None, Some("")),
            ("", "prod", None, Some("prod")),
            ("prod", "prod staging", None, Some("prod")),
            ("prod", "prod staging", Some("staging"), Some("staging")),
            ("apps infra", "apps infra", None, None),
            ("apps infra", "apps infra", Some("apps"), Some("apps")),
            ("prod", "prod", Some("staging"), None),
        ];
        for (makers, runners, entry, expected) in cases {
            let chosen = choose(&of(makers).into_iter().collect(), &of(runners), entry).ok();
            assert_eq!(chosen.as_ref().map(Installation::entry), expected, "{makers} | {runners} | {entry:?}");
        }
    }
}

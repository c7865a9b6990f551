//! Waiting for objects, by asking ever less often.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::readiness::{self, Readiness};
use crate::api::{Api, Reference};
use crate::error::{Error, Result};
use crate::json::{items, text};

const FIRST_PAUSE: Duration = Duration::from_millis(25);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// How long a kind may take to be served once its CRD has been applied.
const NEW_KIND: Duration = Duration::from_secs(5);

/// Waits until `judge` finds each of `objects` ready. They are given as they were last seen.
pub(crate) fn until_ready(
    api: &Api,
    objects: &[Value],
    judge: impl Fn(&Value) -> Readiness,
    timeout: Duration,
) -> Result<()> {
    let unready = objects.iter().filter(|object| judge(object) != Readiness::Ready).map(Reference::of).collect();
    until_healthy(api, unready, objects, judge, timeout)
}

/// Waits until each of `awaited` exists and `judge` finds it ready. Those of `applied` that expire needn't exist.
pub(crate) fn until_healthy<'o>(
    api: &Api,
    awaited: Vec<Reference>,
    applied: impl IntoIterator<Item = &'o Value>,
    judge: impl Fn(&Value) -> Readiness,
    timeout: Duration,
) -> Result<()> {
    let expiring = applied.into_iter().filter(|object| readiness::has_ttl(object));
    let expiring: Vec<_> = expiring.map(|job| Reference::of(job).identity()).collect();
    until(api, awaited, timeout, |reference, live| match live {
        Some(live) => judge(live),
        None if expiring.contains(&reference.identity()) => Readiness::Ready,
        None => Readiness::Waiting("it doesn't exist".into()),
    })
}

/// Waits until the very objects that were seen as `deleted` are gone. A controller may make another of the same name at
/// once, as Kubernetes' own does when it is just updating an aggregated ClusterRole.
pub(crate) fn until_gone(api: &Api, deleted: &[Value], timeout: Duration) -> Result<()> {
    let uids: HashSet<&str> = deleted.iter().map(uid).collect();
    until(api, deleted.iter().map(Reference::of).collect(), timeout, |_, live| match live {
        Some(live) if uids.contains(uid(live)) => Readiness::Waiting("it is still being deleted".into()),
        _ => Readiness::Ready,
    })
}

fn uid(live: &Value) -> &str {
    text(&live["metadata"]["uid"])
}

/// Waits for discovery to list the kind of an established CRD, which takes a moment more.
pub(crate) fn until_served(api: &Api, crd: &Value) -> Result<()> {
    let spec = &crd["spec"];
    let Some(version) = items(&spec["versions"]).iter().find(|version| version["served"] == true) else {
        return Ok(());
    };
    until_kind_is_served(
        api,
        &format!("{}/{}", text(&spec["group"]), text(&version["name"])),
        text(&spec["names"]["kind"]),
    )
}

pub(super) fn until_kind_is_served(api: &Api, api_version: &str, kind: &str) -> Result<()> {
    let started = Instant::now();
    let mut pause = FIRST_PAUSE;
    loop {
        match api.served(api_version, kind) {
            Err(Error::UnknownKind { .. }) if started.elapsed() < NEW_KIND => api.guard().sleep(pause)?,
            other => return other.map(drop),
        }
        pause *= 2;
    }
}

fn until(
    api: &Api,
    mut awaited: Vec<Reference>,
    timeout: Duration,
    judge: impl Fn(&Reference, Option<&Value>) -> Readiness,
) -> Result<()> {
    let started = Instant::now();
    let mut pause = FIRST_PAUSE;
    let shown = |reference: &Reference| api.secret_names().describe(reference);
    loop {
        let mut waiting = Vec::new();
        for reference in awaited {
            // Deleting a CRD takes its kind away.
            let live = api.get_in_any_version(&reference)?;
            match judge(&reference, live.as_ref()) {
                Readiness::Ready => {}
                Readiness::Waiting(why) => waiting.push((reference, why)),
                Readiness::Failed(why) => return Err(Error::Unhealthy(format!("{} failed: {why}", shown(&reference)))),
            }
        }
        let Some((first, why)) = waiting.first() else { return Ok(()) };
        let Some(left) = timeout.checked_sub(started.elapsed()) else {
            let others = if waiting.len() > 1 { format!(" (and {} more)", waiting.len() - 1) } else { String::new() };
            return Err(Error::TimedOut { waited: timeout, what: format!("{}: {why}{others}", shown(first)) });
        };
        api.guard().sleep(pause.min(left))?;
        pause = (pause * 3 / 2).min(LONGEST_PAUSE);
        awaited = waiting.into_iter().map(|(reference, _)| reference).collect();
    }
}

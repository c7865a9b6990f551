//! Waiting for objects, by asking ever less often.

use std::time::{Duration, Instant};

use serde_json::Value;

use super::readiness::Readiness;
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
    judge: fn(&Value) -> Readiness,
    timeout: Duration,
) -> Result<()> {
    let unready = objects.iter().filter(|object| judge(object) != Readiness::Ready).map(Reference::of).collect();
    until(api, unready, timeout, |object| object.map_or_else(|| Readiness::Waiting("it doesn't exist".into()), judge))
}

pub(crate) fn until_gone(api: &Api, objects: Vec<Reference>, timeout: Duration) -> Result<()> {
    until(api, objects, timeout, |object| match object {
        Some(_) => Readiness::Waiting("it is still being deleted".into()),
        None => Readiness::Ready,
    })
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
    let (started, mut pause) = (Instant::now(), FIRST_PAUSE);
    loop {
        match api.served(api_version, kind) {
            Err(Error::UnknownKind { .. }) if started.elapsed() < NEW_KIND => api.guard().sleep(pause)?,
            other => return other.map(drop),
        }
        pause *= 2;
    }
}

pub(crate) fn until(
    api: &Api,
    mut awaited: Vec<Reference>,
    timeout: Duration,
    judge: impl Fn(Option<&Value>) -> Readiness,
) -> Result<()> {
    let (started, mut pause) = (Instant::now(), FIRST_PAUSE);
    let shown = |reference: &Reference| api.secret_names().describe(reference);
    loop {
        let mut waiting = Vec::new();
        for reference in awaited {
            // Deleting a CRD takes its kind away.
            let live = api.get_in_any_version(&reference)?;
            match judge(live.as_ref()) {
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

//! One run at a time.
//!
//! Each shard has a Lease of its own. A run takes its Lease and only then looks at the others, so of two runs with
//! different shard counts at least one sees the other.

use std::hash::{BuildHasher, RandomState};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::api::{Api, Reference};
use crate::error::{Error, Result, RunError};
use crate::halt::Halt;
use crate::installation::INSTALLATION;
use crate::json::{label, map_at, text};
use crate::outcome::Progress;
use crate::run_log::RunLog;
use crate::settings::Settings;

const API_VERSION: &str = "coordination.k8s.io/v1";
const SHARDS: &str = "foresail/shards";

struct Lease<'a> {
    api: &'a Api,
    settings: &'a Settings,
    reference: Reference,
    holder: String,
    /// As it was last read or written.
    object: Value,
}

/// Runs `work` as the only run of its installation, or in a dry run at once. `work` should read git only now: what was
/// read before the wait may be older than what the other run has applied.
pub fn with_lease<T>(
    api: &Api,
    settings: &Settings,
    progress: &dyn Fn(Progress),
    work: impl FnOnce(&mut RunLog) -> T,
) -> std::result::Result<T, RunError> {
    let work = |log: &mut RunLog| {
        api.guard().begin();
        work(log)
    };
    if settings.dry_run {
        Ok(work(&mut RunLog::default()))
    } else {
        Lease::hold(api, settings, |holder| progress(Progress::Waiting(holder)), work).map_err(RunError)
    }
}

impl<'a> Lease<'a> {
    /// `on_wait` is told once who is in the way.
    fn hold<T>(
        api: &'a Api,
        settings: &'a Settings,
        on_wait: impl FnOnce(&str),
        work: impl FnOnce(&mut RunLog) -> T,
    ) -> Result<T> {
        let name = match settings.shard {
            Some(shard) if shard.count > 1 => format!("{}-{}-of-{}", settings.name, shard.index, shard.count),
            _ => settings.name.clone(),
        };
        let host = std::env::var("HOSTNAME").unwrap_or_else(|_| "foresail".into());
        let reference = Reference::new(API_VERSION, "Lease", settings.namespace(api), &name);
        let mut lease = Self { api, settings, reference, holder: format!("{host}_{:x}", random()), object: json!({}) };
        let result = lease.acquire(on_wait).map(|()| {
            let (done, finished) = mpsc::channel::<()>();
            let mut log = RunLog::of(&lease.object);
            let result = std::thread::scope(|scope| {
                let lease = &mut lease;
                scope.spawn(move || lease.keep(&finished));
                let _done = done;
                work(&mut log)
            });
            (result, log)
        });
        lease.release(result.as_ref().ok().map(|(_, log)| log));
        result.map(|(result, _)| result)
    }

    fn acquire(&mut self, on_wait: impl FnOnce(&str)) -> Result<()> {
        let started = Instant::now();
        let mut on_wait = Some(on_wait);
        let mut faults = 0;
        loop {
            match self.try_acquire() {
                Ok(None) => return Ok(()),
                Ok(Some(obstacle)) if started.elapsed() >= self.settings.lease_wait => {
                    return Err(Error::Busy(obstacle));
                }
                Ok(Some(obstacle)) => {
                    faults = 0;
                    on_wait.take().into_iter().for_each(|tell| tell(&obstacle));
                }
                Err(error) if error.is_transient() && faults < 5 => faults += 1,
                Err(error) => return Err(error),
            }
            // Runs that step back for each other must not return together.
            self.api
                .guard()
                .sleep(self.interval().min(Duration::from_secs(1)).mul_f64(0.2 + (random() % 80) as f64 / 100.0))?;
        }
    }

    /// Who is in the way, if anyone.
    fn try_acquire(&mut self) -> Result<Option<String>> {
        self.object = self.api.get(&self.reference)?.unwrap_or_else(|| json!({}));
        if !self.is_ours() && is_held_now(&self.object) {
            return Ok(Some(describe(&self.object)));
        }
        let spec = map_at(&mut self.object, "spec");
        spec["holderIdentity"] = json!(self.holder);
        spec["acquireTime"] = json!(now());
        self.renew()?;

        let leases = all(self.api, self.settings)?;
        let is_rival = |other: &&Value| shard_count(other) != self.shards() && is_held_now(other);
        let rival = leases.iter().find(is_rival).map(describe);
        if rival.is_some() {
            self.release(None);
        }
        Ok(rival)
    }

    fn keep(&mut self, finished: &mpsc::Receiver<()>) {
        while finished.recv_timeout(self.interval()) == Err(RecvTimeoutError::Timeout) {
            if self.api.guard().check_exclusive().is_err() {
                return;
            }
            if self.renew().is_err_and(|error| matches!(error.code(), Some(404 | 409))) && self.is_taken() {
                return self.api.guard().halt(Halt::LeaseLost);
            }
        }
    }

    fn renew(&mut self) -> Result<()> {
        let started = Instant::now();
        let duration = self.settings.lease_duration;
        let mut body = self.object.clone();
        body["apiVersion"] = json!(API_VERSION);
        body["kind"] = json!("Lease");
        let metadata = map_at(&mut body, "metadata");
        metadata["namespace"] = json!(self.reference.namespace);
        metadata["name"] = json!(self.reference.name);
        let labels = map_at(metadata, "labels");
        labels[INSTALLATION] = json!(self.settings.name);
        labels[SHARDS] = json!(self.shards());
        body["spec"]["renewTime"] = json!(now());
        body["spec"]["leaseDurationSeconds"] = json!(duration.as_secs_f64().ceil() as u64);
        self.object = self.api.write_lease(&body, duration / 3)?;
        // The last third is the margin for writes under way and for clocks that differ.
        self.api.guard().set_exclusive_until(Some(started + duration * 2 / 3));
        Ok(())
    }

    /// After a conflict: it may also come of a renewal of ours whose answer was lost.
    fn is_taken(&mut self) -> bool {
        self.api.get(&self.reference).is_ok_and(|found| {
            self.object = found.unwrap_or_else(|| json!({}));
            !self.is_ours()
        })
    }

    /// If this fails, the Lease expires by itself.
    fn release(&mut self, log: Option<&RunLog>) {
        self.api.guard().set_exclusive_until(None);
        for _ in 0..3 {
            if !self.is_ours() {
                return;
            }
            let mut body = self.object.clone();
            body["spec"]["holderIdentity"] = Value::Null;
            if let Some(log) = log {
                log.write_to(&mut body);
            }
            match self.api.write_lease(&body, self.settings.lease_duration / 3) {
                Ok(released) => self.object = released,
                Err(error) if error.code() == Some(409) => drop(self.is_taken()),
                Err(_) => {}
            }
        }
    }

    fn is_ours(&self) -> bool {
        self.object["spec"]["holderIdentity"] == self.holder
    }

    fn interval(&self) -> Duration {
        self.settings.lease_duration / 6
    }

    fn shards(&self) -> String {
        self.settings.shard.map_or(1, |shard| shard.count).to_string()
    }
}

/// The installation's Leases, for any number of shards.
pub(crate) fn all(api: &Api, settings: &Settings) -> Result<Vec<Value>> {
    let leases = Reference::new(API_VERSION, "Lease", settings.namespace(api), "");
    api.list(&leases, &format!("{INSTALLATION}={}", settings.name))
}

pub(crate) fn shard_count(lease: &Value) -> &str {
    label(lease, SHARDS)
}

pub(crate) fn is_held_now(lease: &Value) -> bool {
    is_held(lease, Timestamp::now())
}

fn is_held(lease: &Value, now: Timestamp) -> bool {
    let spec = &lease["spec"];
    let renewed =
        [&spec["renewTime"], &spec["acquireTime"]].iter().find_map(|time| text(time).parse::<Timestamp>().ok());
    let lasts = spec["leaseDurationSeconds"].as_i64().unwrap_or_default();
    !text(&spec["holderIdentity"]).is_empty()
        && renewed.is_some_and(|renewed| now.as_millisecond() < renewed.as_millisecond() + lasts * 1000)
}

fn describe(lease: &Value) -> String {
    format!("{} is held by {}", Reference::of(lease), text(&lease["spec"]["holderIdentity"]))
}

/// Kubernetes wants exactly six decimals here.
fn now() -> String {
    format!("{:.6}", Timestamp::now())
}

fn random() -> u64 {
    RandomState::new().hash_one(std::process::id())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lease_is_held_until_it_expires_or_is_given_up() {
        let lease = |holder| json!({"spec": {"holderIdentity": holder, "renewTime": "2030-01-01T00:00:00.500000Z", "leaseDurationSeconds": 15}});
        let at = |time: &str| time.parse().unwrap();
        assert!(is_held(&lease("a"), at("2030-01-01T00:00:15.4Z")));
        assert!(!is_held(&lease("a"), at("2030-01-01T00:00:15.5Z")));
        assert!(!is_held(&lease(""), at("2030-01-01T00:00:01Z")));
    }
}

//! Where the time went.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use foresail_engine::Release;
use foresail_kube::ObjectId;

/// The time of each stage and each release. Clones share one record; the default records nothing.
#[derive(Clone, Default)]
pub struct Timings(Option<Arc<Mutex<Record>>>);

struct Record {
    started: Instant,
    stages: Vec<Stage>,
    releases: Vec<(Duration, String)>,
}

struct Stage {
    name: &'static str,
    total: Duration,
    /// When it last ended. Two threads can be in one stage at once, and that time counts once.
    counted_until: Instant,
}

impl Timings {
    /// Starts recording.
    pub fn start() -> Self {
        Self(Some(Arc::new(Mutex::new(Record { started: Instant::now(), stages: Vec::new(), releases: Vec::new() }))))
    }

    fn record(&self) -> Option<MutexGuard<'_, Record>> {
        self.0.as_ref().map(|record| record.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// Adds the time of `work` to the stage `name`.
    pub fn stage<T>(&self, name: &'static str, work: impl FnOnce() -> T) -> T {
        let started = Instant::now();
        let result = work();
        if let Some(mut record) = self.record() {
            let now = Instant::now();
            match record.stages.iter_mut().find(|stage| stage.name == name) {
                Some(stage) => {
                    stage.total += now - started.max(stage.counted_until);
                    stage.counted_until = now;
                }
                None => record.stages.push(Stage { name, total: now - started, counted_until: now }),
            }
        }
        result
    }

    pub(crate) fn note(&self, release: &Release) {
        if let Some(mut record) = self.record() {
            let id = ObjectId::of(&release.object.redacted());
            record.releases.push((release.elapsed, format!("{id} ({})", release.chart.name)));
        }
    }

    /// The stages in the order in which they began, and last the time since the start. Empty if nothing is recorded.
    pub fn stages(&self) -> Vec<(&'static str, Duration)> {
        let Some(record) = self.record() else { return Vec::new() };
        record
            .stages
            .iter()
            .map(|stage| (stage.name, stage.total))
            .chain([("in all", record.started.elapsed())])
            .collect()
    }

    /// The releases with their charts, the slowest first.
    pub fn releases(&self) -> Vec<(Duration, String)> {
        let mut releases = self.record().map(|record| record.releases.clone()).unwrap_or_default();
        releases.sort_by(|a, b| b.cmp(a));
        releases
    }
}

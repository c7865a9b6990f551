//! `--timings`.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use foresail_engine::Release;

use super::{note, table};

const SLOWEST_SHOWN: usize = 5;

pub(crate) struct Timings(Option<Mutex<Record>>);

struct Record {
    started: Instant,
    stages: Vec<(&'static str, Duration)>,
    releases: Vec<(Duration, String)>,
}

impl Timings {
    pub(crate) fn start(is_on: bool) -> Self {
        Self(is_on.then(|| Mutex::new(Record { started: Instant::now(), stages: Vec::new(), releases: Vec::new() })))
    }

    fn record(&self) -> Option<MutexGuard<'_, Record>> {
        self.0.as_ref().map(|record| record.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// Adds the time of `work` to the stage `name`.
    pub(crate) fn stage<T>(&self, name: &'static str, work: impl FnOnce() -> T) -> T {
        let started = Instant::now();
        let result = work();
        if let Some(mut record) = self.record() {
            match record.stages.iter_mut().find(|(known, _)| *known == name) {
                Some((_, total)) => *total += started.elapsed(),
                None => record.stages.push((name, started.elapsed())),
            }
        }
        result
    }

    pub(crate) fn note(&self, release: &Release) {
        if let Some(mut record) = self.record() {
            let id = foresail_kube::ObjectId::of(&release.object.redacted());
            record.releases.push((release.elapsed, format!("{id} ({})", release.chart.name)));
        }
    }

    pub(crate) fn print(&self) {
        let Some(mut record) = self.record() else { return };
        let row = |name: &str, time: Duration| [format!("{:>9.1} ms", time.as_secs_f64() * 1000.0), name.to_owned()];
        let stages = record.stages.iter().copied().chain([("in all", record.started.elapsed())]);
        note(table::render(["TIME", "STAGE"], stages.map(|(name, time)| row(name, time))));
        record.releases.sort_by(|a, b| b.cmp(a));
        if !record.releases.is_empty() {
            let slowest = record.releases.iter().take(SLOWEST_SHOWN).map(|(time, name)| row(name, *time));
            note(table::render(["TIME", "SLOWEST RELEASES"], slowest).trim_end());
        }
    }
}

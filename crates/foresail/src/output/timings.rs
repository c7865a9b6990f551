//! `--timings`.

use std::time::Duration;

use foresail_workspace::Timings;

use super::{note, table};

const SLOWEST_SHOWN: usize = 5;

pub(crate) fn print(timings: &Timings) {
    let row = |name: &str, time: Duration| [format!("{:>9.1} ms", time.as_secs_f64() * 1000.0), name.to_owned()];
    let stages = timings.stages();
    if !stages.is_empty() {
        note(table::render(["TIME", "STAGE"], stages.into_iter().map(|(name, time)| row(name, time))));
    }
    let releases = timings.releases();
    if !releases.is_empty() {
        let slowest = releases.iter().take(SLOWEST_SHOWN).map(|(time, name)| row(name, *time));
        note(table::render(["TIME", "SLOWEST RELEASES"], slowest).trim_end());
    }
}

//! The end of a command's output.

use foresail_workspace::text::counted;
use foresail_workspace::{Counts, Summary};

use super::{diagnostics, note};

/// Prints the diagnostics, and how much failed or was skipped.
pub(crate) fn print(summary: &Summary) {
    diagnostics::print(&summary.diagnostics, &*summary.tree);
    let shortfalls: Vec<String> =
        shortfalls(summary.kustomizations, "Kustomization").chain(shortfalls(summary.releases, "release")).collect();
    if !shortfalls.is_empty() {
        note(shortfalls.join(", "));
    }
}

fn shortfalls(counts: Counts, noun: &str) -> impl Iterator<Item = String> {
    let of_all = counted(counts.all, noun);
    let parts = [(counts.failed, "failed"), (counts.skipped, "skipped")];
    parts.into_iter().filter(|(count, _)| *count > 0).map(move |(count, how)| format!("{count} of {of_all} {how}"))
}

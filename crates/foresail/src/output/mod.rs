//! Everything that is printed. Results go to standard output, and the rest to standard error.

pub(crate) mod diagnostics;
pub(crate) mod explanation;
pub(crate) mod files;
pub(crate) mod progress;
pub(crate) mod report;
pub(crate) mod resources;
pub(crate) mod table;
pub(crate) mod tally;
pub(crate) mod timings;

use std::io::{self, Write};
use std::sync::OnceLock;

use anyhow::{Context, Result};

/// Prints a result. Unlike `print!`, it doesn't panic on a closed pipe or a full disk.
pub(crate) fn print(text: impl AsRef<[u8]>) -> Result<()> {
    print_all([text])
}

pub(crate) fn print_all<T: AsRef<[u8]>>(pieces: impl IntoIterator<Item = T>) -> Result<()> {
    let mut out = io::BufWriter::with_capacity(1 << 16, io::stdout().lock());
    let written = pieces.into_iter().try_for_each(|piece| out.write_all(piece.as_ref()));
    written.and_then(|()| out.flush()).context("can't write to standard output")
}

/// Makes a note into a line of a structured log, in a command that keeps one.
pub(crate) static NOTE_AS_LOG: OnceLock<fn(&str) -> String> = OnceLock::new();

/// Prints a line for a person.
pub(crate) fn note(text: impl AsRef<str>) {
    match NOTE_AS_LOG.get() {
        Some(as_log) => log(as_log(text.as_ref())),
        None => log(text),
    }
}

/// Prints a line on standard error. There is nowhere to report that this failed.
pub(crate) fn log(text: impl AsRef<str>) {
    let text = foresail_report::defuse_workflow_commands(text.as_ref());
    progress::suspended(|| drop(writeln!(anstream::stderr(), "{text}")));
}

/// Users' text for one line of a terminal.
pub(crate) fn one_line(text: &str) -> String {
    text.chars().flat_map(|c| if c.is_control() { c.escape_default().collect() } else { vec![c] }).collect()
}

/// `1 release`, `2 releases`.
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

//! Everything that is printed. Results go to standard output, and the rest to standard error.

pub(crate) mod diagnostics;
pub(crate) mod progress;
pub(crate) mod report;
pub(crate) mod summary;
pub(crate) mod table;
pub(crate) mod timings;
pub(crate) mod verbose;

use std::io::{self, Write};
use std::sync::{Mutex, OnceLock, PoisonError};

use foresail_workspace::text::one_line;
use indicatif::ProgressBar;

/// The version of the JSON that commands print.
pub(crate) const SCHEMA: u32 = 1;

/// Prints a result. Unlike `print!`, it doesn't panic on a closed pipe or a full disk.
pub(crate) fn print(text: impl AsRef<[u8]>) -> anyhow::Result<()> {
    Ok(print_all([text])?)
}

pub(crate) fn print_all<T: AsRef<[u8]>>(pieces: impl IntoIterator<Item = T>) -> Result<(), foresail_workspace::Error> {
    let mut out = io::BufWriter::with_capacity(1 << 16, io::stdout().lock());
    let written = pieces.into_iter().try_for_each(|piece| out.write_all(piece.as_ref()));
    written.and_then(|()| out.flush()).map_err(foresail_workspace::Error::Output)
}

pub(crate) fn print_json(document: &impl serde::Serialize) -> anyhow::Result<()> {
    print(serde_json::to_string_pretty(document)? + "\n")
}

/// How much a line on standard error matters.
#[derive(Clone, Copy, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Level {
    Debug,
    Info,
    Warning,
    Error,
}

type LogFormat = Box<dyn Fn(Level, &str) -> String + Send + Sync>;

/// Makes a message into a line of a structured log, in a command that keeps one.
pub(crate) static STRUCTURED_LOG: OnceLock<LogFormat> = OnceLock::new();

/// The bar, while anything is being downloaded.
static BAR: Mutex<Option<ProgressBar>> = Mutex::new(None);

/// Prints `for_person`, or else `message` in the structured log.
fn tell(level: Level, message: &str, for_person: &str) {
    match STRUCTURED_LOG.get() {
        Some(format) => log(&format(level, anstream::adapter::strip_str(message).to_string().trim_end())),
        None => log(for_person),
    }
}

pub(crate) fn note(text: impl AsRef<str>) {
    tell(Level::Info, text.as_ref(), text.as_ref());
}

pub(crate) fn warn(message: &str) {
    let message = one_line(message);
    tell(Level::Warning, &message, &format!("warning: {message}"));
}

/// Prints a line on standard error, with the bar out of the way. There is nowhere to report that this failed.
pub(crate) fn log(text: &str) {
    let text = foresail_forge::log::defuse(text);
    let write = || drop(writeln!(anstream::stderr(), "{text}"));
    match &*BAR.lock().unwrap_or_else(PoisonError::into_inner) {
        Some(bar) => bar.suspend(write),
        None => write(),
    }
}

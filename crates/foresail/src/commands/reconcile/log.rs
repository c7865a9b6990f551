//! A line for each thing that happens, as logfmt or JSON.

use foresail_apply::{Effect, Progress, Report};
use foresail_tree::TreePath;
use serde_json::{Value, json};

use crate::commands::installation::Format;
use crate::output::{self, Level};

#[derive(Clone, Copy)]
pub(super) struct Log {
    format: Format,
    is_dry_run: bool,
}

impl Log {
    /// From now on, a JSON log also takes in what is written for people: errors, diagnostics and downloads.
    pub(super) fn open(format: Format, is_dry_run: bool) -> Self {
        let log = Self { format, is_dry_run };
        if let Format::Json = format {
            output::STRUCTURED_LOG.get_or_init(|| Box::new(move |level, message| log.render(level, message, &[])));
        }
        log
    }

    pub(super) fn start(self, entry: &TreePath, commit: &str) {
        self.line(Level::Info, "started", &[("cluster", json!(entry.to_string())), ("commit", json!(commit))]);
    }

    pub(super) fn progress(self, progress: Progress) {
        match progress {
            Progress::Waiting(holder) => {
                self.line(Level::Info, "waiting for another run", &[("detail", json!(holder))])
            }
            Progress::Warning(warning) => self.line(Level::Warning, warning, &[]),
            Progress::Step(key, step) => self.line(Level::Info, step, &[("object", json!(key.to_string()))]),
            Progress::Finished(outcome) if outcome.effect != Effect::Unchanged => {
                let level = match outcome.effect {
                    Effect::Failed => Level::Error,
                    Effect::Blocked | Effect::Drifted => Level::Warning,
                    _ => Level::Info,
                };
                let fields = [
                    ("object", json!(outcome.key.to_string())),
                    ("revision", json!(outcome.revision)),
                    ("detail", json!(Some(&outcome.message).filter(|message| !message.is_empty()))),
                    ("milliseconds", json!(outcome.elapsed.as_millis())),
                ];
                self.line(level, outcome.effect.as_str(), &fields);
            }
            _ => {}
        }
    }

    pub(super) fn end(self, report: &Report, requests: u64) {
        let faults = [report.prune_refusal.clone(), report.halt.map(|halt| halt.to_string())];
        faults.iter().flatten().for_each(|fault| self.line(Level::Error, fault, &[]));
        self.line(Level::Info, "finished", &[("success", json!(report.is_success())), ("requests", json!(requests))]);
    }

    pub(super) fn give_up(self) {
        self.line(Level::Error, "the run was told to stop, and ends without waiting for what is under way", &[]);
    }

    fn line(self, level: Level, message: &str, fields: &[(&str, Value)]) {
        output::log(&self.render(level, message, fields));
    }

    fn render(self, level: Level, message: &str, fields: &[(&str, Value)]) -> String {
        let time = format!("{:.3}", jiff::Timestamp::now());
        let common = [("time", json!(time)), ("level", json!(level)), ("message", json!(message))];
        let dry_run = ("dryRun", json!(self.is_dry_run.then_some(true)));
        let fields = common.iter().chain(fields).chain([&dry_run]).filter(|(_, value)| !value.is_null());
        let is_word = |text: &&str| text.chars().all(|c| c.is_ascii_alphanumeric() || "-.:/".contains(c));
        let pair = |(key, value): &(&str, Value)| match self.format {
            Format::Json => format!("\"{key}\":{value}"),
            Format::Text => {
                format!("{key}={}", value.as_str().filter(is_word).map_or_else(|| value.to_string(), str::to_owned))
            }
        };
        let pairs: Vec<String> = fields.map(pair).collect();
        match self.format {
            Format::Json => format!("{{{}}}", pairs.join(",")),
            Format::Text => pairs.join(" "),
        }
    }
}

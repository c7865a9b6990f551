//! A line for each thing that happens, as logfmt or JSON.

use foresail_apply::{Effect, Progress, Report};
use foresail_tree::TreePath;
use serde_json::{Value, json};

use crate::commands::installation::Format;
use crate::output;

#[derive(Clone, Copy)]
pub(super) struct Log {
    format: Format,
    is_dry_run: bool,
}

impl Log {
    /// From now on, a JSON log also takes in what is written for people: errors, diagnostics and downloads.
    pub(super) fn open(format: Format, is_dry_run: bool) -> Self {
        if let Format::Json = format {
            output::NOTE_AS_LOG.get_or_init(|| if is_dry_run { note_as_json::<true> } else { note_as_json::<false> });
        }
        Self { format, is_dry_run }
    }

    pub(super) fn start(self, entry: &TreePath, commit: &str) {
        self.line("info", "started", &[("cluster", json!(entry.to_string())), ("commit", json!(commit))]);
    }

    pub(super) fn progress(self, progress: Progress) {
        match progress {
            Progress::Waiting(holder) => self.line("info", "waiting for another run", &[("detail", json!(holder))]),
            Progress::Warning(warning) => self.line("warning", warning, &[]),
            Progress::Step(key, step) => self.line("info", step, &[("object", json!(key.to_string()))]),
            Progress::Finished(outcome) if outcome.effect != Effect::Unchanged => {
                let level = match outcome.effect {
                    Effect::Failed => "error",
                    Effect::Blocked | Effect::Drifted => "warning",
                    _ => "info",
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
        faults.iter().flatten().for_each(|fault| self.line("error", fault, &[]));
        self.line("info", "finished", &[("success", json!(report.is_success())), ("requests", json!(requests))]);
    }

    pub(super) fn give_up(self) {
        self.line("error", "the run was told to stop, and ends without waiting for what is under way", &[]);
    }

    fn line(self, level: &str, message: &str, fields: &[(&str, Value)]) {
        output::log(self.render(level, message, fields));
    }

    fn render(self, level: &str, message: &str, fields: &[(&str, Value)]) -> String {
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

fn note_as_json<const IS_DRY_RUN: bool>(note: &str) -> String {
    let text = anstream::adapter::strip_str(note).to_string();
    let level = ["error", "warning"].into_iter().find(|level| text.starts_with(level)).unwrap_or("info");
    let message = text.strip_prefix(level).and_then(|rest| rest.strip_prefix(": ")).unwrap_or(&text);
    Log { format: Format::Json, is_dry_run: IS_DRY_RUN }.render(level, message.trim_end(), &[])
}

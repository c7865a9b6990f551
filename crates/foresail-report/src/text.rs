//! The diff for a terminal.

use foresail_diff::{ChangeKind, Diff, Severity, Verdict};

use crate::Links;
use crate::escape::{one_line, printable};
use crate::view::{Alert, Cause, Entry, Line, Report, Sign};

/// Whether text has ANSI colours.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Colour {
    /// It is plain.
    Never,
    /// It has.
    Always,
}

const BOLD: &str = "1";
const DIM: &str = "2";
const RED: &str = "31";
const GREEN: &str = "32";
const CYAN: &str = "36";
const BOLD_RED: &str = "1;31";
const BOLD_YELLOW: &str = "1;33";

/// The causes, the changes, the risks, and last the verdict: on a terminal the end is what stays in view.
///
/// Diagnostics are left to the caller, since they belong on standard error.
pub fn text(diff: &Diff, colour: Colour) -> String {
    let report = Report::new(diff, &Links::default());
    let mut page = Page { text: String::new(), colour };
    report.causes.iter().for_each(|cause| page.cause(cause));
    if !report.causes.is_empty() {
        page.line(&[]);
    }
    for common in &report.common {
        page.line(&[(BOLD, &one_line(&common.title)), (DIM, ": "), (DIM, &one_line(&common.about))]);
        page.lines(&common.lines);
        page.line(&[]);
    }
    report.entries.iter().for_each(|entry| page.entry(entry));
    for chart in &report.charts {
        page.line(&[(BOLD, &one_line(&format!("Chart {}", chart.title)))]);
        for note in &chart.notes {
            page.line(&[(CYAN, "  "), (CYAN, &one_line(&note.source))]);
            note.text.lines().for_each(|line| page.line(&[(DIM, format!("  | {}", printable(line)).trim_end())]));
        }
        if !chart.defaults.is_empty() {
            page.line(&[(CYAN, "  defaults that the release doesn't set")]);
            page.lines(&chart.defaults);
        }
        page.line(&[]);
    }
    for alert in &report.fixed {
        page.line(&[(GREEN, "fixed: "), ("", &one_line(&format!("{}: {}", alert.about, alert.message)))]);
    }
    report.alerts.iter().filter(|alert| alert.is_risk).for_each(|alert| page.alert(alert));
    report.explain.iter().for_each(|explain| page.line(&[(DIM, &one_line(explain))]));
    report.notes.iter().for_each(|note| page.line(&[("", &one_line(note))]));
    let style = match report.verdict {
        Verdict::Broken => BOLD_RED,
        Verdict::Risky => BOLD_YELLOW,
        _ => BOLD,
    };
    let rest = if report.elsewhere.is_empty() {
        report.unchanged
    } else {
        format!("{}; {}", report.unchanged, report.elsewhere)
    };
    let unchanged = if diff.clusters.is_empty() { String::new() } else { format!(" ({rest})") };
    page.line(&[(style, &report.headline), (DIM, &unchanged)]);
    page.text
}

struct Page {
    text: String,
    colour: Colour,
}

impl Page {
    fn line(&mut self, parts: &[(&str, &str)]) {
        for (style, text) in parts {
            if self.colour == Colour::Always && !style.is_empty() && !text.is_empty() {
                self.text.extend(["\x1b[", style, "m", text, "\x1b[0m"]);
            } else {
                self.text.push_str(text);
            }
        }
        self.text.push('\n');
    }

    fn cause(&mut self, cause: &Cause) {
        let failures = if cause.failures.is_empty() { String::new() } else { format!(", and {}", cause.failures) };
        self.line(&[
            (BOLD, &one_line(&cause.message)),
            ("", " "),
            ("", &one_line(&cause.reach)),
            (BOLD_RED, &failures),
        ]);
        if let Some(place) = &cause.place.place {
            self.line(&[(CYAN, "  --> "), ("", one_line(&format!("{place} {}", cause.elsewhere)).trim_end())]);
        }
    }

    fn lines(&mut self, lines: &[Line]) {
        for line in lines {
            let style = match line.sign {
                Sign::Same => DIM,
                Sign::Removed => RED,
                Sign::Added => GREEN,
            };
            self.line(&[(style, format!("{}   {}", line.sign.as_char(), line.text).trim_end())]);
        }
    }

    fn entry(&mut self, Entry { content, clusters, own, .. }: &Entry) {
        let title = format!("{} {}/{}", content.kind, content.namespace, content.name);
        let event = if content.change == ChangeKind::Changed { String::new() } else { format!(" {}", content.change) };
        self.line(&[(BOLD, &one_line(&title)), ("", &event), (DIM, " in "), (DIM, &one_line(&clusters.join(", ")))]);
        if !content.chart.is_empty() {
            self.line(&[(CYAN, "  chart "), ("", &one_line(&content.chart))]);
        }
        content.images.iter().for_each(|image| self.line(&[(CYAN, "  image "), ("", &one_line(image))]));
        for block in own {
            let remark = if block.is_applied { String::new() } else { format!(" ({})", block.remark()) };
            let title = one_line(&block.title) + &remark;
            match block.change {
                ChangeKind::Added => self.line(&[(GREEN, "+ "), (GREEN, &title)]),
                ChangeKind::Changed => self.line(&[(CYAN, "  "), (CYAN, &title)]),
                ChangeKind::Removed => self.line(&[(RED, "- "), (RED, &title)]),
            }
            if block.change != ChangeKind::Removed {
                self.lines(&block.lines);
            }
        }
        content.notes.iter().for_each(|note| self.line(&[("", "  "), (DIM, &one_line(note))]));
        self.line(&[]);
    }

    fn alert(&mut self, alert: &Alert) {
        let style = if alert.severity == Severity::Error { BOLD_RED } else { BOLD_YELLOW };
        self.line(&[(style, &format!("risk[{}]", alert.code)), (BOLD, ": "), (BOLD, &one_line(&alert.about))]);
        self.line(&[("", "  "), ("", one_line(&format!("{} {}", alert.message, alert.dependents)).trim_end())]);
        if let Some(place) = &alert.place.place {
            self.line(&[(CYAN, "  --> "), ("", &one_line(place))]);
        }
        self.line(&[]);
    }
}

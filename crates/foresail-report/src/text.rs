//! The diff for a terminal.

use foresail_diff::{ChangeKind, Diff, Severity, Verdict};

use crate::Links;
use crate::escape::one_line;
use crate::view::{Alert, Entry, Report, Sign};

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

/// The changes, then the risks, then the verdict: on a terminal the end is what stays in view.
///
/// Diagnostics are left to the caller, since they belong on standard error.
pub fn text(diff: &Diff, colour: Colour) -> String {
    let report = Report::new(diff, &Links::default());
    let mut page = Page { text: String::new(), colour };
    report.entries.iter().for_each(|entry| page.entry(entry));
    report.alerts.iter().filter(|alert| alert.is_risk).for_each(|alert| page.alert(alert));
    report.notes.iter().for_each(|note| page.line(&[("", &one_line(note))]));
    let style = match report.verdict {
        Verdict::Broken => BOLD_RED,
        Verdict::Risky => BOLD_YELLOW,
        _ => BOLD,
    };
    let unchanged = if diff.clusters.is_empty() { String::new() } else { format!(" ({})", report.unchanged) };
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

    fn entry(&mut self, Entry { content, clusters, .. }: &Entry) {
        let title = format!("{} {}/{}", content.kind, content.namespace, content.name);
        let event = if content.change == ChangeKind::Changed { String::new() } else { format!(" {}", content.change) };
        self.line(&[(BOLD, &one_line(&title)), ("", &event), (DIM, " in "), (DIM, &one_line(&clusters.join(", ")))]);
        if !content.chart.is_empty() {
            self.line(&[(CYAN, "  chart "), ("", &one_line(&content.chart))]);
        }
        content.images.iter().for_each(|image| self.line(&[(CYAN, "  image "), ("", &one_line(image))]));
        for block in &content.blocks {
            let title = one_line(&block.title);
            match block.change {
                ChangeKind::Added => self.line(&[(GREEN, "+ "), (GREEN, &title)]),
                ChangeKind::Changed => self.line(&[(CYAN, "  "), (CYAN, &title)]),
                ChangeKind::Removed => self.line(&[(RED, "- "), (RED, &title)]),
            }
            for line in block.lines.iter().filter(|_| block.change != ChangeKind::Removed) {
                let style = match line.sign {
                    Sign::Same => DIM,
                    Sign::Removed => RED,
                    Sign::Added => GREEN,
                };
                self.line(&[(style, format!("{}   {}", line.sign.as_char(), line.text).trim_end())]);
            }
        }
        content.notes.iter().for_each(|note| self.line(&[("", "  "), (DIM, &one_line(note))]));
        self.line(&[]);
    }

    fn alert(&mut self, alert: &Alert) {
        let style = if alert.severity == Severity::Error { BOLD_RED } else { BOLD_YELLOW };
        self.line(&[(style, &format!("risk[{}]", alert.code)), (BOLD, ": "), (BOLD, &one_line(&alert.about))]);
        self.line(&[("", "  "), ("", one_line(&format!("{} {}", alert.message, alert.dependents)).trim_end())]);
        if let Some(place) = &alert.place {
            self.line(&[(CYAN, "  --> "), ("", &one_line(place))]);
        }
        self.line(&[]);
    }
}

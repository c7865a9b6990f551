//! Errors and risks, as comments on lines and as annotations.

use std::collections::{BTreeMap, BTreeSet};

use foresail_diff::{Location, Severity};
use foresail_github::actions::{Annotation, Level};
use foresail_github::{Note, Side};
use foresail_report::markdown_prose;
use foresail_tree::TreePath;

use super::Review;

/// A longer message is cut, since a comment has a limit and a template's error doesn't.
const MAX_MESSAGE: usize = 2000;
/// How many of the releases that share a finding are named.
const MAX_NAMES: usize = 5;

pub(super) struct Finding {
    annotation: Annotation,
    /// Its form as a review comment, if it has a line of the repository.
    pub note: Option<Note>,
}

impl Finding {
    pub(super) fn annotation(&self) -> Annotation {
        self.annotation.clone()
    }
}

/// Each once, however many clusters have it, worst first.
pub(super) fn of(review: &Review) -> Vec<Finding> {
    let mut found: BTreeMap<(Severity, &str, &Location, &str), BTreeSet<String>> = BTreeMap::new();
    for problem in review.diff.diagnostics.iter().filter(|problem| problem.severity == Severity::Error) {
        let key = (problem.severity, problem.code.as_str(), &problem.location, problem.message.as_str());
        found.entry(key).or_default().extend(problem.chain.first().cloned());
    }
    for change in &review.diff.changes {
        for risk in change.risks.iter().filter(|risk| risk.severity != Severity::Info) {
            let key = (risk.severity, risk.code.as_str(), &risk.location, risk.message.as_str());
            found.entry(key).or_default().insert(format!("{}/{} in {}", change.namespace, change.name, change.cluster));
        }
    }
    found
        .into_iter()
        .map(|((severity, code, location, message), names)| finding(review, severity, code, location, message, &names))
        .collect()
}

fn finding(
    review: &Review,
    severity: Severity,
    code: &str,
    location: &Location,
    message: &str,
    names: &BTreeSet<String>,
) -> Finding {
    let cut = |text: &str| text[..text.floor_char_boundary(MAX_MESSAGE)].to_owned();
    let mut shown: Vec<&str> = names.iter().take(MAX_NAMES).map(String::as_str).collect();
    shown.extend((names.len() > MAX_NAMES).then_some("and more"));
    let (code, message, names) = (cut(code), cut(message), cut(&shown.join(", ")));

    // Without the head, the base is the default branch of some later day, whose lines would mislead.
    let state =
        if location.in_base { review.base.as_ref().filter(|_| review.head.is_some()) } else { review.head.as_ref() };
    let read = |file: &str| state?.repository.tree().read(&TreePath::new(file).ok()?).ok();
    let text = location.repository_file().and_then(read).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    let path = location
        .repository_file()
        .filter(|_| state.is_none() || text.is_some())
        .map(|file| format!("{}{file}", review.prefix));

    let (level, alert) =
        if severity == Severity::Error { (Level::Error, "CAUTION") } else { (Level::Warning, "WARNING") };
    let [heading, sentence, footer] = [&code, &message, &names].map(|text| markdown_prose(text));
    let note = path.clone().zip(location.line).map(|(path, line)| Note {
        path,
        side: if location.in_base { Side::Left } else { Side::Right },
        line,
        file: text,
        identity: format!("{code} {}", without_line_numbers(&message)),
        body: format!("> [!{alert}]\n> **{heading}:** {sentence}\n\n<sub>{footer}</sub>\n"),
    });
    let message = if names.is_empty() { message } else { format!("{message}\n({names})") };
    Finding {
        annotation: Annotation {
            level,
            file: path,
            line: location.line.filter(|_| !location.in_base),
            title: code,
            message,
        },
        note,
    }
}

/// A message that names a line is the same message when the line has moved.
fn without_line_numbers(message: &str) -> String {
    let is_position = |c: char| c.is_ascii_digit() || c == ':';
    [".yaml:", ".yml:", ".tpl:", ".txt:", ".json:", "line "].iter().fold(message.to_owned(), |text, lead| {
        text.split(lead).map(|part| part.trim_start_matches(is_position)).collect::<Vec<_>>().join(lead)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_may_move_but_a_tag_tells_findings_apart() {
        assert_eq!(without_line_numbers("at a.yaml:7:3, line 12"), without_line_numbers("at a.yaml:9:1, line 2"));
        assert_ne!(without_line_numbers("`app:41` is missing"), without_line_numbers("`app:42` is missing"));
    }
}

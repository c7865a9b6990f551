//! Errors and risks, as comments on lines and as annotations.

use std::collections::{BTreeMap, BTreeSet};

use foresail_diff::{Diff, Location, Severity};
use foresail_forge::{Annotation, Level, Note, Side};
use foresail_tree::TreePath;

use super::open::Review;
use super::reports::markdown_for;

/// A longer message is cut, since a comment has a limit and a template's error doesn't.
const MAX_MESSAGE: usize = 2000;
/// How many of the releases that share a finding are named.
const MAX_NAMES: usize = 5;

pub(super) struct Finding {
    pub annotation: Annotation,
    /// Its form as a review comment, if it has a line of the repository.
    pub note: Option<Note>,
}

/// An error or a risk, whichever clusters have it.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Found<'a> {
    severity: Severity,
    code: &'a str,
    location: &'a Location,
    message: &'a str,
    is_risk: bool,
}

/// Each once, worst first.
pub(super) fn of(review: &Review<'_>) -> Vec<Finding> {
    let markdown = markdown_for(review.ci.forge());
    let prefix = review.prefix();
    let mut identities = Identities::default();
    let finding = |(found, names): (Found<'_>, BTreeSet<String>)| {
        let Found { severity, location, .. } = found;
        let code = cut(found.code);
        let message = cut(found.message);
        let names = cut(&listed(&names));

        // Without the head, the base is the default branch of some later day, whose lines would mislead.
        let state = if location.in_base {
            review.base.as_ref().filter(|_| review.head.is_some())
        } else {
            review.head.as_ref()
        };
        let read = |file: &str| state?.repository.tree().read(&TreePath::new(file).ok()?).ok();
        let text = location.repository_file().and_then(read).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        let path = location.repository_file().filter(|_| state.is_none() || text.is_some());
        let path = path.map(|file| format!("{prefix}{file}"));

        let note = path.clone().zip(location.line).map(|(path, line)| Note {
            path,
            side: if location.in_base { Side::Left } else { Side::Right },
            line,
            identity: identities.of(&found, text.as_deref()),
            file: text,
            body: markdown.note(severity, &code, &message, &names),
        });
        let annotation = Annotation {
            level: if severity == Severity::Error { Level::Error } else { Level::Warning },
            file: path,
            line: location.line.filter(|_| !location.in_base),
            title: code,
            message: if names.is_empty() { message } else { format!("{message}\n({names})") },
        };
        Finding { annotation, note }
    };
    grouped(&review.forecast.diff).into_iter().map(finding).collect()
}

/// Each with the names of what has it.
fn grouped(diff: &Diff) -> BTreeMap<Found<'_>, BTreeSet<String>> {
    let mut all: BTreeMap<Found<'_>, BTreeSet<String>> = BTreeMap::new();
    for problem in diff.diagnostics.iter().filter(|problem| problem.is_new_error() || problem.is_new_warning()) {
        let found = Found {
            severity: problem.severity,
            code: &problem.code,
            location: &problem.location,
            message: &problem.message,
            is_risk: false,
        };
        all.entry(found).or_default().extend(problem.chains().filter_map(|chain| chain.first().cloned()));
    }
    for change in &diff.changes {
        for risk in change.risks.iter().filter(|risk| risk.severity != Severity::Info) {
            let found = Found {
                severity: risk.severity,
                code: risk.code.as_str(),
                location: &risk.location,
                message: &risk.message,
                is_risk: true,
            };
            all.entry(found).or_default().insert(format!("{}/{} in {}", change.namespace, change.name, change.cluster));
        }
    }
    all
}

fn cut(text: &str) -> String {
    text[..text.floor_char_boundary(MAX_MESSAGE)].to_owned()
}

fn listed(names: &BTreeSet<String>) -> String {
    let mut shown: Vec<&str> = names.iter().take(MAX_NAMES).map(String::as_str).collect();
    if names.len() > MAX_NAMES {
        shown.push("and more");
    }
    shown.join(", ")
}

/// Says what makes a finding the same one on a later push, when its line may have moved.
#[derive(Default)]
struct Identities {
    /// How many errors each line has had so far, by file, code and what the line reads.
    counts: BTreeMap<(Option<String>, String), usize>,
}

impl Identities {
    /// A risk's message says what will happen, and names no line. An error's may quote the numbers of lines, so an
    /// error is known by the text of its own line, where the file is at hand.
    fn of(&mut self, found: &Found<'_>, file: Option<&str>) -> String {
        let index = found.location.line.and_then(|line| (line as usize).checked_sub(1));
        let Some(line) = file.zip(index).and_then(|(file, index)| file.lines().nth(index)).filter(|_| !found.is_risk)
        else {
            return format!("{} {}", found.code, cut(found.message));
        };
        let identity = format!("{} {}", found.code, line.trim());
        let count = self.counts.entry((found.location.file.clone(), identity.clone())).or_default();
        *count += 1;
        format!("{identity} {count}")
    }
}

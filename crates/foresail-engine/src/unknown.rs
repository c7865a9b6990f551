//! Placeholders for what lives only in the cluster.
//!
//! A placeholder must be text to pass through patches and templates, and people write text that looks like one. So a
//! text counts only if it has been issued, and whoever issues one records it in a set of [`Placeholders`].

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use foresail_flux::ObjectKey;
use foresail_yaml::{Node, Text};

use crate::diagnostic::{Code, Diagnostic, Severity};
use crate::nodes::{any_text, each_scalar, each_text};

/// How every placeholder starts, unless an operation such as `${NAME^^}` has changed it.
const PREFIX: &str = "unknown-";

/// The word that stands in for the unknown value called `name`. It is safe anywhere in a YAML scalar.
pub(crate) fn placeholder(name: &str) -> Text {
    let words: Vec<&str> = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let name = if words.is_empty() { "value".to_owned() } else { words.join("-").to_lowercase() };
    format!("{PREFIX}{name}").into()
}

/// What would give a preview something that it doesn't know.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Remedy {
    /// The value of this variable.
    Variable(Text),
    /// The value of a variable whose name may be a part of a secret.
    UnnamedVariable,
    /// A copy of this object.
    StandIn(ObjectKey),
    /// The values that are encrypted in the HelmRelease itself.
    InlineValues,
}

impl Remedy {
    pub(crate) fn listed(remedies: &BTreeSet<Self>) -> String {
        remedies.iter().map(Self::to_string).collect::<Vec<_>>().join(" and ")
    }
}

impl fmt::Display for Remedy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Variable(name) => write!(f, "`--var {name}=…`"),
            Self::UnnamedVariable => f.write_str("`--var NAME=…`"),
            Self::StandIn(key) => write!(f, "`--stand-in FILE` for {key}"),
            Self::InlineValues => f.write_str("a Secret in `valuesFrom`, and `--stand-in FILE` for that"),
        }
    }
}

/// Placeholders that have been issued, each with what would replace it.
#[derive(Debug, Clone, Default, Hash)]
pub(crate) struct Placeholders {
    words: BTreeMap<Text, Remedy>,
    /// Those that don't start with [`PREFIX`]. They are rare, and each takes a search of its own.
    derived: BTreeMap<Text, Remedy>,
}

impl Placeholders {
    pub(crate) fn issue(&mut self, word: Text, remedy: Remedy) {
        if word.is_empty() {
            return;
        }
        let table = if word.starts_with(PREFIX) { &mut self.words } else { &mut self.derived };
        // The least is kept, so that the order of issuing doesn't matter.
        let known = table.entry(word).or_insert_with(|| remedy.clone());
        *known = remedy.min(known.clone());
    }

    /// Issues what an operation on the placeholder `word` has made of it, if `text` no longer has the word itself.
    pub(crate) fn issue_derived(&mut self, word: &Text, text: &str) {
        if let Some(remedy) = self.words.get(word).filter(|_| !text.contains(word.as_str())) {
            self.issue(text.into(), remedy.clone());
        }
    }

    pub(crate) fn extend(&mut self, other: &Self) {
        other.iter().for_each(|(word, remedy)| self.issue(word.clone(), remedy.clone()));
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.words.is_empty() && self.derived.is_empty()
    }

    fn iter(&self) -> impl Iterator<Item = (&Text, &Remedy)> {
        self.words.iter().chain(&self.derived)
    }

    pub(crate) fn words(&self) -> Vec<Text> {
        self.iter().map(|(word, _)| word.clone()).collect()
    }

    pub(crate) fn remedies(&self) -> BTreeSet<Remedy> {
        self.iter().map(|(_, remedy)| remedy.clone()).collect()
    }

    /// Of two that start at one place, the longer counts.
    fn in_text<'p>(&'p self, text: &'p str) -> impl Iterator<Item = (&'p Text, &'p Remedy)> {
        let starts = text.match_indices(PREFIX).map(|(at, _)| &text[at..]);
        let words = starts.filter_map(|rest| self.words.iter().rfind(|(word, _)| rest.starts_with(word.as_str())));
        words.chain(self.derived.iter().filter(|(word, _)| text.contains(word.as_str())))
    }

    pub(crate) fn are_in_text(&self, text: &str) -> bool {
        !self.is_empty() && self.in_text(text).next().is_some()
    }

    pub(crate) fn are_in(&self, node: &Node) -> bool {
        !self.is_empty() && any_text(node, &|text| self.are_in_text(text))
    }

    /// Those that are in any of `nodes`.
    pub(crate) fn within<'n>(&self, nodes: impl IntoIterator<Item = &'n Node>) -> Self {
        let mut found = Self::default();
        for node in nodes.into_iter().filter(|_| !self.is_empty()) {
            each_text(node, &mut |text, _| {
                self.in_text(text).for_each(|(word, remedy)| found.issue(word.clone(), remedy.clone()));
            });
        }
        found
    }

    /// `text` with each placeholder replaced by what `change` makes of it.
    pub(crate) fn replaced(&self, text: &str, change: impl Fn(&str) -> String) -> String {
        let found: BTreeSet<&Text> = self.in_text(text).map(|(word, _)| word).collect();
        found.into_iter().rev().fold(text.to_owned(), |text, word| text.replace(word.as_str(), &change(word)))
    }

    /// `node` with what `vary` makes of each placeholder in its place.
    pub(crate) fn varied(&self, node: &Node, vary: fn(&str) -> String) -> Node {
        let mut varied = node.clone();
        if self.are_in(node) {
            each_scalar(&mut varied, |scalar| {
                if let Some(text) = scalar.as_str() {
                    scalar.value = foresail_yaml::Value::String(self.replaced(text, vary).into());
                }
            });
        }
        varied
    }
}

/// Makes a skip of a failure that the real values, which `remedies` would give, may avoid.
pub(crate) fn downgrade_to_skip(failure: Diagnostic, remedies: &BTreeSet<Remedy>) -> Diagnostic {
    if remedies.is_empty() || failure.severity != Severity::Error {
        return failure;
    }
    let message = format!("it needs what lives only in the cluster, and without that: {}", failure.message);

    let skip =
        Diagnostic { severity: Severity::Warning, code: Code::UnknownObject, message, suggestion: None, ..failure };
    skip.with_hint(format!("give it with {}", Remedy::listed(remedies)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_was_issued_is_a_placeholder() {
        let mut issued = Placeholders::default();
        for name in ["DB", "DB_HOST"] {
            issued.issue(placeholder(name), Remedy::Variable(name.into()));
        }
        issued.issue_derived(&placeholder("DB"), "UNKNOWN-DB");
        let remedies = |text: &str| Vec::from_iter(issued.within([&text.into()]).remedies());
        assert_eq!(remedies("a.unknown-db-host"), [Remedy::Variable("DB_HOST".into())]);
        assert_eq!(remedies("UNKNOWN-DB"), [Remedy::Variable("DB".into())]);
        assert_eq!(remedies("unknown-other"), []);
        assert_eq!(issued.replaced("unknown-db-host/unknown-db", |_| "a".into()), "a/a");
    }
}

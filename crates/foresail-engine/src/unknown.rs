//! Placeholders for what lives only in the cluster.

use std::collections::{BTreeMap, BTreeSet};

use foresail_yaml::{Node, Text};

use crate::nodes::each_text;
use crate::{Code, Diagnostic, ObjectKey};

/// How every placeholder starts.
pub(crate) const PREFIX: &str = "unknown-";

/// The word that stands in for the unknown value called `name`. It is safe anywhere in a YAML scalar.
pub(crate) fn placeholder(name: &str) -> Text {
    let words: Vec<&str> = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let name = if words.is_empty() { "value".to_owned() } else { words.join("-").to_lowercase() };
    format!("{PREFIX}{name}").into()
}

/// The variables of a cluster that were given a placeholder, by that placeholder.
#[derive(Debug, Default)]
pub(crate) struct UnknownVariables(BTreeMap<Text, String>);

impl UnknownVariables {
    pub(crate) fn extend(&mut self, names: impl IntoIterator<Item = String>) {
        self.0.extend(names.into_iter().map(|name| (placeholder(&name), name)));
    }

    /// The flags that would replace the placeholders in `node`.
    pub(crate) fn remedies(&self, node: &Node) -> BTreeSet<String> {
        let mut remedies = BTreeSet::new();
        if !self.0.is_empty() {
            each_text(node, &mut |text, _| {
                for (at, _) in text.match_indices(PREFIX) {
                    let longest = self.0.iter().rfind(|(word, _)| text[at..].starts_with(word.as_str()));
                    remedies.extend(longest.map(|(_, name)| variable_remedy(name)));
                }
            });
        }
        remedies
    }
}

pub(crate) fn variable_remedy(name: &str) -> String {
    format!("`--var {name}=…`")
}

pub(crate) fn object_remedy(key: &ObjectKey) -> String {
    format!("`--stand-in FILE` for {key}")
}

/// Turns a failure into a skip if unknowns may be its cause.
pub(crate) fn excuse(failure: Diagnostic, remedies: &BTreeSet<String>) -> Diagnostic {
    if remedies.is_empty() || failure.severity != crate::Severity::Error {
        return failure;
    }
    let message = format!("it needs what lives only in the cluster, and without that: {}", failure.message);
    let remedies: Vec<&str> = remedies.iter().map(String::as_str).collect();
    let skip = Diagnostic::warning(Code::UnknownObject, message).sensitive(failure.sensitive);
    skip.at_origin(failure.origin).with_hint(format!("give it with {}", remedies.join(" and ")))
}

//! An `ArtifactGenerator`'s `pathPattern`, such as `apps/{app}`: its artifacts are made for each folder that fits.

use std::collections::BTreeMap;

use foresail_compat::{Regex, quote_meta};
use foresail_kube::names::is_label_value;
use foresail_tree::{Entry, EntryKind, Tree, TreePath};

use crate::stop::Step;
use crate::{Code, Diagnostic};

/// What stood for each `{name}` in one folder's path.
#[derive(Clone, Default)]
pub(super) struct Captures(BTreeMap<String, String>);

/// Text, and the name in braces that follows it, if any.
type Part<'a> = (&'a str, Option<&'a str>);

fn invalid(message: String) -> Diagnostic {
    Diagnostic::error(Code::InvalidObject, format!("in an ArtifactGenerator with a `pathPattern`: {message}"))
}

fn parts(template: &str) -> Step<Vec<Part<'_>>> {
    let is_name = |name: &str| {
        name.starts_with(|c: char| !c.is_ascii_digit()) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    let part = |piece| match str::strip_suffix(piece, '}').map(|piece| piece.split_once('{')) {
        Some(Some((text, name))) if is_name(name) => Ok((text, Some(name))),
        None if !piece.contains('{') => Ok((piece, None)),
        _ => Err(invalid(format!("`{template}` has braces that hold no name")).into()),
    };
    template.split_inclusive('}').map(part).collect()
}

impl Captures {
    /// `template` with each name replaced.
    pub(super) fn fill(&self, template: &str) -> Step<String> {
        let mut filled = String::new();
        for (text, name) in parts(template)? {
            filled.push_str(text);
            if let Some(name) = name {
                filled.push_str(self.0.get(name).ok_or_else(|| invalid(format!("the pattern has no `{{{name}}}`")))?);
            }
        }
        Ok(filled)
    }

    /// As they go into an object's name.
    pub(super) fn lower_case(&self) -> Self {
        Self(self.0.iter().map(|(name, value)| (name.clone(), value.to_lowercase())).collect())
    }
}

/// The captures of each folder of `tree` that fits `pattern`.
pub(super) fn matches(tree: &dyn Tree, pattern: &str) -> Step<Vec<Captures>> {
    let mut found = vec![(TreePath::root(), Captures::default())];
    for step in pattern.split('/') {
        let parts = parts(step)?;
        let names: Vec<&str> = parts.iter().filter_map(|(_, name)| *name).collect();
        let piece = |(text, name): &Part| quote_meta(*text) + if name.is_some() { "(.+)" } else { "" };
        let expression = format!("^{}$", parts.iter().map(piece).collect::<String>());
        let expression = Regex::new(&expression).map_err(|error| invalid(error.to_string()))?;
        let fits = |entry: &&Entry| entry.kind == EntryKind::Folder && expression.is_match(&entry.name);
        let mut deeper = Vec::new();
        for (folder, earlier) in found {
            for entry in tree.list(&folder)?.iter().filter(fits) {
                let mut captures = earlier.clone();
                for (group, name) in (1..).zip(&names) {
                    let value = expression.extract(entry.name.as_str(), format!("${{{group}}}").as_str());
                    captures.0.insert((*name).to_owned(), value.unwrap_or_default());
                }
                deeper.push((folder.join(&entry.name)?, captures));
            }
        }
        found = deeper;
    }
    // They become labels, and one that can't fails the whole generator.
    match found.iter().find(|(_, captures)| !captures.0.values().all(|value| is_label_value(value))) {
        Some((folder, _)) => Err(invalid(format!("`{folder}` fits, and its name can't be a label's value")).into()),
        None => Ok(found.into_iter().map(|(_, captures)| captures).collect()),
    }
}

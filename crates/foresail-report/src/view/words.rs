//! The small parts that the sentences of a report are made of.

use std::collections::HashMap;
use std::hash::Hash;

use foresail_diff::{Change, Location};
use serde::Serialize;

use crate::Links;

/// "1 release", "2 releases".
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The form of a regular verb that goes with `number` things.
pub(super) fn agree(number: usize, verb: &str) -> String {
    format!("{verb}{}", if number == 1 { "s" } else { "" })
}

/// `namespace/name`, after the kind unless that is HelmRelease.
pub(super) fn title(change: &Change) -> String {
    short_owner(&change.owner()).to_owned()
}

/// The same, of the last link of a chain.
pub(super) fn short_owner(owner: &str) -> &str {
    owner.strip_prefix("HelmRelease ").unwrap_or(owner)
}

/// "a, b, c and 4 more".
pub(super) fn abridged(names: &[String], most: usize) -> String {
    match names.split_at_checked(most) {
        Some((shown, rest)) if rest.len() > 1 => format!("{} and {} more", shown.join(", "), rest.len()),
        _ => names.join(", "),
    }
}

/// `text` without the whole words `names`, so that what differs only by those is equal.
pub(super) fn without_names(text: &str, names: &[&str]) -> String {
    let without = |text: String, name: &&str| {
        let mut result = String::new();
        let mut copied = 0;
        for (at, _) in text.match_indices(*name).filter(|_| !name.is_empty()) {
            let end = at + name.len();
            if !text[..at].ends_with(char::is_alphanumeric) && !text[end..].starts_with(char::is_alphanumeric) {
                result.extend([&text[copied..at], "\0"]);
                copied = end;
            }
        }
        result + &text[copied..]
    };
    names.iter().fold(text.to_owned(), without)
}

/// Groups `items` by `key`, in order of first appearance.
pub(super) fn group_by<T, K: Hash + Eq>(items: impl IntoIterator<Item = T>, key: impl Fn(&T) -> K) -> Vec<Vec<T>> {
    let mut places = HashMap::new();
    let mut groups = Vec::<Vec<T>>::new();
    for item in items {
        let place = *places.entry(key(&item)).or_insert(groups.len());
        match groups.get_mut(place) {
            Some(group) => group.push(item),
            None => groups.push(vec![item]),
        }
    }
    groups
}

/// A line of the repository, for a reader.
#[derive(Debug, Clone, Serialize)]
pub(crate) struct Place {
    /// `file:line`.
    pub(crate) place: Option<String>,
    pub(crate) url: Option<String>,
}

impl Place {
    pub(super) fn of(location: &Location, links: &Links) -> Self {
        let line = location.line.map(|line| format!(":{line}")).unwrap_or_default();
        Self { place: location.file.as_ref().map(|file| format!("{file}{line}")), url: links.to(location) }
    }
}

//! Names that were made from secrets. An object is mostly known by a bare [`Reference`], which carries no mask.

use std::collections::BTreeSet;
use std::sync::Mutex;

use foresail_runtime::lock;
use foresail_yaml::{MASK, Node, Value};

use super::reference::Reference;
use crate::error::Error;

/// A shorter name that stands between spaces is taken for a word of the message.
const SHORTEST_ALONE: usize = 4;

#[derive(Default)]
pub(crate) struct SecretNames(Mutex<BTreeSet<String>>);

impl SecretNames {
    pub(crate) fn add(&self, name: &str) {
        if !name.is_empty() {
            lock(&self.0).insert(name.to_owned());
        }
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        lock(&self.0).contains(name)
    }

    /// `reference` as a message may show it.
    pub(crate) fn describe(&self, reference: &Reference) -> String {
        let Reference { api_version, kind, namespace, name } = reference;
        Reference::new(api_version, kind, self.shown(namespace), self.shown(name)).to_string()
    }

    pub(super) fn shown<'a>(&self, name: &'a str) -> &'a str {
        if self.has(name) { MASK } else { name }
    }

    /// `text` without the names, also where they are part of a longer one, as a release's is of its Secrets'.
    pub(crate) fn hide(&self, text: &str) -> String {
        let mut is_hidden = vec![false; text.len()];
        for name in lock(&self.0).iter() {
            mentions(text, name).for_each(|at| is_hidden[at..at + name.len()].fill(true));
        }
        let mut shown = String::new();
        for (at, letter) in text.char_indices() {
            if !is_hidden[at] {
                shown.push(letter);
            } else if at == 0 || !is_hidden[at - 1] {
                shown.push_str(MASK);
            }
        }
        shown
    }

    /// Masks each string of `node` that shows one of the names.
    pub(crate) fn mask(&self, node: &mut Node) {
        let shows = |text: &str| lock(&self.0).iter().any(|name| text == name || mentions(text, name).next().is_some());
        if node.mask().or(node.as_str()).is_some_and(shows) {
            return node.set_mask(MASK);
        }
        match &mut node.value {
            Value::Map(map) => map.iter_mut().for_each(|(_, child)| self.mask(child)),
            Value::List(items) => items.make_mut().iter_mut().for_each(|item| self.mask(item)),
            _ => {}
        }
    }

    /// The API server puts names in quotes.
    pub(super) fn scrub(&self, mut error: Error) -> Error {
        if let Error::Refused { message, .. } = &mut error {
            *message = message.split('"').map(|piece| self.shown(piece)).collect::<Vec<_>>().join("\"");
        }
        error
    }
}

/// Where `name` is in `text`, and not as a part of a word.
fn mentions<'a>(text: &'a str, name: &'a str) -> impl Iterator<Item = usize> + 'a {
    text.match_indices(name).map(|(at, _)| at).filter(move |&at| {
        let neighbours = [text[..at].chars().next_back(), text[at + name.len()..].chars().next()];
        let mut neighbours = neighbours.into_iter().flatten();
        !neighbours.clone().any(char::is_alphanumeric)
            && (name.len() >= SHORTEST_ALONE || !neighbours.all(char::is_whitespace))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_hidden_inside_a_longer_one_but_shreds_no_word() {
        let names = SecretNames::default();
        ["a", "shop", "shop-cart"].into_iter().for_each(|name| names.add(name));
        let text = "a release in `shop`: box/a, sh.helm.release.v1.shop-cart.v2, a-db, é workshop";
        assert_eq!(names.hide(text), "a release in `***`: box/***, sh.helm.release.v1.***.v2, ***-db, é workshop");
    }

    #[test]
    fn a_secret_name_is_in_no_message() {
        let names = SecretNames::default();
        names.add("x");
        assert_eq!(names.describe(&Reference::new("v1", "Pod", "box", "x")), "Pod box/***");
        let attempt = "delete".into();
        let message = r#"pods "x" is forbidden in "box""#.into();
        let error = names.scrub(Error::Refused { attempt, code: 403, cause: crate::refusal::Cause::Other, message });
        assert_eq!(error.to_string(), r#"can't delete: pods "***" is forbidden in "box""#);
    }
}

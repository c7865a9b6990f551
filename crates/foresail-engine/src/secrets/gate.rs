//! The one way out for anything that is printed, posted, logged or exported.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use foresail_flux::{Kind, ObjectKey};
use foresail_kube::ObjectId;
use foresail_yaml::{MASK, Node, Text};

use super::address::mask_credentials;
use super::written::mask_written;
use crate::diagnostic::{Diagnostic, Topic};
use crate::nodes::{any_text, each_scalar};

/// Something that has passed the [`Gate`], and may be shown. Nothing else can make one.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Redacted<T>(pub(super) T);

impl<T> Redacted<T> {
    /// What it holds.
    pub fn into_inner(self) -> T {
        self.0
    }
}

impl<T> Deref for Redacted<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: fmt::Display> fmt::Display for Redacted<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Takes the secrets out of what is to be shown, unless the caller has asked to see them.
///
/// A cluster's gate also knows which of its names are made from secrets. It is cheap to clone.
#[derive(Debug, Clone, Default)]
pub struct Gate {
    shows_secrets: bool,
    /// Names and namespaces that a secret was substituted into.
    secret_names: Arc<BTreeMap<Text, Text>>,
    /// The names of generated Secrets. Each ends in a hash of the content, on which guesses could be tried.
    hashed_names: Arc<BTreeMap<Text, Text>>,
}

impl Gate {
    /// A gate that knows no names.
    pub fn new(shows_secrets: bool) -> Self {
        Self { shows_secrets, ..Self::default() }
    }

    /// Whether it lets everything through.
    pub fn shows_secrets(&self) -> bool {
        self.shows_secrets
    }

    /// `node`, with each secret in it replaced by its mask.
    pub fn node(&self, node: &Node) -> Redacted<Node> {
        let mut copy = node.clone();
        self.settle_masks(&mut copy);
        Redacted(copy.redacted())
    }

    /// A message or a name, without the credentials of addresses and the names that are secret.
    pub fn text(&self, text: &str) -> Redacted<String> {
        if self.shows_secrets {
            return Redacted(text.to_owned());
        }
        let text = mask_credentials(text).unwrap_or_else(|| text.to_owned());
        let names = self.secret_names.iter().chain(self.hashed_names.iter());
        Redacted(names.fold(text, |text, (name, mask)| replace_words(&text, name, mask)))
    }

    /// The namespace and name of an object of the cluster.
    pub fn id(&self, id: &ObjectId) -> Redacted<ObjectId> {
        let shown = |name: &Text| self.secret_names.get(name).unwrap_or(name).clone();
        Redacted(ObjectId { namespace: shown(&id.namespace), name: shown(&id.name) })
    }

    /// As [`Gate::id`], with its kind.
    pub fn key(&self, key: &ObjectKey) -> Redacted<ObjectKey> {
        Redacted(ObjectKey::new(key.kind, self.id(&key.id).0))
    }

    /// Leaves on `node` exactly the masks with which it is to be shown. Its values stay real.
    pub fn settle_masks(&self, node: &mut Node) {
        if self.shows_secrets {
            return node.unmask();
        }
        mask_written(node);
        self.mask_hashed_names(node);
    }

    /// The part of [`Self::settle_masks`] that depends on the cluster.
    pub(crate) fn mask_hashed_names(&self, node: &mut Node) {
        if !self.hashed_names.is_empty() && any_text(node, &|text| self.without_hashes(text).is_some()) {
            each_scalar(node, |scalar| {
                if let Some(mask) = scalar.mask().or(scalar.as_str()).and_then(|text| self.without_hashes(text)) {
                    scalar.set_mask(mask);
                }
            });
        }
    }

    fn without_hashes(&self, text: &str) -> Option<String> {
        let is_in_name = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '.';
        let names = text.split(|c| !is_in_name(c)).filter_map(|word| self.hashed_names.get_key_value(word));
        names.fold(None, |masked, (name, mask)| Some(masked.as_deref().unwrap_or(text).replace(name.as_str(), mask)))
    }

    /// Learns the names of an object of the cluster that are made from a secret.
    pub(crate) fn note_names(&mut self, object: &Node) {
        if self.shows_secrets {
            return;
        }
        for field in ["name", "namespace"] {
            let node = &object["metadata"][field];
            if let Some((name, mask)) = node.as_str().zip(node.mask()) {
                Arc::make_mut(&mut self.secret_names).insert(name.into(), mask.into());
            }
        }
        if let Some(name) = object["metadata"]["name"].as_str().filter(|_| Kind::of(object) == Some(Kind::Secret))
            && let Some(stem) = foresail_kube::names::without_hash(name)
        {
            Arc::make_mut(&mut self.hashed_names).insert(name.into(), format!("{stem}-{MASK}").into());
        }
    }

    /// A gate that knows the names of both.
    #[must_use]
    pub(crate) fn merged(mut self, other: &Self) -> Self {
        Arc::make_mut(&mut self.secret_names).extend(BTreeMap::clone(&other.secret_names));
        Arc::make_mut(&mut self.hashed_names).extend(BTreeMap::clone(&other.hashed_names));
        self
    }

    /// Takes the secrets out of a diagnostic about `object`, whose masked fields it may quote as they are.
    pub(crate) fn diagnostic(&self, mut diagnostic: Diagnostic, object: &Node) -> Diagnostic {
        if self.shows_secrets {
            return diagnostic;
        }
        let mut secrets = Vec::new();
        if object.has_secrets() {
            object.for_each_leaf(|_, leaf| secrets.extend(leaf.mask().and(leaf.as_str())));
        }
        let redact = |text: &str| {
            let without_fields = secrets
                .iter()
                .fold(text.to_owned(), |text, secret| replace_words(&text, secret.trim_matches(['.', '/']), MASK));
            self.text(&without_fields).0
        };
        let message = redact(&diagnostic.message);
        // A name that is near a secret nearly shows it.
        if message != diagnostic.message {
            diagnostic.suggestion = None;
        }
        diagnostic.message = message;
        diagnostic.suggestion = diagnostic.suggestion.as_deref().map(redact);
        diagnostic.remedy = diagnostic.remedy.as_deref().map(|remedy| redact(remedy).into());
        if let Some(Topic::Resource(name)) = diagnostic.topic.as_deref_mut() {
            *name = redact(name);
        }
        diagnostic
    }
}

/// Whole words only, or a one-letter secret would shred the message.
fn replace_words(text: &str, secret: &str, mask: &str) -> String {
    let mut result = String::new();
    let mut copied = 0;
    for (at, _) in text.match_indices(secret).filter(|_| !secret.is_empty()) {
        let end = at + secret.len();
        if !text[..at].ends_with(char::is_alphanumeric) && !text[end..].starts_with(char::is_alphanumeric) {
            result.extend([&text[copied..at], mask]);
            copied = end;
        }
    }
    result + &text[copied..]
}

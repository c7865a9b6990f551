//! What lies beyond git: a real cluster, or the preview that can't see one.

use std::collections::HashMap;

use foresail_flux::fetch::SecretData;
use foresail_flux::{Kind, ObjectKey};
use foresail_kube::ObjectId;
use foresail_yaml::{MASK, Node, Value};

/// Answers what only a cluster knows. An error is the reason why it gave no answer.
pub trait Environment: Send + Sync {
    /// Whether the result is applied. Then nothing is guessed, secrets are decrypted, tenants are kept apart, and
    /// templates get real randomness.
    fn is_live(&self) -> bool;

    /// The cluster's own copy of an object. This may block: no thread of the engine's pool calls it.
    fn object(&self, key: &ObjectKey) -> Result<Presence<Node>, String>;

    /// Whether the service account may do `verb` to the objects of `kind` in `namespace`. This may block too.
    fn may(&self, account: &ObjectId, verb: &str, kind: Kind, namespace: &str) -> Result<bool, String>;

    /// Checks and decrypts a SOPS file as it is stored; none if it is no such file. `keys` is the Secret that
    /// `decryption.secretRef` names.
    fn decrypt(&self, name: &str, content: &[u8], keys: &SecretData) -> Result<Option<Decrypted>, String>;

    /// Whether the chart of `release` has held Flux objects before. The walk then looks into it, wherever it comes from.
    fn has_held_flux_objects(&self, release: &ObjectId) -> bool;
}

/// Whether there is an object.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Presence<T> {
    /// There is, and this is it.
    Found(T),
    /// There is none.
    Absent,
    /// Git has none, and the cluster can't be asked.
    Unknown,
}

impl<T> Presence<T> {
    pub(crate) fn found(self) -> Option<T> {
        if let Self::Found(object) = self { Some(object) } else { None }
    }
}

/// Sees no cluster, and has no key.
pub(crate) struct Preview;

impl Environment for Preview {
    fn is_live(&self) -> bool {
        false
    }

    fn object(&self, _: &ObjectKey) -> Result<Presence<Node>, String> {
        Ok(Presence::Unknown)
    }

    fn may(&self, _: &ObjectId, _: &str, _: Kind, _: &str) -> Result<bool, String> {
        Ok(true)
    }

    fn decrypt(&self, _: &str, _: &[u8], _: &SecretData) -> Result<Option<Decrypted>, String> {
        Ok(None)
    }

    fn has_held_flux_objects(&self, _: &ObjectId) -> bool {
        false
    }
}

/// A SOPS file whose MAC has been checked.
#[derive(Default)]
pub struct Decrypted {
    /// The plain file.
    pub(crate) content: Vec<u8>,
    values: HashMap<String, Option<Node>>,
}

impl Decrypted {
    /// `values` gives what each `ENC[…]` stands for; none for a comment. `write` makes the plain file, for which it
    /// is given the means to put those values into a node.
    pub fn new(values: HashMap<String, Option<Node>>, write: impl FnOnce(&dyn Fn(&mut Node)) -> Vec<u8>) -> Self {
        let known = Self { content: Vec::new(), values };
        Self { content: write(&|node| known.restore(node)), ..known }
    }

    /// Puts the plain values, masked, in the place of those of this file's ciphertexts that `node` holds.
    pub(crate) fn restore(&self, node: &mut Node) {
        let known = |node: &Node| self.values.get(node.as_str()?);
        if let Some(Some(plain)) = known(node) {
            *node = plain.clone().with_origin(node.origin.clone());
            return node.set_mask(MASK);
        }
        match &mut node.value {
            Value::Map(map) => map.iter_mut().for_each(|(_, child)| self.restore(child)),
            Value::List(items) => {
                items.retain(|item| !matches!(known(item), Some(None)));
                items.make_mut().iter_mut().for_each(|item| self.restore(item));
            }
            _ => {}
        }
    }

    pub(crate) fn absorb(&mut self, other: Self) {
        self.values.extend(other.values);
    }
}

//! Resolving against a real cluster, where nothing is guessed.
//!
//! [`Engine::walk_live`](crate::Engine::walk_live) is the walk of a preview, except that what git lacks is asked of a
//! [`Live`] cluster, SOPS files are decrypted, and whatever would get a placeholder fails. Then
//! [`Cluster::resolve_live`](crate::Cluster::resolve_live) resolves one release at a time, on the caller's thread and
//! as the cluster is at that moment, and the [`Resolved`] release renders a [`Package`] for a given revision.

use std::collections::HashMap;

use foresail_yaml::{MASK, Node, Text, Value};

use crate::fetch::SecretData;
pub use crate::release::Resolved;
pub use crate::secrets::written::mask_secret_data;
use crate::{Kind, ObjectId, ObjectKey};

/// What only a cluster knows.
pub trait Live: Send + Sync {
    /// The object, if the cluster has it. This may block: no thread of the engine's pool calls it.
    fn object(&self, key: &ObjectKey) -> Result<Option<Node>, String>;

    /// Whether the service account may do `verb` to the objects of `kind` in `namespace`. This may block too.
    fn may(&self, account: &ObjectId, verb: &str, kind: Kind, namespace: &str) -> Result<bool, String>;

    /// Checks and decrypts a SOPS file as it is stored; none if it is no such file. `keys` is the Secret that
    /// `decryption.secretRef` names.
    fn decrypt(&self, name: &str, content: &[u8], keys: &SecretData) -> Result<Option<Decrypted>, String>;

    /// Whether the chart of `release` has held Flux objects before. The walk then looks into it, wherever it comes from.
    fn has_held_flux_objects(&self, release: &ObjectId) -> bool;
}

/// The real names of a release, which [`crate::Release`] may mask.
#[derive(Debug, Clone, Copy, Default)]
#[non_exhaustive]
pub struct Names<'a> {
    /// Helm's name for it.
    pub release: &'a str,
    /// Where its objects go.
    pub target_namespace: &'a str,
    /// Where its records go.
    pub storage_namespace: &'a str,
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

/// One revision of a release, rendered and post-rendered. Namespaces are as the chart wrote them.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Package {
    /// The CRDs under `crds/`.
    pub crds: Vec<Node>,
    /// In the order of installation.
    pub manifests: Vec<Template>,
    /// Hooks and tests.
    pub hooks: Vec<Template>,
    /// The chart's `NOTES.txt`.
    pub notes: String,
    /// Whether anything but the data of Secrets depends on a secret.
    pub has_secrets: bool,
}

/// An object, and the template that made it.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Template {
    /// Helm's name for the template: `parent/charts/sub/templates/a.yaml`.
    pub name: Text,
    /// The object.
    pub object: Node,
    /// Whether it is a Flux object that the walk has followed.
    pub is_followed: bool,
}

//! What is done to the output of a build for those who will look at it: checks, and masks.

use std::sync::Arc;

use foresail_flux::Kind;
use foresail_yaml::Node;

use crate::cache::{Key, Weigh};
use crate::kustomization::Built;
use crate::scope::Scope;
use crate::secrets::written::mask_written;
use crate::{Diagnostic, validate};

pub(super) struct Checked {
    pub notes: Vec<Diagnostic>,
    /// The resources in their order, each as [`shown`] gives it.
    pub shown: Vec<Node>,
}

impl Checked {
    /// Both sides of a diff, and clusters that share a Kustomization, get it from the cache.
    pub(super) fn of(scope: Scope, built: &Built) -> Arc<Self> {
        let mut placeholders = scope.placeholders.clone();
        placeholders.extend(&built.placeholders);
        let check = || Arc::new(Self::new(Scope { placeholders: &placeholders, ..scope }, &built.resources));
        match built.digest {
            Some(digest) => scope.engine.cache.get_or(&Key::of(&(digest, &placeholders, scope.flux_version)), check),
            None => check(),
        }
    }

    fn new(scope: Scope, resources: &[Node]) -> Self {
        let mut notes = Vec::new();
        for resource in resources {
            notes.extend(validate::resource(resource, scope.placeholders));
            // These two are checked when their own turn comes, so that each fails alone.
            if !matches!(Kind::of(resource), Some(Kind::Kustomization | Kind::HelmRelease)) {
                let refusal = validate::flux_object(scope, resource, &mut notes).err();
                notes.extend(refusal);
            }
        }
        Self { notes, shown: resources.iter().map(|resource| shown(scope, resource)).collect() }
    }
}

/// `object` with masks on what is written as a secret, unless that is to be shown.
pub(super) fn shown(scope: Scope, object: &Node) -> Node {
    let mut shown = object.clone();
    if scope.masks_secrets() {
        mask_written(&mut shown);
    }
    shown
}

impl Weigh for Checked {
    fn weight(&self) -> usize {
        self.shown.weight()
    }
}

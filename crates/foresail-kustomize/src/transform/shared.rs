//! Labels and annotations that are one value in several places.
//!
//! Where one transformer adds a new key to several maps of a resource, kustomize puts the very same value into each.
//! Whatever changes one of them later changes them all: an overlay that overrides a base's common label in `metadata`
//! alone changes the selector too.

use foresail_yaml::{Node, Text};

use crate::config::{FieldSpec, Missing};
use crate::error::Result;
use crate::scalar::replace;

#[derive(Clone)]
pub(crate) struct Shared {
    key: Text,
    value: Node,
    /// The maps that hold it, in the order in which a patch visits them.
    places: Vec<Place>,
}

#[derive(Clone)]
pub(super) struct Place {
    pub(super) spec: FieldSpec,
    /// Which of the maps at `spec` lacked the key, counted in the order of a visit. A path through a list has several.
    pub(super) maps: Vec<usize>,
}

impl Shared {
    /// `None` if there is nothing to share it with.
    pub(super) fn new(key: &Text, value: &Node, mut places: Vec<Place>) -> Option<Self> {
        places.sort_by(|a, b| a.spec.path.cmp(&b.spec.path));
        let holders: usize = places.iter().map(|place| place.maps.len()).sum();
        (holders > 1).then(|| Self { key: key.clone(), value: value.clone(), places })
    }

    /// Takes the map at `path` out of the group, since kustomize has built it anew.
    pub(crate) fn release(&mut self, path: &str) {
        self.places.retain(|place| place.spec.path != path);
    }

    /// Carries a change in one place to the others.
    pub(crate) fn spread(&mut self, resource: &mut Node) {
        let Self { key, value, places } = self;
        let mut changed = None;
        places.retain(|place| {
            let mut is_held = false;
            let visited = visit(place, key, resource, |found| {
                // A value that replaced nothing and is from elsewhere came with a whole new map.
                let is_same_place = found.origin == value.origin;
                is_held |= is_same_place || found.replaced().is_some();
                if is_held && (!is_same_place || found != value) {
                    changed = Some(found.clone());
                }
            });
            visited.is_ok() && is_held
        });
        let Some(changed) = changed else { return };
        let follow = |found: &mut Node| {
            if *found != changed || found.origin != changed.origin {
                replace(found, changed.clone());
            }
        };
        places.retain(|place| visit(place, key, resource, follow).is_ok());
        *value = changed;
    }
}

fn visit(place: &Place, key: &str, resource: &mut Node, mut visit: impl FnMut(&mut Node)) -> Result<()> {
    let mut ordinal = 0;
    place.spec.visit_node(resource, Missing::Skip, &mut |map| {
        if place.maps.binary_search(&ordinal).is_ok() {
            map.get_mut(key).into_iter().for_each(&mut visit);
        }
        ordinal += 1;
        Ok(())
    })
}

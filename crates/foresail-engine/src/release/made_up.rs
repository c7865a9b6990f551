//! Finding the objects of a release that hold something a preview made up, and so must never be applied.
//!
//! A template may encode or hash a placeholder or a seeded value. So the release is rendered once more, with other
//! placeholders and another seed, and an object counts unless it comes out the same.

use foresail_helm::Entropy;
use foresail_yaml::Node;

use super::job::{Job, Output, PREVIEW_SEED};
use super::render::Rendering;
use crate::model::{Resource, Role};

impl Rendering<'_> {
    pub(super) fn mark_made_up(&self, output: &mut Output, keep: bool) {
        let real = self.job();
        let is_seeded = real.entropy != Entropy::System;
        if self.placeholders.is_empty() && !(is_seeded && output.used_entropy) {
            return;
        }
        let varied = Job {
            object: self.placeholders.varied(&real.object),
            values: self.placeholders.varied(&real.values),
            checks_schema: false,
            entropy: Entropy::Seeded(PREVIEW_SEED + u64::from(is_seeded)),
            ..real
        };
        let varied = varied.run(keep).ok();
        // The system's entropy never gives the same twice, so a seeded render stands in for this one.
        let unvaried = if is_seeded {
            Some(output.clone())
        } else {
            Job { entropy: Entropy::Seeded(PREVIEW_SEED), ..self.job() }.run(keep).ok()
        };
        let pair = unvaried.zip(varied).filter(|(unvaried, _)| unvaried.resources.len() == output.resources.len());
        for (index, Resource { object, role }) in output.resources.iter_mut().enumerate() {
            let is_unaffected = pair.as_ref().is_some_and(|(unvaried, varied)| {
                is_among(&unvaried.resources[index].object, index, &varied.resources)
            });
            // A placeholder among the chart's defaults is not varied.
            if *role != Role::Crd && (!is_unaffected || self.placeholders.are_in(object)) {
                object.mark_made_up();
            }
        }
    }
}

/// It is nearly always at the same `index`.
fn is_among(object: &Node, index: usize, resources: &[Resource]) -> bool {
    resources.get(index).into_iter().chain(resources).any(|other| other.object == *object)
}

//! Finding the objects of a release that hold something a preview made up, and so must never be applied.
//!
//! A template may encode or hash a placeholder or a seeded value. So the release is rendered again, with other
//! placeholders and another seed, and an object counts unless it comes out the same. A file of values that is missing
//! could change any object, so then all count.

use foresail_helm::Entropy;
use foresail_yaml::Node;

use super::job::{Job, Output, PREVIEW_SEED};
use super::render::Rendering;
use crate::model::{Resource, Role};

impl Rendering<'_> {
    pub(super) fn mark_made_up(&self, output: &mut Output, keep: bool) {
        let real = self.job();
        let is_seeded = real.entropy != Entropy::System;
        let lacks_values = !self.plan.values.missing.is_empty();
        if !lacks_values && self.placeholders.is_empty() && !(is_seeded && output.used_entropy) {
            return;
        }
        let unaffected = if lacks_values { None } else { self.unaffected(output, is_seeded, keep) };
        for (index, Resource { object, role }) in output.resources.iter_mut().enumerate() {
            let is_unaffected = unaffected.as_ref().is_some_and(|unaffected| unaffected[index]);
            // A placeholder among the chart's defaults is not varied.
            if *role != Role::Crd && (!is_unaffected || self.placeholders.are_in(object)) {
                object.mark_made_up();
            }
        }
    }

    /// For each object of `output`, whether it comes out the same. None if that can't be told.
    fn unaffected(&self, output: &Output, is_seeded: bool, keep: bool) -> Option<Vec<bool>> {
        let varied = |vary: fn(&str) -> String| {
            let real = self.job();
            let job = Job {
                object: self.placeholders.varied(&real.object, vary),
                values: self.placeholders.varied(&real.values, vary),
                checks_schema: false,
                entropy: Entropy::Seeded(PREVIEW_SEED + u64::from(is_seeded)),
                ..real
            };
            job.run(keep).ok()
        };
        let mut variants = vec![varied(|word| format!("x{word}x"))?];
        if !self.placeholders.is_empty() {
            // `int` makes 0 of every word. A chart that refuses a number doesn't take it for one.
            variants.extend(varied(|word| (1 + word.len()).to_string()));
        }
        // The system's entropy never gives the same twice, so a seeded render stands in for this one.
        let unvaried = if is_seeded {
            output.clone()
        } else {
            Job { entropy: Entropy::Seeded(PREVIEW_SEED), ..self.job() }.run(keep).ok()?
        };
        let is_in_all = |(index, resource): (usize, &Resource)| {
            variants.iter().all(|variant| is_among(&resource.object, index, &variant.resources))
        };
        let unaffected: Vec<bool> = unvaried.resources.iter().enumerate().map(is_in_all).collect();
        (unaffected.len() == output.resources.len()).then_some(unaffected)
    }
}

/// It is nearly always at the same `index`.
fn is_among(object: &Node, index: usize, resources: &[Resource]) -> bool {
    resources.get(index).into_iter().chain(resources).any(|other| other.object == *object)
}

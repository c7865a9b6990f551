//! Learning how the repository sets Flux up: from the controllers' Deployments, or from a `FluxInstance`.

use foresail_flux::{Controllers, Kind, ObjectKey};
use foresail_kube::ObjectId;
use foresail_yaml::Node;

use super::Walker;
use crate::operator::instance;

fn set_up_by(object: &Node) -> Option<Controllers> {
    match Kind::of(object) {
        Some(Kind::FluxInstance) => Some(instance::controllers(object)),
        _ => Controllers::of_deployment(object),
    }
}

impl Walker<'_> {
    /// Takes the flags from the root's first build, so that they hold from the start.
    pub(super) fn set_up_controllers(&mut self, root_objects: &[Node], found_deeper: &Controllers) {
        let all = root_objects.iter().filter_map(set_up_by).chain([found_deeper.clone()]);
        self.graph.controllers = all.fold(Controllers::default(), Controllers::or);
    }

    /// Notes the flags that `owner` sets, for the next pass. Those that a tenant could have planted don't count, nor do
    /// those for another cluster.
    pub(super) fn note_controllers(&mut self, object: &Node, owner: &ObjectKey) {
        let Some(flags) = set_up_by(object) else { return };
        let counts = if *owner == self.graph.root {
            // All but what a variable brings is known from its first build.
            self.graph.controllers.clone().or(flags.clone()) != self.graph.controllers
        } else {
            let key = ObjectKey::new(Kind::FluxInstance, ObjectId::of(object));
            key.id.namespace == self.graph.root.id.namespace
                && !self.graph.applies_elsewhere(owner)
                && !self.is_forbidden(&key, owner)
        };
        if counts {
            self.learned.controllers = std::mem::take(&mut self.learned.controllers).or(flags);
        }
    }
}

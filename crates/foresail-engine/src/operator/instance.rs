//! `FluxInstance`: a source and a Kustomization, from `spec.sync`.

use foresail_flux::{Controllers, FluxInstance};
use foresail_kube::field::text;
use foresail_yaml::{Map, Node, helm};

/// The objects that the operator makes for `spec.sync`, with the instance's patches applied.
pub(crate) fn sync_objects(instance: &Node) -> Vec<Node> {
    patched(FluxInstance(instance).sync_objects(), FluxInstance(instance).patches())
}

/// The flags that the operator gives the controllers.
pub(crate) fn controllers(instance: &Node) -> Controllers {
    // The Deployments here have little but their flags, so an operation on the rest must not take the others with it.
    let patches: Vec<Node> = FluxInstance(instance).patches().iter().flat_map(one_by_one).collect();
    let controllers = patched(FluxInstance(instance).controllers(), &patches);
    controllers.iter().filter_map(Controllers::of_deployment).fold(Controllers::default(), Controllers::or)
}

/// A JSON patch as one for each of its operations. Any other stays whole.
fn one_by_one(patch: &Node) -> Vec<Node> {
    let parsed = helm::parse(text(&patch["patch"]).unwrap_or_default(), None).unwrap_or_default();
    let alone = |operation: &Node| {
        let mut alone = patch.clone();
        *alone.entry("patch") = helm::to_yaml(&vec![operation.clone()].into()).into();
        alone
    };
    parsed.as_list().map_or_else(|| vec![patch.clone()], |operations| operations.iter().map(alone).collect())
}

/// `objects` are only part of what the operator makes, so a patch that can't apply is for the rest.
fn patched(mut objects: Vec<Node>, patches: &[Node]) -> Vec<Node> {
    for patch in patches {
        let alone = Map::from_iter([("patches", vec![patch.clone()])]).into();
        objects = foresail_kustomize::transform(objects.clone(), &alone).unwrap_or(objects);
    }
    objects
}

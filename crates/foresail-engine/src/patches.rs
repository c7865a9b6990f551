//! The patches of a Kustomization or a post-renderer.

use foresail_yaml::{Map, Node, json};

/// `patches`, followed by the two kinds that older API versions list apart, all in today's form.
pub(crate) fn of(spec: &Node) -> Vec<Node> {
    let inline = |patch: &Node, target: Option<&Node>| {
        let mut text = Node::from(json::to_string(patch)).with_origin(patch.origin.clone());
        if patch.has_secrets() {
            text.set_mask(foresail_yaml::MASK);
        }
        let fields = [Some(("patch", text)), target.map(|target| ("target", target.clone()))];
        Node::from(fields.into_iter().flatten().collect::<Map>()).with_origin(patch.origin.clone())
    };
    let merges = spec["patchesStrategicMerge"].items().iter().map(|patch| inline(patch, None));
    let operations = spec["patchesJson6902"].items().iter().map(|patch| inline(&patch["patch"], patch.get("target")));
    spec["patches"].items().iter().cloned().chain(merges).chain(operations).collect()
}

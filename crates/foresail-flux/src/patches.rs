//! The patches of a Kustomization or a post-renderer.

use foresail_yaml::{MASK, Map, Node, json};

/// `patches`, followed by the two kinds that older API versions list apart, all in today's form.
pub(crate) fn of(holder: &Node) -> Vec<Node> {
    let merges = holder["patchesStrategicMerge"].items().iter().map(|patch| inline(patch, None));
    let operations = holder["patchesJson6902"].items().iter().map(|patch| inline(&patch["patch"], patch.get("target")));
    holder["patches"].items().iter().cloned().chain(merges).chain(operations).collect()
}

fn inline(patch: &Node, target: Option<&Node>) -> Node {
    let mut text = Node::from(json::to_string(patch)).with_origin(patch.origin.clone());
    if patch.has_secrets() {
        text.set_mask(MASK);
    }
    let mut fields = Map::new();
    fields.insert("patch", text);
    if let Some(target) = target {
        fields.insert("target", target.clone());
    }
    Node::from(fields).with_origin(patch.origin.clone())
}

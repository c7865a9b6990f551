use foresail_yaml::Node;

/// A scalar as it was typed; empty for null, a list or a map.
pub(crate) fn text_of(node: &Node) -> String {
    node.scalar_text().filter(|_| !node.is_null() && node.as_bool().is_none()).unwrap_or_default().trim().to_owned()
}

//! Labels and annotations.

use foresail_yaml::Node;

use crate::field::text;

/// An object, either as git has it (a [`Node`]) or as the API server answers it (JSON).
pub trait Metadata {
    /// The value of a label.
    fn label(&self, key: &str) -> Option<&str>;

    /// The value of an annotation.
    fn annotation(&self, key: &str) -> Option<&str>;
}

impl Metadata for Node {
    fn label(&self, key: &str) -> Option<&str> {
        self["metadata"]["labels"][key].as_str()
    }

    fn annotation(&self, key: &str) -> Option<&str> {
        self["metadata"]["annotations"][key].as_str()
    }
}

impl Metadata for serde_json::Value {
    fn label(&self, key: &str) -> Option<&str> {
        self["metadata"]["labels"][key].as_str()
    }

    fn annotation(&self, key: &str) -> Option<&str> {
        self["metadata"]["annotations"][key].as_str()
    }
}

/// Whether a `LabelSelector` (`matchLabels` and `matchExpressions`) selects `object`.
pub fn selects(selector: &Node, object: &Node) -> bool {
    let labels = &object["metadata"]["labels"];
    let meets = |expression: &Node| {
        let label = labels.get(text(&expression["key"]).unwrap_or_default());
        let is_listed = label.is_some_and(|label| expression["values"].items().contains(label));
        match text(&expression["operator"]) {
            Some("In") => is_listed,
            Some("NotIn") => !is_listed,
            Some("Exists") => label.is_some(),
            _ => label.is_none(),
        }
    };
    selector["matchLabels"].entries().all(|(key, value)| labels[key] == *value)
        && selector["matchExpressions"].items().iter().all(meets)
}

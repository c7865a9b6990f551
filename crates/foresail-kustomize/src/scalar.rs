//! Scalars as kustomize sees them: text with a style, whose type is settled only when it is written out.

use foresail_yaml::{Map, Node, Style, Text, Value};

/// A scalar as typed; nothing for a list or a map.
pub(crate) fn text_of(node: &Node) -> Text {
    match &node.value {
        Value::String(text) if node.spelling().is_none() => text.clone(),
        _ => node.scalar_text().unwrap_or_default().as_ref().into(),
    }
}

pub(crate) fn is_scalar(node: &Node) -> bool {
    !matches!(node.value, Value::List(_) | Value::Map(_))
}

pub(crate) fn is_text(node: &Node) -> bool {
    node.as_str().is_some() && node.spelling().is_none()
}

/// Whether `key` is still text once it is written without quotes.
pub(crate) fn reads_as_text(key: &str) -> bool {
    const SPECIAL: &str = "<< .inf .Inf .INF .nan .NaN .NAN +.inf +.Inf +.INF -.inf -.Inf -.INF";
    let is_special = key.starts_with(['<', '.', '+', '-']) && SPECIAL.split(' ').any(|special| special == key);
    !is_special && is_text(&foresail_yaml::kustomize::plain_scalar(key))
}

/// `text` in the place of `node`: with its origin, style and mask, but not its spelling.
pub(crate) fn with_text(node: &Node, text: impl Into<Text>) -> Node {
    let mut changed = node.clone();
    changed.value = Value::String(text.into());
    changed.forget_spelling();
    changed
}

/// A map's values as text, which is how kustomize holds annotations.
pub(crate) fn as_texts(node: &Node) -> Map {
    let as_text = |value: &Node| if is_text(value) { value.clone() } else { with_text(value, text_of(value)) };
    node.entries().map(|(key, value)| (key.clone(), as_text(value))).collect()
}

/// Puts `new` in the place of `slot`, and remembers what was there.
pub(crate) fn replace(slot: &mut Node, new: Node) {
    /// A history is dropped and extended by recursion, so it mustn't grow with the input.
    const LONGEST_HISTORY: usize = 32;
    let history = |node: &Node| std::iter::successors(node.replaced(), |node| node.replaced()).count();
    let earlier = std::mem::replace(slot, new);
    if (!earlier.is_null() || earlier.origin.is_some()) && history(&earlier) + history(slot) < LONGEST_HISTORY {
        slot.set_replaced(earlier);
    }
}

/// Whether kustomize holds this scalar in quotes. A value that replaces another takes over its style.
pub(crate) fn is_quoted(node: &Node) -> bool {
    let first = std::iter::successors(Some(node), |node| node.replaced()).last().unwrap_or(node);
    match first.style {
        Style::SingleQuoted | Style::DoubleQuoted | Style::Literal | Style::Folded => true,
        Style::None | Style::File => first.as_str().is_some_and(needs_quotes),
        Style::Plain | Style::Empty => false,
    }
}

/// Whether go-yaml writes `text` in quotes or as a block.
pub(crate) fn needs_quotes(text: &str) -> bool {
    foresail_yaml::helm::to_yaml_pretty(&text.into()).starts_with(['"', '\'', '|'])
}

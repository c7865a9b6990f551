//! Reading YAML into Go's structs, as Helm does with `Chart.yaml`.

use foresail_yaml::{Node, Text, helm};

use crate::Error;
use crate::error::Result;

/// A map whose keys match in any case, and whose numbers and booleans pass for text.
#[derive(Clone, Copy)]
pub(super) struct Fields<'n>(&'n Node);

fn mismatch(key: &str, wanted: &str, node: &Node) -> Error {
    Error::chart(format_args!("{key} must be {wanted}, but is {}", node.type_name())).at(node.origin.as_ref())
}

fn text(key: &str, node: &Node) -> Result<Text> {
    helm::field_text(node).ok_or_else(|| mismatch(key, "text", node))
}

/// With each kind of white space as a space, and without control characters.
fn one_line(text: Text) -> Text {
    if text.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
        return text;
    }
    let is_invisible =
        |rune: char| rune.is_control() || matches!(rune, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{feff}');
    text.chars().map(|rune| if rune.is_whitespace() { ' ' } else { rune }).filter(|&rune| !is_invisible(rune)).collect()
}

impl<'n> Fields<'n> {
    pub(super) fn of(what: &str, node: &'n Node) -> Result<Self> {
        if node.as_map().is_some() || node.is_null() { Ok(Self(node)) } else { Err(mismatch(what, "a map", node)) }
    }

    pub(super) fn get(self, key: &str) -> Option<&'n Node> {
        let found = self.0.entries().filter(|(name, _)| name.eq_ignore_ascii_case(key)).last();
        found.map(|(_, node)| node).filter(|node| !node.is_null())
    }

    pub(super) fn text(self, key: &str) -> Result<Text> {
        self.get(key).map_or(Ok(Text::new()), |node| text(&format!("`{key}`"), node).map(one_line))
    }

    pub(super) fn flag(self, key: &str) -> Result<bool> {
        let read = |node: &Node| node.as_bool().ok_or_else(|| mismatch(&format!("`{key}`"), "true or false", node));
        self.get(key).map_or(Ok(false), read)
    }

    pub(super) fn list<T>(self, key: &str, read: impl Fn(&'n Node) -> Result<T>) -> Result<Option<Vec<T>>> {
        let Some(node) = self.get(key) else { return Ok(None) };
        node.as_list()
            .ok_or_else(|| mismatch(&format!("`{key}`"), "a list", node))?
            .iter()
            .map(read)
            .collect::<Result<_>>()
            .map(Some)
    }

    pub(super) fn texts(self, key: &str) -> Result<Vec<Text>> {
        Ok(self.list(key, |item| text(&format!("an item of `{key}`"), item).map(one_line))?.unwrap_or_default())
    }

    /// A list of maps.
    pub(super) fn records<T>(self, key: &str, read: impl Fn(Self) -> Result<T>) -> Result<Option<Vec<T>>> {
        self.list(key, |item| match item.as_map() {
            Some(_) => read(Self(item)),
            None => Err(mismatch(&format!("an item of `{key}`"), "a map", item)),
        })
    }

    pub(super) fn text_map(self, key: &str) -> Result<Option<Vec<(Text, Text)>>> {
        let Some(node) = self.get(key) else { return Ok(None) };
        let entries = Self::of(&format!("`{key}`"), node)?.0.entries();
        entries
            .map(|(name, item)| Ok((name.clone(), text(&format!("`{name}`"), item)?)))
            .collect::<Result<_>>()
            .map(Some)
    }

    pub(super) fn origin(self, key: &str) -> Option<foresail_yaml::Origin> {
        self.get(key).unwrap_or(self.0).origin.clone()
    }
}

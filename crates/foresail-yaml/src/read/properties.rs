//! Anchors, aliases and tags.

use super::{Reader, Result};
use crate::{ErrorKind, MAX_ALIAS_EXPANSION, MAX_DEPTH, Node, Syntax};

/// The tags that change a scalar's meaning. One that go-yaml doesn't know makes it text.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Tag {
    /// A lone `!`.
    Unspecific,
    Text,
    Null,
    Bool,
    Int,
    Float,
    Binary,
    Timestamp,
    Merge,
}

/// What may stand before a node.
#[derive(Default, Clone, Copy)]
pub(super) struct Properties<'a> {
    pub(super) tag: Option<Tag>,
    /// The name, and how much text and how many values, with aliases expanded, lay before it.
    anchor: Option<(&'a str, u32, u32)>,
}

impl Properties<'_> {
    pub(super) fn is_empty(&self) -> bool {
        self.tag.is_none() && self.anchor.is_none()
    }

    pub(super) fn force_text(&mut self) {
        self.tag = Some(Tag::Text);
    }
}

pub(super) struct Anchor {
    node: Node,
    /// The length of its text, with aliases expanded.
    size: usize,
    /// What the nodes inside it count for.
    values: usize,
    height: usize,
}

const CORE_PREFIX: &str = "tag:yaml.org,2002:";

impl<'a> Reader<'a> {
    /// Reads the anchor and the tag on this line, if any, and the blanks after them.
    #[inline]
    pub(super) fn properties(&mut self) -> Result<Properties<'a>> {
        let mut properties = Properties::default();
        loop {
            match self.peek() {
                b'&' if properties.anchor.is_none() => {
                    let name = self.anchor_name()?;
                    // An alias inside the node must not find an earlier anchor of this name.
                    self.anchors.remove(name);
                    properties.anchor = Some((name, self.expanded_offset(), self.values as u32));
                }
                b'!' if properties.tag.is_none() => properties.tag = Some(self.tag()?),
                _ => return Ok(properties),
            }
            self.block_may_start = false;
            self.skip_blanks();
        }
    }

    #[inline]
    pub(super) fn combine(&self, first: Properties<'a>, second: Properties<'a>) -> Result<Properties<'a>> {
        if first.anchor.and(second.anchor).is_some() {
            return Err(self.error(Syntax::InvalidAnchor));
        }
        if first.tag.and(second.tag).is_some() {
            return Err(self.error(Syntax::InvalidTag));
        }
        Ok(Properties { tag: first.tag.or(second.tag), anchor: first.anchor.or(second.anchor) })
    }

    /// Narrow, since properties are passed around for every node. Only differences are used.
    fn expanded_offset(&self) -> u32 {
        (self.at.offset + self.expansion) as u32
    }

    fn anchor_name(&mut self) -> Result<&'a str> {
        let start = self.at;
        self.at.offset += 1;
        let name = self.take_while(is_name);
        if name.is_empty() || !(self.is_space_at(self.at.offset) || b"?:,]}%@`".contains(&self.peek())) {
            return Err(self.error_at(start, Syntax::InvalidAnchor));
        }
        Ok(name)
    }

    #[inline]
    pub(super) fn remember(&mut self, properties: Properties<'a>, node: &Node) {
        if let Some((name, text_before, values_before)) = properties.anchor {
            let size = self.expanded_offset().wrapping_sub(text_before) as usize;
            let values = self.values - values_before as usize - 1;
            self.anchors.insert(name, Anchor { node: node.clone(), size, values, height: height(node) });
        }
    }

    pub(super) fn alias(&mut self) -> Result<Node> {
        let start = self.at;
        let name = self.anchor_name()?;
        let anchor =
            self.anchors.get(name).ok_or_else(|| self.error_at(start, ErrorKind::UnknownAnchor(name.into())))?;
        // The alias shares its nodes, but whoever walks or writes the document pays for each copy.
        self.expansion += anchor.size;
        if self.expansion > MAX_ALIAS_EXPANSION {
            return Err(self.error_at(start, ErrorKind::TooManyAliases));
        }
        if self.depth + anchor.height > MAX_DEPTH {
            return Err(self.error_at(start, ErrorKind::TooDeep));
        }
        let node = anchor.node.clone();
        let values = anchor.values;
        let bytes = anchor.size * self.depth;
        self.count(values, bytes, start)?;
        Ok(node)
    }

    fn tag(&mut self) -> Result<Tag> {
        let start = self.at;
        let name = self.tag_name().filter(|_| self.is_space_at(self.at.offset));
        let name = name.ok_or_else(|| self.error_at(start, Syntax::InvalidTag))?;
        Ok(match name.strip_prefix(CORE_PREFIX) {
            Some("null") => Tag::Null,
            Some("bool") => Tag::Bool,
            Some("int") => Tag::Int,
            Some("float") => Tag::Float,
            Some("binary") => Tag::Binary,
            Some("timestamp") => Tag::Timestamp,
            Some("merge") => Tag::Merge,
            _ if name == "!" => Tag::Unspecific,
            _ => Tag::Text,
        })
    }

    fn tag_name(&mut self) -> Option<String> {
        let is_uri = |byte: u8| is_name(byte) || b";/?:@&=+$,.!~*'()[]%".contains(&byte);
        if self.rest().starts_with(b"!<") {
            self.at.offset += 2;
            let name = self.take_while(is_uri);
            return (!name.is_empty() && self.take_while(|byte| byte == b'>').len() == 1).then(|| name.into());
        }
        let written = self.take_while(is_uri);
        let word = written.bytes().skip(1).take_while(|&byte| is_name(byte)).count();
        let (handle, suffix) = written.split_at(if written[1 + word..].starts_with('!') { word + 2 } else { 1 });
        let prefix = match (self.tag_handles.get(handle), handle) {
            (Some(prefix), _) => prefix,
            (None, "!") => "!",
            (None, "!!") => CORE_PREFIX,
            (None, _) => return None,
        };
        (handle == "!" || !suffix.is_empty()).then(|| format!("{prefix}{suffix}"))
    }
}

fn is_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-'
}

/// How many levels of lists and maps `node` has.
fn height(node: &Node) -> usize {
    let children = node.items().iter().chain(node.entries().map(|(_, child)| child));
    let is_collection = node.as_list().is_some() || node.as_map().is_some();
    children.map(height).max().unwrap_or(0) + usize::from(is_collection)
}

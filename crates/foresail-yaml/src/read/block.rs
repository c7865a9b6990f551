//! Maps and lists by indentation.
//!
//! `indent` is always the first column that still belongs to the node being read: one more than its parent's.

use super::meaning::Key;
use super::properties::Properties;
use super::{Item, Mark, Reader, Result};
use crate::{Node, Syntax};

/// How far a key without `?` may reach, in characters.
const MAX_KEY_LENGTH: usize = 1024;

impl<'a> Reader<'a> {
    /// Reads a node that may be empty. `key` is where its key stands, if it is a map's value.
    pub(super) fn block_node(&mut self, indent: usize, key: Option<Mark>) -> Result<Node> {
        let before = self.at;
        // Properties on lines of their own belong to this node; those on a key's line belong to that key.
        let mut outer = Properties::default();
        loop {
            self.skip_to_token();
            let start = self.at;
            let in_line_with_parent = start.column() + 1 == indent;
            let is_item = self.at_indicator(b'-');
            let belongs = start.column() >= indent
                || (in_line_with_parent && (matches!(self.peek(), b'|' | b'>') || (is_item && key.is_some())));
            if !belongs || self.at_document_end() {
                return self.node(Item::EMPTY, outer, before, key);
            }
            let block_may_start = self.block_may_start;
            if is_item || self.at_indicator(b'?') {
                if !block_may_start {
                    return Err(self.error(Syntax::MisplacedItem));
                }
                let node = if is_item { self.block_list(in_line_with_parent)? } else { self.block_map(start, None)? };
                return self.node(Item::Collection(node), outer, start, key);
            }
            let inner = self.properties()?;
            match self.peek() {
                0 | b'\n' | b'#' => {
                    outer = self.combine(outer, inner)?;
                    continue;
                }
                b'|' | b'>' => {
                    let properties = self.combine(outer, inner)?;
                    return self.block_scalar(indent, properties);
                }
                _ => {}
            }
            let content = self.at;
            let item = self.inline_item(indent, &inner)?;
            if block_may_start && self.ends_key(start) {
                let first = self.key(item, inner, start)?;
                let node = self.block_map(start, Some(first))?;
                return self.node(Item::Collection(node), outer, start, key);
            }
            if !self.block_may_start && self.at_indicator(b':') {
                return Err(self.error(Syntax::MisplacedColon));
            }
            let properties = self.combine(outer, inner)?;
            return self.node(item, properties, content, key);
        }
    }

    /// Reads what could be a key, and the blanks after it.
    #[inline]
    fn inline_item(&mut self, indent: usize, properties: &Properties) -> Result<Item<'a>> {
        self.block_may_start = false;
        let item = match self.peek() {
            b':' if !properties.is_empty() && self.at_indicator(b':') => Item::EMPTY,
            b'[' | b'{' | b'"' | b'\'' | b'*' => self.delimited_item(indent, properties)?,
            _ => return self.plain(indent, false),
        };
        self.skip_blanks();
        Ok(item)
    }

    /// Whether the cursor is at the colon of a key that began at `start`.
    #[inline]
    fn ends_key(&self, start: Mark) -> bool {
        self.at_indicator(b':') && self.may_be_key(start)
    }

    #[inline]
    pub(super) fn may_be_key(&self, start: Mark) -> bool {
        self.at.line == start.line
            && (self.at.offset - start.offset <= MAX_KEY_LENGTH
                || self.text[start.offset..self.at.offset].chars().nth(MAX_KEY_LENGTH).is_none())
    }

    /// Reads a map that begins at `start`. With a `first` key, the cursor is at that key's colon.
    fn block_map(&mut self, start: Mark, mut first: Option<Key>) -> Result<Node> {
        let column = start.column();
        let base = self.open_map()?;
        let mut mark = start;
        loop {
            if first.is_none() && self.at_indicator(b'?') {
                self.explicit_entry(column)?;
            } else {
                let key = match first.take() {
                    Some(key) => key,
                    None => self.block_key(column)?,
                };
                self.at.offset += 1;
                self.begin_entry(key, mark);
                let value = self.block_node(column + 1, Some(mark))?;
                self.end_entry(value)?;
            }
            self.skip_to_token();
            mark = self.at;
            if self.peek() != b'\t' && (mark.column() < column || self.at_document_end()) {
                return Ok(self.close_map(base));
            }
            if mark.column() != column || !self.block_may_start || self.at_indicator(b'-') {
                return Err(self.error(Syntax::ExpectedKey));
            }
        }
    }

    #[inline]
    fn block_key(&mut self, column: usize) -> Result<Key> {
        let start = self.at;
        let properties = self.properties()?;
        let item = self.inline_item(column + 1, &properties)?;
        if !self.ends_key(start) {
            return Err(self.error_at(start, Syntax::ExpectedColon));
        }
        self.key(item, properties, start)
    }

    /// Reads `? key`, and `: value` if that follows.
    fn explicit_entry(&mut self, column: usize) -> Result<()> {
        let mark = self.at;
        self.at.offset += 1;
        let key = self.block_node(column + 1, Some(mark))?;
        let key = self.key_from_node(&key, mark)?;
        self.begin_entry(key, mark);
        self.skip_to_token();
        let value = if self.at.column() == column && self.at_indicator(b':') {
            self.at.offset += 1;
            self.block_node(column + 1, Some(mark))?
        } else {
            self.node(Item::EMPTY, Properties::default(), mark, None)?
        };
        self.end_entry(value)
    }

    fn block_list(&mut self, in_line_with_parent: bool) -> Result<Node> {
        let column = self.at.column();
        let base = self.open_list()?;
        loop {
            self.at.offset += 1;
            let item = self.block_node(column + 1, None)?;
            self.items.push(item);
            self.skip_to_token();
            let in_line = self.at.column() == column;
            if in_line && self.block_may_start && self.at_indicator(b'-') {
                continue;
            }
            let is_outside = self.at.column() < column || (in_line && in_line_with_parent) || self.at_document_end();
            if is_outside && self.peek() != b'\t' {
                return Ok(self.close_list(base));
            }
            return Err(self.error(Syntax::ExpectedItem));
        }
    }
}

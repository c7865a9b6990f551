//! Maps and lists in brackets.

use super::properties::Properties;
use super::{Dialect, Item, Mark, Reader, Result};
use crate::{Node, Style, Syntax};

/// An item with what stood before it.
struct Found<'a> {
    item: Item<'a>,
    properties: Properties<'a>,
    mark: Mark,
}

impl<'a> Reader<'a> {
    /// Reads what starts with a bracket, a quote or `*`.
    pub(super) fn delimited_item(&mut self, indent: usize, properties: &Properties) -> Result<Item<'a>> {
        let item = match self.peek() {
            b'[' => Item::Collection(self.flow_list(indent)?),
            b'{' => Item::Collection(self.flow_map(indent)?),
            b'*' if properties.is_empty() => Item::Alias(self.alias()?),
            b'*' => return Err(self.error(Syntax::InvalidAnchor)),
            _ => self.quoted()?,
        };
        self.block_may_start = false;
        Ok(item)
    }

    fn skip_in_brackets(&mut self) {
        loop {
            match self.peek() {
                b' ' | b'\t' => self.at.offset += 1,
                b'#' => self.skip_to_line_end(),
                b'\n' => self.skip_break(),
                _ => return,
            }
        }
    }

    /// Calls `element` for each element up to `close`.
    fn elements(&mut self, close: u8, mut element: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        let open = self.at;
        self.at.offset += 1;
        let mut separated = true;
        loop {
            self.skip_in_brackets();
            match self.peek() {
                byte if byte == close => break,
                _ if self.at_document_end() => return Err(self.error_at(open, Syntax::ExpectedComma(close.into()))),
                _ if separated => element(self)?,
                b',' => self.at.offset += 1,
                _ => return Err(self.error(Syntax::ExpectedComma(close.into()))),
            }
            separated = !separated;
        }
        self.at.offset += 1;
        Ok(())
    }

    fn flow_list(&mut self, indent: usize) -> Result<Node> {
        let base = self.open_list()?;
        self.elements(b']', |reader| {
            let start = reader.at;
            let (found, is_key) = reader.flow_element(indent)?;
            let item = if is_key {
                reader.count(1, 0, start)?;
                let base = reader.open_map()?;
                reader.flow_entry(found, true, indent)?;
                reader.close_map(base).with_origin(reader.origin(start))
            } else {
                reader.node(found.item, found.properties, found.mark, None)?
            };
            reader.items.push(item);
            Ok(())
        })?;
        Ok(self.close_list(base))
    }

    fn flow_map(&mut self, indent: usize) -> Result<Node> {
        let base = self.open_map()?;
        self.elements(b'}', |reader| {
            let (found, is_key) = reader.flow_element(indent)?;
            reader.flow_entry(found, is_key, indent)
        })?;
        Ok(self.close_map(base))
    }

    /// Reads the start of an element, and tells whether a value may follow it.
    fn flow_element(&mut self, indent: usize) -> Result<(Found<'a>, bool)> {
        let start = self.at;
        let is_explicit = self.peek() == b'?';
        self.at.offset += usize::from(is_explicit);
        let found = self.flow_item(indent)?;
        if self.at.offset == start.offset {
            return Err(self.error(Syntax::ExpectedValue));
        }
        Ok((found, is_explicit || (self.peek() == b':' && self.may_be_key(start))))
    }

    fn flow_entry(&mut self, key: Found<'a>, may_have_value: bool, indent: usize) -> Result<()> {
        let mark = key.mark;
        let key = self.key(key.item, key.properties, mark)?;
        self.begin_entry(key, mark);
        let mut found = Found { item: Item::EMPTY, properties: Properties::default(), mark };
        if may_have_value && self.peek() == b':' {
            self.at.offset += 1;
            found = self.flow_item(indent)?;
        }
        // kustomize writes each resource out and reads it again, and in brackets it writes nothing as `''`.
        if self.dialect == Dialect::Kustomize && matches!(found.item, Item::Scalar(_, Style::Empty)) {
            found.item = Item::Scalar("".into(), Style::Plain);
            found.properties.force_text();
        }
        let value = self.node(found.item, found.properties, found.mark, Some(mark))?;
        self.end_entry(value)
    }

    /// Reads an item that may be empty, and the white space around it.
    fn flow_item(&mut self, indent: usize) -> Result<Found<'a>> {
        self.skip_in_brackets();
        let mut properties = Properties::default();
        while matches!(self.peek(), b'&' | b'!') {
            let more = self.properties()?;
            properties = self.combine(properties, more)?;
            self.skip_in_brackets();
        }
        let mark = self.at;
        let item = match self.peek() {
            b',' | b']' | b'}' | b':' => Item::EMPTY,
            _ if self.at_document_end() => Item::EMPTY,
            b'[' | b'{' | b'"' | b'\'' | b'*' => self.delimited_item(indent, &properties)?,
            _ => self.plain(indent, true)?,
        };
        // In brackets kustomize also writes quotes around a colon, which makes text of a time.
        if self.dialect == Dialect::Kustomize
            && properties.tag.is_none()
            && matches!(&item, Item::Scalar(text, _) if text.contains(':'))
        {
            properties.force_text();
        }
        self.skip_in_brackets();
        Ok(Found { item, properties, mark })
    }
}

//! Gathers entries and items into maps and lists: repeated keys, `<<`, and the limits on nesting and size.

use super::meaning::Key;
use super::{Dialect, Mark, Reader, Result};
use crate::node::order;
use crate::origin::advance;
use crate::{ErrorKind, List, MAX_DEPTH, MAX_VALUES, Map, Node, Text, Value};

pub(super) struct Entry {
    key: Text,
    value: Node,
    mark: Mark,
    role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Written,
    /// A `<<` whose value is still being read.
    Merge,
    /// The same, once that value is known to be an alias.
    MergeOfAlias,
    /// Brought in by a `<<`.
    Merged,
}

impl Reader<'_> {
    fn descend(&mut self) -> Result<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH { Err(self.error_at(self.at, ErrorKind::TooDeep)) } else { Ok(()) }
    }

    /// Counts `values`, and `bytes` more that it would take to write them.
    #[inline]
    pub(super) fn count(&mut self, values: usize, bytes: usize, mark: Mark) -> Result<()> {
        self.values += values + bytes / 64;
        if self.values > MAX_VALUES { Err(self.error_at(mark, ErrorKind::TooManyValues)) } else { Ok(()) }
    }

    pub(super) fn open_list(&mut self) -> Result<usize> {
        self.descend().map(|()| self.items.len())
    }

    pub(super) fn close_list(&mut self, base: usize) -> Node {
        self.depth -= 1;
        let mut items = List::with_capacity(self.items.len() - base);
        items.extend(self.items.drain(base..));
        items.into()
    }

    pub(super) fn open_map(&mut self) -> Result<usize> {
        self.descend().map(|()| self.entries.len())
    }

    #[inline]
    pub(super) fn begin_entry(&mut self, key: Key, mark: Mark) {
        let (key, role) = match key {
            Key::Text(key) => (key, Role::Written),
            Key::Merge => (Text::new(), Role::Merge),
            Key::Other(key) => {
                if self.refusal.is_none() && self.depth > 1 {
                    self.refusal = Some(self.error_at(mark, ErrorKind::KeyNotText(key.clone())));
                }
                (key, Role::Written)
            }
        };
        self.entries.push(Entry { key, value: Node::null(), mark, role });
    }

    /// Notes that the value of the key at `key` is an alias.
    pub(super) fn note_alias_value(&mut self, key: Option<Mark>) {
        if let Some(entry) = self.entries.last_mut()
            && entry.role == Role::Merge
            && key.is_some_and(|key| key.offset == entry.mark.offset)
        {
            entry.role = Role::MergeOfAlias;
        }
    }

    #[inline]
    pub(super) fn end_entry(&mut self, value: Node) -> Result<()> {
        let entry = self.entries.last_mut().expect("an entry was begun");
        if entry.role == Role::Written {
            entry.value = value;
            return Ok(());
        }
        let mark = entry.mark;
        let role = entry.role;
        self.entries.pop();
        let sources = match &value.value {
            Value::List(sources) if role == Role::Merge => sources.as_slice(),
            _ => std::slice::from_ref(&value),
        };
        // Of several maps the first wins, and of entries with one key the last.
        for source in sources.iter().rev() {
            let map = source.as_map().ok_or_else(|| self.error_at(mark, ErrorKind::InvalidMerge))?;
            let merged = |(key, value): (&Text, &Node)| Entry {
                key: key.clone(),
                value: value.clone(),
                mark,
                role: Role::Merged,
            };
            self.entries.extend(map.iter().map(merged));
        }
        Ok(())
    }

    pub(super) fn close_map(&mut self, base: usize) -> Node {
        if !self.entries[base..].is_sorted_by(|a, b| order(&a.key, &b.key).is_lt()) {
            self.entries[base..].sort_by(|a, b| order(&a.key, &b.key));
            if self.entries[base..].windows(2).any(|pair| pair[0].key == pair[1].key) {
                self.settle_repeats(base);
            }
        }
        self.depth -= 1;
        Map::from_sorted(self.entries.drain(base..).map(|entry| (entry.key, entry.value))).into()
    }

    /// Keeps one of each run of sorted entries: the last, but for kustomize a written key beats a merged one.
    fn settle_repeats(&mut self, base: usize) {
        let is_strict = self.dialect == Dialect::Kustomize;
        let refuses = is_strict && !self.is_annotations(base);
        for entry in self.entries.split_off(base) {
            let Some(earlier) = self.entries[base..].last().filter(|earlier| earlier.key == entry.key) else {
                self.entries.push(entry);
                continue;
            };
            if is_strict && earlier.role == Role::Written && entry.role == Role::Merged {
                continue;
            }
            if refuses && earlier.role == Role::Written && self.refusal.is_none() {
                let line = |mark: Mark| advance(self.start.map_or(1, |start| start.line), mark.line);
                let kind = ErrorKind::RepeatedKey {
                    key: entry.key.clone(),
                    first: line(earlier.mark),
                    second: line(entry.mark),
                };
                self.refusal = Some(self.error_at(entry.mark, kind));
            }
            self.entries.pop();
            self.entries.push(entry);
        }
    }

    /// Whether the open map is `metadata.annotations`, which kustomize rewrites before it would object to a repeated key.
    fn is_annotations(&self, base: usize) -> bool {
        self.depth == 3 && self.entries[..base].last().is_some_and(|parent| parent.key == "annotations")
    }
}

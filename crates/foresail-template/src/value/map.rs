use std::cell::{Cell, Ref, RefCell, RefMut};
use std::cmp::Ordering;
use std::rc::{Rc, Weak};

use foresail_yaml::{self as yaml, Text};

use super::{Reads, Value, release};

/// Which of Go's map types a map has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum MapKind {
    /// `map[string]any`.
    Any,
    /// Helm's `Values`: the root object, `.Values` and `.Template`. It has methods such as `AsMap`.
    Values,
    /// `map[string]string`.
    Strings,
    /// `.Files`, whose values are [`Value::Bytes`].
    Files,
}

impl MapKind {
    pub(crate) fn type_name(self) -> &'static str {
        match self {
            Self::Any => "map[string]interface {}",
            Self::Values => "common.Values",
            Self::Strings => "map[string]string",
            Self::Files => "engine.files",
        }
    }

    /// What an absent key gives.
    pub(crate) fn zero(self) -> Value {
        match self {
            Self::Any | Self::Values => Value::Nil,
            Self::Strings => "".into(),
            Self::Files => Value::Bytes([].into()),
        }
    }
}

/// A key in byte order. Most comparisons end at its first eight bytes, which are kept as a number.
#[derive(Clone)]
pub(crate) struct Key {
    prefix: u64,
    pub(crate) text: Text,
}

fn prefix_of(text: &str) -> u64 {
    let bytes = text.as_bytes();
    match bytes.first_chunk() {
        Some(first) => u64::from_be_bytes(*first),
        None => bytes.iter().zip((0..8).rev()).fold(0, |prefix, (&byte, at)| prefix | u64::from(byte) << (at * 8)),
    }
}

impl Key {
    pub(crate) fn new(text: Text) -> Self {
        Self { prefix: prefix_of(&text), text }
    }

    #[inline]
    fn compare(&self, prefix: u64, text: &str) -> Ordering {
        self.prefix.cmp(&prefix).then_with(|| self.text.as_str().cmp(text))
    }
}

type Entries = Vec<(Key, Value)>;

#[inline]
fn position(entries: &[(Key, Value)], prefix: u64, text: &str) -> Result<usize, usize> {
    let first = entries.partition_point(|(key, _)| key.prefix < prefix);
    match entries.get(first) {
        Some((key, _)) if key.prefix == prefix && key.text == text => Ok(first),
        Some((key, _)) if key.prefix == prefix => entries.binary_search_by(|(key, _)| key.compare(prefix, text)),
        _ => Err(first),
    }
}

enum State {
    /// As it was parsed, and shared with every other render. Most of a chart's defaults are never looked at.
    Shared(yaml::Map),
    Own(Entries),
}

struct Cells {
    state: RefCell<State>,
    reads: Option<Rc<Reads>>,
    may_be_cyclic: Cell<bool>,
}

impl Cells {
    fn take(&self) -> impl Iterator<Item = Value> + use<> {
        let entries = match self.state.replace(State::Own(Vec::new())) {
            State::Own(entries) => entries,
            State::Shared(_) => Vec::new(),
        };
        entries.into_iter().map(|(_, value)| value)
    }
}

impl Drop for Cells {
    fn drop(&mut self) {
        release(self.take());
    }
}

/// A Go map from strings: a shared, mutable reference.
#[derive(Clone)]
pub struct Map {
    cells: Rc<Cells>,
    kind: MapKind,
    nil: bool,
}

/// Empties its map when dropped, which frees any cycle through that map.
pub(crate) struct CycleBreaker(Weak<Cells>);

impl Drop for CycleBreaker {
    fn drop(&mut self) {
        if let Some(cells) = self.0.upgrade() {
            release(cells.take());
        }
    }
}

impl Map {
    /// An empty `map[string]any`.
    pub fn new() -> Self {
        Self::with(State::Own(Vec::new()), None)
    }

    /// The nil map, which is empty, encodes as `null` and can't be written to.
    pub fn nil() -> Self {
        Self { nil: true, ..Self::new() }
    }

    /// A map with the content of `source`, converted as it is used. What templates read of it is noted in `reads`.
    pub fn from_yaml(source: &yaml::Map, reads: Option<Rc<Reads>>) -> Self {
        Self::with(State::Shared(source.clone()), reads)
    }

    fn with(state: State, reads: Option<Rc<Reads>>) -> Self {
        let cells = Cells { state: state.into(), reads, may_be_cyclic: false.into() };
        Self { cells: Rc::new(cells), kind: MapKind::Any, nil: false }
    }

    /// The same map, seen as another type.
    #[must_use]
    pub fn with_kind(mut self, kind: MapKind) -> Self {
        self.kind = kind;
        self
    }

    pub(crate) fn kind(&self) -> MapKind {
        self.kind
    }

    /// The record of its reads, if it is part of a tree of values that has one.
    pub(crate) fn reads(&self) -> Option<&Reads> {
        self.cells.reads.as_deref()
    }

    pub(crate) fn is_nil(&self) -> bool {
        self.nil
    }

    pub(crate) fn is_same(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.cells, &other.cells)
    }

    fn own(&self) -> RefMut<'_, Entries> {
        RefMut::map(self.cells.state.borrow_mut(), |state| {
            if let State::Shared(source) = state {
                let reads = self.cells.reads.as_ref();
                let convert = |(key, node): (&Text, _)| {
                    (Key::new(key.clone()), Value::from_watched_node(node, reads.map(|reads| reads.child(key))))
                };
                *state = State::Own(source.iter().map(convert).collect());
            }
            let State::Own(entries) = state else { unreachable!("it was just converted") };
            entries
        })
    }

    #[inline]
    fn find(&self, prefix: u64, text: &str) -> Option<Value> {
        match &*self.cells.state.borrow() {
            State::Own(entries) => return position(entries, prefix, text).ok().map(|at| entries[at].1.clone()),
            State::Shared(source) => {
                let node = source.get(text)?;
                // A list or map must be the same one each time, so only they force the conversion.
                if !matches!(node.value, yaml::Value::List(_) | yaml::Value::Map(_)) {
                    return Some(Value::from(node));
                }
            }
        }
        let entries = self.own();
        position(&entries, prefix, text).ok().map(|at| entries[at].1.clone())
    }

    #[inline]
    fn note_read(&self, key: &str) {
        if let Some(reads) = &self.cells.reads {
            reads.child(key).note_asked();
        }
    }

    /// The value under `key`.
    pub fn get(&self, key: &str) -> Option<Value> {
        self.note_read(key);
        self.peek(key)
    }

    /// The value under `key`, without counting as a read.
    pub fn peek(&self, key: &str) -> Option<Value> {
        self.find(prefix_of(key), key)
    }

    #[inline]
    pub(crate) fn field(&self, key: &Key) -> Option<Value> {
        self.note_read(&key.text);
        self.find(key.prefix, &key.text)
    }

    /// Sets `key`, for everyone who holds this map.
    pub fn insert(&self, key: impl Into<Text>, value: impl Into<Value>) {
        let key = Key::new(key.into());
        let value = value.into();
        let mut entries = self.own();
        match position(&entries, key.prefix, &key.text) {
            Ok(at) => entries[at].1 = value,
            Err(at) => entries.insert(at, (key, value)),
        }
    }

    pub(crate) fn remove(&self, key: &str) {
        let mut entries = self.own();
        if let Ok(at) = position(&entries, prefix_of(key), key) {
            entries.remove(at);
        }
    }

    /// The number of keys, without counting as a read.
    pub(crate) fn size(&self) -> usize {
        match &*self.cells.state.borrow() {
            State::Shared(source) => source.len(),
            State::Own(entries) => entries.len(),
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        if let Some(reads) = &self.cells.reads {
            reads.note_tested();
        }
        self.size() == 0
    }

    pub(crate) fn note_whole(&self) {
        if let Some(reads) = &self.cells.reads {
            reads.note_whole();
        }
    }

    /// All entries, in byte order of their keys.
    pub(crate) fn entries(&self) -> Ref<'_, [(Key, Value)]> {
        self.note_whole();
        self.unwatched_entries()
    }

    fn unwatched_entries(&self) -> Ref<'_, [(Key, Value)]> {
        if self.source().is_some() {
            self.own();
        }
        Ref::map(self.cells.state.borrow(), |state| match state {
            State::Own(entries) => entries.as_slice(),
            State::Shared(_) => &[],
        })
    }

    /// The parsed map that this one still equals, if nothing in it can have changed.
    pub(super) fn source(&self) -> Option<Ref<'_, yaml::Map>> {
        let state = self.cells.state.borrow();
        Ref::filter_map(state, |state| if let State::Shared(source) = state { Some(source) } else { None }).ok()
    }

    /// A new map of the same type, with `copy` of each value. What is read of it counts as read of this one.
    pub(crate) fn copy_with<E>(&self, mut copy: impl FnMut(&Value) -> Result<Value, E>) -> Result<Self, E> {
        let state = match &*self.cells.state.borrow() {
            State::Shared(source) => State::Shared(source.clone()),
            State::Own(entries) => {
                let mut copies = Vec::with_capacity(entries.len());
                for (key, value) in entries {
                    copies.push((key.clone(), copy(value)?));
                }
                State::Own(copies)
            }
        };
        Ok(Self { kind: self.kind, nil: self.nil, ..Self::with(state, self.cells.reads.clone()) })
    }

    /// A new `map[string]any` with the entries whose key `keep` holds for.
    pub(crate) fn filtered(&self, keep: impl Fn(&str) -> bool) -> Self {
        let kept = self.unwatched_entries().iter().filter(|(key, _)| keep(&key.text)).cloned().collect();
        Self::with(State::Own(kept), self.cells.reads.clone())
    }

    /// A guard for the first time that a list or map is stored in this map.
    pub(crate) fn cycle_breaker(&self) -> Option<CycleBreaker> {
        (!self.cells.may_be_cyclic.replace(true)).then(|| CycleBreaker(Rc::downgrade(&self.cells)))
    }

    pub(crate) fn bytes(&self) -> usize {
        size_of::<Cells>() + self.size() * size_of::<(Key, Value)>()
    }

    pub(super) fn is_unique(&self) -> bool {
        Rc::strong_count(&self.cells) == 1
    }

    pub(super) fn take(&self) -> impl Iterator<Item = Value> + use<> {
        self.cells.take()
    }
}

impl Default for Map {
    fn default() -> Self {
        Self::new()
    }
}

/// Of repeated keys, the last wins.
impl<K: Into<Text>, V: Into<Value>> FromIterator<(K, V)> for Map {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        let mut entries: Entries =
            entries.into_iter().map(|(key, value)| (Key::new(key.into()), value.into())).collect();
        entries.sort_by(|(a, _), (b, _)| a.compare(b.prefix, &b.text));
        entries.dedup_by(|later, earlier| {
            let repeated = later.0.compare(earlier.0.prefix, &earlier.0.text).is_eq();
            if repeated {
                std::mem::swap(later, earlier);
            }
            repeated
        });
        Self::with(State::Own(entries), None)
    }
}

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};

use ecow::EcoVec;

use super::{Node, Text};

/// A map from text to nodes, in byte order of its keys. A clone shares the entries until one side writes.
#[derive(Clone, Default)]
pub struct Map(EcoVec<(Text, Node)>);

/// Up to this many entries, looking at each is faster than halving.
const SMALL: usize = 12;

/// Byte order. Most keys differ in their first byte, which spares the call of `memcmp`.
#[inline]
pub(crate) fn order(a: &str, b: &str) -> Ordering {
    a.as_bytes().first().cmp(&b.as_bytes().first()).then_with(|| a.cmp(b))
}

impl Map {
    /// An empty map.
    pub const fn new() -> Self {
        Self(EcoVec::new())
    }

    /// A map of entries that are in order, with no key twice.
    pub(crate) fn from_sorted(entries: impl ExactSizeIterator<Item = (Text, Node)>) -> Self {
        let mut sorted = EcoVec::with_capacity(entries.len());
        sorted.extend(entries);
        Self(sorted)
    }

    /// The number of keys.
    #[inline]
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there are no keys.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn position(&self, key: &str) -> Result<usize, usize> {
        self.0.binary_search_by(|(candidate, _)| order(candidate, key))
    }

    /// The node under `key`.
    #[inline]
    pub fn get(&self, key: &str) -> Option<&Node> {
        // Most maps are small, and most of their keys differ from `key` in length or in their first byte.
        if self.len() <= SMALL {
            let is_it = |own: &str| own.len() == key.len() && own.bytes().next() == key.bytes().next() && own == key;
            return self.0.iter().find(|(own, _)| is_it(own)).map(|(_, node)| node);
        }
        self.position(key).ok().map(|index| &self.0[index].1)
    }

    /// The node under `key`, to change.
    pub fn get_mut(&mut self, key: &str) -> Option<&mut Node> {
        self.position(key).ok().map(|index| &mut self.0.make_mut()[index].1)
    }

    /// The node under `key`, which is null if the key is new.
    pub fn entry(&mut self, key: &str) -> &mut Node {
        let index = self.position(key).unwrap_or_else(|index| {
            self.0.insert(index, (key.into(), Node::null()));
            index
        });
        &mut self.0.make_mut()[index].1
    }

    /// Whether `key` is present, even if it holds null.
    pub fn contains_key(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    /// Sets `key`, and returns what it held.
    pub fn insert(&mut self, key: impl Into<Text>, node: impl Into<Node>) -> Option<Node> {
        let key = key.into();
        match self.position(&key) {
            Ok(index) => Some(std::mem::replace(&mut self.0.make_mut()[index].1, node.into())),
            Err(index) => {
                self.0.insert(index, (key, node.into()));
                None
            }
        }
    }

    /// Takes `key` out.
    pub fn remove(&mut self, key: &str) -> Option<Node> {
        self.position(key).ok().map(|index| self.0.remove(index).1)
    }

    /// Keeps the entries for which `keep` holds.
    pub fn retain(&mut self, mut keep: impl FnMut(&Text, &mut Node) -> bool) {
        self.0.retain(|(key, node)| keep(key, node));
    }

    /// The entries.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (&Text, &Node)> + ExactSizeIterator + Clone {
        self.0.iter().map(|(key, node)| (key, node))
    }

    /// The entries, to change.
    pub fn iter_mut(&mut self) -> impl Iterator<Item = (&Text, &mut Node)> {
        self.0.make_mut().iter_mut().map(|(key, node)| (&*key, node))
    }

    /// The keys.
    pub fn keys(&self) -> impl Iterator<Item = &Text> + Clone {
        self.0.iter().map(|(key, _)| key)
    }

    /// The nodes.
    pub fn values(&self) -> impl Iterator<Item = &Node> + Clone {
        self.0.iter().map(|(_, node)| node)
    }

    /// Whether both maps are clones of one map, which proves them equal without a look inside.
    pub fn is_shared_with(&self, other: &Self) -> bool {
        std::ptr::eq(self.0.as_slice(), other.0.as_slice())
    }
}

/// The two sides of a diff share most of their maps.
impl PartialEq for Map {
    fn eq(&self, other: &Self) -> bool {
        self.is_shared_with(other) || self.0 == other.0
    }
}

impl Hash for Map {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

/// Of repeated keys, the last wins.
impl<K: Into<Text>, N: Into<Node>> FromIterator<(K, N)> for Map {
    fn from_iter<I: IntoIterator<Item = (K, N)>>(entries: I) -> Self {
        let mut entries: EcoVec<(Text, Node)> =
            entries.into_iter().map(|(key, node)| (key.into(), node.into())).collect();
        if entries.is_sorted_by(|a, b| a.0 < b.0) {
            return Self(entries);
        }
        entries.make_mut().sort_by(|a, b| a.0.cmp(&b.0));
        if entries.windows(2).any(|pair| pair[0].0 == pair[1].0) {
            entries = entries.chunk_by(|a, b| a.0 == b.0).filter_map(|run| run.last().cloned()).collect();
        }
        Self(entries)
    }
}

impl fmt::Debug for Map {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use foresail_yaml::Text;

/// What templates have read at one place of a tree of values, and below it.
#[derive(Debug, Default)]
pub struct Reads {
    asked: Cell<bool>,
    tested: Cell<bool>,
    whole: Cell<bool>,
    known: Cell<bool>,
    children: RefCell<BTreeMap<Text, Rc<Reads>>>,
}

impl Reads {
    /// The record of what is under `key`.
    pub fn child(&self, key: &str) -> Rc<Self> {
        let mut children = self.children.borrow_mut();
        children.get(key).cloned().unwrap_or_else(|| children.entry(key.into()).or_default().clone())
    }

    /// The keys that templates asked this map for, whether or not it has them.
    pub fn asked_keys(&self) -> Vec<Text> {
        self.children.borrow().iter().filter(|(_, child)| child.was_asked()).map(|(key, _)| key.clone()).collect()
    }

    /// Whether the map above was asked for this place.
    pub fn was_asked(&self) -> bool {
        self.asked.get()
    }

    /// Whether the map here was tested for being empty.
    pub fn was_tested(&self) -> bool {
        self.tested.get()
    }

    /// Whether the map here was taken whole: printed, ranged over, encoded, merged into another.
    pub fn was_whole(&self) -> bool {
        self.whole.get()
    }

    /// Notes that the map above was asked for this place.
    pub fn note_asked(&self) {
        self.asked.set(true);
    }

    /// Notes that all of the value here was read.
    pub fn note_whole(&self) {
        self.whole.set(true);
    }

    /// Notes that nothing unknown could set another value here: see [`Guesses`](crate::Guesses).
    pub fn note_known(&self) {
        self.known.set(true);
    }

    pub(crate) fn is_known(&self) -> bool {
        self.known.get()
    }

    pub(super) fn note_tested(&self) {
        self.tested.set(true);
    }
}

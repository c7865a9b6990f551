//! A document: a [`Node`] holds a [`Value`], which may be a [`Map`] or a [`List`] of further nodes.

mod exact;
mod map;
mod note;

use std::borrow::Cow;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

pub use self::exact::Exact;
pub use self::map::Map;
pub(crate) use self::map::order;
pub use self::note::Note;
use crate::Origin;

/// A string that is cheap to clone.
pub type Text = ecow::EcoString;

/// A list of nodes. A clone shares the items until one side writes.
pub type List = ecow::EcoVec<Node>;

/// What is shown in the place of a secret.
pub const MASK: &str = "***";

/// What a node holds.
#[derive(Debug, Clone, Default, PartialEq)]
pub enum Value {
    /// `null`, `~` or nothing.
    #[default]
    Null,
    /// A boolean.
    Bool(bool),
    /// An integer. In Helm's values it is Go's `int64`, which only `--set` makes.
    Int(i64),
    /// A float. Helm reads every number of a YAML file as one.
    Float(f64),
    /// Text.
    String(Text),
    /// A list.
    List(List),
    /// A map.
    Map(Map),
}

/// How a scalar was written.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Style {
    /// Not read from a file, or not a scalar.
    #[default]
    None,
    /// A key with nothing after it.
    Empty,
    /// Without quotes.
    Plain,
    /// In `'`.
    SingleQuoted,
    /// In `"`.
    DoubleQuoted,
    /// After `|`: its lines follow the node's origin.
    Literal,
    /// After `>`.
    Folded,
    /// The text is the whole of the file that its origin names.
    File,
}

/// What few nodes have, kept apart so that the rest stay small.
#[derive(Clone, Default)]
struct Rare {
    spelling: Option<Text>,
    mask: Option<Text>,
    has_secret_key: bool,
    is_made_up: bool,
    replaced: Option<Node>,
    notes: Vec<Note>,
}

/// A value with its history. Equality and hashing look at the value alone.
#[derive(Clone, Default)]
pub struct Node {
    /// What the node holds. Assigning to it keeps the history, a mask included.
    pub value: Value,
    /// Where it was written.
    pub origin: Option<Origin>,
    /// How it was written.
    pub style: Style,
    /// The column at which the lines of a block scalar start.
    pub(crate) block_column: u32,
    rare: Option<Arc<Rare>>,
}

static NULL: Node = Node::null();

impl Node {
    /// A null from nowhere.
    pub const fn null() -> Self {
        Self { value: Value::Null, origin: None, style: Style::None, block_column: 1, rare: None }
    }

    /// This node, as written at `origin`.
    #[must_use]
    pub fn with_origin(mut self, origin: Option<Origin>) -> Self {
        self.origin = origin;
        self
    }

    /// Whether it is null.
    pub fn is_null(&self) -> bool {
        matches!(self.value, Value::Null)
    }

    /// The text, if it is a string.
    #[inline]
    pub fn as_str(&self) -> Option<&str> {
        if let Value::String(text) = &self.value { Some(text) } else { None }
    }

    /// The boolean, if it is one.
    pub fn as_bool(&self) -> Option<bool> {
        if let Value::Bool(value) = self.value { Some(value) } else { None }
    }

    /// The number, if it is whole, whether held as an integer or as a float.
    pub fn as_i64(&self) -> Option<i64> {
        match self.value {
            Value::Int(number) => Some(number),
            Value::Float(number) if number.fract() == 0.0 && number.abs() < i64::MAX as f64 => Some(number as i64),
            _ => None,
        }
    }

    /// The items, if it is a list.
    pub fn as_list(&self) -> Option<&[Node]> {
        if let Value::List(items) = &self.value { Some(items) } else { None }
    }

    /// The items to change, if it is a list.
    pub fn as_list_mut(&mut self) -> Option<&mut List> {
        if let Value::List(items) = &mut self.value { Some(items) } else { None }
    }

    /// The map, if it is one.
    #[inline]
    pub fn as_map(&self) -> Option<&Map> {
        if let Value::Map(map) = &self.value { Some(map) } else { None }
    }

    /// The map to change, if it is one.
    pub fn as_map_mut(&mut self) -> Option<&mut Map> {
        if let Value::Map(map) = &mut self.value { Some(map) } else { None }
    }

    /// The map to change. Anything else is first replaced by an empty map.
    pub fn make_map(&mut self) -> &mut Map {
        if self.as_map().is_none() {
            self.value = Value::Map(Map::new());
        }
        self.as_map_mut().expect("it was just made a map")
    }

    /// The node under `key`, if this is a map that has it. Indexing gives null instead of `None`.
    #[inline]
    pub fn get(&self, key: &str) -> Option<&Node> {
        self.as_map()?.get(key)
    }

    /// The node under `key` to change, if this is a map that has it.
    pub fn get_mut(&mut self, key: &str) -> Option<&mut Node> {
        self.as_map_mut()?.get_mut(key)
    }

    /// The node under `key` to change, made on the way if need be.
    pub fn entry(&mut self, key: &str) -> &mut Node {
        self.make_map().entry(key)
    }

    /// The items of a list; none for anything else.
    pub fn items(&self) -> &[Node] {
        self.as_list().unwrap_or_default()
    }

    /// The entries of a map; none for anything else.
    pub fn entries(&self) -> impl Iterator<Item = (&Text, &Node)> {
        self.as_map().into_iter().flat_map(Map::iter)
    }

    /// How many nodes it is made of, itself included. One that is shared counts each time.
    pub fn count(&self) -> usize {
        1 + match &self.value {
            Value::List(items) => items.iter().map(Self::count).sum(),
            Value::Map(map) => map.values().map(Self::count).sum(),
            _ => 0,
        }
    }

    /// How many bytes its keys and strings have. One that is shared counts each time.
    pub fn text_len(&self) -> usize {
        match &self.value {
            Value::String(text) => text.len(),
            Value::List(items) => items.iter().map(Self::text_len).sum(),
            Value::Map(map) => map.iter().map(|(key, value)| key.len() + value.text_len()).sum(),
            _ => 0,
        }
    }

    /// A scalar as it was typed, without quotes: `1.10`, `yes`, nothing for a bare key. `None` for a list or a map.
    pub fn scalar_text(&self) -> Option<Cow<'_, str>> {
        Some(match (&self.value, self.spelling()) {
            (Value::List(_) | Value::Map(_), _) => return None,
            (_, Some(spelling)) => spelling.into(),
            (Value::String(text), _) => text.as_str().into(),
            (Value::Null, _) => if self.style == Style::Empty { "" } else { "null" }.into(),
            (Value::Bool(value), _) => if *value { "true" } else { "false" }.into(),
            (Value::Int(number), _) => number.to_string().into(),
            (Value::Float(number), _) => crate::float::to_json(*number).into(),
        })
    }

    /// What it holds, in words for a message: "a list", "text".
    pub fn type_name(&self) -> &'static str {
        match self.value {
            Value::Null => "null",
            Value::Bool(_) => "a boolean",
            Value::Int(_) | Value::Float(_) => "a number",
            Value::String(_) => "text",
            Value::List(_) => "a list",
            Value::Map(_) => "a map",
        }
    }

    /// Where a string's own text starts, to give to a reader of that text.
    ///
    /// Every line is placed exactly in a `|` scalar and in a whole file; in the other styles only the first is.
    pub fn embedded_origin(&self) -> Option<Origin> {
        let Origin { file, line, column } = self.origin.clone()?;
        let (line, column) = match self.style {
            Style::Literal | Style::Folded => (line.saturating_add(1), self.block_column),
            Style::SingleQuoted | Style::DoubleQuoted => (line, column.saturating_add(1)),
            _ => (line, column),
        };
        Some(Origin { file, line, column })
    }

    fn rare_mut(&mut self) -> &mut Rare {
        Arc::make_mut(self.rare.get_or_insert_default())
    }

    /// How a scalar was typed, where its value would print otherwise: `1.10`, `0644`, `yes`.
    pub fn spelling(&self) -> Option<&str> {
        self.rare.as_ref()?.spelling.as_deref()
    }

    /// Records how the scalar was typed.
    pub fn set_spelling(&mut self, spelling: impl Into<Text>) {
        self.rare_mut().spelling = Some(spelling.into());
    }

    /// Lets the value speak for itself again, as it must once it has been changed.
    pub fn forget_spelling(&mut self) {
        if self.spelling().is_some() {
            self.rare_mut().spelling = None;
        }
    }

    /// If the node depends on a secret, the text to show in its place: [`MASK`], or its text with some lines masked.
    #[inline]
    pub fn mask(&self) -> Option<&str> {
        self.rare.as_ref()?.mask.as_deref()
    }

    /// Marks the node, with all that it holds, as secret, to be shown as `mask`.
    pub fn set_mask(&mut self, mask: impl Into<Text>) {
        self.rare_mut().mask = Some(mask.into());
    }

    /// Whether the key above this node is as secret as the node is.
    pub fn has_secret_key(&self) -> bool {
        self.rare.as_ref().is_some_and(|rare| rare.has_secret_key)
    }

    /// Masks the node together with the key above it, for text that was read as a key by a typo.
    pub fn mask_with_key(&mut self) {
        self.set_mask(MASK);
        self.rare_mut().has_secret_key = true;
    }

    /// Whether something in it stands in for a value that isn't known, or was drawn from a fixed seed.
    pub fn is_made_up(&self) -> bool {
        self.rare.as_ref().is_some_and(|rare| rare.is_made_up)
    }

    /// Makes [`Node::is_made_up`] true.
    pub fn mark_made_up(&mut self) {
        self.rare_mut().is_made_up = true;
    }

    /// Takes the masks off the node and all that it holds.
    pub fn unmask(&mut self) {
        if !self.has_secrets() {
            return;
        }
        self.rare_mut().mask = None;
        self.rare_mut().has_secret_key = false;
        match &mut self.value {
            Value::List(items) => items.make_mut().iter_mut().for_each(Self::unmask),
            Value::Map(map) => map.iter_mut().for_each(|(_, child)| child.unmask()),
            _ => {}
        }
    }

    /// The node that a patch or a merge replaced with this one.
    pub fn replaced(&self) -> Option<&Node> {
        self.rare.as_ref()?.replaced.as_ref()
    }

    /// Records that this node took the place of `earlier`, below whatever it replaced before.
    pub fn set_replaced(&mut self, earlier: Node) {
        match &mut self.rare_mut().replaced {
            Some(between) => between.set_replaced(earlier),
            none => *none = Some(earlier),
        }
    }

    /// What made the value, beyond its origin: a variable, a `tval` chain.
    pub fn notes(&self) -> &[Note] {
        self.rare.as_ref().map_or(&[], |rare| &rare.notes)
    }

    /// Adds to [`Node::notes`].
    pub fn add_note(&mut self, note: impl Into<Note>) {
        self.rare_mut().notes.push(note.into());
    }

    /// Adds `note` to the node and to all that it holds.
    pub fn add_note_throughout(&mut self, note: &Note) {
        self.add_note(note.clone());
        match &mut self.value {
            Value::List(items) => items.make_mut().iter_mut().for_each(|item| item.add_note_throughout(note)),
            Value::Map(map) => map.iter_mut().for_each(|(_, child)| child.add_note_throughout(note)),
            _ => {}
        }
    }
}

impl std::ops::Index<&str> for Node {
    type Output = Node;

    #[inline]
    fn index(&self, key: &str) -> &Node {
        self.get(key).unwrap_or(&NULL)
    }
}

impl PartialEq for Node {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

impl Hash for Node {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::mem::discriminant(&self.value).hash(state);
        match &self.value {
            Value::Null => {}
            Value::Bool(value) => value.hash(state),
            Value::Int(number) => number.hash(state),
            Value::Float(number) => number.to_bits().hash(state),
            Value::String(text) => text.hash(state),
            Value::List(items) => items.hash(state),
            Value::Map(map) => map.hash(state),
        }
    }
}

impl fmt::Debug for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.mask() {
            Some(mask) => mask.fmt(f),
            None => self.value.fmt(f),
        }
    }
}

impl From<Value> for Node {
    fn from(value: Value) -> Self {
        Self { value, origin: None, style: Style::None, block_column: 1, rare: None }
    }
}

macro_rules! node_from {
    ($($source:ty => $variant:ident),*) => {$(
        impl From<$source> for Node {
            fn from(value: $source) -> Self {
                Value::$variant(value.into()).into()
            }
        }
    )*};
}

node_from!(bool => Bool, i64 => Int, f64 => Float, &str => String, String => String, Text => String);
node_from!(List => List, Vec<Node> => List, Map => Map);

impl FromIterator<Node> for Node {
    fn from_iter<I: IntoIterator<Item = Node>>(items: I) -> Self {
        Value::List(items.into_iter().collect()).into()
    }
}

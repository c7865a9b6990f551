//! Finds the fields in which two nodes differ. It compares real values, so masks decide only how a field is listed.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;

use foresail_kube::immutable::FieldChange;
use foresail_yaml::{MASK, Maskable, Node, Note, Origin, Path, Segment, Text, Value};
use similar::{Algorithm, DiffTag};

use crate::{ChangeKind, Field, Fold, Location};

/// One field that differs, with its real path and values.
#[derive(Debug, Clone)]
pub(crate) struct Delta {
    pub(crate) path: Path,
    pub(crate) old: Option<Node>,
    pub(crate) new: Option<Node>,
    reordered: bool,
    /// `path` without the keys and names that are secret.
    shown_path: Path,
    /// The masked list or map that it lies in, which is listed in its place.
    cover: Option<Rc<Delta>>,
}

impl Delta {
    pub(crate) fn new(path: Path, old: Option<Node>, new: Option<Node>) -> Self {
        Self { shown_path: path.clone(), path, old, new, reordered: false, cover: None }
    }

    /// The same, to be listed at another path.
    pub(crate) fn shown_at(self, shown_path: Path) -> Self {
        Self { shown_path, ..self }
    }

    pub(crate) fn shown_path(&self) -> &Path {
        &self.cover.as_deref().unwrap_or(self).shown_path
    }

    /// What is secret on one side was probably no less so on the other.
    fn is_hidden(&self) -> bool {
        self.cover.is_some() || self.old.iter().chain(&self.new).any(|node| node.mask() == Some(MASK))
    }

    /// The old and the new value, as they may be shown.
    pub(crate) fn shown_values(&self) -> [Option<Node>; 2] {
        let show = |node: &Node| if self.is_hidden() { Node::from(MASK) } else { node.redacted() };
        [&self.old, &self.new].map(|side| side.as_ref().map(show))
    }

    /// Whether its path starts with these keys. A step into a list is passed over.
    pub(crate) fn is_under(&self, keys: &[&str]) -> bool {
        let mut own = self.keys();
        keys.iter().all(|key| own.next() == Some(key))
    }

    pub(crate) fn keys(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.path.segments().iter().filter_map(|segment| match segment {
            Segment::Key(key) => Some(key.as_str()),
            _ => None,
        })
    }

    /// Whether any upgrade would change it, whatever else that brings.
    pub(crate) fn is_anew(&self) -> bool {
        self.old.is_some() && self.new.as_ref().is_some_and(is_anew)
    }

    pub(crate) fn last_key(&self) -> &str {
        self.keys().next_back().unwrap_or_default()
    }

    pub(crate) fn as_change(&self) -> FieldChange<'_> {
        FieldChange { path: &self.path, old: self.old.as_ref(), new: self.new.as_ref() }
    }

    /// Whether it only writes out, or leaves out, what the server fills in. `stored` are both objects with defaults.
    pub(crate) fn is_a_default(&self, stored: &LazyCell<[Node; 2], impl FnOnce() -> [Node; 2]>) -> bool {
        self.old.is_some() != self.new.is_some()
            && stored[0].at(&self.path).is_some_and(|old| stored[1].at(&self.path) == Some(old))
    }

    /// Both values as they were typed, if both are scalars.
    pub(crate) fn texts(&self) -> Option<(Maskable, Maskable)> {
        let text = |side: &Option<Node>| {
            let scalar = side.as_ref().filter(|node| node.scalar_text().is_some())?;
            Some(scalar.maskable().hidden_if(self.is_hidden()))
        };
        text(&self.old).zip(text(&self.new))
    }

    pub(crate) fn location(&self) -> Location {
        match (&self.old, &self.new) {
            (_, Some(new)) => Location::head(first_origin(new)),
            (old, None) => Location::base(old.as_ref().and_then(first_origin)),
        }
    }

    fn to_field(&self, fold: Option<Fold>) -> Field {
        if let Some(cover) = &self.cover {
            return Field { secret: true, ..cover.to_field(None) };
        }
        let [old, new] = self.shown_values().map(|side| serde_json::to_value(side).unwrap_or_default());
        let sides = self.old.as_ref().zip(self.new.as_ref());
        Field {
            path: self.shown_path.to_string(),
            change: ChangeKind::between(&self.old, &self.new),
            old,
            new,
            secret: self.is_hidden() || sides.is_some_and(|(old, new)| !hidden_lines(old).eq(hidden_lines(new))),
            reordered: self.reordered,
            fold,
        }
    }
}

/// The deltas as a report lists them: redacted, and all that lies behind one mask as one field.
pub(crate) fn listed<'d>(
    deltas: impl IntoIterator<Item = &'d Delta>,
    fold: impl Fn(&Delta) -> Option<Fold>,
) -> Vec<Field> {
    let mut fields: Vec<Field> = deltas.into_iter().map(|delta| delta.to_field(fold(delta))).collect();
    fields.dedup_by(|a, b| a.secret && a == b);
    fields
}

/// Whether each revision makes this scalar anew.
pub(crate) fn is_anew(node: &Node) -> bool {
    node.notes().contains(&Note::Anew)
}

fn first_origin(node: &Node) -> Option<&Origin> {
    node.origin.as_ref().or_else(|| node.entries().map(|(_, child)| child).chain(node.items()).find_map(first_origin))
}

/// How two sets of Helm values differ. There a null is a value: it deletes a default.
pub(crate) fn of_values(old: Option<&Node>, new: Option<&Node>) -> Vec<Delta> {
    let empty = Node::from(foresail_yaml::Map::new());
    Walk::run(None, old.unwrap_or(&empty), new.unwrap_or(&empty))
}

/// How two Kubernetes objects differ. There a null is the same as nothing.
pub(crate) fn of_objects(old: &Node, new: &Node) -> Vec<Delta> {
    let text = |field: &str| new[field].as_str().unwrap_or_default();
    Walk::run(Some((text("apiVersion"), text("kind"))), old, new)
}

struct Walk<'a> {
    /// The API version and kind, if this is an object.
    object: Option<(&'a str, &'a str)>,
    path: Path,
    shown_path: Path,
    cover: Option<Rc<Delta>>,
    found: Vec<Delta>,
}

impl<'a> Walk<'a> {
    fn run(object: Option<(&'a str, &'a str)>, old: &Node, new: &Node) -> Vec<Delta> {
        let mut walk = Self { object, path: Path::new(), shown_path: Path::new(), cover: None, found: Vec::new() };
        if old != new {
            walk.compare(Some(&old.with_masks_spread()), Some(&new.with_masks_spread()));
        }
        walk.found
    }

    fn below(&mut self, step: Segment, shown_step: Segment, old: Option<&Node>, new: Option<&Node>) {
        self.path.push(step);
        self.shown_path.push(shown_step);
        self.compare(old, new);
        self.shown_path.pop();
        self.path.pop();
    }

    fn compare(&mut self, old: Option<&Node>, new: Option<&Node>) {
        let in_list = !matches!(self.path.segments().last(), None | Some(Segment::Key(_)));
        let counts = |node: &&Node| self.object.is_none() || in_list || !node.is_null();
        let old = old.filter(counts);
        let new = new.filter(counts);
        if old == new {
            return;
        }
        let is_masked_whole = |node: &Node| node.mask().is_some() && node.scalar_text().is_none();
        let starts_cover = self.cover.is_none() && old.into_iter().chain(new).any(is_masked_whole);
        if starts_cover {
            self.cover = Some(Rc::new(self.delta(old, new)));
        }
        match (old.map(|node| &node.value), new.map(|node| &node.value)) {
            (Some(Value::Map(_)), Some(Value::Map(_))) => self.compare_maps(old, new),
            (Some(Value::Map(map)), None) | (None, Some(Value::Map(map))) if !in_list && !map.is_empty() => {
                self.compare_maps(old, new);
            }
            (Some(Value::List(old)), Some(Value::List(new))) => self.compare_lists(old, new),
            _ if old.and_then(Node::as_i64).is_some_and(|whole| new.and_then(Node::as_i64) == Some(whole)) => {}
            _ => self.found.push(self.delta(old, new)),
        }
        if starts_cover {
            self.cover = None;
        }
    }

    fn compare_maps(&mut self, old: Option<&Node>, new: Option<&Node>) {
        let mut keys: Vec<&Text> = old.into_iter().chain(new).flat_map(Node::entries).map(|(key, _)| key).collect();
        keys.sort_unstable();
        keys.dedup();
        for key in keys {
            let [before, after] = [old, new].map(|map| map?.get(key));
            let is_secret = before.into_iter().chain(after).any(Node::has_secret_key);
            self.below(key.into(), if is_secret { MASK.into() } else { key.into() }, before, after);
        }
    }

    fn compare_lists(&mut self, old: &[Node], new: &[Node]) {
        let merge_key = self.object.and_then(|(api, kind)| foresail_kustomize::merge_key(api, kind, &self.path));
        let mut keys = merge_key.and_then(<[_]>::first).copied().into_iter().chain(["name"]);
        let Some((key, (old_names, new_names))) =
            keys.find_map(|key| Some((key, names(old, key).zip(names(new, key))?)))
        else {
            return self.compare_sequences(old, new);
        };
        if merge_key.is_none() || self.order_matters(new) {
            self.compare_order(&old_names, &new_names);
        }
        let mut item = |position: usize, name: &Maskable, old: Option<&Node>, new: Option<&Node>| {
            let step = Segment::Select { key: key.into(), value: name.expose().into() };
            let is_secret = old.into_iter().chain(new).any(|item| item[key].mask().is_some());
            self.below(step.clone(), if is_secret { position.into() } else { step }, old, new);
        };
        let [old_positions, new_positions] = [&old_names, &new_names].map(|names| positions(names));
        for (position, name) in old_names.iter().enumerate().filter(|(_, name)| !new_positions.contains_key(name)) {
            item(position, name, Some(&old[position]), None);
        }
        for (position, name) in new_names.iter().enumerate() {
            let before = old_positions.get(name).map(|&at| &old[at]);
            item(position, name, before, Some(&new[position]));
        }
    }

    /// Kubernetes treats a list with a merge key as a set, but for these.
    fn order_matters(&self, items: &[Node]) -> bool {
        let refers_back = |item: &Node| item["value"].as_str().is_some_and(|value| value.contains("$("));
        matches!(self.path.segments().last(), Some(Segment::Key(key)) if key == "initContainers")
            || items.iter().any(refers_back)
    }

    fn compare_order(&mut self, old: &[Maskable], new: &[Maskable]) {
        let shared = |ours: &[Maskable], theirs: &[Maskable]| -> Node {
            let theirs = positions(theirs);
            ours.iter().filter(|name| theirs.contains_key(name)).cloned().map(Node::from).collect()
        };
        let before = shared(old, new);
        let after = shared(new, old);
        if before != after {
            self.found.push(Delta { reordered: true, ..self.delta(Some(&before), Some(&after)) });
        }
    }

    /// Items with no name: equal ones anchor the rest, so that one insertion is one change.
    fn compare_sequences(&mut self, old: &[Node], new: &[Node]) {
        let hashes = |items: &[Node]| items.iter().map(hash).collect::<Vec<_>>();
        for operation in similar::capture_diff_slices(Algorithm::Myers, &hashes(old), &hashes(new)) {
            let (tag, mut from, mut to) = operation.as_tag_tuple();
            if tag == DiffTag::Equal {
                continue;
            }
            loop {
                let before = from.next();
                let after = to.next();
                let Some(index) = after.or(before) else { break };
                self.below(index.into(), index.into(), before.map(|at| &old[at]), after.map(|at| &new[at]));
            }
        }
    }

    fn delta(&self, old: Option<&Node>, new: Option<&Node>) -> Delta {
        let delta = Delta::new(self.path.clone(), old.cloned(), new.cloned());
        Delta { cover: self.cover.clone(), ..delta.shown_at(self.shown_path.clone()) }
    }
}

/// The real lines of a text that its mask shows otherwise.
fn hidden_lines(node: &Node) -> impl Iterator<Item = &str> {
    let lines = node.as_str().zip(node.mask()).into_iter().flat_map(|(real, shown)| real.lines().zip(shown.lines()));
    lines.filter(|(real, shown)| real != shown).map(|(real, _)| real)
}

/// What each item has under `key`, if that tells them all apart.
fn names(items: &[Node], key: &str) -> Option<Vec<Maskable>> {
    let mut seen = BTreeSet::new();
    let name = |item: &Node| {
        let name = item.get(key).filter(|name| name.scalar_text().is_some())?.maskable();
        seen.insert(name.clone()).then_some(name)
    };
    items.iter().map(name).collect()
}

fn positions(names: &[Maskable]) -> BTreeMap<&Maskable, usize> {
    names.iter().zip(0..).collect()
}

fn hash(node: &Node) -> u64 {
    let mut hasher = DefaultHasher::new();
    node.hash(&mut hasher);
    hasher.finish()
}

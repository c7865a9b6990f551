//! Finds the fields in which two nodes differ. This is the one place that looks behind masks.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use foresail_kube::immutable::FieldChange;
use foresail_yaml::{MASK, Node, Origin, Path, Segment, Text, Value};
use similar::{Algorithm, DiffTag};

use crate::{ChangeKind, Field, Fold, Location};

/// One field that differs, redacted.
#[derive(Debug, Clone)]
pub(crate) struct Delta {
    pub(crate) path: Path,
    pub(crate) old: Option<Node>,
    pub(crate) new: Option<Node>,
    pub(crate) secret: bool,
    pub(crate) reordered: bool,
}

impl Delta {
    pub(crate) fn new(path: Path, old: Option<Node>, new: Option<Node>) -> Self {
        Self { path, old, new, secret: false, reordered: false }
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

    pub(crate) fn last_key(&self) -> &str {
        self.keys().next_back().unwrap_or_default()
    }

    pub(crate) fn as_change(&self) -> FieldChange<'_> {
        FieldChange { path: &self.path, old: self.old.as_ref(), new: self.new.as_ref() }
    }

    /// Both values as they were typed, if both are scalars.
    pub(crate) fn texts(&self) -> Option<(String, String)> {
        let text = |side: &Option<Node>| Some(side.as_ref()?.scalar_text()?.into_owned());
        text(&self.old).zip(text(&self.new))
    }

    pub(crate) fn location(&self) -> Location {
        match (&self.old, &self.new) {
            (_, Some(new)) => Location::head(first_origin(new)),
            (old, None) => Location::base(old.as_ref().and_then(first_origin)),
        }
    }

    pub(crate) fn to_field(&self, fold: Option<Fold>) -> Field {
        let json = |side: &Option<Node>| serde_json::to_value(side).unwrap_or_default();
        Field {
            path: self.path.to_string(),
            change: ChangeKind::between(&self.old, &self.new),
            old: json(&self.old),
            new: json(&self.new),
            secret: self.secret,
            reordered: self.reordered,
            fold,
        }
    }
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
    found: Vec<Delta>,
}

impl<'a> Walk<'a> {
    fn run(object: Option<(&'a str, &'a str)>, old: &Node, new: &Node) -> Vec<Delta> {
        let mut walk = Self { object, path: Path::new(), found: Vec::new() };
        walk.compare(Some(old), Some(new));
        walk.found
    }

    fn below(&mut self, step: Segment, old: Option<&Node>, new: Option<&Node>) {
        self.path.push(step);
        self.compare(old, new);
        self.path.pop();
    }

    fn compare(&mut self, old: Option<&Node>, new: Option<&Node>) {
        let in_list = !matches!(self.path.segments().last(), None | Some(Segment::Key(_)));
        let counts = |node: &&Node| self.object.is_none() || in_list || !node.is_null();
        let (old, new) = (old.filter(counts), new.filter(counts));
        if old == new {
            return;
        }
        if old.into_iter().chain(new).any(|node| node.mask().is_some()) {
            return self.record(old, new);
        }
        match (old.map(|node| &node.value), new.map(|node| &node.value)) {
            (Some(Value::Map(_)), Some(Value::Map(_))) => self.compare_maps(old, new),
            (Some(Value::Map(map)), None) | (None, Some(Value::Map(map))) if !in_list && !map.is_empty() => {
                self.compare_maps(old, new);
            }
            (Some(Value::List(old)), Some(Value::List(new))) => self.compare_lists(old, new),
            _ if old.and_then(Node::as_i64).is_some_and(|whole| new.and_then(Node::as_i64) == Some(whole)) => {}
            _ => self.record(old, new),
        }
    }

    fn compare_maps(&mut self, old: Option<&Node>, new: Option<&Node>) {
        let mut keys: Vec<&Text> = old.into_iter().chain(new).flat_map(Node::entries).map(|(key, _)| key).collect();
        keys.sort_unstable();
        keys.dedup();
        for key in keys {
            self.below(key.into(), old.and_then(|map| map.get(key)), new.and_then(|map| map.get(key)));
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
        let step = |name: &Text| Segment::Select { key: key.into(), value: name.clone() };
        if merge_key.is_none() || self.order_matters(new) {
            self.compare_order(&old_names, &new_names);
        }
        for (name, item) in old_names.iter().zip(old).filter(|(name, _)| !new_names.contains(name)) {
            self.below(step(name), Some(item), None);
        }
        for (name, item) in new_names.iter().zip(new) {
            self.below(step(name), old_names.iter().position(|other| other == name).map(|at| &old[at]), Some(item));
        }
    }

    /// Kubernetes treats a list with a merge key as a set, but for these.
    fn order_matters(&self, items: &[Node]) -> bool {
        let refers_back = |item: &Node| item["value"].as_str().is_some_and(|value| value.contains("$("));
        matches!(self.path.segments().last(), Some(Segment::Key(key)) if key == "initContainers")
            || items.iter().any(refers_back)
    }

    fn compare_order(&mut self, old: &[Text], new: &[Text]) {
        let shared = |ours: &[Text], theirs: &[Text]| -> Node {
            ours.iter().filter(|name| theirs.contains(name)).cloned().map(Node::from).collect()
        };
        let (old, new) = (shared(old, new), shared(new, old));
        if old != new {
            self.found.push(Delta { reordered: true, ..Delta::new(self.path.clone(), Some(old), Some(new)) });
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
                let (before, after) = (from.next(), to.next());
                let Some(index) = after.or(before) else { break };
                self.below(index.into(), before.map(|at| &old[at]), after.map(|at| &new[at]));
            }
        }
    }

    fn record(&mut self, old: Option<&Node>, new: Option<&Node>) {
        // What is secret on one side was probably no less so on the other.
        let is_hidden = old.into_iter().chain(new).any(|node| node.mask() == Some(MASK));
        let show = |node: &Node| match is_hidden {
            true => Node::from(MASK).with_origin(node.origin.clone()),
            false => node.redacted(),
        };
        let secret = is_hidden || old.zip(new).is_some_and(|(old, new)| !hidden_lines(old).eq(hidden_lines(new)));
        self.found.push(Delta { secret, ..Delta::new(self.path.clone(), old.map(show), new.map(show)) });
    }
}

/// The real lines of a text that its mask shows otherwise.
fn hidden_lines(node: &Node) -> impl Iterator<Item = &str> {
    let lines = node.as_str().zip(node.mask()).into_iter().flat_map(|(real, shown)| real.lines().zip(shown.lines()));
    lines.filter(|(real, shown)| real != shown).map(|(real, _)| real)
}

/// What each item has under `key`, if that tells them all apart and may be shown.
fn names(items: &[Node], key: &str) -> Option<Vec<Text>> {
    let mut seen = HashSet::new();
    let name = |item: &Node| {
        let name = item.get(key).filter(|name| item.mask().or(name.mask()).is_none())?;
        Some(Text::from(&*name.scalar_text()?)).filter(|name| seen.insert(name.clone()))
    };
    items.iter().map(name).collect()
}

fn hash(node: &Node) -> u64 {
    let mut hasher = DefaultHasher::new();
    node.hash(&mut hasher);
    hasher.finish()
}

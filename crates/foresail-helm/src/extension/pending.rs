//! Which strings are templates, and in whose scope.
//!
//! Each such string gets a numbered note in the layer that sets it. The note goes wherever coalescing takes the string.

use foresail_yaml::{Node, Note, Path, Segment, Text, Value};

use crate::chart::SYNTAX;
use crate::values::Instance;

struct Entry {
    /// The chart whose defaults set it; `None` for the release.
    layer: Option<Vec<Text>>,
    /// Where it is in that layer.
    path: Path,
    original: Node,
    /// The chart that expands it where it is set. Without one, subcharts may still expand their copies of a global.
    home: Option<Vec<Text>>,
}

#[derive(Default)]
pub(super) struct Pending(Vec<Entry>);

/// The number of a string that is waiting to be expanded.
pub(super) fn id_of(node: &Node) -> Option<usize> {
    match node.as_str().and(node.notes().last())? {
        Note::Pending(id) => Some(*id),
        _ => None,
    }
}

/// Calls `visit` for each string in `node` that may be expanded.
pub(super) fn for_each_template(node: &Node, path: &mut Path, visit: &mut impl FnMut(&Path, &Node)) {
    if node.mask().is_some() || node.notes().contains(&Note::Literal) {
        return;
    }
    let mut descend = |segment: Segment, inner: &Node| {
        path.push(segment);
        for_each_template(inner, path, visit);
        path.pop();
    };
    match &node.value {
        Value::List(items) => items.iter().enumerate().for_each(|(index, item)| descend(index.into(), item)),
        Value::Map(map) => map.iter().for_each(|(key, item)| descend(key.into(), item)),
        Value::String(text) if SYNTAX.has_actions(text.as_bytes()) => visit(path, node),
        _ => {}
    }
}

/// The outermost chart that opts in, among those from `start` down along `path`, which starts at the top.
fn outermost(charts: &Instance<'_>, start: &[Text], path: &[Segment]) -> Option<Vec<Text>> {
    let mut keys = start.to_vec();
    let mut chart = charts.at(start)?;
    while !chart.chart.metadata().expand_values {
        let Segment::Key(key) = path.get(keys.len())? else { return None };
        chart = chart.child(key)?;
        keys.push(key.clone());
    }
    Some(keys)
}

impl Pending {
    pub(super) fn mark(charts: &mut Instance<'_>, given: &mut Node, expands_given: bool) -> Self {
        let mut entries = Vec::new();
        let opting = charts.all().into_iter().filter(|(_, chart)| chart.chart.extensions_used().expand_values);
        for (layer, values) in opting.map(|(keys, chart)| (Some(keys), &chart.defaults)).chain([(None, &*given)]) {
            let start = layer.as_deref().unwrap_or_default();
            for_each_template(values, &mut Path::new(), &mut |path, node| {
                let from_top: Vec<_> = start.iter().map(Segment::from).chain(path.segments().iter().cloned()).collect();
                let home = if layer.is_none() && expands_given {
                    Some(Vec::new())
                } else {
                    outermost(charts, start, &from_top)
                };
                entries.push(Entry { layer: layer.clone(), path: path.clone(), original: node.clone(), home });
            });
        }
        for (id, entry) in entries.iter().enumerate() {
            if let Some(node) = entry.node(charts, given) {
                node.add_note(Note::Pending(id));
            }
        }
        Self(entries)
    }

    /// The chart that expands string `id`, which was found at `path` in the coalesced values.
    pub(super) fn scope(&self, id: usize, path: &Path, charts: &Instance<'_>) -> Option<Vec<Text>> {
        let entry = self.0.get(id)?;
        entry.home.clone().or_else(|| outermost(charts, entry.layer.as_deref().unwrap_or_default(), path.segments()))
    }

    /// The string as it was set.
    pub(super) fn original(&self, id: usize) -> &Node {
        &self.0[id].original
    }

    /// Puts `expanded` in the layer that set the string, unless it is only some subchart's view of a global.
    pub(super) fn settle(&self, id: usize, expanded: &Node, charts: &mut Instance<'_>, given: &mut Node) -> bool {
        let entry = &self.0[id];
        entry.home.is_some() && entry.node(charts, given).map(|node| *node = expanded.clone()).is_some()
    }

    /// Takes the notes off the strings that stay as they were typed.
    pub(super) fn unmark(&self, charts: &mut Instance<'_>, given: &mut Node) {
        for (id, entry) in self.0.iter().enumerate() {
            if let Some(node) = entry.node(charts, given).filter(|node| id_of(node) == Some(id)) {
                *node = entry.original.clone();
            }
        }
    }
}

impl Entry {
    fn node<'n>(&self, charts: &'n mut Instance<'_>, given: &'n mut Node) -> Option<&'n mut Node> {
        match &self.layer {
            Some(keys) => charts.at_mut(keys)?.defaults.at_mut(&self.path),
            None => given.at_mut(&self.path),
        }
    }
}

//! Why a value is what it is.

use std::collections::BTreeSet;

use foresail_engine::{Gate, Redacted};
use foresail_yaml::{MASK, Map, Node, Note, Origin, Path, json};

use super::one_line;

/// The longest value that the text form shows whole.
const MAX_SHOWN: usize = 100;

pub(crate) struct Explanation {
    path: Path,
    /// The value that holds, then those that it overrode, the latest first.
    settings: Vec<Setting>,
}

struct Setting {
    value: Redacted<Node>,
    origin: Option<Origin>,
    /// `spec.values`, `patch`, `valuesFrom`, `map.yaml` or `chart default`.
    layer: &'static str,
    notes: Vec<String>,
}

impl Explanation {
    /// One for each leaf of `values`, which stand at `start` in the values of `release`.
    pub(crate) fn all(values: &Node, start: &Path, release: &Node, gate: &Gate) -> Vec<Self> {
        let mut inline = BTreeSet::new();
        collect_origins(&release["spec"]["values"], &mut inline);
        let setting = |node: &Node, is_secret: bool| {
            let file = node.origin.as_ref().map(|origin| origin.file.name());
            let layer = match &node.origin {
                _ if node.notes().iter().any(|note| matches!(note, Note::ValuesFrom(_))) => "valuesFrom",
                _ if node.notes().contains(&Note::ValuesFile) => "valuesFiles",
                Some(origin)
                    if inline.contains(origin) && file == release.origin.as_ref().map(|own| own.file.name()) =>
                {
                    "spec.values"
                }
                Some(origin) if inline.contains(origin) => "patch",
                _ if file.is_some_and(|file| file.rsplit('/').next() == Some("map.yaml")) => "map.yaml",
                _ if file.is_some() && file == release.origin.as_ref().map(|own| own.file.name()) => "valuesFrom",
                _ => "chart default",
            };
            // What a secret overrode was probably no less secret, unless the chart has it for all to see.
            let mut value = node.clone();
            if is_secret && layer != "chart default" && value.mask().is_none() {
                value.set_mask(MASK);
            }
            Setting {
                value: gate.node(&value),
                origin: node.origin.clone(),
                layer,
                notes: node.notes().iter().filter_map(described).collect(),
            }
        };
        let mut all = Vec::new();
        let mut explain = |path: &Path, leaf: &Node, overrode: Vec<&Node>| {
            let mut seen = BTreeSet::new();
            // Flux merges `spec.values` more than once.
            let history = std::iter::once(leaf).chain(overrode).filter(|node| seen.insert(node.origin.clone()));
            let path = start.segments().iter().chain(path.segments()).cloned().collect();
            all.push(Self { path, settings: history.map(|node| setting(node, leaf.mask().is_some())).collect() });
        };
        values.for_each_leaf(|path, leaf| explain(path, leaf, overridden(values, path)));
        all
    }

    pub(crate) fn to_text(&self) -> String {
        let mut text = String::new();
        for (index, setting) in self.settings.iter().enumerate() {
            let mut value = one_line(&json::to_string_raw(&setting.value));
            if let Some((cut, _)) = value.char_indices().nth(MAX_SHOWN) {
                value.replace_range(cut.., "…");
            }
            let place = setting
                .origin
                .as_ref()
                .map(|origin| format!(" at {}:{}", one_line(origin.file.name()), origin.line))
                .unwrap_or_default();
            text += &match index {
                0 => format!("{}: {value}\n  set by {}{place}\n", one_line(&self.path.to_string()), setting.layer),
                _ => format!("  overrides {value} from {}{place}\n", setting.layer),
            };
            text.extend(setting.notes.iter().map(|note| format!("    {}\n", one_line(note))));
        }
        text
    }

    pub(crate) fn to_json(&self) -> Node {
        let mut settings = self.settings.iter().map(|setting| {
            Map::from_iter([
                ("value", Node::clone(&setting.value)),
                ("source", setting.layer.into()),
                ("file", setting.origin.as_ref().map(|origin| origin.file.name().into()).unwrap_or_default()),
                ("line", setting.origin.as_ref().map(|origin| i64::from(origin.line).into()).unwrap_or_default()),
                ("notes", setting.notes.iter().map(|note| note.as_str().into()).collect::<Vec<Node>>().into()),
            ])
        });
        let mut fields = settings.next().unwrap_or_default();
        fields.insert("path", self.path.to_string());
        fields.insert("overrides", settings.map(Node::from).collect::<Vec<_>>());
        fields.into()
    }
}

fn described(note: &Note) -> Option<String> {
    match note {
        Note::ValuesFrom(reference) => Some(format!("from {reference}")),
        Note::Mapped => Some("mapped by map.yaml".to_owned()),
        Note::Literal => Some("taken literally".to_owned()),
        Note::Computed(how) => Some(how.to_string()),
        Note::ValuesFile | Note::Pending(_) | Note::Ordered => None,
    }
}

/// What stood at `path` before, also in a list or a map that was replaced whole.
fn overridden<'a>(values: &'a Node, path: &Path) -> Vec<&'a Node> {
    let segments = path.segments();
    let earlier = |depth: usize| {
        let (above, below): (Path, Path) =
            (segments[..depth].iter().cloned().collect(), segments[depth..].iter().cloned().collect());
        let history = std::iter::successors(values.at(&above).and_then(Node::replaced), |node| node.replaced());
        // A mask covers all that is below it, so nothing is taken out from under one.
        history.filter_map(move |node| {
            if node.mask().is_some() { Some(node) } else { node.redacted().at(&below).and(node.at(&below)) }
        })
    };
    (0..=segments.len()).rev().flat_map(earlier).collect()
}

fn collect_origins(node: &Node, origins: &mut BTreeSet<Origin>) {
    origins.extend(node.origin.clone());
    let below = node.items().iter().chain(node.entries().map(|(_, child)| child));
    below.chain(node.replaced()).for_each(|child| collect_origins(child, origins));
}

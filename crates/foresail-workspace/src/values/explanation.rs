//! Why a value is what it is.

use std::collections::BTreeSet;

use foresail_engine::{Gate, Redacted};
use foresail_flux::HelmRelease;
use foresail_yaml::{MASK, Node, Note, Origin, Path};

/// Why one value is what it is.
#[derive(Debug)]
#[non_exhaustive]
pub struct Explanation {
    /// Where it is in the release's values.
    pub path: Path,
    /// What gave it the value that holds.
    pub assignment: Assignment,
    /// What that overrode, the latest first.
    pub overridden: Vec<Assignment>,
}

/// One place that sets a value.
#[derive(Debug)]
#[non_exhaustive]
pub struct Assignment {
    /// What it sets it to.
    pub value: Redacted<Node>,
    /// Its line.
    pub origin: Option<Origin>,
    /// The kind of place.
    pub layer: Layer,
    /// What else is behind it, for a person: the object in `valuesFrom`, a variable, a `tval` chain.
    pub notes: Vec<String>,
}

/// The kinds of place that set values.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Layer {
    /// The chart's `values.yaml`.
    ChartDefault,
    /// One of the release's `valuesFiles`.
    ValuesFiles,
    /// A ConfigMap or Secret in `valuesFrom`.
    ValuesFrom,
    /// The HelmRelease's own file.
    SpecValues,
    /// A patch of the HelmRelease.
    Patch,
    /// The chart's `map.yaml`.
    Map,
}

impl Layer {
    /// Its name in output.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::ChartDefault => "chart default",
            Self::ValuesFiles => "valuesFiles",
            Self::ValuesFrom => "valuesFrom",
            Self::SpecValues => "spec.values",
            Self::Patch => "patch",
            Self::Map => "map.yaml",
        }
    }

    /// `inline` has the origins of all that is or was in the `spec.values` of `release`.
    fn of(node: &Node, release: &Node, inline: &BTreeSet<Origin>) -> Self {
        let noted = node.notes().iter().find_map(|note| match note {
            Note::ValuesFrom(_) => Some(Self::ValuesFrom),
            Note::ValuesFile => Some(Self::ValuesFiles),
            Note::Mapped => Some(Self::Map),
            _ => None,
        });
        let own_file = release.origin.as_ref().map(|own| own.file.name());
        noted.unwrap_or_else(|| match node.origin.as_ref().filter(|origin| inline.contains(origin)) {
            Some(origin) if Some(origin.file.name()) == own_file => Self::SpecValues,
            Some(_) => Self::Patch,
            None => Self::ChartDefault,
        })
    }
}

impl Explanation {
    /// One for each leaf of `values`, which stand at `start` in the values of `release`.
    pub(super) fn all(values: &Node, start: &Path, release: &Node, gate: &Gate) -> Vec<Self> {
        let mut inline = BTreeSet::new();
        collect_origins(HelmRelease(release).values(), &mut inline);
        let assignment = |node: &Node, is_secret: bool| {
            let layer = Layer::of(node, release, &inline);
            // What a secret overrode was probably no less secret, unless the chart has it for all to see.
            let mut value = node.clone();
            if is_secret && layer != Layer::ChartDefault && value.mask().is_none() {
                value.set_mask(MASK);
            }
            Assignment {
                value: gate.node(&value),
                origin: node.origin.clone(),
                layer,
                notes: node.notes().iter().filter_map(described).collect(),
            }
        };
        let mut all = Vec::new();
        values.for_each_leaf(|path, leaf| {
            let is_secret = leaf.mask().is_some();
            // Flux merges `spec.values` more than once.
            let mut seen = BTreeSet::from([leaf.origin.clone()]);
            let earlier = overridden(values, path).into_iter().filter(|node| seen.insert(node.origin.clone()));
            all.push(Self {
                path: start.segments().iter().chain(path.segments()).cloned().collect(),
                assignment: assignment(leaf, is_secret),
                overridden: earlier.map(|node| assignment(node, is_secret)).collect(),
            });
        });
        all
    }
}

fn described(note: &Note) -> Option<String> {
    match note {
        Note::ValuesFrom(reference) => Some(format!("from {reference}")),
        Note::Mapped => Some("mapped by map.yaml".to_owned()),
        Note::Literal => Some("taken literally".to_owned()),
        Note::Computed(how) => Some(how.to_string()),
        Note::ValuesFile | Note::Pending(_) | Note::Ordered | Note::Anew => None,
    }
}

/// What stood at `path` before, also in a list or a map that was replaced whole.
fn overridden<'a>(values: &'a Node, path: &Path) -> Vec<&'a Node> {
    let segments = path.segments();
    let earlier = |depth: usize| {
        let above: Path = segments[..depth].iter().cloned().collect();
        let below: Path = segments[depth..].iter().cloned().collect();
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

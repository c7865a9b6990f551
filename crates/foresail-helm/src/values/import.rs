//! `import-values`.

use foresail_yaml::{Map, Node, Path};

use super::{Coalescer, History, Nulls};
use crate::Import;

/// What a chart takes over from the defaults of its subcharts.
pub(super) struct Imports {
    coalescer: Coalescer,
    values: Node,
    /// Helm imports a map without copying it, so what a later import adds to it shows in the subchart that it came
    /// from. These are the paths of each such map, here and in the defaults.
    shared: Vec<(Path, Path)>,
}

impl Imports {
    pub(super) fn new(history: History) -> Self {
        Self { coalescer: Coalescer { nulls: Nulls::Keep, history }, values: Map::new().into(), shared: Vec::new() }
    }

    /// Imports from `subchart`, whose values are in `defaults`. An earlier import beats a later one.
    pub(super) fn add(&mut self, defaults: &mut Node, subchart: &str, import: &Import) {
        let from: Path = subchart.split('.').chain(import.child.split('.')).collect();
        let Some(table) = defaults.at_mut(&from).filter(|table| table.as_map().is_some()) else { return };
        let keys = || import.parent.split('.').filter(|_| import.parent != ".");
        let earlier = keys().try_fold(&self.values, |node, key| node.as_map().map_or(Some(node), |map| map.get(key)));
        meet(earlier, table, (keys().collect(), from), &mut self.shared);
        let placed = keys().rev().fold(table.clone(), |inner, key| Map::from_iter([(key, inner)]).into());
        self.coalescer.fill(&mut self.values, &placed);
        for (here, there) in &self.shared {
            if let Some((imported, source)) = self.values.at(here).zip(defaults.at_mut(there)) {
                source.value = imported.value.clone();
            }
        }
    }

    /// The chart's own values beat the imports.
    pub(super) fn lay_under(&self, defaults: &mut Node) {
        self.coalescer.fill(defaults, &self.values);
    }
}

/// Notes the maps in `table` that nothing `earlier` stands in the way of. An earlier null is written into `table` too.
fn meet(earlier: Option<&Node>, table: &mut Node, paths: (Path, Path), shared: &mut Vec<(Path, Path)>) {
    let Some(earlier) = earlier else { return shared.push(paths) };
    let (Some(earlier), Some(table)) = (earlier.as_map(), table.as_map_mut()) else { return };
    for (key, null) in earlier.iter().filter(|(_, node)| node.is_null()) {
        table.insert(key.clone(), null.clone());
    }
    for (key, inner) in table.iter_mut().filter(|(_, inner)| inner.as_map().is_some()) {
        meet(earlier.get(key), inner, (paths.0.join(&**key), paths.1.join(&**key)), shared);
    }
}

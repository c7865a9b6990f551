//! `import-values`.

use foresail_yaml::{Map, Node, Path};

use super::{Coalescer, History, Instance, Nulls};
use crate::Import;
use crate::error::Result;

/// Deepest chart first, makes the subcharts' defaults, and what is imported from them, part of each chart's own.
pub(super) fn import_values(chart: &mut Instance<'_>, history: History) -> Result<()> {
    chart.children.iter_mut().try_for_each(|child| import_values(child, history))?;
    // An empty list of dependencies counts for something until Helm arranges it.
    if chart.dependencies.is_empty() && (chart.is_arranged || chart.chart.metadata().dependencies.is_none()) {
        return Ok(());
    }
    let mut defaults = Coalescer { nulls: Nulls::Keep, history }.chart(chart, Map::new().into())?;
    let mut imports = Imports::new(history);
    for dependency in &chart.dependencies {
        let name = if chart.is_arranged { dependency.key() } else { &dependency.name };
        dependency.imports.iter().for_each(|import| imports.add(&mut defaults, name, import));
    }
    imports.lay_under(&mut defaults);
    chart.defaults = defaults;
    Ok(())
}

/// What a chart takes over from the defaults of its subcharts.
struct Imports {
    coalescer: Coalescer,
    values: Node,
    /// Helm imports a map without copying it, so what a later import adds to it shows in the subchart that it came
    /// from. These are the paths of each such map, here and in the defaults.
    shared: Vec<(Path, Path)>,
}

impl Imports {
    fn new(history: History) -> Self {
        Self { coalescer: Coalescer { nulls: Nulls::Keep, history }, values: Map::new().into(), shared: Vec::new() }
    }

    /// Imports from `subchart`, whose values are in `defaults`. An earlier import beats a later one.
    fn add(&mut self, defaults: &mut Node, subchart: &str, import: &Import) {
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
    fn lay_under(&self, defaults: &mut Node) {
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

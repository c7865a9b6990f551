//! The way back to Helm itself.

use foresail_yaml::{Node, Path, Text};

use crate::error::Result;
use crate::render::World;
use crate::values::{self, GLOBAL, History, Resolved};
use crate::{Chart, Context, Error, ErrorKind};

/// The values to give Helm, which ignores `map.yaml` and `expandValues`, so that it renders what [`render`](crate::render)
/// does: `values`, expanded, with whatever the extensions changed in the defaults.
///
/// It fails where no values can do that: when a subchart expands a global that its parent leaves as typed.
pub fn stock_values(chart: &Chart, values: &Node, context: &Context<'_>) -> Result<Node> {
    let wanted = values::resolve(chart, values, &World::new(context), History::Forget)?;
    let stock_context = Context { extensions: false, ..context.clone() };
    let stock = |given: &Node| values::resolve(chart, given, &World::new(&stock_context), History::Forget);
    let mut given = wanted.given.clone();
    switch_alike(&wanted, &mut given, stock)?;
    // A subchart inherits its globals, so they are set for it alone only if they still differ afterwards.
    for globals in [Globals::Inherited, Globals::Own] {
        let found = stock(&given)?.values;
        for (path, node) in differences(&wanted, &found, globals) {
            *path.iter().fold(&mut given, |inner, key| inner.entry(key)) = node;
        }
    }
    let left = differences(&wanted, &stock(&given)?.values, Globals::Own);
    let Some((keys, node)) = left.first() else { return Ok(given) };
    let path: Path = keys.iter().collect();
    let message = format_args!("no values make Helm itself give `{path}` what the extensions give it");
    Err(Error::new(ErrorKind::Extension, message).at(node.origin.as_ref()))
}

/// Sets the conditions and tags that the extensions decided otherwise than the defaults do.
fn switch_alike<'c>(
    wanted: &Resolved<'_>,
    given: &mut Node,
    stock: impl Fn(&Node) -> Result<Resolved<'c>>,
) -> Result<()> {
    for (keys, chart) in wanted.charts.all().into_iter().filter(|(_, chart)| !chart.switches.is_empty()) {
        let found = stock(given)?.charts;
        for (path, is_on) in &chart.switches {
            if !found.at(&keys).is_some_and(|same| same.switches.contains(&(path.clone(), *is_on))) {
                *path.split('.').fold(&mut *given, Node::entry) = (*is_on).into();
            }
        }
    }
    Ok(())
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Globals {
    Inherited,
    Own,
}

/// What to set so that `found` becomes what is wanted. Null deletes.
fn differences(wanted: &Resolved<'_>, found: &Node, globals: Globals) -> Vec<(Vec<Text>, Node)> {
    let switches: Vec<_> = wanted.charts.all().into_iter().flat_map(|(_, chart)| &chart.switches).collect();
    let is_switch = |keys: &Vec<Text>| switches.iter().any(|(path, _)| path.split('.').take(keys.len()).eq(keys));
    let mut all = Vec::new();
    let mut pending = vec![(Vec::new(), &wanted.values, found, Some(&wanted.charts))];
    while let Some((keys, wanted, found, chart)) = pending.pop() {
        let below = |key: &Text| keys.iter().chain([key]).cloned().collect();
        let is_inherited =
            |key: &str| globals == Globals::Inherited && key == GLOBAL && chart.is_some() && !keys.is_empty();
        for (key, node) in wanted.entries().filter(|(key, node)| !is_inherited(key) && found.get(key) != Some(node)) {
            match found.get(key).filter(|other| other.as_map().is_some() && node.as_map().is_some()) {
                Some(other) => pending.push((below(key), node, other, chart.and_then(|chart| chart.child(key)))),
                None => all.push((below(key), node.clone())),
            }
        }
        // What a subchart that is switched off leaves behind is its switch, which must stay.
        let extra = found.entries().filter(|(key, _)| wanted.get(key).is_none() && !is_switch(&below(key)));
        all.extend(extra.map(|(key, _)| (below(key), Node::null())));
    }
    all
}

//! Laying defaults under what is given. Maps are copied on write, so only the paths that meet are touched.

use foresail_yaml::{Map, Node, Text};

use super::Instance;
use crate::error::Result;
use crate::{Error, ErrorKind};

pub(crate) const GLOBAL: &str = "global";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Nulls {
    /// A given null deletes the default, and the defaults lose their own nulls.
    Delete,
    Keep,
}

/// Whether a value remembers the default that it [replaced](Node::replaced).
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum History {
    Keep,
    Forget,
}

#[derive(Clone, Copy)]
pub(crate) struct Coalescer {
    pub(crate) nulls: Nulls,
    pub(crate) history: History,
}

impl Coalescer {
    /// `values` with the defaults of `chart` and of all its subcharts.
    pub(crate) fn chart(self, chart: &Instance<'_>, mut values: Node) -> Result<Node> {
        self.own_defaults(chart, &mut values);
        for child in &chart.children {
            let mut own = values.make_map().remove(&child.name).unwrap_or_else(|| Map::new().into());
            if own.as_map().is_none() {
                let name = &child.name;
                let found = own.type_name();
                let message =
                    format_args!("type mismatch on {name}: the values of a subchart must be a map, but are {found}");
                return Err(Error::new(ErrorKind::Values, message).at(own.origin.as_ref()));
            }
            self.inherit_globals(&mut own, values.get(GLOBAL));
            let own = self.chart(child, own)?;
            share_deep_globals(&mut values, &own);
            values.make_map().insert(child.name.clone(), own);
        }
        spread_deep_globals(chart, &mut values);
        Ok(values)
    }

    fn own_defaults(self, chart: &Instance<'_>, values: &mut Node) {
        let cleaned = if self.nulls == Nulls::Delete { without_nulls(&chart.defaults) } else { None };
        let defaults = cleaned.as_ref().unwrap_or(&chart.defaults);
        let mut deleted = Vec::new();
        for (key, given) in values.make_map().iter_mut() {
            if given.is_null() && self.nulls == Nulls::Delete && chart.defaults.get(key).is_some() {
                deleted.push(key.clone());
            } else if chart.child(key).is_some()
                && let Some(default) = chart.defaults.get(key)
            {
                // Under a subchart's key, nulls wait for that subchart's turn, the parent's own too.
                Self { nulls: Nulls::Keep, ..self }.fill(given, default);
            } else if let Some(default) = defaults.get(key) {
                self.fill(given, default);
            }
        }
        complete(values, defaults, &deleted);
    }

    /// Lays `default` under `given`.
    pub(crate) fn fill(self, given: &mut Node, default: &Node) {
        let (Some(map), Some(defaults)) = (given.as_map_mut(), default.as_map()) else {
            return self.remember(given, default);
        };
        if map.is_shared_with(defaults) {
            return;
        }
        let mut deleted = Vec::new();
        for (key, given) in map.iter_mut() {
            match defaults.get(key) {
                Some(default) if self.nulls == Nulls::Delete && given.is_null() && !default.is_null() => {
                    deleted.push(key.clone())
                }
                Some(default) => self.fill(given, default),
                None => {}
            }
        }
        complete(given, default, &deleted);
    }

    fn remember(self, given: &mut Node, default: &Node) {
        // Helm lays a subchart's defaults under the values once for each chart above it.
        let is_known =
            || std::iter::successors(Some(&*given), |node| node.replaced()).any(|node| node.origin == default.origin);
        if self.history == History::Keep && !is_known() {
            given.set_replaced(default.clone());
        }
    }

    /// The parent's globals beat the subchart's, except where only one of the two is a map.
    fn inherit_globals(self, values: &mut Node, parent: Option<&Node>) {
        if [values.get(GLOBAL), parent].into_iter().flatten().any(|global| global.as_map().is_none()) {
            return;
        }
        let own = values.entry(GLOBAL).make_map();
        for (key, inherited) in parent.into_iter().flat_map(Node::entries) {
            let mut inherited = inherited.clone();
            match own.get(key) {
                Some(present) if present.as_map().is_some() != inherited.as_map().is_some() => continue,
                Some(present) => Self { nulls: Nulls::Keep, ..self }.fill(&mut inherited, present),
                None => {}
            }
            own.insert(key.clone(), inherited);
        }
    }
}

/// Adds the defaults that `given` lacks, and takes out the `deleted` keys.
fn complete(given: &mut Node, defaults: &Node, deleted: &[Text]) {
    let (Some(map), Some(defaults)) = (given.as_map_mut(), defaults.as_map()) else { return };
    let mut merged = defaults.clone();
    for (key, node) in map.iter() {
        merged.insert(key.clone(), node.clone());
    }
    if !deleted.is_empty() {
        merged.retain(|key, _| !deleted.contains(key));
    }
    *map = merged;
}

/// A map without the nulls in it and in the maps below it; `None` if there are none. Lists are left alone.
fn without_nulls(node: &Node) -> Option<Node> {
    let mut cleaned: Option<Node> = None;
    for (key, item) in node.as_map()?.iter() {
        if item.is_null() {
            cleaned.get_or_insert_with(|| node.clone()).make_map().remove(key);
        } else if let Some(item) = without_nulls(item) {
            cleaned.get_or_insert_with(|| node.clone()).make_map().insert(key.clone(), item);
        }
    }
    cleaned
}

/// Helm copies two levels of `global` for a subchart. A map at `global.a.b` is one map for both, so it holds the
/// defaults of both. This copies those maps from `from`, wherever `to` has a map there too.
fn share_deep_globals(to: &mut Node, from: &Node) {
    for (outer, group) in from[GLOBAL].entries() {
        for (inner, shared) in group.entries() {
            if let (Some(old), Some(new)) = (to[GLOBAL][outer][inner].as_map(), shared.as_map())
                && !old.is_shared_with(new)
            {
                *to.entry(GLOBAL).entry(outer).entry(inner) = shared.clone();
            }
        }
    }
}

/// Lets earlier subcharts see what later ones added to the maps that they share.
fn spread_deep_globals(chart: &Instance<'_>, values: &mut Node) {
    let has_deep_maps =
        values[GLOBAL].entries().any(|(_, group)| group.entries().any(|(_, node)| node.as_map().is_some()));
    if has_deep_maps {
        let parent = values.clone();
        for child in &chart.children {
            let own = values.entry(&child.name);
            share_deep_globals(own, &parent);
            spread_deep_globals(child, own);
        }
    }
}

//! From the values that a release sets to those that its templates see.

mod coalesce;
mod import;
mod instance;
mod switches;
mod unread;

use foresail_yaml::Node;

pub(crate) use self::coalesce::{Coalescer, GLOBAL, History, Nulls};
pub(crate) use self::instance::Instance;
pub use self::unread::UnreadValue;
pub(crate) use self::unread::find_unread;
use crate::error::Result;
use crate::render::World;
use crate::{Chart, Context, Error, ErrorKind, extension};

/// The values that the templates would see, with the defaults of the chart and its subcharts, expanded and mapped.
///
/// Each node has its origin, what it [replaced](Node::replaced), and [notes](Node::notes) on the `map.yaml` or `tval`
/// behind it. The schemas are not checked.
pub fn effective_values(chart: &Chart, values: &Node, context: &Context<'_>) -> Result<Node> {
    Ok(resolve(chart, values, &World::new(context), History::Keep)?.values)
}

pub(crate) struct Resolved<'c> {
    /// The charts that are switched on.
    pub(crate) charts: Instance<'c>,
    /// What the release sets, expanded.
    pub(crate) given: Node,
    pub(crate) values: Node,
}

pub(crate) fn resolve<'c>(chart: &'c Chart, given: &Node, world: &World<'_>, history: History) -> Result<Resolved<'c>> {
    if !given.is_null() && given.as_map().is_none() {
        let message = format_args!("values must be a map, but are {}", given.type_name());
        return Err(Error::new(ErrorKind::Values, message).at(given.origin.as_ref()));
    }
    let mut given = given.clone();
    given.make_map();
    let mut charts = Instance::new(chart);
    let outcome = extension::apply(&mut charts, &mut given, world)?;
    switches::switch_subcharts(&mut charts, &given, "")?;
    outcome.check(&charts)?;
    import::import_values(&mut charts, history)?;
    let mut values = Coalescer { nulls: Nulls::Delete, history }.chart(&charts, given.clone())?;
    outcome.finish(&mut values);
    Ok(Resolved { charts, given, values })
}

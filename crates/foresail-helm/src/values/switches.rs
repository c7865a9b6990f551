//! `tags` and `condition`.

use foresail_yaml::{Node, Text};

use super::{Coalescer, History, Instance, Nulls};
use crate::error::Result;

/// Drops the subcharts that `tags` or a condition switch off. `prefix` leads from `values` to this chart's own.
pub(super) fn switch_subcharts(chart: &mut Instance<'_>, values: &Node, prefix: &str) -> Result<()> {
    if !chart.arrange() {
        return Ok(());
    }
    // Helm lays each chart's defaults under the *top* of the values here, so a subchart's `tags` count too.
    let trial = Coalescer { nulls: Nulls::Delete, history: History::Forget }.chart(chart, values.clone())?;
    let mut off = Vec::new();
    for dependency in &chart.dependencies {
        let switch = |path: String| at_dotted(&trial, &path).and_then(Node::as_bool).map(|is_on| (path, is_on));
        let tag = |tag: &Text| trial["tags"][tag].as_bool().map(|is_on| (format!("tags.{tag}"), is_on));
        let mut conditions = dependency.condition.trim().split(',').filter(|path| !path.is_empty());
        let decisive = conditions.find_map(|path| switch(format!("{prefix}{path}")));
        let decisive = decisive.or_else(|| dependency.tags.iter().filter_map(tag).max_by_key(|(_, is_on)| *is_on));
        off.extend(decisive.as_ref().filter(|(_, is_on)| !is_on).map(|_| dependency.key()));
        chart.switches.extend(decisive);
    }
    chart.children.retain(|child| !off.contains(&&child.name));
    chart.dependencies.retain(|dependency| !off.contains(&dependency.key()));
    chart.children.iter_mut().try_for_each(|child| {
        let prefix = format!("{prefix}{}.", child.name);
        switch_subcharts(child, &trial, &prefix)
    })
}

/// The node at a path of keys between dots.
fn at_dotted<'n>(node: &'n Node, path: &str) -> Option<&'n Node> {
    path.split('.').try_fold(node, Node::get)
}

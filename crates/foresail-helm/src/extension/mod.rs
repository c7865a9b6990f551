//! `map.yaml` and `expandValues`.
//!
//! Values come in layers: what the release sets, and each chart's defaults. Both extensions only rewrite those layers,
//! chart by chart from the top, and Helm's own steps then run on the result.

mod expand;
mod map;
mod pending;
mod stock;

use foresail_template::Session;
use foresail_yaml::{Node, Path, Text, helm};

use self::expand::{Expander, Memory};
use self::pending::Pending;
pub use self::stock::stock_values;
use crate::error::Result;
use crate::render::{TemplateFile, World};
use crate::values::{Coalescer, History, Instance, Nulls};
use crate::{Error, Extensions};

/// What can only be settled once Helm's own steps have run.
#[derive(Default)]
pub(crate) struct Outcome {
    /// The failure of each subchart that had one. It counts only if the subchart is switched on.
    failures: Vec<(Vec<Text>, Error)>,
    /// Globals that a subchart expanded for itself, by their path in the final values.
    own_globals: Vec<(Path, Node)>,
}

impl Outcome {
    pub(crate) fn check(&self, charts: &Instance<'_>) -> Result<()> {
        self.failures.iter().find(|(keys, _)| charts.at(keys).is_some()).map_or(Ok(()), |(_, error)| Err(error.clone()))
    }

    pub(crate) fn finish(&self, values: &mut Node) {
        for (path, expanded) in &self.own_globals {
            if let Some(node) = values.at_mut(path) {
                *node = expanded.clone();
            }
        }
    }
}

/// Rewrites `given` and the defaults of `charts`.
pub(crate) fn apply(charts: &mut Instance<'_>, given: &mut Node, world: &World<'_>) -> Result<Outcome> {
    let context = world.context;
    if !context.extensions || !context.expand_release_values && charts.chart.extensions_used() == Extensions::default()
    {
        return Ok(Outcome::default());
    }
    arrange_all(charts);
    // A template that doesn't parse fails its own chart's turn.
    let files = TemplateFile::all(charts, |_| Ok(()))?;
    let library = TemplateFile::library(&files);
    let pending = Pending::mark(charts, given, context.expand_release_values);
    let turns: Vec<_> = charts.all().into_iter().map(|(keys, _)| keys).collect();
    let session = world.session(&library);
    let mut rewriter = Rewriter {
        charts,
        given,
        world,
        session: &session,
        pending,
        memory: Memory::default(),
        outcome: Outcome::default(),
    };
    for keys in turns {
        match rewriter.turn(&keys) {
            Err(error) if keys.is_empty() => return Err(error),
            Err(error) => rewriter.outcome.failures.push((keys, error)),
            Ok(()) => {}
        }
    }
    rewriter.pending.unmark(rewriter.charts, rewriter.given);
    world.close(&session);
    Ok(rewriter.outcome)
}

fn arrange_all(chart: &mut Instance<'_>) {
    if chart.arrange() {
        chart.children.iter_mut().for_each(arrange_all);
    }
}

struct Rewriter<'r, 'c> {
    charts: &'r mut Instance<'c>,
    given: &'r mut Node,
    world: &'r World<'r>,
    session: &'r Session<'r>,
    pending: Pending,
    memory: Memory,
    outcome: Outcome,
}

impl Rewriter<'_, '_> {
    /// Expands, and then maps, for the chart at `keys`.
    fn turn(&mut self, keys: &[Text]) -> Result<()> {
        let Some(chart) = self.charts.at(keys).map(|instance| instance.chart) else { return Ok(()) };
        let expands = chart.metadata().expand_values || keys.is_empty() && self.world.context.expand_release_values;
        let value_map = chart.value_map()?;
        if expands || value_map.is_some() {
            chart.parsed_templates().map(drop)?;
        }
        if expands {
            for (path, id, expanded) in self.expander()?.expand_scope(keys)? {
                if !self.pending.settle(id, &expanded, self.charts, self.given) {
                    self.outcome.own_globals.push((path, expanded));
                }
            }
        }
        if let Some((file, template)) = value_map {
            let output = self.expander()?.run_map(keys, template).map_err(|error| error.at(Some(&file.origin())))?;
            let mapped = map::read(file, &output)?;
            self.memory.forget_what_depends_on(keys, &mapped);
            if let Some(instance) = self.charts.at_mut(keys) {
                helm::merge_values(&mut instance.defaults, &mapped);
            }
        }
        Ok(())
    }

    fn expander(&self) -> Result<Expander<'_>> {
        let mut values =
            Coalescer { nulls: Nulls::Delete, history: History::Forget }.chart(self.charts, self.given.clone())?;
        self.outcome.finish(&mut values);
        Ok(Expander::new(self.charts, values, &self.pending, &self.memory, self.session, self.world))
    }
}

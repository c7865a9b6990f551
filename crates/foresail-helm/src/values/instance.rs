//! The charts of one release: aliases, `tags` and `condition`.

use foresail_yaml::{Map, Node, Text};

use super::import::Imports;
use super::{Coalescer, History, Nulls};
use crate::error::Result;
use crate::{Chart, Dependency};

/// A chart as one release has it: under its alias, with the subcharts that are switched on.
#[derive(Clone)]
pub(crate) struct Instance<'c> {
    pub(crate) chart: &'c Chart,
    pub(crate) name: Text,
    pub(crate) defaults: Node,
    pub(crate) children: Vec<Self>,
    /// The declared dependencies that are switched on.
    pub(crate) dependencies: Vec<&'c Dependency>,
    /// Whether aliases have been given out. Helm stops that at a chart that declares no dependencies.
    pub(crate) is_arranged: bool,
    /// The paths from the top of the values, and what they held, that switched subcharts of this chart.
    pub(crate) switches: Vec<(String, bool)>,
}

/// The node at a path of keys between dots.
fn at_dotted<'n>(node: &'n Node, path: &str) -> Option<&'n Node> {
    path.split('.').try_fold(node, Node::get)
}

impl<'c> Instance<'c> {
    pub(crate) fn new(chart: &'c Chart) -> Self {
        Self {
            chart,
            name: chart.metadata().name.clone(),
            defaults: chart.default_values().clone(),
            children: chart.subcharts().iter().map(Self::new).collect(),
            dependencies: chart.metadata().declared().iter().collect(),
            is_arranged: false,
            switches: Vec::new(),
        }
    }

    pub(crate) fn child(&self, name: &str) -> Option<&Self> {
        self.children.iter().find(|child| child.name == name)
    }

    /// Gives the subcharts their aliases, and says whether Helm goes on to those below.
    pub(crate) fn arrange(&mut self) -> bool {
        if !self.is_arranged && self.chart.metadata().dependencies.is_some() {
            let child = |(chart, dependency): (&'c Chart, Option<&Dependency>)| Self {
                name: dependency.map_or(&chart.metadata().name, Dependency::key).clone(),
                ..Self::new(chart)
            };
            self.children = self.chart.arranged_subcharts().map(child).collect();
            self.is_arranged = true;
        }
        self.is_arranged
    }

    /// Drops the subcharts that `tags` or a condition switch off. `prefix` leads from `values` to this chart's own.
    pub(crate) fn switch_subcharts(&mut self, values: &Node, prefix: &str) -> Result<()> {
        if !self.arrange() {
            return Ok(());
        }
        // Helm lays each chart's defaults under the *top* of the values here, so a subchart's `tags` count too.
        let trial = Coalescer { nulls: Nulls::Delete, history: History::Forget }.chart(self, values.clone())?;
        let mut off = Vec::new();
        for dependency in &self.dependencies {
            let switch = |path: String| at_dotted(&trial, &path).and_then(Node::as_bool).map(|is_on| (path, is_on));
            let tag = |tag: &Text| trial["tags"][tag].as_bool().map(|is_on| (format!("tags.{tag}"), is_on));
            let mut conditions = dependency.condition.trim().split(',').filter(|path| !path.is_empty());
            let decisive = conditions.find_map(|path| switch(format!("{prefix}{path}")));
            let decisive = decisive.or_else(|| dependency.tags.iter().filter_map(tag).max_by_key(|(_, is_on)| *is_on));
            off.extend(decisive.as_ref().filter(|(_, is_on)| !is_on).map(|_| dependency.key()));
            self.switches.extend(decisive);
        }
        self.children.retain(|child| !off.contains(&&child.name));
        self.dependencies.retain(|dependency| !off.contains(&dependency.key()));
        self.children
            .iter_mut()
            .try_for_each(|child| child.switch_subcharts(&trial, &format!("{prefix}{}.", child.name)))
    }

    /// Deepest chart first, makes the subcharts' defaults, and what is imported from them, part of each chart's own.
    pub(crate) fn import_values(&mut self, history: History) -> Result<()> {
        self.children.iter_mut().try_for_each(|child| child.import_values(history))?;
        // An empty list of dependencies counts for something until Helm arranges it.
        if self.dependencies.is_empty() && (self.is_arranged || self.chart.metadata().dependencies.is_none()) {
            return Ok(());
        }
        let mut defaults = Coalescer { nulls: Nulls::Keep, history }.chart(self, Map::new().into())?;
        let mut imports = Imports::new(history);
        for dependency in &self.dependencies {
            let name = if self.is_arranged { dependency.key() } else { &dependency.name };
            dependency.imports.iter().for_each(|import| imports.add(&mut defaults, name, import));
        }
        imports.lay_under(&mut defaults);
        self.defaults = defaults;
        Ok(())
    }

    /// This chart and those below it, parents first, each with the keys that lead to its values.
    pub(crate) fn all(&self) -> Vec<(Vec<Text>, &Self)> {
        let (mut all, mut pending) = (Vec::new(), vec![(Vec::new(), self)]);
        while let Some((keys, chart)) = pending.pop() {
            let below = |child: &Self| keys.iter().chain([&child.name]).cloned().collect();
            pending.extend(chart.children.iter().rev().map(|child| (below(child), child)));
            all.push((keys, chart));
        }
        all
    }

    pub(crate) fn at(&self, keys: &[Text]) -> Option<&Self> {
        keys.iter().try_fold(self, |chart, key| chart.child(key))
    }

    pub(crate) fn at_mut(&mut self, keys: &[Text]) -> Option<&mut Self> {
        keys.iter().try_fold(self, |chart, key| chart.children.iter_mut().find(|child| child.name == *key))
    }

    /// What the names of the templates at `keys` start with: `parent/charts/sub`.
    pub(crate) fn folder_of(&self, keys: &[Text]) -> String {
        keys.iter().fold(self.name.to_string(), |folder, key| folder + "/charts/" + key)
    }
}

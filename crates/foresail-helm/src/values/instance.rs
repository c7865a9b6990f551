//! The charts of one release, under their aliases.

use foresail_yaml::{Node, Text};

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

    /// This chart and those below it, parents first, each with the keys that lead to its values.
    pub(crate) fn all(&self) -> Vec<(Vec<Text>, &Self)> {
        let mut all = Vec::new();
        let mut pending = vec![(Vec::new(), self)];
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

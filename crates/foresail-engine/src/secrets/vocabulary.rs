//! The words that a chart itself spells. They are no secret, even where a secret has them too.

use foldhash::HashSet;
use foresail_helm::Chart;
use foresail_yaml::Node;

use crate::nodes::each_text;

/// A set of runs of letters.
#[derive(Default)]
pub(crate) struct Vocabulary(HashSet<String>);

/// The runs of letters in `text`.
pub(crate) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty())
}

impl Vocabulary {
    /// Adds the words of a chart's name, templates, schema and defaults, and those of its subcharts.
    pub(crate) fn add_chart(&mut self, chart: &Chart) {
        self.add_text(&chart.metadata().name);
        for file in chart.templates().iter().chain(chart.schema()) {
            self.add_text(&String::from_utf8_lossy(&file.content));
        }
        self.add_public(chart.default_values());
        chart.subcharts().iter().for_each(|subchart| self.add_chart(subchart));
    }

    /// Adds the words of all that `node` shows.
    pub(crate) fn add_public(&mut self, node: &Node) {
        each_text(&node.redacted(), &mut |text, _| self.add_text(text));
    }

    pub(crate) fn add_text(&mut self, text: &str) {
        for word in words(text) {
            if !self.has(word) {
                self.0.insert(word.to_owned());
            }
        }
    }

    pub(crate) fn has(&self, word: &str) -> bool {
        self.0.contains(word)
    }
}

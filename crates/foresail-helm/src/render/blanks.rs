//! Whether a file of values that is missing could make YAML of a template's output.
//!
//! Nearly every template prints something that such a file could set, so that alone says nothing. But a value breaks
//! YAML by being left blank, as in `image: {{ .Values.name }}:{{ .Values.tag }}`. So each blank that the template reads
//! is filled in, and if the output is still not YAML, the fault is the template's own.

use std::rc::Rc;

use foresail_template::{Guesses, Reads};
use foresail_yaml::{Map, Node, Text, Value};

use super::document::{Document, Tally};
use super::scope::Scopes;
use super::template_file::TemplateFile;
use super::world::World;
use crate::chart::Chart;
use crate::context::Context;
use crate::values::{self, History};

/// Each costs up to four runs of the template. One that reads more gets the benefit of the doubt.
const MAX_BLANKS: usize = 250;

/// The keys that lead to a value.
type Keys = Vec<Text>;

/// A template whose output is not YAML.
pub(super) struct Broken<'a> {
    pub chart: &'a Chart,
    pub context: &'a Context<'a>,
    pub file: &'a str,
    pub placeholders: &'a [Text],
    /// The values that no file could override.
    pub known: &'a Node,
}

struct Trial {
    is_yaml: bool,
    has_branched_on_placeholder: bool,
    blanks: Vec<Keys>,
}

impl Broken<'_> {
    pub(super) fn may_be_mended(&self, values: &Node) -> bool {
        let Some(Trial { has_branched_on_placeholder: false, blanks, .. }) = self.run(values) else { return true };
        if blanks.len() > MAX_BLANKS {
            return true;
        }
        let word = Node::from("word");
        let shapes = [word.clone(), Map::from_iter([("key", word.clone())]).into(), vec![word.clone()].into()];
        let mends = |values: Node| self.run(&values).is_some_and(|trial| trial.is_yaml);
        if blanks.iter().any(|keys| shapes.iter().any(|shape| mends(filled(values, keys, shape)))) {
            return true;
        }
        // It may take several at once. One that the template refuses as a word stays blank.
        let mut all = values.clone();
        blanks.iter().any(|keys| {
            let more = filled(&all, keys, &word);
            self.run(&more).inspect(|_| all = more).is_some_and(|trial| trial.is_yaml)
        })
    }

    /// None if the template fails.
    fn run(&self, values: &Node) -> Option<Trial> {
        let guesses = Rc::new(Guesses::new(self.placeholders, false));
        let reads = Rc::<Reads>::default();
        let mut world = World::new(self.context);
        world.guesses = Some(guesses.clone());
        world.reads = Some(reads.clone());
        let resolved = values::resolve(self.chart, values, &world, History::Forget).ok()?;
        let files = TemplateFile::all(&resolved.charts, Err).ok()?;
        let library = TemplateFile::library(&files);
        let scopes = Scopes::new(&resolved.charts, &resolved.values, &world);
        let file = files.iter().find(|file| file.name == self.file)?;
        let output = file.run(&world.session(&library), scopes.root_of(file.chart), &world).ok()?;
        Some(Trial {
            is_yaml: Document::all_in(file, &output, world.context, &mut Tally::default()).is_ok(),
            has_branched_on_placeholder: guesses.count() > 0,
            blanks: blanks(&reads, &resolved.values, self.known),
        })
    }
}

/// The values that were read, are empty, and are not `known` to be.
fn blanks(reads: &Reads, values: &Node, known: &Node) -> Vec<Keys> {
    let mut found = Vec::new();
    for key in reads.asked_keys() {
        if known.get(&key).is_some_and(|known| known.as_map().is_none()) {
            continue;
        }
        let value = &values[key.as_str()];
        let below = blanks(&reads.child(&key), value, &known[key.as_str()]);
        if below.is_empty() && is_blank(value) {
            found.push(vec![key.clone()]);
        }
        found.extend(below.into_iter().map(|keys| [vec![key.clone()], keys].concat()));
    }
    found
}

fn is_blank(node: &Node) -> bool {
    match &node.value {
        Value::String(text) => text.is_empty(),
        Value::List(items) => items.is_empty(),
        Value::Map(map) => map.is_empty(),
        _ => node.is_null() || node.as_bool() == Some(false),
    }
}

fn filled(values: &Node, keys: &Keys, filler: &Node) -> Node {
    let mut values = values.clone();
    *keys.iter().fold(&mut values, |node, key| node.entry(key)) = filler.clone();
    values
}

//! Whether a release fails only for want of values that the caller doesn't know.

use std::rc::Rc;

use foresail_template::{Guesses, Reads};
use foresail_yaml::{Node, Text};

use super::blanks::Broken;
use super::document::{Document, Tally};
use super::scope::Scopes;
use super::template_file::TemplateFile;
use super::world::World;
use crate::chart::{Chart, is_partial};
use crate::context::Context;
use crate::error::ErrorKind;
use crate::values::{self, History, Resolved};

/// What is not known of a release's values.
#[derive(Debug, Clone, Copy)]
pub struct Unknowns<'a> {
    /// Words that stand for a scalar, or for a part of one.
    pub placeholders: &'a [Text],
    /// If a whole file of values is missing, the values that it could not override.
    pub all_but: Option<&'a Node>,
}

/// Whether the real values might give another outcome than `values` do: no failure of the templates, or, where they
/// don't fail, objects of another shape. If not, what fails with these values fails with any.
///
/// It runs the templates again, and checks no schema.
pub fn may_rest_on_unknowns(chart: &Chart, values: &Node, context: &Context<'_>, unknowns: Unknowns<'_>) -> bool {
    let guesses = Rc::new(Guesses::new(unknowns.placeholders, unknowns.all_but.is_some()));
    let mut world = World::new(context);
    world.guesses = Some(guesses.clone());
    world.reads = unknowns.all_but.map(|known| {
        let reads = Rc::default();
        note_known(&reads, known);
        reads
    });
    let resolved = match values::resolve(chart, values, &world, History::Forget) {
        Ok(resolved) => resolved,
        Err(error) => return *error.kind() == ErrorKind::Values || guesses.take_failure(),
    };
    let Ok(files) = TemplateFile::all(&resolved.charts, Err) else { return false };
    let library = TemplateFile::library(&files);
    let session = world.session(&library);
    let scopes = Scopes::new(&resolved.charts, &resolved.values, &world);
    let may_switch_subcharts = may_switch_subcharts(&resolved, &guesses, unknowns);
    let mut has_failed = false;
    for file in files.iter().filter(|file| !is_partial(&file.name)) {
        let before = guesses.count();
        let rests_on_guess = match file.run(&session, scopes.root_of(file.chart), &world) {
            Err(_) => guesses.take_failure(),
            Ok(_) if file.name.ends_with("NOTES.txt") => continue,
            Ok(output) if Document::all_in(file, &output, world.context, &mut Tally::default()).is_ok() => continue,
            Ok(_) if guesses.count() == before => false,
            Ok(_) => unknowns.all_but.is_none_or(|known| {
                Broken { chart, context, file: &file.name, placeholders: unknowns.placeholders, known }
                    .may_be_mended(values)
            }),
        };
        // A file that fails for want of a value must not hide a later one that fails with any.
        if !(rests_on_guess || (file.chart > 0 && may_switch_subcharts)) {
            return false;
        }
        has_failed = true;
    }
    has_failed || guesses.count() > 0 || may_switch_subcharts
}

fn note_known(reads: &Reads, values: &Node) {
    for (key, node) in values.entries() {
        let below = reads.child(key);
        below.note_known();
        note_known(&below, node);
    }
}

/// Whether a subchart's `condition` or `tags` may read an unknown value.
fn may_switch_subcharts(resolved: &Resolved<'_>, guesses: &Guesses, unknowns: Unknowns<'_>) -> bool {
    resolved.charts.all().into_iter().any(|(keys, chart)| {
        let at = |root: &Node, path: &str| {
            let steps = keys.iter().map(|key| key.as_str()).chain(path.trim().split('.'));
            steps.fold(root, |inner, key| &inner[key]).clone()
        };
        let is_unknown = |path: &str| {
            unknowns.all_but.is_some_and(|known| at(known, path).is_null())
                || at(&resolved.values, path).as_str().is_some_and(|text| guesses.is_placeholder(text.as_bytes()))
        };
        chart.chart.metadata().dependencies.iter().flatten().any(|dependency| {
            dependency.condition.split(',').filter(|path| !path.is_empty()).any(is_unknown)
                || dependency.tags.iter().any(|tag| is_unknown(&format!("tags.{tag}")))
        })
    })
}

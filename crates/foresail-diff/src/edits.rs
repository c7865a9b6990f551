//! Moves a risk from the start of a template to the line of its chart that was edited.

use std::collections::HashMap;

use foresail_tree::{Tree, TreePath};
use similar::{Algorithm, DiffTag};

use crate::{Diff, Location};

/// A line of the head that is new, or that follows removed ones.
struct Edit {
    file: TreePath,
    line: u32,
    text: String,
}

impl Diff {
    /// Points each risk that is blamed on a template of the repository at the likeliest edit of that chart.
    pub fn trace_to_edits(&mut self, base: &dyn Tree, head: &dyn Tree) {
        let mut charts: HashMap<TreePath, Vec<Edit>> = HashMap::new();
        let mut trace = |location: &mut Location| -> Option<()> {
            let clues = location.edit_clues.take()?;
            let template = TreePath::new(location.repository_file()?).ok()?;
            // What a chart no longer has at all is best shown where it was.
            head.kind(&template).ok().flatten()?;
            let edits = charts.entry(chart_of(head, &template)?);
            let edits = edits.or_insert_with_key(|chart| edits_of_chart(base, head, chart).unwrap_or_default());
            let score = |edit: &&Edit| {
                let matches = clues.iter().filter(|clue| edit.text.contains(*clue)).count();
                (edit.file == template, matches, edit.file.name() != "Chart.yaml")
            };
            let edit = edits.iter().rev().max_by_key(score)?;
            *location = Location { file: Some(edit.file.to_string()), line: Some(edit.line), ..Location::default() };
            Some(())
        };
        for change in &mut self.changes {
            change.risks.iter_mut().for_each(|risk| _ = trace(&mut risk.location));
            change.images.iter_mut().for_each(|image| _ = trace(&mut image.location));
        }
        self.settle();
    }
}

/// The nearest folder above `template` that has a `Chart.yaml`.
fn chart_of(tree: &dyn Tree, template: &TreePath) -> Option<TreePath> {
    let is_chart =
        |folder: &TreePath| folder.join("Chart.yaml").is_ok_and(|file| matches!(tree.kind(&file), Ok(Some(_))));
    std::iter::successors(template.parent(), TreePath::parent).find(is_chart)
}

fn edits_of_chart(base: &dyn Tree, head: &dyn Tree, chart: &TreePath) -> Option<Vec<Edit>> {
    let mut edits = Vec::new();
    for file in head.files(chart).ok()?.into_iter().filter(|file| !file.name().ends_with(".md")) {
        let [old, new] = [base, head].map(|tree| tree.read(&file).ok());
        let [old, new] =
            [&old, &new].map(|bytes| bytes.as_deref().and_then(|bytes| str::from_utf8(bytes).ok()).unwrap_or_default());
        if old == new {
            continue;
        }
        let [old, new] = [old, new].map(|text| text.lines().collect::<Vec<_>>());
        for operation in similar::capture_diff_slices(Algorithm::Myers, &old, &new) {
            let (tag, from, to) = operation.as_tag_tuple();
            let edit =
                |at: usize, text: String| Some(Edit { file: file.clone(), line: u32::try_from(at + 1).ok()?, text });
            match tag {
                DiffTag::Equal => {}
                DiffTag::Delete => edits.extend(edit(to.start.min(new.len().saturating_sub(1)), old[from].concat())),
                _ => edits.extend(to.filter_map(|at| edit(at, new[at].to_owned()))),
            }
        }
    }
    Some(edits)
}

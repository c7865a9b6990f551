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
        let mut charts: HashMap<String, Vec<Edit>> = HashMap::new();
        let mut trace = |location: &mut Location, message: &str| -> Option<()> {
            let file = location.repository_file()?;
            let (chart, _) =
                file.split_once("/templates/").or(file.strip_prefix("templates/").map(|rest| ("", rest)))?;
            // What a chart no longer has at all is best shown where it was.
            head.kind(&TreePath::new(file).ok()?).ok().flatten()?;
            let edits =
                charts.entry(chart.to_owned()).or_insert_with(|| edits_of_chart(base, head, chart).unwrap_or_default());
            let quoted = || {
                message
                    .split('`')
                    .skip(1)
                    .step_by(2)
                    .filter_map(|words| words.rsplit('.').next())
                    .filter(|word| word.len() > 2)
            };
            let score = |edit: &&Edit| {
                let is_own = edit.file.as_str() == file;
                (is_own, quoted().filter(|word| edit.text.contains(word)).count(), edit.file.name() != "Chart.yaml")
            };
            let edit = edits.iter().rev().max_by_key(score)?;
            *location = Location { file: Some(edit.file.to_string()), line: Some(edit.line), in_base: false };
            Some(())
        };
        for change in self.changes.iter_mut().filter(|change| change.kind == "HelmRelease") {
            change.risks.iter_mut().for_each(|risk| _ = trace(&mut risk.location, &risk.message));
            for image in &mut change.images {
                let tag = image.retagged().map(|(_, _, tag)| format!("`{tag}`")).unwrap_or_default();
                trace(&mut image.location, &tag);
            }
        }
        self.settle();
    }
}

fn edits_of_chart(base: &dyn Tree, head: &dyn Tree, chart: &str) -> Option<Vec<Edit>> {
    let folder = TreePath::new(chart).ok()?;
    head.kind(&folder.join("Chart.yaml").ok()?).ok().flatten()?;
    let mut edits = Vec::new();
    for file in head.files(&folder).ok()?.into_iter().filter(|file| !file.name().ends_with(".md")) {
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

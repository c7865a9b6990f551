//! The lines that differ between the two states of a repository.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use foresail_engine::Code;
use foresail_runtime::Memo;
use foresail_tree::{MemoryTree, Tree, TreePath, changed_files};
use foresail_yaml::{Node, Origin, kustomize};
use similar::{Algorithm, DiffTag};

use crate::model::{Location, Problem, Severity};

/// The files of a base and a head. They are compared as far as a diff asks.
pub struct Edits {
    base: Arc<dyn Tree>,
    head: Arc<dyn Tree>,
    manifests: OnceLock<Vec<TreePath>>,
    files: Memo<TreePath, Arc<[Line]>>,
    /// The first edited line of the manifests that has each word in its value.
    by_word: OnceLock<HashMap<String, Location>>,
}

/// A line that is added or removed.
struct Line {
    /// Its number in the head, or that of the line which follows it there.
    in_head: u32,
    /// Its number in the base, if it is removed.
    in_base: Option<u32>,
    text: String,
}

fn path_of(location: &Location) -> Option<TreePath> {
    TreePath::new(location.repository_file()?).ok()
}

impl Default for Edits {
    /// No file at all.
    fn default() -> Self {
        Self::between(Arc::new(MemoryTree::default()), Arc::new(MemoryTree::default()))
    }
}

impl Edits {
    /// Those from `base` to `head`.
    pub fn between(base: Arc<dyn Tree>, head: Arc<dyn Tree>) -> Self {
        Self { base, head, manifests: OnceLock::new(), files: Memo::default(), by_word: OnceLock::new() }
    }

    /// The YAML files outside charts that are added, edited or removed, sorted.
    pub fn manifests(&self) -> &[TreePath] {
        self.manifests.get_or_init(|| {
            let is_yaml = |name: &str| name.ends_with(".yaml") || name.ends_with(".yml");
            let mut files = changed_files(&*self.base, &*self.head, is_yaml);
            files.retain(|file| chart_of(&*self.head, file).is_none());
            files
        })
    }

    /// What there is to say of one of the [manifests](Self::manifests) that nothing reads. None if it has no object.
    pub fn not_deployed(&self, file: &TreePath) -> Option<Problem> {
        let bytes = self.head.read(file).ok()?;
        let start = Origin::start_of(file.as_str());
        let documents = kustomize::parse_all(&foresail_yaml::decode(&bytes, None).ok()?, Some(&start)).ok()?;
        let is_object = |document: &&Node| {
            [&document["apiVersion"], &document["kind"], &document["metadata"]["name"]]
                .iter()
                .all(|field| field.as_str().is_some())
        };
        let location = Location::head(documents.iter().find(is_object)?.origin.as_ref());
        let message = format!("`{file}` is not deployed: no Kustomization of any cluster reads it");
        Some(Problem::new(Severity::Info, Code::NotDeployed.as_str(), &message, location))
    }

    fn lines(&self, file: &TreePath) -> Arc<[Line]> {
        self.files.get_or(file, || {
            let [old, new] = [&self.base, &self.head].map(|tree| tree.read(file).unwrap_or_default());
            if old == new {
                return Arc::default();
            }
            let [old, new] = [&old, &new].map(|bytes| String::from_utf8_lossy(bytes));
            let [old, new] = [&old, &new].map(|text| text.lines().collect::<Vec<_>>());
            let number = |index: usize| u32::try_from(index + 1).unwrap_or(u32::MAX);
            let mut lines = Vec::new();
            for operation in similar::capture_diff_slices(Algorithm::Myers, &old, &new) {
                let (tag, from, to) = operation.as_tag_tuple();
                if tag == DiffTag::Equal {
                    continue;
                }
                let in_head = number(to.start.min(new.len().saturating_sub(1)));
                lines.extend(to.map(|at| Line { in_head: number(at), in_base: None, text: new[at].to_owned() }));
                lines.extend(from.map(|at| Line { in_head, in_base: Some(number(at)), text: old[at].to_owned() }));
            }
            lines.into()
        })
    }

    fn lines_at(&self, location: &Location) -> Arc<[Line]> {
        path_of(location).map(|file| self.lines(&file)).unwrap_or_default()
    }

    /// Whether that very line is added, or removed from the base.
    pub(crate) fn has(&self, location: &Location) -> bool {
        self.lines_at(location).iter().any(|line| line.place() == (location.in_base, location.line))
    }

    /// Whether that line is in the head as it was in the base.
    pub(crate) fn spares(&self, location: &Location) -> bool {
        path_of(location).is_some_and(|file| matches!(self.base.kind(&file), Ok(Some(_)))) && !self.has(location)
    }

    pub(crate) fn removes_file_of(&self, location: &Location) -> bool {
        path_of(location).is_some_and(|file| self.head.kind(&file) == Ok(None))
    }

    /// The first edit of its file from that line on, else the last before it.
    pub(crate) fn nearest(&self, location: &Location) -> Option<Location> {
        let lines = self.lines_at(location);
        let line = lines.iter().find(|line| Some(line.in_head) >= location.line).or(lines.last())?;
        Some(line.location(location.file.as_deref()?))
    }

    /// The edited line of a manifest whose value has the longest word of `texts`.
    pub(crate) fn with_word_of(&self, texts: &[&str]) -> Option<Location> {
        let by_word = self.by_word.get_or_init(|| {
            let mut by_word = HashMap::new();
            for file in self.manifests() {
                for line in self.lines(file).iter() {
                    let value = line.text.split(" #").next().unwrap_or_default();
                    for word in words(value.rsplit(": ").next().unwrap_or_default()) {
                        by_word.entry(word.to_owned()).or_insert_with(|| line.location(file.as_str()));
                    }
                }
            }
            by_word
        });
        // A host is often a name before a domain that a variable gives.
        let with_tails = |word: &'_ str| word.match_indices('.').map(|(at, _)| at + 1).chain([0]).collect::<Vec<_>>();
        let sought = texts
            .iter()
            .flat_map(|text| words(text))
            .flat_map(|word| with_tails(word).into_iter().map(move |at| &word[at..]));
        sought
            .filter_map(|word| Some((word.len(), by_word.get(word)?)))
            .max_by_key(|(length, _)| *length)
            .map(|(_, at)| at.clone())
    }

    /// The first edit of the one manifest that differs, if there is just one.
    pub(crate) fn only(&self) -> Option<Location> {
        let [file] = self.manifests() else { return None };
        Some(self.lines(file).first()?.location(file.as_str()))
    }

    /// Moves a place from the start of a template to the likeliest edit of that chart.
    pub(crate) fn trace_into_chart(&self, location: &mut Location) {
        let Some(clues) = location.edit_clues.take() else { return };
        let Some(template) = path_of(location) else { return };
        // What a chart no longer has at all is best shown where it was.
        let Some(chart) = chart_of(&*self.head, &template).filter(|_| matches!(self.head.kind(&template), Ok(Some(_))))
        else {
            return;
        };
        let mut best = None;
        for file in self.head.files(&chart).unwrap_or_default().into_iter().filter(|file| !file.name().ends_with(".md"))
        {
            for line in self.lines(&file).iter() {
                let matches = clues.iter().filter(|clue| line.text.contains(*clue)).count();
                let score = (file == template, matches, file.name() != "Chart.yaml");
                if best.as_ref().is_none_or(|(highest, _)| score > *highest) {
                    best = Some((
                        score,
                        Location { file: Some(file.to_string()), line: Some(line.in_head), ..Location::default() },
                    ));
                }
            }
        }
        *location = best.map_or_else(|| location.clone(), |(_, edit)| edit);
    }
}

impl Line {
    fn place(&self) -> (bool, Option<u32>) {
        (self.in_base.is_some(), self.in_base.or(Some(self.in_head)))
    }

    fn location(&self, file: &str) -> Location {
        let (in_base, line) = self.place();
        Location { file: Some(file.to_owned()), line, in_base, ..Location::default() }
    }
}

/// The parts of a text that could tell one line from others.
fn words(text: &str) -> impl Iterator<Item = &str> {
    const SHORTEST: usize = 3;
    let parts = text.split(|c: char| !c.is_alphanumeric() && !"._-".contains(c)).map(|word| word.trim_matches('.'));
    parts.filter(|word| word.len() >= SHORTEST && !matches!(*word, "true" | "false" | "yaml"))
}

/// The nearest folder above `file` that has a `Chart.yaml`.
fn chart_of(tree: &dyn Tree, file: &TreePath) -> Option<TreePath> {
    let is_chart =
        |folder: &TreePath| folder.join("Chart.yaml").is_ok_and(|file| matches!(tree.kind(&file), Ok(Some(_))));
    std::iter::successors(file.parent(), TreePath::parent).find(is_chart)
}

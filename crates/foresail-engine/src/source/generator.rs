//! `ArtifactGenerator`: artifacts that are copied together from other sources.

use std::sync::Arc;

use foresail_flux::CopyStrategy;
use foresail_template::PathPattern;
use foresail_tree::{Bytes, EntryKind, Limits, MemoryTree, Tree, TreePath};
use foresail_yaml::helm;
use globset::{GlobBuilder, GlobMatcher};

use super::model::{CopyOperation, Recipe, Source};
use crate::stop::Step;
use crate::{Code, Diagnostic};

pub(super) fn generate(recipe: &Recipe, open: impl Fn(&Source) -> Step<Arc<dyn Tree>>) -> Step<MemoryTree> {
    let mut artifact = MemoryTree::default();
    for copy in &recipe.copies {
        copy.run(&*open(&copy.source)?, &mut artifact)?;
    }
    Ok(artifact)
}

const WILDCARDS: [char; 4] = ['*', '?', '[', ']'];

/// An operation's `exclude`. A pattern may fit a whole path, its part below the selected folder, or its last name.
struct Exclusions {
    globs: Vec<(GlobMatcher, bool)>,
    base: TreePath,
}

impl Exclusions {
    fn has(&self, path: &TreePath) -> bool {
        let below = path.strip_prefix(&self.base).filter(|below| !below.is_root());
        self.globs.iter().any(|(glob, is_name)| {
            glob.is_match(path.as_str())
                || below.as_ref().is_some_and(|below| glob.is_match(below.as_str()))
                || (*is_name && glob.is_match(path.name()))
        })
    }
}

impl CopyOperation {
    fn run(&self, source: &dyn Tree, artifact: &mut MemoryTree) -> Step<()> {
        let from = self.from.trim_start_matches('/');
        let fixed: Vec<&str> = from.split('/').take_while(|step| !step.contains(WILDCARDS)).collect();
        let globs = self.exclude.iter().map(|pattern| Ok((glob(pattern)?, !pattern.contains('/'))));
        let excluded = Exclusions { globs: globs.collect::<Step<_>>()?, base: TreePath::new(&fixed.join("/"))? };
        let selected = if from.contains(WILDCARDS) {
            self.by_pattern(source, from, &excluded)?
        } else {
            self.by_name(source, artifact, &excluded)?
        };
        for (from, to) in selected {
            if source.kind(&from)? == Some(EntryKind::File) {
                self.perform(artifact, to, source.read(&from)?, source.label(&from))?;
                continue;
            }
            // The files of a folder replace what is there, whatever the strategy.
            for file in source.files(&from)? {
                let mut way = std::iter::successors(Some(file.clone()), TreePath::parent).take_while(|at| *at != from);
                if !way.any(|at| excluded.has(&at)) {
                    let below = file.strip_prefix(&from).unwrap_or_default();
                    artifact.insert_copy(to.append(&below), source.read(&file)?, source.label(&file));
                }
            }
        }
        Ok(())
    }

    /// One file or folder, and where it goes by the rules of `cp -r`.
    fn by_name(
        &self,
        source: &dyn Tree,
        artifact: &MemoryTree,
        excluded: &Exclusions,
    ) -> Step<Vec<(TreePath, TreePath)>> {
        let from = excluded.base.clone();
        let to = TreePath::new(&self.to)?;
        let is_file = source.kind(&from)?.ok_or_else(|| self.no_match("no file"))? == EntryKind::File;
        if is_file && excluded.has(&from) {
            return Ok(Vec::new());
        }
        if self.strategy == CopyStrategy::Extract {
            return if is_file && is_archive(&from) {
                Ok(vec![(from, to)])
            } else {
                Err(self.no_match("no archive").into())
            };
        }
        let is_into_folder = !is_file || self.to.ends_with('/') || artifact.kind(&to)? == Some(EntryKind::Folder);
        let target = if is_into_folder { to.join(from.name())? } else { to };
        Ok(vec![(from, target)])
    }

    /// What a pattern matches keeps its whole path, but for a fixed folder before a final `/**`.
    fn by_pattern(&self, source: &dyn Tree, pattern: &str, excluded: &Exclusions) -> Step<Vec<(TreePath, TreePath)>> {
        let to = TreePath::new(&self.to)?;
        let mut matches = if self.strategy == CopyStrategy::Extract {
            let glob = glob(pattern)?;
            let mut files = source.files(&excluded.base).unwrap_or_default();
            files.retain(|file| glob.is_match(file.as_str()));
            files
        } else {
            step_by_step(source, pattern)?
        };
        matches.retain(|path| !excluded.has(path));
        if matches.is_empty() {
            return Err(self.no_match("no file").into());
        }
        if self.strategy == CopyStrategy::Extract {
            return Ok(matches.into_iter().filter(is_archive).map(|archive| (archive, to.clone())).collect());
        }
        let dropped = TreePath::new(pattern.strip_suffix("/**").unwrap_or_default())?;
        let placed = |path: TreePath| {
            let target = to.append(path.strip_prefix(&dropped).as_ref().unwrap_or(&path));
            (path, target)
        };
        Ok(matches.into_iter().map(placed).collect())
    }

    fn no_match(&self, what: &str) -> Diagnostic {
        let message = format!("the generator's `{}` matches {what} of {}", self.from, self.source.name);
        Diagnostic::error(Code::MissingPath, message)
    }

    fn perform(&self, artifact: &mut MemoryTree, to: TreePath, content: Bytes, label: String) -> Step<()> {
        let refused = |cause: String| {
            Diagnostic::error(Code::InvalidObject, format!("the generator can't use `{label}`: {cause}"))
        };
        match (self.strategy, artifact.read(&to)) {
            (CopyStrategy::Extract, _) => {
                let archive =
                    MemoryTree::unpack(&content, Limits::ARTIFACT).map_err(|error| refused(error.to_string()))?;
                for file in archive.files(&TreePath::root())? {
                    artifact.insert_copy(to.append(&file), archive.read(&file)?, format!("{label}/{file}"));
                }
            }
            (CopyStrategy::Merge, Ok(earlier)) => {
                let read = |bytes: &[u8]| {
                    foresail_yaml::decode(bytes, None)
                        .and_then(|text| helm::parse_values(&text, None))
                        .map_err(|error| refused(error.to_string()))
                };
                let mut merged = read(&earlier)?;
                helm::merge_values(&mut merged, &read(&content)?);
                artifact.insert_copy(to, helm::to_yaml(&merged).into_bytes().into(), format!("{label} (merged)"));
            }
            _ => artifact.insert_copy(to, content, label),
        }
        Ok(())
    }
}

/// As Go's `fs.Glob`, in which `**` is no more than `*`, and a folder can match.
fn step_by_step(source: &dyn Tree, pattern: &str) -> Step<Vec<TreePath>> {
    let mut found = vec![TreePath::root()];
    for step in pattern.split('/').filter(|step| !matches!(*step, "" | ".")) {
        let malformed = || Diagnostic::error(Code::InvalidObject, format!("the generator's `{pattern}` is malformed"));
        let step = PathPattern::parse(step).ok_or_else(malformed)?;
        let mut deeper = Vec::new();
        for folder in found {
            if source.kind(&folder)? == Some(EntryKind::Folder) {
                for entry in source.list(&folder)?.iter().filter(|entry| step.matches(&entry.name)) {
                    deeper.push(folder.join(&entry.name)?);
                }
            }
        }
        found = deeper;
    }
    Ok(found)
}

fn is_archive(file: &TreePath) -> bool {
    let name = file.name().to_lowercase();
    name.ends_with(".tgz") || name.ends_with(".tar.gz")
}

fn glob(pattern: &str) -> Step<GlobMatcher> {
    match GlobBuilder::new(pattern).literal_separator(true).build() {
        Ok(glob) => Ok(glob.compile_matcher()),
        Err(error) => Err(Diagnostic::error(Code::InvalidObject, format!("in an ArtifactGenerator: {error}")).into()),
    }
}

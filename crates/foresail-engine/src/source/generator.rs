//! `ArtifactGenerator`: artifacts that are copied together from other sources.

use std::sync::Arc;

use foresail_flux::CopyStrategy;
use foresail_tree::{Bytes, EntryKind, Limits, MemoryTree, Tree, TreePath};
use foresail_yaml::helm;
use globset::{GlobBuilder, GlobMatcher};

use super::model::{CopyOperation, Recipe, Source};
use crate::stop::Step;
use crate::{Code, Diagnostic};

pub(super) fn generate(recipe: &Recipe, open: impl Fn(&Source) -> Step<Arc<dyn Tree>>) -> Step<MemoryTree> {
    let mut artifact = MemoryTree::default();
    for copy in &recipe.copies {
        let source = open(&copy.source)?;
        for (from, to) in copy.plan(&*source, &artifact)? {
            copy.perform(&mut artifact, to, source.read(&from)?, source.label(&from))?;
        }
    }
    Ok(artifact)
}

impl CopyOperation {
    /// Each file to copy and where to, by the rules of `cp -r`.
    fn plan(&self, source: &dyn Tree, artifact: &MemoryTree) -> Step<Vec<(TreePath, TreePath)>> {
        let from = self.from.trim_start_matches('/');
        let to = TreePath::new(&self.to)?;
        let wildcard = from.find(['*', '?', '[', '{']);
        let fixed = TreePath::new(wildcard.map_or(from, |at| &from[..from[..at].rfind('/').unwrap_or(0)]))?;
        let is_file = source.kind(&fixed)? == Some(EntryKind::File);
        if is_file && self.strategy != CopyStrategy::Extract {
            let into_folder = self.to.ends_with('/') || artifact.kind(&to)? == Some(EntryKind::Folder);
            let target = if into_folder { to.join(fixed.name())? } else { to };
            return Ok(vec![(fixed, target)]);
        }
        let pattern = wildcard.map(|_| glob(from)).transpose()?;
        let anywhere =
            |pattern: &String| if pattern.contains('/') { glob(pattern) } else { glob(&format!("**/{pattern}")) };
        let excluded: Vec<GlobMatcher> = self.exclude.iter().map(anywhere).collect::<Step<_>>()?;
        let mut copies = Vec::new();
        for file in if is_file { vec![fixed.clone()] } else { source.files(&fixed)? } {
            let below = file.strip_prefix(&fixed).unwrap_or_default();
            if pattern.as_ref().is_some_and(|pattern| !pattern.is_match(file.as_str()))
                || excluded.iter().any(|glob| glob.is_match(file.as_str()) || glob.is_match(below.as_str()))
            {
                continue;
            }
            let target = match self.strategy {
                CopyStrategy::Extract if !file.name().ends_with(".tgz") && !file.name().ends_with(".tar.gz") => {
                    continue;
                }
                CopyStrategy::Extract => to.clone(),
                _ if pattern.is_some() => to.append(&below),
                _ => to.join(fixed.name())?.append(&below),
            };
            copies.push((file, target));
        }
        if copies.is_empty() {
            let message = format!("the generator's `{}` matches no file of {}", self.from, self.source.name);
            return Err(Diagnostic::error(Code::MissingPath, message).into());
        }
        Ok(copies)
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

fn glob(pattern: &str) -> Step<GlobMatcher> {
    match GlobBuilder::new(pattern).literal_separator(true).build() {
        Ok(glob) => Ok(glob.compile_matcher()),
        Err(error) => Err(Diagnostic::error(Code::InvalidObject, format!("in an ArtifactGenerator: {error}")).into()),
    }
}

//! `ArtifactGenerator`: artifacts that are copied together from other sources.

use std::sync::Arc;

use foresail_flux::{ArtifactGenerator, ChartSpec, CopyStrategy};
use foresail_tree::{Bytes, EntryKind, Limits, MemoryTree, Tree, TreePath};
use foresail_yaml::{Node, helm};
use globset::{GlobBuilder, GlobMatcher};

use super::resolve::{Resolver, source_key};
use super::{Place, Source};
use crate::object::text;
use crate::scope::Scope;
use crate::stop::Step;
use crate::{Code, Diagnostic, Kind, ObjectKey};

#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Recipe {
    copies: Vec<CopyOperation>,
    /// The source whose revision the artifact takes.
    pub(super) revision: Option<Source>,
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct CopyOperation {
    source: Source,
    from: String,
    to: String,
    exclude: Vec<String>,
    strategy: CopyStrategy,
}

impl Recipe {
    pub(super) fn sources(&self) -> impl Iterator<Item = &Source> {
        self.copies.iter().map(|copy| &copy.source)
    }
}

impl Resolver<'_, '_> {
    /// The artifact `key`, if a generator in its namespace makes it.
    pub(super) fn generated(&mut self, key: &ObjectKey) -> Step<Option<Source>> {
        let found = self.scope.index.all(Kind::ArtifactGenerator).find_map(|(other, object)| {
            let generator = ArtifactGenerator(object);
            let artifact = generator.artifacts().find(|artifact| artifact.name() == key.id.name.as_str())?;
            (other.id.namespace == key.id.namespace).then_some((generator, artifact))
        });
        let Some((generator, artifact)) = found else { return Ok(None) };
        let mut copies = Vec::new();
        for copy in artifact.copies() {
            let (source, from) = self.aliased(generator, copy.from_node())?;
            let exclude = copy.exclude().map(str::to_owned).collect();
            copies.push(CopyOperation { source, from, to: copy.to().to_owned(), exclude, strategy: copy.strategy() });
        }
        let revision = artifact.revision_node().map(|alias| self.aliased(generator, alias)).transpose()?;
        let recipe = Recipe { copies, revision: revision.map(|(source, _)| source) };
        Ok(Some(Source::new(key.to_string(), Place::Generated(Arc::new(recipe)))))
    }

    /// The source and the path of `@alias/path`.
    fn aliased(&mut self, generator: ArtifactGenerator, address: &Node) -> Step<(Source, String)> {
        let written = text(address).unwrap_or_default().trim_start_matches('@');
        let (alias, path) = written.split_once('/').unwrap_or((written, ""));
        let Some(reference) = generator.source(alias).map(|reference| reference.node()) else {
            let message = format!("the generator has no source with the alias `{alias}`");
            return Err(Diagnostic::error(Code::InvalidObject, message).at(address).into());
        };
        let key = source_key(reference, generator.object().namespace())?;
        if key.kind != Kind::HelmChart {
            return Ok((self.files_of(&key, reference)?, path.to_owned()));
        }
        // A HelmChart's artifact has the chart's folder at its root.
        let chart = ChartSpec::of(self.defined(&key)?);
        let name = chart.chart();
        let (source, from) = if chart.is_from_files() {
            (self.files(chart.source_ref().node(), &key.id.namespace)?, TreePath::new(name)?)
        } else {
            self.chart(chart.source_ref().node(), &key.id.namespace, name, chart.version())?
        };
        let (from, to) = (format!("{}/**", from.as_str()), format!("{}/", TreePath::new(name)?.name()));
        let copy = CopyOperation { source, from, to, exclude: Vec::new(), strategy: CopyStrategy::Overwrite };
        let recipe = Recipe { revision: Some(copy.source.clone()), copies: vec![copy] };
        Ok((Source::new(key.to_string(), Place::Generated(Arc::new(recipe))), path.to_owned()))
    }
}

impl Scope<'_> {
    pub(super) fn generate(&self, recipe: &Recipe) -> Step<MemoryTree> {
        let mut artifact = MemoryTree::default();
        for copy in &recipe.copies {
            let source = self.open(&copy.source)?;
            for (from, to) in copy.plan(&*source, &artifact)? {
                copy.perform(&mut artifact, to, source.read(&from)?, source.label(&from))?;
            }
        }
        Ok(artifact)
    }
}

impl CopyOperation {
    /// Each file to copy and where to, by the rules of `cp -r`.
    fn plan(&self, source: &dyn Tree, artifact: &MemoryTree) -> Step<Vec<(TreePath, TreePath)>> {
        let (from, to) = (self.from.trim_start_matches('/'), TreePath::new(&self.to)?);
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
                    helm::parse_values(&String::from_utf8_lossy(bytes), None)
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

//! `ArtifactGenerator`: artifacts that are copied together from other sources.

use std::sync::Arc;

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
    strategy: Strategy,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Strategy {
    Overwrite,
    Merge,
    Extract,
}

impl Recipe {
    pub(super) fn sources(&self) -> impl Iterator<Item = &Source> {
        self.copies.iter().map(|copy| &copy.source)
    }
}

impl Resolver<'_, '_> {
    /// The artifact `key`, if a generator in its namespace makes it.
    pub(super) fn generated(&mut self, key: &ObjectKey) -> Step<Option<Source>> {
        let found = self.scope.index.all(Kind::ArtifactGenerator).find_map(|(generator, object)| {
            let named = |artifact: &&Node| artifact["name"].as_str() == Some(&key.id.name);
            let artifact = object["spec"]["artifacts"].items().iter().find(named)?;
            (generator.id.namespace == key.id.namespace).then_some((&object["spec"], artifact))
        });
        let Some((spec, artifact)) = found else { return Ok(None) };
        let mut copies = Vec::new();
        for copy in artifact["copy"].items() {
            let (source, from) = self.aliased(spec, &copy["from"], &key.id.namespace)?;
            let to = text(&copy["to"]).unwrap_or_default().trim_start_matches("@artifact").to_owned();
            let exclude = copy["exclude"].items().iter().filter_map(text).map(str::to_owned).collect();
            let strategy = match text(&copy["strategy"]) {
                Some("Merge") => Strategy::Merge,
                Some("Extract") => Strategy::Extract,
                _ => Strategy::Overwrite,
            };
            copies.push(CopyOperation { source, from, to, exclude, strategy });
        }
        let revision =
            artifact.get("revision").map(|alias| self.aliased(spec, alias, &key.id.namespace)).transpose()?;
        let recipe = Recipe { copies, revision: revision.map(|(source, _)| source) };
        Ok(Some(Source::new(key.to_string(), Place::Generated(Arc::new(recipe)))))
    }

    /// The source and the path of `@alias/path`.
    fn aliased(&mut self, spec: &Node, address: &Node, namespace: &str) -> Step<(Source, String)> {
        let written = text(address).unwrap_or_default().trim_start_matches('@');
        let (alias, path) = written.split_once('/').unwrap_or((written, ""));
        let Some(reference) = spec["sources"].items().iter().find(|source| source["alias"].as_str() == Some(alias))
        else {
            let message = format!("the generator has no source with the alias `{alias}`");
            return Err(Diagnostic::error(Code::InvalidObject, message).at(address).into());
        };
        let key = source_key(reference, namespace)?;
        if key.kind != Kind::HelmChart {
            return Ok((self.files_of(&key, reference)?, path.to_owned()));
        }
        // A HelmChart's artifact has the chart's folder at its root.
        let chart = &self.defined(&key)?["spec"];
        let name = text(&chart["chart"]).unwrap_or_default();
        let (source, from) = match chart["sourceRef"]["kind"].as_str() {
            Some("HelmRepository") => {
                self.chart(&chart["sourceRef"], &key.id.namespace, name, text(&chart["version"]).unwrap_or("*"))?
            }
            _ => (self.files(&chart["sourceRef"], &key.id.namespace)?, TreePath::new(name)?),
        };
        let (from, to) = (format!("{}/**", from.as_str()), format!("{}/", TreePath::new(name)?.name()));
        let copy = CopyOperation { source, from, to, exclude: Vec::new(), strategy: Strategy::Overwrite };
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
        if is_file && self.strategy != Strategy::Extract {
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
                Strategy::Extract if !file.name().ends_with(".tgz") && !file.name().ends_with(".tar.gz") => continue,
                Strategy::Extract => to.clone(),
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
            (Strategy::Extract, _) => {
                let archive =
                    MemoryTree::unpack(&content, Limits::ARTIFACT).map_err(|error| refused(error.to_string()))?;
                for file in archive.files(&TreePath::root())? {
                    artifact.insert_copy(to.append(&file), archive.read(&file)?, format!("{label}/{file}"));
                }
            }
            (Strategy::Merge, Ok(earlier)) => {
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

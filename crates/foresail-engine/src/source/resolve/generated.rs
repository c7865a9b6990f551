//! The `ExternalArtifact`s that an `ArtifactGenerator` makes.

use std::sync::Arc;

use foresail_flux::{Artifact, ArtifactGenerator, ChartSpec, CopyStrategy, Kind, ObjectKey};
use foresail_kube::field::text;
use foresail_tree::TreePath;
use foresail_yaml::Node;

use super::path_pattern::{self, Captures};
use super::{Resolver, source_key};
use crate::source::model::{CopyOperation, Place, Recipe, Source};
use crate::source::open::open;
use crate::stop::Step;
use crate::{Code, Diagnostic};

impl Resolver<'_, '_> {
    /// The artifact `key`, if a generator makes it.
    pub(super) fn generated(&mut self, key: &ObjectKey) -> Step<Option<Source>> {
        let scope = self.scope;
        let generators = scope.index.all(Kind::ArtifactGenerator);
        for (own, object) in generators.filter(|(_, object)| ArtifactGenerator(object).may_make(&key.id)) {
            // Under Flux, RBAC decides who may write to another namespace. Here only the platform's generators may.
            let is_trusted = !scope.environment.is_live() || own.id.namespace == scope.root_source.id.namespace;
            let generator = ArtifactGenerator(object);
            for artifact in generator.artifacts() {
                let namespace = artifact.namespace().unwrap_or(&own.id.namespace);
                if namespace != key.id.namespace.as_str() || (namespace != own.id.namespace.as_str() && !is_trusted) {
                    continue;
                }
                if text(generator.path_pattern_node()).is_none() {
                    if artifact.name() == key.id.name.as_str() {
                        return self.recipe(key, generator, artifact, &|path| Ok(path.to_owned())).map(Some);
                    }
                } else if let Some(captures) = self.folder_for(key, generator, artifact)? {
                    return self.recipe(key, generator, artifact, &|path| captures.fill(path)).map(Some);
                }
            }
        }
        Ok(None)
    }

    /// The folder for which `artifact` gets the name of `key`, if there is one.
    fn folder_for(
        &mut self,
        key: &ObjectKey,
        generator: ArtifactGenerator,
        artifact: Artifact,
    ) -> Step<Option<Captures>> {
        let written = generator.path_pattern_node();
        let (source, pattern) = self.aliased(generator, written)?;
        let mut named = Vec::new();
        for captures in
            path_pattern::matches(&*open(self.scope, &source)?, &pattern).map_err(|stop| stop.at(written))?
        {
            if captures.lower_case().fill(artifact.name()).map_err(|stop| stop.at(written))? == key.id.name.as_str() {
                named.push(captures);
            }
        }
        if named.len() > 1 {
            let message = format!("{} folders give the generator's artifact the name `{}`", named.len(), key.id.name);
            return Err(Diagnostic::error(Code::InvalidObject, message).at(written).into());
        }
        Ok(named.pop())
    }

    /// `fill` puts in what the generator's pattern has captured.
    fn recipe(
        &mut self,
        key: &ObjectKey,
        generator: ArtifactGenerator,
        artifact: Artifact,
        fill: &dyn Fn(&str) -> Step<String>,
    ) -> Step<Source> {
        let mut copies = Vec::new();
        for copy in artifact.copies() {
            let filled = |path: &str| fill(path).map_err(|stop| stop.at(copy.node()));
            let (source, from) = self.aliased(generator, copy.from_node())?;
            copies.push(CopyOperation {
                source,
                from: filled(&from)?,
                to: filled(copy.to())?,
                exclude: copy.exclude().map(str::to_owned).collect(),
                strategy: copy.strategy(),
            });
        }
        let revision = artifact.revision_node().map(|alias| self.aliased(generator, alias)).transpose()?;
        let recipe = Recipe { copies, revision: revision.map(|(source, _)| source) };
        Ok(Source::new(key.to_string(), Place::Generated(Arc::new(recipe))))
    }

    /// The source and the path of `@alias/path`.
    fn aliased(&mut self, generator: ArtifactGenerator, address: &Node) -> Step<(Source, String)> {
        let written = text(address).unwrap_or_default().trim_start_matches('@');
        let (alias, path) = written.split_once('/').unwrap_or((written, ""));
        let Some(reference) = generator.source(alias) else {
            let message = format!("the generator has no source with the alias `{alias}`");
            return Err(Diagnostic::error(Code::InvalidObject, message).at(address).into());
        };
        let key = source_key(reference)?;
        if key.kind != Kind::HelmChart {
            return Ok((self.files_of(&key, reference.node())?, path.to_owned()));
        }
        // A HelmChart's artifact has the chart's folder at its root.
        let chart = ChartSpec::of(self.defined(&key)?);
        let name = chart.chart();
        let (source, from) =
            if chart.is_from_files() { (self.chart_files(chart)?, TreePath::new(name)?) } else { self.chart(chart)? };
        let from = if from.is_root() { "**".to_owned() } else { format!("{from}/**") };
        let to = format!("{}/", TreePath::new(name)?.name());
        let copy = CopyOperation { source, from, to, exclude: Vec::new(), strategy: CopyStrategy::Overwrite };
        let recipe = Recipe { revision: Some(copy.source.clone()), copies: vec![copy] };
        Ok((Source::new(key.to_string(), Place::Generated(Arc::new(recipe))), path.to_owned()))
    }
}

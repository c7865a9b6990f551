//! The `ExternalArtifact`s that an `ArtifactGenerator` makes.

use std::sync::Arc;

use foresail_flux::{ArtifactGenerator, ChartSpec, CopyStrategy, Kind, ObjectKey};
use foresail_kube::field::text;
use foresail_tree::TreePath;
use foresail_yaml::Node;

use super::{Resolver, source_key};
use crate::source::model::{CopyOperation, Place, Recipe, Source};
use crate::stop::Step;
use crate::{Code, Diagnostic};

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
        let (source, from) = if chart.is_from_files() {
            (self.files(chart.source_ref())?, TreePath::new(name)?)
        } else {
            self.chart(chart)?
        };
        let from = format!("{}/**", from.as_str());
        let to = format!("{}/", TreePath::new(name)?.name());
        let copy = CopyOperation { source, from, to, exclude: Vec::new(), strategy: CopyStrategy::Overwrite };
        let recipe = Recipe { revision: Some(copy.source.clone()), copies: vec![copy] };
        Ok((Source::new(key.to_string(), Place::Generated(Arc::new(recipe))), path.to_owned()))
    }
}

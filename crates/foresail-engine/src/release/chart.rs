//! A stored chart as one release gets it: variables replaced, `valuesFiles` merged, and its version settled.

use std::sync::Arc;

use foresail_compat::Version;
use foresail_flux::fetch::Revision;
use foresail_helm::{Chart, ChartFile};
use foresail_tree::{EntryKind, TreePath};
use foresail_yaml::{Map, Node, Origin, helm, json};

use super::chart_spec::ChartSpec;
use super::stored::{Loaded, Rewrites, Stored, invalid};
use super::variables::{CONTENT_HASH, Outcome, Replacer, Site};
use super::{Plan, RenderMode};
use crate::scope::Scope;
use crate::secrets::decoy::Decoy;
use crate::source::{self, Source};
use crate::stop::{Step, Stop};
use crate::{Code, Diagnostic, Extension, digest};

/// How much of a commit or a digest Flux puts in a version.
const FLUX_HASH_LENGTH: usize = 12;

/// Flux adds the HelmChart's generation to a version, which git alone can't tell.
const GENERATION: &str = "1";

pub(super) struct Prepared {
    pub chart: Chart,
    pub stored: Arc<Stored>,
    pub loaded: Arc<Loaded>,
    pub rewrites: Rewrites,
    /// What takes the place of its `values.yaml`, if anything does.
    pub defaults: Option<Node>,
    /// What the release hands to Helm.
    pub values: Node,
    pub extensions: Vec<Extension>,
    pub git_content: Option<String>,
    pub replaced: Outcome,
}

impl Plan {
    pub(super) fn prepare(&self, scope: Scope, mode: RenderMode, decoy: Option<Decoy>) -> Step<Prepared> {
        let spec = self.chart.as_ref().map_err(Diagnostic::clone)?;
        self.prepare_from(scope, spec, mode, decoy).map_err(|stop| stop.at(self.release().chart_name_node()))
    }

    /// Its values where the chart can't be had.
    pub(super) fn values_without_chart(&self, scope: Scope, mode: RenderMode) -> Option<Node> {
        let spec = self.chart.as_ref().ok()?;
        let mut replacer = Replacer {
            revision: &|| commit(scope, spec, mode),
            content_hash: &|| Ok(crate::unknown::placeholder(CONTENT_HASH).to_string()),
            decoy: None,
            features: scope.features(),
            outcome: Outcome::default(),
        };
        self.values_with(&mut replacer).ok()
    }

    fn values_with(&self, replacer: &mut Replacer) -> Step<Node> {
        if !self.opted_in.inline_variables {
            return Ok(self.values.merged.clone());
        }
        let mut inline = self.release().values().clone();
        replacer.replace(&mut inline, Site::Release)?;
        Ok(self.values.merge(&inline)?)
    }

    /// Replaces the variables in the chart's own files and in the values, loads the chart, and gives it its final version.
    fn prepare_from(&self, scope: Scope, spec: &ChartSpec, mode: RenderMode, decoy: Option<Decoy>) -> Step<Prepared> {
        let stored = Stored::of(scope, spec, self.survey.content)?;
        let mut replacer = Replacer {
            revision: &|| commit(scope, spec, mode),
            content_hash: &|| Ok(stored.content_hash().to_owned()),
            decoy,
            features: scope.features(),
            outcome: Outcome::default(),
        };
        let mut values = self.values_with(&mut replacer)?;
        let has_variables = spec.is_from_git && scope.has_extensions();
        let own_site = self.opted_in.substitute.as_deref().map_or(Site::Chart, Site::ChartWith);
        let mut rewrites = Rewrites::new();
        let mut defaults = None;
        let mut written_version = None;
        for file in stored.with_variables.iter().filter(|_| has_variables).filter_map(|name| stored.own.get(name)) {
            let is_own = !file.name.contains('/');
            let mut content = parse(file)?;
            let version = content["version"].clone();
            if !replacer.replace(&mut content, if is_own { own_site } else { Site::Chart })? {
                continue;
            }
            if file.name.ends_with("Chart.yaml") && content["version"] != version {
                check_version(&content["version"], &version)?;
                written_version = written_version.or(is_own.then_some(version));
            }
            match file.name.as_str() {
                // As a node, it keeps its positions and masks.
                "values.yaml" => defaults = Some(content),
                _ => rewrites.push((file.name.clone(), helm::to_yaml(&content))),
            }
        }
        let values_files = values_files(scope, spec, &stored)?;
        let git_content = spec.is_from_git.then(|| {
            digest::of_text(&format!(
                "{}{}",
                stored.content_hash(),
                values_files.as_ref().map(json::to_string).unwrap_or_default()
            ))
        });
        if let Some(mut merged) = values_files {
            if has_variables {
                replacer.replace(&mut merged, own_site)?;
            }
            defaults = Some(merged);
        }

        if let Some(preserved) = mode.target().and_then(|target| target.preserved.as_ref()) {
            let given = std::mem::replace(&mut values, preserved.values.clone());
            values.make_map();
            helm::merge_values(&mut values, &given);
            defaults = Some(preserved.defaults.clone());
        }
        let loaded = stored.load(&rewrites)?;
        let mut chart = defaults
            .clone()
            .map_or_else(|| loaded.chart.clone(), |defaults| loaded.chart.with_default_values(defaults));
        let versions_itself =
            written_version.as_ref().and_then(Node::as_str).is_some_and(crate::envsubst::has_source_variable);
        if let Some(version) = self.version(scope, spec, mode, &stored, &chart.metadata().version, versions_itself)? {
            chart = chart.with_version(&version).map_err(invalid)?;
        }

        let used = if scope.has_extensions() { chart.extensions_used() } else { Default::default() };
        let by_content =
            written_version.as_ref().and_then(Node::as_str).is_some_and(|version| version.contains(CONTENT_HASH));
        let found = [
            (replacer.outcome.changed_anything, Extension::ChartVariables),
            (by_content, Extension::ContentVersion),
            (used.expand_values, Extension::ExpandValues),
            (used.map, Extension::Map),
        ];
        let mut extensions: Vec<_> = found
            .into_iter()
            .filter_map(|(is_on, extension)| is_on.then_some(extension))
            .chain(self.opted_in.extensions())
            .collect();
        extensions.sort();
        extensions.dedup();
        let replaced = replacer.outcome;
        Ok(Prepared {
            chart,
            stored: stored.clone(),
            loaded,
            rewrites,
            defaults,
            values,
            extensions,
            git_content,
            replaced,
        })
    }

    /// The chart's version with its build metadata, unless it stays as written.
    fn version(
        &self,
        scope: Scope,
        spec: &ChartSpec,
        mode: RenderMode,
        stored: &Stored,
        written: &str,
        versions_itself: bool,
    ) -> Step<Option<String>> {
        let short = |revision: Revision| revision.hash().chars().take(FLUX_HASH_LENGTH).collect::<String>();
        let Ok(version) = Version::parse(written) else { return Ok(None) };
        let identity = if self.opted_in.content_version {
            Some(stored.content_hash().to_owned())
        } else if versions_itself {
            Some(version.metadata().to_owned()).filter(|own| !own.is_empty() && !spec.values_files.is_empty())
        } else if spec.has_digest {
            let revision = source::revision(scope, &spec.source, mode.commit())?;
            check_tag(&revision, &version)?;
            (!scope.features().ignores_chart_digests).then(|| short(revision))
        } else if spec.follows_revision {
            Some(short(commit(scope, spec, mode)?))
        } else {
            None
        };
        let generation = (!spec.values_files.is_empty()).then(|| GENERATION.to_owned());
        let metadata =
            identity.into_iter().chain(generation).filter(|part| !part.is_empty()).collect::<Vec<_>>().join(".");
        // Flux prints the parsed version, so a leading `v` goes.
        let plain = version.to_string();
        Ok((!metadata.is_empty()).then(|| format!("{}+{metadata}", plain.split('+').next().unwrap_or_default())))
    }
}

/// The revision that `${source.…}` names: the chart's own if it comes from git, else that of the tree under review.
pub(super) fn commit(scope: Scope, spec: &ChartSpec, mode: RenderMode) -> Step<Revision> {
    let here = Source::here(String::new());
    source::revision(scope, if spec.is_from_git { &spec.source } else { &here }, mode.commit())
}

pub(super) fn parse(file: &ChartFile) -> Step<Node> {
    let read = if file.name.ends_with("Chart.yaml") { helm::parse_keeping_integers } else { helm::parse_values };
    parse_with(read, &file.content, &file.label)
}

fn parse_with(
    read: fn(&str, Option<&Origin>) -> Result<Node, foresail_yaml::Error>,
    content: &[u8],
    label: &str,
) -> Step<Node> {
    let origin = Origin::start_of(label);
    foresail_yaml::decode(content, Some(&origin)).and_then(|text| read(&text, Some(&origin))).map_err(|error| {
        Diagnostic::error(Code::ChartInvalid.or_limit(error.is_limit()), format!("`{label}` is not valid: {error}"))
            .at_origin(error.origin().cloned())
            .into()
    })
}

fn check_version(version: &Node, written: &Node) -> Step<()> {
    if version.as_str().is_some_and(|version| Version::parse_complete(version).is_ok()) {
        return Ok(());
    }
    let message = format!(
        "`{}` gives `{}`, which is not a SemVer version",
        written.as_str().unwrap_or_default(),
        version.maskable()
    );
    let hint = "put a hash after a `+`, as in `1.2.3+${chart.contentHash}`";
    Err(Diagnostic::error(Code::ChartVariable, message).at(written).with_hint(hint).into())
}

fn check_tag(revision: &Revision, version: &Version) -> Step<()> {
    match revision.name.as_deref().and_then(|tag| Version::parse(&tag.replacen('_', "+", 1)).ok()) {
        Some(tag) if tag.cmp(version).is_ne() => {
            let message =
                format!("the artifact is tagged {tag}, but holds version {version} of the chart, which Flux refuses");
            Err(Diagnostic::error(Code::ChartInvalid, message).into())
        }
        _ => Ok(()),
    }
}

/// Paths start at the source's root for a chart from git, and at the chart's for a package.
pub(super) fn values_files(scope: Scope, spec: &ChartSpec, stored: &Stored) -> Step<Option<Node>> {
    let mut merged: Option<Node> = None;
    for file in &spec.values_files {
        let written = file.as_str().unwrap_or_default();
        let path = TreePath::new(written).map_err(|error| Stop::from(error).at(file))?;
        let found = if spec.is_from_git {
            let tree = source::open(scope, &spec.source)?;
            let is_file = tree.kind(&path)? == Some(EntryKind::File);
            is_file.then(|| tree.read(&path)).transpose()?.map(|content| (content, tree.label(&path)))
        } else {
            stored.own.get(path.as_str()).map(|file| (file.content.clone(), file.label.clone()))
        };
        match found {
            Some((content, label)) => {
                let mut values = parse_with(helm::parse, &content, &label)?;
                values.make_map();
                values.add_note_throughout(&foresail_yaml::Note::ValuesFile);
                helm::merge_values(merged.get_or_insert_with(|| Map::new().into()), &values);
            }
            None if spec.ignores_missing_values_files => drop(merged.get_or_insert_with(|| Map::new().into())),
            None => {
                let start = if spec.is_from_git { "the source's root" } else { "the chart's root" };
                let failure = Diagnostic::error(
                    Code::MissingPath,
                    format!("{} has no values file `{written}`", spec.source.name),
                );
                return Err(failure.at(file).with_hint(format!("the path starts at {start}")).into());
            }
        }
    }
    Ok(merged)
}

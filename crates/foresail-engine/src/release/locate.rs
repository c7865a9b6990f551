//! Where a release's chart is.

use foresail_tree::TreePath;
use foresail_yaml::{Maskable, Node, Text};

use super::legacy;
use crate::fetch::Location;
use crate::object::{is_flux_v1_release, is_true, text};
use crate::scope::Scope;
use crate::source::Source;
use crate::stop::{Step, Stop};
use crate::{ChartSummary, Code, Diagnostic, Kind, ObjectId, ObjectKey, unknown};

/// What a `HelmChart` says, with its source followed.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct ChartSpec {
    pub source: Source,
    pub path: TreePath,
    /// Whether the chart may also be the one folder below `path`, as in a package.
    pub may_be_wrapped: bool,
    /// Whether it is built from a source's files: its dependencies are fetched, and its variables replaced.
    pub is_from_git: bool,
    /// `reconcileStrategy: Revision`.
    pub follows_revision: bool,
    pub values_files: Vec<Node>,
    pub ignores_missing_values_files: bool,
    /// Where the HelmRepositories with its dependencies' credentials are.
    pub namespace: Text,
}

impl ChartSpec {
    pub(super) fn new(source: Source, path: TreePath) -> Self {
        Self {
            source,
            path,
            may_be_wrapped: false,
            is_from_git: false,
            follows_revision: false,
            values_files: Vec::new(),
            ignores_missing_values_files: false,
            namespace: Text::new(),
        }
    }

    /// Its `valuesFiles`. One that is no path is reported when the chart is read.
    pub(super) fn values_paths(&self) -> impl Iterator<Item = TreePath> {
        self.values_files.iter().filter_map(|file| TreePath::new(text(file)?).ok())
    }

    /// Whether its version gets the digest of an OCI manifest.
    pub(super) fn is_oci_reference(&self) -> bool {
        self.may_be_wrapped
            && self.source.request().is_some_and(|request| matches!(request.location, Location::Oci { .. }))
    }
}

impl ChartSummary {
    pub(super) fn ask_for(&mut self, version: Maskable) {
        self.version.clone_from(&version);
        self.requested_version = version;
    }
}

/// `requested` is filled in as far as it is known, also if the source then can't be followed.
pub(super) fn chart(
    scope: Scope,
    object: &Node,
    requested: &mut ChartSummary,
    notes: &mut Vec<Diagnostic>,
) -> Step<ChartSpec> {
    if is_flux_v1_release(object) {
        return legacy::chart(scope, object, requested);
    }
    let (namespace, reference) = (ObjectId::of(object).namespace, &object["spec"]["chartRef"]);
    if reference.is_null() {
        return helm_chart(scope, &object["spec"]["chart"]["spec"], &namespace, requested, notes);
    }
    requested.name = reference["name"].maskable();
    let key = ObjectKey::referenced(reference, &namespace);
    if let Some(key) = key.as_ref().filter(|key| key.kind == Kind::HelmChart) {
        let chart = scope.resolver(notes).defined(key).map_err(|stop| stop.at(reference))?;
        return helm_chart(scope, &chart["spec"], &key.id.namespace, requested, notes);
    }
    let mut name = reference["name"].as_str().unwrap_or_default();
    if let Some(spec) = key
        .as_ref()
        .filter(|key| key.kind == Kind::OCIRepository)
        .and_then(|key| scope.index.get(key))
        .map(|found| &found["spec"])
    {
        name = last_segment(spec["url"].as_str().unwrap_or_default());
        requested.name = spec["url"].maskable().part(last_segment);
        let pin = ["semver", "tag", "digest"].iter().find_map(|field| spec["ref"].get(field));
        requested.ask_for(pin.map_or("latest".into(), Node::maskable));
    }
    let found = scope.resolver(notes).files(reference, &namespace).map(|source| (source, TreePath::root()));
    let (source, path) = or_stand_in(scope, found, name)?;
    Ok(ChartSpec {
        may_be_wrapped: true,
        is_from_git: source.reads_repository(),
        namespace,
        ..ChartSpec::new(source, path)
    })
}

/// A chart that can't be found is no fault if a placeholder stands in what says where it is.
pub(super) fn skip_if_unknown(scope: Scope, object: &Node, failure: Diagnostic) -> Diagnostic {
    let release = foresail_flux::HelmRelease(object);
    let chart = release.chart();
    let mut locating = vec![release.chart_name_node(), chart.source_ref().node()];
    locating.extend(chart.values_files());
    if !chart.is_from_files() {
        locating.push(chart.version_node());
    }
    unknown::downgrade_to_skip(failure, &scope.placeholders.within(locating).remedies())
}

fn helm_chart(
    scope: Scope,
    spec: &Node,
    namespace: &str,
    requested: &mut ChartSummary,
    notes: &mut Vec<Diagnostic>,
) -> Step<ChartSpec> {
    let (reference, name) = (&spec["sourceRef"], spec["chart"].as_str().unwrap_or_default());
    let is_from_git = reference["kind"].as_str() != Some("HelmRepository");
    requested.name = spec["chart"].maskable().part(last_segment);
    let found = if is_from_git {
        let path = TreePath::new(name).map_err(|error| Stop::from(error).at(&spec["chart"]))?;
        scope.resolver(notes).files(reference, namespace).map(|source| (source, path))
    } else {
        requested
            .ask_for(spec.get("version").filter(|version| text(version).is_some()).map_or("*".into(), Node::maskable));
        scope.resolver(notes).chart(reference, namespace, name, text(&spec["version"]).unwrap_or("*"))
    };
    let (mut source, path) = or_stand_in(scope, found, name)?;
    if !is_from_git && (spec["chart"].has_secrets() || spec["version"].has_secrets()) {
        (source.name, source.sensitive) = (format!("chart `{}`", requested.name), true);
    }
    let older = spec.get("valuesFile").filter(|file| text(file).is_some());
    Ok(ChartSpec {
        is_from_git,
        follows_revision: is_from_git && text(&spec["reconcileStrategy"]) == Some("Revision"),
        values_files: match older {
            Some(file) => std::iter::once(file).chain(spec["valuesFiles"].items()).cloned().collect(),
            None => spec["valuesFiles"].items().to_vec(),
        },
        ignores_missing_values_files: is_true(&spec["ignoreMissingValuesFiles"]),
        namespace: ObjectId::referenced(reference, namespace).namespace,
        ..ChartSpec::new(source, path)
    })
}

/// `--chart-dir` stands in for a chart that is elsewhere, also where its source is known but can't be read.
fn or_stand_in(scope: Scope, found: Step<(Source, TreePath)>, name: &str) -> Step<(Source, TreePath)> {
    let is_elsewhere = match &found {
        Ok((source, _)) => !source.reads_repository(),
        Err(Stop::Ended(reason)) => matches!(reason.code, Code::UnknownObject | Code::SourceUnsupported),
        Err(_) => false,
    };
    scope.chart_stand_in(name).filter(|_| is_elsewhere).map_or(found, Ok)
}

fn last_segment(path: &str) -> &str {
    path.trim_end_matches('/').rsplit('/').next().unwrap_or_default()
}

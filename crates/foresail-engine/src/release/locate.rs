//! Following a release's references to its chart.

use foresail_flux::fetch::Location;
use foresail_flux::{self as flux, HelmRelease, Kind, ObjectKey};
use foresail_kube::field::text;
use foresail_tree::TreePath;
use foresail_yaml::Node;

use super::chart_spec::ChartSpec;
use crate::scope::Scope;
use crate::source::{self, Place, Resolver, Source};
use crate::stop::{Step, Stop};
use crate::{ChartSummary, Code, Diagnostic, unknown};

/// `requested` is filled in as far as it is known, also if the source then can't be followed.
pub(super) fn chart(
    scope: Scope,
    release: HelmRelease,
    requested: &mut ChartSummary,
    notes: &mut Vec<Diagnostic>,
) -> Step<ChartSpec> {
    let namespace = release.object().namespace().into();
    if let Some(key) = release.object().inline_source_key() {
        let chart = artifact(scope, &key, release.chart_node(), requested, notes)?;
        return Ok(ChartSpec { namespace, ..chart });
    }
    let Some(reference) = release.chart_ref() else { return helm_chart(scope, release.chart(), requested, notes) };
    requested.name = reference.name_node().maskable();
    match reference.key() {
        Some(key) if key.kind == Kind::HelmChart => {
            let chart = Resolver::new(scope, notes).defined(&key).map_err(|stop| stop.at(reference.node()))?;
            helm_chart(scope, flux::ChartSpec::of(chart), requested, notes)
        }
        Some(key) => Ok(ChartSpec { namespace, ..artifact(scope, &key, reference.node(), requested, notes)? }),
        None => {
            let failure = Diagnostic::error(Code::InvalidObject, "the reference names no kind of source");
            Err(failure.at(reference.node()).into())
        }
    }
}

/// A chart that can't be found is no fault if a placeholder stands in what says where it is.
pub(super) fn skip_if_unknown(scope: Scope, release: HelmRelease, failure: Diagnostic) -> Diagnostic {
    let chart = release.chart();
    let mut locating = vec![release.chart_name_node(), chart.source_ref().node()];
    locating.extend(chart.values_files());
    if !chart.is_from_files() {
        locating.push(chart.version_node());
    }
    unknown::downgrade_to_skip(failure, &scope.placeholders.within(locating).remedies())
}

/// A source whose whole artifact is the chart.
fn artifact(
    scope: Scope,
    key: &ObjectKey,
    written: &Node,
    requested: &mut ChartSummary,
    notes: &mut Vec<Diagnostic>,
) -> Step<ChartSpec> {
    let mut name = key.id.name.as_str();
    if let Some(repository) = scope.index.get(key).filter(|_| key.kind == Kind::OCIRepository).map(flux::Source) {
        name = last_segment(repository.url().unwrap_or_default());
        requested.name = repository.url_node().maskable().part(last_segment);
        requested.ask_for(repository.oci_version_node().map_or("latest".into(), Node::maskable));
    }
    let found = Resolver::new(scope, notes).files_at(key, written).map(|source| (source, TreePath::root()));
    let (source, path) = or_stand_in(scope, found, name)?;
    let has_digest = match &source.place {
        Place::Remote(request) => matches!(request.location, Location::Oci { .. }),
        Place::Generated(_) => true,
        Place::Here { .. } | Place::ChartDir(_) => false,
    };
    let takes_digest = has_digest && !scope.features().ignores_chart_digests;
    Ok(ChartSpec {
        may_be_wrapped: true,
        is_from_git: source.reads_repository(),
        has_digest,
        follows_revision: takes_digest && source.has_own_commit(),
        ..ChartSpec::new(source, path)
    })
}

fn helm_chart(
    scope: Scope,
    spec: flux::ChartSpec,
    requested: &mut ChartSummary,
    notes: &mut Vec<Diagnostic>,
) -> Step<ChartSpec> {
    let mut resolver = Resolver::new(scope, notes);
    requested.name = spec.chart_node().maskable().part(last_segment);
    let found = if spec.is_from_files() {
        let path = TreePath::new(spec.chart()).map_err(|error| Stop::from(error).at(spec.chart_node()))?;
        resolver.chart_files(spec).map(|source| (source, path))
    } else {
        let is_written = text(spec.version_node()).is_some();
        requested.ask_for(if is_written { spec.version_node().maskable() } else { spec.version().into() });
        resolver.chart(spec)
    };
    let (mut source, path) = or_stand_in(scope, found, spec.chart())?;
    if !spec.is_from_files() && (spec.chart_node().has_secrets() || spec.version_node().has_secrets()) {
        source.name = format!("chart `{}`", requested.name);
        source.sensitive = true;
    }
    Ok(ChartSpec {
        is_from_git: spec.is_from_files(),
        follows_revision: spec.follows_revision(),
        values_files: spec.values_files().cloned().collect(),
        ignores_missing_values_files: spec.ignore_missing_values_files(),
        namespace: spec.source_ref().id().namespace,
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
    source::chart_stand_in(scope, name).filter(|_| is_elsewhere).map_or(found, Ok)
}

fn last_segment(path: &str) -> &str {
    path.trim_end_matches('/').rsplit('/').next().unwrap_or_default()
}

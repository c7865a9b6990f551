//! One run of a chart's templates and the post-renderers.

use std::sync::Arc;

use foresail_helm::{Capabilities, Context, Entropy, ErrorKind, UnreadValue};
use foresail_yaml::{Node, Origin, Text};

use super::chart::Prepared;
use super::live::{Lookups, Target};
use super::{Names, Plan, post_render};
use crate::apis::Apis;
use crate::memo::Memo;
use crate::nodes::Exact;
use crate::object::is_true;
use crate::scope::Scope;
use crate::secrets::decoy::Decoy;
use crate::stop::Step;
use crate::{Code, Diagnostic, Resource, unknown};

/// A preview draws the same numbers every time, so that they never show as a change.
const PREVIEW_SEED: u64 = 0;

/// The Kubernetes version and the APIs that a release sees.
pub(crate) struct Served {
    capabilities: Capabilities,
    /// What the releases that it waits for add.
    pub(super) provided: Apis,
}

impl Served {
    pub(crate) fn new(kube_version: &str, cluster: &Apis, of_releases: &[Arc<Apis>]) -> Step<Self> {
        let mut provided = Apis::default();
        of_releases.iter().for_each(|apis| provided.extend(apis));
        let capabilities =
            Capabilities::new(kube_version, cluster.names().chain(provided.names())).map_err(|error| {
                Diagnostic::error(Code::RenderFailed, error.to_string())
                    .with_hint("give `--kube-version` as in `1.33.4`")
            })?;
        Ok(Self { capabilities, provided })
    }

    pub(super) fn capabilities(&self) -> &Capabilities {
        &self.capabilities
    }

    pub(super) fn live(capabilities: Capabilities) -> Self {
        Self { capabilities, provided: Apis::default() }
    }
}

pub(super) type Cache = Memo<Inputs, Result<Output, Failure>>;

/// All that an [`Output`] depends on.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Inputs {
    /// The address of a chart that the engine keeps.
    chart: usize,
    version: Text,
    defaults: Option<Exact>,
    object: Exact,
    values: Exact,
    /// Whole where the chart looks at the APIs, else just the version.
    capabilities: Result<Capabilities, Text>,
    switches: [bool; 4],
}

#[derive(Clone)]
pub(super) struct Output {
    pub resources: Vec<Resource>,
    pub unread: Vec<UnreadValue>,
    pub used_lookup: bool,
    pub warnings: Vec<String>,
    pub notes: String,
    /// For a real cluster, Helm's name for the template that starts at each origin.
    pub templates: Vec<(Origin, Text)>,
}

#[derive(Clone)]
pub(super) struct Failure {
    pub diagnostic: Diagnostic,
    /// Whether other values could have avoided it.
    pub depends_on_values: bool,
}

pub(super) struct Job<'a> {
    pub scope: Scope<'a>,
    pub plan: &'a Plan,
    pub served: &'a Served,
    pub prepared: &'a Prepared,
    /// The HelmRelease and its values, or their decoys.
    pub object: Node,
    pub values: Node,
    pub checks_schema: bool,
    pub has_unknowns: bool,
    pub target: Option<&'a Target<'a>>,
    /// What `lookup` makes of the secrets that it finds.
    pub decoy: Option<Decoy>,
}

impl Job<'_> {
    /// `keep` says that the same job may come again.
    pub(super) fn run(&self, keep: bool) -> Result<Output, Failure> {
        let cache = &self.scope.engine.releases.renders;
        match keep {
            _ if self.target.is_some() => self.render(),
            true => cache.get_or(&self.inputs(), || self.render()),
            false if cache.is_empty() => self.render(),
            false => cache.get(&self.inputs()).unwrap_or_else(|| self.render()),
        }
    }

    fn inputs(&self) -> Inputs {
        let capabilities = &self.served.capabilities;
        Inputs {
            chart: Arc::as_ptr(&self.prepared.loaded).addr(),
            version: self.prepared.chart.metadata().version.clone(),
            defaults: self.prepared.defaults.clone().map(Exact),
            object: Exact(self.object.clone()),
            values: Exact(self.values.clone()),
            capabilities: if self.prepared.asks_for_apis() {
                Ok(capabilities.clone())
            } else {
                Err(capabilities.kube_version().into())
            },
            switches: [self.checks_schema, self.has_unknowns, self.scope.is_flux_2_9(), self.scope.has_extensions()],
        }
    }

    pub(super) fn with_context<T>(
        &self,
        work: impl FnOnce(&Context) -> Result<T, foresail_helm::Error>,
    ) -> Result<T, Failure> {
        let (options, names, spec) = (&self.scope.engine.options, Names::of(&self.object), &self.object["spec"]);
        let is_for_use = self.scope.live.is_some() || (options.show_secrets && !options.repeatable);
        let entropy = if is_for_use { Entropy::System } else { Entropy::Seeded(PREVIEW_SEED) };
        let mut release = foresail_helm::Release::install(names.release, names.target_namespace);
        if let Some(target) = self.target {
            (release.revision, release.is_upgrade) = (target.revision, target.is_upgrade);
        }
        let lookups = self.target.map(|target| Lookups(target, self.decoy));
        let placeholders = [Text::from(unknown::PREFIX)];
        let mut context = Context::new(release, &self.served.capabilities, entropy);
        context.extensions = self.scope.has_extensions();
        context.expand_release_values = self.plan.opted_in.expand_values;
        context.lookup = lookups.as_ref().map(|lookups| lookups as _);
        let actions = [("install", false), ("upgrade", true)].into_iter();
        let mut actions =
            actions.filter(|(_, upgrades)| self.target.is_none_or(|target| target.is_upgrade == *upgrades));
        context.validate_schema =
            self.checks_schema && !actions.any(|(action, _)| is_true(&spec[action]["disableSchemaValidation"]));
        context.placeholders = if self.has_unknowns { &placeholders } else { &[] };
        context.track_reads = options.track_reads;
        work(&context).map_err(|error| self.failure(&error))
    }

    fn render(&self) -> Result<Output, Failure> {
        let rendered =
            self.with_context(|context| foresail_helm::render(&self.prepared.chart, &self.values, context))?;
        let (unread, used_lookup, warnings) =
            (rendered.unread.clone(), rendered.used_lookup, rendered.warnings.clone());
        let (is_live, notes) = (self.target.is_some(), rendered.notes.clone());
        let documents = rendered.manifests.iter().chain(rendered.hooks.iter().map(|hook| &hook.document));
        let templates =
            documents.filter(|_| is_live).map(|made| (made.origin.clone(), made.template.clone())).collect();
        let resources = post_render::resources(rendered, &self.object, self.scope.is_flux_2_9(), is_live);
        let resources = resources.map_err(|diagnostic| Failure { diagnostic, depends_on_values: true })?;
        Ok(Output { resources, unread, used_lookup, warnings, notes, templates })
    }

    fn failure(&self, error: &foresail_helm::Error) -> Failure {
        let (code, depends_on_values) = match error.kind() {
            ErrorKind::Chart | ErrorKind::MissingDependencies(_) | ErrorKind::Incompatible => {
                (Code::ChartInvalid, false)
            }
            ErrorKind::Limit => (Code::Limit, false),
            ErrorKind::Schema(violations) => {
                // `spec.values` has the last word, so nothing unknown could mend what it sets.
                let is_inline = |path| {
                    self.object["spec"]["values"]
                        .at(path)
                        .is_some_and(|node| node.as_map().is_none() && !node.has_secrets())
                };
                (Code::Schema, !violations.iter().any(|violation| is_inline(&violation.path)))
            }
            _ => (Code::RenderFailed, !error.is_in_the_text()),
        };
        // A line of a downloaded chart is none that the user can open, and the message names it anyway.
        let is_downloaded = self.plan.download().is_some();
        let is_in_chart = |file: &str| self.prepared.stored.own.iter().any(|own| file.starts_with(&own.label));
        let origin = error.origin().filter(|origin| !(is_downloaded && is_in_chart(origin.file.name()))).cloned();
        let points_at_values = matches!(error.kind(), ErrorKind::Schema(_) | ErrorKind::Values | ErrorKind::Extension);
        let diagnostic = Diagnostic::error(code, error.to_string()).at_origin(origin);
        Failure { diagnostic: diagnostic.sensitive(points_at_values && self.values.has_secrets()), depends_on_values }
    }
}

impl Prepared {
    pub(super) fn asks_for_apis(&self) -> bool {
        let in_values = |values| crate::nodes::any_text(values, &|text| text.contains(super::stored::API_FIELD));
        self.loaded.asks_for_apis() || in_values(&self.values) || self.defaults.as_ref().is_some_and(in_values)
    }
}

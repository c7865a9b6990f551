//! One run of a chart's templates and the post-renderers.

use std::sync::OnceLock;
use std::sync::atomic::Ordering;

use foresail_flux::{Action, FluxFeatures, HelmRelease};
use foresail_helm::{Capabilities, Context, Entropy, ErrorKind, UnreadValue};
use foresail_tree::TreePath;
use foresail_yaml::{Exact, Node, Origin, Path, Text};

use super::chart::Prepared;
use super::target::{Lookups, Target};
use super::{Plan, post_render};
use crate::apis::Apis;
use crate::cache::{Key, Weigh};
use crate::digest::Digest;
use crate::scope::Scope;
use crate::secrets::decoy::Decoy;
use crate::stop::Step;
use crate::{Code, Diagnostic, Engine, Resource};

/// A preview draws the same numbers every time, so that they never show as a change.
pub(crate) const PREVIEW_SEED: u64 = 0;

/// The Kubernetes version and the APIs that a release sees.
pub(crate) struct ClusterApis {
    capabilities: Capabilities,
    /// The cluster's own, and what the releases that it waits for add.
    pub(super) served: Apis,
    digest: OnceLock<Digest>,
}

impl ClusterApis {
    pub(crate) fn new<'a>(
        kube_version: &str,
        cluster: &Apis,
        of_releases: impl IntoIterator<Item = &'a Apis>,
    ) -> Step<Self> {
        let mut served = cluster.clone();
        of_releases.into_iter().for_each(|apis| served.extend(apis));
        let capabilities = Capabilities::new(kube_version, served.names()).map_err(|error| {
            Diagnostic::error(Code::RenderFailed, error.to_string()).with_hint("give `--kube-version` as in `1.33.4`")
        })?;
        Ok(Self { capabilities, served, digest: OnceLock::new() })
    }

    pub(super) fn live(capabilities: Capabilities) -> Self {
        Self { capabilities, served: Apis::default(), digest: OnceLock::new() }
    }

    pub(super) fn capabilities(&self) -> &Capabilities {
        &self.capabilities
    }

    pub(crate) fn digest(&self) -> Digest {
        *self.digest.get_or_init(|| Digest::of(&(&self.capabilities, &self.served)))
    }
}

/// All that an [`Output`] depends on.
#[derive(Clone, Copy, Hash)]
struct Inputs<'a> {
    chart: Digest,
    rewrites: &'a [(String, String)],
    version: &'a str,
    defaults: Option<Exact<'a>>,
    object: Exact<'a>,
    is_post_rendered: bool,
    values: Exact<'a>,
    kube_version: &'a str,
    /// None for a render that never looked at the cluster's APIs, and so holds for any.
    apis: Option<Digest>,
    entropy: Entropy,
    /// With the system's entropy, the cluster: two must not get the same passwords.
    drawn_for: Option<&'a TreePath>,
    placeholders: &'a [Text],
    checks_schema: bool,
    features: FluxFeatures,
    has_extensions: bool,
}

#[derive(Clone)]
pub(crate) struct Output {
    pub resources: Vec<Resource>,
    pub unread: Vec<UnreadValue>,
    pub used_lookup: bool,
    pub used_entropy: bool,
    pub used_api_versions: bool,
    pub warnings: Vec<String>,
    pub notes: String,
    /// For a real cluster, Helm's name for the template that starts at each origin.
    pub templates: Vec<(Origin, Text)>,
}

impl Weigh for Output {
    fn weight(&self) -> usize {
        self.resources.weight()
    }
}

#[derive(Clone)]
pub(super) struct Failure {
    pub diagnostic: Box<Diagnostic>,
    pub stage: Stage,
}

/// Where a render failed, which tells what other values could do about it.
#[derive(Clone)]
pub(super) enum Stage {
    /// The chart itself, or a limit.
    Chart,
    /// The values at these paths break a schema.
    Schema(Vec<Path>),
    Templates,
    /// With the names of the objects that the templates gave.
    PostRender(Vec<Text>),
}

pub(super) struct Job<'a> {
    pub scope: Scope<'a>,
    pub plan: &'a Plan,
    pub apis: &'a ClusterApis,
    pub prepared: &'a Prepared,
    /// The HelmRelease and its values, or their decoys.
    pub object: Node,
    pub values: Node,
    pub checks_schema: bool,
    /// Those that stand in its values.
    pub placeholders: &'a [Text],
    pub entropy: Entropy,
    pub target: Option<&'a Target<'a>>,
    /// What `lookup` makes of the secrets that it finds.
    pub decoy: Option<Decoy>,
}

impl Job<'_> {
    /// `keep` says that the same job may come again.
    pub(super) fn run(&self, keep: bool) -> Result<Output, Failure> {
        let Engine { cache, has_kept_renders, .. } = self.scope.engine;
        if self.target.is_some() || !(keep || has_kept_renders.load(Ordering::Relaxed)) {
            return self.render();
        }
        let for_any_apis = Key::of(&self.inputs());
        if let Some(result) = cache.get(&for_any_apis) {
            return result;
        }
        let key = Key::of(&Inputs { apis: Some(self.apis.digest()), ..self.inputs() });
        if !keep {
            return cache.get(&key).unwrap_or_else(|| self.render());
        }
        has_kept_renders.store(true, Ordering::Relaxed);
        let result = cache.get_or(&key, || self.render());
        if result.as_ref().is_ok_and(|output| !output.used_api_versions) {
            cache.set(&for_any_apis, result.clone());
        }
        result
    }

    fn inputs(&self) -> Inputs<'_> {
        let Prepared { chart, stored, rewrites, defaults, .. } = self.prepared;
        Inputs {
            chart: stored.identity(),
            rewrites,
            version: &chart.metadata().version,
            defaults: defaults.as_ref().map(Exact),
            object: Exact(&self.object),
            is_post_rendered: self.plan.is_post_rendered(),
            values: Exact(&self.values),
            kube_version: self.apis.capabilities.kube_version(),
            apis: None,
            entropy: self.entropy,
            drawn_for: (self.entropy == Entropy::System).then_some(self.scope.entry),
            placeholders: self.placeholders,
            checks_schema: self.checks_schema,
            features: self.scope.features(),
            has_extensions: self.scope.has_extensions(),
        }
    }

    pub(super) fn with_context<T>(
        &self,
        work: impl FnOnce(&Context) -> Result<T, foresail_helm::Error>,
    ) -> Result<T, Failure> {
        let spec = HelmRelease(&self.object);
        let mut release = foresail_helm::Release::install(spec.release_name(), spec.release_namespace());
        if let Some(target) = self.target {
            release.revision = target.revision;
            release.is_upgrade = target.is_upgrade;
        }
        // A preview doesn't know which of the two it will be.
        let actions: &[Action] = match self.target {
            Some(target) if target.is_upgrade => &[Action::Upgrade],
            Some(_) => &[Action::Install],
            None => &[Action::Install, Action::Upgrade],
        };
        let lookups = self.target.map(|target| Lookups(target, self.decoy));

        let mut context = Context::new(release, &self.apis.capabilities, self.entropy);
        context.helm_4_3_functions = self.scope.features().helm_4_3_functions;
        context.keeps_blank_lines = self.scope.features().keeps_blank_lines;
        context.extensions = self.scope.has_extensions();
        context.expand_release_values = self.plan.opted_in.expand_values;
        context.lookup = lookups.as_ref().map(|lookups| lookups as _);
        context.validate_schema =
            self.checks_schema && actions.iter().all(|&action| spec.action(action).validates_schema());
        context.placeholders = self.placeholders;
        context.track_reads = self.scope.engine.options.track_reads;
        work(&context).map_err(|error| self.failure(&error))
    }

    fn render(&self) -> Result<Output, Failure> {
        let mut rendered =
            self.with_context(|context| foresail_helm::render(&self.prepared.chart, &self.values, context))?;
        let is_live = self.target.is_some_and(|target| target.seed.is_none());
        let documents = || rendered.manifests.iter().chain(rendered.hooks.iter().map(|hook| &hook.document));
        let names = documents().map(|made| made.name.clone()).collect();
        let mut output = Output {
            resources: Vec::new(),
            unread: rendered.unread.clone(),
            used_lookup: rendered.used_lookup,
            used_entropy: rendered.used_entropy,
            used_api_versions: rendered.used_api_versions,
            warnings: rendered.warnings.clone(),
            notes: rendered.notes.clone(),
            templates: documents()
                .filter(|_| is_live)
                .map(|made| (made.origin.clone(), made.template.clone()))
                .collect(),
        };
        rendered.hooks.retain(|hook| is_live || !hook.is_test());
        let release = HelmRelease(&self.object);
        let resources = if self.plan.is_post_rendered() {
            post_render::resources(rendered, release, self.scope.features())
        } else {
            post_render::as_rendered(rendered, release)
        };
        output.resources = resources
            .map_err(|diagnostic| Failure { diagnostic: diagnostic.into(), stage: Stage::PostRender(names) })?;
        Ok(output)
    }

    fn failure(&self, error: &foresail_helm::Error) -> Failure {
        let (code, stage) = match error.kind() {
            ErrorKind::Chart | ErrorKind::File(_) | ErrorKind::MissingDependencies(_) | ErrorKind::Incompatible => {
                (Code::ChartInvalid, Stage::Chart)
            }
            ErrorKind::Limit => (Code::Limit, Stage::Chart),
            ErrorKind::Schema(violations) => {
                (Code::Schema, Stage::Schema(violations.iter().map(|violation| violation.path.clone()).collect()))
            }
            _ => (Code::RenderFailed, Stage::Templates),
        };
        // A line of a downloaded chart is none that the user can open, and the message names it anyway.
        let is_downloaded = self.plan.download().is_some();
        let is_in_chart = |file: &str| self.prepared.stored.own.iter().any(|own| file.starts_with(&own.label));
        let origin = error.origin().filter(|origin| !(is_downloaded && is_in_chart(origin.file.name()))).cloned();
        let points_at_values = matches!(error.kind(), ErrorKind::Schema(_) | ErrorKind::Values | ErrorKind::Extension);
        let diagnostic = Diagnostic::error(code, error.to_string()).at_origin(origin);
        Failure { diagnostic: diagnostic.sensitive(points_at_values && self.values.has_secrets()).into(), stage }
    }
}

//! What a cluster resolves to.
//!
//! Nodes here hold real values. Those that depend on a secret carry a mask, and must pass through
//! [`Node::redacted`] before they are shown.

use foresail_flux::{Action, ObjectKey};
use foresail_kube::ObjectId;
use foresail_yaml::{Maskable, Node};

use crate::cache::Weigh;
use crate::settings::Applier;
use crate::unknown::Placeholders;
use crate::{Code, Diagnostic, Severity};

/// How far a Kustomization or a release got. Two are equal if they say the same, wherever their lines are.
#[derive(Debug, Clone, Eq)]
pub enum Status {
    /// A release whose references have been followed, and whose chart has not been read.
    Planned,
    /// Its resources are known.
    Rendered,
    /// Something that it needs can't be had here, for this reason.
    Skipped(Box<Diagnostic>),
    /// Flux would fail too, for this reason.
    Failed(Box<Diagnostic>),
}

impl PartialEq for Status {
    fn eq(&self, other: &Self) -> bool {
        self.as_str() == other.as_str() && self.message() == other.message()
    }
}

impl Status {
    /// An error fails, and anything less skips.
    pub fn ended_by(reason: Diagnostic) -> Self {
        match reason.severity {
            Severity::Error => Self::Failed(reason.into()),
            Severity::Warning | Severity::Info => Self::Skipped(reason.into()),
        }
    }

    /// `planned`, `rendered`, `skipped` or `failed`.
    pub fn as_str(&self) -> &'static str {
        match self {
            Self::Planned => "planned",
            Self::Rendered => "rendered",
            Self::Skipped(_) => "skipped",
            Self::Failed(_) => "failed",
        }
    }

    /// Why it was skipped or has failed. This is among its diagnostics too.
    pub fn reason(&self) -> Option<&Diagnostic> {
        match self {
            Self::Planned | Self::Rendered => None,
            Self::Skipped(reason) | Self::Failed(reason) => Some(reason),
        }
    }

    /// The reason and its hint as one text.
    pub fn message(&self) -> Option<String> {
        self.reason().map(Diagnostic::full_message)
    }

    pub(crate) fn map_reason(self, change: impl FnOnce(Diagnostic) -> Diagnostic) -> Self {
        match self {
            Self::Planned | Self::Rendered => self,
            Self::Skipped(reason) | Self::Failed(reason) => Self::ended_by(change(*reason)),
        }
    }
}

/// A Flux Kustomization, built; or a `ResourceSet`, which applies resources just as one does.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Kustomization {
    /// Its kind, namespace and name.
    pub key: ObjectKey,
    /// The object itself. A root that no object describes has a made-up one, with no origin.
    pub object: Node,
    /// The Kustomization, release or `ResourceSet` that applies it; none for the root.
    pub owner: Option<ObjectKey>,
    /// How far it got.
    pub status: Status,
    /// What it applies, in order.
    pub resources: Vec<Node>,
    /// Its problems.
    pub diagnostics: Vec<Diagnostic>,
}

impl Kustomization {
    /// Whether it failed, or holds a release or Kustomization that was turned away, so that the walk may have missed some.
    pub fn may_hide_others(&self) -> bool {
        matches!(self.status, Status::Failed(_))
            || self.diagnostics.iter().any(|fault| match fault.code {
                Code::Limit | Code::Cycle => true,
                Code::NotPermitted => fault.severity == Severity::Error,
                _ => false,
            })
    }
}

/// A HelmRelease, resolved as far as it could be.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Release {
    /// The HelmRelease's namespace and name.
    pub id: ObjectId,
    /// The HelmRelease as it is written, which may be for Flux v1.
    pub object: Node,
    /// The Kustomization, release or `ResourceSet` that applies the HelmRelease.
    pub owner: ObjectKey,
    /// Helm's name for the release.
    pub release_name: Maskable,
    /// `.Release.Namespace`.
    pub target_namespace: Maskable,
    /// Where Helm keeps its record.
    pub storage_namespace: Maskable,
    /// How far it got.
    pub status: Status,
    /// Its chart.
    pub chart: ChartSummary,
    /// What it hands to Helm: `valuesFrom` and `spec.values`, merged, without the chart's defaults.
    pub values: Node,
    /// The extensions that it uses, sorted.
    pub extensions: Vec<Extension>,
    /// CRDs, then manifests, then hooks, but no tests.
    pub resources: Vec<Resource>,
    /// The values that it sets and nothing reads, if [`crate::Options::track_reads`] is on.
    pub unread: Vec<foresail_helm::UnreadValue>,
    /// Its problems.
    pub diagnostics: Vec<Diagnostic>,
    /// How long rendering it took.
    pub elapsed: std::time::Duration,
    /// What applies it.
    pub applier: Applier,
    /// What a cluster gets of it.
    pub rollout: Rollout,
    /// What it was rendered from.
    pub loaded_chart: Option<foresail_helm::Chart>,
    /// Whether it was rendered without some values that only the cluster has.
    pub lacks_values: bool,
    /// Its Secrets, with only that masked which comes from another secret.
    pub(crate) traced_secrets: Vec<Node>,
    /// Whether a template drew a random value or read the clock.
    pub(crate) used_entropy: bool,
    /// Those that it was rendered with.
    pub(crate) placeholders: Placeholders,
}

impl Release {
    /// Roughly how many bytes its resources take. All releases of a chart share its `crds/`, so those don't count.
    pub fn weight(&self) -> usize {
        self.resources.iter().filter(|resource| resource.role != Role::Crd).map(Weigh::weight).sum()
    }

    pub(crate) fn ended_by(mut self, reason: Diagnostic) -> Self {
        self.status = Status::ended_by(reason.clone());
        self.diagnostics.push(reason);
        self
    }
}

/// Which chart a release uses. Until the chart has been read, this is what the release asks for.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ChartSummary {
    /// Its name.
    pub name: Maskable,
    /// Its version, with any suffix that Flux adds.
    pub version: Maskable,
    /// The version or range that the release asks for; empty for a chart from git.
    pub requested_version: Maskable,
    /// For a chart from git, a digest of its files and `valuesFiles`: Flux upgrades only if the version changes too.
    pub git_content: Option<String>,
}

impl ChartSummary {
    pub(crate) fn ask_for(&mut self, version: Maskable) {
        self.version.clone_from(&version);
        self.requested_version = version;
    }

    pub(crate) fn unmask(&mut self) {
        self.name.unmask();
        self.version.unmask();
        self.requested_version.unmask();
    }
}

/// One object of a release.
#[derive(Debug, Clone, PartialEq, Hash)]
#[non_exhaustive]
pub struct Resource {
    /// The object, after post-rendering and with its namespace. Its origin is the start of its template.
    pub object: Node,
    /// How Helm treats it.
    pub role: Role,
}

/// What is under `crds/` is read once for a chart, and shared by all its releases.
impl Weigh for Resource {
    fn weight(&self) -> usize {
        if self.role == Role::Crd { 0 } else { self.object.weight() }
    }
}

/// How Helm treats an object.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Role {
    /// From `crds/`: applied first, and never deleted.
    Crd,
    /// Part of the release's manifest.
    Manifest,
    /// A hook: created anew at its events.
    Hook,
}

/// Something that foresail does and Flux's own controllers don't.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Extension {
    /// `${source.…}` or the Kustomization's variables, in a chart or in `spec.values`.
    ChartVariables,
    /// A version made from the chart's content.
    ContentVersion,
    /// Values that are templates.
    ExpandValues,
    /// `map.yaml`.
    Map,
}

impl Extension {
    /// Its name in output.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::ChartVariables => "chart-variables",
            Self::ContentVersion => "content-version",
            Self::ExpandValues => "expand-values",
            Self::Map => "map",
        }
    }
}

/// What a cluster gets of a release. Outside a comparison it is a first install of everything.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Rollout {
    /// An install or an upgrade; none if nothing starts either.
    pub action: Option<Action>,
    /// Why more than its `crds/` differs from what the cluster gets.
    pub hold: Option<Hold>,
    /// The objects that the cluster then has, if they are not those of the release.
    pub sent: Option<Vec<Resource>>,
}

impl Default for Rollout {
    fn default() -> Self {
        Self { action: Some(Action::Install), hold: None, sent: None }
    }
}

/// Why a cluster doesn't get what git has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Hold {
    /// Neither its chart nor its values change, so nothing starts an upgrade.
    NoUpgrade,
    /// Its chart's files change and its version doesn't, so Flux keeps the package that it has.
    StalePackage,
    /// The upgrade starts from the values and the defaults of the revision before.
    PreservedValues,
    /// It is suspended, or what applies it is.
    Suspended,
}

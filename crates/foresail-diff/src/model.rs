//! The JSON contract. Nothing in these types is secret.

use foresail_engine::Shard;
use foresail_yaml::Origin;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// What changes between two states of a repository.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Diff {
    /// The version of this format: 1.
    pub schema: u32,
    /// The whole of it, in a word.
    pub verdict: Verdict,
    /// The two commits, where the sides are commits.
    #[serde(default)]
    pub commits: Sides<String>,
    /// Whether `foresail.yaml` differs.
    #[serde(default)]
    pub settings_changed: bool,
    /// The shards that this covers; none if it is whole.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shards: Vec<Shard>,
    /// Every cluster that was compared.
    #[serde(default)]
    pub clusters: Vec<Cluster>,
    /// The releases and Kustomizations that differ.
    pub changes: Vec<Change>,
    /// The problems of the head.
    pub diagnostics: Vec<Problem>,
    /// The errors of the base that the head lacks.
    #[serde(default)]
    pub fixed: Vec<Problem>,
    /// The edits that explain the changes, worst first.
    #[serde(default)]
    pub causes: Vec<Cause>,
    /// Whether the pull request has the label that lets its review pass.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub accepted: bool,
}

/// Defines an enum whose variants are words of the contract.
macro_rules! words {
    ($(#[$meta:meta])* $name:ident { $($(#[$variant_meta:meta])* $variant:ident = $word:literal,)* }) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
        pub enum $name {
            $($(#[$variant_meta])* #[serde(rename = $word)] $variant,)*
        }

        impl $name {
            /// Every one, in order.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its name in output.
            pub fn as_str(self) -> &'static str {
                match self { $(Self::$variant => $word,)* }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(self.as_str())
            }
        }
    };
}

words! {
    /// How much attention a diff needs, from least to most.
    Verdict {
        /// Nothing reaches a cluster.
        None = "none",
        /// Only versions and what follows them change, and all that could bear on that was checked.
        Routine = "routine",
        /// Something else changes, or something that could bear on the change was not checked.
        Changes = "changes",
        /// There is a new warning.
        Risky = "risky",
        /// There is a new error: something no longer renders, or the cluster will refuse it.
        Broken = "broken",
    }
}

words! {
    /// What happens to a release, a resource or a field.
    ChangeKind {
        /// Only the head has it.
        Added = "added",
        /// Both have it.
        Changed = "changed",
        /// Only the base has it.
        Removed = "removed",
    }
}

words! {
    /// How much a risk or a problem matters, worst first.
    Severity {
        /// Something fails, or will.
        Error = "error",
        /// Someone should look.
        Warning = "warning",
        /// Worth knowing.
        Info = "info",
    }
}

words! {
    /// How far one side of a release or a Kustomization got.
    Status {
        /// Its resources are known.
        Rendered = "rendered",
        /// Something that it needs can't be had here.
        Skipped = "skipped",
        /// Flux would fail too.
        Failed = "failed",
    }
}

words! {
    /// Why a report counts a field instead of showing it.
    #[non_exhaustive]
    Fold {
        /// A label that repeats a chart's or an image's version.
        VersionLabel = "version-label",
        /// An annotation that holds a digest of other resources.
        Checksum = "checksum",
        /// Part of a CRD's schema.
        CrdSchema = "crd-schema",
        /// What each upgrade makes anew: a random value, the time or the revision's number.
        Anew = "anew",
    }
}

words! {
    /// The kind of a risk, roughly worst first.
    #[non_exhaustive]
    RiskCode {
        /// The API server will refuse the update.
        ImmutableField = "immutable-field",
        /// The cluster's Kubernetes no longer serves an API version.
        RemovedApi = "removed-api",
        /// The API server will refuse an object for its kind, its name or its labels.
        Refused = "refused",
        /// A new image is not in its registry.
        MissingImage = "missing-image",
        /// Something that holds data will be deleted, or a claim shrinks.
        DataLoss = "data-loss",
                /// An object moves, and its old owner may delete it after the new one has taken it.
        Moved = "moved",
        /// `force` deletes an object, since it can't be updated.
        Recreated = "recreated",
        /// An upgrade draws a credential or a name anew.
        Redrawn = "redrawn",
        /// A Service loses its address, a port or its pods, or a host or a route disappears.
        Traffic = "traffic",
        /// Flux will uninstall the release before it installs it again.
        Reinstall = "reinstall",
        /// A workload's replicas become 0.
        ScaledToZero = "scaled-to-zero",
                /// A workload's `replicas` is removed, and so falls back to 1.
        ScaledToDefault = "scaled-to-default",
        /// Something gains access to hosts, the API or the network.
        Privilege = "privilege",
        /// A major version changes, or a version goes down.
        MajorUpgrade = "major-upgrade",
        /// Something leaves git but stays in the cluster.
        Orphaned = "orphaned",
        /// The change waits behind `suspend`, or `suspend` itself changes.
        Suspended = "suspended",
        /// Something differs, and won't be sent to the cluster.
        NotRolledOut = "not-rolled-out",
        /// helm-controller applies a release that uses an extension.
        ExtensionIgnored = "extension-ignored",
        /// A value does nothing.
        NoEffect = "no-effect",
        /// Pods will be replaced.
        Restart = "restart",
    }
}

/// One thing, before and after.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Sides<T> {
    /// In the base.
    pub old: Option<T>,
    /// In the head.
    pub new: Option<T>,
}

impl<T> Default for Sides<T> {
    fn default() -> Self {
        Self { old: None, new: None }
    }
}

/// What did not change in one cluster.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Cluster {
    /// Its entry folder.
    pub name: String,
    /// How many of its releases are the same.
    pub unchanged: usize,
    /// Its releases that differ only because the commit does, as `namespace/name`.
    pub commit_only: Vec<String>,
    /// How many fields and resources the ignore rules hide.
    pub ignored: usize,
}

/// A release or a Kustomization that differs.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Change {
    /// The cluster's entry folder.
    pub cluster: String,
    /// `HelmRelease`, `Kustomization` or `ResourceSet`.
    pub kind: String,
    /// Its namespace.
    pub namespace: String,
    /// Its name.
    pub name: String,
    /// What happens to it.
    pub change: ChangeKind,
    /// How far each side got. Resources are compared only if no side is skipped or failed.
    #[serde(default)]
    pub status: Sides<Status>,
    /// Why a side was skipped or failed; the head's reason if both were.
    #[serde(default)]
    pub message: Option<String>,
    /// Whether only image tags, chart versions and the labels that follow them change.
    #[serde(default)]
    pub routine: bool,
    /// How many releases wait for it.
    #[serde(default)]
    pub dependents: usize,
    /// Its chart.
    #[serde(default)]
    pub chart: Chart,
    /// The HelmRelease's own fields that differ, other than `spec.values`.
    #[serde(default)]
    pub spec: Vec<Field>,
    /// The values that differ.
    pub values: Vec<Field>,
    /// The images that differ.
    pub images: Vec<Image>,
    /// The resources that differ. A HelmRelease is a change of its own, and is not among them.
    pub resources: Vec<Resource>,
    /// What may go wrong, worst first.
    pub risks: Vec<Risk>,
    /// The edits that it comes from.
    #[serde(default)]
    pub edits: Vec<Edit>,
    /// What its chart says of the versions after the base's, up to the head's.
    #[serde(default, rename = "chartNotes", skip_serializing_if = "Vec::is_empty")]
    pub chart_notes: Vec<ChartNote>,
    /// Its chart's defaults that differ, where the release doesn't set the value.
    #[serde(default, rename = "chartDefaults", skip_serializing_if = "Vec::is_empty")]
    pub chart_defaults: Vec<Field>,
}

/// An edit of the repository, as one change sees it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Edit {
    /// Where it is.
    #[serde(flatten)]
    pub location: Location,
    /// Whether that line was found by its text, as a variable's is, and not by where the field is written.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub traced: bool,
    /// What it does.
    pub message: String,
}

/// An edit, or the same edit in several places, with all that it reaches.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Cause {
    /// What it does.
    pub message: String,
    /// Its first place.
    #[serde(flatten)]
    pub location: Location,
    /// How many places it has.
    pub places: usize,
    /// The releases and Kustomizations that it changes, as `HelmRelease shop/cart`.
    pub owners: Vec<String>,
    /// Their positions in the diff's changes.
    pub changes: Vec<usize>,
    /// Those of them that will fail, but by the fault of another edit.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub blameless: Vec<usize>,
}

/// A piece of a chart's own text. It is a stranger's, and is cut to a bound.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ChartNote {
    /// The file or the annotation.
    pub source: String,
    /// The text.
    pub text: String,
}

/// A release's chart. A Kustomization's is empty.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Chart {
    /// Its name: in the head, unless the release is removed.
    #[serde(default)]
    pub name: Option<String>,
    /// Its version in the base.
    pub old: Option<String>,
    /// Its version in the head.
    pub new: Option<String>,
}

/// An image that is added, removed or replaced.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Image {
    /// The reference in the base.
    pub old: Option<String>,
    /// The reference in the head.
    pub new: Option<String>,
    /// The line that sets it.
    #[serde(flatten)]
    pub location: Location,
    /// Whether its registry is not to be asked for it: it holds a placeholder, or a rule ignores `missing-image`.
    #[serde(skip)]
    pub(crate) is_exempt: bool,
}

/// An object that differs.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Resource {
    /// Its API version.
    pub api_version: String,
    /// Its kind.
    pub kind: String,
    /// Its namespace, if it has one.
    pub namespace: Option<String>,
    /// Its name.
    pub name: String,
    /// What happens to it. A generated ConfigMap or Secret whose name gets a new hash is changed.
    pub change: ChangeKind,
    /// Whether the difference reaches the cluster.
    #[serde(default = "yes", skip_serializing_if = "Clone::clone")]
    pub applied: bool,
    /// The fields that differ. For an added or a removed object, these are its top-level fields.
    pub fields: Vec<Field>,
}

/// A field that differs.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Field {
    /// Where it is: `spec.containers[name=app].image`.
    pub path: String,
    /// What happens to it, which tells an absent value from a null.
    #[serde(default = "changed")]
    pub change: ChangeKind,
    /// Its value in the base, redacted.
    #[serde(default)]
    pub old: Value,
    /// Its value in the head, redacted.
    #[serde(default)]
    pub new: Value,
    /// Whether something differs behind a mask.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub secret: bool,
    /// Whether a list's order is what differs. The values are then its items' names.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub reordered: bool,
    /// Why it is not worth a line of its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fold: Option<Fold>,
}

fn yes() -> bool {
    true
}

fn changed() -> ChangeKind {
    ChangeKind::Changed
}

/// Something that a change will cause.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Risk {
    /// How much it matters.
    pub severity: Severity,
    /// Its kind.
    pub code: RiskCode,
    /// What will happen.
    pub message: String,
    /// The line that causes it.
    #[serde(flatten)]
    pub location: Location,
    /// The object that it is about, as `Deployment shop/cart`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resource: Option<String>,
}

/// A diagnostic.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Problem {
    /// How much it matters.
    pub severity: Severity,
    /// The user's line.
    #[serde(flatten)]
    pub location: Location,
    /// Its kind.
    pub code: String,
    /// What is wrong, and what to do.
    pub message: String,
    /// The cluster, Kustomizations and release that led there.
    #[serde(default)]
    pub chain: Vec<String>,
    /// The other chains that lead to the same error.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub also_in: Vec<Vec<String>>,
    /// Whether the base lacks it. A diff of the first format doesn't say: see [`Problem::is_new`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) new: Option<bool>,
    /// Whether it keeps something of the change from being checked, although the base has it too.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub related: bool,
    /// The object that it is about, as `Deployment shop/cart`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resource: Option<String>,
}

/// A line of a file, if one is known.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Location {
    /// The file.
    pub file: Option<String>,
    /// The line, from 1.
    pub line: Option<u32>,
    /// Whether this is a line of the base, which the head has removed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub in_base: bool,
    /// Set while this is only the start of a chart's template: words that the edit behind it is likely to hold.
    #[serde(skip)]
    pub(crate) edit_clues: Option<Vec<String>>,
    /// The object whose difference it was found for, until a risk takes that over.
    #[serde(skip)]
    pub(crate) resource: Option<String>,
}

impl Location {
    /// The file, if it is named as those of the repository are, and not as those of a download or a stand-in.
    pub fn repository_file(&self) -> Option<&str> {
        self.file
            .as_deref()
            .filter(|file| !file.contains(':') && file.split('/').all(|part| !matches!(part, "" | "." | "..")))
    }

    pub(crate) fn head(origin: Option<&Origin>) -> Self {
        Self { file: origin.map(|at| at.file.name().to_owned()), line: origin.map(|at| at.line), ..Self::default() }
    }

    pub(crate) fn base(origin: Option<&Origin>) -> Self {
        Self { in_base: origin.is_some(), ..Self::head(origin) }
    }
}

impl ChangeKind {
    pub(crate) fn between<T>(old: &Option<T>, new: &Option<T>) -> Self {
        match (old, new) {
            (None, _) => Self::Added,
            (_, None) => Self::Removed,
            _ => Self::Changed,
        }
    }
}

impl From<&foresail_engine::Status> for Status {
    fn from(status: &foresail_engine::Status) -> Self {
        match status {
            foresail_engine::Status::Rendered => Self::Rendered,
            foresail_engine::Status::Planned | foresail_engine::Status::Skipped(_) => Self::Skipped,
            foresail_engine::Status::Failed(_) => Self::Failed,
        }
    }
}

impl Change {
    /// As the last link of a diagnostic's chain has it: `HelmRelease shop/cart`.
    pub fn owner(&self) -> String {
        format!("{} {}/{}", self.kind, self.namespace, self.name)
    }
}

impl Resource {
    /// `Deployment shop/cart`.
    pub fn title(&self) -> String {
        let namespace = self.namespace.as_ref().map(|namespace| format!("{namespace}/")).unwrap_or_default();
        format!("{} {namespace}{}", self.kind, self.name)
    }
}

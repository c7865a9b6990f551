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
        /// Nothing changes.
        None = "none",
        /// Only image tags, chart versions and the labels that follow them change.
        Routine = "routine",
        /// Something else changes.
        Changes = "changes",
        /// There is a risk that is more than information.
        Risky = "risky",
        /// Something in the head fails.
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
        /// Flux will uninstall the release before it installs it again.
        Reinstall = "reinstall",
        /// A workload's replicas become 0.
        ScaledToZero = "scaled-to-zero",
        /// Something gains access to hosts, the API or the network.
        Privilege = "privilege",
        /// A major version changes, or a version goes down.
        MajorUpgrade = "major-upgrade",
        /// Something leaves git but stays in the cluster.
        Orphaned = "orphaned",
        /// The change waits behind `suspend`, or `suspend` itself changes.
        Suspended = "suspended",
        /// A chart from git changes but its version doesn't.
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
}

/// A diagnostic of the head.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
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

impl From<&foresail_engine::Diagnostic> for Problem {
    fn from(diagnostic: &foresail_engine::Diagnostic) -> Self {
        Self {
            severity: match diagnostic.severity {
                foresail_engine::Severity::Error => Severity::Error,
                foresail_engine::Severity::Warning => Severity::Warning,
                foresail_engine::Severity::Info => Severity::Info,
            },
            location: Location::head(diagnostic.origin.as_ref()),
            code: diagnostic.code.as_str().to_owned(),
            message: diagnostic.full_message(),
            chain: diagnostic.chain.clone(),
        }
    }
}

impl std::fmt::Display for Problem {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}[{}]: {}", self.severity, self.code, self.message)?;
        match (&self.location.file, self.location.line) {
            (Some(file), Some(line)) => write!(f, "\n  --> {file}:{line}"),
            (Some(file), None) => write!(f, "\n  --> {file}"),
            (None, _) => Ok(()),
        }
    }
}

impl Problem {
    /// A problem that does not come from the engine.
    pub fn new(severity: Severity, code: &str, message: &str, location: Location) -> Self {
        Self { severity, location, code: code.to_owned(), message: message.to_owned(), chain: Vec::new() }
    }

    /// Whether it is a warning of validation, which a diff has only if the change is to blame for it.
    pub fn is_new_warning(&self) -> bool {
        let mut codes = foresail_engine::Code::ALL.iter().filter(|code| code.is_of_validation());
        self.severity == Severity::Warning && codes.any(|code| code.as_str() == self.code)
    }

    /// Whether it tells of something that could not be checked, and not of a fault.
    pub fn is_gap(&self) -> bool {
        use foresail_engine::Code::*;
        let gaps = [
            Lookup,
            NotJudged,
            Offline,
            SourceUndefined,
            SourceUnsupported,
            UnknownObject,
            UnknownVariable,
            Unsupported,
        ];
        self.severity != Severity::Error && gaps.iter().any(|code| code.as_str() == self.code)
    }
}

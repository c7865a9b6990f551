//! Problems as data.

use std::fmt;

use foresail_compat::nearest;
use foresail_tree::{Tree, TreePath};
use foresail_yaml::{Node, Origin};

/// How much a diagnostic matters.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Severity {
    /// Something failed.
    Error,
    /// The result stands, but may not be what was meant, or rests on a guess.
    Warning,
    /// Worth knowing.
    Info,
}

impl Severity {
    /// `error`, `warning` or `info`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Info => "info",
        }
    }
}

macro_rules! codes {
    ($($(#[doc = $doc:literal])+ $variant:ident = $name:literal,)*) => {
        /// The kind of a diagnostic.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Code {
            $($(#[doc = $doc])+ $variant,)*
        }

        impl Code {
            /// Every code.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its name in output.
            pub fn as_str(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }
        }
    };
}

codes! {
    /// A chart can't be loaded: its `Chart.yaml`, its archive or one of its dependencies is missing or invalid.
    ChartInvalid = "chart-invalid",
    /// A `${source.…}` or `${chart.…}` name is unknown, or gives a version that isn't SemVer.
    ChartVariable = "chart-variable",
    /// An object's CRD comes only after the object's Kustomization or release has succeeded.
    CrdTooLate = "crd-too-late",
    /// Kustomizations create each other, or objects wait for each other through `dependsOn`.
    Cycle = "cycle",
    /// `dependsOn` names an object that is not in the cluster's tree.
    DependencyMissing = "dependency-missing",
    /// An object has a field that its schema lacks. The field is dropped, and has no effect.
    DroppedField = "dropped-field",
    /// A release can't be exported without writing a secret or a guess.
    ExportImpossible = "export-impossible",
        /// A download failed or was refused. In a diff, the outage of a server that the base uses too is a warning.
    FetchFailed = "fetch-failed",
    /// The cluster's Flux version does not have this field or API version.
    FluxVersion = "flux-version",
    /// An image's annotation, marker or policy names what isn't there, or is malformed.
    ImageInvalid = "image-invalid",
    /// An image's newest tag could not be found out.
    ImageLookupFailed = "image-lookup-failed",
    /// An automated image is left as it is, since an edit would not be safe or would have no effect.
    ImageNotUpdated = "image-not-updated",
    /// The API server would refuse a name, label or annotation.
    InvalidMetadata = "invalid-metadata",
    /// A Flux object does not fit its CRD.
    InvalidObject = "invalid-object",
    /// A kustomize build failed.
    KustomizeFailed = "kustomize-failed",
    /// A stated limit was passed.
    Limit = "limit",
        /// A template calls `lookup` for something that only the cluster can tell.
    Lookup = "lookup",
    /// A field that the CRD requires is absent, though nothing rendered depends on it.
    MissingField = "missing-field",
    /// A Flux object has no namespace, and nothing gives it one.
    MissingNamespace = "missing-namespace",
    /// A folder or file that an object names does not exist in its source.
    MissingPath = "missing-path",
    /// The chart of an unchanged release can't be had, so a diff can't tell whether the change bears on what it holds.
    NotChecked = "not-checked",
    /// A rule could not be evaluated, or a fault may be due to values that only the cluster has.
    NotJudged = "not-judged",
    /// The flags of Flux's controllers forbid it. In `reconcile` also: a tenant's account could not have written it, or it is mapped for previews.
    NotPermitted = "not-permitted",
        /// A manifest is added or edited, and no Kustomization of any cluster reads it.
    NotDeployed = "not-deployed",
    /// A download is needed, it is not cached, and `--offline` is set.
    Offline = "offline",
    /// A workload is accepted, and the API server would refuse its pods.
    PodsRefused = "pods-refused",
    /// A post-renderer failed, or the chart's output can't pass through kustomize as Flux requires.
    PostRenderFailed = "post-render-failed",
    /// An object or a patch names what the change takes away, or what has a near name.
    ReferenceMissing = "reference-missing",
    /// The API server would refuse an object. It is a warning where something unseen may mend or allow it.
    Refused = "refused",
    /// The chart's templates failed with these values.
    RenderFailed = "render-failed",
    /// A `ResourceSet` can't be rendered.
    ResourceSetFailed = "resource-set-failed",
    /// The values don't meet the chart's `values.schema.json`.
    Schema = "schema",
    /// It could not be told which fields depend on a secret, so all of them are masked.
    SecretsUntraced = "secrets-untraced",
    /// Two HelmReleases would keep their history in the same Helm record.
    SharedRelease = "shared-release",
    /// A Secret is encrypted with SOPS, but its Kustomization has no `decryption`.
    SopsUndecrypted = "sops-undecrypted",
    /// A GitRepository is defined nowhere in the tree, and is taken to be this repository.
    SourceAssumed = "source-assumed",
    /// Another source's paths all exist in one folder of this repository, so it could be mapped there.
    SourceMappable = "source-mappable",
    /// A source is defined nowhere in the tree, so what uses it is skipped.
    SourceUndefined = "source-undefined",
    /// foresail can't read a source, so what uses it is skipped.
    SourceUnsupported = "source-unsupported",
    /// `${source.…}` stands where kustomize-controller's substitution would refuse it.
    SourceVariableUnescaped = "source-variable-unescaped",
    /// Substitution failed: bad syntax after `${`, a bad variable name, or a result that isn't YAML.
    SubstitutionFailed = "substitution-failed",
    /// Two Kustomizations or releases apply the same resource.
    TwoOwners = "two-owners",
    /// A resource's `kind` or `apiVersion` is a slip: Flux or Kubernetes has one like it, and no CRD could explain it.
    UnknownKind = "unknown-kind",
    /// A ConfigMap, Secret or input provider lives only in the cluster, or is encrypted.
    UnknownObject = "unknown-object",
    /// A variable's value lives only in the cluster, so a placeholder stands in for it.
    UnknownVariable = "unknown-variable",
    /// A variable is used, and nothing sets it.
    UnsetVariable = "unset-variable",
    /// A field or feature that foresail does not implement would change the result.
    Unsupported = "unsupported",
    /// A release sets a value that nothing reads and that the chart's defaults don't know.
    UnusedValue = "unused-value",
    /// The text that `valuesFrom` names is not a map of values.
    ValuesFromInvalid = "values-from-invalid",
    /// The `--set` parser changes the text that `valuesFrom` puts at a `targetPath`.
    ValuesFromMangled = "values-from-mangled",
    /// A ConfigMap or Secret lacks the key that `valuesFrom` names.
    ValuesFromMissingKey = "values-from-missing-key",
    /// The `--set` parser refuses the text that `valuesFrom` puts at a `targetPath`.
    ValuesFromUnparsable = "values-from-unparsable",
}

impl Code {
    /// Whether this is a fault that leaves things buildable: a warning in `build` and `diff`, an error in `check`.
    pub fn fails_check(self) -> bool {
        use Code::*;
        matches!(
            self,
            DependencyMissing
                | InvalidMetadata
                | MissingField
                | MissingNamespace
                | SharedRelease
                | SopsUndecrypted
                | SourceUndefined
                | TwoOwners
                | UnknownKind
        )
    }

    /// A limit has one code, at whichever step it is passed.
    pub(crate) fn or_limit(self, is_limit: bool) -> Self {
        if is_limit { Self::Limit } else { self }
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

/// One problem. Its texts hold no secret. Diagnostics sort by severity, then by place.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Diagnostic {
    /// How much it matters.
    pub severity: Severity,
    /// The user's line.
    pub origin: Option<Origin>,
    /// Its kind.
    pub code: Code,
    /// What is wrong.
    pub message: String,
    /// The name that was probably meant.
    pub suggestion: Option<String>,
    /// One thing to do about it, if that name is not the answer.
    pub remedy: Option<Box<str>>,
    /// How the walk got there, outermost first: the cluster, Kustomizations, the release.
    pub chain: Vec<String>,
    /// Whether the line at `origin` may hold a secret, and so must not be quoted.
    pub sensitive: bool,
    /// In a comparison, whether the base has it too.
    pub is_old: bool,
    pub(crate) topic: Option<Box<Topic>>,
    /// Whether the clone lacks what was to be read, so that this says nothing of the commit.
    pub(crate) is_fault_of_clone: bool,
}

/// What a diagnostic's message names, for those who would otherwise have to search it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Topic {
    Resource(String),
    Placeholder(String),
    /// The server that gave no answer.
    Outage(String),
}

impl Diagnostic {
    /// The object that it is about, as `Deployment shop/cart`.
    pub fn resource(&self) -> Option<&str> {
        if let Topic::Resource(name) = self.topic.as_deref()? { Some(name) } else { None }
    }

    /// The placeholder that it tells of.
    pub fn placeholder(&self) -> Option<&str> {
        if let Topic::Placeholder(word) = self.topic.as_deref()? { Some(word) } else { None }
    }

    pub(crate) fn unreachable_server(&self) -> Option<&str> {
        if let Topic::Outage(server) = self.topic.as_deref()? { Some(server) } else { None }
    }

    #[must_use]
    pub(crate) fn about(self, topic: Option<Topic>) -> Self {
        Self { topic: topic.map(Box::new), ..self }
    }

    /// A diagnostic with no place yet.
    pub fn new(severity: Severity, code: Code, message: impl Into<String>) -> Self {
        Self {
            severity,
            origin: None,
            code,
            message: message.into(),
            suggestion: None,
            remedy: None,
            chain: Vec::new(),
            sensitive: false,
            is_old: false,
            topic: None,
            is_fault_of_clone: false,
        }
    }

    /// An error.
    pub fn error(code: Code, message: impl Into<String>) -> Self {
        Self::new(Severity::Error, code, message)
    }

    /// A warning.
    pub fn warning(code: Code, message: impl Into<String>) -> Self {
        Self::new(Severity::Warning, code, message)
    }

    /// Points at where `node` was written, unless the diagnostic has a place already.
    #[must_use]
    pub fn at(self, node: &Node) -> Self {
        self.at_origin(node.origin.clone())
    }

    /// Points at `origin`, unless the diagnostic has a place already.
    #[must_use]
    pub fn at_origin(mut self, origin: Option<Origin>) -> Self {
        self.origin = self.origin.or(origin);
        self
    }

    /// Says what to do.
    #[must_use]
    pub fn with_hint(mut self, hint: impl Into<String>) -> Self {
        self.remedy = Some(hint.into().into());
        self
    }

    /// Names what was probably meant.
    #[must_use]
    pub fn suggesting(mut self, meant: Option<impl ToString>) -> Self {
        self.suggestion = meant.map(|meant| meant.to_string());
        self
    }

    /// Names what was probably meant, or else says what to do.
    #[must_use]
    pub fn suggesting_or(self, meant: Option<impl ToString>, hint: impl Into<String>) -> Self {
        if meant.is_some() { self.suggesting(meant) } else { self.with_hint(hint) }
    }

    /// What to do, as one sentence.
    pub fn hint(&self) -> Option<String> {
        match (&self.suggestion, &self.remedy) {
            (Some(meant), Some(remedy)) => Some(format!("did you mean `{meant}`? If not, {remedy}")),
            (Some(meant), None) => Some(format!("did you mean `{meant}`?")),
            (None, remedy) => remedy.as_deref().map(str::to_owned),
        }
    }

    #[must_use]
    pub(crate) fn sensitive(mut self, sensitive: bool) -> Self {
        self.sensitive |= sensitive;
        self
    }

    #[must_use]
    pub(crate) fn caused_by(mut self, error: &foresail_tree::Error) -> Self {
        self.is_fault_of_clone = matches!(error, foresail_tree::Error::Incomplete { .. });
        self
    }

    /// The message and the hint as one text, for formats that have one field.
    pub fn full_message(&self) -> String {
        match self.hint() {
            Some(hint) => format!("{}; {hint}", self.message.trim_end_matches(['.', '\n'])),
            None => self.message.clone(),
        }
    }
}

/// A suggestion for `path`, which is not what was wanted, among the other entries of its folder.
pub(crate) fn nearest_sibling(tree: &dyn Tree, path: &TreePath) -> Option<String> {
    let siblings = tree.list(&path.parent()?).ok()?;
    nearest(path.name(), siblings.iter().map(|entry| entry.name.as_str()).filter(|name| *name != path.name()))
        .map(str::to_owned)
}

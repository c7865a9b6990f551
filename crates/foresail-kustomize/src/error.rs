use std::fmt;

use foresail_yaml::{Node, Origin};

pub(crate) type Result<T> = std::result::Result<T, Error>;

/// Why a build failed, and at which of the user's lines. It prints as its cause alone, and quotes no resource's data.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error(Box<(ErrorKind, Option<Origin>)>);

impl Error {
    /// What went wrong.
    pub fn kind(&self) -> &ErrorKind {
        &self.0.0
    }

    /// Whether the build passes a limit of ours, and may well be valid.
    pub fn is_limit(&self) -> bool {
        match self.kind() {
            ErrorKind::Limit { .. } | ErrorKind::File(foresail_tree::Error::TooLarge(_)) => true,
            ErrorKind::Yaml(error) => error.is_limit(),
            _ => false,
        }
    }

    /// The line to look at: the `resources` item that is missing, the patch that fails.
    pub fn origin(&self) -> Option<Origin> {
        self.0.1.clone()
    }

    /// Places the error at `node`, unless it has a closer place already.
    pub(crate) fn at(mut self, node: &Node) -> Self {
        self.0.1 = self.0.1.or_else(|| node.origin.clone());
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.kind().fmt(f)
    }
}

impl std::error::Error for Error {}

impl From<ErrorKind> for Error {
    fn from(kind: ErrorKind) -> Self {
        Self(Box::new((kind, None)))
    }
}

impl From<foresail_tree::Error> for Error {
    fn from(error: foresail_tree::Error) -> Self {
        ErrorKind::File(error).into()
    }
}

impl From<foresail_yaml::Error> for Error {
    fn from(error: foresail_yaml::Error) -> Self {
        let origin = error.origin().cloned();
        Self(Box::new((ErrorKind::Yaml(error), origin)))
    }
}

/// [`Error::at`] for a result.
pub(crate) trait At<T> {
    fn at(self, node: &Node) -> Result<T>;
}

impl<T, E: Into<Error>> At<T> for std::result::Result<T, E> {
    fn at(self, node: &Node) -> Result<T> {
        self.map_err(|error| error.into().at(node))
    }
}

/// What went wrong in a build. A field named `resource` reads like `Deployment shop/cart`.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the messages say what the fields hold")]
pub enum ErrorKind {
    /// A file can't be read.
    #[error(transparent)]
    File(foresail_tree::Error),
    /// A file or an inline patch is not YAML.
    #[error(transparent)]
    Yaml(foresail_yaml::Error),
    /// A remote base or file can't be had.
    #[error("can't fetch `{url}`: {cause}")]
    Remote { url: String, cause: String },
    /// [`Options::decrypt`](crate::Options::decrypt) failed.
    #[error("can't decrypt `{path}`: {cause}")]
    Decrypt { path: String, cause: String },
    /// A folder has no kustomization.
    #[error("`{folder}` has no kustomization.yaml; {}", nearest.as_ref().map_or("add one, or list the folder's files instead".into(), |name| format!("if `{name}` is meant, rename it")))]
    NoKustomization { folder: String, nearest: Option<String> },
    /// A folder has several.
    #[error("`{0}` has more than one of kustomization.yaml, kustomization.yml and Kustomization; keep one")]
    SeveralKustomizations(String),
    /// A kustomization includes itself or a folder above it.
    #[error("`{0}` is, or holds, a folder that includes it; move what is shared to a folder beside them")]
    Cycle(String),
    /// A field that kustomize doesn't know.
    #[error("unknown field `{field}`; {}", nearest.map_or("remove it".into(), |name| format!("did you mean `{name}`?")))]
    UnknownField { field: String, nearest: Option<&'static str> },
    /// A setting has the wrong type.
    #[error("`{field}` must be {expected}, but is {found}")]
    WrongType { field: String, expected: &'static str, found: &'static str },
    /// A setting is missing, or contradicts another.
    #[error("{0}")]
    InvalidSetting(String),
    /// A regular expression or a label selector can't be read.
    #[error("invalid selector `{selector}`: {cause}")]
    InvalidSelector { selector: String, cause: String },
    /// It would need a plugin or the `helm` program.
    #[error("{0} would run a program, which a build never does; commit its output, or use a HelmRelease")]
    Plugin(String),
    /// A document is no Kubernetes object.
    #[error("the document is not a Kubernetes object: it has no `{0}`")]
    NotAResource(&'static str),
    /// Two resources have one id.
    #[error("{resource} is defined twice{}; remove one, or make it a patch", first.as_ref().map(|first| format!(", first at {first}")).unwrap_or_default())]
    Duplicate { resource: String, first: Option<Origin> },
    /// Something needs a resource that isn't there.
    #[error("{purpose} needs {resource}, which is not among the resources; {}", match nearest {
        Some(nearest) => format!("did you mean {nearest}?"),
        None => "check its apiVersion, kind, name and namespace".to_owned(),
    })]
    NoMatch { purpose: &'static str, resource: String, nearest: Option<String> },
    /// Something needs one resource, and several fit.
    #[error("{purpose} needs one resource, but fits {}", resources.join(" and "))]
    SeveralMatches { purpose: &'static str, resources: Vec<String> },
    /// A patch or a transformer doesn't fit a resource.
    #[error("can't change {resource}: {cause}")]
    Change { resource: String, cause: Box<ErrorKind> },
    /// A path leads nowhere.
    #[error("nothing is at `{0}`")]
    NoSuchPath(String),
    /// A field of a resource has another type than a change needs.
    #[error("`{path}` is {found}, where {expected} is needed")]
    Mismatch { path: String, expected: &'static str, found: &'static str },
    /// A JSON patch's `test` failed.
    #[error("the test of `{0}` failed")]
    TestFailed(String),
    /// A stated limit was passed.
    #[error("the build exceeds the limit of {}", amount(*limit, what))]
    Limit { what: &'static str, limit: usize },
}

fn amount(count: usize, unit: &str) -> String {
    match unit.strip_prefix("bytes") {
        Some(of_what) => format!("{} MiB{of_what}", count >> 20),
        None => format!("{count} {unit}"),
    }
}

pub(crate) fn invalid(message: impl Into<String>) -> Error {
    ErrorKind::InvalidSetting(message.into()).into()
}

pub(crate) fn mismatch(path: impl Into<String>, expected: &'static str, found: &Node) -> Error {
    ErrorKind::Mismatch { path: path.into(), expected, found: found.type_name() }.into()
}

/// Names the resource in which `error` arose.
pub(crate) fn in_resource(error: Error, resource: &impl fmt::Display) -> Error {
    match *error.0 {
        (ErrorKind::Limit { .. }, _) => error,
        (cause, origin) => {
            Error(Box::new((ErrorKind::Change { resource: resource.to_string(), cause: Box::new(cause) }, origin)))
        }
    }
}

use foresail_template::{Entropy, Limits};
use foresail_yaml::{Node, Text};

use crate::Capabilities;

/// What templates see as `.Release`.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Release {
    /// Its name.
    pub name: Text,
    /// The namespace that it is installed in.
    pub namespace: Text,
    /// The revision that is being made, from 1.
    pub revision: u32,
    /// Whether this is an upgrade. Otherwise it is an install.
    pub is_upgrade: bool,
}

impl Release {
    /// The first revision of a release.
    pub fn install(name: impl Into<Text>, namespace: impl Into<Text>) -> Self {
        Self { name: name.into(), namespace: namespace.into(), revision: 1, is_upgrade: false }
    }

    /// An upgrade to `revision`.
    pub fn upgrade(name: impl Into<Text>, namespace: impl Into<Text>, revision: u32) -> Self {
        Self { revision, is_upgrade: true, ..Self::install(name, namespace) }
    }
}

/// Answers the template function `lookup`.
pub trait Lookup {
    /// The object, or with an empty `name` the list of objects (a map with `items`); `None` if there is none.
    fn lookup(&self, api_version: &str, kind: &str, namespace: &str, name: &str) -> Result<Option<Node>, String>;
}

/// All that a render depends on besides the chart and the values.
#[derive(Clone)]
#[non_exhaustive]
pub struct Context<'a> {
    /// The release.
    pub release: Release,
    /// The cluster's version and APIs.
    pub capabilities: &'a Capabilities,
    /// Where random values and the time come from. With a seed, each template file draws by itself.
    pub entropy: Entropy,
    /// The cluster's objects. By default `lookup` finds nothing.
    pub lookup: Option<&'a dyn Lookup>,
    /// Whether `map.yaml` and `expandValues` take effect. On by default.
    pub extensions: bool,
    /// Whether the strings that the release sets are expanded, on any chart. It needs `extensions`.
    pub expand_release_values: bool,
    /// Whether values are checked against the charts' schemas. On by default.
    pub validate_schema: bool,
    /// Words that stand for something unknown. A value that holds one breaks no schema.
    pub placeholders: &'a [Text],
    /// Whether to fill [`Rendered::unread`](crate::Rendered::unread).
    pub track_reads: bool,
    /// What the templates may use.
    pub limits: Limits,
    /// Whether templates have the functions of Helm 4.3, and not just those of 4.2.
    pub helm_4_3_functions: bool,
    /// Whether the blank lines before a `---` stay, as in Helm 4.3.
    pub keeps_blank_lines: bool,
}

impl<'a> Context<'a> {
    /// A context with the defaults that its fields state.
    pub fn new(release: Release, capabilities: &'a Capabilities, entropy: Entropy) -> Self {
        Self {
            release,
            capabilities,
            entropy,
            lookup: None,
            extensions: true,
            expand_release_values: false,
            validate_schema: true,
            placeholders: &[],
            track_reads: false,
            limits: Limits::default(),
            helm_4_3_functions: false,
            keeps_blank_lines: false,
        }
    }
}

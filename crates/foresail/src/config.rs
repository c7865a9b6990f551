//! `foresail.yaml`. A pull request can edit it, so nothing here shows a secret or reaches outside the repository.

use std::collections::BTreeMap;
use std::fmt;

use anyhow::{Result, anyhow};
use foresail_engine::SourceMapping;
use foresail_flux::{FluxVersion, Kind, ObjectKey};
use foresail_kube::ObjectId;
use foresail_tree::{Tree, TreePath};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::{self, Deserializer};

pub(crate) const FILE_NAME: &str = "foresail.yaml";

/// Declares the settings that can stand at the top and under a cluster. serde's `flatten` would lose line numbers.
macro_rules! with_cluster_settings {
    ($(#[$meta:meta])* struct $name:ident { $($own:tt)* }) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
        #[serde(default, deny_unknown_fields, rename_all = "camelCase")]
        pub(crate) struct $name {
            /// The Kubernetes version, such as 1.33.4.
            pub kube_version: Option<KubeVersion>,
            /// APIs that are served beyond the built-in ones and those in git, as group/version or group/version/Kind.
            pub api_versions: Vec<String>,
            /// The Flux version, 2.8 or 2.9, where git doesn't show it.
            pub flux_version: Option<Flux>,
            /// Turns the extensions off.
            pub stock_flux: Option<bool>,
            /// Substitution variables that live only in the cluster.
            #[schemars(with = "BTreeMap<String, Scalar>")]
            pub vars: BTreeMap<String, String>,
            /// Files of ConfigMaps, Secrets and CRDs that live only in the cluster.
            pub stand_ins: Vec<InRepository>,
            /// Where sources really are, by Kind/namespace/name.
            pub sources: BTreeMap<SourceKey, Mapping>,
            $($own)*
        }
    };
}

with_cluster_settings! {
    /// The settings of foresail for one repository.
    struct Config {
        /// The folders that clusters start from, instead of those that are found.
        pub entries: Vec<InRepository>,
        /// Settings for one cluster, by its entry folder. They win over those for all.
        pub clusters: BTreeMap<InRepository, ClusterConfig>,
        /// The only hosts that may be asked, as host, host:port or *.domain. A diff reads this from its base.
        pub allowed_hosts: Option<Vec<String>>,
        /// Previews use no network. `reconcile` heeds only `--offline`.
        pub offline: bool,
        /// The number of threads.
        pub jobs: Option<u8>,
        /// What a diff does not show. A diff reads this from its base.
        pub ignore: Vec<foresail_diff::IgnoreRule>,
        /// The review of a pull request, which reads this from its base.
        pub review: ReviewConfig,
    }
}

/// The settings of `foresail review`.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct ReviewConfig {
    /// The mildest verdict that fails the job.
    pub fail_on: Option<FailOn>,
    /// A minijinja template for the comment.
    pub template: Option<InRepository>,
    /// Asks each new image's registry whether it is there.
    pub check_images: bool,
}

/// The mildest verdict that fails a review.
#[derive(Debug, Clone, Copy, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub(crate) enum FailOn {
    Never,
    Broken,
    Risky,
    Changes,
    Routine,
}

with_cluster_settings! {
    /// The settings of one cluster.
    struct ClusterConfig {}
}

impl Config {
    /// The file's content, if it is there.
    pub(crate) fn text(tree: &dyn Tree) -> Result<Option<String>> {
        let path = TreePath::new(FILE_NAME)?;
        let Some(bytes) = tree.kind(&path)?.map(|_| tree.read(&path)).transpose()? else { return Ok(None) };
        let text =
            foresail_yaml::decode(&bytes, None).map_err(|error| anyhow!("{FILE_NAME}:{}: {error}", error.line()))?;
        Ok(Some(text.into_owned()))
    }

    pub(crate) fn parse(text: &str) -> Result<Self> {
        // Our own reader goes first: it bounds what aliases expand to, and refuses a repeated key.
        let documents = foresail_yaml::kustomize::parse_all(text, None)
            .map_err(|error| anyhow!("{FILE_NAME}:{}: {error}", error.line()))?;
        let [document] = &documents[..] else {
            return if documents.is_empty() {
                Ok(Self::default())
            } else {
                Err(anyhow!("{FILE_NAME}: it must hold one document"))
            };
        };
        // serde_yaml knows no merge keys, so such a file is read as our reader resolved it, without line numbers.
        let resolved = text.contains("<<:").then(|| foresail_yaml::helm::to_yaml(document));
        let mut all = serde_yaml::Deserializer::from_str(resolved.as_deref().unwrap_or(text));
        let first = all.find_map(|document| Option::<Self>::deserialize(document).transpose());
        first.unwrap_or_else(|| Ok(Self::default())).map_err(|error| {
            let line = error.location().filter(|_| resolved.is_none()).map(|place| format!(":{}", place.line()));
            let message = error.to_string();
            let cause = message.rsplit_once(" at line ").map_or(message.as_str(), |(cause, _)| cause);
            anyhow!("{FILE_NAME}{}: {}", line.unwrap_or_default(), with_suggestion(cause))
        })
    }

    /// The settings for all clusters, then those of the one at `entry`.
    pub(crate) fn layers(&self, entry: Option<&TreePath>) -> Vec<ClusterConfig> {
        let Self { kube_version, api_versions, flux_version, stock_flux, vars, stand_ins, sources, .. } = self.clone();
        let own = entry.and_then(|entry| self.clusters.get(&InRepository(entry.clone())));
        let shared = ClusterConfig { kube_version, api_versions, flux_version, stock_flux, vars, stand_ins, sources };
        std::iter::once(shared).chain(own.cloned()).collect()
    }
}

/// The settings that keep a pull request from reaching a host.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Guards {
    pub allowed_hosts: Option<Vec<String>>,
    pub offline: bool,
}

impl Guards {
    /// From a file that is broken elsewhere. If it has a list of hosts that can't be read, none is allowed.
    pub(crate) fn salvaged(text: &str) -> Self {
        let document = foresail_yaml::kustomize::parse_all(text, None).ok().and_then(|all| all.into_iter().next());
        let read = document.and_then(|document| serde_yaml::from_str(&foresail_yaml::helm::to_yaml(&document)).ok());
        read.unwrap_or_else(|| Self {
            allowed_hosts: text.contains("allowedHosts").then(Vec::new),
            offline: text.contains("offline: true"),
        })
    }
}

/// serde lists all fields after an unknown one; the nearest says more.
fn with_suggestion(cause: &str) -> String {
    let suggested =
        cause.split_once(", expected ").filter(|(fault, _)| fault.contains("unknown ")).and_then(|(fault, known)| {
            let nearest = foresail_compat::nearest(fault.rsplit('`').nth(1)?, known.split('`').skip(1).step_by(2))?;
            Some(format!("{fault}; did you mean `{nearest}`?"))
        });
    suggested.unwrap_or_else(|| cause.to_owned())
}

/// Declares a type that is written as text and checked as it is read, so that a fault has a line.
macro_rules! checked_text {
    ($(#[$meta:meta])* $name:ident($inner:ty) as $schema:literal = $parse:expr) => {
        $(#[$meta])*
        #[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, JsonSchema)]
        #[schemars(inline)]
        pub(crate) struct $name(#[schemars(with = $schema)] pub $inner);

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserializer.deserialize_str(Checked(|text: &str| ($parse)(text).map(Self).map_err(|cause| format!("`{text}`: {cause}"))))
            }
        }
    };
}

checked_text!(InRepository(TreePath) as "String" = TreePath::new);
checked_text!(KubeVersion(String) as "Scalar" = crate::flags::kube_version);
checked_text!(Flux(FluxVersion) as "Scalar" = crate::flags::flux_version);
checked_text!(SourceKey(ObjectKey) as "String" = source_key);

struct Checked<F>(F);

impl<T, F: FnOnce(&str) -> Result<T, String>> de::Visitor<'_> for Checked<F> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("text")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
        (self.0)(text).map_err(E::custom)
    }
}

/// Anything that is read as it is typed.
struct Scalar;

impl JsonSchema for Scalar {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Scalar".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({"type": ["string", "number", "boolean"]})
    }
}

fn source_key(text: &str) -> Result<ObjectKey, &'static str> {
    use Kind::{Bucket, ExternalArtifact, GitRepository, HelmRepository, OCIRepository};
    let [kind, namespace, name] = text.split('/').collect::<Vec<_>>()[..] else {
        return Err("write a source as Kind/namespace/name");
    };
    let kind = Kind::named(kind)
        .filter(|kind| matches!(kind, GitRepository | OCIRepository | HelmRepository | Bucket | ExternalArtifact));
    let kind = kind.ok_or("the kinds are GitRepository, OCIRepository, HelmRepository, Bucket and ExternalArtifact")?;
    Ok(ObjectKey::new(kind, ObjectId::new(namespace, name)))
}

/// Where a source really is.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(try_from = "MappingFields")]
#[schemars(with = "MappingFields")]
pub(crate) struct Mapping {
    pub target: SourceMapping,
    pub reconcile: Option<bool>,
}

/// One of `path` and `url`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct MappingFields {
    /// A folder of this repository.
    path: Option<InRepository>,
    /// A mirror's address.
    #[serde(alias = "mirror")]
    url: Option<String>,
    /// Whether `reconcile` follows this mapping too, or the source as git defines it. Until this is set, it does neither.
    reconcile: Option<bool>,
}

impl TryFrom<MappingFields> for Mapping {
    type Error = &'static str;

    fn try_from(fields: MappingFields) -> Result<Self, Self::Error> {
        let target = match (fields.path, fields.url) {
            (Some(InRepository(folder)), None) => SourceMapping::Folder(folder),
            (None, Some(url)) => SourceMapping::Mirror(url),
            _ => return Err("a source needs one of `path` and `url`"),
        };
        Ok(Self { target, reconcile: fields.reconcile })
    }
}
